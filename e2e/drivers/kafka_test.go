//go:build fleet

package drivers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream"
	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream/kafka"
)

func TestKafka(t *testing.T) {
	t.Parallel()
	f := startFleet(t, fleet.Options{Kafka: true})
	cfg := f.KafkaConfig()
	cfg.Partitions = 4
	transport := &kafkago.Transport{MetadataTTL: time.Second}
	defer transport.CloseIdleConnections()
	admin := &kafkago.Client{Addr: kafkago.TCP(cfg.Addresses...), Timeout: 30 * time.Second, Transport: transport}

	sink, first := openSink(t, cfg), joinTestGroup(t, cfg)
	first.log.waitForText(t, "shortfleet migrate")
	requireErrorContains(t, sink.Send(t.Context(), 0, encodeMessages("early")), "shortfleet migrate")
	requireNoError(t, kafka.Migrate(t.Context(), cfg, 1))
	requireNoError(t, kafka.Migrate(t.Context(), cfg, 1))
	first.waitForPartitionCount(t, 4)

	t.Run("ReadsFromAnyOffset", func(t *testing.T) {
		sendWithRetry(t, sink, 1, "a", "b", "c")
		requireNoError(t, sink.Send(t.Context(), 5, encodeMessages("d")))
		first.assertMessages(t, 1, 0, "abcd")
		first.assertMessages(t, 1, 2, "cd")
		first.assertMessages(t, 1, 4, "")
		first.assertMessages(t, 0, 0, "")
		first.assertOffsetOutOfRange(t, 1, 5)
	})

	t.Run("CarriesTheLargestMessages", func(t *testing.T) {
		const count = 7
		large := func(i int64) []byte { return bytes.Repeat([]byte{byte(i)}, clickstream.MaxMessageBytes) }
		for i := range int64(count) {
			requireNoError(t, sink.Send(t.Context(), 2, [][]byte{large(i)}))
		}
		for next := int64(0); next < count; {
			actual, end, err := first.getPartition(2).Read(t.Context(), next)
			if err != nil || len(actual) == 0 || end != count {
				t.Fatalf("Read(offset=%d) returned %d messages, end %d, error %v", next, len(actual), end, err)
			}
			for _, message := range actual {
				if message.Offset != next || !bytes.Equal(message.Value, large(next)) {
					t.Fatalf("message %d differs, or has the wrong offset %d", next, message.Offset)
				}
				next++
			}
		}
	})

	t.Run("FetchesShareTheBuffer", func(t *testing.T) {
		const messageCount, messageBytes = 10, 100 << 10
		for range messageCount {
			requireNoError(t, sink.Send(t.Context(), 3, [][]byte{make([]byte, messageBytes)}))
		}
		smallBufferConfig := cfg
		smallBufferConfig.Group, smallBufferConfig.FetchBufferBytes = "small-buffer", 2<<20
		member := joinTestGroup(t, smallBufferConfig)
		// Each of four partitions gets 256 KiB, which is two messages.
		if messages, _, _ := member.readWithRetry(t, 3, 0); len(messages) != 2 {
			t.Fatalf("message count = %d, expected 2", len(messages))
		}
		if messages, _, _ := member.readWithRetry(t, 2, 0); len(messages) != 1 {
			t.Fatalf("count of messages above the fetch size = %d, expected 1", len(messages))
		}
	})

	t.Run("MigrateSetsOnlyAnUnconfiguredRetention", func(t *testing.T) { testRetentionMigration(t, cfg, admin) })

	t.Run("CommittedOffsetIsVisibleToLagTools", func(t *testing.T) {
		requireNoError(t, first.getPartition(1).Commit(t.Context(), 3))
		actual, err := admin.OffsetFetch(t.Context(), &kafkago.OffsetFetchRequest{GroupID: cfg.Group, Topics: map[string][]int{cfg.Topic: {1}}})
		requireNoError(t, err)
		if offset := actual.Topics[cfg.Topic][0].CommittedOffset; offset != 3 {
			t.Fatalf("committed offset = %d, expected 3", offset)
		}
	})

	t.Run("SkipsMessagesDeletedByRetention", func(t *testing.T) {
		// Each of these messages then fills a segment, and Kafka keeps only the last.
		altered, err := admin.IncrementalAlterConfigs(t.Context(), &kafkago.IncrementalAlterConfigsRequest{
			Resources: []kafkago.IncrementalAlterConfigsRequestResource{{
				ResourceType: kafkago.ResourceTypeTopic, ResourceName: cfg.Topic,
				Configs: []kafkago.IncrementalAlterConfigsRequestConfig{
					{Name: "segment.bytes", Value: "1048576"}, {Name: "retention.bytes", Value: "500000"},
				},
			}},
		})
		requireNoError(t, err)
		requireNoError(t, altered.Resources[0].Error)
		waitUntil(t, time.Minute, func() error {
			requireNoError(t, sink.Send(t.Context(), 2, [][]byte{make([]byte, 600000)}))
			actual, _, err := first.getPartition(2).Read(t.Context(), 0)
			requireNoError(t, err)
			if actual[0].Offset == 0 {
				time.Sleep(500 * time.Millisecond)
				return errors.New("the first message is still retained")
			}
			return nil
		})
	})

	t.Run("MembersShareAndReleasePartitions", func(t *testing.T) {
		second := joinTestGroup(t, cfg)
		second.waitForPartitionCount(t, 2)
		first.waitForPartitionCount(t, 2)
		for number := range cfg.Partitions {
			if (first.getPartition(number) == nil) == (second.getPartition(number) == nil) {
				t.Fatalf("partition %d has no single owner", number)
			}
		}
		second.leaveGroup()
		first.waitForPartitionCount(t, 4)
	})

	t.Run("KilledMembersPartitionsMove", func(t *testing.T) {
		configJSON, err := json.Marshal(cfg)
		requireNoError(t, err)
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env = append(os.Environ(), memberVariable+"="+string(configJSON))
		_, err = child.StdinPipe()
		requireNoError(t, err)
		requireNoError(t, child.Start())
		first.waitForPartitionCount(t, 2)
		requireNoError(t, child.Process.Kill())
		requireErrorContains(t, child.Wait(), "killed")
		if elapsed := first.waitForPartitionCount(t, 4); elapsed > 15*time.Second {
			t.Fatalf("the partitions moved after %v, expected at most 15 s", elapsed)
		} else {
			t.Log("moved in", elapsed)
		}
	})

	t.Run("ResumesAfterTheBrokerCrashes", func(t *testing.T) {
		requireNoError(t, f.Kafka.Kill())
		requireErrorContains(t, sink.Send(t.Context(), 1, encodeMessages("lost")), "kafka")
		first.waitForPartitionCount(t, 0)
		requireNoError(t, f.Kafka.Start(t.Context()))
		first.waitForPartitionCount(t, 4)
		sendWithRetry(t, sink, 1, "e")
		first.assertMessages(t, 1, 3, "de")
	})

	t.Run("FollowsARecreatedTopic", func(t *testing.T) {
		waitUntil(t, 30*time.Second, func() error {
			deleted, err := admin.DeleteTopics(t.Context(), &kafkago.DeleteTopicsRequest{Topics: []string{cfg.Topic}})
			if err != nil {
				return err
			}
			return deleted.Errors[cfg.Topic]
		})
		first.waitForPartitionCount(t, 0)
		cfg.Partitions = 3
		requireNoError(t, kafka.Migrate(t.Context(), cfg, 1))
		first.waitForPartitionCount(t, 3)
		sendWithRetry(t, sink, 3, "new")
		first.assertOffsetOutOfRange(t, 1, 5)
		first.assertMessages(t, 0, 0, "new")
	})
}

func testRetentionMigration(t *testing.T, cfg kafka.Config, admin *kafkago.Client) {
	t.Helper()
	const threeDays, sevenDays, oneDay = "259200000", "604800000", "86400000"
	waitForRetention := func(expected string) {
		waitUntil(t, 30*time.Second, func() error {
			response, err := admin.DescribeConfigs(t.Context(), &kafkago.DescribeConfigsRequest{Resources: []kafkago.DescribeConfigRequestResource{{
				ResourceType: kafkago.ResourceTypeTopic, ResourceName: cfg.Topic, ConfigNames: []string{"retention.ms"},
			}}})
			if err != nil {
				return err
			}
			if entries := response.Resources[0].ConfigEntries; len(entries) != 1 || entries[0].ConfigValue != expected {
				return fmt.Errorf("topic %s has %v, expected retention.ms %s", cfg.Topic, entries, expected)
			}
			return nil
		})
	}
	waitForRetention(threeDays)
	for _, test := range []struct{ configured, expected, expectedLog string }{
		{"", threeDays, "shortened"}, {sevenDays, sevenDays, "keeping"}, {oneDay, oneDay, "keeping"}, {"-1", "-1", "keeping"},
	} {
		cfg.Topic = "existing" + test.configured
		topic := kafkago.TopicConfig{Topic: cfg.Topic, NumPartitions: 1, ReplicationFactor: 1}
		if test.configured != "" {
			topic.ConfigEntries = []kafkago.ConfigEntry{{ConfigName: "retention.ms", ConfigValue: test.configured}}
		}
		response, err := admin.CreateTopics(t.Context(), &kafkago.CreateTopicsRequest{Topics: []kafkago.TopicConfig{topic}})
		requireNoError(t, err)
		requireNoError(t, response.Errors[cfg.Topic])
		var log logBuffer
		kafka.MigrateRetention(t.Context(), cfg, log.newLogger())
		log.waitForText(t, test.expectedLog)
		waitForRetention(test.expected)
	}
}

func encodeMessages(texts ...string) [][]byte {
	all := make([][]byte, len(texts))
	for i, text := range texts {
		all[i] = []byte(text)
	}
	return all
}

func openSink(t *testing.T, cfg kafka.Config) *kafka.Sink {
	t.Helper()
	sink, err := kafka.NewSink(cfg, testStoreID, newDiscardLogger())
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, sink.Close()) })
	return sink
}

// sendWithRetry retries, as an edge does, until the sink's topic metadata is current.
func sendWithRetry(t *testing.T, sink *kafka.Sink, partitionIndex int, texts ...string) {
	t.Helper()
	waitUntil(t, 30*time.Second, func() error { return sink.Send(t.Context(), partitionIndex, encodeMessages(texts...)) })
}

// groupMember holds the partitions that its source assigns to it, for the test to use.
type groupMember struct {
	log        logBuffer
	leaveGroup func()

	mu              sync.Mutex
	ownedPartitions map[int]clickstream.Partition
}

func joinTestGroup(t *testing.T, cfg kafka.Config) *groupMember {
	t.Helper()
	return joinGroup(t, cfg, testStoreID)
}

func joinGroup(t *testing.T, cfg kafka.Config, storeID string) *groupMember {
	t.Helper()
	m := &groupMember{ownedPartitions: map[int]clickstream.Partition{}}
	source, err := kafka.NewSource(cfg, storeID, m.log.newLogger())
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, source.Close()) })
	m.leaveGroup = runInBackground(t, func(ctx context.Context) error {
		return source.Consume(ctx, func(ctx context.Context, p clickstream.Partition) {
			m.mu.Lock()
			m.ownedPartitions[p.Number()] = p
			m.mu.Unlock()
			<-ctx.Done()
			m.mu.Lock()
			delete(m.ownedPartitions, p.Number())
			m.mu.Unlock()
		})
	})
	return m
}

func (m *groupMember) getPartition(number int) clickstream.Partition {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.ownedPartitions[number]
}

func (m *groupMember) waitForPartitionCount(t *testing.T, count int) time.Duration {
	t.Helper()
	return waitUntil(t, time.Minute, func() error {
		m.mu.Lock()
		defer m.mu.Unlock()
		if len(m.ownedPartitions) != count {
			return fmt.Errorf("the member owns %d partitions, expected %d", len(m.ownedPartitions), count)
		}
		return nil
	})
}

// readWithRetry retries through an outage or a rebalance, as an aggregator does.
func (m *groupMember) readWithRetry(t *testing.T, number int, offset int64) (actual []clickstream.Message, end int64, isOutOfRange bool) {
	t.Helper()
	waitUntil(t, 30*time.Second, func() (err error) {
		p := m.getPartition(number)
		if p == nil {
			return fmt.Errorf("the member does not own partition %d", number)
		}
		actual, end, err = p.Read(t.Context(), offset)
		if isOutOfRange = errors.Is(err, clickstream.ErrOffsetOutOfRange); isOutOfRange {
			return nil
		}
		return err
	})
	return actual, end, isOutOfRange
}

// assertMessages checks every message of a partition from offset on.
func (m *groupMember) assertMessages(t *testing.T, number int, offset int64, expected string) {
	t.Helper()
	actual, end, isOutOfRange := m.readWithRetry(t, number, offset)
	var text []byte
	for i, message := range actual {
		if text = append(text, message.Value...); message.Offset != offset+int64(i) {
			t.Fatalf("message %d from %d has offset %d", i, offset, message.Offset)
		}
	}
	if isOutOfRange || string(text) != expected || end != offset+int64(len(actual)) {
		t.Fatalf("Read(offset=%d) = %q, end %d, out of range %v; expected %q", offset, text, end, isOutOfRange, expected)
	}
}

func (m *groupMember) assertOffsetOutOfRange(t *testing.T, number int, offset int64) {
	t.Helper()
	if _, end, isOutOfRange := m.readWithRetry(t, number, offset); !isOutOfRange {
		t.Fatalf("offset %d was read, and the end is %d", offset, end)
	}
}

// memberVariable makes the test binary a member of the group, which, unlike a goroutine, can be killed.
const memberVariable = "DRIVERS_TEST_MEMBER"

// runGroupMember runs until the parent's exit closes standard input.
func runGroupMember(configJSON string) error {
	var cfg kafka.Config
	if err := json.Unmarshal([]byte(configJSON), &cfg); err != nil {
		return err
	}
	source, err := kafka.NewSource(cfg, testStoreID, newDiscardLogger())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()
	return source.Consume(ctx, func(ctx context.Context, _ clickstream.Partition) { <-ctx.Done() })
}
