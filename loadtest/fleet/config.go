package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream/kafka"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange/etcd"
	"github.com/shortfleet/shortfleet/pkg/storage/linkcache/redis"
	"github.com/shortfleet/shortfleet/pkg/storage/table/cassandra"
)

// CassandraConfig returns the configuration that a role would use. Without roles, the keyspace is the caller's to migrate.
func (f *Fleet) CassandraConfig() cassandra.Config {
	return parseConfig[cassandra.Config](f.buildDriverFlags(f.Cassandra...))
}

// RedisConfig returns the configuration that a role would use.
func (f *Fleet) RedisConfig() redis.Config {
	return parseConfig[redis.Config](f.buildDriverFlags(f.Redis...))
}

// EtcdConfig returns the configuration that a role would use.
func (f *Fleet) EtcdConfig() etcd.Config { return parseConfig[etcd.Config](f.buildDriverFlags(f.Etcd)) }

// KafkaConfig returns the configuration that a role would use. Without roles, the topic is the caller's to migrate.
func (f *Fleet) KafkaConfig() kafka.Config {
	return parseConfig[kafka.Config](f.buildDriverFlags(f.Kafka))
}

// Env returns, as NAME=value, the configuration of every role, and those of a client if there are roles.
func (f *Fleet) Env() []string {
	config := map[string]string{"admin-key": f.Key, "key": f.Key, "code-key": f.secrets.CodeKey, "edge-key": f.secrets.EdgeKey, "base-url": f.getBaseURL()}
	if len(f.Writers) > 0 {
		config["url"] = f.Writers[0].URL
	}
	config["edges"] = joinFields(f.Redirectors, func(p *Process) string { return p.URL })
	for _, nodes := range [][]*Process{f.Cassandra, f.Redis, {f.Etcd}, {f.Kafka}} {
		for name, value := range f.buildDriverFlags(nodes...) {
			config[nodes[0].kind+"-"+name] = value
		}
	}
	var env []string
	for _, name := range slices.Sorted(maps.Keys(config)) {
		if value := config[name]; value != "" {
			env = append(env, formatEnvVariable(name, value))
		}
	}
	return env
}

func formatEnvVariable(flag, value string) string {
	return "SHORTFLEET_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_")) + "=" + value
}

// buildDriverFlags returns the flags of one back end's driver that differ from its defaults, or nil if that back end was not started.
func (f *Fleet) buildDriverFlags(nodes ...*Process) map[string]string {
	if len(nodes) == 0 || nodes[0] == nil {
		return nil
	}
	flags := map[string]string{"addresses": joinFields(nodes, func(p *Process) string { return p.Address })}
	if f.options.Secure {
		files := f.secrets.clientTLS()
		flags["username"], flags["password"] = f.secrets.User, f.secrets.Password
		flags["tls-ca"], flags["tls-cert"], flags["tls-key"] = files.CA, files.Cert, files.Key
	}
	return flags
}

// parseConfig takes the defaults from the struct's tags, as a role does. It panics if flags is nil,
// because the default address could be that of a server outside the fleet.
func parseConfig[Config any](flags map[string]string) Config {
	var config Config
	if flags == nil {
		panic(fmt.Sprintf("fleet: no back end was started for a %T", config))
	}
	var args []string
	for name, value := range flags {
		args = append(args, "--"+name+"="+value)
	}
	if _, err := kong.Must(&config).Parse(args); err != nil {
		panic(err)
	}
	return config
}

func joinFields(processes []*Process, field func(*Process) string) string {
	fields := make([]string, len(processes))
	for i, p := range processes {
		fields[i] = field(p)
	}
	return strings.Join(fields, ",")
}
