package clickstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// maxStoredLogBytes bounds the size of the retained messages before compression.
	maxStoredLogBytes = 512 << 20
	// maxMessagesPerRead bounds the memory of one read to about 2 MiB.
	maxMessagesPerRead = 8
	// maxReadWait is how long Read waits for a message.
	maxReadWait = 250 * time.Millisecond
	// catchUpTimeout is how long a shutdown waits for the consumer. What it has not read by then stays in the store.
	catchUpTimeout      = 2 * time.Second
	catchUpPollInterval = 5 * time.Millisecond
	// maxCorruptLogs bounds the logs that OpenStoredLog skips.
	maxCorruptLogs = 16
)

// StoredLog is the click stream of a single process: a Sink, and a Source with one Partition.
// It keeps each message in the store until it is committed. A log that is empty when it is opened starts
// at offset 0, which the aggregator treats like a recreated topic.
type StoredLog struct {
	store           *store.Store
	logger          *slog.Logger
	maxBytes        int
	messageAppended chan struct{}
	// unconfirmed holds the messages of a failed write, which may still be applied. Only Send uses it.
	unconfirmed [][]byte

	mu sync.Mutex
	// corruptLogCount is the number of logs that were abandoned as unreadable. It names the current one.
	corruptLogCount int
	endOffset       int64
	// messageSizes has the size of each retained message, and sizeBytes their sum. The last one is at endOffset-1.
	messageSizes []int
	sizeBytes    int
	// lastReadOffset is the offset argument of the latest Read.
	lastReadOffset int64
}

// OpenStoredLog returns the log in clickStore, with the messages that no earlier process has committed.
func OpenStoredLog(ctx context.Context, clickStore *store.Store, logger *slog.Logger) (*StoredLog, error) {
	l := &StoredLog{store: clickStore, logger: logger, maxBytes: maxStoredLogBytes, messageAppended: make(chan struct{}, 1)}
	for {
		l.endOffset = 0
		err := l.loadMessageSizes(ctx)
		if err == nil {
			return l, nil
		}
		if !isCorruption(ctx, err) || l.corruptLogCount == maxCorruptLogs {
			return nil, fmt.Errorf("open the click log: %w", err)
		}
		l.abandonMessages(err)
	}
}

// isCorruption is also true for an unclassified error, such as that of a row that cannot be decoded.
func isCorruption(ctx context.Context, err error) bool {
	return errors.Is(err, table.ErrCorrupt) || err != nil && ctx.Err() == nil && apperror.KindOf(err) != apperror.Unavailable
}

func (l *StoredLog) loadMessageSizes(ctx context.Context) error {
	for {
		unread := store.ClickLogRange{LogName: l.getRetainedRange().LogName, From: l.endOffset, To: math.MaxInt64}
		batches, err := l.store.ListClickBatches(ctx, unread, maxMessagesPerRead)
		if len(batches) == 0 {
			return err
		}
		for _, batch := range batches {
			if batch.Offset != l.endOffset {
				// Only committed messages are deleted, so those before a gap are committed too.
				l.messageSizes, l.sizeBytes, l.endOffset = nil, 0, batch.Offset
			}
			l.retainMessage(batch.Value)
		}
	}
}

// retainMessage accounts for a message that is stored at endOffset. The caller holds l.mu.
func (l *StoredLog) retainMessage(message []byte) {
	sizeBytes := len(message) + messageOverheadBytes
	l.messageSizes, l.sizeBytes, l.endOffset = append(l.messageSizes, sizeBytes), l.sizeBytes+sizeBytes, l.endOffset+1
}

// getRetainedRange returns the range of the uncommitted messages. The caller holds l.mu.
func (l *StoredLog) getRetainedRange() store.ClickLogRange {
	return store.ClickLogRange{LogName: "log/" + strconv.Itoa(l.corruptLogCount), From: l.endOffset - int64(len(l.messageSizes)), To: l.endOffset}
}

// abandonMessages continues the log under a new name, because corrupt rows can be neither read nor deleted. The caller holds l.mu.
func (l *StoredLog) abandonMessages(cause error) {
	l.logger.Error("the click log is corrupt; skipping any clicks in it that are not aggregated yet", "error", cause)
	l.corruptLogCount, l.messageSizes, l.sizeBytes = l.corruptLogCount+1, nil, 0
}

// Send implements Sink, with one write to the store. Calls must not overlap, whatever their buffer index.
func (l *StoredLog) Send(ctx context.Context, _ int, messages [][]byte) error {
	// Repeat a failed write first, so that no offset is ever written with two different messages.
	if l.unconfirmed != nil {
		if err := l.appendMessages(ctx, l.unconfirmed); err != nil {
			return err
		}
	}
	return l.appendMessages(ctx, messages)
}

func (l *StoredLog) appendMessages(ctx context.Context, messages [][]byte) error {
	l.mu.Lock()
	retained, isFull := l.getRetainedRange(), l.sizeBytes >= l.maxBytes
	l.mu.Unlock()
	if isFull {
		return fmt.Errorf("the aggregator's backlog has reached the maximum of %d MiB", l.maxBytes>>20)
	}
	l.unconfirmed = messages
	if err := l.store.PutClickBatches(ctx, retained.LogName, retained.To, messages, time.Time{}); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.getRetainedRange().LogName != retained.LogName {
		return fmt.Errorf("click log %s was abandoned during the write", retained.LogName)
	}
	for _, message := range messages {
		l.retainMessage(message)
	}
	l.unconfirmed = nil
	trySignal(l.messageAppended)
	return nil
}

// Consume implements Source. After ctx ends, consumePartition has up to catchUpTimeout to read the remaining
// messages, so that a stopped process normally leaves none in the store.
func (l *StoredLog) Consume(ctx context.Context, consumePartition func(context.Context, Partition)) error {
	consumerCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var group sync.WaitGroup
	group.Go(func() { consumePartition(consumerCtx, l) })
	<-ctx.Done()
	for deadline := time.Now().Add(catchUpTimeout); !l.isCaughtUp() && time.Now().Before(deadline); {
		time.Sleep(catchUpPollInterval)
	}
	cancel()
	group.Wait()
	return nil
}

// isCaughtUp reports whether the consumer has requested the offset after the last message.
func (l *StoredLog) isCaughtUp() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.messageSizes) == 0 || l.lastReadOffset == l.endOffset
}

// Number implements Partition.
func (*StoredLog) Number() int { return 0 }

// Read implements Partition.
func (l *StoredLog) Read(ctx context.Context, offset int64) ([]Message, int64, error) {
	unread := l.getUnreadRange(offset)
	if unread.From == unread.To {
		select {
		case <-l.messageAppended:
		case <-time.After(maxReadWait):
		case <-ctx.Done():
		}
		unread = l.getUnreadRange(offset)
	}
	if offset > unread.To {
		return nil, unread.To, ErrOffsetOutOfRange
	}
	if unread.From == unread.To {
		return nil, unread.To, nil
	}
	batches, err := l.store.ListClickBatches(ctx, unread, maxMessagesPerRead)
	if isCorruption(ctx, err) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.abandonMessages(err)
	}
	messages := make([]Message, len(batches))
	for i, batch := range batches {
		messages[i] = Message(batch)
	}
	return messages, unread.To, err
}

func (l *StoredLog) getUnreadRange(offset int64) store.ClickLogRange {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastReadOffset = offset
	unread := l.getRetainedRange()
	unread.From = max(unread.From, offset)
	return unread
}

// Commit implements Partition, and deletes the committed messages. It must not overlap another Commit or a Read.
func (l *StoredLog) Commit(ctx context.Context, nextOffset int64) error {
	l.mu.Lock()
	committed := l.getRetainedRange()
	l.mu.Unlock()
	if committed.To = min(committed.To, nextOffset); committed.To <= committed.From {
		return nil
	}
	err := l.store.DeleteClickBatches(ctx, committed)
	if err != nil && !isCorruption(ctx, err) {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	committedCount := committed.To - committed.From
	for _, sizeBytes := range l.messageSizes[:committedCount] {
		l.sizeBytes -= sizeBytes
	}
	l.messageSizes = l.messageSizes[committedCount:]
	return err
}
