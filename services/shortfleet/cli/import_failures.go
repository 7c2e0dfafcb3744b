package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
)

// failedRowFileMode is private, because a row may have a password.
const failedRowFileMode = 0o600

// failedRowFile collects the rows that fail. Its methods do nothing if it is nil.
type failedRowFile struct {
	reader    *linkfile.Reader
	inputPath string
	// file is created for the first row, unless --failed-rows names it.
	file   *os.File
	writer *linkfile.FailedRowWriter
	err    error
}

// newFailedRowFile takes the value of --failed-rows as outputPath. Without that flag, a dry run gets nil.
func newFailedRowFile(reader *linkfile.Reader, inputPath, outputPath string, isDryRun bool) (*failedRowFile, error) {
	f := &failedRowFile{reader: reader, inputPath: inputPath}
	if outputPath == "" {
		if isDryRun {
			f = nil
		}
		return f, nil
	}
	inputInfo, err := os.Stat(inputPath)
	if inputPath == "-" {
		inputInfo, err = os.Stdin.Stat()
	}
	if outputInfo, outputErr := os.Stat(outputPath); err == nil && outputErr == nil && os.SameFile(inputInfo, outputInfo) {
		return nil, fmt.Errorf("--failed-rows %q is the file that is being imported", outputPath)
	} else if outputErr == nil && outputInfo.Mode().IsRegular() && outputInfo.Size() > 0 {
		return nil, fmt.Errorf("--failed-rows %q already exists and is not empty: remove it, or name another file", outputPath)
	}
	if f.file, err = os.OpenFile(outputPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, failedRowFileMode); err != nil {
		return nil, fmt.Errorf("--failed-rows: %w", err)
	}
	return f, nil
}

// createFile never replaces a file, which may hold corrections. It uses the temporary directory for a pipe or a read-only directory.
func (f *failedRowFile) createFile() (*os.File, error) {
	extension := f.reader.FailedRowExtension()
	if info, err := os.Stat(f.inputPath); f.inputPath != "-" && err == nil && info.Mode().IsRegular() {
		stem := strings.TrimSuffix(strings.TrimSuffix(f.inputPath, filepath.Ext(f.inputPath)), ".failed") + ".failed"
		for number := 1; ; number++ {
			file, err := os.OpenFile(stem+formatIf(number > 1, fmt.Sprint("-", number))+extension, os.O_WRONLY|os.O_CREATE|os.O_EXCL, failedRowFileMode)
			if err == nil {
				return file, nil
			} else if !errors.Is(err, fs.ErrExist) {
				break
			}
		}
	}
	return os.CreateTemp("", "shortfleet-*.failed"+extension)
}

// writeRow keeps its first error for closeAndReport, so that it does not stop the import.
func (f *failedRowFile) writeRow(source linkfile.SourceRow, cause error) {
	if f == nil || f.err != nil {
		return
	}
	if f.file == nil {
		if f.file, f.err = f.createFile(); f.err != nil {
			return
		}
	}
	if f.writer == nil {
		f.writer = f.reader.NewFailedRowWriter(f.file)
	}
	f.err = f.writer.WriteRow(source, cause)
}

func (f *failedRowFile) closeAndReport(p *printer) error {
	if f == nil {
		return nil
	}
	if f.writer != nil {
		f.err = cmp.Or(f.err, f.writer.Flush())
	}
	if f.file != nil {
		f.err = cmp.Or(f.err, f.file.Close())
	}
	if f.err != nil {
		return fmt.Errorf("write the failed rows: %w", f.err)
	}
	if f.writer != nil {
		p.printMessage("The failed rows are in %s. Correct that file, and import it with the same flags.", f.file.Name())
	}
	return nil
}
