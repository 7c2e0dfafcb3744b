package store

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

func TestFormat1ProcessThatStartsDuringTheUpgradeDelaysTheFirstGeneration(t *testing.T) {
	testClock := tabletest.NewClock()
	tables := tabletest.OpenInMemory(t, testClock.Now)
	requireSuccess(t, tables.Put(t.Context(), table.Put{Key: newFormatRowKey(), Value: []byte("1"), WriteTimestamp: minWriteTimestamp}))
	var clientCount int
	var countErr error
	s := openStore(t, tables, testClock)
	// The process starts just before the version changes.
	s = openRacingStore(t, s, testClock, table.Meta, sync.OnceFunc(func() { clientCount = 1 }))
	rotator := s.NewKeyRotator(func(context.Context) (int, error) { return clientCount, countErr }, slog.New(slog.DiscardHandler))
	for i, step := range []struct {
		description        string
		countErr           error
		expectedGeneration int
	}{
		{"the delay starts", nil, 0},
		{"the process starts", nil, 0},
		{"the process reconnects", nil, 0},
		{"its node is unreachable", errors.New("a node is down"), 0},
		{"the process has stopped", nil, 0},
		{"the delay has passed", nil, 1},
	} {
		clientCount, countErr = 0, step.countErr
		_, _ = rotator.startFirstRotation(t.Context())
		if generation := s.keyring.Snapshot().NewestGeneration(); generation != step.expectedGeneration {
			t.Fatalf("step %d (%s): the newest generation is %d; expected %d", i, step.description, generation, step.expectedGeneration)
		}
		testClock.Advance(upgradeDelay)
	}
}
