package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/segmentio/kafka-go"
)

const (
	retentionConfigName = "retention.ms"
	// retentionMillis is three days, and brokerDefaultRetentionMillis is seven.
	retentionMillis              = "259200000"
	brokerDefaultRetentionMillis = "604800000"
	// defaultConfigSource is the protocol's DEFAULT_CONFIG: neither the topic nor the broker sets the value.
	defaultConfigSource = 5
)

// MigrateRetention gives an existing topic the retention of a new one, unless an operator has set it for the topic
// or the broker. It only logs a failure, because the user may lack the permission, and the topic works regardless.
func MigrateRetention(ctx context.Context, config Config, logger *slog.Logger) {
	logger = logger.With("topic", config.Topic)
	if err := migrateRetention(ctx, config, logger); err != nil {
		logger.Warn("cannot verify or set the topic's retention.ms; set it with Kafka's tools", "recommended_ms", retentionMillis, "error", err)
	}
}

func migrateRetention(ctx context.Context, config Config, logger *slog.Logger) error {
	topic, err := newTopicClient(config)
	if err != nil {
		return err
	}
	defer topic.close()
	ctx, cancel := context.WithTimeout(ctx, migrateTimeout)
	defer cancel()
	retention, err := topic.describeRetention(ctx)
	// A topic that was just created may not be in this broker's metadata yet.
	for retryDelays := newBackOff(); errors.Is(err, kafka.UnknownTopicOrPartition) && sleepUnlessCanceled(ctx, retryDelays.NextBackOff()); {
		retention, err = topic.describeRetention(ctx)
	}
	if err != nil || retention.ConfigValue == retentionMillis {
		return err
	}
	// A broker can report a value that derives from its log.retention.hours as a default, so compare the value too.
	if retention.ConfigSource != defaultConfigSource || retention.ConfigValue != brokerDefaultRetentionMillis {
		logger.Info("keeping the topic's configured retention.ms", "retention_ms", retention.ConfigValue, "recommended_ms", retentionMillis)
		return nil
	}
	if err := topic.setRetention(ctx); err != nil {
		return err
	}
	logger.Warn("shortened the topic's retention.ms from Kafka's default", "previous_ms", retention.ConfigValue, "retention_ms", retentionMillis)
	return nil
}

func (t *topicClient) describeRetention(ctx context.Context) (entry kafka.DescribeConfigResponseConfigEntry, err error) {
	response, err := t.client.DescribeConfigs(ctx, &kafka.DescribeConfigsRequest{Resources: []kafka.DescribeConfigRequestResource{{
		ResourceType: kafka.ResourceTypeTopic, ResourceName: t.name, ConfigNames: []string{retentionConfigName},
	}}})
	if err != nil {
		return entry, err
	}
	for _, resource := range response.Resources {
		if resource.Error != nil {
			return entry, resource.Error
		}
		for _, candidate := range resource.ConfigEntries {
			if candidate.ConfigName == retentionConfigName {
				return candidate, nil
			}
		}
	}
	return entry, fmt.Errorf("the DescribeConfigs response has no %s", retentionConfigName)
}

func (t *topicClient) setRetention(ctx context.Context) error {
	response, err := t.client.IncrementalAlterConfigs(ctx, &kafka.IncrementalAlterConfigsRequest{Resources: []kafka.IncrementalAlterConfigsRequestResource{{
		ResourceType: kafka.ResourceTypeTopic, ResourceName: t.name,
		Configs: []kafka.IncrementalAlterConfigsRequestConfig{{Name: retentionConfigName, Value: retentionMillis, ConfigOperation: kafka.ConfigOperationSet}},
	}}})
	if err != nil {
		return err
	}
	for _, resource := range response.Resources {
		err = errors.Join(err, resource.Error)
	}
	return err
}
