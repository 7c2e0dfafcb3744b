package httpapi

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/httpserver"
	"github.com/shortfleet/shortfleet/pkg/security/password"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/services/writer/service"
)

type freshChangeFeed struct{ changefeed.Status }

func (freshChangeFeed) WaitUntilFresh(clock.SteadyTime) {}

// downloadBackup requests a backup that writes writtenBytes and then returns backupErr.
func downloadBackup(t *testing.T, writtenBytes int, backupErr error) (status, bodyBytes int, readErr error) {
	codec, err := shortcode.New(strings.Repeat("ab", 32))
	if err != nil {
		t.Fatal(err)
	}
	config := service.Config{BaseURL: "http://localhost", AdminKey: "admin", Backup: func(output io.Writer) error {
		if _, err := output.Write(make([]byte, writtenBytes)); err != nil {
			return err
		}
		return backupErr
	}}
	logger, systemClock := slog.New(slog.DiscardHandler), clock.NewSystem()
	services := service.New(config, service.Dependencies{Clock: systemClock, Codec: codec, ChangeFeed: freshChangeFeed{}, Passwords: password.New()})
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	serveErr := make(chan error, 1)
	go func() {
		serveErr <- httpserver.Serve(ctx, httpserver.Config{}, ln, New(CORSOrigins{}, Dependencies{Services: services, Clock: systemClock, Logger: logger}), logger)
	}()
	t.Cleanup(func() {
		if err := <-serveErr; err != nil {
			t.Error(err)
		}
	})

	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+ln.Addr().String()+"/api/v1/backup", nil)
	request.Header.Set("Authorization", "Bearer "+config.AdminKey)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, readErr := io.ReadAll(response.Body)
	return response.StatusCode, len(body), readErr
}

func TestCompleteBackupEndsNormally(t *testing.T) {
	for _, writtenBytes := range []int{10, 1 << 20} {
		if status, bodyBytes, err := downloadBackup(t, writtenBytes, nil); status != http.StatusOK || bodyBytes != writtenBytes || err != nil {
			t.Errorf("received %d with %d bytes and error %v; expected 200 with %d", status, bodyBytes, err, writtenBytes)
		}
	}
}

func TestBackupThatFailsEarlyGetsErrorStatus(t *testing.T) {
	for _, writtenBytes := range []int{0, 10} {
		if status, _, err := downloadBackup(t, writtenBytes, io.ErrShortWrite); status != http.StatusInternalServerError || err != nil {
			t.Errorf("a failure after %d bytes returned %d and error %v; expected 500", writtenBytes, status, err)
		}
	}
}

func TestBackupThatFailsInMidStreamIsErrorForClient(t *testing.T) {
	for _, backupErr := range []error{io.ErrShortWrite, io.EOF} {
		if status, bodyBytes, err := downloadBackup(t, 1<<20, backupErr); err == nil {
			t.Errorf("a backup that failed with %v returned %d and %d bytes without an error", backupErr, status, bodyBytes)
		}
	}
}
