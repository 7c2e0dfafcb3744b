package store

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// maxIdleClickStreams bounds the heads that a ClickEventWriter keeps after a flush.
	maxIdleClickStreams = 1024
	eventSizeBytes      = int(unsafe.Sizeof(Event{}))
)

// ClickEventWriter appends the clicks of one partition of the click stream to the logs of their workspaces.
// It is not safe for concurrent use, and must be discarded after an error.
//
// A click's sequence number depends only on the batches before it. So a replay, or a former consumer that was only
// suspended, writes the same events under the same numbers, and its head loses to a later one by its write timestamp.
type ClickEventWriter struct {
	store        *Store
	streamNumber uint32
	// streams has the head of each workspace that has had a recent click.
	streams map[string]*clickStream
	dirty   []*clickStream
	// puts holds the encoded rows that are not written yet.
	puts         []table.Put
	pendingBytes int
	// position is that of the current batch.
	position int64
	encoder  eventRowEncoder
}

type clickStream struct {
	eventStream
	// nextSequence and position are the head, including the clicks that are not flushed.
	nextSequence uint64
	position     int64
	isDirty      bool
	// events are the clicks before nextSequence that are not encoded yet.
	events []Event
}

// NewClickEventWriter returns a writer for a consumer that resumes streamPartition from its checkpoint.
func (s *Store) NewClickEventWriter(streamPartition int) *ClickEventWriter {
	return &ClickEventWriter{store: s, streamNumber: uint32(streamPartition) + 1, streams: map[string]*clickStream{}}
}

// ClickAppender appends the clicks of one batch to one workspace's log. The zero value discards them.
type ClickAppender struct {
	writer *ClickEventWriter
	stream *clickStream
}

// StartBatch returns an appender for each of workspaces, which may repeat, for the clicks of the batch at position.
// The appender discards them if the workspace has disabled its events, or if its log already has that batch.
func (w *ClickEventWriter) StartBatch(ctx context.Context, position int64, workspaces []string) ([]ClickAppender, error) {
	w.position = position
	appenders := make([]ClickAppender, len(workspaces))
	var unloaded []*clickStream
	for i, workspace := range workspaces {
		if workspace == "" || !w.store.areEventsEnabled(workspace) {
			// Another consumer may not have seen the setting yet, and move the head. So it is read again if the log is enabled.
			if stream := w.streams[workspace]; stream != nil && !stream.isDirty {
				delete(w.streams, workspace)
			}
			continue
		}
		stream := w.streams[workspace]
		if stream == nil {
			stream = &clickStream{workspace: strings.Clone(workspace), number: w.streamNumber}
			w.streams[stream.workspace], unloaded = stream, append(unloaded, stream)
		}
		appenders[i] = ClickAppender{w, stream}
	}
	if err := w.loadHeads(ctx, unloaded); err != nil {
		return nil, err
	}
	for i, appender := range appenders {
		if appender.stream != nil && appender.stream.position >= position {
			appenders[i] = ClickAppender{}
		}
	}
	return appenders, nil
}

func (w *ClickEventWriter) loadHeads(ctx context.Context, streams []*clickStream) error {
	rowKeys := make([]table.Key, len(streams))
	for i, stream := range streams {
		rowKeys[i] = stream.newHeadKey()
	}
	values, err := w.store.getRows(ctx, rowKeys)
	if errors.Is(err, table.ErrCorrupt) {
		return w.skipCorruptHeads(ctx, streams)
	}
	for i, value := range values {
		head, err := decodeEventHead(value)
		if err != nil {
			return err
		}
		streams[i].nextSequence, streams[i].position = head.NextSequence, head.Position
	}
	return err
}

// skipCorruptHeads makes the streams whose heads are corrupt discard their clicks, so that every click is still counted.
func (w *ClickEventWriter) skipCorruptHeads(ctx context.Context, streams []*clickStream) error {
	if len(streams) == 1 {
		streams[0].position = math.MaxInt64
		return nil
	}
	for stream := range slices.Chunk(streams, 1) {
		if err := w.loadHeads(ctx, stream); err != nil {
			return err
		}
	}
	return nil
}

// IsDiscarding reports whether AppendClick must not be called.
func (a ClickAppender) IsDiscarding() bool { return a.stream == nil }

// AppendClick buffers event, whose strings it retains until the next flush.
func (a ClickAppender) AppendClick(event *Event) {
	w, stream := a.writer, a.stream
	if !stream.isDirty {
		stream.isDirty, w.dirty = true, append(w.dirty, stream)
	}
	stream.events, stream.position = append(stream.events, *event), w.position
	w.pendingBytes += eventSizeBytes
	if stream.nextSequence++; stream.nextSequence%clicksPerEventBlock == 0 {
		w.encodeEvents(stream)
	}
}

// encodeEvents moves the events of stream to a row.
func (w *ClickEventWriter) encodeEvents(stream *clickStream) {
	now := w.store.now()
	value := w.encoder.encodeRow(stream.nextSequence-uint64(len(stream.events)), now, stream.events)
	w.puts = append(w.puts, table.Put{
		Key: stream.newRowKey(stream.nextSequence), Value: value, WriteTimestamp: stream.position, ExpiresAt: w.store.getEventExpiry(now),
	})
	w.pendingBytes += len(value) - len(stream.events)*eventSizeBytes
	stream.events = stream.events[:0]
}

// PendingBytes returns the approximate memory of the clicks that are not flushed.
func (w *ClickEventWriter) PendingBytes() int { return w.pendingBytes }

// Flush makes the appended clicks readable. Call it between batches, and before the checkpoint passes them.
func (w *ClickEventWriter) Flush(ctx context.Context) error {
	if len(w.dirty) > 0 {
		heads := make([]table.Put, len(w.dirty))
		for i, stream := range w.dirty {
			if len(stream.events) > 0 {
				w.encodeEvents(stream)
			}
			head := &EventHead{NextSequence: stream.nextSequence, Position: stream.position}
			heads[i] = table.Put{Key: stream.newHeadKey(), Value: encodeMessage(head), WriteTimestamp: stream.position}
			stream.events, stream.isDirty = nil, false
		}
		// A reader must find every row before a head.
		if err := w.store.tables.Put(ctx, w.puts...); err != nil {
			return err
		}
		if err := w.store.tables.Put(ctx, heads...); err != nil {
			return err
		}
		w.dirty, w.puts, w.pendingBytes = nil, nil, 0
	}
	if len(w.streams) > maxIdleClickStreams {
		clear(w.streams)
	}
	return nil
}
