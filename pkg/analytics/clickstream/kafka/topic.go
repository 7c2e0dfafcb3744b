package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"
)

const (
	requestTimeout = 5 * time.Second
	// dialTimeout is below requestTimeout, so that an unreachable bootstrap broker leaves time for the next one.
	dialTimeout = 3 * time.Second
	// metadataTTL bounds the time to detect a leader change or a new topic.
	metadataTTL = 2 * time.Second
	clientID    = "shortfleet"
	// storeIDHeader names the record header that holds the ID of the store whose links were clicked.
	storeIDHeader = "store-id"
)

var errTopicMissing = errors.New("the topic is missing: run `shortfleet migrate`")

// topicClient sends requests for one topic. It connects on first use.
type topicClient struct {
	name      string
	client    *kafka.Client
	transport *kafka.Transport
}

func newTopicClient(config Config) (*topicClient, error) {
	if len(config.Addresses) == 0 || config.Topic == "" {
		return nil, errors.New("kafka: --kafka-addresses and --kafka-topic must not be empty")
	}
	tlsConfig, tlsErr := config.TLS.LoadConfig()
	mechanism, saslErr := config.newSASLMechanism()
	if err := errors.Join(tlsErr, saslErr); err != nil {
		return nil, fmt.Errorf("kafka: %w", err)
	}
	transport := &kafka.Transport{
		ClientID: clientID, TLS: tlsConfig, SASL: mechanism, Dial: dialBroker,
		DialTimeout: requestTimeout, MetadataTTL: metadataTTL, MetadataTopics: []string{config.Topic},
	}
	client := &kafka.Client{Addr: kafka.TCP(config.Addresses...), Timeout: requestTimeout, Transport: transport}
	return &topicClient{name: config.Topic, client: client, transport: transport}, nil
}

// countPartitions reads the transport's cached metadata, and never creates the topic.
func (t *topicClient) countPartitions(ctx context.Context) (int, error) {
	metadata, err := t.client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{t.name}})
	if err != nil {
		return 0, err
	}
	for _, topic := range metadata.Topics {
		if len(topic.Partitions) > 0 {
			return len(topic.Partitions), nil
		}
		if topic.Error != nil && !errors.Is(topic.Error, kafka.UnknownTopicOrPartition) {
			return 0, topic.Error
		}
	}
	return 0, errTopicMissing
}

func (t *topicClient) wrapError(operation string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("kafka: %s %s: %w", operation, t.name, err)
}

func (t *topicClient) close() error {
	t.transport.CloseIdleConnections()
	return nil
}
