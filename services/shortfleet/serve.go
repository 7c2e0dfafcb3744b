package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream"
	"github.com/shortfleet/shortfleet/pkg/platform/flagtypes"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
	"github.com/shortfleet/shortfleet/services/shortfleet/datadir"
	"github.com/shortfleet/shortfleet/services/writer"
)

type serveCommand struct {
	Port       portFlags        `embed:""`
	Data       string           `placeholder:"DIR" help:"Directory that holds links, statistics and keys. By default, shortfleet in your user data directory."`
	BaseURL    string           `name:"base-url" placeholder:"URL" help:"The scheme and host of short URLs, such as https://go.example.com. Needed unless --listen is loopback."`
	AdminKey   flagtypes.Secret `placeholder:"SECRET" help:"The operator's API key, or @FILE. By default one is generated, and stored in admin.key in the data directory."`
	TableMiB   uint32           `name:"table-memory" placeholder:"MIB" help:"Memory for the tables' cache and write buffers, in MiB. By default, a share of --memory."`
	Drain      time.Duration    `default:"0s" placeholder:"DURATION" help:"How long to keep serving, while reporting not ready, after SIGTERM."`
	Edge       edgeFlags        `embed:""`
	API        apiFlags         `embed:""`
	Aggregator aggregatorFlags  `embed:""`
	Process    processFlags     `embed:""`
}

func (cmd *serveCommand) Run(ctx context.Context, k *kong.Context) error {
	return cmd.Process.runProcess(ctx, getServeMemoryShares(), func(p *process) error { return cmd.wireProcess(ctx, p, k.Stdout) })
}

func (cmd *serveCommand) wireProcess(ctx context.Context, p *process, stdout io.Writer) error {
	dir := datadir.ResolvePath(cmd.Data)
	port, err := cmd.Port.openPort(ctx, p, cmd.Drain)
	if err != nil {
		return err
	}
	cfg, localURL, err := cmd.resolveURLs(port)
	if err != nil {
		return err
	}
	tables, err := openTables(p, dir, p.memory.allocateShare(p.memory.shares.tables, cmd.TableMiB))
	if err != nil {
		return err
	}
	if err := p.serveOps(ctx, cmd.Process.OpsListen); err != nil {
		return err
	}
	c, err := openSharedComponents(ctx, p, tables, singleProcess)
	if err != nil {
		return err
	}
	coder, err := openCodeKey(ctx, c.store, dir)
	if err != nil {
		return err
	}
	if cfg.AdminKey = string(cmd.AdminKey); cfg.AdminKey == "" {
		if cfg.AdminKey, _, err = readOrCreateFile(dir, datadir.AdminKeyFile, "sf_admin_"+rand.Text()); err != nil {
			return err
		}
	}
	cfg.Backup = func(out io.Writer) error { return datadir.WriteBackup(dir, tables, c.store.FilterBackupRow, out) }

	c.addMetadataReplica(true)
	stream, err := clickstream.OpenStoredLog(ctx, c.store, p.logger)
	if err != nil {
		return err
	}
	if err := c.metadata.Reload(ctx); err != nil {
		return err
	}
	if err := cmd.Aggregator.wireAggregator(c, stream); err != nil {
		return err
	}
	edge, err := cmd.Edge.wireRedirector(c, stream, 1)
	if err != nil {
		return err
	}
	cfg.HasCountrySource = func(context.Context) (bool, error) { return cmd.Edge.Visitors.HasCountrySource(), nil }
	rotator := c.store.NewKeyRotator(nil, p.logger)
	api, err := cmd.API.wireWriter(c, cfg, coder, rotator, idrange.TableCounter{Tables: tables})
	if err != nil {
		return err
	}
	rotator.PrepareMinting(ctx)
	// A full disk must not keep redirects from starting.
	if err := api.RegisterDefaultHost(ctx); err != nil {
		p.logger.Warn("cannot store the host of --base-url", "error", err)
	}
	port.addServer(p, sharedPortHandler{edge: edge, api: api, isConsoleHome: cmd.BaseURL == "" && cmd.Edge.Redirector.HomeURL == "", metadata: c.metadata})

	// Client commands find the server by this file. It is optional, so a full disk is not an error.
	if err := datadir.WriteFile(dir, datadir.AddressFile, localURL); err != nil {
		p.logger.Warn("client commands will need SHORTFLEET_URL", "error", err)
	} else {
		p.addCloser(func() error { return os.RemoveAll(filepath.Join(dir, datadir.AddressFile)) })
	}
	return cmd.printBanner(stdout, cfg, dir, localURL)
}

// resolveURLs returns the configuration with the base URL, and the URL at which this machine reaches the server.
func (cmd *serveCommand) resolveURLs(port publicPort) (cfg writer.Config, localURL string, err error) {
	addr, _ := port.Addr().(*net.TCPAddr)
	reachableAddr, scheme := *addr, "http://"
	if addr.IP.IsUnspecified() {
		reachableAddr.IP = net.IPv4(127, 0, 0, 1)
	}
	if port.cfg.TLS != nil {
		scheme = "https://"
	}
	if localURL = scheme + reachableAddr.String(); cmd.BaseURL == "" {
		if !addr.IP.IsLoopback() {
			return cfg, "", fmt.Errorf("--base-url is needed with --listen %s, to set the scheme and host of short URLs", cmd.Port.Listen)
		}
		cfg.SignInToken = rand.Text()
	}
	if cfg.BaseURL, err = parseBaseURL(cmp.Or(cmd.BaseURL, localURL)); port.cfg.TLS != nil {
		// The certificate is for the public name.
		localURL = cfg.BaseURL
	}
	return cfg, localURL, err
}

func (cmd *serveCommand) printBanner(stdout io.Writer, cfg writer.Config, dir, localURL string) error {
	console, keyLocation, key := localURL+"/console", "from --admin-key", "$SHORTFLEET_ADMIN_KEY"
	if cfg.SignInToken != "" {
		console += "#token=" + cfg.SignInToken
	}
	if cmd.AdminKey == "" {
		keyLocation = filepath.Join(dir, datadir.AdminKeyFile)
		key = "$(cat '" + strings.ReplaceAll(keyLocation, "'", `'\''`) + "')"
	}
	_, err := fmt.Fprintf(stdout, `shortfleet is listening on %s

  Console    %s
  Admin key  %s
  Data       %s

Create a link:

  curl %s/shorten -H "Authorization: Bearer %s" -d '{"url":"https://example.com/"}'

`, localURL, console, keyLocation, dir, localURL, key)
	return err
}
