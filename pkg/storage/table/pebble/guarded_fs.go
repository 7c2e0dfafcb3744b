package pebble

import (
	"errors"
	"io"
	"io/fs"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	spaceRetryInterval = 100 * time.Millisecond
	// compactionRetryDelay precedes the failure of a compaction for lack of space, because Pebble retries it with no delay.
	compactionRetryDelay = time.Second
	// A compaction measures the free space after each compactionCheckBytes that it writes.
	compactionCheckBytes = 256 << 10
	// compactionCategory is the category with which Pebble creates the output files of a compaction.
	compactionCategory vfs.DiskWriteCategory = "pebble-compaction"
)

// guardedFS keeps a full disk from terminating the process. Pebble panics if it cannot write its WAL or its manifest,
// and retries a failed flush in a busy loop, so those operations wait for space instead of failing.
// A compaction fails instead, which frees its partial output.
type guardedFS struct {
	vfs.FS
	dir    string
	onWait func(elapsed time.Duration)
	// waitingCount is the number of operations that wait for space.
	waitingCount atomic.Int64
	// lock is taken by the first open of the database and released by releaseLock, so that it is held across a reopen.
	lock io.Closer
}

func isOutOfSpace(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// retryUntilSpace repeats operation for as long as it fails for lack of space.
func (g *guardedFS) retryUntilSpace(operation func() error) error {
	err := operation()
	if !isOutOfSpace(err) {
		return err
	}
	g.waitingCount.Add(1)
	defer g.waitingCount.Add(-1)
	for start := time.Now(); isOutOfSpace(err); err = operation() {
		if g.onWait != nil {
			g.onWait(time.Since(start))
		}
		time.Sleep(spaceRetryInterval)
	}
	return err
}

func (g *guardedFS) openWithRetry(openFile func() (vfs.File, error)) (vfs.File, error) {
	var file vfs.File
	err := g.retryUntilSpace(func() (err error) {
		file, err = openFile()
		return err
	})
	if err != nil {
		return nil, err
	}
	return waitingFile{file, g}, nil
}

func (g *guardedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if category != compactionCategory {
		return g.openWithRetry(func() (vfs.File, error) { return g.FS.Create(name, category) })
	}
	if err := g.checkCompactionSpace(); err != nil {
		return nil, delayCompactionFailure(err)
	}
	file, err := g.FS.Create(name, category)
	if err != nil {
		return nil, delayCompactionFailure(err)
	}
	return &compactionFile{File: file, fs: g}, nil
}

func (g *guardedFS) ReuseForWrite(oldName, newName string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return g.openWithRetry(func() (vfs.File, error) { return g.FS.ReuseForWrite(oldName, newName, category) })
}

func (g *guardedFS) Rename(oldName, newName string) error {
	return g.retryUntilSpace(func() error { return g.FS.Rename(oldName, newName) })
}

func (g *guardedFS) Lock(name string) (_ io.Closer, err error) {
	if g.lock == nil {
		g.lock, err = g.FS.Lock(name)
	}
	return io.NopCloser(nil), err
}

func (g *guardedFS) releaseLock() error {
	if g.lock == nil {
		return nil
	}
	return g.lock.Close()
}

func (g *guardedFS) checkCompactionSpace() error {
	if !measureDiskSpace(g, g.dir).hasRoom(removalWrites, compactionCheckBytes) {
		return &fs.PathError{Op: "compact", Path: g.dir, Err: syscall.ENOSPC}
	}
	return nil
}

func delayCompactionFailure(err error) error {
	if err != nil {
		time.Sleep(compactionRetryDelay)
	}
	return err
}

// waitingFile is a file whose writes wait for space.
type waitingFile struct {
	vfs.File
	fs *guardedFS
}

func (f waitingFile) Write(data []byte) (writtenBytes int, err error) {
	err = f.fs.retryUntilSpace(func() error {
		n, err := f.File.Write(data[writtenBytes:])
		writtenBytes += n
		return err
	})
	return writtenBytes, err
}

// Preallocate is an optimization, so it does not use the reserve.
func (f waitingFile) Preallocate(offset, length int64) error {
	if !measureDiskSpace(f.fs, f.fs.dir).hasRoom(growthWrites, length) {
		return nil
	}
	return f.File.Preallocate(offset, length)
}

// compactionFile is a file whose writes fail before they use the space that metadataWrites need.
type compactionFile struct {
	vfs.File
	fs             *guardedFS
	uncheckedBytes int
}

func (f *compactionFile) Write(data []byte) (int, error) {
	if f.uncheckedBytes += len(data); f.uncheckedBytes >= compactionCheckBytes {
		f.uncheckedBytes = 0
		if err := f.fs.checkCompactionSpace(); err != nil {
			return 0, delayCompactionFailure(err)
		}
	}
	n, err := f.File.Write(data)
	return n, delayCompactionFailure(err)
}
