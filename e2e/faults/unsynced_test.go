//go:build faults

package faults

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/httpserver"
	"github.com/shortfleet/shortfleet/pkg/security/password"
	"github.com/shortfleet/shortfleet/pkg/security/urlfilter"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
	"github.com/shortfleet/shortfleet/pkg/storage/linkcache"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table/pebble"
	"github.com/shortfleet/shortfleet/services/writer"
)

// crashableWriter is the writer of `serve` on an in-memory file system that simulates power loss.
// It runs in the test process, because that file system does.
type crashableWriter struct {
	*writer.Writer
	codec  *shortcode.Codec
	disk   *vfs.MemFS
	tables *pebble.Driver
	// isPoweredOff is set before the disk is cloned, so no write is acknowledged that the clone may lack.
	isPoweredOff atomic.Bool
	restartMu    sync.RWMutex
}

func (server *crashableWriter) Handle(ctx *fasthttp.RequestCtx) {
	server.restartMu.RLock()
	defer server.restartMu.RUnlock()
	if server.Writer.Handle(ctx); server.isPoweredOff.Load() {
		ctx.Error("", http.StatusServiceUnavailable)
	}
}

func (server *crashableWriter) restartOnDisk(s *scenario, disk *vfs.MemFS) {
	server.restartMu.Lock()
	defer server.restartMu.Unlock()
	if server.tables != nil {
		s.requireNoError(server.tables.Close())
	}
	log := slog.New(slog.DiscardHandler)
	tables, err := pebble.Open(pebble.Config{Dir: "tables", FS: disk}, log)
	s.requireNoError(err)
	linkStore, err := store.Open(s.Context(), tables, clock.NewSystem(), changefeed.NewLocalPublisher(new(changefeed.Listeners)))
	s.requireNoError(err)
	s.requireNoError(linkStore.SetCodeKey(s.Context(), server.codec))
	// Each start rotates the key, so the links are in several generations.
	rotator := linkStore.NewKeyRotator(nil, log)
	_, err = rotator.StartRotation(s.Context(), false)
	s.requireNoError(err)
	s.requireNoError(rotator.AdvanceRotation(s.Context()))
	excludedWords, err := shortcode.NewWordFilter(nil)
	s.requireNoError(err)
	replica := metadata.NewReplica(linkStore, clock.NewSystem(), true)
	s.requireNoError(replica.Reload(s.Context()))
	urlFilter, err := urlfilter.New(urlfilter.Config{}, log)
	s.requireNoError(err)
	server.disk, server.tables, server.Writer = disk, tables,
		writer.New(writer.Config{BaseURL: "http://localhost", AdminKey: s.apiKey}, writer.Dependencies{
			Store: linkStore, Metadata: replica, ChangeFeed: changefeed.NoPeers{}, Clock: clock.NewSystem(),
			Codec: server.codec, Keyring: linkStore.Keyring(), KeyRotator: rotator, ExcludedWords: excludedWords,
			RemoteCache: linkcache.NoRemoteCache{}, URLFilter: urlFilter,
			IDs:       idrange.NewPool(linkStore.Ledger(), idrange.TableCounter{Tables: tables}, log),
			Passwords: password.New(), Logger: log, Metrics: prometheus.NewRegistry(),
		})
	server.isPoweredOff.Store(false)
}

func runServePowerLoss(s *scenario) {
	codec, err := shortcode.New(shortcode.GenerateKey())
	s.requireNoError(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.requireNoError(err)
	server := &crashableWriter{codec: codec}
	s.apiKey, s.writers, s.history.MaxStaleness = shortcode.GenerateKey(), []string{"http://" + listener.Addr().String()}, 0
	server.restartOnDisk(s, vfs.NewCrashableMem())
	ctx, cancel := context.WithCancel(context.Background())
	serveErr := make(chan error, 1)
	go func() {
		serveErr <- httpserver.Serve(ctx, httpserver.Config{}, listener, server, slog.New(slog.DiscardHandler))
	}()
	s.Cleanup(func() {
		cancel()
		s.requireNoError(<-serveErr)
		s.requireNoError(server.tables.Close())
	})

	stop := s.startHeavyWriteTraffic()
	for range 10 {
		s.waitForCreates(5)
		s.sleepWithJitter(20 * time.Millisecond)
		s.injectFault("power loss", func() {
			server.isPoweredOff.Store(true)
			server.restartOnDisk(s, server.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: pickRandom(s.random, []int{0, 0, 50}), RNG: s.random}))
		})
	}
	stop()
	s.auditLinks()
}
