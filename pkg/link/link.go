// Package link defines the link model: the stored Link, the validation of targets and names, rules, and path resolution. It does no I/O.
package link

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
)

// ReaderVersion is incremented when links gain a restriction that older binaries would ignore.
const ReaderVersion = 1

// IDsPerBlock is how many consecutive IDs share a table partition and a partition of the click stream.
const IDsPerBlock = 64

// PurgeDelay is how long a link responds with 410 after it has expired or been deleted, before it is purged.
const PurgeDelay = 30 * 24 * time.Hour

// permanentRedirectMaxAge is the default cache time of a 301 or 308 redirect, in seconds.
const permanentRedirectMaxAge = 90

// ErrUnsupportedVersion reports a link that only a later release supports.
var ErrUnsupportedVersion = apperror.Unavailable.Errorf("a link needs a newer release of shortfleet").WithCode("unsupported_link_version")

// Decode decodes a stored link, or returns nil for nil. The link references data, which must not be modified afterwards.
// Not copying the strings shrinks the cache entry of a link with a 100-byte target from 455 to 319 bytes.
func Decode(data []byte) (*Link, error) {
	if data == nil {
		return nil, nil
	}
	l := new(Link)
	if err := l.UnmarshalVTUnsafe(data); err != nil {
		return nil, fmt.Errorf("decode a link: %w", err)
	}
	if l.ReaderVersion > ReaderVersion {
		return nil, ErrUnsupportedVersion
	}
	return l, nil
}

// keySlash replaces a code's slashes in a link key, so that the key's last slash ends the domain. No code contains it.
const keySlash = '\\'

// JoinKey returns the link key, by which a link is looked up and cached.
func JoinKey(domain, code string) string {
	code = strings.ReplaceAll(code, "/", string(keySlash))
	if domain == "" {
		return code
	}
	return domain + "/" + code
}

// AppendKey appends the result of JoinKey to buffer.
func AppendKey(buffer []byte, domain, code string) []byte {
	if domain != "" {
		buffer = append(append(buffer, domain...), '/')
	}
	for i := range len(code) {
		c := code[i]
		if c == '/' {
			c = keySlash
		}
		buffer = append(buffer, c)
	}
	return buffer
}

// SplitKey is the inverse of JoinKey.
func SplitKey(key string) (domain, code string) {
	domain, code, hasDomain := strings.CutLast(key, "/")
	if !hasDomain {
		domain, code = "", key
	}
	return domain, strings.ReplaceAll(code, string(keySlash), "/")
}

// Key returns the link's key.
func (l *Link) Key() string { return JoinKey(l.Domain, l.Code) }

// HasKey reports whether key is the link's key.
func (l *Link) HasKey(key string) bool {
	domain, code := SplitKey(key)
	return code == l.Code && domain == l.Domain
}

// RedirectStatus returns the HTTP status of the link's redirect.
func (l *Link) RedirectStatus() int { return cmp.Or(int(l.Redirect), http.StatusFound) }

// IsGated reports whether a visitor must post a form before seeing the target.
func (l *Link) IsGated() bool { return l.PasswordHash != "" || l.MaxClicks > 0 }

// MaxAge returns how many seconds browsers may cache the redirect, ignoring the link's expiry.
func (l *Link) MaxAge() int64 {
	switch {
	case l.IsGated() || len(l.Rules) > 0:
		return 0
	case l.CacheSeconds != nil:
		return int64(*l.CacheSeconds)
	case l.Redirect == http.StatusMovedPermanently || l.Redirect == http.StatusPermanentRedirect:
		return permanentRedirectMaxAge
	}
	return 0
}

// IsInactive reports whether the link is deleted, disabled or expired at now.
func (l *Link) IsInactive(now clock.Timestamp) bool {
	return l.Deleted || l.Disabled || IsExpired(clock.Timestamp(l.ExpiresAt), now)
}

// IsExpired reports whether now has reached expiresAt, which is 0 for never.
func IsExpired(expiresAt, now clock.Timestamp) bool { return expiresAt != 0 && now >= expiresAt }

// PurgeTime returns the time at which the link is purged, or 0 for never.
func (l *Link) PurgeTime() clock.Timestamp {
	if !l.Deleted && l.ExpiresAt == 0 {
		return 0
	}
	// For a link that was imported, edited or deleted after its expiry, PurgeDelay counts from that change.
	return clock.Timestamp(max(l.ExpiresAt, l.AddedAt, l.UpdatedAt)).Add(PurgeDelay)
}

// IsPurged reports whether now has reached the link's PurgeTime.
func (l *Link) IsPurged(now clock.Timestamp) bool { return IsExpired(l.PurgeTime(), now) }

// IsSuperseded reports whether an alias in another letter case takes precedence over this link.
func (l *Link) IsSuperseded() bool { return l.Deleted && l.Kind != Kind_KIND_MINTED }

// ToTombstone returns the record that replaces a deleted link. It has no user-supplied field except the code and the domain.
func (l *Link) ToTombstone() *Link {
	return &Link{
		Deleted: true, Id: l.Id, Code: l.Code, Domain: l.Domain, Workspace: l.Workspace, Kind: l.Kind, Version: l.Version,
		AddedAt: l.AddedAt, CreatedAt: l.CreatedAt, CreatedBy: l.CreatedBy, RequestToken: l.RequestToken, RequestRow: l.RequestRow,
	}
}
