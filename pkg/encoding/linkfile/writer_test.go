package linkfile_test

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
)

var writerConstructors = map[string]func(io.Writer) linkfile.Writer{"jsonl": linkfile.NewJSONWriter, "csv": linkfile.NewCSVWriter}

type generator struct{ *rand.Rand }

// generateText concatenates fragments that are special to CSV, to spreadsheets or to formula escaping.
func (g generator) generateText() string {
	fragments := []string{"=", "+", "-", "@", "'", `"`, ",", ";", "|", "[", " ", "\t", "\r", "\n", "\x00", `\`, "\u00a0", "\ufeff", "＝", "é", "1", "url"}
	var text strings.Builder
	for range g.IntN(5) {
		text.WriteString(fragments[g.IntN(len(fragments))])
	}
	return text.String()
}

func valueOrZero[T any](g generator, value T) (zero T) {
	if g.IntN(2) == 0 {
		return zero
	}
	return value
}

func (g generator) generateTime() time.Time {
	return valueOrZero(g, time.UnixMicro(g.Int64N(4e15)).UTC())
}

func (g generator) generateLink() linkfile.Link {
	code := fmt.Sprint(valueOrZero(g, "-"), g.Uint32())
	return linkfile.Link{
		Code: code, Alias: valueOrZero(g, code), ShortURL: "https://s.example/" + code, Domain: valueOrZero(g, "go.example/AB"), Workspace: "w", Version: 1,
		Blocked: valueOrZero(g, true), CreatedAt: g.generateTime(), Clicks: new(valueOrZero(g, g.Int64N(1e12))), PasswordHash: valueOrZero(g, "$a$b,c"), Used: g.Int64N(3),
		URL: "https://example.org/?a=1,2;'" + code, Title: g.generateText(), Ref: g.generateText(), StartsAt: g.generateTime(), ExpiresAt: g.generateTime(),
		Tags: valueOrZero(g, []string{strings.TrimSpace(g.generateText() + "t"), "u"}[:1+g.IntN(2)]), Disabled: valueOrZero(g, true), Redirect: valueOrZero(g, 308),
		CacheSeconds: valueOrZero(g, new(g.IntN(2))), ForwardQuery: valueOrZero(g, true), MaxClicks: valueOrZero(g, new(1+g.Int64N(9))),
		Rules: valueOrZero(g, []api.Rule{{URL: g.generateText(), Countries: []string{"IN"}, Percent: valueOrZero(g, new(50))}})}
}

func TestExportRoundTrips(t *testing.T) {
	for format, newWriter := range writerConstructors {
		g := generator{rand.New(rand.NewPCG(1, 2))}
		var file strings.Builder
		var expected []linkfile.Record
		w := newWriter(&file)
		for range 3000 {
			l := g.generateLink()
			metadata := linkfile.Metadata{Override: &linkfile.Override{Workspace: "w", Tag: api.Tag{Tag: g.generateText(), Override: api.Override{Disabled: true}}}}
			if err := errors.Join(w.WriteLink(&l), w.WriteMetadata(metadata), w.Flush()); err != nil {
				t.Fatal(err)
			}
			expected = append(expected, linkfile.Record{Workspace: l.Workspace, IsBlocked: l.Blocked, Link: api.NewLink{
				Edit: api.Edit{Fields: l.Fields}, Domain: l.Domain, Alias: l.Alias, Code: l.Code, CreatedAt: l.CreatedAt, Clicks: *l.Clicks,
				PasswordHash: l.PasswordHash, Used: l.Used,
			}}, linkfile.Record{Metadata: &metadata})
		}
		for i, actual := range mustReadRecords(t, file.String(), len(expected)) {
			if actual.Line, actual.Source = 0, (linkfile.SourceRow{}); !reflect.DeepEqual(actual, expected[i]) {
				t.Fatalf("%s, record %d:\n  actual %+v\nexpected %+v", format, i, actual, expected[i])
			}
		}
	}
}

func FuzzEscapedCellRoundTripsAndIsNoFormula(f *testing.F) {
	for _, seed := range []string{"=1+1", "'=1", " @a", "\t-1", `'"a"`, "'", "'a'", "a\r\nb", "＋1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, title string) {
		if !utf8.ValidString(title) {
			return
		}
		var file strings.Builder
		w := linkfile.NewCSVWriter(&file)
		if err := errors.Join(w.WriteLink(&linkfile.Link{Code: "a", URL: "u", Title: title}), w.Flush()); err != nil {
			t.Fatal(err)
		}
		rows, err := csv.NewReader(strings.NewReader(file.String())).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for _, cell := range rows[1] {
			if strings.IndexAny(strings.TrimSpace(cell), "=+-@＝＋－＠") == 0 {
				t.Errorf("the cell %q is a formula", cell)
			}
		}
		if actual := mustReadRecords(t, file.String(), 1)[0].Link.Title; actual != title {
			t.Errorf("wrote %q and read %q", title, actual)
		}
	})
}
