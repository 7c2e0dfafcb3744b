package cli_test

import (
	"archive/zip"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
)

// writeWorkbook writes a minimal .xlsx file whose rows have the comma-separated cells of lines, and returns its path.
func writeWorkbook(t *testing.T, lines ...string) string {
	t.Helper()
	var sheet, content strings.Builder
	for _, line := range lines {
		sheet.WriteString("<row>")
		for cell := range strings.SplitSeq(line, ",") {
			fmt.Fprintf(&sheet, `<c t="inlineStr"><is><t>%s</t></is></c>`, cell)
		}
		sheet.WriteString("</row>")
	}
	const (
		formats       = "http://schemas.openxmlformats.org/"
		types         = formats + "officeDocument/2006/relationships"
		namespaces    = `xmlns="` + formats + `spreadsheetml/2006/main" xmlns:r="` + types + `"`
		relationships = `<Relationships xmlns="` + formats + `package/2006/relationships"><Relationship Id="r1" Type="` + types + `/%s" Target="%s"/></Relationships>`
	)
	archive := zip.NewWriter(&content)
	for name, text := range map[string]string{
		"_rels/.rels":                fmt.Sprintf(relationships, "officeDocument", "xl/workbook.xml"),
		"xl/_rels/workbook.xml.rels": fmt.Sprintf(relationships, "worksheet", "worksheets/sheet1.xml"),
		"xl/workbook.xml":            `<workbook ` + namespaces + `><sheets><sheet name="Links" sheetId="1" r:id="r1"/></sheets></workbook>`,
		"xl/worksheets/sheet1.xml":   `<worksheet ` + namespaces + `><sheetData>` + sheet.String() + `</sheetData></worksheet>`,
	} {
		part, err := archive.Create(name)
		if err == nil {
			_, err = io.WriteString(part, text)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return writeTempFile(t, "%s", content.String())
}

func TestEveryFileCommandReadsAWorkbook(t *testing.T) {
	t.Parallel()
	imported, shortened := harness.GenerateName("i"), harness.GenerateName("s")
	admin.MustRunCLI(t, "import", writeWorkbook(t, "Campaign", "Code,URL", imported+","+harness.OldTarget))
	admin.AssertRedirect(t, imported, harness.OldTarget)
	output := admin.MustRunCLI(t, "shorten", "--file", writeWorkbook(t, "url,Handle", harness.OldTarget+","+shortened), "--code-column", "handle")
	harness.AssertContains(t, output, "url,Handle,short_url\n", "/"+shortened+"\n")

	edits := writeWorkbook(t, "Handle,url", imported+","+harness.NewTarget, shortened+","+harness.NewTarget)
	admin.MustRunCLI(t, "links", "edit", "--file", edits, "--code-column", "handle")
	admin.WaitForPropagation()
	admin.AssertRedirect(t, shortened, harness.NewTarget)
	admin.MustRunCLI(t, "links", "delete", "--file", edits, "--code-column", "handle", "--sheet", "Links")
	admin.WaitForPropagation()
	admin.AssertPage(t, imported, 410)
}

func TestServerAcceptsTruncatedValuesAndConvertedRules(t *testing.T) {
	t.Parallel()
	code := harness.GenerateName("t")
	admin.MustRunCLI(t, "import", writeTempFile(t, `[{"domain":null,"key":%q,"url":%q,"title":%[3]q,"externalId":%[3]q,"ios":%[4]q,"geo":{"FR":%[4]q},`+
		`"tags":[%[3]q,"b","c","d","e","f","g","h","i","j","k"]}]`, code, harness.OldTarget, strings.Repeat("é", 1001), harness.NewTarget))
	stored := harness.DecodeCLIOutput[api.Link](t, admin, "links", "show", code)
	harness.AssertEqual(t, "title, tags and rules", []int{len([]rune(stored.Title)), len(stored.Tags), len(stored.Rules)}, []int{1000, 10, 1})
}

func TestFileOfShortURLsSelectsTheLongestDomain(t *testing.T) {
	t.Parallel()
	tenant, host := admin.CreateTenant(t), harness.GenerateName("d")+".example"
	for _, domain := range []string{host, host + "/AB"} {
		admin.MustRunCLI(t, "domains", "add", domain, "--workspace", tenant.Workspace)
	}
	admin.WaitForPropagation()
	prefixed := tenant.CreateLink(t, harness.JSON{"domain": host + "/AB", "alias": "intro"})
	nested := tenant.CreateLink(t, harness.JSON{"domain": host, "alias": "docs/intro"})
	tenant.MustRunCLI(t, "links", "edit", "--file", writeTempFile(t, "short_url,url\n%s,%[3]s\n%[2]s,%[3]s\n", prefixed.ShortURL, nested.ShortURL, harness.NewTarget))
	admin.WaitForPropagation()
	for _, path := range []string{"AB/intro", "docs/intro"} {
		admin.AssertRedirect(t, path, harness.NewTarget, harness.Headers{"Host": host})
	}
}
