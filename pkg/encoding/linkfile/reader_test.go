package linkfile_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
)

func readRecords(text string, options linkfile.Options) ([]linkfile.Record, error) {
	reader, err := linkfile.NewReader(strings.NewReader(text), options)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	var records []linkfile.Record
	for record, err := range reader.Records() {
		if err != nil {
			return records, err
		}
		records = append(records, record)
	}
	return records, nil
}

func mustReadRecords(t *testing.T, text string, expectedCount int) []linkfile.Record {
	t.Helper()
	records, err := readRecords(text, linkfile.Options{})
	if err != nil || len(records) != expectedCount {
		t.Fatalf("actual %+v, %v; expected %d records", records, err, expectedCount)
	}
	return records
}

func assertErrorContains(t *testing.T, err error, expectedMessage string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expectedMessage) {
		t.Errorf("actual error %v, expected one that contains %q", err, expectedMessage)
	}
}

func TestReadsOtherShortenersExports(t *testing.T) {
	created := time.Date(2024, 11, 20, 8, 30, 0, 0, time.UTC)
	for product, tc := range map[string]struct {
		text, origin string
		clicks       int64
		created      time.Time
	}{
		"Shlink": {
			"createdAt,domain,shortCode,shortUrl,longUrl,title,tags,visits\n2024-11-20T14:00:00+05:30,,xK9,https://s.example/xK9,https://example.org/p,,,7\n",
			"s.example", 7, created,
		},
		"Dub": {
			"Short link,Destination URL,Clicks,Created at\nhttps://S.example/xK9,https://example.org/p,7,2024-11-20T08:30:00.000Z\n",
			"s.example", 7, created,
		},
		"Bitly": {
			"Link,Custom Link,Date created,Title,Destination URL,Engagements,Status\ns.example/xK9,,2024-11-20 08:30:00 +0000 UTC,,https://example.org/p,7,Active\n",
			"s.example", 7, created,
		},
		"YOURLS":        {"keyword,url,title,timestamp,ip,clicks\nxK9,https://example.org/p,,2024-11-20 08:30:00,192.0.2.9,7\n", "", 7, created},
		"YOURLS plugin": {"source,target,hits\nxK9,https://example.org/p,7\n", "", 7, time.Time{}},
		"Rebrandly": {
			"id,createdAt,shortUrl,destination\n77aa,2024-11-20T08:30:00.000Z,s.example/xK9,https://example.org/p\n", "s.example", 0, created,
		},
		"an API's JSON": {`{"shortCode":"xK9","longUrl":"https://example.org/p","visits":"7","meta":{"url":1},"title":null}`, "", 7, time.Time{}},
	} {
		t.Run(product, func(t *testing.T) {
			r := mustReadRecords(t, tc.text, 1)[0]
			if r.Err != nil || r.Link.Code != "xK9" || r.Link.URL != "https://example.org/p" || r.Link.Disabled ||
				r.Origin != tc.origin || r.Link.Clicks != tc.clicks || !r.Link.CreatedAt.Equal(tc.created) {
				t.Errorf("actual %+v", r)
			}
		})
	}
}

func TestEachCodeOfRowBecomesLinkAndClicksCountOnce(t *testing.T) {
	records := mustReadRecords(t, "Bitlink,Custom Bitlink,Long URL,Clicks,Status\n"+
		"b.example/3xY,\"go.example/menu, b.example/caf%C3%A9\",https://example.org/,9,Deleted\n", 3)
	for i, expected := range []struct {
		origin, code string
		clicks       int64
	}{{"b.example", "3xY", 9}, {"go.example", "menu", 0}, {"b.example", "café", 0}} {
		if r := records[i]; r.Origin != expected.origin || r.Link.Code != expected.code || r.Link.Clicks != expected.clicks || !r.Link.Disabled || r.Line != 2 {
			t.Errorf("actual %+v, expected %+v", r, expected)
		}
	}
}

func TestEncodingsAndLayoutsYieldTheSameLink(t *testing.T) {
	const canonical = "code,url,title,clicks\na1,https://example.org/,Café,1200\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(canonical, ",", "\t"))
	if err != nil {
		t.Fatal(err)
	}
	expected := mustReadRecords(t, canonical, 1)[0].Link
	for name, text := range map[string]string{
		"a BOM and CRLF":             "\ufeff" + strings.ReplaceAll(canonical, "\n", "\r\n"),
		"CR alone":                   strings.ReplaceAll(canonical, "\n", "\r"),
		"CR alone, and LF in a cell": "code,url,title,clicks,notes\ra1,https://example.org/,Café,1200,\"x\ny\"\r",
		"semicolons":                 "sep=;\n" + strings.ReplaceAll(canonical, ",", ";"),
		"UTF-16 with tabs":           utf16,
		"spaces after commas":        "code, url, title, clicks\na1, \"https://example.org/\", Café , 1200",
		"a title and notes":          "URL\nSource,Target\nlink,https://example.org/all\n\n" + canonical,
		"empty rows":                 "code,url,title,clicks,\n,,,,\n  \na1,https://example.org/,Café,1200,\n,,,\n",
		"other names and orders":     "Total Clicks,TITLE,Notes,long-url,Short Code\n\"1,200\",Café,x,https://example.org/,a1\n",
		"JSON Lines":                 "\ufeff\n" + `{"Code":"a1","URL":"https://example.org/","title":"Caf\u00e9","clicks":1.2e3}` + "\r\n\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			if r := mustReadRecords(t, text, 1)[0]; r.Err != nil || !reflect.DeepEqual(r.Link, expected) {
				t.Errorf("actual %+v, expected %+v", r, expected)
			}
		})
	}
}

func TestInvalidRowReportsLineAndCauseAndReadingContinues(t *testing.T) {
	const csvPreamble, jsonPreamble = "Links\n\ncode,url,clicks,status\n", "\n\n" + `{"code":"a","url":"u"}` + "\n"
	for _, tc := range []struct{ preamble, row, expectedMessage string }{
		{csvPreamble, "a,https://example.org/?x=1,2,,3", "5 cells"},
		{csvPreamble, `a,https://example.org/5"`, "quote"},
		{csvPreamble, "a,,1", "url is empty"},
		{csvPreamble, ",https://example.org/", "no code"},
		{csvPreamble, "a,https://example.org/,#REF!", `clicks "#REF!"`},
		{csvPreamble, "a,https://example.org/,20.000", "thousands"},
		{csvPreamble, "a,https://example.org/,1,Pending", `status "Pending"`},
		{jsonPreamble, `{"code":"a","url":"u"`, "JSON object"},
		{jsonPreamble, `{"code":"a","url":"u"} {}`, "trailing data"},
		{jsonPreamble, `{"code":"a","url":"u","workspace":"two words"}`, "workspace"},
		{jsonPreamble, `{"code":"a","url":"u","has_password":true}`, "write scope"},
		{jsonPreamble, `{"code":"a","url":"u","max_clicks":1,"gate_withheld":true}`, "write scope"},
		{jsonPreamble, `{"code":"a","url":"u","rules":[{"url":"v","cities":["Pune"]}]}`, "cities"},
	} {
		validRow := "z,https://example.org/"
		if tc.preamble == jsonPreamble {
			validRow = `{"code":"z","url":"https://example.org/"}`
		}
		records, err := readRecords(tc.preamble+tc.row+"\n"+validRow, linkfile.Options{})
		if err != nil || len(records) < 2 {
			t.Fatalf("%s: actual %+v, %v", tc.row, records, err)
		}
		invalid, last := records[len(records)-2], records[len(records)-1]
		if assertErrorContains(t, invalid.Err, tc.expectedMessage); invalid.Line != 4 || last.Line != 5 || last.Err != nil || last.Link.Code != "z" {
			t.Errorf("%s: actual %+v", tc.row, records)
		}
	}
}

func TestUnreadableFileReportsCause(t *testing.T) {
	manyRows := strings.Repeat("a,https://example.org/\n", 5000)
	for text, expectedMessage := range map[string]string{
		"code,address\na,https://example.org/\n":         "--column",
		"name,url\nAsha,https://example.org/\n":          "shorten --file",
		"code,url,URL\n":                                 "two columns",
		`[{"code":"a"}]`:                                 "--code-column and --column",
		"code,url\na,Caf\xe9 x\n":                        "line 2 is not UTF-8",
		"code,url\n" + manyRows + "b,Caf\xe9 x\n":        "line 5002 is not UTF-8",
		"code,url\na,\"" + strings.Repeat(manyRows, 100): "unterminated quote",
	} {
		_, err := readRecords(text, linkfile.Options{})
		assertErrorContains(t, err, expectedMessage)
	}
}

func TestUnterminatedQuoteReportsLineRange(t *testing.T) {
	assertErrorContains(t, mustReadRecords(t, "code,url\na,\"u\nb,u\nc,u\n", 1)[0].Err, "to line 4")
}

func TestOptionsSelectAndIgnoreColumns(t *testing.T) {
	reader, err := linkfile.NewReader(strings.NewReader("code,url,Web page,Status\na,x,https://example.org/,Pending\n"),
		linkfile.Options{TargetColumn: "web_page", IgnoredColumns: []string{"status"}})
	if err != nil || !reflect.DeepEqual(reader.SkippedColumns, []string{"url", "Status"}) {
		t.Fatalf("actual %+v, %v", reader, err)
	}
	var targets []string
	for record, err := range reader.Records() {
		if err != nil {
			t.Fatal(err)
		}
		targets = append(targets, record.Link.URL)
	}
	if !reflect.DeepEqual(targets, []string{"https://example.org/"}) {
		t.Errorf("actual %q", targets)
	}
}

func FuzzReader(f *testing.F) {
	f.Add("Title\ncode;url;created\n'=a;\"b\nc\";4 Mar 2025 1:02 PM\n")
	f.Add("link,custom link,target,tags,clicks\nh/a%20,\"h/b|c\",u,\"[\"\"x\"\"]\",1 234\n")
	f.Add(`{"code":"a","url":"u","rules":[{"url":"v"}]}` + "\n" + `{"setting":{"block":{"host":"h"}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		records, _ := readRecords(text, linkfile.Options{})
		line := 1
		for _, r := range records {
			if r.Line < line || r.Err == nil && r.Metadata == nil && r.Link.URL == "" {
				t.Fatalf("after line %d, actual %+v", line, r)
			}
			line = r.Line
		}
	})
}

func TestTruncatedExportYieldsCompleteLinkOrError(t *testing.T) {
	var file strings.Builder
	w := linkfile.NewCSVWriter(&file)
	complete := api.Link{Code: "abc", URL: "https://example.org/order", MaxClicks: new(int64(10)), PasswordHash: "hash", Version: 1}
	if err := errors.Join(w.WriteLink(&linkfile.Link{Link: complete}), w.Flush()); err != nil {
		t.Fatal(err)
	}
	text := file.String()
	expected := mustReadRecords(t, text, 1)[0]
	for end := strings.Index(text, "\n") + 2; end < len(text); end++ {
		if actual := mustReadRecords(t, text[:end], 1)[0]; actual.Err == nil && !reflect.DeepEqual(actual, expected) {
			t.Fatalf("truncated at %d: actual %+v", end, actual)
		}
	}
}

func TestOriginalShortURLIsNeverSilentlyDropped(t *testing.T) {
	assertErrorContains(t, mustReadRecords(t, "code,short_url,url\n7,https://go.example/007,https://example.org/\n", 1)[0].Err, `"007"`)
	if actual := mustReadRecords(t, "Workspace,Short URL,URL\nshop,https://go.example/a,https://example.org/\n", 1)[0]; actual.Origin != "go.example" {
		t.Errorf("actual %+v", actual)
	}
}

func TestSkippedJSONMembersAreReported(t *testing.T) {
	reader, err := linkfile.NewReader(strings.NewReader(`{"code":"a","url":"https://example.org/","meta":{},"tags":[{"name":"x"}]}`), linkfile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for record, err := range reader.Records() {
		if err != nil || !reflect.DeepEqual(record.Link.Tags, []string{"x"}) {
			t.Errorf("actual %+v, %v", record, err)
		}
	}
	if !reflect.DeepEqual(reader.SkippedColumns, []string{"meta"}) {
		t.Errorf("actual %q", reader.SkippedColumns)
	}
}

func TestExportEscapesFormulaAfterSemicolon(t *testing.T) {
	var file strings.Builder
	w := linkfile.NewCSVWriter(&file)
	l := api.Link{Code: "abc", URL: "https://example.org/", Title: `x;"=1+1;@y`, Version: 1}
	if err := errors.Join(w.WriteLink(&linkfile.Link{Link: l}), w.Flush()); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(file.String(), ";") || mustReadRecords(t, file.String(), 1)[0].Link.Title != l.Title {
		t.Errorf("actual %s", &file)
	}
}
