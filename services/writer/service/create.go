package service

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/ratelimit"
	"github.com/shortfleet/shortfleet/pkg/storage/keyring"
	"github.com/shortfleet/shortfleet/pkg/storage/linkcache"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// passwordHashingTimeout bounds the time that one request spends on passwords. Its other rows are rate-limited, and a replay resumes with them.
const passwordHashingTimeout = 10 * time.Second

// CreateRow is one link to create.
type CreateRow struct {
	api.NewLink
	// DecodeErr is set if the transport could not decode the row. It becomes the row's result.
	DecodeErr error `json:"-"`
}

// CreateResults holds the result of each row of a create request.
type CreateResults struct {
	// RetryAfter is the delay before a retry, if the API key's rate limit rejected a row. Otherwise it is 0.
	RetryAfter   time.Duration
	pendingLinks []store.PendingLink
	apiLinks     []api.Link
}

// Row returns the link of the row at index, or its error. isCreated is false if another request created the link.
// After an error of kind Unavailable or Internal, the link may or may not exist.
func (r CreateResults) Row(index int) (l *api.Link, isCreated bool, err error) {
	pending := &r.pendingLinks[index]
	if pending.Err != nil {
		return nil, false, pending.Err
	}
	return &r.apiLinks[index], !pending.AlreadyExists, nil
}

// CreateLinks creates a batch of links. A row fails independently of the others.
func (s *LinkService) CreateLinks(ctx context.Context, actor Actor, rows []*CreateRow, idempotency Idempotency) (CreateResults, error) {
	return s.createLinks(ctx, actor, rows, idempotency, batchOperation)
}

// CreateLink creates one link. The results have one row.
func (s *LinkService) CreateLink(ctx context.Context, actor Actor, row *CreateRow, idempotency Idempotency) (CreateResults, error) {
	return s.createLinks(ctx, actor, []*CreateRow{row}, idempotency, singleOperation)
}

// ShortenURL is CreateLink, but it sets row.Reuse if that is nil.
func (s *LinkService) ShortenURL(ctx context.Context, actor Actor, row *CreateRow, idempotency Idempotency) (CreateResults, error) {
	if row.Reuse != nil {
		return s.CreateLink(ctx, actor, row, idempotency)
	}
	row.Reuse = new(true)
	return s.createLinks(ctx, actor, []*CreateRow{row}, idempotency, reuseOperation)
}

// createRequest is the state of one create request. Each step sets the result of some rows, and later steps skip those.
type createRequest struct {
	*LinkService
	actor Actor
	rows  []*CreateRow
	// pendingLinks has one element per row.
	pendingLinks []store.PendingLink
	plan         *store.CreatePlan
	// rowIDs is the plan's ID for each row, or store.NoID. assignment holds the IDs that this attempt has allocated.
	rowIDs     []store.RowID
	assignment store.IDAssignment
	// keys has the generation of each of rowIDs.
	keys *keyring.Snapshot
	// idempotencyRecord is nil without an idempotency key.
	idempotencyRecord *store.IdempotencyRecord
	// domainLookups is nil if no row names a domain.
	domainLookups map[string]domainLookup
	countrySource countrySourceCheck
	// takenTokenCount is how many rows the rate limit has admitted.
	takenTokenCount int
	retryAfter      time.Duration
	// hasChainedLinks is set if an imported row has a target that this service serves.
	hasChainedLinks bool
	isDryRun        bool
}

func (s *LinkService) newCreateRequest(actor Actor, rows []*CreateRow) *createRequest {
	return &createRequest{LinkService: s, actor: actor, rows: rows, countrySource: countrySourceCheck{hasCountrySource: s.hasCountrySource}}
}

func (s *LinkService) createLinks(ctx context.Context, actor Actor, rows []*CreateRow, idempotency Idempotency, operation createOperation) (CreateResults, error) {
	// Validate the request. Its rows are validated below, because an expiry depends on the plan's time.
	if err := actor.RequireScope(api.ScopeCreate); err != nil {
		return CreateResults{}, err
	}
	if err := idempotency.validateKey(); err != nil {
		return CreateResults{}, err
	}
	r := s.newCreateRequest(actor, rows)

	// Plan: validate the rows, and fix the time, the request token and the IDs of the accepted rows, which every attempt shares.
	if err := r.loadOrCreatePlan(ctx, idempotency, operation); err != nil {
		return CreateResults{}, err
	}
	if err := r.applyAssignedIDs(ctx); err != nil {
		return CreateResults{}, err
	}

	// Write the links and index them: one store call also writes their listing entries and name claims.
	r.writeLinks(ctx)
	r.releaseUnusedIDs()
	r.confirmDomains(ctx)

	// Respond, after saving the results for a replay and caching the links for their first click.
	if err := r.saveRowResults(ctx); err != nil {
		return CreateResults{}, err
	}
	r.warmRemoteCache()
	return r.buildResults(ctx)
}

// createPlan sets r.plan to a new plan, which has an ID for each accepted row that needs one.
func (r *createRequest) createPlan(ctx context.Context) error {
	r.plan = r.store.NewCreatePlan(nil)
	if err := r.prepareRows(ctx); err != nil {
		return err
	}
	r.plan.AssignIDs(r.assignment)
	return nil
}

// prepareRows converts each row to a pending link of r.plan or rejects it, and then allocates the IDs that the plan lacks.
// IDs come last, so that invalid and rate-limited rows consume none.
func (r *createRequest) prepareRows(ctx context.Context) error {
	r.pendingLinks, r.retryAfter = make([]store.PendingLink, len(r.rows)), 0
	if err := r.loadRowIDs(ctx); err != nil {
		return err
	}
	for index := range r.rows {
		// A batch may have thousands of rows, and its client may have disconnected.
		if err := ctx.Err(); err != nil {
			return err
		}
		r.pendingLinks[index].Err = r.buildPendingLink(ctx, index)
	}
	if err := r.restoreRowResults(ctx); err != nil {
		return err
	}
	if r.isDryRun {
		// The rate limit and password hashing only delay a row.
		r.callScanHook(ctx)
		return ctx.Err()
	}
	r.applyRateLimit()
	r.callScanHook(ctx)
	r.hashPasswords(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	return r.allocateMissingIDs(ctx)
}

// listUnwrittenRows returns the indexes of the rows that are still to be written.
func (r *createRequest) listUnwrittenRows() []int {
	indexes := make([]int, 0, len(r.pendingLinks))
	for index := range r.pendingLinks {
		if pending := &r.pendingLinks[index]; pending.Err == nil && !pending.AlreadyExists && !pending.IsWritten {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

func (r *createRequest) applyRateLimit() {
	perSecond := r.actor.apiKey.LinksPerSecond
	if perSecond == 0 {
		return
	}
	indexes := r.listUnwrittenRows()
	grantedCount := r.createLimiter.TakeTokens(r.actor.apiKey.Id, ratelimit.Rate{PerSecond: perSecond, Burst: max(perSecond, 1)}, len(indexes))
	if r.takenTokenCount = grantedCount; grantedCount == len(indexes) {
		return
	}
	r.retryAfter = time.Duration(math.Ceil(1/perSecond)) * time.Second
	err := apperror.RateLimited.Errorf("this key's links_per_second is %g", perSecond)
	for _, index := range indexes[grantedCount:] {
		r.pendingLinks[index].Err = err
	}
}

func (r *createRequest) callScanHook(ctx context.Context) {
	if !r.targets.filter.HasScanHook() {
		return
	}
	indexes := r.listUnwrittenRows()
	var targets []string
	for _, index := range indexes {
		if l := r.pendingLinks[index].Link; !l.Deleted {
			targets = append(targets, l.ListTargets()...)
		}
	}
	result := r.targets.scanTargets(ctx, targets)
	for _, index := range indexes {
		r.pendingLinks[index].Err = result.checkLink(r.pendingLinks[index].Link)
	}
}

func (r *createRequest) hashPasswords(ctx context.Context) {
	passwords := r.newPasswordBatch("send the batch again with the same Idempotency-Key")
	for _, index := range r.listUnwrittenRows() {
		if row, pending := r.rows[index], &r.pendingLinks[index]; row.Password != "" && !row.Deleted {
			pending.Link.PasswordHash, pending.Err = passwords.hashPassword(ctx, row.Password)
		}
	}
}

func (r *createRequest) warmRemoteCache() {
	// The plan's time precedes every edit, even one by the caller of a concurrent attempt, so any change event invalidates the entry.
	readAt := min(clock.Timestamp(r.plan.Time), slices.Min(r.clock.EstimateTime().WallTimes))
	for index := range r.pendingLinks {
		if pending := &r.pendingLinks[index]; pending.Err == nil && pending.Record != nil && !pending.AlreadyExists {
			linkcache.SetRemoteRecord(r.remoteCache, pending.Link.Key(), pending.Record, readAt)
		}
	}
}

func (r *createRequest) buildResults(ctx context.Context) (CreateResults, error) {
	consumedClicksByRow, err := r.readConsumedClicks(ctx)
	if err != nil {
		return CreateResults{}, err
	}
	apiLinks, createdCount, now := make([]api.Link, len(r.pendingLinks)), 0, r.clock.Now().Wall
	for index := range r.pendingLinks {
		pending := &r.pendingLinks[index]
		if pending.Err != nil {
			continue
		}
		apiLinks[index] = r.toAPILink(pending.Link, consumedClicksByRow[index], now)
		if !pending.AlreadyExists {
			createdCount++
		}
	}
	if !r.isDryRun {
		r.createdCounter.Add(float64(createdCount))
	}
	return CreateResults{RetryAfter: r.retryAfter, pendingLinks: r.pendingLinks, apiLinks: apiLinks}, nil
}

// readConsumedClicks returns the max_clicks counters by row index. A link that this attempt minted needs no read.
func (r *createRequest) readConsumedClicks(ctx context.Context) (map[int]int64, error) {
	var indexes []int
	var links []*link.Link
	for index := range r.pendingLinks {
		if pending := &r.pendingLinks[index]; pending.Err == nil && pending.Record == nil && pending.Link.MaxClicks > 0 {
			indexes, links = append(indexes, index), append(links, pending.Link)
		}
	}
	if len(links) == 0 {
		return nil, nil
	}
	counts, err := r.store.GetConsumedClicks(ctx, links...)
	if err != nil {
		return nil, err
	}
	countByRow := make(map[int]int64, len(indexes))
	for i, index := range indexes {
		countByRow[index] = counts[i]
	}
	return countByRow, nil
}
