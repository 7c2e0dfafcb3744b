package pebble

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"

	"github.com/cockroachdb/pebble/v2"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// maxChunkBytes bounds the memory that a corrupt backup can take. It is far above chunkBytes plus the largest row.
const maxChunkBytes = 64 << 20

const importCacheBytes = 64 << 20

// Importer creates tables from the chunks that Driver.Export wrote.
type Importer struct {
	dir string
	// driver is nil until the first chunk.
	driver *Driver
	chunk  bytes.Buffer
}

// NewImporter returns an Importer that creates dir when it gets its first chunk.
func NewImporter(dir string) *Importer { return &Importer{dir: dir} }

// ImportChunk reads one chunk and writes its rows. They are durable after Close.
func (i *Importer) ImportChunk(chunk io.Reader) (err error) {
	i.chunk.Reset()
	if _, err := i.chunk.ReadFrom(io.LimitReader(chunk, maxChunkBytes+1)); err != nil {
		return err
	}
	if i.chunk.Len() > maxChunkBytes {
		return fmt.Errorf("a chunk of rows exceeds the limit of %d bytes", maxChunkBytes)
	}
	if err := i.openDriver(); err != nil {
		return err
	}
	if !i.driver.MeasureDiskSpace().hasRoom(clickWrites, int64(i.chunk.Len())) {
		return &os.PathError{Op: "write", Path: i.dir, Err: table.ErrDiskFull}
	}
	batch := i.driver.db.NewBatch()
	defer func() { err = errors.Join(err, batch.Close()) }()
	for rest := i.chunk.Bytes(); len(rest) > 0; {
		var key, encodedCell []byte
		if key, rest, err = cutField(rest); err != nil {
			return err
		}
		if encodedCell, rest, err = cutField(rest); err != nil {
			return err
		}
		// The checksum of a backup comes after its rows, so they may be corrupt.
		if key[0] == math.MaxUint8 {
			return fmt.Errorf("invalid chunk of rows: a key has the table ID %d", key[0])
		}
		if err := batch.Set(key, encodedCell, nil); err != nil {
			return err
		}
	}
	return batch.Commit(pebble.NoSync)
}

func (i *Importer) openDriver() (err error) {
	if i.driver != nil {
		return nil
	}
	// Pebble would create the directory readable by everyone.
	if err := os.Mkdir(i.dir, 0o700); err != nil {
		return err
	}
	i.driver, err = Open(Config{Dir: i.dir, CacheBytes: importCacheBytes, disableWAL: true}, slog.New(slog.DiscardHandler))
	if err != nil {
		return &os.PathError{Op: "open", Path: i.dir, Err: err}
	}
	return nil
}

// HasRows reports whether a chunk has been imported.
func (i *Importer) HasRows() bool { return i.driver != nil }

// VerifyTables reads every row of the tables in dir, and returns an error if a block is corrupt.
func VerifyTables(dir string) (err error) {
	driver, err := Open(Config{Dir: dir, CacheBytes: importCacheBytes}, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, driver.Close()) }()
	omitRow := func(table.Key, []byte, func(table.Key) ([]byte, error)) ([]byte, error) { return nil, nil }
	return driver.Export(omitRow, func([]byte) error { return nil })
}

// Close makes the imported rows durable.
func (i *Importer) Close() error {
	if i.driver == nil {
		return nil
	}
	flushErr := i.driver.db.Flush()
	return errors.Join(flushErr, i.driver.Close())
}

func cutField(data []byte) (field, rest []byte, err error) {
	length, n := binary.Uvarint(data)
	if n <= 0 || length == 0 || length > uint64(len(data)-n) {
		return nil, nil, fmt.Errorf("invalid chunk of rows: a field has length %d, and %d bytes remain", length, len(data))
	}
	return data[n:][:length], data[n:][length:], nil
}
