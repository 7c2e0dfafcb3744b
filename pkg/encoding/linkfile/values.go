package linkfile

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/shortfleet/shortfleet/pkg/link"
)

var groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}([,. '’]\d{2,3})*[,. '’]\d{3}$`)

// parseCount parses a non-negative integer. In an integer, punctuation before three digits can only be a thousands separator.
func parseCount(text string) (int64, error) {
	if count, err := strconv.ParseInt(text, 10, 64); err == nil && count >= 0 {
		return count, nil
	}
	text = norm.NFKC.String(text)
	if groupedDigits.MatchString(text) {
		if len(text) <= len("999.000") && strings.HasSuffix(text, ".000") {
			return 0, errors.New("may have a thousands separator or three decimals: use digits only")
		}
		text = normalizeName(text)
	}
	count, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil || count < 0 || count > 1<<53 || count != math.Trunc(count) {
		return 0, errors.New("is not a non-negative integer")
	}
	return int64(count), nil
}

func parseCountPointer[T int | int64](text string) (*T, error) {
	count, err := parseCount(text)
	return new(T(count)), err
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "1":
		return true, nil
	case "false", "f", "no", "n", "0":
		return false, nil
	}
	return false, errors.New("is neither true nor false")
}

// parseDisabledStatus reports whether another shortener's status disables the link. An archived or hidden link still redirects.
func parseDisabledStatus(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "active", "enabled", "live", "archived", "hidden":
		return false, nil
	case "inactive", "disabled", "deactivated", "paused", "expired", "deleted", "blocked", "suspended", "banned":
		return true, nil
	}
	return false, errors.New("is not a known status, such as active or disabled")
}

// parseWorkspace validates text on the client, because the server rejects a whole batch for an invalid workspace.
func parseWorkspace(text string) (string, error) { return text, link.ValidateWorkspace(text) }

const tagSeparators = "|,"

func parseTags(text string) ([]string, error) {
	var tags []string
	if strings.HasPrefix(text, `["`) || strings.HasPrefix(text, "[{") || text == "[]" {
		return parseJSONTags(text)
	}
	separator := ","
	if strings.Contains(text, "|") {
		separator = "|"
	}
	for tag := range strings.SplitSeq(text, separator) {
		if tag = strings.TrimSpace(tag); tag != "" {
			tags = append(tags, tag)
		}
	}
	return tags, nil
}

// parseJSONTags parses an array of strings, or of objects such as {"name": "sale"} and {"tag": {"name": "sale"}}.
func parseJSONTags(text string) ([]string, error) {
	var elements []jsontext.Value
	if json.Unmarshal([]byte(text), &elements) != nil {
		return nil, errors.New("is not a JSON array")
	}
	tags := make([]string, len(elements))
	for i, element := range elements {
		tags[i] = decodeText(element)
		for depth := 0; element.Kind() == '{' && strings.HasPrefix(tags[i], `{"`); depth++ {
			if depth == 2 {
				return nil, errors.New(`has an object without a "name"`)
			}
			tags[i] = findMemberText(jsontext.Value(tags[i]), "name", "title", "label", "tag", "value", "slug")
		}
	}
	return tags, nil
}

// parseJSON rejects unknown members, since they may be restrictions from a later release.
func parseJSON[T any](text string) (value T, err error) {
	if err := json.Unmarshal([]byte(text), &value, json.RejectUnknownMembers(true)); err != nil {
		return value, fmt.Errorf("is not the JSON that this release exports: %w", err)
	}
	return value, nil
}
