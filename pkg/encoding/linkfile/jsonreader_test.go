package linkfile_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
)

func TestEveryJSONLayoutYieldsTheSameLinks(t *testing.T) {
	links := strings.NewReplacer("$1", `{"code":"a","url":"TARGET"}`, "$2", `{"code":"b","url":"TARGET","stats":{"clicks":2}}`)
	for _, layout := range []string{
		"$1\n$2", "$1\n\n$2\n", "[$1,null,$2]", "[\n$1,\n$2\n]", "[$1]\n[$2]", "[[$1],[$2]]", `{"code":200,"data":[$1,$2]}`,
		`{"data":[]}` + "\n" + `{"data":[$1]}` + "\n" + `{"data":[$2],"next":null}`, `[{"items":[$1]},{"items":[$2]}]`,
		`{"result":{"edges":[{"node":$1},{"cursor":"x","node":$2}]}}`, `{"first":$1,"size":2,"second":$2}`,
	} {
		assertRecords(t, links.Replace(layout), `{"url":"TARGET","code":"a"}`+"\n"+`{"url":"TARGET","code":"b","clicks":2}`)
	}
	for _, empty := range []string{"", " \n", "[]", `{"data":[],"total":0}`} {
		assertRecords(t, empty, "")
	}
}

func TestRestrictionBesideNestedLinkApplies(t *testing.T) {
	for _, text := range []string{
		`[{"attributes":{"code":"a","url":"TARGET"},"disabled":true}]`,
		`{"code":200,"disabled":true,"result":{"link":{"code":"a","url":"TARGET"}}}`,
	} {
		assertRecords(t, text, `{"url":"TARGET","disabled":true,"code":"a"}`)
	}
}

func TestInvalidJSONElementReportsItsLineAndReadingContinues(t *testing.T) {
	records := mustReadRecords(t, "[\n{\"code\":\"a\",\n\"url\":\"u\"},\n\n7,\n{\"code\":\"b\",\"url\":\"u\",\"url\":\"v\"},\n{\"code\":\"c\",\"url\":\"u\"}]", 4)
	for i, expectedLine := range []int{2, 5, 6, 7} {
		if r := records[i]; r.Line != expectedLine || (r.Err != nil) != (i == 1 || i == 2) {
			t.Errorf("actual %+v, expected line %d", r, expectedLine)
		}
	}
}

func TestTruncatedJSONDocumentIsAnError(t *testing.T) {
	const document = "{\"data\":[\n{\"code\":\"a\",\"url\":\"u\"},\n{\"code\":\"b\",\"url\":\"u\"}\n],\"page\":{\"n\":1}}"
	for end := 1; end < len(document); end++ {
		records, err := readRecords(document[:end], linkfile.Options{})
		if err == nil && !strings.Contains(describeRecords(records), "error") {
			t.Errorf("%q yields %q and no error", document[:end], describeRecords(records))
		}
	}
}

func TestMissingPagesAreReported(t *testing.T) {
	for _, members := range []string{`"total":3`, `"pagination":{"currentPage":1,"totalItems":3}`, `"list_complete":false`, `"nextPageToken":"p2"`} {
		result := mustImport(t, `{"data":[{"code":"a","url":"u"}],`+members+"}", linkfile.Options{})
		if len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "other pages") {
			t.Errorf("%s: actual %q", members, result.Warnings)
		}
	}
}

func TestLastPageEndsTheWarningAboutMissingPages(t *testing.T) {
	const page = `{"links":[{"path":"a","originalURL":"u"}]`
	for _, lastMember := range []string{"", `,"nextPageToken":null`, `,"nextPageToken":""`} {
		if result := mustImport(t, page+`,"nextPageToken":"p2"}`+"\n"+page+lastMember+"}", linkfile.Options{}); len(result.Warnings) > 0 {
			t.Errorf("%s: actual %q", lastMember, result.Warnings)
		}
	}
}

// endlessReader repeats a text, and counts the bytes that it has returned.
type endlessReader struct {
	text      string
	byteCount int
}

func (r *endlessReader) Read(buffer []byte) (int, error) {
	n := copy(buffer, r.text[r.byteCount%len(r.text):])
	r.byteCount += n
	return n, nil
}

func TestJSONIsStreamedAndItsValuesAreLimited(t *testing.T) {
	const link = `{"code":"a","url":"u"}`
	for _, tc := range []struct{ start, repeated, expectedMessage string }{
		{"[" + link, "," + link, ""},
		{"[" + link + `,{"title":"`, "x", "limit of 4 MiB"},
		{"[" + link + `,{"tags":[`, "1,", "limit of 4 MiB"},
		{`{"data":[` + link + `],"note":"`, "x", "limit of 4 MiB"},
		{`{"data":[` + link + `],"note":`, "[", "depth"},
		{link + "\n" + `{"title":"`, "x", "line 2 exceeds the limit of 4 MiB"},
	} {
		rest := &endlessReader{text: strings.Repeat(tc.repeated, 4096)}
		reader, err := linkfile.NewReader(io.MultiReader(strings.NewReader(tc.start), rest), linkfile.Options{})
		if err != nil {
			t.Fatal(err)
		}
		recordCount := 0
		for _, err = range reader.Records() {
			if recordCount++; recordCount == 5000 {
				break
			}
		}
		if actual := fmt.Sprint(err); !strings.Contains(actual, tc.expectedMessage) || (err == nil) != (tc.expectedMessage == "") || rest.byteCount > 5<<20 {
			t.Errorf("%s: actual %.200s after %d bytes, expected %q", tc.start, actual, rest.byteCount, tc.expectedMessage)
		}
	}
}

func TestStatusCodeOfWrapperIsNeverEdited(t *testing.T) {
	for _, text := range []string{`{"code":200,"data":[{"code":"a"}]}`, `{"code":200,"data":{"code":"a"}}`} {
		if actual := describeEdits(text); actual != "1 /a {} <nil> <nil> <nil>\n" {
			t.Errorf("%s: actual %q", text, actual)
		}
	}
}
