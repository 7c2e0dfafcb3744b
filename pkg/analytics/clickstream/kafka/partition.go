package kafka

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream"
)

const (
	maxFetchWait            = 250 * time.Millisecond
	minFetchBytes           = 64 << 10
	maxFetchBytes           = 4 << 20
	defaultFetchBufferBytes = 32 << 20
)

// computeFetchBytes returns the size limit of one partition's fetch, whose data is in memory twice: in the response
// and in the messages. A broker exceeds the limit only to return one record batch, of at most clickstream.MaxMessageBytes.
func computeFetchBytes(bufferBytes int64, partitionCount int) int64 {
	return min(max(bufferBytes/2/int64(max(partitionCount, 1)), minFetchBytes), maxFetchBytes)
}

// assignedPartition is a clickstream.Partition that is valid for one generation of the consumer group.
type assignedPartition struct {
	source     *Source
	generation *kafka.Generation
	number     int
	fetchBytes int64
}

func (p assignedPartition) Number() int { return p.number }

func (p assignedPartition) Read(ctx context.Context, offset int64) ([]clickstream.Message, int64, error) {
	// kafka-go interprets a negative offset as the first or the last offset of the log.
	messages, endOffset, err := p.fetchMessages(ctx, max(offset, 0))
	if errors.Is(err, kafka.OffsetOutOfRange) {
		var firstOffset int64
		if firstOffset, endOffset, err = p.getOffsetRange(ctx); err == nil {
			if offset > endOffset {
				return nil, endOffset, clickstream.ErrOffsetOutOfRange
			}
			messages, endOffset, err = p.fetchMessages(ctx, max(offset, firstOffset))
		}
	}
	return messages, endOffset, p.source.topic.wrapError("read", err)
}

// Commit is bounded by the consumer group's timeout, because CommitOffsets takes no context.
func (p assignedPartition) Commit(ctx context.Context, nextOffset int64) error {
	err := ctx.Err()
	if err == nil {
		err = p.generation.CommitOffsets(map[string]map[int]int64{p.source.topic.name: {p.number: nextOffset}})
	}
	return p.source.topic.wrapError("commit to", err)
}

func (p assignedPartition) fetchMessages(ctx context.Context, offset int64) ([]clickstream.Message, int64, error) {
	response, err := p.source.topic.client.Fetch(ctx, &kafka.FetchRequest{
		Topic: p.source.topic.name, Partition: p.number, Offset: offset, MinBytes: 1, MaxBytes: p.fetchBytes, MaxWait: maxFetchWait,
	})
	if err == nil {
		err = response.Error
	}
	if err != nil {
		return nil, 0, err
	}
	var messages []clickstream.Message
	for {
		record, err := response.Records.ReadRecord()
		if errors.Is(err, io.EOF) {
			// A new leader's high watermark can be lower than an offset that the previous leader served.
			return messages, max(response.HighWatermark, offset), nil
		}
		if err != nil {
			return nil, 0, err
		}
		value, err := kafka.ReadAll(record.Value)
		if record.Value != nil {
			err = errors.Join(err, record.Value.Close())
		}
		if err != nil {
			return nil, 0, err
		}
		if p.isFromOtherStore(record) {
			// An empty message is a batch without clicks. Omitting it would leave a gap in the offsets, which means data loss.
			value = nil
			p.source.foreignBatchWarning.Do(func() {
				p.source.logger.Warn("ignoring click batches of another store: two fleets share the topic", "store_id", p.source.storeID)
			})
		}
		// The broker sends whole record batches, and the first may begin before offset.
		if record.Offset >= offset {
			messages = append(messages, clickstream.Message{Offset: record.Offset, Value: value})
		}
	}
}

// isFromOtherStore returns false for a record without storeIDHeader: a topic can still hold batches of the previous release.
func (p assignedPartition) isFromOtherStore(record *kafka.Record) bool {
	return slices.ContainsFunc(record.Headers, func(header kafka.Header) bool {
		return header.Key == storeIDHeader && string(header.Value) != p.source.storeID
	})
}

func (p assignedPartition) getOffsetRange(ctx context.Context) (firstOffset, endOffset int64, err error) {
	response, err := p.source.topic.client.ListOffsets(ctx, &kafka.ListOffsetsRequest{Topics: map[string][]kafka.OffsetRequest{
		p.source.topic.name: {kafka.FirstOffsetOf(p.number), kafka.LastOffsetOf(p.number)},
	}})
	if err != nil {
		return 0, 0, err
	}
	offsets := response.Topics[p.source.topic.name]
	if len(offsets) != 1 {
		return 0, 0, errTopicMissing
	}
	// A response that lacks one of the offsets must not look like an empty log: the aggregator would start a new checkpoint generation.
	if offsets[0].Error == nil && (offsets[0].FirstOffset < 0 || offsets[0].LastOffset < 0) {
		return 0, 0, kafka.OffsetNotAvailable
	}
	return offsets[0].FirstOffset, offsets[0].LastOffset, offsets[0].Error
}
