package main

import (
	"context"
	"fmt"

	"github.com/alecthomas/kong"

	"github.com/shortfleet/shortfleet/pkg/platform/flagtypes"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
)

// codeKeyFlag is the key of a fleet's writers.
type codeKeyFlag struct {
	CodeKey flagtypes.Secret `required:"" placeholder:"SECRET" help:"The store's secret: 64 hex digits, or @FILE. Every other key derives from it or is encrypted with it."`
}

type edgeKeyCommand struct {
	Key codeKeyFlag `embed:""`
}

func (cmd *edgeKeyCommand) Run(k *kong.Context) error {
	codec, err := shortcode.New(string(cmd.Key.CodeKey))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(k.Stdout, codec.DeriveEdgeKey().Encode())
	return err
}

// edgeKeyFlag is the key of a fleet's edges and aggregators.
type edgeKeyFlag struct {
	EdgeKey flagtypes.Secret `required:"" placeholder:"SECRET" help:"The output of 'shortfleet edge-key', or @FILE. Without it, the process cannot find a minted link."`
}

// validateFormat reports a malformed key before any back end is contacted.
func (f edgeKeyFlag) validateFormat() error {
	if _, err := shortcode.ParseEdgeKey(string(f.EdgeKey)); err != nil {
		return fmt.Errorf("--edge-key: %w", err)
	}
	return nil
}

func (f edgeKeyFlag) applyEdgeKey(ctx context.Context, c *sharedComponents) error {
	edgeKey, err := shortcode.ParseEdgeKey(string(f.EdgeKey))
	if err != nil {
		return err
	}
	return retryUntilAvailable(ctx, c.logger, "Cassandra", func(ctx context.Context) error { return c.store.SetEdgeKey(ctx, edgeKey) })
}
