package httpapi

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"

	"github.com/shortfleet/shortfleet/proto"
)

// backupBufferBytes of a backup are written before the response starts, so that an early failure gets an error status.
const backupBufferBytes = 32 << 10

func (h *Handler) streamBackup(_ context.Context, req *request) error {
	writeBackup, err := h.services.Backups.PrepareBackup(req.actor)
	if err != nil {
		return err
	}
	reader, writer := io.Pipe()
	go func() {
		output := bufio.NewWriterSize(writer, backupBufferBytes)
		err := writeBackup(output)
		if err == nil {
			err = output.Flush()
		}
		if err != nil {
			// Wrapping keeps a cause of io.EOF from ending the stream normally.
			err = fmt.Errorf("write the backup: %w", err)
		}
		writer.CloseWithError(err)
	}()
	stream := &backupStream{buffered: bufio.NewReader(reader), Closer: reader, logger: h.logger, requestID: req.getRequestID()}
	if _, err := stream.buffered.Peek(1); err != nil {
		return err
	}
	req.http.SetContentType("application/gzip")
	req.http.SetBodyStream(stream, -1)
	return nil
}

// backupStream is a response body. If Read fails, fasthttp closes the connection without the final chunk, so the client sees an error.
type backupStream struct {
	io.Closer
	buffered  *bufio.Reader
	logger    *slog.Logger
	requestID string
}

func (s *backupStream) Read(p []byte) (int, error) { return s.buffered.Read(p) }

// CloseWithError implements fasthttp.ReadCloserWithError. err is that of reading the stream or of sending it.
func (s *backupStream) CloseWithError(err error) error {
	if err != nil {
		s.logger.Error("backup failed", "request_id", s.requestID, "error", err)
	}
	return nil
}

func (*Handler) getSpecification(_ context.Context, req *request) error {
	req.http.SuccessString("application/yaml", proto.OpenAPI)
	return nil
}
