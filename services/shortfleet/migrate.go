package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream/kafka"
	"github.com/shortfleet/shortfleet/pkg/storage/table/cassandra"
)

type migrateCommand struct {
	CassandraReplication int              `default:"3" placeholder:"N" help:"Replicas of a new keyspace in the data centre."`
	KafkaReplication     int              `default:"3" placeholder:"N" help:"Replicas of a new topic."`
	Print                bool             `help:"Print the CQL, and change nothing."`
	Wait                 time.Duration    `default:"2m" placeholder:"DURATION" help:"How long to wait for back ends that are not up yet."`
	Cassandra            cassandra.Config `embed:"" prefix:"cassandra-" group:"Cassandra"`
	Kafka                kafka.Config     `embed:"" prefix:"kafka-" group:"Kafka"`
}

func (cmd *migrateCommand) Run(ctx context.Context, k *kong.Context) error {
	if cmd.CassandraReplication < 1 || cmd.KafkaReplication < 1 {
		return errors.New("--cassandra-replication and --kafka-replication must be at least 1")
	}
	if cmd.Print {
		_, err := fmt.Fprintln(k.Stdout, strings.Join(cassandra.ListSchemaStatements(cmd.Cassandra, cmd.CassandraReplication), ";\n")+";")
		return err
	}
	log := slog.New(slog.NewTextHandler(k.Stderr, nil))
	ctx, cancel := context.WithTimeout(ctx, cmd.Wait)
	defer cancel()
	// Create the topic first: a role waits for the tables, and then exits if the topic is missing.
	if err := retryUntilAvailable(ctx, log, "Kafka", func(ctx context.Context) error { return kafka.Migrate(ctx, cmd.Kafka, cmd.KafkaReplication) }); err != nil {
		return err
	}
	if err := retryUntilAvailable(ctx, log, "Cassandra", func(ctx context.Context) error {
		if err := cassandra.Migrate(ctx, cmd.Cassandra, cmd.CassandraReplication); err != nil {
			return err
		}
		return cassandra.MigrateTableOptions(ctx, cmd.Cassandra, log)
	}); err != nil {
		return err
	}
	kafka.MigrateRetention(ctx, cmd.Kafka, log)
	log.Info("the keyspace and the topic are ready", "keyspace", cmd.Cassandra.Keyspace, "topic", cmd.Kafka.Topic)
	return nil
}
