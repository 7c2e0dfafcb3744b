package linkfile_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
)

// importResult is everything that a Reader reports about a file.
type importResult struct {
	*linkfile.Reader
	records []linkfile.Record
}

func mustImport(t *testing.T, text string, options linkfile.Options) importResult {
	t.Helper()
	reader, err := linkfile.NewReader(strings.NewReader(text), options)
	if err != nil {
		t.Fatalf("%.300q: %v", text, err)
	}
	t.Cleanup(func() { _ = reader.Close() })
	result := importResult{Reader: reader}
	for record, err := range reader.Records() {
		if err != nil {
			t.Fatalf("%.300q: %v", text, err)
		}
		result.records = append(result.records, record)
	}
	return result
}

// describeRecords returns a line for each record: its origin and its link as JSON, or its error.
func describeRecords(records []linkfile.Record) string {
	var lines []string
	for _, record := range records {
		encoded, _ := json.Marshal(record.Link)
		if line := record.Origin + string(encoded); record.Err == nil {
			lines = append(lines, strings.ReplaceAll(line, sampleTarget, "TARGET"))
		} else {
			lines = append(lines, "error: "+record.Err.Error())
		}
	}
	return strings.Join(lines, "\n")
}

func assertRecords(t *testing.T, text, expected string) importResult {
	t.Helper()
	result := mustImport(t, strings.ReplaceAll(text, "TARGET", sampleTarget), linkfile.Options{})
	if actual := describeRecords(result.records); actual != expected {
		t.Errorf("%.600q\n  actual %s\nexpected %s", text, actual, expected)
	}
	return result
}

type productSample struct{ product, text, expected string }

func listProductSamples() []productSample {
	const created = `"created_at":"2024-11-20T08:30:00Z"`
	return []productSample{
		{"shortfleet", `{"code":"a/b","short_url":"https://s.example/a/b","url":"TARGET","title":"NULL","workspace":"w","version":3}`,
			`{"url":"TARGET","title":"NULL","code":"a/b"}`},
		{"Bitly", `{"links":[{"id":"b.example/4k","link":"https://b.example/4k","custom_bitlinks":["https://go.example/tea"],"long_url":"TARGET",` +
			`"archived":true,"deeplinks":[],"created_at":"2024-11-20T08:30:00+0000"}],"pagination":{"next":"","size":50}}`,
			`b.example{"url":"TARGET","code":"4k",` + created + "}\n" + `go.example{"url":"TARGET","code":"tea",` + created + `}`},
		{"Chhoto URL", `[{"shortlink":"calm-otter","longlink":"TARGET","hits":4,"expiry_time":0},{"shortlink":"b","longlink":"TARGET","hits":0,"expiry_time":1732091400}]`,
			`{"url":"TARGET","code":"calm-otter","clicks":4}` + "\n" + `{"url":"TARGET","expires_at":"2024-11-20T08:30:00Z","code":"b"}`},
		{"Dub", "Short link,Destination URL,Tags,Archived\nhttps://d.example/Guide/Tea.pdf,TARGET,\"a, b\",Yes\nhttps://unused.example,,,No\n",
			`d.example{"url":"TARGET","tags":["a","b"],"code":"Guide/Tea.pdf"}`},
		{"Dub", `[{"domain":"d.example","key":"app","url":"TARGET","shortLink":"https://d.example/app","password":null,"expiredUrl":null,"ios":"TARGET/i",` +
			`"geo":{"FR":"TARGET/f","BE":"TARGET/f"},"tags":[{"id":"t1","name":"tea","color":"red"},{"tag":{"name":"pot"}}],"clicks":2,"lastClicked":null}]`,
			`d.example{"url":"TARGET","tags":["tea","pot"],"rules":[{"url":"TARGET/i","systems":["ios"]}],"code":"app","clicks":2}`},
		{"Dub", `[{"key":"xn--th-cja","url":"TARGET","shortLink":"https://d.example/xn--th-cja","clicks":1}]`,
			`d.example{"url":"TARGET","code":"thé","clicks":1}` + "\n" + `d.example{"url":"TARGET","code":"xn--th-cja"}`},
		{"golink", `{"Short":"wiki","Long":"TARGET","Created":"2024-11-20T08:30:00Z","Owner":"ops@example.org"}` + "\n" + `{"Short":"q","Long":"TARGET/{{.Path}}"}`,
			`{"url":"TARGET","code":"wiki",` + created + "}\nerror: the target is a template, since it contains {{: replace it with a URL"},
		{"Kutt", `{"total":1,"limit":10,"skip":0,"data":[{"address":"k1","banned":false,"description":"Tea","password":false,"target":"TARGET",` +
			`"expire_in":"2024-11-20T08:30:00.000Z","visit_count":5,"domain":null,"link":"https://k.example/k1"}]}`,
			`k.example{"url":"TARGET","title":"Tea","expires_at":"2024-11-20T08:30:00Z","code":"k1","clicks":5}`},
		{"Kutt", "id,address,target,banned\n1,k2,TARGET,t\n", `{"url":"TARGET","disabled":true,"code":"k2"}`},
		{"Netlify", "# Shop\n\n/tea/green  TARGET#top\nhttps://n.example/b\tTARGET 302! # until May\n",
			`{"url":"TARGET#top","redirect":301,"forward_query":true,"code":"tea/green"}` + "\n" + `n.example{"url":"TARGET","redirect":302,"forward_query":true,"code":"b"}`},
		{"Rebrandly", `[{"slashtag":"r1","destination":"TARGET","status":"active","expiredAt":null,"isPublic":false,"clicks":6,` +
			`"domain":{"id":"9","fullName":"r.example","sharing":{"protocol":{"allowed":["https"]}},"active":true},"tags":[{"name":"tea","active":true}]}]`,
			`r.example{"url":"TARGET","tags":["tea"],"code":"r1","clicks":6}`},
		{"Shlink", `{"shortUrls":{"data":[{"shortCode":"th%C3%A9/vert","shortUrl":"https://s.example/go/th%C3%A9/vert","longUrl":"TARGET","tags":["tea"],` +
			`"meta":{"validSince":null,"maxVisits":9},"forwardQuery":true,"visitsSummary":{"total":3,"bots":1}}],"pagination":{"totalItems":1}}}`,
			`s.example/go{"url":"TARGET","tags":["tea"],"forward_query":true,"max_clicks":9,"code":"thé/vert","clicks":3,"used":3}`},
		{"Shlink", "shortCode,shortUrl,longUrl\n%E8%8C%B6,https://s.example/go/%E8%8C%B6,TARGET\n", `s.example/go{"url":"TARGET","code":"茶"}`},
		{"Short.io", `{"count":1,"links":[{"path":"o1","originalURL":"TARGET","shortURL":"https://o.example/o1","source":"api","hasPassword":false}],"nextPageToken":null}`,
			`o.example{"url":"TARGET","code":"o1"}`},
		{"Sink", `{"version":"1.0","count":1,"links":[{"id":"x","url":"TARGET","slug":"n1","createdAt":1732091400,"google":"TARGET/a","redirectWithQuery":true}]}`,
			`{"url":"TARGET","forward_query":true,"rules":[{"url":"TARGET/a","systems":["android"]}],"code":"n1",` + created + `}`},
		{"YOURLS", `{"links":{"link_1":{"shorturl":"https://y.example/1","url":"TARGET","timestamp":"2024-11-20 08:30:00","ip":"192.0.2.4","clicks":"8"},` +
			`"link_2":{"shorturl":"https://y.example/2","url":"TARGET"}},"stats":{"total_links":"2"},"statusCode":200}`,
			`y.example{"url":"TARGET","code":"1",` + created + `,"clicks":8}` + "\n" + `y.example{"url":"TARGET","code":"2"}`},
		{"Firebase Dynamic Links", "name,short_link,link\nTea,https://f.example/Zx,TARGET\n", `f.example{"url":"TARGET","title":"Tea","code":"Zx"}`},
	}
}

func TestEveryProductIsDetectedAndRead(t *testing.T) {
	samples := listProductSamples()
	for _, product := range linkfile.ListProducts() {
		if !slices.ContainsFunc(samples, func(sample productSample) bool { return sample.product == product.Name }) {
			t.Errorf("%s has no sample", product.Name)
		}
	}
	for _, sample := range samples {
		texts := []string{sample.text}
		if indented := jsontext.Value(sample.text); indented.Indent() == nil {
			texts = append(texts, string(indented))
		}
		for _, text := range texts {
			for _, lineEnding := range []string{"\n", "\r\n\r\n", "\r"} {
				result := assertRecords(t, strings.ReplaceAll(text, "\n", lineEnding), sample.expected)
				if result.Product.Name != sample.product || result.Warnings != nil {
					t.Errorf("actual product %q and warnings %q, expected %q and none", result.Product.Name, result.Warnings, sample.product)
				}
			}
		}
	}
}

func TestManualListsEveryProduct(t *testing.T) {
	table := "| Product | Files | Codes ignore case |\n|---|---|---|\n"
	for _, product := range linkfile.ListProducts() {
		table += fmt.Sprintf("| %s | %s | %s |\n", product.Name, product.Files, map[bool]string{true: "Yes", false: "No"}[product.IgnoresCase])
	}
	if manual, err := os.ReadFile("../../../docs/import.md"); err != nil || !strings.Contains(string(manual), table+"\n") {
		t.Errorf("docs/import.md lacks this table (error %v):\n%s", err, table)
	}
}

func TestRootLinkIsMarked(t *testing.T) {
	for _, text := range []string{
		"short_url,url\nhttps://d.example,u\n", "short_url,url\nd.example/,u\n", "source,domain,url\n/,d.example,u\n",
		`{"domain":"d.example","key":"_root","url":"u"}`, `{"key":"_root","shortLink":"https://d.example","url":"u"}`,
	} {
		if r := mustReadRecords(t, text, 1)[0]; r.Err != nil || r.Link.Code != "" || r.Origin != "d.example" {
			t.Errorf("%s: actual %+v", text, r)
		}
	}
	assertRejected(t, "short_url,url,password\nhttps://d.example/,u,open sesame\n", "home_url cannot")
}

func TestCodeColumnSelectsCodesOrShortURLs(t *testing.T) {
	options := linkfile.Options{CodeColumn: "handle"}
	for _, text := range []string{"Handle,key,url\n/a,x,u\n", "Handle,url\nhttps://s.example/a,u\n", `[{"handle":"a","key":"x","url":"u"}]`} {
		if r := mustImport(t, text, options).records[0]; r.Err != nil || r.Link.Code != "a" {
			t.Errorf("%s: actual %+v", text, r)
		}
	}
	_, err := readRecords("short_url,url\na,u\n", options)
	assertErrorContains(t, err, `--code-column is "handle"`)
}

func TestEveryIgnoredColumnIsReported(t *testing.T) {
	for text, expected := range map[string]string{
		"Short link,Destination URL,Leads,Updated at,Archived\na,u,1,2024-01-02,No\n":                         "Leads|Updated at|Archived",
		`{"drafts":[1],"data":[{"code":"a","url":"u","meta":{"maxVisits":2,"color":1}},{"owner":{"id":[]}}]}`: "drafts|meta.color|owner.id",
	} {
		if actual := strings.Join(mustImport(t, text, linkfile.Options{}).SkippedColumns, "|"); actual != expected {
			t.Errorf("%s: actual %q, expected %q", text, actual, expected)
		}
	}
}

func TestUnsupportedFormatIsNamed(t *testing.T) {
	for text, expectedMessage := range map[string]string{
		"-- MySQL dump 10.13\n": "SQL dump",
		"--\n-- PostgreSQL database dump\n--\n\nSET lock_timeout = 0;\n": "SQL dump",
		"insert into links (code,url) values ('a','u');":                 "SQL dump",
		"/* Backup */\r\nCREATE TABLE `links` (\r\ncode,\r\nurl\r\n);":   "SQL dump",
		"PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\n":                 "SQL dump",
		"SQLite format 3\x00\x10":                                        "SQLite database",
		"\xd0\xcf\x11\xe0\xa1":                                           ".xls",
		"// Exported\n[\n{\"code\":\"a\"}]":                              "text before its JSON",
		"\x1f\x8b\x08":                                                   "gzip",
		"<?xml version=\"1.0\"?>\n<links/>":                              "XML",
		"https://example.org/long\thttps://s.example/a\n":                "no header row",
	} {
		_, err := readRecords(text, linkfile.Options{})
		assertErrorContains(t, err, expectedMessage)
	}
	for _, title := range []string{"[draft] Links", "Use these links; all of them", "Set B;;", "Create table of links", "-- Links --", "{draft} Links"} {
		assertRecords(t, title+"\ncode;url\na;TARGET\n", `{"url":"TARGET","code":"a"}`)
	}
}

func TestNetlifyRuleThatIsNoLinkIsRejected(t *testing.T) {
	for rule, expectedMessage := range map[string]string{
		"/blog/* https://example.org/:splat":      "splat",
		"/user/:id https://example.org/:id":       "placeholder",
		"/shop id=:id https://example.org/ 301":   "condition",
		"/staff https://example.org/ 302 Role=hr": "condition",
		"/old /new":                       "full URL",
		"/proxy https://example.org/ 200": "not a redirect",
		"/alone":                          "not a rule",
	} {
		records := mustReadRecords(t, "/a https://example.org/\n"+rule, 2)
		assertErrorContains(t, records[1].Err, expectedMessage)
	}
}

func TestNetlifyRuleThatAnEarlierPatternMatchesIsRejected(t *testing.T) {
	for _, tc := range []struct {
		earlierRule, source string
		isRejected          bool
	}{
		{"/docs/* /new/:splat", "/docs/a/b", true},
		{"/docs/* /new/:splat 301!", "/docs/", true},
		{"/* /index.html 200", "https://n.example/a", true},
		{"/:year/news /news", "/2024/news", true},
		{"https://n.example/* /new", "https://n.example/a", true},
		{"/docs/* /new", "/docs-old", false},
		{"/docs/:page /new", "/docs", false},
		{"/docs/:page /new", "/docs/a/b", false},
		{"/docs/* /de 302 Country=de", "/docs/a", false},
		{"/docs/* id=:id /new", "/docs/a", false},
		{"http://n.example/* https://n.example/:splat 301!", "https://n.example/a", false},
	} {
		rule := tc.source + " " + sampleTarget + " 302\n"
		records := mustReadRecords(t, rule+tc.earlierRule+"\n"+rule, 3)
		if err := records[2].Err; records[0].Err != nil || (err != nil) != tc.isRejected || err != nil && !strings.Contains(err.Error(), "on line 2") {
			t.Errorf("%+v: actual errors %v and %v", tc, records[0].Err, err)
		}
	}
	records := mustReadRecords(t, strings.Repeat("/"+strings.Repeat("x", 40<<10)+"* /new\n", 2)+"/a "+sampleTarget, 3)
	assertErrorContains(t, records[2].Err, "limit of 64 KiB")
}

func TestFileWithoutHeaderAsksForOne(t *testing.T) {
	_, err := readRecords(`"a","https://example.org/","Tea","2024-11-20 08:30:00","192.0.2.4","8"`, linkfile.Options{})
	assertErrorContains(t, err, "Add a row that names the columns")
}

func TestRootCodeAcceptsShortURLWithoutScheme(t *testing.T) {
	assertRecords(t, "key,short_link,url\n_root,d.example,TARGET\n", `d.example{"url":"TARGET"}`)
}
