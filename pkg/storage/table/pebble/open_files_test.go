package pebble

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

func TestOpenFilesStayWithinTheLimit(t *testing.T) {
	const maxOpenFiles, fileCount = 80, 200
	d, err := Open(Config{FS: vfs.NewMem(), Dir: "tables", MaxOpenFiles: maxOpenFiles}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	for index := range fileCount {
		key := table.Key{Table: table.Metadata, Partition: "p", Row: fmt.Sprintf("%03d", index)}
		if err := d.Put(t.Context(), table.Put{Key: key, Value: []byte("value"), WriteTimestamp: 1}); err != nil {
			t.Fatal(err)
		}
		if err := d.db.Compact(t.Context(), appendKey(nil, key), append(appendKey(nil, key), 0), false); err != nil {
			t.Fatal(err)
		}
		if _, err := d.Get(t.Context(), key); err != nil {
			t.Fatal(err)
		}
	}
	if metrics := d.db.Metrics(); metrics.FileCache.TableCount > maxOpenFiles || metrics.Total().TablesCount != fileCount {
		t.Errorf("%d of %d sstables are open; expected at most %d of %d", metrics.FileCache.TableCount, metrics.Total().TablesCount, maxOpenFiles, fileCount)
	}
}
