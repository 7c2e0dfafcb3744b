package cli

// This file holds everything that the CLI knows about each field of a link: its flag, its conversion, and its display.

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"encoding/json/v2"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/platform/flagtypes"
)

// LinkFlags holds the flags that shorten and links edit share. None has an environment variable,
// because a leftover variable would change every link that is created or edited.
type LinkFlags struct {
	Title        string            `env:"-" group:"Link" help:"A title, which visitors never see."`
	Tag          []string          `env:"-" group:"Link" sep:"none" help:"A tag. Repeat the flag for more."`
	Ref          string            `env:"-" group:"Link" help:"Your own ID for the link."`
	StartsAt     *string           `env:"-" group:"Link" placeholder:"TIME" help:"The time at which the link becomes active."`
	ExpiresAt    *string           `env:"-" group:"Link" placeholder:"TIME" xor:"expiry" help:"The time at which the link expires."`
	ExpiresIn    *time.Duration    `env:"-" group:"Link" placeholder:"72h" xor:"expiry" help:"The duration after which the link expires."`
	Redirect     int               `env:"-" group:"Link" placeholder:"STATUS" help:"301, 302, 307 or 308."`
	CacheSeconds *int              `env:"-" group:"Link" placeholder:"N" help:"How long browsers may cache the redirect."`
	ForwardQuery bool              `env:"-" group:"Link" help:"Append the request's query string to the target."`
	Password     *flagtypes.Secret `env:"-" group:"Link" placeholder:"TEXT" help:"A password that visitors must enter, or @FILE."`
	MaxClicks    *int64            `env:"-" group:"Link" placeholder:"N" help:"The maximum number of redirects."`
	Rules        *string           `env:"-" group:"Link" placeholder:"JSON" help:"Other targets by country, language, system or percentage, as in the API."`
	TimeZoneFlag
}

// ClearFlag is the flag with which links edit removes what LinkFlags sets.
type ClearFlag struct {
	Clear []string `env:"-" group:"Link" placeholder:"FIELD" enum:"title,tags,ref,starts_at,expires_at,redirect,cache_seconds,forward_query,password,max_clicks,rules" help:"Fields to remove: ${enum}."`
}

// buildEdit converts the flags to API fields. shorten sends the result, and links edit derives its patch from it.
func (f *LinkFlags) buildEdit(dateOrder string) (edit api.Edit, err error) {
	edit = api.Edit{
		Title: f.Title, Tags: f.Tag, Ref: f.Ref, Redirect: f.Redirect,
		CacheSeconds: f.CacheSeconds, ForwardQuery: f.ForwardQuery, MaxClicks: f.MaxClicks,
	}
	if edit.StartsAt, err = f.parseOptionalTime("--starts-at", f.StartsAt, dateOrder); err != nil {
		return edit, err
	}
	if edit.ExpiresAt, err = f.parseOptionalTime("--expires-at", f.ExpiresAt, dateOrder); err != nil {
		return edit, err
	}
	if edit.Password, err = readNonEmptyFlag("--password", f.Password); err != nil {
		return edit, err
	}
	if f.ExpiresIn != nil {
		edit.ExpiresIn = new(int64(f.ExpiresIn.Seconds()))
	}
	if f.Rules != nil {
		edit.Rules, err = parseRules(*f.Rules)
	}
	return edit, err
}

// describeLink returns a label and a value for each field of l, for formatDetails.
func describeLink(l *api.Link) [][]string {
	pairs := [][]string{
		{"Short URL", l.ShortURL},
		{"Target", l.URL},
		{"Effective URL", l.EffectiveURL},
		{"Title", l.Title},
		{"Tags", strings.Join(l.Tags, ", ")},
		{"Ref", l.Ref},
		{"State", l.State},
		{"Clicks", formatOptional(l.Clicks)},
		{"First click", formatTime(l.FirstClickedAt)},
		{"Last click", formatTime(l.LastClickedAt)},
		{"Starts", formatTime(l.StartsAt)},
		{"Expires", formatTime(l.ExpiresAt)},
		{"Redirect", formatIf(l.Redirect != 0, strconv.Itoa(l.Redirect))},
		{"Cache seconds", formatOptional(l.CacheSeconds)},
		{"Forwards query", formatIf(l.ForwardQuery, "yes")},
		{"Password", formatIf(l.HasPassword, "yes")},
		{"Max clicks", formatOptional(l.MaxClicks)},
	}
	for i, rule := range l.Rules {
		conditions := slices.Concat(rule.Countries, rule.Languages, rule.Systems)
		if rule.Percent != nil {
			conditions = append(conditions, formatOptional(rule.Percent)+"%")
		}
		pairs = append(pairs, []string{fmt.Sprint("Rule ", i+1), strings.Join(append(conditions, "→", rule.URL), " ")})
	}
	return append(pairs,
		[]string{"Workspace", l.Workspace},
		[]string{"Created", formatTime(l.CreatedAt)},
		[]string{"Created by", l.CreatedBy},
		[]string{"Updated", formatTime(l.UpdatedAt)},
		[]string{"Version", strconv.FormatInt(l.Version, 10)},
	)
}

// readNonEmptyFlag returns "" for an absent flag, and an error for an empty one: an unset shell variable must not drop a restriction.
func readNonEmptyFlag[T ~string](flag string, value *T) (string, error) {
	if value == nil {
		return "", nil
	}
	if *value == "" {
		return "", fmt.Errorf("%s is empty", flag)
	}
	return string(*value), nil
}

func (f *LinkFlags) parseOptionalTime(flag string, value *string, dateOrder string) (time.Time, error) {
	text, err := readNonEmptyFlag(flag, value)
	if err != nil {
		return time.Time{}, err
	}
	return f.parseTime(flag, text, dateOrder)
}

func parseRules(text string) ([]api.Rule, error) {
	var rules []api.Rule
	if err := json.Unmarshal([]byte(text), &rules, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf(`--rules must be a JSON array such as [{"url":"https://example.com/","systems":["ios"]}]: %w`, err)
	}
	if len(rules) == 0 {
		return nil, errors.New("--rules is empty: to remove a link's rules, use `links edit --clear rules`")
	}
	return rules, nil
}
