// Package kafka transports click batches through a Kafka topic.
package kafka

import (
	"fmt"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/shortfleet/shortfleet/pkg/platform/flagtypes"
)

// Config holds the flags for connecting to the click topic.
type Config struct {
	Addresses  []string         `name:"addresses" default:"127.0.0.1:9092" placeholder:"HOST:PORT" help:"Kafka bootstrap brokers."`
	Topic      string           `name:"topic" default:"shortfleet.clicks" placeholder:"NAME" help:"Topic of the click batches."`
	Group      string           `name:"group" default:"shortfleet.aggregators" placeholder:"NAME" help:"Consumer group of the aggregators."`
	Partitions int              `name:"partitions" default:"12" placeholder:"N" help:"Partition count of a new topic, and the number of partitions that an edge sends to."`
	SASL       string           `name:"sasl" default:"plain" enum:"plain,scram-sha-256,scram-sha-512" placeholder:"MECHANISM" help:"SASL mechanism, used if --kafka-username is set: plain, scram-sha-256 or scram-sha-512."`
	Username   string           `name:"username" placeholder:"NAME" help:"Kafka user name."`
	Password   flagtypes.Secret `name:"password" placeholder:"SECRET" help:"Kafka password, or @FILE."`
	TLS        flagtypes.TLS    `embed:""`

	// FetchBufferBytes is the memory for a Source's fetches from all its partitions. If it is 0, a default is used.
	FetchBufferBytes int64 `kong:"-"`
}

// Validate reports invalid flag values and unreadable files, without connecting.
func (c Config) Validate() error {
	topic, err := newTopicClient(c)
	if err != nil {
		return err
	}
	return topic.close()
}

func (c Config) newSASLMechanism() (sasl.Mechanism, error) {
	if c.Username == "" {
		return nil, nil
	}
	switch c.SASL {
	case "plain":
		return plain.Mechanism{Username: c.Username, Password: string(c.Password)}, nil
	case "scram-sha-256":
		return scram.Mechanism(scram.SHA256, c.Username, string(c.Password))
	case "scram-sha-512":
		return scram.Mechanism(scram.SHA512, c.Username, string(c.Password))
	}
	return nil, fmt.Errorf("--kafka-sasl is %q; expected plain, scram-sha-256 or scram-sha-512", c.SASL)
}
