package kafka

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"golang.org/x/time/rate"

	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream"
)

const (
	// sessionTimeout is how long a killed member keeps its partitions. It is the brokers' default minimum.
	sessionTimeout    = 6 * time.Second
	heartbeatInterval = time.Second
	// topicPollInterval is the interval between checks of the topic's partition count.
	topicPollInterval = time.Second
	warningInterval   = 10 * time.Second
)

var errPartitionCountChanged = errors.New("the number of partitions has changed")

// Source is a clickstream.Source that is a member of a consumer group.
type Source struct {
	topic       *topicClient
	groupConfig kafka.ConsumerGroupConfig
	logger      *slog.Logger

	storeID string
	// bufferBytes is divided between the fetches of the assigned partitions.
	bufferBytes int64
	// foreignBatchWarning logs the first batch of another store.
	foreignBatchWarning sync.Once
}

// NewSource returns a source of the batches of storeID. It does not connect to Kafka.
func NewSource(config Config, storeID string, logger *slog.Logger) (*Source, error) {
	topic, err := newTopicClient(config)
	if err != nil {
		return nil, err
	}
	if config.Group == "" {
		return nil, errors.New("kafka: --kafka-group must not be empty")
	}
	bufferBytes := cmp.Or(config.FetchBufferBytes, defaultFetchBufferBytes)
	return &Source{topic: topic, storeID: storeID, bufferBytes: bufferBytes, logger: logger.With("topic", config.Topic), groupConfig: kafka.ConsumerGroupConfig{
		ID: config.Group, Brokers: config.Addresses, Topics: []string{config.Topic},
		Dialer:         &kafka.Dialer{ClientID: clientID, Timeout: requestTimeout, TLS: topic.transport.TLS, SASLMechanism: topic.transport.SASL, DialFunc: dialBroker},
		SessionTimeout: sessionTimeout, RebalanceTimeout: 2 * sessionTimeout, Timeout: requestTimeout,
		HeartbeatInterval: heartbeatInterval, JoinGroupBackoff: maxRetryDelay,
	}}, nil
}

// Close closes every connection. Call it after Consume has returned.
func (s *Source) Close() error { return s.topic.close() }

// Consume implements clickstream.Source.
func (s *Source) Consume(ctx context.Context, consumePartition func(context.Context, clickstream.Partition)) error {
	retryDelays, warning := newBackOff(), rate.Sometimes{Interval: warningInterval}
	for {
		hasJoined, err := s.runGroupMember(ctx, consumePartition)
		if ctx.Err() == nil {
			warning.Do(func() { s.logger.Warn("waiting for Kafka", "error", err) })
		}
		if hasJoined {
			retryDelays.Reset()
		}
		if !sleepUnlessCanceled(ctx, retryDelays.NextBackOff()) {
			return nil
		}
	}
}

// runGroupMember joins the consumer group and consumes the partitions of each generation. err is the reason why it left.
func (s *Source) runGroupMember(ctx context.Context, consumePartition func(context.Context, clickstream.Partition)) (hasJoined bool, err error) {
	// Joining while the topic is missing would get an empty assignment, or make the broker create the topic with its defaults.
	partitionCount, err := s.topic.countPartitions(ctx)
	if err != nil {
		return false, err
	}
	balancer := &storeBalancer{topic: s.topic.name, storeID: s.storeID}
	balancer.partitionCount.Store(int64(partitionCount))
	groupConfig := s.groupConfig
	groupConfig.GroupBalancers = []kafka.GroupBalancer{balancer}
	group, err := kafka.NewConsumerGroup(groupConfig)
	if err != nil {
		return false, err
	}
	defer group.Close()

	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watcher.Go(func() { cancel(s.waitForTopicChange(ctx, balancer)) })
	for {
		generation, err := group.Next(ctx)
		switch {
		case ctx.Err() != nil:
			return hasJoined, context.Cause(ctx)
		case err == nil:
			hasJoined = true
			s.consumeGeneration(ctx, generation, consumePartition)
		case !errors.Is(err, kafka.RebalanceInProgress):
			return hasJoined, err
		}
	}
}

// waitForTopicChange returns when the topic is missing, or its partition count differs from that of the last assignment.
// It replaces kafka-go's partition watcher, which rejoins in a tight loop while the topic is missing.
func (s *Source) waitForTopicChange(ctx context.Context, balancer *storeBalancer) error {
	for sleepUnlessCanceled(ctx, topicPollInterval) {
		partitionCount, err := s.topic.countPartitions(ctx)
		if errors.Is(err, errTopicMissing) {
			return err
		}
		if err == nil && int64(partitionCount) != balancer.partitionCount.Load() {
			return errPartitionCountChanged
		}
	}
	return ctx.Err()
}

// consumeGeneration calls consumePartition for each assigned partition, and returns when the generation has ended and every call has returned.
func (s *Source) consumeGeneration(ctx context.Context, generation *kafka.Generation, consumePartition func(context.Context, clickstream.Partition)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	consumersDone := make(chan struct{})
	defer close(consumersDone)
	// kafka-go does not rejoin until this function returns, so a partition's next consumer starts after the last flush here.
	generation.Start(func(generationCtx context.Context) {
		select {
		case <-generationCtx.Done():
			cancel()
			<-consumersDone
		case <-consumersDone:
		}
	})
	var consumers sync.WaitGroup
	var partitionNumbers []int
	assignments := generation.Assignments[s.topic.name]
	fetchBytes := computeFetchBytes(s.bufferBytes, len(assignments))
	for _, assignment := range assignments {
		partitionNumbers = append(partitionNumbers, assignment.ID)
		consumers.Go(func() { consumePartition(ctx, assignedPartition{s, generation, assignment.ID, fetchBytes}) })
	}
	s.logger.Info("joined the consumer group", "generation", generation.ID, "partitions", partitionNumbers)
	<-ctx.Done()
	consumers.Wait()
}
