package linkfile_test

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
)

// writeAsFailed returns the failed-rows file of an import in which the server rejects every valid row.
func writeAsFailed(t *testing.T, result importResult) string {
	t.Helper()
	var output strings.Builder
	w := result.NewFailedRowWriter(&output)
	for _, record := range result.records {
		if err := w.WriteRow(record.Source, cmp.Or(record.Err, errors.New("the code is taken"))); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	return output.String()
}

func TestFailedRowsYieldTheSameRecordsAgain(t *testing.T) {
	texts := []string{
		"Links\n\ncode;url;title;Notes\na;u;=1+1;\"x;\ny\"\nb;u\nc;u;5\" disk\nd;u;x;y;z\n'=e;u;'\" a\"\n",
		"code\turl\ttitle\na\tu\t\"Open\nb\tu\t7\"\n",
		"{\"code\":\"a\",\"url\":\n{\"code\":\"b\",\"url\":\"u\"}\n",
		"[{\"node\":{\"code\":\"a\",\"url\":\"u\"},\n\"disabled\":true}]",
		buildWorkbook(t, sheetSample{"Sheet1", [][]any{{"code", "url", "title"}, {"a", "u", "two\nlines"}, {"b"}}}),
	}
	for _, sample := range listProductSamples() {
		texts = append(texts, sample.text)
	}
	for _, text := range texts {
		text = strings.ReplaceAll(text, "TARGET", sampleTarget)
		first := mustImport(t, text, linkfile.Options{})
		// The message for a row with too many cells counts them, and the file has one more column.
		normalizeCounts := strings.NewReplacer("6 cells", "5 cells", "has 5:", "has 4:").Replace
		previous := first
		for range 2 {
			failed := writeAsFailed(t, previous)
			previous = mustImport(t, failed, linkfile.Options{})
			actual, expected := normalizeCounts(describeRecords(previous.records)), describeRecords(first.records)
			if actual != expected || previous.Product.Name != first.Product.Name || strings.Count(failed, "import_error") > len(first.records) {
				t.Errorf("%.300q\nfailed rows %s\n  actual %s\nexpected %s", text, failed, actual, expected)
			}
		}
	}
}

func TestFailedRowsHaveEveryCellAndTheCause(t *testing.T) {
	result := mustImport(t, "code,custom link,url,Notes\na,b,u,=1+1\nc,,,keep\n", linkfile.Options{})
	const expected = "code,custom link,url,Notes,import_error\na,b,u,'=1+1,line 2: the code is taken\nc,,,keep,line 3: url is empty\n"
	if actual := writeAsFailed(t, result); actual != expected || result.FailedRowExtension() != ".csv" {
		t.Errorf("actual %q, expected %q", actual, expected)
	}
}

func TestFailedRowsHaveNoFormulaWithAnySeparator(t *testing.T) {
	formulaStart := regexp.MustCompile(`[\n;\t]"?=`)
	for _, text := range []string{
		"code,url,title\na,=1+1,5\" disk\n",
		"code,url,title\n=1+1,u,\"open\nb,u,x\n",
		"code;url;title\na;=1+1;5\" disk\n",
		"code;url;title\na;;x,=1+1\n",
		"code\turl\ttitle\na\t\tx,=1+1\n",
	} {
		failed := writeAsFailed(t, mustImport(t, text, linkfile.Options{}))
		reader := csv.NewReader(strings.NewReader(failed))
		reader.FieldsPerRecord, reader.LazyQuotes = -1, true
		rows, err := reader.ReadAll()
		if err != nil || !strings.Contains(failed, "=1+1") {
			t.Fatalf("%q: failed rows %q, %v", text, failed, err)
		}
		for _, cell := range slices.Concat(rows...) {
			if formulaStart.MatchString("\n" + cell) {
				t.Errorf("%q: failed rows %q have a formula in %q", text, failed, cell)
			}
		}
		if records := mustImport(t, failed, linkfile.Options{}).records; len(records) != 1 || records[0].Err == nil {
			t.Errorf("%q: actual %s, expected one invalid row", failed, describeRecords(records))
		}
	}
}

func TestColumnOfMessagesHidesNoPartOfACell(t *testing.T) {
	assertRejected(t, "code,url,import_error\na,https://example.org/?ids=1,2\n", "in quotes")
}

// FuzzFailedRows covers every text format: reading must not panic, and a failed-rows file must not change a valid link.
func FuzzFailedRows(f *testing.F) {
	for _, sample := range listProductSamples() {
		f.Add(sample.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := readRecords(text, linkfile.Options{}); err != nil {
			return
		}
		result := mustImport(t, text, linkfile.Options{})
		targets := map[string]bool{}
		for _, record := range result.records {
			if record.Err != nil {
				return
			}
			targets[fmt.Sprint(record.Link.Code, " ", record.Link.URL)] = true
		}
		failed := writeAsFailed(t, result)
		records, _ := readRecords(failed, linkfile.Options{})
		for _, record := range records {
			if record.Err == nil && !targets[fmt.Sprint(record.Link.Code, " ", record.Link.URL)] {
				t.Errorf("%q has the new link %+v", failed, record.Link)
			}
		}
	})
}
