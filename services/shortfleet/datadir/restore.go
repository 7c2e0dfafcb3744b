package datadir

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/klauspost/compress/gzip"

	"github.com/shortfleet/shortfleet/pkg/storage/table/pebble"
)

const (
	// temporaryPrefix starts the names of temporary directories. They are inside the data directory, because a rename cannot cross file systems.
	temporaryPrefix = ".work-"
	// maxTrailingBytes bounds the data that is read between the end of the tar archive and the gzip checksum.
	maxTrailingBytes = 1 << 20
)

func isTemporary(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), temporaryPrefix) }

// RemoveTemporaryFiles deletes the directories left by an interrupted restore, or by a killed backup of an earlier release.
// The caller must have the tables open, so that it holds their lock.
func RemoveTemporaryFiles(dir string) error { return removeTemporaryFilesExcept(dir, "") }

func removeTemporaryFilesExcept(dir, keptName string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if isTemporary(entry) && entry.Name() != keptName {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// hasUnfinishedRestore reports whether entries are those of a data directory between the first step of a restore,
// which creates a temporary directory, and its last, which moves the tables out of it.
func hasUnfinishedRestore(entries []fs.DirEntry) bool {
	return slices.ContainsFunc(entries, isTemporary) && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == TablesDirectory })
}

// CheckRestoreComplete returns an error if a restore into dir is running or was interrupted. dir may be absent.
func CheckRestoreComplete(dir string) error {
	// The caller reports an unreadable directory when it opens the tables.
	if entries, _ := os.ReadDir(dir); hasUnfinishedRestore(entries) {
		return fmt.Errorf("a restore into %s was interrupted or is still running: run `shortfleet restore` again, or empty the directory to start with no links", dir)
	}
	return nil
}

// RestoreBackup extracts backup into dir, which must be empty, absent, or left by an interrupted restore.
// If backup is invalid, an empty directory stays empty, and an interrupted restore stays unfinished.
func RestoreBackup(dir string, backup io.Reader) (err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	directory, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer func() { _ = directory.Close() }()
	// A file system without locks returns another error, and is used unlocked.
	if err := syscall.Flock(int(directory.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return fmt.Errorf("another restore into %s is running", dir)
	}
	isRetry, err := checkRestoreTarget(dir)
	if err != nil {
		return err
	}
	temporaryDir, err := os.MkdirTemp(dir, temporaryPrefix)
	if err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, os.RemoveAll(filepath.Join(temporaryDir, TablesDirectory))); err == nil || !isRetry {
			err = errors.Join(err, os.RemoveAll(temporaryDir))
		}
	}()
	if err := directory.Sync(); err != nil {
		return err
	}
	if err := removeTemporaryFilesExcept(dir, filepath.Base(temporaryDir)); err != nil {
		return err
	}
	if err := extractBackup(temporaryDir, backup); err != nil {
		if _, isFileSystemError := errors.AsType[*fs.PathError](err); isFileSystemError && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("restore into %s: %w", dir, err)
		}
		return fmt.Errorf("this is not a whole shortfleet backup: %w", err)
	}
	// The admin.key in a backup of an earlier release is not restored: everyone who has the backup knows it.
	for _, name := range []string{CodeKeyFile, TablesDirectory} {
		if err := os.Rename(filepath.Join(temporaryDir, name), filepath.Join(dir, name)); err != nil {
			return err
		}
		if err := directory.Sync(); err != nil {
			return err
		}
	}
	return nil
}

// checkRestoreTarget returns an error unless dir is empty, or holds only what an interrupted restore left.
func checkRestoreTarget(dir string) (isRetry bool, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return false, err
	}
	isRetry = hasUnfinishedRestore(entries)
	for _, entry := range entries {
		isLeftover := isRetry && (isTemporary(entry) || entry.Name() == CodeKeyFile)
		// The root of a new volume has a lost+found.
		if !isLeftover && entry.Name() != "lost+found" {
			return false, fmt.Errorf("%s is not empty: it contains %s. Restore requires an empty directory, so that it overwrites nothing", dir, entry.Name())
		}
	}
	return isRetry, nil
}

// extractBackup imports the row chunks of backup into dir's tables, and writes every other entry as a file.
// A backup of an earlier release has no chunks: it holds Pebble's own files.
func extractBackup(dir string, backup io.Reader) (err error) {
	decompressed, err := gzip.NewReader(backup)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	importer := pebble.NewImporter(filepath.Join(dir, TablesDirectory))
	defer func() { err = errors.Join(err, importer.Close()) }()
	for archive := tar.NewReader(decompressed); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		switch {
		case err != nil:
		case !filepath.IsLocal(header.Name):
			// root would reject this path too, but with an error that RestoreBackup attributes to the file system.
			err = fmt.Errorf("it contains the non-local path %q", header.Name)
		case header.Typeflag != tar.TypeReg:
		case strings.HasPrefix(header.Name, chunkPrefix):
			err = importer.ImportChunk(archive)
		default:
			err = extractFile(root, filepath.Clean(header.Name), archive)
		}
		if err != nil {
			return err
		}
	}
	// gzip verifies its checksum only at the end of the stream, after the archive's last entry.
	if _, err := io.CopyN(io.Discard, decompressed, maxTrailingBytes); err == nil {
		return fmt.Errorf("%d bytes or more follow the end of the archive", maxTrailingBytes)
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	// These calls also fail if the backup lacks either entry.
	if err := syncPath(root, CodeKeyFile); err != nil {
		return err
	}
	if err := syncPath(root, TablesDirectory); err != nil || importer.HasRows() {
		return err
	}
	// An earlier release copied Pebble's files without verifying them.
	return pebble.VerifyTables(filepath.Join(dir, TablesDirectory))
}

func extractFile(root *os.Root, name string, content io.Reader) (err error) {
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	return file.Sync()
}
