package pebble

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// A chunk is a sequence of fields, each preceded by its length as a uvarint. The fields alternate
// between a stored key and its cell. A chunk ends with the row that reaches chunkBytes.
const chunkBytes = 1 << 20

// Export calls writeChunk with the rows of one snapshot, in chunks for an Importer. writeChunk must not retain chunk.
// It omits overwritten values and expired rows, and passes each other value through filter.
// Rows keep their write timestamps and expiry times, and a tombstone is exported until it expires.
// Pebble verifies the checksum of each block that it reads, so a corrupt block fails the export.
func (d *Driver) Export(filter table.RowFilter, writeChunk func(chunk []byte) error) (err error) {
	if !d.exportSlots.TryAcquire(1) {
		return apperror.Unavailable.Errorf("%d backups are running, which is the maximum; retry when one has ended", d.budget.exportCount).WithCode("overloaded")
	}
	defer d.exportSlots.Release(1)
	d.dbMutex.RLock()
	snapshots := d.snapshots
	snapshot, err := snapshots.openSnapshot(d.db)
	d.dbMutex.RUnlock()
	if err != nil {
		return translateError(err)
	}
	defer func() {
		if closeErr := snapshots.closeSnapshot(snapshot); err == nil {
			err = translateError(closeErr)
		}
	}()
	e := &exporter{snapshot: snapshot, filter: filter, now: d.now(), nextKey: []byte{0}}
	for e.nextKey != nil {
		if err := snapshots.runIfOpen(e.readChunk); err != nil {
			return translateError(err)
		}
		if err := writeChunk(e.chunk); err != nil {
			return err
		}
	}
	return nil
}

// exporter holds no iterator between chunks, so a slow client pins no memtable and no obsolete file.
type exporter struct {
	snapshot *pebble.Snapshot
	filter   table.RowFilter
	now      time.Time
	// nextKey is where the next chunk starts, or nil after the last chunk.
	nextKey []byte
	chunk   []byte
}

// readChunk replaces e.chunk with the rows from e.nextKey on, and advances e.nextKey.
func (e *exporter) readChunk() (err error) {
	rows, err := e.snapshot.NewIter(&pebble.IterOptions{LowerBound: e.nextKey})
	if err != nil {
		return err
	}
	defer func() { err = closeIterator(rows, err) }()
	lookups, err := e.snapshot.NewIter(nil)
	if err != nil {
		return err
	}
	defer func() { err = closeIterator(lookups, err) }()
	getValue := func(key table.Key) ([]byte, error) {
		if !lookups.SeekPrefixGE(appendKey(nil, key)) {
			return nil, lookups.Error()
		}
		data, err := lookups.ValueAndErr()
		if err != nil {
			return nil, err
		}
		return bytes.Clone(decodeCell(data).getLiveValue(e.now)), nil
	}

	e.chunk, e.nextKey = e.chunk[:0], nil
	var encodedCell []byte
	// Omitted rows count too, so that Driver.Close waits for a bounded read.
	for scannedBytes, ok := 0, rows.First(); ok; ok = rows.Next() {
		if scannedBytes >= chunkBytes {
			e.nextKey = bytes.Clone(rows.Key())
			break
		}
		data, err := rows.ValueAndErr()
		if err != nil {
			return err
		}
		scannedBytes += len(rows.Key()) + len(data)
		c := decodeCell(data)
		if c.isExpired(e.now) {
			continue
		}
		if isTombstone := len(c.value) == 0; !isTombstone {
			if c.value, err = e.filter(decodeKey(rows.Key()), c.value, getValue); err != nil {
				return err
			}
			if c.value == nil {
				continue
			}
		}
		encodedCell = c.appendTo(encodedCell[:0])
		e.chunk = appendField(appendField(e.chunk, rows.Key()), encodedCell)
	}
	return nil
}

func appendField(chunk, field []byte) []byte {
	return append(binary.AppendUvarint(chunk, uint64(len(field))), field...)
}
