package datadir

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/pebble"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func requireErrorContains(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Fatalf("error = %v, expected one with %q", err, expected)
	}
}

func openTables(t *testing.T, dir string) *pebble.Driver {
	t.Helper()
	tables, err := pebble.Open(pebble.Config{Dir: filepath.Join(dir, TablesDirectory)}, slog.New(slog.DiscardHandler))
	requireNoError(t, err)
	return tables
}

// createBackup returns a data directory whose rows are in an sstable, and a backup of it.
func createBackup(t *testing.T) (dir string, backup []byte) {
	t.Helper()
	dir = t.TempDir()
	requireNoError(t, WriteFile(dir, CodeKeyFile, "key"))
	var puts []table.Put
	for i := range 1000 {
		puts = append(puts, table.Put{Table: table.ClickLog, Partition: strconv.Itoa(i), Value: []byte(rand.Text()), WriteTimestamp: 1})
	}
	tables := openTables(t, dir)
	requireNoError(t, errors.Join(tables.Put(t.Context(), puts...), tables.Close()))
	tables = openTables(t, dir)
	var output bytes.Buffer
	keepRow := func(_ table.Key, value []byte, _ func(table.Key) ([]byte, error)) ([]byte, error) { return value, nil }
	requireNoError(t, errors.Join(WriteBackup(dir, tables, keepRow, &output), tables.Close()))
	return dir, output.Bytes()
}

func TestRestoreRejectsACorruptArchive(t *testing.T) {
	_, backup := createBackup(t)
	// The first 10 bytes are gzip's header, which its checksum does not cover.
	for offset := 20; offset < len(backup); offset += len(backup) / 20 {
		corrupt := bytes.Clone(backup)
		corrupt[offset] ^= 0xff
		requireErrorContains(t, RestoreBackup(t.TempDir(), bytes.NewReader(corrupt)), "not a whole")
	}
}

func TestRestoreRejectsAnEarlierBackupWithACorruptBlock(t *testing.T) {
	dir, _ := createBackup(t)
	paths, err := filepath.Glob(filepath.Join(dir, TablesDirectory, "*.sst"))
	requireNoError(t, err)
	content, err := os.ReadFile(paths[0])
	requireNoError(t, err)
	content[len(content)/2]++
	requireNoError(t, os.WriteFile(paths[0], content, 0o600))
	var backup bytes.Buffer
	compressed := gzip.NewWriter(&backup)
	archive := tar.NewWriter(compressed)
	requireNoError(t, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), compressed.Close()))
	requireErrorContains(t, RestoreBackup(t.TempDir(), &backup), "checksum mismatch")
}

func TestInterruptedRestoreStaysUnfinishedUntilARetrySucceeds(t *testing.T) {
	_, backup := createBackup(t)
	// This is the state between the two renames.
	dir := t.TempDir()
	requireNoError(t, os.MkdirAll(filepath.Join(dir, temporaryPrefix+"1", TablesDirectory), 0o700))
	requireNoError(t, WriteFile(dir, CodeKeyFile, "key of another backup"))
	requireErrorContains(t, CheckRestoreComplete(dir), "interrupted")
	requireErrorContains(t, RestoreBackup(dir, bytes.NewReader(backup[:len(backup)/2])), "not a whole")
	requireErrorContains(t, CheckRestoreComplete(dir), "interrupted")

	requireNoError(t, RestoreBackup(dir, bytes.NewReader(backup)))
	requireNoError(t, CheckRestoreComplete(dir))
	entries, _ := os.ReadDir(dir)
	if key, _ := ReadFile(dir, CodeKeyFile); key != "key" || len(entries) != 2 {
		t.Errorf("the code key is %q and the entries are %v; expected only the backup's key and tables", key, entries)
	}
	tables := openTables(t, dir)
	values, err := tables.Get(t.Context(), table.Key{Table: table.ClickLog, Partition: "999"})
	if requireNoError(t, errors.Join(err, tables.Close())); values[0] == nil {
		t.Error("a row of the click log was not restored")
	}

	// A temporary directory beside complete tables does not make them replaceable.
	requireNoError(t, os.Mkdir(filepath.Join(dir, temporaryPrefix+"2"), 0o700))
	requireNoError(t, CheckRestoreComplete(dir))
	requireErrorContains(t, RestoreBackup(dir, bytes.NewReader(backup)), "not empty")
}

func TestConcurrentRestoreIsRejected(t *testing.T) {
	_, backup := createBackup(t)
	dir, firstErr := t.TempDir(), make(chan error)
	reader, writer := io.Pipe()
	go func() { firstErr <- RestoreBackup(dir, reader) }()
	_, err := writer.Write(backup[:1])
	requireNoError(t, err)
	requireErrorContains(t, RestoreBackup(dir, bytes.NewReader(backup)), "another restore")
	_, err = writer.Write(backup[1:])
	requireNoError(t, errors.Join(err, writer.Close(), <-firstErr))
}
