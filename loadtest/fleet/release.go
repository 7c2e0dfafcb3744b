package fleet

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// format1Commit is the last release with store format 1.
const format1Commit = "2592742"

// ExtractFormat1Release writes the files of the last format 1 release into dir. The working directory must be inside the repository.
func ExtractFormat1Release(ctx context.Context, dir string) error {
	output, err := newCommand(ctx, nil, "git", "rev-parse", "--show-toplevel").Output()
	if err != nil {
		return fmt.Errorf("the upgrade tests need git and a clone of the repository: %w", err)
	}
	root, archive := strings.TrimSpace(string(output)), filepath.Join(dir, "release.tar")
	if err := runCommand(ctx, nil, "git", "-C", root, "archive", "--output", archive, format1Commit); err != nil {
		return fmt.Errorf("the upgrade tests need commit %s; in a shallow clone, run `git fetch --unshallow`: %w", format1Commit, err)
	}
	return runCommand(ctx, nil, "tar", "-C", dir, "-xf", archive)
}

// BuildFormat1Binary returns the path of the last format 1 release's executable. It builds that once, in the cache directory.
func BuildFormat1Binary(ctx context.Context) (string, error) {
	binary := filepath.Join(getCacheDirectory(), "shortfleet-"+format1Commit)
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	if err := os.MkdirAll(getCacheDirectory(), 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(getCacheDirectory(), "release-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := ExtractFormat1Release(ctx, dir); err != nil {
		return "", err
	}
	output := filepath.Join(dir, "executable")
	if err := runCommand(ctx, []string{"CGO_ENABLED=0", "GOWORK=off"}, "go", "build", "-C", dir, "-buildvcs=false", "-o", output, "./services/shortfleet"); err != nil {
		return "", err
	}
	return binary, os.Rename(output, binary)
}
