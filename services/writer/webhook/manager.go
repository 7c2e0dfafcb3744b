// Package webhook stores webhooks and delivers their events.
//
// A webhook is a job of package jobs, whose checkpoint is a cursor of the event log. So there is no queue besides that log.
package webhook

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/storage/jobs"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	jobKind  = "webhook"
	idPrefix = "wh_"
	// readSlotBytes estimates the memory of reading and encoding one batch.
	readSlotBytes = 2 << 20
	minReadSlots  = 2
)

var errSlotTaken = errors.New("the slot has a webhook")

// EventLog reads a workspace's events. An error has kind apperror.Gone if events after the cursor are past retention.
type EventLog interface {
	// ReadEvents returns up to limit events that pass the filters of settings. An empty cursor is that of the oldest retained event.
	ReadEvents(ctx context.Context, workspace, cursor string, settings *Settings, limit int) (api.EventPage, error)
	// RewindCursor moves cursor back before the retained events from since on, and never forward.
	RewindCursor(ctx context.Context, workspace, cursor string, since time.Time) (string, error)
	GetEndCursor(ctx context.Context, workspace string) (string, error)
	// GetLag returns how long the oldest event after cursor has been in the log.
	GetLag(ctx context.Context, workspace, cursor string) (time.Duration, error)
}

// Config holds what a Manager needs from its process.
type Config struct {
	Tables table.Driver
	// HasPeers says whether other processes may use Tables.
	HasPeers bool
	// AllowedNetworks are the networks, besides public addresses, that a receiver may be in.
	AllowedNetworks []netip.Prefix
	// MemoryBytes is divided equally between reading batches and holding them during requests.
	MemoryBytes int64
	// RunOnCore calls compute when redirects can spare the CPU time.
	RunOnCore func(ctx context.Context, compute func())
	Logger    *slog.Logger
}

// Manager is safe for concurrent use. It authorizes nothing.
type Manager struct {
	config    Config
	jobs      *jobs.Store
	events    EventLog
	clock     *clock.Clock
	signer    signer
	guard     addressGuard
	transport http.RoundTripper
	// readSlots are never held during a request to a receiver, and nothing waits for bodyMemory. So a receiver delays only its own webhook.
	readSlots, bodyMemory *fairqueue.Semaphore
	metrics               *metrics
}

// NewManager returns a manager, and registers its metrics. encryptionKey encrypts the secrets.
func NewManager(config Config, encryptionKey [32]byte, events EventLog, processClock *clock.Clock, registerer prometheus.Registerer) *Manager {
	guard := newAddressGuard(config.AllowedNetworks)
	return &Manager{
		config: config, jobs: jobs.NewStore(config.Tables, jobKind), events: events, clock: processClock,
		signer: newSigner(encryptionKey), guard: guard, transport: newTransport(guard, nil),
		readSlots:  fairqueue.NewSemaphore(max(minReadSlots, config.MemoryBytes/2/readSlotBytes)),
		bodyMemory: fairqueue.NewSemaphoreWithHeadroom(max(2*maxBodyBytes, config.MemoryBytes/2)),
		metrics:    newMetrics(registerer, processClock),
	}
}

// Run delivers the events of the webhooks that no other process delivers, until ctx ends.
func (m *Manager) Run(ctx context.Context) error {
	return jobs.NewRunner(m.jobs, m.runSender, m.config.HasPeers, m.config.Logger).Run(ctx)
}

// ValidateURL returns an error, whose text continues a field's name, unless text can be the URL of a receiver.
func (m *Manager) ValidateURL(text string) error { return m.guard.validateURL(text) }

func decodeWebhook(state []byte) (*Webhook, error) {
	w := &Webhook{Settings: new(Settings), Status: new(DeliveryStatus)}
	if err := w.UnmarshalVT(state); err != nil {
		return nil, fmt.Errorf("decode a webhook: %w", err)
	}
	return w, nil
}

// newSlotKey returns the key of one of a workspace's api.MaxWebhooks jobs. Fixed slots enforce that limit without an index.
func newSlotKey(workspace string, slot int) jobs.Key {
	return jobs.Key{Workspace: workspace, Name: strconv.Itoa(slot)}
}

// getSlots returns the webhook in each slot of workspace. That of a free slot has no ID.
func (m *Manager) getSlots(ctx context.Context, workspace string) ([]*Webhook, error) {
	keys := make([]jobs.Key, api.MaxWebhooks)
	for slot := range keys {
		keys[slot] = newSlotKey(workspace, slot)
	}
	states, err := m.jobs.GetStates(ctx, keys...)
	if err != nil {
		return nil, err
	}
	webhooks := make([]*Webhook, len(states))
	for slot, state := range states {
		if webhooks[slot], err = decodeWebhook(state); err != nil {
			return nil, err
		}
	}
	return webhooks, nil
}

func isFreeSlot(w *Webhook) bool { return w.Id == "" }

// ListWebhooks returns the webhooks of workspace, oldest first.
func (m *Manager) ListWebhooks(ctx context.Context, workspace string) ([]*Webhook, error) {
	webhooks, err := m.getSlots(ctx, workspace)
	webhooks = slices.DeleteFunc(webhooks, isFreeSlot)
	slices.SortStableFunc(webhooks, func(a, b *Webhook) int { return cmp.Compare(a.CreatedAt, b.CreatedAt) })
	return webhooks, err
}

// newNotFoundError does not quote the ID: the caller may have sent the secret by mistake.
func newNotFoundError(workspace string) error {
	return apperror.NotFound.Errorf("id names no webhook of workspace %q", workspace)
}

func (m *Manager) findSlot(ctx context.Context, workspace, id string) (*Webhook, jobs.Key, error) {
	webhooks, err := m.getSlots(ctx, workspace)
	if err != nil {
		return nil, jobs.Key{}, err
	}
	slot := slices.IndexFunc(webhooks, func(w *Webhook) bool { return !isFreeSlot(w) && w.Id == id })
	if slot < 0 {
		return nil, jobs.Key{}, newNotFoundError(workspace)
	}
	return webhooks[slot], newSlotKey(workspace, slot), nil
}

// GetWebhook returns an error of kind apperror.NotFound for an unknown id, as do the methods that change a webhook.
func (m *Manager) GetWebhook(ctx context.Context, workspace, id string) (*Webhook, error) {
	w, _, err := m.findSlot(ctx, workspace, id)
	return w, err
}

// CreateWebhook stores a webhook that starts at the end of the event log.
func (m *Manager) CreateWebhook(ctx context.Context, workspace string, settings *Settings) (w *Webhook, secret string, err error) {
	now := m.clock.Now().Wall
	w = &Webhook{Id: idPrefix + strings.ToLower(rand.Text()[:16]), CreatedAt: int64(now), Settings: settings, Status: new(DeliveryStatus)}
	if w.Cursor, err = m.events.GetEndCursor(ctx, workspace); err != nil {
		return nil, "", err
	}
	if secret, err = m.signer.addSecret(w, now); err != nil {
		return nil, "", err
	}
	for slot := range api.MaxWebhooks {
		err := m.jobs.UpdateState(ctx, newSlotKey(workspace, slot), func(state []byte) ([]byte, error) {
			if state != nil {
				return nil, errSlotTaken
			}
			return w.MarshalVT()
		})
		if !errors.Is(err, errSlotTaken) {
			return w, secret, err
		}
	}
	return nil, "", apperror.Invalid.Errorf("workspace %q is at its limit of %d webhooks", workspace, api.MaxWebhooks).WithCode(api.CodeQuotaExceeded)
}

// replaceWebhook atomically stores the result of replace, which is nil to delete the webhook.
func (m *Manager) replaceWebhook(ctx context.Context, workspace, id string, replace func(*Webhook) ([]byte, error)) error {
	_, key, err := m.findSlot(ctx, workspace, id)
	if err != nil {
		return err
	}
	return m.jobs.UpdateState(ctx, key, func(state []byte) ([]byte, error) {
		w, err := decodeWebhook(state)
		if err != nil {
			return nil, err
		}
		if w.Id != id {
			return nil, newNotFoundError(workspace)
		}
		return replace(w)
	})
}

// UpdateWebhook applies modify atomically, and returns the result. It calls modify again after a conflict.
func (m *Manager) UpdateWebhook(ctx context.Context, workspace, id string, modify func(*Webhook) error) (updated *Webhook, err error) {
	err = m.replaceWebhook(ctx, workspace, id, func(w *Webhook) ([]byte, error) {
		if err := modify(w); err != nil {
			return nil, err
		}
		updated = w
		return w.MarshalVT()
	})
	return updated, err
}

// DeleteWebhook deletes a webhook. A request to its receiver that is in progress may still complete.
func (m *Manager) DeleteWebhook(ctx context.Context, workspace, id string) error {
	return m.replaceWebhook(ctx, workspace, id, func(*Webhook) ([]byte, error) { return nil, nil })
}

// RotateSecret adds a secret. The previous one still signs for secretOverlap.
func (m *Manager) RotateSecret(ctx context.Context, workspace, id string) (secret string, err error) {
	_, err = m.UpdateWebhook(ctx, workspace, id, func(w *Webhook) (err error) {
		secret, err = m.signer.addSecret(w, m.clock.Now().Wall)
		return err
	})
	return secret, err
}

// ReplayEvents moves a webhook's cursor back to since. It skips no undelivered event.
func (m *Manager) ReplayEvents(ctx context.Context, workspace, id string, since time.Time) (*Webhook, error) {
	current, err := m.GetWebhook(ctx, workspace, id)
	if err != nil {
		return nil, err
	}
	cursor, err := m.events.RewindCursor(ctx, workspace, current.Cursor, since)
	if err != nil {
		return nil, err
	}
	return m.UpdateWebhook(ctx, workspace, id, func(w *Webhook) error {
		w.Cursor = cursor
		w.ReplayCount++
		return nil
	})
}

// GetLag returns the age of the next retained event that w has to deliver, or 0 if there is none.
func (m *Manager) GetLag(ctx context.Context, workspace string, w *Webhook) (time.Duration, error) {
	slot, err := m.readSlots.Acquire(ctx, 1)
	if err != nil {
		return 0, err
	}
	defer slot.Release()
	page, _, err := m.readRetainedEvents(ctx, workspace, w.Cursor, w.Settings, 1)
	switch {
	case err != nil:
		return 0, err
	case len(page.Events) > 0:
		return max(0, m.clock.WallTime().Sub(page.Events[0].Time)), nil
	case page.HasMore:
		return m.events.GetLag(ctx, workspace, page.NextCursor)
	}
	return 0, nil
}

// readRetainedEvents continues at the oldest retained event if cursor has expired.
func (m *Manager) readRetainedEvents(ctx context.Context, workspace, cursor string, settings *Settings, limit int) (page api.EventPage, hasExpired bool, err error) {
	page, err = m.events.ReadEvents(ctx, workspace, cursor, settings, limit)
	if hasExpired = err != nil && apperror.KindOf(err) == apperror.Gone; hasExpired {
		page, err = m.events.ReadEvents(ctx, workspace, "", settings, limit)
	}
	return page, hasExpired, err
}

// SendTestEvent makes one attempt to deliver an event of type api.EventWebhookTest about exampleLink. It stores nothing.
func (m *Manager) SendTestEvent(ctx context.Context, w *Webhook, exampleLink api.EventLink) (api.WebhookTestResult, error) {
	event := api.Event{ID: "evt_test_" + strings.ToLower(rand.Text()), Type: api.EventWebhookTest, Time: m.clock.WallTime(), Link: exampleLink}
	message, err := newMessage(w, []api.Event{event})
	if err != nil {
		return api.WebhookTestResult{}, err
	}
	result := m.sendMessage(ctx, w, message)
	return api.WebhookTestResult{Delivered: result.failure == "", Status: result.status, Error: result.failure}, nil
}

func (m *Manager) sendMessage(ctx context.Context, w *Webhook, message message) attemptResult {
	header, err := m.signer.signMessage(w, message.id, m.clock.Now().Wall, message.body)
	if err != nil {
		return attemptResult{failure: err.Error()}
	}
	return postBody(ctx, m.transport, w.Settings.Url, header, message.body)
}
