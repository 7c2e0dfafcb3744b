package metadata

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

// testReplica follows a store that it counts the reads of.
type testReplica struct {
	*Replica
	tb        testing.TB
	clock     *tabletest.Clock
	stored    map[store.MetadataKey]*store.MetadataRecord
	readKeys  []store.MetadataKey
	readErr   error
	lastToken uint64
}

func newTestReplica(tb testing.TB) *testReplica {
	r := &testReplica{tb: tb, clock: tabletest.NewClock(), stored: map[store.MetadataKey]*store.MetadataRecord{}}
	r.Replica = NewReplica(r, r.clock.NewProcessClock(), true)
	return r
}

func (r *testReplica) GetMetadata(_ context.Context, keys ...store.MetadataKey) (records []*store.MetadataRecord, err error) {
	r.readKeys = append(r.readKeys, keys...)
	for _, key := range keys {
		records = append(records, r.stored[key])
	}
	return records, r.readErr
}

func (r *testReplica) ScanMetadata(_ context.Context, kind store.MetadataKind, visit func(string, *store.MetadataRecord)) error {
	for key, record := range r.stored {
		if key.Kind == kind {
			visit(key.ID, record)
		}
	}
	return nil
}

func (r *testReplica) publishEvent(key store.MetadataKey, replacedToken uint64, isConfirmation bool) {
	r.HandleMetadataEvents([]changefeed.MetadataEvent{{Kind: string(key.Kind), ID: key.ID, ReplacedToken: replacedToken, IsConfirmation: isConfirmation}})
}

func (r *testReplica) commitRecord(key store.MetadataKey, record *store.MetadataRecord) {
	if record == nil {
		delete(r.stored, key)
		return
	}
	r.lastToken++
	record.Token, r.stored[key] = r.lastToken, record
}

// changeRecord makes a change that is acknowledged.
func (r *testReplica) changeRecord(key store.MetadataKey, record *store.MetadataRecord) {
	replacedToken := r.stored[key].GetToken()
	r.publishEvent(key, replacedToken, false)
	r.commitRecord(key, record)
	r.publishEvent(key, replacedToken, true)
}

// runPoll returns the keys that the poll read.
func (r *testReplica) runPoll() []store.MetadataKey {
	r.tb.Helper()
	r.readKeys = nil
	r.clock.Advance(150 * time.Millisecond)
	if err := r.RefreshPendingRecords(r.tb.Context()); !errors.Is(err, r.readErr) {
		r.tb.Fatalf("error = %v, expected %v", err, r.readErr)
	}
	return r.readKeys
}

func (r *testReplica) assertApplied(key store.MetadataKey) {
	r.tb.Helper()
	if actual, expected := r.collections[key.Kind].getRecord(key.ID).GetToken(), r.stored[key].GetToken(); actual != expected {
		r.tb.Fatalf("%v has token %d, expected %d", key, actual, expected)
	}
}

func newOverride(workspace string, index int, target string) (store.MetadataKey, *store.MetadataRecord) {
	tag := fmt.Sprint("tag-", index)
	return OverrideKey(workspace, tag), &store.MetadataRecord{Override: &store.Override{Workspace: workspace, Tag: tag, Disabled: target == "", Target: target, SetAt: int64(index)}}
}

func newRecord(kind store.MetadataKind, workspace string, index int) (store.MetadataKey, *store.MetadataRecord) {
	name := fmt.Sprintf("h%d.%s.example", index, workspace)
	switch kind {
	case store.Domains:
		return DomainKey(name), &store.MetadataRecord{Domain: &store.Domain{Name: name, Workspace: workspace}}
	case store.Keys:
		return store.MetadataKey{Kind: kind, ID: name}, &store.MetadataRecord{ApiKey: &store.ApiKey{Id: name, Workspace: workspace, SecretHash: make([]byte, 32), Scopes: []string{"read"}}}
	case store.Blocks:
		block := &store.Block{Kind: BlockHost, Resource: name}
		return BlockKey(block), &store.MetadataRecord{Block: block}
	}
	return newOverride(workspace, index, "")
}

func TestCommittedChangeIsReadOnceAndBlocksComeFirst(t *testing.T) {
	r := newTestReplica(t)
	for index := range 1000 {
		r.changeRecord(newOverride("noisy", index, ""))
	}
	blockKey, block := newRecord(store.Blocks, "w", 0)
	r.changeRecord(blockKey, block)
	if keys := r.runPoll(); len(keys) != 1001 || keys[0] != blockKey {
		t.Fatalf("the poll read %d keys starting with %v, expected 1001 starting with the block", len(keys), keys[0])
	}
	if keys := r.runPoll(); len(keys) != 0 {
		t.Errorf("the second poll read %d keys, expected 0", len(keys))
	}
	r.clock.Advance(changefeed.UncertaintyWindow)
	if r.runPoll(); len(r.pending.records) != 0 {
		t.Errorf("%d records are still pending, expected 0", len(r.pending.records))
	}
}

func TestUncommittedChangesOfOneWorkspaceAreReadWithinABoundAndDelayNoOther(t *testing.T) {
	r := newTestReplica(t)
	for index := range 5000 {
		key, _ := newOverride("noisy", index, "")
		r.publishEvent(key, absentToken, false)
	}
	lateRecords := map[store.MetadataKey]*store.MetadataRecord{}
	for _, kind := range []store.MetadataKind{store.Overrides, store.Blocks, store.Keys} {
		key, record := newRecord(kind, "quiet", 0)
		r.publishEvent(key, absentToken, false)
		lateRecords[key] = record
	}
	r.runPoll()
	r.clock.Advance(30 * time.Minute)
	for key, record := range lateRecords {
		r.commitRecord(key, record)
	}
	if keys := r.runPoll(); len(keys) != maxRereadsPerPoll {
		t.Errorf("the poll read %d keys, expected %d", len(keys), maxRereadsPerPoll)
	}
	for key := range lateRecords {
		r.assertApplied(key)
	}
}

func TestLateCommitIsAppliedAfterAnOutageThatOutlastsItsDeadline(t *testing.T) {
	r := newTestReplica(t)
	key, record := newRecord(store.Blocks, "w", 0)
	r.publishEvent(key, absentToken, false)
	r.runPoll()
	r.commitRecord(key, record)
	r.readErr = tabletest.ErrInjected
	r.clock.Advance(2 * changefeed.HistoryWindow)
	r.runPoll()
	r.readErr = nil
	r.runPoll()
	r.assertApplied(key)
}

func TestReplicaEqualsTheStoreAfterEveryPoll(t *testing.T) {
	for seed := range uint64(20) {
		r, random := newTestReplica(t), rand.New(rand.NewPCG(seed, 0))
		var lateCommits []func()
		for range 300 {
			key, record := newOverride(fmt.Sprint("w", random.IntN(2)), random.IntN(4), "")
			switch replacedToken := r.stored[key].GetToken(); random.IntN(5) {
			case 0:
				r.changeRecord(key, record)
			case 1:
				r.changeRecord(key, &store.MetadataRecord{Override: &store.Override{Workspace: record.Override.Workspace, Tag: record.Override.Tag}})
			case 2:
				r.publishEvent(key, replacedToken, false)
				lateCommits = append(lateCommits, func() {
					if r.stored[key].GetToken() == replacedToken {
						r.commitRecord(key, record)
					}
				})
			case 3:
				if len(lateCommits) > 0 {
					lateCommits[random.IntN(len(lateCommits))]()
				}
			default:
				r.clock.Advance(11 * time.Second)
				r.runPoll()
				listedCount := 0
				for key, stored := range r.stored {
					if r.assertApplied(key); isListed(stored) {
						listedCount++
					}
				}
				if indexed, counted := len(r.ListRecords(store.Overrides, "", nil, 100)), r.CountOverrides("w0")+r.CountOverrides("w1"); indexed != listedCount || counted != listedCount {
					t.Fatalf("seed %d: %d overrides are indexed and %d counted, expected %d", seed, indexed, counted, listedCount)
				}
			}
		}
	}
}

func TestOverrideChangeInvalidatesOnlyTheDecisionsOfItsWorkspace(t *testing.T) {
	r := newTestReplica(t)
	evaluateWorkspace := func(workspace string) *Decision {
		return r.EvaluateLinkLazily(func() *link.Link { return &link.Link{Workspace: workspace, Tags: []string{"tag-1"}} })
	}
	first := evaluateWorkspace("a")
	r.changeRecord(newOverride("a", 0, ""))
	if r.runPoll(); r.IsDecisionCurrent(first) {
		t.Error("a decision from before the first override is still current")
	}
	own, other := evaluateWorkspace("a"), evaluateWorkspace("b")
	r.changeRecord(newOverride("a", 1, ""))
	if r.runPoll(); r.IsDecisionCurrent(own) || !r.IsDecisionCurrent(other) || !evaluateWorkspace("a").IsDisabled {
		t.Errorf("current = %t in the override's workspace and %t in another, expected false and true", r.IsDecisionCurrent(own), r.IsDecisionCurrent(other))
	}
	r.changeRecord(newRecord(store.Blocks, "a", 0))
	if r.runPoll(); r.IsDecisionCurrent(other) {
		t.Error("a decision from before a block is still current")
	}
}

// fillShare applies records until one is rejected, and returns how many were accepted.
func (r *testReplica) fillShare(generateRecord func(index int) (store.MetadataKey, *store.MetadataRecord)) int {
	for index := 0; ; index++ {
		key, record := generateRecord(index)
		release, err := r.ReserveCapacity(key, nil, record)
		if err != nil {
			return index
		}
		record.Token = 1
		r.applyRecord(key, record)
		release()
	}
}

func TestFullSharesLeaveCapacityAndFitTheMemoryLimit(t *testing.T) {
	measureHeap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const capacityBytes = 64 << 20
	r, initialBytes := newTestReplica(t), measureHeap()
	r.LimitCapacity(capacityBytes)
	for _, kind := range []store.MetadataKind{store.Overrides, store.Domains, store.Keys} {
		for workspace := range 4 {
			count := r.fillShare(func(index int) (store.MetadataKey, *store.MetadataRecord) {
				return newRecord(kind, fmt.Sprint("w", workspace), index)
			})
			if count == 0 || workspace == 0 && count < 10_000 {
				t.Errorf("workspace %d could add only %d %s", workspace, count, kind)
			}
		}
	}
	for workspace := range 10 {
		name := fmt.Sprint("large", workspace)
		count := r.fillShare(func(index int) (store.MetadataKey, *store.MetadataRecord) {
			return newOverride(name, index, strings.Repeat("x", link.MaxTargetBytes))
		})
		key, record := newOverride(name, count, "")
		if _, err := r.ReserveCapacity(key, nil, record); count == 0 || err != nil {
			t.Errorf("workspace %s added %d targets; disabling a tag then: %v", name, count, err)
		}
	}
	if usedBytes := measureHeap() - initialBytes; usedBytes > capacityBytes {
		t.Errorf("the replica uses %d MiB, which exceeds its capacity", usedBytes>>20)
	}
	runtime.KeepAlive(r)
}

func TestFullCapacityHoldsTheDocumentedRecordCounts(t *testing.T) {
	r := newTestReplica(t)
	for kind, recordCount := range map[store.MetadataKind]int{store.Overrides: 100_000, store.Keys: 100_000, store.Domains: 20_000} {
		for index := range recordCount {
			key, record := newRecord(kind, "default", index)
			if kind == store.Overrides {
				key, record = newOverride(fmt.Sprint("workspace-", index/1000), index, "https://example.com/"+strings.Repeat("x", 100))
			}
			// Without a release, each reservation stands for a stored record.
			if _, err := r.ReserveCapacity(key, nil, record); err != nil {
				t.Fatalf("only %d of %d %s were accepted: %v", index, recordCount, kind, err)
			}
		}
	}
}

func TestReplicaHoldsNoReasonOfABlock(t *testing.T) {
	r := newTestReplica(t)
	reloadedKey, reloaded := newRecord(store.Blocks, "w", 0)
	polledKey, polled := newRecord(store.Blocks, "w", 1)
	reloaded.Block.Reason, polled.Block.Reason = "phishing", "malware"
	r.commitRecord(reloadedKey, reloaded)
	if err := r.Reload(t.Context()); err != nil {
		t.Fatal(err)
	}
	r.changeRecord(polledKey, polled)
	r.runPoll()
	for _, key := range []store.MetadataKey{reloadedKey, polledKey} {
		if block := r.collections[store.Blocks].getRecord(key.ID).GetBlock(); block == nil || block.Reason != "" {
			t.Errorf("the replica holds the block %v; expected one without a reason", block)
		}
	}
}

func TestConcurrentReservationsCountTowardTheShare(t *testing.T) {
	r := newTestReplica(t)
	key, record := newOverride("w", 0, strings.Repeat("x", 2<<20))
	r.LimitCapacity(80 << 20)
	release, err := r.ReserveCapacity(key, nil, record)
	if _, secondErr := r.ReserveCapacity(key, nil, record); err != nil || secondErr == nil {
		t.Fatalf("errors = %v and %v, expected only the second", err, secondErr)
	}
	release()
	if _, err := r.ReserveCapacity(key, nil, record); err != nil {
		t.Errorf("after the release: %v", err)
	}
}

func TestStoredRecordsAboveTheCapacityLoadAndCanBeDisabled(t *testing.T) {
	r, target := newTestReplica(t), strings.Repeat("x", link.MaxTargetBytes)
	for index := range 2000 {
		r.commitRecord(newOverride("w", index, target))
	}
	if err := r.Reload(t.Context()); err != nil || r.CountOverrides("w") != 2000 {
		t.Fatalf("%d overrides were loaded, expected 2000; error = %v", r.CountOverrides("w"), err)
	}
	key, disabled := newOverride("w", 0, target)
	disabled.Override.Disabled = true
	if _, err := r.ReserveCapacity(key, r.stored[key], disabled); err != nil {
		t.Errorf("disable a tag: %v", err)
	}
	blockKey, block := newRecord(store.Blocks, "w", 0)
	if _, err := r.ReserveCapacity(blockKey, nil, block); err != nil {
		t.Errorf("add a block: %v", err)
	}
}

func TestListContinuesAfterADeletedRecord(t *testing.T) {
	r := newTestReplica(t)
	for index := range 3 {
		for _, workspace := range []string{"a", "b", "c"} {
			r.changeRecord(newOverride(workspace, index, ""))
		}
	}
	r.runPoll()
	first := r.ListRecords(store.Overrides, "b", nil, 1)[0]
	r.changeRecord(store.MetadataKey{Kind: store.Overrides, ID: first.ID}, nil)
	r.runPoll()
	var ids []string
	for _, entry := range r.ListRecords(store.Overrides, "b", &first.Position, 10) {
		ids = append(ids, entry.ID)
	}
	if expected := []string{"b/tag-1", "b/tag-2"}; !slices.Equal(ids, expected) {
		t.Errorf("IDs = %q, expected %q", ids, expected)
	}
}

func newFilledReplica(tb testing.TB, kind store.MetadataKind, recordCount int) *testReplica {
	r := newTestReplica(tb)
	for index := range recordCount {
		r.commitRecord(newRecord(kind, "w", index))
	}
	if err := r.Reload(tb.Context()); err != nil {
		tb.Fatal(err)
	}
	return r
}

func TestRoutingALongDomainAllocatesNothing(t *testing.T) {
	r, path := newFilledReplica(t, store.Domains, 10), strings.Repeat("s", 40)+"/code"
	allocationCount := testing.AllocsPerRun(10, func() {
		if domain, _ := r.RouteRequest("H1.w.example", path); domain == nil {
			t.Fatal("the domain was not found")
		}
	})
	if allocationCount != 0 {
		t.Errorf("%g allocations, expected 0", allocationCount)
	}
}

func BenchmarkRouteRequest(b *testing.B) {
	r := newFilledReplica(b, store.Domains, 10_000)
	for b.Loop() {
		r.RouteRequest("h77.w.example", "aB3dE6gH")
	}
}
