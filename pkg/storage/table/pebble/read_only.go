package pebble

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// openDatabase opens the database read-only if there may be no room for the flush of the WAL with which a writable one starts.
func (d *Driver) openDatabase() (err error) {
	if measureDiskSpace(d.fs, d.fs.dir).hasRoom(metadataWrites, d.measureWALBytes()) {
		d.db, err = d.openPebble(d.options)
		return err
	}
	options := d.options.Clone()
	options.ReadOnly = true
	if d.db, err = d.openPebble(options); errors.Is(err, pebble.ErrDBDoesNotExist) {
		return fmt.Errorf("cannot create the tables: %w", table.ErrDiskFull)
	} else if err != nil {
		return err
	}
	d.isReadOnly.Store(true)
	// measureWALBytes is only an upper bound, because it includes recycled files.
	if d.reopenIfSpaceReturned(); d.isReadOnly.Load() {
		d.log.Warn("the disk is full, so the tables are read-only until space returns")
	}
	return nil
}

// measureWALBytes ignores errors, which pebble.Open reports.
func (d *Driver) measureWALBytes() (byteCount int64) {
	names, _ := d.fs.List(d.fs.dir)
	for _, name := range names {
		if !strings.HasSuffix(name, ".log") {
			continue
		}
		if info, err := d.fs.Stat(d.fs.PathJoin(d.fs.dir, name)); err == nil {
			byteCount += info.Size()
		}
	}
	return byteCount
}

// reopenIfSpaceReturned replaces a read-only database with a writable one, if there is room to flush its memtables.
// The read-only one serves reads until the other is open.
func (d *Driver) reopenIfSpaceReturned() {
	if !d.isReadOnly.Load() || !measureDiskSpace(d.fs, d.fs.dir).hasRoom(metadataWrites, int64(d.db.Metrics().MemTable.Size)) {
		return
	}
	writable, err := d.openPebble(d.options)
	if err != nil {
		d.log.Error("cannot reopen the tables for writing", "error", err.Error())
		return
	}
	d.dbMutex.Lock()
	readOnly, snapshots := d.db, d.snapshots
	d.db, d.snapshots = writable, new(snapshotSet)
	d.dbMutex.Unlock()
	d.isReadOnly.Store(false)
	if err := errors.Join(snapshots.closeAll(), readOnly.Close()); err != nil {
		d.log.Error("cannot close the read-only tables", "error", err.Error())
	}
	d.log.Info("the tables accept writes")
}
