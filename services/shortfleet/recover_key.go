package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/alecthomas/kong"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/flagtypes"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/cassandra"
	"github.com/shortfleet/shortfleet/services/shortfleet/datadir"
)

const (
	// pendingCodeKeyFile holds the new code key until the recovery is complete, so that a repeated run uses the same one.
	pendingCodeKeyFile = datadir.CodeKeyFile + ".new"
	recoveryCacheBytes = 64 << 20
)

// Yes, Force and NewCodeKey have no environment variable, so that no inherited configuration starts a recovery.
type recoverKeyCommand struct {
	Yes        bool             `env:"-" help:"Confirm that the code key is lost, that every server is stopped, and that you have a backup."`
	Force      bool             `env:"-" help:"Recover a fleet even if Cassandra cannot report whether a role is still connected."`
	Data       string           `placeholder:"DIR" help:"The data directory of serve, which gets a new code.key. By default, shortfleet in your user data directory."`
	NewCodeKey flagtypes.Secret `env:"-" placeholder:"SECRET" help:"Recover a fleet's Cassandra instead of a data directory, with this code key: 64 hex digits, or @FILE."`
	Cassandra  cassandra.Config `embed:"" prefix:"cassandra-" group:"Cassandra"`
}

func (cmd *recoverKeyCommand) Run(ctx context.Context, k *kong.Context) error {
	if !cmd.Yes {
		return errors.New("recover-key replaces a lost code key and rewrites every minted link: stop every server, take a backup, and pass --yes")
	}
	p := &process{logger: slog.New(slog.NewTextHandler(k.Stderr, nil)), metrics: prometheus.NewRegistry(), clock: clock.NewSystem()}
	if cmd.NewCodeKey != "" {
		return cmd.recoverFleet(ctx, p)
	}
	return recoverDataDirectory(ctx, p, datadir.ResolvePath(cmd.Data))
}

func (cmd *recoverKeyCommand) recoverFleet(ctx context.Context, p *process) (err error) {
	codec, err := shortcode.New(string(cmd.NewCodeKey))
	if err != nil {
		return fmt.Errorf("--new-code-key: %w", err)
	}
	// A running writer would go on minting with the lost key, and its edits could miss the links that have been moved.
	switch clientCount, err := cassandra.CountClients(ctx, cmd.Cassandra, p.logger); {
	case clientCount > 0:
		return fmt.Errorf("running processes have %d connections to keyspace %s: stop every role first", clientCount, cmd.Cassandra.Keyspace)
	case err != nil && !cmd.Force:
		return fmt.Errorf("cannot tell whether a role is running; if none is, pass --force: %w", err)
	}
	tables, err := cassandra.Open(ctx, cmd.Cassandra, p.logger)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tables.Close()) }()
	return recoverTables(ctx, p, tables, codec)
}

func recoverDataDirectory(ctx context.Context, p *process, dir string) (err error) {
	if _, err := os.Stat(filepath.Join(dir, datadir.TablesDirectory)); err != nil {
		return fmt.Errorf("--data %s has no tables; a fleet needs --new-code-key: %w", dir, err)
	}
	if _, err := datadir.ReadFile(dir, datadir.CodeKeyFile); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s exists: if it is not the key of these tables, move it away first", filepath.Join(dir, datadir.CodeKeyFile))
	}
	// This fails while serve has the tables open.
	tables, err := openTables(p, dir, recoveryCacheBytes)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tables.Close()) }()
	key, _, err := readOrCreateFile(dir, pendingCodeKeyFile, shortcode.GenerateKey())
	if err != nil {
		return err
	}
	codec, err := shortcode.New(key)
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(dir, pendingCodeKeyFile), err)
	}
	if err := recoverTables(ctx, p, tables, codec); err != nil {
		return err
	}
	return os.Rename(filepath.Join(dir, pendingCodeKeyFile), filepath.Join(dir, datadir.CodeKeyFile))
}

func recoverTables(ctx context.Context, p *process, tables table.Driver, newCodeKey *shortcode.Codec) error {
	// The records do not change, so no cache needs a change event.
	c, err := openSharedComponents(ctx, p, tables, singleProcess)
	if err != nil {
		return err
	}
	switch hasChanged, err := c.store.RecoverCodeKey(ctx, newCodeKey, p.logger); {
	case err != nil:
		return fmt.Errorf("the recovery is not complete, and the same command resumes it: %w", err)
	case hasChanged:
		p.logger.Info("the store has the new code key")
	default:
		p.logger.Info("the store already has this code key, so nothing was changed")
	}
	return nil
}
