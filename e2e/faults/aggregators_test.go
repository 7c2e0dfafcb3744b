//go:build faults

package faults

import (
	"errors"
	"time"

	"github.com/segmentio/kafka-go"

	clickkafka "github.com/shortfleet/shortfleet/pkg/analytics/clickstream/kafka"
)

func runAggregatorFaults(s *scenario) {
	shared := s.useFleet()
	s.restoreOnCleanup(shared.Aggregators...)
	transport := &kafka.Transport{MetadataTTL: 100 * time.Millisecond}
	s.Cleanup(transport.CloseIdleConnections)
	broker, config := &kafka.Client{Addr: kafka.TCP(shared.Kafka.Address), Timeout: requestTimeout, Transport: transport}, shared.KafkaConfig()
	config.Partitions = partitionCount
	codes := s.createLinks(16)
	s.requestRedirects(s.edges, codes)
	clickCounts := newClickCounts(append([]string{""}, codes...)...)
	startClicks := func() (stop func()) {
		first, second := s.startClickTraffic(s.edges[0], 500, codes), s.startClickTraffic(s.edges[1], 500, codes)
		return func() { runInParallel(first, second) }
	}

	stop, stopEventReader := startClicks(), s.startEventReader()
	s.sleepWithJitter(time.Second)
	first := s.random.IntN(2)
	suspended, killed := shared.Aggregators[first], shared.Aggregators[1-first]
	s.injectFault("suspend "+suspended.Name, func() {
		s.requireNoError(suspended.Suspend())
		s.injectFault("add an aggregator", func() { s.startForTest(shared.thirdAggregator) })
		// The suspended aggregator resumes with stale rollups in memory, after the others have advanced in every partition.
		s.sleepWithJitter(time.Second)
		s.waitForClickCounts(clickCounts...)
		s.ensureRunning(suspended)
	})
	s.injectFault("deliver batches twice", func() { s.redeliverBatches(broker, config.Topic) })
	s.sleepWithJitter(2 * time.Second)
	s.injectFault("kill "+killed.Name, func() {
		s.killProcesses(killed)
		s.ensureRunning(killed)
		s.requireNoError(shared.thirdAggregator.Stop(s.Context()))
	})
	stop()
	// Deleting a topic deletes the clicks in it, so those must be counted first.
	s.waitForClickCounts(clickCounts...)

	s.injectFault("recreate the topic", func() {
		deleted, err := broker.DeleteTopics(s.Context(), &kafka.DeleteTopicsRequest{Topics: []string{config.Topic}})
		s.requireNoError(err)
		s.requireNoError(deleted.Errors[config.Topic])
		s.waitForCondition("the topic is deleted", func() bool {
			found, err := broker.Metadata(s.Context(), &kafka.MetadataRequest{Topics: []string{config.Topic}})
			return err == nil && errors.Is(found.Topics[0].Error, kafka.UnknownTopicOrPartition)
		})
		stop = startClicks()
		time.Sleep(time.Duration(s.random.Int64N(int64(2 * time.Second))))
		s.requireNoError(clickkafka.Migrate(s.Context(), config, 1))
	})
	s.sleepWithJitter(time.Second)
	stop()
	s.auditClicks(clickCounts...)
	stopEventReader()
	s.auditEvents()
}

// redeliverBatches appends the last batches of each partition again, as an edge does after a lost acknowledgement.
func (s *scenario) redeliverBatches(broker *kafka.Client, topic string) {
	for partition := range partitionCount {
		listed, err := broker.ListOffsets(s.Context(), &kafka.ListOffsetsRequest{Topics: map[string][]kafka.OffsetRequest{topic: {kafka.LastOffsetOf(partition)}}})
		s.requireNoError(err)
		end := listed.Topics[topic][0].LastOffset
		if end < 1 {
			continue
		}
		fetched, err := broker.Fetch(s.Context(), &kafka.FetchRequest{Topic: topic, Partition: partition, Offset: max(0, end-3), MaxBytes: 1 << 20, MaxWait: time.Second})
		s.requireNoError(err)
		s.requireNoError(fetched.Error)
		sent, err := broker.Produce(s.Context(), &kafka.ProduceRequest{Topic: topic, Partition: partition, RequiredAcks: kafka.RequireAll, Records: fetched.Records})
		s.requireNoError(err)
		s.requireNoError(sent.Error)
	}
}
