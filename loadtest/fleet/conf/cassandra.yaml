cluster_name: shortfleet-{{.PeerPort}}
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: {{if .Options.RemoteCassandraNodeCount}}GossipingPropertyFileSnitch{{else}}SimpleSnitch{{end}}
listen_address: {{.Host}}
rpc_address: {{.Host}}
native_transport_port: {{.Port}}
storage_port: {{.PeerPort}}

# Every node is a seed with a fixed token, so that all can start at once.
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters:
      - seeds: "{{.Seeds}}"
num_tokens: 1
initial_token: "{{.Token}}"
auto_bootstrap: false

# A write is acknowledged only once it is on disk. Each holds a thread while it waits,
# so the number of threads is the number of writes that can share a sync.
{{- if .HasPeriodicSync}}
# This node is the exception: it has Cassandra's defaults.
commitlog_sync: periodic
commitlog_sync_period: 10000ms
{{- else if .Options.Benchmark}}
# One sync per write would use a whole core at a thousand writes per second.
commitlog_sync: group
commitlog_sync_group_window: 5ms
{{- else}}
commitlog_sync: batch
{{- end}}
concurrent_writes: 128
commitlog_total_space: 1024MiB
paxos_variant: v2

memtable:
  configurations:
    default:
      class_name: TrieMemtable
memtable_allocation_type: offheap_objects
concurrent_compactors: 1
auto_snapshot: false
{{- if .Options.Secure}}
{{if .Options.HasMutualTLSAuthenticator}}
authenticator:
  class_name: org.apache.cassandra.auth.MutualTlsWithPasswordFallbackAuthenticator
  parameters:
    validator_class_name: org.apache.cassandra.auth.SpiffeCertificateValidator
{{- else}}
authenticator: PasswordAuthenticator
{{- end}}
default_keyspace_rf: {{.Options.Replication}}
client_encryption_options:
  enabled: true
  optional: {{.Options.HasMutualTLSAuthenticator}}
  require_client_auth: true
  ssl_context_factory:
    class_name: org.apache.cassandra.security.PEMBasedSslContextFactory
  keystore: "{{.Secrets.Server}}"
  truststore: "{{.Secrets.CA}}"
{{- end}}
