package service

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/security/password"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
)

// maxImportedClicks keeps totals exact in clients whose numbers are floats.
const maxImportedClicks = 1 << 52

func (row *CreateRow) needsMintedCode() bool {
	return row.DecodeErr == nil && row.Alias == "" && row.Code == ""
}

func (row *CreateRow) isImport() bool { return row.Code != "" }

// buildPendingLink validates the row at index and converts it to a link. It sets the pending link's Link as soon as
// the key is known, even if the row is then rejected, so that a replay can find the link of an earlier attempt.
func (r *createRequest) buildPendingLink(ctx context.Context, index int) (err error) {
	row, pending := r.rows[index], &r.pendingLinks[index]
	if row.DecodeErr != nil {
		return row.DecodeErr
	}
	l := &link.Link{
		Workspace: r.actor.workspace, CreatedBy: r.actor.apiKey.Id, Version: 1,
		AddedAt: r.plan.Time, RequestToken: r.plan.RequestToken, RequestRow: uint32(index),
	}
	if l.Domain, err = r.lookUpDomain(ctx, row.Domain); err != nil {
		return err
	}
	if err := r.applyCode(l, index); err != nil {
		return err
	}
	pending.Link = l
	if l.Kind != link.Kind_KIND_MINTED {
		if err := r.requireFreePath(l, row); err != nil {
			return err
		}
	}
	if err := r.applyImportFields(l, row); err != nil {
		return err
	}
	if l.Deleted {
		return nil
	}
	if err := r.applyFieldsAndRules(ctx, l, row); err != nil {
		return err
	}
	if expiresAt := clock.Timestamp(l.ExpiresAt); !row.isImport() && link.IsExpired(expiresAt, clock.Timestamp(r.plan.Time)) {
		return bodyField("expires_at").invalidf("is in the past: %s", formatTimestamp(expiresAt))
	}
	// A link with max_clicks is never reused, because two recipients must not share a click limit.
	if row.Reuse != nil && *row.Reuse && l.MaxClicks == 0 {
		l.Fingerprint, err = r.computeFingerprint(l, row)
	}
	return err
}

type domainLookup struct {
	name string
	err  error
}

// lookUpDomain resolves each distinct text once per request, because an unknown domain costs a read of the store.
func (r *createRequest) lookUpDomain(ctx context.Context, text string) (string, error) {
	if text == "" {
		return "", nil
	}
	if r.domainLookups == nil {
		r.domainLookups = map[string]domainLookup{}
	}
	lookup, isCached := r.domainLookups[text]
	if !isCached {
		lookup.name, lookup.err = r.finder.resolveOwnDomain(ctx, r.actor, bodyField("domain"), text, apperror.Invalid)
		r.domainLookups[text] = lookup
	}
	return lookup.name, lookup.err
}

// applyCode sets the link's Kind and Code from the row at index.
func (r *createRequest) applyCode(l *link.Link, index int) (err error) {
	switch row := r.rows[index]; {
	case row.needsMintedCode() && r.isDryRun:
		return apperror.Invalid.Errorf("a dry run mints no code; give a code or an alias")
	case row.needsMintedCode():
		if row.CodeLength != 0 && (row.CodeLength < shortcode.MinLength || row.CodeLength > shortcode.MaxLength) {
			return bodyField("code_length").invalidf("is %d; expected %d to %d", row.CodeLength, shortcode.MinLength, shortcode.MaxLength)
		}
		l.Kind = link.Kind_KIND_MINTED
		r.applyRowID(l, index)
	case row.CodeLength != 0:
		return bodyField("code_length").invalidf("is %d, but it applies only to minted codes; omit it with alias or code", row.CodeLength)
	case row.Alias == "":
		if err := link.ValidateCode(row.Code); err != nil {
			return bodyField("code").wrapInvalid(row.Code, err)
		}
		l.Kind, l.Code = link.Kind_KIND_IMPORTED, row.Code
	case row.isImport() && row.Code != row.Alias:
		return apperror.Invalid.Errorf("alias %.200q and code %.200q differ; give one of them", row.Alias, row.Code)
	default:
		l.Kind = link.Kind_KIND_ALIAS
		parseAlias := link.ParseAlias
		if row.isImport() {
			parseAlias = link.ParseImportedAlias
		}
		if l.Code, err = parseAlias(row.Alias); err != nil {
			return bodyField("alias").wrapInvalid(row.Alias, err)
		}
	}
	return nil
}

func (r *createRequest) applyImportFields(l *link.Link, row *CreateRow) error {
	if !row.isImport() {
		if name := findImportField(row); name != "" {
			return bodyField(name).invalidf("is only for imports, which give a code")
		}
		return nil
	}
	if err := r.authorizeImport(l, row); err != nil {
		return err
	}
	if err := validateImportFields(row); err != nil {
		return err
	}
	l.CreatedAt, l.Deleted = cmp.Or(int64(clock.FromTime(row.CreatedAt)), l.AddedAt), row.Deleted
	if !l.Deleted {
		l.ImportedClicks, l.ImportedConsumedClicks, l.PasswordHash = row.Clicks, row.Used, row.PasswordHash
	}
	return nil
}

// findImportField returns the name of the first import-only field that row sets, or "".
func findImportField(row *CreateRow) string {
	switch {
	case !row.CreatedAt.IsZero():
		return "created_at"
	case row.Clicks != 0:
		return "clicks"
	case row.PasswordHash != "":
		return "password_hash"
	case row.Used != 0:
		return "used"
	case row.Blocked:
		return "blocked"
	case row.Deleted:
		return "deleted"
	}
	return ""
}

func (r *createRequest) authorizeImport(l *link.Link, row *CreateRow) error {
	switch {
	case r.actor.hasScope(api.ScopeAdmin):
		return nil
	case l.Domain == "" || !r.actor.hasScope(api.ScopeWrite):
		return bodyField("code").errorf(apperror.Forbidden, "needs the admin scope, or the write scope and one of the workspace's own domains")
	case row.Blocked:
		return bodyField("blocked").errorf(apperror.Forbidden, "needs the admin scope")
	}
	return nil
}

func validateImportFields(row *CreateRow) error {
	switch {
	case row.Deleted && row.URL != "":
		return bodyField("deleted").invalidf("only reserves the code, and takes no url")
	case row.Clicks < 0 || row.Clicks > maxImportedClicks:
		return bodyField("clicks").invalidf("is %d; expected 0 to %d", row.Clicks, maxImportedClicks)
	case row.Used < 0 || row.Used > maxImportedClicks:
		return bodyField("used").invalidf("is %d; expected 0 to %d", row.Used, maxImportedClicks)
	case row.PasswordHash != "" && row.Password != "":
		return bodyField("password_hash").invalidf("and password are both set; give one of them")
	case row.PasswordHash != "":
		if err := password.ValidateHash(row.PasswordHash); err != nil {
			return bodyField("password_hash").invalidf("%v", err)
		}
	}
	return validateTime(bodyField("created_at"), row.CreatedAt)
}

func (r *createRequest) applyFieldsAndRules(ctx context.Context, l *link.Link, row *CreateRow) (err error) {
	policy := targetPolicy{allowsBlockedHost: row.Blocked, allowsOwnURL: row.isImport()}
	parseTarget := func(field input, text string) (string, error) {
		target, err := r.targets.parseTargetWith(policy, field, text)
		r.hasChainedLinks = r.hasChainedLinks || policy.allowsOwnURL && r.isOwnTarget(target)
		return target, err
	}
	if err := applyFields(l, &row.Edit, parseTarget, clock.Timestamp(r.plan.Time)); err != nil {
		return err
	}
	if l.Rules, err = parseRules(row.Rules, parseTarget); err != nil {
		return err
	}
	// An imported link keeps its rules, even unreachable ones.
	if !row.isImport() {
		if err := validateReachability(l.Rules); err != nil {
			return err
		}
	}
	if err := r.countrySource.validateRules(ctx, l.Rules); err != nil {
		return err
	}
	if row.Blocked {
		return r.requireBlocked(l)
	}
	return r.replica.RequireNotBlocked(l)
}

func (r *createRequest) requireBlocked(l *link.Link) error {
	// EvaluateLink ignores the link's own targets while a tag override replaces them, so check those separately.
	hasBlockedTarget := slices.ContainsFunc(l.ListTargets(), func(target string) bool { return r.replica.IsHostBlocked(link.SplitURL(target).Host) })
	if !r.isDryRun && !hasBlockedTarget && !r.replica.EvaluateLink(l).IsBlocked {
		return bodyField("blocked").invalidf("is true, but no block covers this link; add the block first")
	}
	return nil
}

// computeFingerprint hashes every field that the caller chose, and none that comes from the plan or the API key.
// Fingerprints are stored, so the hashed bytes must not change between releases.
func (r *createRequest) computeFingerprint(l *link.Link, row *CreateRow) ([]byte, error) {
	requested := l.CloneVT()
	requested.AddedAt, requested.CreatedAt, requested.RequestToken, requested.RequestRow, requested.CreatedBy = 0, 0, 0, 0, ""
	if l.Kind == link.Kind_KIND_MINTED {
		requested.Id, requested.Code = 0, strconv.Itoa(max(row.CodeLength, shortcode.MinLength))
	}
	if row.ExpiresIn != nil {
		requested.ExpiresAt = -*row.ExpiresIn
	}
	slices.Sort(requested.Tags)
	encoded, err := requested.MarshalVT()
	if err != nil {
		return nil, err
	}
	return r.hasher.hashParts(encoded, []byte(row.Password)), nil
}
