package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
)

// importInput is the file of an import, which can be scanned once before it is imported.
type importInput struct {
	reader  *linkfile.Reader
	path    string
	options linkfile.Options
	// recording receives what is read from a pipe. It is nil for a regular file, which can be opened again, and after stopRecording.
	recording io.Writer
	// prefix is the recording until a scan starts.
	prefix bytes.Buffer
	spool  *temporaryFile
}

func openImportInput(path string, file io.Reader, options linkfile.Options) (input *importInput, err error) {
	input = &importInput{path: path, options: options}
	if !isRegularFile(path) {
		input.recording = &input.prefix
	}
	input.reader, err = linkfile.NewReader(io.TeeReader(file, input), options)
	return input, err
}

func isRegularFile(path string) bool {
	info, err := os.Lstat(path)
	return path != "-" && err == nil && info.Mode().IsRegular()
}

// Write records data that was read.
func (in *importInput) Write(data []byte) (int, error) {
	if in.recording == nil {
		return len(data), nil
	}
	return in.recording.Write(data)
}

func (in *importInput) stopRecording() { in.recording, in.prefix = nil, bytes.Buffer{} }

// scanRecords passes a reader of the whole input to scan, which must read it to its end. Afterwards in.reader is still unread.
func (in *importInput) scanRecords(scan func(*linkfile.Reader) error) error {
	if in.recording != nil {
		return in.scanPipe(scan)
	}
	file, err := os.Open(in.path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	reader, err := linkfile.NewReader(file, in.options)
	if err != nil {
		return err
	}
	return errors.Join(scan(reader), reader.Close())
}

func (in *importInput) scanPipe(scan func(*linkfile.Reader) error) (err error) {
	if in.spool, err = createTemporaryFile(); err != nil {
		return err
	}
	if _, err := in.prefix.WriteTo(in.spool); err != nil {
		return err
	}
	in.recording = in.spool
	if err := scan(in.reader); err != nil {
		return err
	}
	if _, err := in.spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	reader, err := linkfile.NewReader(in.spool, in.options)
	if err != nil {
		return err
	}
	err, in.reader = in.reader.Close(), reader
	return err
}

// Close removes the temporary files.
func (in *importInput) Close() {
	_ = in.reader.Close()
	if in.spool != nil {
		in.spool.Close()
	}
}

// temporaryFile is a private file that is removed when it is closed.
type temporaryFile struct{ *os.File }

func createTemporaryFile() (*temporaryFile, error) {
	file, err := os.CreateTemp("", "shortfleet-import-")
	if err != nil {
		return nil, fmt.Errorf("create a temporary file; TMPDIR selects its directory: %w", err)
	}
	// Where an open file can be removed, nothing remains even if the process is killed.
	_ = os.Remove(file.Name())
	return &temporaryFile{file}, nil
}

// Close closes and removes the file.
func (f *temporaryFile) Close() {
	_ = f.File.Close()
	_ = os.Remove(f.Name())
}
