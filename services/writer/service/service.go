// Package service implements the operations of the API, independently of HTTP.
//
// A method takes an Actor and plain values, authorizes the actor, and returns types of package api.
// Use apperror.Classify on its errors.
package service

import (
	"context"
	"io"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/ratelimit"
	"github.com/shortfleet/shortfleet/pkg/security/password"
	"github.com/shortfleet/shortfleet/pkg/security/urlfilter"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
	"github.com/shortfleet/shortfleet/pkg/storage/keyring"
	"github.com/shortfleet/shortfleet/pkg/storage/linkcache"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/services/writer/webhook"
)

// Config is the configuration of the services.
type Config struct {
	// BaseURL is the scheme and host of the default domain.
	BaseURL  string
	AdminKey string
	// AppSchemes are the additional URL schemes that targets may have, in lower case.
	AppSchemes []string
	Version    string
	// RequestMemoryBytes bounds the memory of all requests in progress.
	RequestMemoryBytes int64
	// MaxConcurrentRequests is shared between the workspaces. It is 0 for no limit.
	MaxConcurrentRequests int
	// SignInToken, if set, can be exchanged once for a session token of the admin key.
	SignInToken string
	// Backup writes a backup. It is nil unless the process has its own data directory.
	Backup func(io.Writer) error
	// HasCountrySource reports whether any edge can determine a visitor's country.
	HasCountrySource func(context.Context) (bool, error)
}

// Store is the union of the interfaces that the services declare for store.Store.
type Store interface {
	eventStore
	linkStore
	linkFinderStore
	linkListingStore
	metadataStore
	reportStore
	statsStore
	workspaceStore
}

// Dependencies are the components that the services use.
type Dependencies struct {
	Store      Store
	Metadata   *metadata.Replica
	ChangeFeed changefeed.Status
	Clock      *clock.Clock
	// Codec holds the code key, which Keyring must have too.
	Codec         *shortcode.Codec
	Keyring       *keyring.Keyring
	KeyRotator    *store.KeyRotator
	ExcludedWords *shortcode.WordFilter
	IDs           *idrange.Pool
	RemoteCache   linkcache.RemoteCache
	URLFilter     *urlfilter.Filter
	Passwords     *password.Hasher
	Webhooks      webhook.Config
	Metrics       prometheus.Registerer
}

// Services holds one service per resource of the API. All are safe for concurrent use.
type Services struct {
	Auth       *AuthService
	Links      *LinkService
	Stats      *StatsService
	Events     *EventService
	Webhooks   *WebhookService
	Overrides  *OverrideService
	Keys       *KeyService
	Domains    *DomainService
	Blocks     *BlockService
	Reports    *ReportService
	Workspaces *WorkspaceService
	Backups    *BackupService
	Keyring    *KeyringService
	// Memory is shared with the transport, which reserves memory for request bodies and responses.
	Memory       *MemoryBudget
	CPU          *CPUScheduler
	RequestSlots *RequestSlots
}

// New returns the services, and registers their metrics.
func New(config Config, deps Dependencies) *Services {
	base := newBaseURL(config.BaseURL)
	hasher := keyedHasher{key: deps.Codec.DeriveKey("request hashes")}
	records := metadataRecords{store: deps.Store, replica: deps.Metadata, changeFeed: deps.ChangeFeed, clock: deps.Clock}
	finder := &linkFinder{store: deps.Store, replica: deps.Metadata, base: base}
	targets := &targetValidator{replica: deps.Metadata, filter: deps.URLFilter, base: base, appSchemes: config.AppSchemes}

	s := &Services{Auth: newAuthService(config, deps, hasher), Backups: &BackupService{writeBackup: config.Backup}}
	s.CPU = newCPUScheduler(runtime.GOMAXPROCS(0), deps.Clock)
	deps.Passwords.RunOnCore, deps.Passwords.AdmitAttempt = s.CPU.runOnCore, s.CPU.AdmitRequest
	s.RequestSlots = newRequestSlots(config.MaxConcurrentRequests)
	s.Memory = newMemoryBudget(config.RequestMemoryBytes, s.CPU)
	s.Links = &LinkService{
		store: deps.Store, listings: deps.Store, records: records, replica: deps.Metadata, remoteCache: deps.RemoteCache,
		finder: finder, targets: targets, base: base, hasher: hasher, clock: deps.Clock,
		keyring: deps.Keyring, excludedWords: deps.ExcludedWords, ids: deps.IDs, passwords: deps.Passwords, hasCountrySource: config.HasCountrySource,
		createLimiter: ratelimit.New[string](deps.Clock),
		createdCounter: promauto.With(deps.Metrics).NewCounter(prometheus.CounterOpts{
			Name: "shortfleet_links_created_total", Help: "Links created, including replays.",
		}),
	}
	s.Stats = &StatsService{store: deps.Store, replica: deps.Metadata, finder: finder, base: base, clock: deps.Clock}
	s.Events = &EventService{store: deps.Store, base: base}
	s.Webhooks = newWebhookService(deps, s.Events, s.CPU, base)
	s.Overrides = &OverrideService{listings: deps.Store, records: records, replica: deps.Metadata, targets: targets, clock: deps.Clock}
	s.Keys = &KeyService{records: records, clock: deps.Clock}
	s.Domains = &DomainService{listings: deps.Store, records: records, replica: deps.Metadata, finder: finder, targets: targets, base: base}
	s.Workspaces = &WorkspaceService{store: deps.Store, records: records, base: base, version: config.Version}
	s.Blocks = &BlockService{
		records: records, replica: deps.Metadata, finder: finder, links: s.Links, workspaces: s.Workspaces, auth: s.Auth, base: base, clock: deps.Clock,
	}
	s.Reports = &ReportService{store: deps.Store, blocks: s.Blocks, base: base}
	s.Keyring = &KeyringService{keyring: deps.Keyring, rotator: deps.KeyRotator}
	registerIDMetrics(deps.Metrics, deps.IDs)
	return s
}

func registerIDMetrics(registerer prometheus.Registerer, ids *idrange.Pool) {
	factory := promauto.With(registerer)
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "shortfleet_ids_in_hand", Help: "Leased IDs that are available for minting codes."},
		func() float64 { return float64(ids.CountAvailableIDs()) })
	factory.NewCounterFunc(prometheus.CounterOpts{Name: "shortfleet_lease_failures_total", Help: "Failed attempts to lease an ID range."},
		func() float64 { return float64(ids.LeaseFailureCount.Load()) })
}
