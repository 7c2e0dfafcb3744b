package redis

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// maxScanPipelineReads keeps a pipeline short, because Redis serves no other client while it processes one.
const maxScanPipelineReads = 1024

// isCommandRejected reports whether err is the reply to a command that is renamed, denied or not implemented.
func isCommandRejected(err error) bool {
	reply, isReply := errors.AsType[redis.Error](err)
	return isReply && (strings.HasPrefix(reply.Error(), "ERR") || strings.HasPrefix(reply.Error(), "NOPERM"))
}

// scanSlots finds the shards without the CLUSTER command, by reading one key of each hash slot. A cluster node replies
// with MOVED for the slots of other masters. A standalone server or a proxy serves them all, and so is the only shard.
func scanSlots(ctx context.Context, client *redis.Client, keyPrefix string) ([]shard, error) {
	var shards []shard
	for keys := range slices.Chunk(listSlotKeys(keyPrefix), maxScanPipelineReads) {
		pipeline := client.Pipeline()
		for _, key := range keys {
			pipeline.Get(ctx, key)
		}
		commands, err := pipeline.Exec(ctx)
		// If the login fails, no command has the error.
		if err != nil && !slices.ContainsFunc(commands, func(command redis.Cmder) bool { return command.Err() != nil }) {
			return nil, err
		}
		for i, command := range commands {
			if redis.IsClusterDownError(command.Err()) {
				continue
			}
			address, err := parseSlotOwner(command.Err(), client.Options().Addr)
			if err != nil {
				return nil, err
			}
			shards = appendSlot(shards, address, int64(computeHashSlot(keys[i])))
		}
	}
	return shards, nil
}

// listSlotKeys returns one key for each slot that a key with keyPrefix can have, in the order of the slots.
// The prefix keeps them within an ACL's key pattern. Two-byte suffixes produce every value of a CRC-16.
func listSlotKeys(keyPrefix string) []string {
	keys, key := make([]string, slotCount), []byte(keyPrefix+"00")
	for suffix := range math.MaxUint16 + 1 {
		binary.BigEndian.PutUint16(key[len(keyPrefix):], uint16(suffix))
		if slot := computeHashSlot(string(key)); keys[slot] == "" {
			keys[slot] = string(key)
		}
	}
	return slices.DeleteFunc(keys, func(key string) bool { return key == "" })
}

// parseSlotOwner returns the address of a key's master, given the error of a GET of that key at queriedAddress.
func parseSlotOwner(getErr error, queriedAddress string) (string, error) {
	// ASK means that the slot is migrating, and still belongs to the queried node.
	if getErr == nil || errors.Is(getErr, redis.Nil) || strings.HasPrefix(getErr.Error(), "ASK ") {
		return queriedAddress, nil
	}
	fields := strings.Fields(getErr.Error())
	if len(fields) != 3 || fields[0] != "MOVED" {
		return "", fmt.Errorf("GET: %w", getErr)
	}
	// An IPv6 host has no brackets, and the host is empty if the node does not know its own address.
	host, port, _ := strings.CutLast(fields[2], ":")
	queriedHost, _, _ := net.SplitHostPort(queriedAddress)
	return net.JoinHostPort(cmp.Or(strings.Trim(host, "[]"), queriedHost), port), nil
}

// appendSlot extends the last shard if it has the same master and ends just before slot, and otherwise adds a shard.
func appendSlot(shards []shard, masterAddress string, slot int64) []shard {
	if last := len(shards) - 1; last >= 0 && shards[last].masterAddress == masterAddress && shards[last].slots[0].End == slot-1 {
		shards[last].slots[0].End = slot
		return shards
	}
	return append(shards, shard{masterAddress, []redis.SlotRange{{Start: slot, End: slot}}})
}
