// Command shortfleet is the whole product: every server role, and the client commands.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/shortfleet/shortfleet/services/shortfleet/cli"
)

// release is set by the linker in release builds.
var release string //nolint:gochecknoglobals // The linker can set nothing else.

type commands struct {
	Serve      serveCommand      `cmd:"" group:"Servers" help:"Run everything in one process, with no set-up."`
	Redirector redirectorCommand `cmd:"" group:"Servers" help:"Run a fleet's edge, which serves redirects."`
	Writer     writerCommand     `cmd:"" group:"Servers" help:"Run a fleet's API and console."`
	Aggregator aggregatorCommand `cmd:"" group:"Servers" help:"Run a fleet's click counter."`
	Migrate    migrateCommand    `cmd:"" group:"Servers" help:"Create any missing part of a fleet's keyspace and topic. Safe to repeat."`
	EdgeKey    edgeKeyCommand    `cmd:"" group:"Servers" help:"Print the key of a fleet's edges and aggregators, which derives from the code key."`
	RecoverKey recoverKeyCommand `cmd:"" group:"Servers" help:"Give a stopped store a new code key, after the loss of the old one."`
	Restore    restoreCommand    `cmd:"" group:"Servers" help:"Restore a backup into an empty data directory."`

	cli.Commands `embed:""`

	Version versionCommand `cmd:"" help:"Print the version."`
}

type versionCommand struct{}

func (versionCommand) Run(k *kong.Context) error {
	_, err := fmt.Fprintln(k.Stdout, "shortfleet", getVersion())
	return err
}

func getVersion() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok {
		return info.Main.Version
	}
	return release
}

func newParser(ctx context.Context, stdout, stderr io.Writer) *kong.Kong {
	return kong.Must(new(commands),
		kong.Name("shortfleet"), kong.Description("A URL shortener: one process, or a fleet. The help of a flag names its environment variable, if it has one."),
		kong.DefaultEnvars("SHORTFLEET"), kong.BindTo(ctx, (*context.Context)(nil)), kong.Writers(stdout, stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
	)
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal terminates the process immediately.
	context.AfterFunc(ctx, stop)

	parser := newParser(ctx, os.Stdout, os.Stderr)
	cli.HandleCompletion(parser)
	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	parser.FatalIfErrorf(err)
	parser.FatalIfErrorf(command.Run())
}
