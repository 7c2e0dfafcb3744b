package redis

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

const slotCount = 16384

// shard is a master and the hash slots that it serves.
type shard struct {
	masterAddress string
	slots         []redis.SlotRange
}

// fetchShards runs CLUSTER SHARDS, or scanSlots if the server rejects that command, in which case isScanned is true.
// It returns a standalone server as one shard that has every slot.
func fetchShards(ctx context.Context, client *redis.Client, keyPrefix string) (shards []shard, isScanned bool, err error) {
	options := client.Options()
	reply, err := client.ClusterShards(ctx).Result()
	switch {
	case err == nil:
		shards = parseShards(reply, options.Addr, options.TLSConfig != nil)
	case strings.Contains(err.Error(), "cluster support disabled"):
		return []shard{{options.Addr, []redis.SlotRange{{End: slotCount - 1}}}}, false, nil
	case isCommandRejected(err):
		isScanned = true
		shards, err = scanSlots(ctx, client, keyPrefix)
	}
	if err != nil {
		return nil, isScanned, fmt.Errorf("%s: %w", options.Addr, err)
	}
	if len(shards) == 0 {
		return nil, isScanned, fmt.Errorf("%s: the cluster serves no slots", options.Addr)
	}
	return shards, isScanned, nil
}

// parseShards converts the reply of the node at queriedAddress. It omits shards that have no slots or no master.
func parseShards(reply []redis.ClusterShard, queriedAddress string, usesTLS bool) []shard {
	queriedHost, _, _ := net.SplitHostPort(queriedAddress)
	var shards []shard
	for _, entry := range reply {
		master := findMaster(entry.Nodes)
		if master == nil || len(entry.Slots) == 0 {
			continue
		}
		// A node omits the port that it does not listen on, and the endpoint if it does not know its own address.
		port := cmp.Or(master.Port, master.TLSPort)
		if usesTLS {
			port = cmp.Or(master.TLSPort, master.Port)
		}
		address := net.JoinHostPort(cmp.Or(master.Endpoint, queriedHost), strconv.FormatInt(port, 10))
		shards = append(shards, shard{address, entry.Slots})
	}
	return shards
}

// findMaster returns the master among nodes, or nil. It prefers one that is online,
// because after a failover a shard may also list the failed node as a master.
func findMaster(nodes []redis.Node) *redis.Node {
	var master *redis.Node
	for i, candidate := range nodes {
		if candidate.Role == "master" && (master == nil || candidate.Health == "online") {
			master = &nodes[i]
		}
	}
	return master
}

// computeHashSlot is Redis Cluster's hash function: CRC-16/XMODEM of key, or of its hash tag, the first part in braces.
func computeHashSlot(key string) uint16 {
	if _, rest, ok := strings.Cut(key, "{"); ok {
		if tag, _, ok := strings.Cut(rest, "}"); ok && tag != "" {
			key = tag
		}
	}
	var crc uint16
	for i := range len(key) {
		x := crc>>8 ^ uint16(key[i])
		x ^= x >> 4
		crc = crc<<8 ^ x<<12 ^ x<<5 ^ x
	}
	return crc % slotCount
}
