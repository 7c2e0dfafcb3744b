package linkfile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
)

func readList(text string) (header []string, records []linkfile.ListRecord, err error) {
	list, err := linkfile.NewListReader(strings.NewReader(text), linkfile.Options{})
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = list.Close() }()
	for record, err := range list.Records() {
		if err != nil {
			return nil, nil, err
		}
		records = append(records, record)
	}
	return list.Header, records, nil
}

func TestListPreservesCellsAndReadsOnlyLinkColumns(t *testing.T) {
	header, records, err := readList("Recipients\nPhone;Link;Ref;Password;Status\n+15550100;https://example.org/;o-1;hunter2;Pending\n+15550101\n")
	if err != nil || len(records) != 2 || len(header) != 5 {
		t.Fatalf("actual %q, %+v, %v", header, records, err)
	}
	if record := records[0]; record.Err != nil || record.Link.URL != "https://example.org/" || record.Link.Ref != "o-1" || record.Link.Password != "" || record.Cells[0] != "+15550100" {
		t.Errorf("actual %+v", record)
	}
	if record := records[1]; record.Err == nil || record.Line != 4 || !slices.Equal(record.Cells, []string{"+15550101", "", "", "", ""}) {
		t.Errorf("actual %+v", record)
	}
}

func TestListOfURLsNeedsNoHeader(t *testing.T) {
	header, records, err := readList("https://example.org/1\nhttps://example.org/2\n")
	if err != nil || !slices.Equal(header, []string{"url"}) || len(records) != 2 || records[0].Link.URL != "https://example.org/1" {
		t.Errorf("actual %q, %+v, %v", header, records, err)
	}
}

func TestListWithShortURLColumnIsRejected(t *testing.T) {
	_, _, err := readList("url,Short URL\nhttps://example.org/,https://s.example/a\n")
	assertErrorContains(t, err, "already has a short_url column")
}

func FuzzList(f *testing.F) {
	f.Add("name,url\nAsha,https://example.org/,x\n\"")
	f.Add("https://example.org/\r")
	f.Fuzz(func(t *testing.T, text string) {
		header, records, _ := readList(text)
		for _, record := range records {
			if len(record.Cells) != len(header) || (record.Err == nil) == (record.Link.URL == "") {
				t.Fatalf("under %q, actual %+v", header, record)
			}
		}
	})
}

func TestListWithoutHeaderNeverAppendsCellsToTargets(t *testing.T) {
	for _, separator := range ",;\t|" {
		_, _, err := readList(strings.ReplaceAll("https://example.org/1_Asha\nhttps://example.org/2_Ben\n", "_", string(separator)))
		assertErrorContains(t, err, "add a header row")
	}
	_, records, err := readList("https://example.org/1\nhttps://example.org/2\tBen\nhttps://example.org/@3,4\n")
	if err != nil || len(records) != 3 || records[2].Cells[0] != "https://example.org/@3,4" {
		t.Fatalf("actual %+v, %v", records, err)
	}
	assertErrorContains(t, records[1].Err, "contains a tab")
	assertErrorContains(t, records[2].Err, "in quotes")
}
