package linkfile_test

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
)

const sampleTarget = "https://example.org/p"

// buildFiles returns a CSV file and a JSON Lines file, each with a link on line 2 that has the given names and values.
func buildFiles(pairs ...string) []string {
	header, cells, members := "code,url", "a,"+sampleTarget, ""
	for i := 0; i < len(pairs); i += 2 {
		header += "," + pairs[i]
		cells += `,"` + pairs[i+1] + `"`
		members += fmt.Sprintf(",%q:%q", pairs[i], pairs[i+1])
	}
	return []string{header + "\n" + cells + "\n", fmt.Sprintf("\n"+`{"code":"a","url":%q%s}`, sampleTarget, members)}
}

func assertLink(t *testing.T, file string, expected api.NewLink) {
	t.Helper()
	expected.Code, expected.URL = cmp.Or(expected.Code, "a"), sampleTarget
	if record := mustReadRecords(t, file, 1)[0]; record.Err != nil || !reflect.DeepEqual(record.Link, expected) {
		t.Errorf("%s\n  actual %+v\nexpected %+v", file, record, expected)
	}
}

func assertRejected(t *testing.T, file, expectedMessage string) {
	t.Helper()
	if record := mustReadRecords(t, file, 1)[0]; record.Line != 2 || record.Err == nil || !strings.Contains(record.Err.Error(), expectedMessage) {
		t.Errorf("%s\nactual %+v, expected an error on line 2 with %q", file, record, expectedMessage)
	}
}

func TestRestrictionsAreHonored(t *testing.T) {
	const earlyText, lateText = "2024-05-06T07:00:00Z", "2031-05-06T07:00:00Z"
	early, late := time.Date(2024, 5, 6, 7, 0, 0, 0, time.UTC), time.Date(2031, 5, 6, 7, 0, 0, 0, time.UTC)
	hash := "$2a$10$" + strings.Repeat("x", 53)
	for _, tc := range []struct {
		pairs    []string
		expected api.NewLink
	}{
		{[]string{"expiry", earlyText}, api.NewLink{ExpiresAt: early}},
		{[]string{"expire_in", earlyText}, api.NewLink{ExpiresAt: early}},
		{[]string{"Expired At", earlyText}, api.NewLink{ExpiresAt: early}},
		{[]string{"expiration", "1714978800"}, api.NewLink{ExpiresAt: early}},
		{[]string{"meta.validUntil", earlyText}, api.NewLink{ExpiresAt: early}},
		{[]string{"expires_at", "", "valid_until", earlyText}, api.NewLink{ExpiresAt: early}},
		{[]string{"expires_at", lateText, "valid_until", earlyText}, api.NewLink{ExpiresAt: early}},
		{[]string{"starts_at", earlyText, "valid_from", lateText}, api.NewLink{StartsAt: late}},
		{[]string{"banned", "true"}, api.NewLink{Disabled: true}},
		{[]string{"enabled", "0"}, api.NewLink{Disabled: true}},
		{[]string{"disabled", "no", "is_active", "f"}, api.NewLink{Disabled: true}},
		{[]string{"deleted_at", earlyText}, api.NewLink{Disabled: true}},
		{[]string{"state", "paused"}, api.NewLink{Disabled: true}},
		{[]string{"max_visits", "5", "visits", "5"}, api.NewLink{MaxClicks: new(int64(5)), Used: 5, Clicks: 5}},
		{[]string{"clicksLimit", "5", "visit_count", "2"}, api.NewLink{MaxClicks: new(int64(5)), Used: 2, Clicks: 2}},
		{[]string{"max_clicks", "5", "used", "1", "clicks", "9"}, api.NewLink{MaxClicks: new(int64(5)), Used: 1, Clicks: 9}},
		{[]string{"max_clicks", "5", "clicks", "9", "workspace", "w", "version", "2"}, api.NewLink{MaxClicks: new(int64(5)), Clicks: 9}},
		{[]string{"max_clicks", "5", "state", "exhausted", "workspace", "w", "version", "2"}, api.NewLink{MaxClicks: new(int64(5)), Used: 5}},
		{[]string{"password", "open sesame"}, api.NewLink{Password: "open sesame"}},
		{[]string{"password", hash}, api.NewLink{PasswordHash: hash}},
		{[]string{"password", "false", "banned", "false", "enabled", "yes", "Archived", "No", "expiry", "NULL", "is_private", "0"}, api.NewLink{}},
		{[]string{"expiredUrl", "https://example.org/ended", "Leads", "3", "Unique clicks", "2"}, api.NewLink{}},
	} {
		for _, file := range buildFiles(tc.pairs...) {
			assertLink(t, file, tc.expected)
		}
	}
	assertLink(t, `{"shortCode":"a","longUrl":"`+sampleTarget+`","visitsSummary":{"total":4,"bots":1},`+
		`"meta":{"validSince":null,"validUntil":"`+earlyText+`","maxVisits":4}}`,
		api.NewLink{ExpiresAt: early, MaxClicks: new(int64(4)), Used: 4, Clicks: 4})
	assertLink(t, "code,url,meta\na,"+sampleTarget+`,"{""validSince"":""`+lateText+`""}"`, api.NewLink{StartsAt: late})
}

func TestUnsupportedRestrictionsAreRejected(t *testing.T) {
	for _, tc := range [][]string{
		{"password", "true", "neither the password nor its hash"},
		{"password_protected", "yes", "neither the password nor its hash"},
		{"password", "$argon2id$v=19$m=65536$c29tZQ$ZGlnZXN0", "other than bcrypt"},
		{"password", "pwd:v2:600000:c29tZQ:ZGlnZXN0", "other than bcrypt"},
		{"password", strings.Repeat("ab12", 16), "other than bcrypt"},
		{"password", "********", "placeholder"},
		{"expire_in", "2 days", "duration"},
		{"ttl", "3600", "duration"},
		{"expiry", "1970-01-01T00:00:00Z", "expired or never"},
		{"archived", "yes", "--ignore"},
		{"enabled", "maybe", `enabled "maybe"`},
		{"max_visits", "0", "no limit"},
		{"max_visits", "5", "visits", "", "visit count is empty"},
		{"max_visits", "5", "Number of views", "5", "Number of views"},
		{"max_visits", "5", "custom_link", "b", "share one visit limit"},
		{"linkExpiresOnDay", "2024-05-06", "linkExpiresOnDay"},
		{"clicks_left", "0", "clicks_left"},
		{"published", "false", "published"},
		{"one-time", "true", "one-time"},
		{"ip_allowlist", "192.0.2.0/24", "ip_allowlist"},
	} {
		for _, file := range buildFiles(tc[:len(tc)-1]...) {
			assertRejected(t, file, tc[len(tc)-1])
		}
	}
	assertRejected(t, "\n"+`{"code":"a","url":"u","options":{"gates":[{"pin":"4821"}]}}`, "options.gates.pin")
	assertRejected(t, "\n"+`{"code":"a","url":"u","x":`+strings.Repeat("[", 40)+strings.Repeat("]", 40)+"}", "levels deep")
}

func TestIgnoreSkipsARestriction(t *testing.T) {
	files := append(buildFiles("archived", "yes", "pin", "4821"), `{"code":"a","url":"u","owner":{"active":false}}`)
	for _, file := range files {
		records, err := readRecords(file, linkfile.Options{IgnoredColumns: []string{"Archived", "PIN", "owner"}})
		if err != nil || len(records) != 1 || records[0].Err != nil || records[0].Link.Disabled {
			t.Errorf("%s\nactual %+v, %v", file, records, err)
		}
	}
}

func TestPathIsNeverTruncated(t *testing.T) {
	for _, column := range []string{"source", "short_url", "custom_link", "code"} {
		for _, path := range []string{"/v2.1/faq", "v2.1/faq", "https://s.example/v2.1/faq/", "https://s.example/v2.1%2Ffaq"} {
			assertLink(t, column+",url\n"+path+","+sampleTarget, api.NewLink{Code: "v2.1/faq"})
		}
	}
	assertRejected(t, "short_url,url\nhttps://s.example/go?id=7,"+sampleTarget, "query")
	for _, path := range []string{"a", "/a", "/a/", "s.example/a", "localhost:8080/a"} {
		assertLink(t, "source,target\n"+path+","+sampleTarget, api.NewLink{})
	}
}

func TestEveryBooleanSpellingIsAccepted(t *testing.T) {
	for spellings, expected := range map[string]bool{"true T yes Y 1": true, "false F no N 0": false} {
		for spelling := range strings.FieldsSeq(spellings) {
			for _, file := range buildFiles("disabled", spelling) {
				assertLink(t, file, api.NewLink{Disabled: expected})
			}
		}
	}
}

func TestPasswordThatSpellsFalseIsNeverDropped(t *testing.T) {
	for text := range strings.FieldsSeq("no No n f 0") {
		for _, file := range buildFiles("password", text) {
			assertRejected(t, file, "may be the password")
		}
		assertLink(t, buildFiles("has password", text)[0], api.NewLink{})
		assertLink(t, "address,target,password\na,"+sampleTarget+","+text, api.NewLink{})
	}
	assertRejected(t, "address,target,password\na,u,1", "neither the password nor its hash")
}
