package linkfile_test

import (
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
)

// describeEdits returns one line for each record of text, or the error that ends it.
func describeEdits(text string) string {
	reader, err := linkfile.NewEditReader(strings.NewReader(text), linkfile.Options{})
	if err != nil {
		return err.Error()
	}
	defer func() { _ = reader.Close() }()
	var description strings.Builder
	for record, err := range reader.Records() {
		values, _ := json.Marshal(record.Values, json.Deterministic(true))
		fmt.Fprintln(&description, record.Line, record.Origin+"/"+record.Code, string(values), record.Err, record.ValuesErr, err)
	}
	return description.String()
}

func TestEditRecordsHaveOnlyTheCellsThatAreNotEmpty(t *testing.T) {
	for text, expected := range map[string]string{
		"Corrections\nCode;Title;Max Clicks;Disabled\na; ;1.000.000;no\n": `3 /a {"disabled":false,"max_clicks":1000000} <nil> <nil>`,
		"name,password,short_url\nAda,x,https://go.example/b\n":           `2 go.example/b {} <nil> <nil>`,
		`{"code":"c","title":null,"ref":" ","tags":[]}`:                   `1 /c {"tags":[]} <nil> <nil>`,
		"code,state,url\ngone,deleted,\nd,,\n":                            `3 /d {} <nil> <nil>`,
		"code,tags\ne,|\n":                                                `<nil> tags "|" has no tag`,
		"code,expires_at\nf,03/04/2030\n":                                 `<nil> expires_at "03/04/2030"`,
		"code,short_url\n7,https://go.example/007\n":                      `the code "7" differs`,
		"code,title\ng,\"two\nlines\"\n":                                  `2 /g {"title":"two\nlines"} <nil> <nil>`,
		"code,short_url\nh/i,https://go.example/AB/h/i\n":                 `2 go.example/AB/h/i {} <nil>`,
		"code,title\n,orphan\n":                                           "neither a code nor a short URL",
		"url\nhttps://example.com/\n":                                     `no header row names a column "code"`,
	} {
		if actual := describeEdits(text); !strings.Contains(actual, expected) || strings.Count(actual, "\n") > 1 {
			t.Errorf("the records of %q are %q, expected one with %q", text, actual, expected)
		}
	}
}

func FuzzEditReader(f *testing.F) {
	f.Add("code,url,tags,rules\na,https://example.com/,x|y,[]\n")
	f.Add(`{"short_url":"go.example/a","version":2,"expires_at":"2030-01-01"}`)
	f.Fuzz(func(t *testing.T, text string) {
		reader, err := linkfile.NewEditReader(strings.NewReader(text), linkfile.Options{})
		if err != nil {
			return
		}
		for record, err := range reader.Records() {
			if err == nil && record.Err == nil && (record.Code == "" || record.Line < 1) {
				t.Errorf("a valid record has the code %q and the line %d", record.Code, record.Line)
			}
		}
	})
}
