package pebble

import (
	"math"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// The reserve is the free space below which creates and edits are rejected: maxReserveBytes, or a quarter of a small volume.
const maxReserveBytes = 256 << 20

// writeClass is the divisor of the reserve that gives the free space which a kind of write leaves to the classes after it.
type writeClass int64

const (
	growthWrites writeClass = 1
	clickWrites  writeClass = 4
	// removalWrites are deletes and their purge queue entries, compactions and the counters of max_clicks.
	// They include the event log, because a delete is acknowledged only with its event.
	removalWrites writeClass = 8
	// metadataWrites include key revocations, blocks, tag overrides and the checkpoints of jobs.
	metadataWrites writeClass = 64
)

func classifyTable(tableID table.ID) writeClass {
	switch tableID {
	case table.Metadata, table.Jobs:
		return metadataWrites
	case table.ClickCounters, table.PurgeQueue, table.Events:
		return removalWrites
	case table.ClickLog, table.Rollups, table.RollupBlocks, table.RollupDays, table.Meta:
		return clickWrites
	default:
		return growthWrites
	}
}

// DiskSpace is a measurement of the volume that holds the tables.
type DiskSpace struct {
	AvailableBytes, TotalBytes int64
}

// measureDiskSpace reports unlimited space for a file system that cannot be measured.
func measureDiskSpace(fs vfs.FS, dir string) DiskSpace {
	usage, err := fs.GetDiskUsage(dir)
	if err != nil || usage.TotalBytes == 0 {
		return DiskSpace{AvailableBytes: math.MaxInt64, TotalBytes: math.MaxInt64}
	}
	return DiskSpace{AvailableBytes: int64(min(usage.AvailBytes, math.MaxInt64)), TotalBytes: int64(min(usage.TotalBytes, math.MaxInt64))}
}

// ReserveBytes returns the free space below which creates and edits are rejected.
func (s DiskSpace) ReserveBytes() int64 { return min(maxReserveBytes, s.TotalBytes/4) }

// hasRoom reports whether byteCount more bytes leave the free space that class must leave.
func (s DiskSpace) hasRoom(class writeClass, byteCount int64) bool {
	return s.AvailableBytes-byteCount >= s.ReserveBytes()/int64(class)
}

// admitsPuts reports whether there is room for all of puts.
func (s DiskSpace) admitsPuts(puts []table.Put) bool {
	class := metadataWrites
	for i := range puts {
		class = min(class, classifyTable(puts[i].Table))
	}
	return s.hasRoom(class, estimateBatchBytes(puts))
}

// MeasureDiskSpace returns the space that writes can use. None is available while the database
// is read-only or a file operation waits for space, whatever the file system reports: a quota is not part of its report.
func (d *Driver) MeasureDiskSpace() DiskSpace {
	space := measureDiskSpace(d.fs, d.fs.dir)
	if d.isReadOnly.Load() || d.fs.waitingCount.Load() > 0 {
		space.AvailableBytes = 0
	}
	return space
}

func (d *Driver) admitsCAS(space DiskSpace, operation table.CAS) bool {
	byteCount := int64(len(operation.NewValue))
	if space.hasRoom(classifyTable(operation.Table), byteCount) {
		return true
	}
	return space.hasRoom(removalWrites, byteCount) && (operation.NewValue == nil || d.isRemoval != nil && d.isRemoval(operation))
}
