//go:build fleet

package drivers

import (
	"testing"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream/kafka"
	"github.com/shortfleet/shortfleet/pkg/platform/flagtypes"
	"github.com/shortfleet/shortfleet/pkg/storage/table/cassandra"
)

// Each back end is tried as configured, then with a wrong password, then with no client certificate.
func TestCredentialsAndTLS(t *testing.T) {
	t.Parallel()
	f := startFleet(t, fleet.Options{Cassandra: 1, Redis: 3, Etcd: true, Kafka: true, Secure: true})
	tlsWithoutCertificate := flagtypes.TLS{CA: f.EtcdConfig().TLS.CA}

	t.Run("Cassandra", func(t *testing.T) {
		cfg := f.CassandraConfig()
		requireNoError(t, cassandra.Migrate(t.Context(), cfg, 1))
		requireNoError(t, runDriverOperations(t.Context(), openTables(t, cfg)))

		cfg.Password = "wrong"
		_, err := cassandra.Open(t.Context(), cfg, newDiscardLogger())
		requireErrorContains(t, err, "password")

		cfg = f.CassandraConfig()
		cfg.TLS = tlsWithoutCertificate
		_, err = cassandra.Open(t.Context(), cfg, newDiscardLogger())
		requireErrorContains(t, err, "connect to")

		cfg = f.CassandraConfig()
		cfg.TLS.ServerName = "another.example"
		_, err = cassandra.Open(t.Context(), cfg, newDiscardLogger())
		requireErrorContains(t, err, "another.example")
		cfg.TLS.ServerName = "localhost"
		openTables(t, cfg)

		cfg.Username = ""
		_, err = cassandra.Open(t.Context(), cfg, newDiscardLogger())
		requireErrorContains(t, err, "--cassandra-username is empty")
	})

	t.Run("Redis", func(t *testing.T) {
		cache := openCache(t, f.RedisConfig(), newDiscardLogger())
		for _, key := range []string{"a", "b", "c", "d"} {
			cache.waitUntilStored(t, key)
		}

		var log logBuffer
		cfg := f.RedisConfig()
		cfg.Password = "wrong"
		cache = openCache(t, cfg, log.newLogger())
		log.waitForText(t, "WRONGPASS")
		requireErrorContains(t, cache.verifyValue("a"), "unreachable")

		var anonymousLog logBuffer
		cfg = f.RedisConfig()
		cfg.TLS = tlsWithoutCertificate
		cache = openCache(t, cfg, anonymousLog.newLogger())
		anonymousLog.waitForText(t, "waiting for Redis")
		requireErrorContains(t, cache.verifyValue("a"), "unreachable")
	})

	t.Run("Redis/ServerName", func(t *testing.T) {
		var log logBuffer
		cfg := f.RedisConfig()
		cfg.TLS.ServerName = "another.example"
		openCache(t, cfg, log.newLogger())
		log.waitForText(t, "not another.example")
		cfg.TLS.ServerName = "localhost"
		openCache(t, cfg, newDiscardLogger()).waitUntilStored(t, "a")
	})

	t.Run("Etcd/ServerName", func(t *testing.T) {
		cfg := f.EtcdConfig()
		cfg.TLS.ServerName = "another.example"
		requireErrorContains(t, openCounter(t, cfg).Ping(t.Context()), f.Etcd.Address)
		cfg.TLS.ServerName = "localhost"
		requireNoError(t, openCounter(t, cfg).Ping(t.Context()))
	})

	t.Run("Kafka/ServerName", func(t *testing.T) {
		cfg := f.KafkaConfig()
		cfg.TLS.ServerName, cfg.Partitions = "another.example", 1
		requireErrorContains(t, kafka.Migrate(t.Context(), cfg, 1), "not another.example")
		cfg.TLS.ServerName = "localhost"
		requireNoError(t, kafka.Migrate(t.Context(), cfg, 1))
		joinTestGroup(t, cfg).waitForPartitionCount(t, 1)
	})

	t.Run("Etcd", func(t *testing.T) {
		cfg := f.EtcdConfig()
		_, err := openCounter(t, cfg).Next(t.Context(), 0)
		requireNoError(t, err)

		cfg.Password = "wrong"
		requireErrorContains(t, openCounter(t, cfg).Ping(t.Context()), "authentication failed")

		cfg = f.EtcdConfig()
		cfg.TLS = tlsWithoutCertificate
		requireErrorContains(t, openCounter(t, cfg).Ping(t.Context()), f.Etcd.Address)
	})

	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		t.Run("Kafka/"+mechanism, func(t *testing.T) {
			cfg := f.KafkaConfig()
			cfg.SASL, cfg.Topic, cfg.Group, cfg.Partitions = mechanism, mechanism, mechanism, 1
			requireNoError(t, kafka.Migrate(t.Context(), cfg, 1))
			sendWithRetry(t, openSink(t, cfg), 0, "click")
			joinTestGroup(t, cfg).assertMessages(t, 0, 0, "click")

			cfg.Password = "wrong"
			requireErrorContains(t, openSink(t, cfg).Send(t.Context(), 0, encodeMessages("click")), "SASL Authentication Failed")
		})
	}

	t.Run("Kafka/NoCertificate", func(t *testing.T) {
		cfg := f.KafkaConfig()
		cfg.TLS = tlsWithoutCertificate
		requireErrorContains(t, kafka.Migrate(t.Context(), cfg, 1), "certificate required")
	})
}

func TestCassandraMutualTLSAuthenticatorAcceptsACertificateOrAPassword(t *testing.T) {
	t.Parallel()
	f := startFleet(t, fleet.Options{Cassandra: 1, Secure: true, HasMutualTLSAuthenticator: true})
	certificateConfig, passwordConfig := f.CassandraConfig(), f.CassandraConfig()
	certificateConfig.Username, certificateConfig.Password, passwordConfig.TLS = "", "", flagtypes.TLS{}
	requireNoError(t, cassandra.Migrate(t.Context(), passwordConfig, 1))
	for _, cfg := range []cassandra.Config{certificateConfig, passwordConfig} {
		requireNoError(t, runDriverOperations(t.Context(), openTables(t, cfg)))
	}
	passwordConfig.Password = "wrong"
	_, err := cassandra.Open(t.Context(), passwordConfig, newDiscardLogger())
	requireErrorContains(t, err, "password are incorrect")
}
