package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/pprof"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/shortfleet/shortfleet/pkg/platform/httpserver"
)

// serveOps starts immediately, so that a process that waits for a back end is alive but not ready.
func (p *process) serveOps(ctx context.Context, address string) error {
	ln, err := p.listenTCP(ctx, "--ops-listen", address)
	if err != nil {
		return err
	}
	promauto.With(p.metrics).NewGaugeFunc(prometheus.GaugeOpts{Name: "shortfleet_ready", Help: "1 while /readyz returns 200."}, func() float64 {
		if p.isReady.Load() {
			return 1
		}
		return 0
	})
	mux := http.NewServeMux()
	mux.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "alive") })
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !p.isReady.Load() {
			http.Error(w, "starting or stopping", http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ready")
	})
	mux.Handle("/metrics", promhttp.HandlerFor(p.metrics, promhttp.HandlerOpts{DisableCompression: true}))
	// There is no /debug/pprof/cmdline: arguments can contain keys.
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	p.addCloser(httpserver.StartOpsServer(ln, mux, p.metrics))
	return nil
}
