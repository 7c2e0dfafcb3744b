package main

import (
	"context"
	"fmt"
	"os"

	"github.com/alecthomas/kong"

	"github.com/shortfleet/shortfleet/services/shortfleet/datadir"
)

type restoreCommand struct {
	File string `arg:"" type:"existingfile" help:"A file that the backup command wrote, or - for standard input."`
	Data string `placeholder:"DIR" help:"The directory to restore into, which must be empty or absent. By default, shortfleet in your user data directory."`
}

func (cmd *restoreCommand) Run(ctx context.Context, k *kong.Context) error {
	dir := datadir.ResolvePath(cmd.Data)
	// A read of a pipe cannot be canceled. A restore is safe to abandon at any point, as it must be for SIGKILL.
	done := make(chan error, 1)
	go func() { done <- cmd.restoreFile(dir) }()
	select {
	case <-ctx.Done():
		return fmt.Errorf("the restore into %s was interrupted: run it again", dir)
	case err := <-done:
		if err != nil {
			return err
		}
	}
	_, err := fmt.Fprintf(k.Stderr, "Restored into %s. Start it with: shortfleet serve --data %q\nserve generates a new admin key unless --admin-key is set.\n", dir, dir)
	return err
}

func (cmd *restoreCommand) restoreFile(dir string) error {
	if cmd.File == "-" {
		return datadir.RestoreBackup(dir, os.Stdin)
	}
	file, err := os.Open(cmd.File)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return datadir.RestoreBackup(dir, file)
}
