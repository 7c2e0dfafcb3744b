package main

import (
	"context"
	"net"
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/httpserver"
)

// portFlags are the flags of a public port.
type portFlags struct {
	Listen  string `default:"127.0.0.1:8080" placeholder:"HOST:PORT" help:"Address to listen on."`
	TLSCert string `name:"tls-cert" and:"tls" placeholder:"FILE" help:"PEM certificate chain, to serve HTTPS. A renewed file is loaded without a restart."`
	TLSKey  string `name:"tls-key" and:"tls" placeholder:"FILE" help:"PEM key of that certificate."`
}

// publicPort is a public port that is open but has no server yet.
type publicPort struct {
	net.Listener
	cfg httpserver.Config
}

func (f portFlags) openPort(ctx context.Context, p *process, drain time.Duration) (opened publicPort, err error) {
	opened.cfg = httpserver.Config{DrainDelay: drain, MemoryBytes: p.memory.allocateShare(p.memory.shares.connections, 0), Metrics: p.metrics}
	if f.TLSCert != "" {
		if opened.cfg.TLS, err = httpserver.LoadTLSConfig(f.TLSCert, f.TLSKey, p.logger); err != nil {
			return opened, err
		}
	}
	opened.Listener, err = p.listenTCP(ctx, "--listen", f.Listen)
	return opened, err
}

// addServer must be called after every other component is added, so that the server is the first to stop.
func (port publicPort) addServer(p *process, handler httpserver.Handler) {
	p.addComponents(func(ctx context.Context) error {
		return httpserver.Serve(ctx, port.cfg, port.Listener, handler, p.logger)
	})
}
