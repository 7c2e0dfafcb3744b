package linkfile

import "strings"

// field identifies what a CSV column or a JSON member holds.
// To add a member of api.Fields to files, add a constant here and its entry in newSchema.
type field int

const (
	// These are the columns of a CSV export, in order.
	fieldCode field = iota
	fieldShortURL
	fieldTarget
	fieldTitle
	fieldTags
	fieldRef
	fieldClicks
	fieldCreatedAt
	fieldWorkspace
	fieldDomain
	fieldAlias
	fieldStartsAt
	fieldExpiresAt
	fieldDisabled
	fieldBlocked
	fieldRedirect
	fieldCacheSeconds
	fieldForwardQuery
	fieldRules
	fieldMaxClicks
	fieldUsed
	fieldPasswordHash
	fieldGateWithheld
	fieldCreatedBy
	fieldUpdatedAt
	fieldVersion
	fieldMetadata
	fieldEffectiveURL
	// fieldState must be the last column: import detects a truncated row by its absence.
	fieldState

	// These are read but not written.
	fieldSource
	fieldCustomURLs
	fieldExpiresIn
	fieldDisabledAt
	fieldEnabled
	fieldArchived
	fieldStatus
	fieldPassword
	fieldHasPassword
	// These three have names only in the products that use them.
	fieldIOSTarget
	fieldAndroidTarget
	fieldOtherTargets
	// fieldUnsupported is any other name that contains a restriction keyword.
	fieldUnsupported
	// fieldUnknownCount is any other name that may hold the number of visits.
	fieldUnknownCount

	fieldCount
	exportColumnCount = fieldState + 1
)

// fieldSpec describes how a field is named, written and read.
type fieldSpec struct {
	// names is a space-separated list in order of precedence. Exports use the first.
	names string
	// locate returns a pointer to the field's member of a Link, for formatCell and parseCell.
	locate func(*Link) any
	// isCopied is set for a member of api.Fields that import parses with parseCell and no other logic.
	isCopied bool
}

type schema [fieldCount]fieldSpec

func newSchema() *schema {
	return &schema{
		fieldCode:     {names: "code short_code keyword slashtag slug back_half key", locate: func(l *Link) any { return &l.Code }},
		fieldShortURL: {names: "short_url short_link bitlink link", locate: func(l *Link) any { return &l.ShortURL }},
		fieldTarget: {
			names:  "url long_url destination_url destination target_url target original_url long_link",
			locate: func(l *Link) any { return &l.URL }, isCopied: true,
		},
		fieldTitle:        {names: "title", locate: func(l *Link) any { return &l.Title }, isCopied: true},
		fieldTags:         {names: "tags tag", locate: func(l *Link) any { return &l.Tags }, isCopied: true},
		fieldRef:          {names: "ref external_id", locate: func(l *Link) any { return &l.Ref }, isCopied: true},
		fieldRedirect:     {names: "redirect", locate: func(l *Link) any { return &l.Redirect }, isCopied: true},
		fieldCacheSeconds: {names: "cache_seconds", locate: func(l *Link) any { return &l.CacheSeconds }, isCopied: true},
		fieldForwardQuery: {names: "forward_query", locate: func(l *Link) any { return &l.ForwardQuery }, isCopied: true},
		fieldRules:        {names: "rules", locate: func(l *Link) any { return &l.Rules }, isCopied: true},

		fieldClicks: {
			names: "clicks total_clicks visits hits engagements visit_count visits_count click_count clicks_count total_visits " +
				"visits_summary.total",
			locate: func(l *Link) any { return &l.Clicks },
		},
		fieldCreatedAt:    {names: "created_at date_created creation_date created timestamp", locate: func(l *Link) any { return &l.CreatedAt }},
		fieldWorkspace:    {names: "workspace", locate: func(l *Link) any { return &l.Workspace }},
		fieldDomain:       {names: "domain", locate: func(l *Link) any { return &l.Domain }},
		fieldAlias:        {names: "alias", locate: func(l *Link) any { return &l.Alias }},
		fieldBlocked:      {names: "blocked", locate: func(l *Link) any { return &l.Blocked }},
		fieldGateWithheld: {names: "gate_withheld", locate: func(l *Link) any { return &l.IsGateWithheld }},
		fieldEffectiveURL: {names: "effective_url", locate: func(l *Link) any { return &l.EffectiveURL }},
		fieldMetadata:     {names: "setting"},
		fieldSource:       {names: "source"},
		fieldCustomURLs:   {names: "custom_link custom_links custom_bitlink custom_bitlinks"},

		// The importing server assigns new values to these three.
		fieldCreatedBy: {names: "created_by", locate: func(l *Link) any { return &l.CreatedBy }},
		fieldUpdatedAt: {names: "updated_at", locate: func(l *Link) any { return &l.UpdatedAt }},
		fieldVersion:   {names: "version", locate: func(l *Link) any { return &l.Version }},

		// applyRestrictions reads the rest.
		fieldStartsAt: {
			names:  "starts_at valid_since valid_from start_at start_date start_time starts active_from not_before",
			locate: func(l *Link) any { return &l.StartsAt },
		},
		fieldExpiresAt: {
			names: "expires_at valid_until expiration_date expires expiry expiry_date expiry_time expiration expiration_time " +
				"expiration_at expire expire_at expire_date expired_at expires_on valid_to ends_at end_date end_time active_until not_after",
			locate: func(l *Link) any { return &l.ExpiresAt },
		},
		fieldDisabled: {
			names: "disabled is_disabled banned is_banned is_blocked inactive is_inactive deleted is_deleted expired is_expired " +
				"suspended is_suspended paused is_paused",
			locate: func(l *Link) any { return &l.Disabled },
		},
		fieldMaxClicks: {
			names:  "max_clicks max_visits max_hits max_uses click_limit clicks_limit visit_limit visits_limit",
			locate: func(l *Link) any { return &l.MaxClicks },
		},
		fieldUsed:         {names: "used uses visits_used clicks_used", locate: func(l *Link) any { return &l.Used }},
		fieldPasswordHash: {names: "password_hash", locate: func(l *Link) any { return &l.PasswordHash }},
		fieldState:        {names: "state", locate: func(l *Link) any { return &l.State }},
		fieldExpiresIn:    {names: "expires_in expire_in expires_after ttl"},
		fieldDisabledAt:   {names: "disabled_at banned_at blocked_at deleted_at suspended_at"},
		fieldEnabled:      {names: "enabled is_enabled active is_active"},
		fieldArchived:     {names: "archived is_archived"},
		fieldStatus:       {names: "status"},
		fieldPassword:     {names: "password"},
		fieldHasPassword:  {names: "has_password password_protected is_password_protected protected is_protected"},
	}
}

// String returns the field's name in exports.
func (f field) String() string {
	name, _, _ := strings.Cut(newSchema()[f].names, " ")
	return name
}

// restrictsAccess reports whether applyRestrictions reads f. A row may have several columns for such a field, and all of them apply.
func (f field) restrictsAccess() bool {
	switch f {
	case fieldStartsAt, fieldExpiresAt, fieldExpiresIn, fieldDisabled, fieldDisabledAt, fieldEnabled, fieldArchived, fieldStatus, fieldState,
		fieldMaxClicks, fieldUsed, fieldPassword, fieldPasswordHash, fieldHasPassword, fieldUnsupported, fieldUnknownCount:
		return true
	default:
		return false
	}
}

// isImported reports whether the value of f becomes a part of an imported link.
func (f field) isImported() bool {
	return f != fieldUnsupported && f != fieldUnknownCount && f != fieldCreatedBy && f != fieldUpdatedAt && f != fieldVersion
}
