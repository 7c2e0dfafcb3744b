package service

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/services/writer/webhook"
)

// maxReplayClockSkew is how far the time of a replay may be in the future.
const maxReplayClockSkew = time.Minute

// WebhookService manages the webhooks of a workspace.
type WebhookService struct {
	manager *webhook.Manager
	base    *baseURL
	clock   *clock.Clock
}

func newWebhookService(deps Dependencies, events *EventService, cpu *CPUScheduler, base *baseURL) *WebhookService {
	deps.Webhooks.RunOnCore = cpu.runOnCore
	encryptionKey := [32]byte(deps.Codec.DeriveKey("webhook secrets"))
	manager := webhook.NewManager(deps.Webhooks, encryptionKey, webhookEventLog{events}, deps.Clock, deps.Metrics)
	return &WebhookService{manager: manager, base: base, clock: deps.Clock}
}

// webhookEventLog implements webhook.EventLog.
type webhookEventLog struct{ *EventService }

func (l webhookEventLog) ReadEvents(ctx context.Context, workspace, cursor string, settings *webhook.Settings, limit int) (api.EventPage, error) {
	filter := EventFilter{Types: settings.Types, Tag: settings.Tag, IsFirstOnly: settings.FirstOnly, ExcludesBots: !settings.IncludeBots}
	// The manager bounds the memory of its reads, so they do not accumulate in a request's reservation.
	ctx = context.WithValue(ctx, reservationKey{}, nil)
	return l.EventService.ReadEvents(ctx, workspace, PageRequest{Cursor: cursor, Limit: limit}, filter)
}

// RunSenders delivers events until ctx ends.
func (s *WebhookService) RunSenders(ctx context.Context) error { return s.manager.Run(ctx) }

func toAPIWebhookSettings(settings *webhook.Settings) api.WebhookSettings {
	return api.WebhookSettings{
		URL: settings.Url, Types: settings.Types, Tag: settings.Tag, FirstOnly: settings.FirstOnly, IncludeBots: settings.IncludeBots, Paused: settings.Paused,
	}
}

func toAPIWebhook(w *webhook.Webhook) api.Webhook {
	return api.Webhook{
		ID: w.Id, WebhookSettings: toAPIWebhookSettings(w.Settings), CreatedAt: clock.Timestamp(w.CreatedAt).Time(),
		LastDeliveredAt: clock.Timestamp(w.Status.LastDeliveredAt).Time(), FailureCount: int(w.Status.FailureCount),
		LastError: w.Status.LastError, LastErrorAt: clock.Timestamp(w.Status.LastErrorAt).Time(), EventsExpiredAt: clock.Timestamp(w.Status.EventsExpiredAt).Time(),
	}
}

// describeWebhook is toAPIWebhook with the lag, which it reads from the event log.
func (s *WebhookService) describeWebhook(ctx context.Context, actor Actor, w *webhook.Webhook) (api.Webhook, error) {
	response := toAPIWebhook(w)
	lag, err := s.manager.GetLag(ctx, actor.workspace, w)
	response.LagSeconds = lag.Round(time.Millisecond).Seconds()
	return response, err
}

// parseSettings validates request. It accepts currentURL unchecked, so that a webhook can be paused after --webhook-networks has changed.
func (s *WebhookService) parseSettings(request api.WebhookSettings, currentURL string) (settings *webhook.Settings, err error) {
	settings = &webhook.Settings{Url: request.URL, FirstOnly: request.FirstOnly, IncludeBots: request.IncludeBots, Paused: request.Paused}
	if request.URL == "" || request.URL != currentURL {
		if err := s.manager.ValidateURL(request.URL); err != nil {
			return nil, bodyField("url").invalidf("%v", err)
		}
	}
	eventTypes := []string{api.EventLinkClicked, api.EventLinkUpdated, api.EventLinkDeleted, api.EventLinkReported}
	for _, eventType := range request.Types {
		if !slices.Contains(eventTypes, eventType) {
			return nil, bodyField("types").invalidf("contains %.40q; expected any of %s", eventType, strings.Join(eventTypes, ", "))
		}
	}
	settings.Types = slices.DeleteFunc(eventTypes, func(eventType string) bool { return !slices.Contains(request.Types, eventType) })
	if request.Tag != "" {
		if settings.Tag, err = link.ParseTag(request.Tag); err != nil {
			return nil, bodyField("tag").wrapInvalid(request.Tag, err)
		}
	}
	if request.FirstOnly && request.IncludeBots {
		return nil, bodyField("include_bots").invalidf("is true, but first_only omits every click of a bot; set only one of them")
	}
	return settings, nil
}

// CreateWebhook returns a new webhook with its secret.
func (s *WebhookService) CreateWebhook(ctx context.Context, actor Actor, request api.WebhookSettings) (api.Webhook, error) {
	if err := actor.RequireScope(api.ScopeManage); err != nil {
		return api.Webhook{}, err
	}
	settings, err := s.parseSettings(request, "")
	if err != nil {
		return api.Webhook{}, err
	}
	w, secret, err := s.manager.CreateWebhook(ctx, actor.workspace, settings)
	if err != nil {
		return api.Webhook{}, err
	}
	response := toAPIWebhook(w)
	response.Secret = secret
	return response, nil
}

// ListWebhooks returns the webhooks of the actor's workspace.
func (s *WebhookService) ListWebhooks(ctx context.Context, actor Actor) (response api.Webhooks, err error) {
	if err := actor.RequireScope(api.ScopeManage); err != nil {
		return api.Webhooks{}, err
	}
	webhooks, err := s.manager.ListWebhooks(ctx, actor.workspace)
	if err != nil {
		return api.Webhooks{}, err
	}
	response.Webhooks = make([]api.Webhook, len(webhooks))
	for i, w := range webhooks {
		if response.Webhooks[i], err = s.describeWebhook(ctx, actor, w); err != nil {
			return api.Webhooks{}, err
		}
	}
	return response, nil
}

// GetWebhook returns a webhook with its lag and its last error.
func (s *WebhookService) GetWebhook(ctx context.Context, actor Actor, id string) (api.Webhook, error) {
	if err := actor.RequireScope(api.ScopeManage); err != nil {
		return api.Webhook{}, err
	}
	w, err := s.manager.GetWebhook(ctx, actor.workspace, id)
	if err != nil {
		return api.Webhook{}, err
	}
	return s.describeWebhook(ctx, actor, w)
}

// UpdateWebhook applies mergePatch to a webhook's settings.
func (s *WebhookService) UpdateWebhook(ctx context.Context, actor Actor, id string, mergePatch func(*api.WebhookSettings) error) (api.Webhook, error) {
	if err := actor.RequireScope(api.ScopeManage); err != nil {
		return api.Webhook{}, err
	}
	w, err := s.manager.UpdateWebhook(ctx, actor.workspace, id, func(w *webhook.Webhook) (err error) {
		request := toAPIWebhookSettings(w.Settings)
		if err := mergePatch(&request); err != nil {
			return err
		}
		w.Settings, err = s.parseSettings(request, w.Settings.Url)
		return err
	})
	if err != nil {
		return api.Webhook{}, err
	}
	return s.describeWebhook(ctx, actor, w)
}

// DeleteWebhook deletes a webhook.
func (s *WebhookService) DeleteWebhook(ctx context.Context, actor Actor, id string) error {
	if err := actor.RequireScope(api.ScopeManage); err != nil {
		return err
	}
	return s.manager.DeleteWebhook(ctx, actor.workspace, id)
}

// TestWebhook sends a test event, even if the webhook is paused.
func (s *WebhookService) TestWebhook(ctx context.Context, actor Actor, id string) (api.WebhookTestResult, error) {
	if err := actor.RequireScope(api.ScopeManage); err != nil {
		return api.WebhookTestResult{}, err
	}
	w, err := s.manager.GetWebhook(ctx, actor.workspace, id)
	if err != nil {
		return api.WebhookTestResult{}, err
	}
	const exampleCode = "example"
	return s.manager.SendTestEvent(ctx, w, api.EventLink{Code: exampleCode, ShortURL: s.base.formatShortURL("", exampleCode)})
}

// ReplayWebhook makes a webhook deliver the retained events from request.Since on again.
func (s *WebhookService) ReplayWebhook(ctx context.Context, actor Actor, id string, request api.WebhookReplay) (api.Webhook, error) {
	if err := actor.RequireScope(api.ScopeManage); err != nil {
		return api.Webhook{}, err
	}
	if request.Since.IsZero() {
		return api.Webhook{}, bodyField("since").invalidf("is missing; expected an RFC 3339 time in the past")
	}
	if now := s.clock.WallTime(); request.Since.After(now.Add(maxReplayClockSkew)) {
		return api.Webhook{}, bodyField("since").invalidf("is %s; expected a time before %s", request.Since.Format(time.RFC3339), now.Format(time.RFC3339))
	}
	w, err := s.manager.ReplayEvents(ctx, actor.workspace, id, request.Since)
	if err != nil {
		return api.Webhook{}, err
	}
	return s.describeWebhook(ctx, actor, w)
}

// RotateWebhookSecret returns the webhook with a new secret.
func (s *WebhookService) RotateWebhookSecret(ctx context.Context, actor Actor, id string) (api.Webhook, error) {
	// Read the lag first: after the rotation, a failure would lose the new secret.
	response, err := s.GetWebhook(ctx, actor, id)
	if err != nil {
		return api.Webhook{}, err
	}
	if response.Secret, err = s.manager.RotateSecret(ctx, actor.workspace, id); err != nil {
		return api.Webhook{}, err
	}
	return response, nil
}
