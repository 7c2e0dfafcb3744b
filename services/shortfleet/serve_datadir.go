package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"github.com/shortfleet/shortfleet/pkg/platform/httpserver"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table/pebble"
	"github.com/shortfleet/shortfleet/services/shortfleet/datadir"
)

const (
	// maxDiskWait is how long a start or a shutdown waits for disk space.
	maxDiskWait = 2 * time.Second
	// maxTableFiles bounds the open sstables, because their readers take memory too.
	maxTableFiles = 1000
)

func openTables(p *process, dir string, memory int64) (*pebble.Driver, error) {
	if err := datadir.CheckRestoreComplete(dir); err != nil {
		return nil, err
	}
	// The tables contain every target, so their directory is private whatever the mode of an existing data directory.
	path := filepath.Join(dir, datadir.TablesDirectory)
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("--data: %w", err)
	}
	tables, err := pebble.Open(pebble.Config{
		Dir: path, CacheBytes: memory, Now: p.clock.WallTime, IsRemoval: store.IsLinkRemoval, OnDiskWait: newDiskWaitHandler(p, dir),
		// Pebble panics if it cannot create a WAL file, so half of the descriptors stay free for that, iterators and the scan hook.
		MaxOpenFiles: min(max(httpserver.CountAvailableFiles()/2, 1), maxTableFiles),
	}, p.logger)
	if err != nil {
		return nil, fmt.Errorf("cannot open the data directory %s: %w", dir, err)
	}
	p.addCloser(tables.Close)
	p.addComponents(tables.Run)
	registerDiskMetrics(p.metrics, tables)
	return tables, datadir.RemoveTemporaryFiles(dir)
}

// newDiskWaitHandler returns the pebble.Config.OnDiskWait of p. While p serves requests, a write waits for as long as
// the disk is full. The write cannot be canceled, so p exits if it is starting or stopping. No acknowledged write is lost.
func newDiskWaitHandler(p *process, dir string) func(time.Duration) {
	logLimiter := &rate.Sometimes{Interval: time.Minute}
	return func(elapsed time.Duration) {
		if elapsed >= maxDiskWait && !p.isReady.Load() {
			p.logger.Error("exiting, because the disk is full and a write cannot complete", "data", dir)
			os.Exit(1)
		}
		logLimiter.Do(func() { p.logger.Error("the disk is full, and a write waits for space", "data", dir) })
	}
}

func registerDiskMetrics(metrics prometheus.Registerer, tables *pebble.Driver) {
	metrics.MustRegister(
		prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "shortfleet_disk_corrupt_reads_total", Help: "Reads of a corrupt block of the tables."},
			func() float64 { return float64(tables.CorruptReadCount()) }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "shortfleet_disk_available_bytes", Help: "Disk space that writes to the tables can use."},
			func() float64 { return float64(tables.MeasureDiskSpace().AvailableBytes) }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "shortfleet_disk_reserve_bytes", Help: "Available disk space below which creates and edits are rejected."},
			func() float64 { return float64(tables.MeasureDiskSpace().ReserveBytes()) }),
	)
}

// readOrCreateFile returns the text of a file in the data directory. If the file does not exist, it is created with initialText.
func readOrCreateFile(dir, name, initialText string) (text string, isCreated bool, err error) {
	if text, err = datadir.ReadFile(dir, name); errors.Is(err, fs.ErrNotExist) {
		return initialText, true, datadir.WriteFile(dir, name, initialText)
	}
	return text, false, err
}

func openCodeKey(ctx context.Context, s *store.Store, dir string) (*shortcode.Codec, error) {
	key, isCreated, err := readOrCreateFile(dir, datadir.CodeKeyFile, shortcode.GenerateKey())
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, datadir.CodeKeyFile)
	coder, err := shortcode.New(key)
	if err == nil {
		err = s.SetCodeKey(ctx, coder)
	}
	if isCreated && errors.Is(err, store.ErrWrongCodeKey) {
		return nil, errors.Join(fmt.Errorf("%s is missing: restore the file that belongs with these tables, "+
			"or run `shortfleet recover-key` if it is lost", path), os.Remove(path))
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return coder, nil
}
