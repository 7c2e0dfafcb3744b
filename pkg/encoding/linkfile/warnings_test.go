package linkfile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/api"
)

func TestDescriptiveValuesLoseNoLink(t *testing.T) {
	tenTags := strings.Split("a|b|c|d|e|f|g|h|i|j", "|")
	for _, tc := range []struct {
		name, text      string
		expected        api.NewLink
		expectedWarning string
	}{
		{"title", strings.Repeat("é", 1000), api.NewLink{Title: strings.Repeat("é", 1000)}, ""},
		{"title", strings.Repeat("é", 1001), api.NewLink{Title: strings.Repeat("é", 1000)}, "the title is truncated from 1001 to 1000"},
		{"external_id", strings.Repeat("7", 1002), api.NewLink{Ref: strings.Repeat("7", 1000)}, "the ref is truncated"},
		{"tags", "a|a|b|c|d|e|f|g|h|i|j", api.NewLink{Tags: tenTags}, ""},
		{"tags", "a|b|c|d|e|f|g|h|i|j|k|l", api.NewLink{Tags: tenTags}, `without "k, l"`},
		{"tags", strings.Repeat("t", 101), api.NewLink{Tags: []string{strings.Repeat("t", 100)}}, "a tag is truncated"},
		{"tags", "green\ttea", api.NewLink{Tags: []string{"green tea"}}, "control characters"},
		{"Title", "NULL", api.NewLink{}, `Title "NULL" is read as empty`},
		{"title", "None", api.NewLink{Title: "None"}, ""},
		{"tags", "n/a", api.NewLink{}, "read as empty"},
		{"clicks", "#N/A", api.NewLink{}, "read as empty"},
		{"created", "-", api.NewLink{}, "read as empty"},
		{"alias", `\N`, api.NewLink{}, "read as empty"},
		{"expires_at", "N/A", api.NewLink{}, "read as empty"},
		{"expires_at", "NULL", api.NewLink{}, ""},
	} {
		for _, file := range buildFiles(tc.name, tc.text) {
			assertLink(t, file, tc.expected)
			actual := strings.Join(mustReadRecords(t, file, 1)[0].Warnings, "\n")
			if !strings.Contains(actual, tc.expectedWarning) || (actual == "") != (tc.expectedWarning == "") {
				t.Errorf("%s %.30q: actual warnings %q, expected %q", tc.name, tc.text, actual, tc.expectedWarning)
			}
		}
	}
}

func TestNullMarkerHidesNoCodeOrUnknownRestriction(t *testing.T) {
	assertRecords(t, "code,short_url,url\nnull,,TARGET\nn/a,/n/a,TARGET\nNULL,/b,TARGET\nc,,NULL\n",
		`{"url":"TARGET","code":"null"}`+"\n"+`{"url":"TARGET","code":"n/a"}`+"\n"+`{"url":"TARGET","code":"b"}`+"\nerror: url is empty")
	assertRejected(t, buildFiles("expires_at", "#N/A")[0], "#N/A")
}

func TestCodeInScientificNotationIsRejected(t *testing.T) {
	assertRejected(t, "code,url\n1.23457E+11,u\n", "scientific notation")
	assertRejected(t, "code;url\n1,20E+04;u\n", "scientific notation")
	assertRecords(t, "code,url\n12E3,TARGET\n", `{"url":"TARGET","code":"12E3"}`)
}

func TestNullMarkerInJSONIsAPassword(t *testing.T) {
	for _, password := range []string{"null", "NULL", "n/a"} {
		r := mustReadRecords(t, `{"code":"a","url":"u","password":"`+password+`"}`, 1)[0]
		if r.Err != nil || r.Link.Password != password {
			t.Errorf("actual %+v, expected the password %q", r, password)
		}
	}
}

func TestListAndEditsReadNullMarkersAsEmpty(t *testing.T) {
	_, records, err := readList("url,alias\nhttps://example.org/,NULL\n")
	if err != nil || records[0].Link.Alias != "" || len(records[0].Warnings) != 1 || !slices.Contains(records[0].Cells, "NULL") {
		t.Errorf("actual %+v, %v", records, err)
	}
	if actual := describeEdits("code,title\na,n/a\n"); !strings.Contains(actual, "/a {} <nil>") {
		t.Errorf("actual %q", actual)
	}
}

func TestDroppedTargetsAreReported(t *testing.T) {
	for text, expectedCount := range map[string]int{
		`{"domain":"d.example","key":"a","url":"u","geo":{"FR":"https://example.org/fr"},"ios":"shop://tea"}`: 2,
		`{"domain":"d.example","key":"a","url":"u","geo":{},"ios":null}`:                                      0,
		`{"path":"a","originalURL":"u","splitURL":"https://example.org/b"}`:                                   1,
		`{"shortCode":"a","longUrl":"u","hasRedirectRules":true}`:                                             1,
		`{"shortCode":"a","longUrl":"u","hasRedirectRules":false}`:                                            0,
	} {
		if r := mustReadRecords(t, text, 1)[0]; r.Err != nil || r.Link.Rules != nil || len(r.Warnings) != expectedCount {
			t.Errorf("%s: actual %+v, expected %d warnings", text, r, expectedCount)
		}
	}
}
