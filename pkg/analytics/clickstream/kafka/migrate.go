package kafka

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream"
)

const migrateTimeout = 30 * time.Second

// Migrate creates the topic if it is missing, and does not modify an existing one.
func Migrate(ctx context.Context, config Config, replicationFactor int) error {
	topic, err := newTopicClient(config)
	if err != nil {
		return err
	}
	defer topic.close()
	// This also reports an authentication failure, which CreateTopics would report as an unknown controller.
	if _, err := topic.countPartitions(ctx); !errors.Is(err, errTopicMissing) {
		return topic.wrapError("look up", err)
	}
	topic.client.Timeout = migrateTimeout
	response, err := topic.client.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{{
		Topic: topic.name, NumPartitions: config.Partitions, ReplicationFactor: replicationFactor,
		ConfigEntries: []kafka.ConfigEntry{
			// With three replicas a click is acknowledged by at least two, and one may be down.
			{ConfigName: "min.insync.replicas", ConfigValue: strconv.Itoa((replicationFactor + 1) / 2)},
			// Leave room for the record headers of many small messages.
			{ConfigName: "max.message.bytes", ConfigValue: strconv.Itoa(2 * clickstream.MaxMessageBytes)},
			{ConfigName: retentionConfigName, ConfigValue: retentionMillis},
		},
	}}})
	if err == nil && !errors.Is(response.Errors[topic.name], kafka.TopicAlreadyExists) {
		err = response.Errors[topic.name]
	}
	return topic.wrapError("create", err)
}
