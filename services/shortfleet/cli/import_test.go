package cli

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/client"
	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
)

func TestChainedRowsAreBoundedByBytes(t *testing.T) {
	const rowBytes, rowCount = 1 << 20, 20
	var file strings.Builder
	file.WriteString("code,url,comment\n")
	for i := range rowCount {
		fmt.Fprintf(&file, "c%d,https://s.example/a,%s\n", i, strings.Repeat("x", rowBytes))
	}
	reader, err := linkfile.NewReader(strings.NewReader(file.String()), linkfile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var countByPass []int
	im := &importer{commandEnv: &commandEnv{}, destination: &destination{defaultHost: "s.example", reportedOrigins: map[string]bool{"": true}}}
	im.sendRows = func(_ context.Context, _ *client.Client, rows iter.Seq2[importRow, error]) iter.Seq2[importOutcome, error] {
		sentCount := 0
		for _, err := range rows {
			if err != nil {
				t.Error(err)
			}
			sentCount++
		}
		countByPass = append(countByPass, sentCount)
		return func(func(importOutcome, error) bool) {}
	}
	const deferredCount = maxDeferredBytes / rowBytes
	if err := im.importLinks(t.Context(), reader); err != nil || !slices.Equal(countByPass, []int{rowCount - deferredCount, deferredCount}) {
		t.Errorf("actual rows by pass %v and error %v, expected %d deferred rows", countByPass, err, deferredCount)
	}
}
