# A whole fleet on one machine, with one copy of everything: for trying it, not for keeping links.
# docs/operations.md says how to write the three keys to deploy/.env.
name: shortfleet

x-back-ends: &back-ends
  SHORTFLEET_CASSANDRA_ADDRESSES: cassandra:9042
  SHORTFLEET_REDIS_ADDRESSES: redis:6379
  SHORTFLEET_KAFKA_ADDRESSES: kafka:9092
  SHORTFLEET_ETCD_ADDRESSES: etcd:2379

x-image: &image
  image: shortfleet
  # The image is built here. One of the same name elsewhere would be a stranger's.
  pull_policy: never
  environment: *back-ends
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-role: &role
  <<: *image
  restart: unless-stopped
  # Each role sizes its caches and buffers from this limit.
  mem_limit: 512m
  # The drain, then 20 s for requests in flight and 10 s to flush clicks.
  stop_grace_period: 40s
  depends_on:
    migrate:
      condition: service_completed_successfully

x-edge-key-role: &edge-key-role
  <<: *role
  environment:
    <<: *back-ends
    SHORTFLEET_EDGE_KEY: ${SHORTFLEET_EDGE_KEY:?put the output of shortfleet edge-key in deploy/.env}

services:
  redirector:
    <<: *edge-key-role
    command: [redirector]
    ports: ["127.0.0.1:8080:8080"]

  writer:
    <<: *role
    command: [writer]
    ports: ["127.0.0.1:8090:8080"]
    environment:
      <<: *back-ends
      SHORTFLEET_BASE_URL: http://127.0.0.1:8080
      SHORTFLEET_ADMIN_KEY: ${SHORTFLEET_ADMIN_KEY:?put it in deploy/.env}
      SHORTFLEET_CODE_KEY: ${SHORTFLEET_CODE_KEY:?put it in deploy/.env}

  aggregator:
    <<: *edge-key-role
    command: [aggregator]

  migrate:
    <<: *image
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [migrate]
    environment:
      <<: *back-ends
      SHORTFLEET_CASSANDRA_REPLICATION: "1"
      SHORTFLEET_KAFKA_REPLICATION: "1"
      SHORTFLEET_WAIT: 5m
    depends_on: [cassandra, etcd, kafka, redis]

  cassandra:
    image: cassandra:5.0
    restart: unless-stopped
    env_file: k8s/overlays/trial/cassandra.env
    volumes: ["cassandra:/var/lib/cassandra"]

  redis:
    image: redis:8.10
    restart: unless-stopped
    command: [redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lfu]

  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    env_file: k8s/overlays/trial/kafka.env
    volumes: ["kafka:/var/lib/kafka/data"]

  etcd:
    build:
      context: .
      dockerfile: etcd.Dockerfile
    restart: unless-stopped
    volumes: ["etcd:/data"]

volumes:
  cassandra:
  etcd:
  kafka:
