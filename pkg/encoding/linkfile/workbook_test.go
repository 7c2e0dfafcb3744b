package linkfile_test

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
)

type sheetSample struct {
	name string
	rows [][]any
}

// formattedValue is a cell with a custom number format.
type formattedValue struct {
	value  any
	format string
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func buildWorkbook(t testing.TB, sheets ...sheetSample) string {
	t.Helper()
	file := excelize.NewFile()
	for _, sheet := range sheets {
		_, err := file.NewSheet(sheet.name)
		requireNoError(t, err)
		for rowIndex, cells := range sheet.rows {
			for columnIndex, value := range cells {
				name := fmt.Sprintf("%c%d", 'A'+columnIndex, rowIndex+1)
				if formatted, hasFormat := value.(formattedValue); hasFormat {
					style, err := file.NewStyle(&excelize.Style{CustomNumFmt: &formatted.format})
					requireNoError(t, errors.Join(err, file.SetCellValue(sheet.name, name, formatted.value), file.SetCellStyle(sheet.name, name, name, style)))
				} else {
					requireNoError(t, file.SetCellValue(sheet.name, name, value))
				}
			}
		}
	}
	var output strings.Builder
	requireNoError(t, errors.Join(file.Write(&output), file.Close()))
	return output.String()
}

func TestWorkbookYieldsValuesInsteadOfTheirDisplay(t *testing.T) {
	created := time.Date(2024, 3, 4, 8, 30, 59, 0, time.UTC)
	workbook := buildWorkbook(t, sheetSample{"Notes", [][]any{{"Read me"}}}, sheetSample{"Links", [][]any{
		{"Spring campaign"}, {}, {"Code", "URL", "Created", "Clicks", "Disabled", "Title"},
		{formattedValue{7, "000"}, sampleTarget, formattedValue{created, "dd/mm/yy"}, formattedValue{20000, "#,##0.000"}, true, "two\nlines"},
		{},
		{formattedValue{123456789012, "0.00E+00"}, formattedValue{sampleTarget, `@"/x"`}, created, nil, nil, nil, "a note"},
	}})
	result := assertRecords(t, workbook, `{"url":"TARGET","title":"two\nlines","disabled":true,"code":"007","created_at":"2024-03-04T08:30:59Z","clicks":20000}`+
		"\n"+`{"url":"TARGET","code":"123456789012","created_at":"2024-03-04T08:30:59Z"}`)
	if result.records[0].Line != 4 || result.records[1].Line != 6 {
		t.Errorf("actual %+v, expected the rows 4 and 6", result.records)
	}
}

func TestWorkbookIsReadAsListAndAsEdits(t *testing.T) {
	day := formattedValue{time.Date(2024, 3, 4, 0, 0, 0, 0, time.UTC), "m/d/yy"}
	header, records, err := readList(buildWorkbook(t, sheetSample{"Sheet1", [][]any{{"Phone", "Due", "Link"}, {15550100123, day, sampleTarget}}}))
	if err != nil || len(header) != 3 || !slices.Equal(records[0].Cells, []string{"15550100123", "2024-03-04", sampleTarget}) {
		t.Errorf("actual %q, %+v, %v", header, records, err)
	}
	if _, records, err = readList(buildWorkbook(t, sheetSample{"Sheet1", [][]any{{sampleTarget}, {sampleTarget}}})); err != nil || len(records) != 2 {
		t.Errorf("without a header, actual %+v, %v", records, err)
	}
	edits := describeEdits(buildWorkbook(t, sheetSample{"Sheet1", [][]any{{"code", "expires_at"}, {"a", day}}}))
	if !strings.Contains(edits, `2 /a {"expires_at":"2024-03-04T00:00:00Z"} <nil>`) {
		t.Errorf("actual %q", edits)
	}
}

func TestSeveralSheetsOfLinksNeedASelection(t *testing.T) {
	workbook := buildWorkbook(t, sheetSample{"May", [][]any{{"code", "url"}, {"a", "u"}}}, sheetSample{"June", [][]any{{"code", "url"}, {"b", "u"}}})
	for sheet, expectedMessage := range map[string]string{"": `"May" and "June" both have links`, "July": "Sheet1, May, June"} {
		_, err := readRecords(workbook, linkfile.Options{Sheet: sheet})
		assertErrorContains(t, err, expectedMessage)
	}
	if actual := mustImport(t, workbook, linkfile.Options{Sheet: "june"}).records; len(actual) != 1 || actual[0].Link.Code != "b" {
		t.Errorf("actual %+v", actual)
	}
}

// replacePart returns workbook with content in the part called name. A non-zero declaredSize replaces the part's true size.
func replacePart(t testing.TB, workbook, name, content string, declaredSize uint64) string {
	t.Helper()
	original, err := zip.NewReader(strings.NewReader(workbook), int64(len(workbook)))
	requireNoError(t, err)
	var output strings.Builder
	archive := zip.NewWriter(&output)
	for _, part := range original.File {
		if part.Name != name {
			requireNoError(t, archive.Copy(part))
		}
	}
	part, err := archive.CreateRaw(&zip.FileHeader{Name: name, CompressedSize64: uint64(len(content)), UncompressedSize64: cmp.Or(declaredSize, uint64(len(content)))})
	requireNoError(t, err)
	_, err = io.WriteString(part, content)
	requireNoError(t, errors.Join(err, archive.Close()))
	return output.String()
}

const sheetPart = "xl/worksheets/sheet1.xml"

func TestOversizedOrCorruptWorkbookIsRejectedAndLeavesNoFile(t *testing.T) {
	directory := t.TempDir()
	t.Setenv("TMPDIR", directory)
	workbook := buildWorkbook(t, sheetSample{"Sheet1", [][]any{{"code", "url"}, {"a", "u"}}})
	const sheetStart = "<worksheet><sheetData><row>"
	for _, tc := range []struct {
		part, content   string
		declaredSize    uint64
		expectedMessage string
	}{
		{sheetPart, "<worksheet/>", 10 << 30, "128 MiB when uncompressed"},
		{sheetPart, "<worksheet/>", 100 << 20, "100 times its size"},
		{sheetPart, "<worksheet>" + strings.Repeat(" ", 9000), 20, "cannot be read"},
		{sheetPart, sheetStart + "</row><row>", 0, "cannot be read"},
		{sheetPart, sheetStart + strings.Repeat("x", 5<<20), 0, "4 MiB in one row"},
		{sheetPart, sheetStart + strings.Repeat("<c><v>0</v></c>", 300), 0, "256 values in one row"},
		{sheetPart, strings.Repeat("<a>", 100), 0, "levels of XML"},
		{"xl/styles.xml", "<styleSheet>" + strings.Repeat("<xf/>", 100_001), 0, "XML elements"},
		{"xl/sharedStrings.xml", "<sst><si><t>" + strings.Repeat("x", 200<<10) + "</t></si></sst>", 0, "KiB in one cell"},
	} {
		_, err := readRecords(replacePart(t, workbook, tc.part, tc.content, tc.declaredSize), linkfile.Options{})
		assertErrorContains(t, err, tc.expectedMessage)
	}
	_, err := linkfile.NewReader(io.MultiReader(strings.NewReader(workbook), &endlessReader{text: strings.Repeat("x", 1<<16)}), linkfile.Options{})
	assertErrorContains(t, err, "limit of 32 MiB")
	_, err = readRecords(strings.ReplaceAll(workbook, "xl/workbook.xml", "xl/workbook.bin"), linkfile.Options{})
	assertErrorContains(t, err, "not an .xlsx workbook")
	mustReadRecords(t, workbook, 1)
	if entries, err := os.ReadDir(directory); err != nil || len(entries) > 0 {
		t.Errorf("actual temporary files %v, %v", entries, err)
	}
}

func FuzzWorksheet(f *testing.F) {
	workbook := buildWorkbook(f, sheetSample{"Sheet1", [][]any{{"code", "url"}, {"a", time.Unix(1e9, 0)}}})
	f.Add(`<worksheet><sheetData><row r="2"><c t="s"><v>0</v></c><c r="C2" t="s"><v>1</v></c></row>` +
		`<row><c t="inlineStr"><is><t>b</t></is></c><c r="C3" s="1"><v>4.5</v></c></row></sheetData></worksheet>`)
	f.Fuzz(func(t *testing.T, sheet string) {
		records, _ := readRecords(replacePart(t, workbook, sheetPart, sheet, 0), linkfile.Options{})
		for _, record := range records {
			if record.Line < 2 || record.Err == nil && record.Link.URL == "" && record.Metadata == nil {
				t.Errorf("actual %+v", record)
			}
		}
	})
}

func TestFormulaWithoutCachedValueFailsItsRow(t *testing.T) {
	workbook := buildWorkbook(t, sheetSample{"Sheet1", [][]any{{"code", "url", "password", "notes"}}})
	const cells = `<c t="s"><v>0</v></c><c t="s"><v>1</v></c>`
	for lastCells, isRejected := range map[string]bool{
		`<c><f>Z1</f></c>`: true, `<c><f>Z1</f><v/></c><c><f>Z2</f></c>`: true, `<c t="str"><f>Z1</f> </c>`: true,
		`<c t="str"><f>Z1</f><v/></c>`: false, `<c><f>Z1</f><v>4821</v></c>`: false, `<c/><c><f>Z1</f></c>`: false,
	} {
		sheet := `<worksheet><sheetData><row r="1">` + cells + `<c t="s"><v>2</v></c><c t="s"><v>3</v></c></row><row r="2">` +
			cells + lastCells + `</row></sheetData></worksheet>`
		if file := replacePart(t, workbook, sheetPart, sheet, 0); isRejected {
			assertRejected(t, file, "password is a formula without a cached value")
		} else if err := mustReadRecords(t, file, 1)[0].Err; err != nil {
			t.Errorf("%s: %v", lastCells, err)
		}
	}
	assertRejected(t, "code,url,password\na,u,#UNCALCULATED!", "without a cached value")
}
