package clickstream

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

func openStoredLog(t *testing.T, clickStore *store.Store) *StoredLog {
	t.Helper()
	log, err := OpenStoredLog(t.Context(), clickStore, slog.New(slog.DiscardHandler))
	requireNoError(t, err)
	return log
}

func sendTexts(t *testing.T, log *StoredLog, texts ...string) error {
	var messages [][]byte
	for _, text := range texts {
		messages = append(messages, []byte(text))
	}
	return log.Send(t.Context(), 0, messages)
}

func assertMessages(t *testing.T, log *StoredLog, expectedFirstOffset int64, expected ...string) {
	t.Helper()
	messages, _, err := log.Read(t.Context(), 0)
	requireNoError(t, err)
	var actual []string
	for i, message := range messages {
		if actual = append(actual, string(message.Value)); message.Offset != expectedFirstOffset+int64(i) {
			t.Errorf("message %d has offset %d, expected %d", i, message.Offset, expectedFirstOffset+int64(i))
		}
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("the log holds %q, expected %q", actual, expected)
	}
}

func TestReopenedLogHoldsOnlyUncommittedMessages(t *testing.T) {
	tables := tabletest.OpenInMemory(t, nil)
	clickStore := openStore(t, tables)
	log := openStoredLog(t, clickStore)
	requireNoError(t, sendTexts(t, log, "a", "b", "c"))
	requireNoError(t, log.Commit(t.Context(), 2))

	log = openStoredLog(t, clickStore)
	requireNoError(t, sendTexts(t, log, "d"))
	assertMessages(t, log, 2, "c", "d")
	requireNoError(t, log.Commit(t.Context(), 4))
	if batchCount := countStoredBatches(t, tables); batchCount != 0 {
		t.Errorf("%d batches remain stored, expected 0", batchCount)
	}
}

func TestFailedWriteKeepsItsOffsets(t *testing.T) {
	for _, injected := range []tabletest.Fault{tabletest.FailBeforeWrite, tabletest.FailAfterWrite} {
		fault := tabletest.NoFault
		clickStore := openStore(t, tabletest.FaultyDriver{Driver: tabletest.OpenInMemory(t, nil), NextFault: func(bool) tabletest.Fault { return fault }})
		log := openStoredLog(t, clickStore)
		if fault = injected; sendTexts(t, log, "a", "b") == nil {
			t.Fatalf("Send succeeded despite fault %d", injected)
		}
		fault = tabletest.NoFault
		requireNoError(t, sendTexts(t, log, "c"))
		assertMessages(t, openStoredLog(t, clickStore), 0, "a", "b", "c")
	}
}

func TestFullLogRejectsMessagesUntilACommitEvenAfterARestart(t *testing.T) {
	clickStore := openMemoryStore(t)
	requireNoError(t, sendTexts(t, openStoredLog(t, clickStore), "a", "b"))
	log := openStoredLog(t, clickStore)
	if log.maxBytes = 2 * messageOverheadBytes; sendTexts(t, log, "c") == nil {
		t.Error("a full log accepted a message")
	}
	requireNoError(t, log.Commit(t.Context(), 1))
	requireNoError(t, sendTexts(t, log, "d"))
	assertMessages(t, log, 1, "b", "d")
}

// corruptDriver fails every scan of one partition.
type corruptDriver struct {
	table.Driver
	corruptPartition string
}

func (d *corruptDriver) Scan(ctx context.Context, keyRange table.KeyRange) ([]table.Row, error) {
	if keyRange.Partition == d.corruptPartition {
		return nil, apperror.MarkUnavailable(table.ErrCorrupt)
	}
	return d.Driver.Scan(ctx, keyRange)
}

func TestCorruptLogStopsNeitherLaterClicksNorARestart(t *testing.T) {
	tables := &corruptDriver{Driver: tabletest.OpenInMemory(t, nil)}
	clickStore := openStore(t, tables)
	log := openStoredLog(t, clickStore)
	requireNoError(t, sendTexts(t, log, "a"))
	tables.corruptPartition = log.getRetainedRange().LogName
	if _, _, err := log.Read(t.Context(), 0); err == nil {
		t.Fatal("Read of a corrupt log succeeded")
	}
	requireNoError(t, sendTexts(t, log, "b"))
	assertMessages(t, log, 1, "b")
	assertMessages(t, openStoredLog(t, clickStore), 1, "b")
}

func TestClicksAreStoredWithinOneFlushInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tables := tabletest.OpenInMemory(t, nil)
		clickStore := openStore(t, tables)
		recorder := newTestRecorder(clickStore, openStoredLog(t, clickStore), 1<<20)
		recorder.buffers = recorder.buffers[:1]
		stop := startRecorder(t, recorder)
		recordClicks(recorder, 100)
		time.Sleep(flushInterval)
		synctest.Wait()
		if sent, batchCount := testutil.ToFloat64(recorder.sentClicks), countStoredBatches(t, tables); sent != 100 || batchCount != 1 {
			t.Errorf("%v clicks are stored in %d batches, expected 100 in 1", sent, batchCount)
		}
		requireNoError(t, stop())
	})
}

func TestShutdownWithAFullLogLosesNoClicks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clickStore, topic := openMemoryStore(t), newFlakySink()
		log := openStoredLog(t, clickStore)
		log.maxBytes = 0
		_, err := recordAndStop(t, clickStore, log)
		requireNoError(t, err)

		log = openStoredLog(t, clickStore)
		requireNoError(t, newTestRecorder(clickStore, log, 1<<20).deliverHandovers(t.Context()))
		for offset := int64(0); offset < log.endOffset; offset++ {
			messages, _, err := log.Read(t.Context(), offset)
			requireNoError(t, err)
			topic.messagesByPartition[0] = append(topic.messagesByPartition[0], messages[0].Value)
		}
		if clickCount := topic.countDistinctClicks(t); clickCount != handoverClickCount {
			t.Errorf("the log holds %d clicks after the restart, expected %d", clickCount, handoverClickCount)
		}
	})
}
