package linkfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// restriction is the value of one column or JSON member that restricts access to a link.
type restriction struct {
	field      field
	name, text string
}

var (
	bcryptHash = regexp.MustCompile(`^\$2[aby]\$\d\d\$[./A-Za-z0-9]{53}$`)
	// opaquePassword matches other hash formats, and the placeholders for a withheld password.
	opaquePassword = regexp.MustCompile(`(?i)^(\$[\w-]+\$.+\$.+|\{\w+\}\S{16,}|\S+[:$]\d+[:$]\S+[:$]\S+|(md5|sha\d*|pbkdf2|scrypt|argon2|bcrypt)[\w-]*[:$]\S+|` +
		`[0-9a-f]{32,}|[a-z0-9+/]{22,}={1,2}|[*•●]+|\W*(redacted|hidden|filtered|protected|encrypted)\W*)$`)
)

// applyRestrictions copies every restriction of the row to link. Where two overlap, the stricter one applies.
// It returns an error if link would admit a visitor whom the row excludes.
func (r *row) applyRestrictions(link *api.NewLink, options Options) error {
	access := accessControl{link: link, options: options, isOwnExport: r.isOwnExport()}
	for _, restriction := range r.restrictions {
		if err := access.applyRestriction(restriction); err != nil {
			return restriction.wrapError(err)
		}
	}
	if access.requiresPassword && link.Password+link.PasswordHash == "" {
		return errors.New("the link has a password, but the file has neither the password nor its hash" +
			": add it in the password column or, from shortfleet, export with a key that has the write scope too")
	}
	if link.MaxClicks == nil || access.hasUsedCount {
		return nil
	}
	switch {
	case access.isOwnExport:
		// An export omits a used count of zero, and its clicks include those from before the limit was set.
		if r.text[fieldState] == api.StateExhausted {
			link.Used = *link.MaxClicks
		}
	case r.text[fieldClicks] == "" && r.hasClicksColumn:
		return errors.New("the link has a visit limit, but its visit count is empty: enter the number of visits used, or 0")
	case r.text[fieldClicks] == "" && access.unknownCountName != "":
		return fmt.Errorf(`the link has a visit limit, and %.60q may be the number of visits used: rename it to "used", or skip it with --ignore`,
			access.unknownCountName)
	default:
		link.Used = min(link.Clicks, *link.MaxClicks)
	}
	return nil
}

// wrapError names the column, and its value unless that may be a secret.
func (r restriction) wrapError(err error) error {
	name := strings.TrimSpace(r.name)
	if r.field == fieldPassword || r.field == fieldUnsupported {
		return fmt.Errorf("%.60s %w", name, err)
	}
	return fmt.Errorf("%.60s %.60q %w", name, strings.TrimSpace(r.text), err)
}

// accessControl accumulates the restrictions of one row.
type accessControl struct {
	link        *api.NewLink
	options     Options
	isOwnExport bool

	requiresPassword bool
	hasUsedCount     bool
	unknownCountName string
}

func (a *accessControl) applyRestriction(r restriction) error {
	text := strings.TrimSpace(r.text)
	if text == "" && r.field != fieldPassword {
		return nil
	}
	switch r.field {
	case fieldStartsAt, fieldExpiresAt, fieldExpiresIn, fieldDisabledAt:
		return a.applyTime(r.field, text)
	case fieldDisabled, fieldEnabled, fieldArchived, fieldHasPassword:
		return a.applyBool(r.field, text)
	case fieldMaxClicks, fieldUsed:
		return a.applyCount(r.field, text)
	case fieldStatus, fieldState:
		// In shortfleet's exports, the state is derived from the link's other fields, its overrides and its blocks.
		if r.field == fieldState && a.isOwnExport && isLinkState(text) {
			return nil
		}
		isDisabled, err := parseDisabledStatus(text)
		a.link.Disabled = a.link.Disabled || isDisabled
		return err
	case fieldPassword:
		return a.applyPassword(r.text)
	case fieldPasswordHash:
		a.link.PasswordHash = text
	case fieldUnknownCount:
		a.unknownCountName = r.name
	default:
		if !isUnrestricted(r.name, text) {
			return errors.New("may restrict access in a way that import does not support: rename it to a supported name, or skip it with --ignore")
		}
	}
	return nil
}

func isLinkState(text string) bool {
	return slices.Contains([]string{
		api.StateActive, api.StateScheduled, api.StateExpired, api.StateDisabled, api.StateStopped, api.StateBlocked, api.StateExhausted,
	}, text)
}

// permissiveName matches the names for which false or zero is the restrictive value, such as "published" or "clicks_left".
var permissiveName = regexp.MustCompile(`enable|active|activated|live|publish|valid|allowed|status|remaining|left`)

// isUnrestricted reports whether text, the value of an unsupported restriction called name, certainly restricts nothing.
func isUnrestricted(name, text string) bool {
	if text == "[]" || text == "{}" {
		return true
	}
	isSet, err := parseBool(text)
	return err == nil && !isSet && !permissiveName.MatchString(normalizeName(name))
}

func (a *accessControl) applyTime(f field, text string) error {
	if strings.EqualFold(text, "false") || f != fieldStartsAt && strings.EqualFold(text, "never") {
		return nil
	}
	parsed, err := a.options.ParseTime(text)
	switch {
	case err != nil && f == fieldExpiresIn:
		return fmt.Errorf("%w; a duration is not supported, since the file does not say when it began", err)
	case err != nil || parsed.IsZero():
		return err
	case f == fieldDisabledAt:
		a.link.Disabled = true
	case f == fieldStartsAt:
		if parsed.After(a.link.StartsAt) {
			a.link.StartsAt = parsed
		}
	case parsed.Before(time.Unix(1, 0)):
		// The store encodes "no expiry" as the Unix epoch.
		return errors.New("may mean either expired or never: replace it with a later time, or leave it empty")
	case a.link.ExpiresAt.IsZero() || parsed.Before(a.link.ExpiresAt):
		a.link.ExpiresAt = parsed
	}
	return nil
}

func (a *accessControl) applyBool(f field, text string) error {
	isSet, err := parseBool(text)
	switch {
	case err != nil:
		return err
	case f == fieldHasPassword:
		a.requiresPassword = a.requiresPassword || isSet
	case f == fieldArchived && isSet:
		return errors.New(`may mean hidden or disabled: skip the column with --ignore if archived links still redirect, or rename it to "disabled"`)
	case f == fieldDisabled && isSet, f == fieldEnabled && !isSet:
		a.link.Disabled = true
	}
	return nil
}

func (a *accessControl) applyCount(f field, text string) error {
	count, err := parseCount(text)
	switch {
	case err != nil:
		return err
	case f == fieldUsed:
		a.link.Used, a.hasUsedCount = max(a.link.Used, count), true
	case count == 0:
		return errors.New("may mean either no visits or no limit: leave it empty for no limit")
	case a.link.MaxClicks == nil || count < *a.link.MaxClicks:
		a.link.MaxClicks = &count
	}
	return nil
}

// applyPassword distinguishes a password from a boolean and from a hash.
func (a *accessControl) applyPassword(text string) error {
	isSet, err := parseBool(text)
	switch {
	case err == nil && !isSet && !strings.EqualFold(text, "false"):
		return errors.New(`may be the password, or mean that there is none: empty the cell, replace it with its bcrypt hash, ` +
			`or rename a column of flags to "has password"`)
	case err == nil:
		a.requiresPassword = a.requiresPassword || isSet
	case bcryptHash.MatchString(text):
		a.link.PasswordHash = text
	case opaquePassword.MatchString(text) || strings.HasPrefix(text, `{"`):
		return errors.New("is a placeholder, or a hash other than bcrypt: replace it with the password")
	default:
		a.link.Password = text
	}
	return nil
}
