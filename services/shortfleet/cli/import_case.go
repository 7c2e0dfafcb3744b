package cli

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
	"github.com/shortfleet/shortfleet/pkg/link"
)

// caseFolding imports codes as aliases, which match in any letter case.
type caseFolding struct {
	seed maphash.Seed
	// collisions holds the hashName of each code that the file has in several letter cases.
	// Those match exactly, because the first would otherwise get the visitors of the others.
	collisions map[uint64]bool
}

// hashName returns the same value for every letter case of code.
func hashName(seed maphash.Seed, domain, code string) uint64 {
	return maphash.Comparable(seed, client.Name{Domain: domain, Code: link.FoldCase(code)})
}

// applyTo does nothing if f is nil.
func (f *caseFolding) applyTo(l *api.NewLink) {
	if f != nil && (len(f.collisions) == 0 || !f.collisions[hashName(f.seed, l.Domain, l.Code)]) {
		l.Alias = l.Code
	}
}

// findCaseCollisions reads the whole input, and holds 16 bytes for each row meanwhile.
func (im *importer) findCaseCollisions(ctx context.Context, input *importInput) (*caseFolding, error) {
	type codeHashes struct{ folded, exact uint64 }
	var hashes []codeHashes
	folding := &caseFolding{seed: maphash.MakeSeed(), collisions: map[uint64]bool{}}
	err := input.scanRecords(func(reader *linkfile.Reader) error {
		origin := ""
		for record, err := range reader.Records() {
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			if record.Err == nil {
				origin = record.Origin
			}
			// An invalid row counts too, with the previous row's origin: its visitors must not reach another link.
			if l := &record.Link; l.Code != "" {
				record.Origin = cmp.Or(record.Origin, origin)
				im.routeRecord(im.printer, &record)
				hashes = append(hashes, codeHashes{hashName(folding.seed, l.Domain, l.Code), maphash.String(folding.seed, l.Code)})
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(hashes, func(a, b codeHashes) int { return cmp.Compare(a.folded, b.folded) })
	for i := 1; i < len(hashes); i++ {
		if hashes[i].folded == hashes[i-1].folded && hashes[i].exact != hashes[i-1].exact {
			folding.collisions[hashes[i].folded] = true
		}
	}
	im.printMessage("Codes match in any letter case%s.",
		formatIf(len(folding.collisions) > 0, ", except for "+formatCount(len(folding.collisions), "code")+" that the file has in several letter cases"))
	return folding, nil
}
