package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

const testKind = "test"

// testCluster runs processes on shared tables, and fails the test if two handlers of one job overlap.
type testCluster struct {
	*testing.T
	tables table.Driver
	store  *Store
	mu     sync.Mutex
	leases map[Key]*Lease
}

type testProcess struct {
	store         *Store
	isPartitioned atomic.Bool
	stopRunner    func()
}

func runClusterTest(t *testing.T, test func(*testCluster)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		tables := tabletest.OpenInMemory(t, nil)
		test(&testCluster{T: t, tables: tables, store: NewStore(tables, testKind), leases: map[Key]*Lease{}})
	})
}

func (c *testCluster) holdLease(ctx context.Context, lease *Lease) {
	c.mu.Lock()
	if c.leases[lease.Key] != nil || fairqueue.GetTenant(ctx) != lease.Workspace {
		c.Errorf("job %v started with tenant %q and the running lease %v", lease.Key, fairqueue.GetTenant(ctx), c.leases[lease.Key])
	}
	c.leases[lease.Key] = lease
	c.mu.Unlock()
	<-ctx.Done()
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.leases, lease.Key)
}

func (c *testCluster) startProcess(hasPeers bool) *testProcess {
	p := new(testProcess)
	p.store = NewStore(tabletest.FaultyDriver{Driver: c.tables, NextFault: func(bool) tabletest.Fault {
		if p.isPartitioned.Load() {
			return tabletest.FailBeforeWrite
		}
		return tabletest.NoFault
	}}, testKind)
	ctx, cancel := context.WithCancel(c.Context())
	var group sync.WaitGroup
	group.Go(func() { _ = NewRunner(p.store, c.holdLease, hasPeers, slog.New(slog.DiscardHandler)).Run(ctx) })
	p.stopRunner = func() { cancel(); group.Wait() }
	c.Cleanup(p.stopRunner)
	synctest.Wait()
	return p
}

func (c *testCluster) setState(store *Store, key Key, state []byte) {
	c.Helper()
	if err := store.UpdateState(c.Context(), key, func([]byte) ([]byte, error) { return state, nil }); err != nil {
		c.Fatal(err)
	}
}

func (c *testCluster) createJob(name string) Key {
	key := Key{"team", name}
	c.setState(c.store, key, []byte("initial"))
	return key
}

// requireOwner returns the lease of a job, after checking that expected runs it. expected is nil for no process.
func (c *testCluster) requireOwner(key Key, expected *testProcess) *Lease {
	c.Helper()
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	lease := c.leases[key]
	if (lease == nil) != (expected == nil) || lease != nil && lease.store != expected.store {
		c.Fatalf("job %v has the lease %v, expected one of process %v", key, lease, expected)
	}
	return lease
}

func saveState(ctx context.Context, lease *Lease, state string) error {
	return lease.SaveCheckpoint(ctx, func([]byte) ([]byte, error) { return []byte(state), nil })
}

func TestPartitionedOwnerStopsBeforeFailoverAndCannotCheckpoint(t *testing.T) {
	runClusterTest(t, func(c *testCluster) {
		key := c.createJob("a")
		first, second := c.startProcess(true), c.startProcess(true)
		time.Sleep(time.Minute)
		formerLease := c.requireOwner(key, first)
		if err := saveState(c.Context(), formerLease, "checkpoint"); err != nil {
			c.Fatal(err)
		}
		first.isPartitioned.Store(true)
		time.Sleep(leaseTTL)
		c.requireOwner(key, nil)
		time.Sleep(takeoverDelay - leaseTTL + 2*pollInterval)
		lease := c.requireOwner(key, second)

		first.isPartitioned.Store(false)
		_, readErr := formerLease.GetState(c.Context())
		if saveErr := saveState(c.Context(), formerLease, "late"); !errors.Is(saveErr, ErrLeaseLost) || !errors.Is(readErr, ErrLeaseLost) {
			c.Errorf("the former owner's calls returned %v and %v, expected ErrLeaseLost", readErr, saveErr)
		}
		if state, err := lease.GetState(c.Context()); string(state) != "checkpoint" {
			c.Errorf("the new owner read %q, %v; expected the checkpoint", state, err)
		}
		time.Sleep(time.Minute)
		c.requireOwner(key, second)
	})
}

func TestStoppedProcessReleasesItsJobsWithinOnePoll(t *testing.T) {
	runClusterTest(t, func(c *testCluster) {
		key := c.createJob("a")
		first, second := c.startProcess(true), c.startProcess(true)
		first.stopRunner()
		time.Sleep(pollInterval)
		c.requireOwner(key, second)
	})
}

func TestProcessWithoutPeersResumesEveryJobOfItsKindAtOnce(t *testing.T) {
	runClusterTest(t, func(c *testCluster) {
		var keys []Key
		for index := range scanPageSize + 1 {
			keys = append(keys, c.createJob(strconv.Itoa(index)))
		}
		otherKey := Key{"team", "other"}
		c.setState(NewStore(c.tables, "other"), otherKey, []byte("state"))
		killed := c.startProcess(true)
		killed.isPartitioned.Store(true)
		killed.stopRunner()
		restarted := c.startProcess(false)
		for _, key := range keys {
			c.requireOwner(key, restarted)
		}
		c.requireOwner(otherKey, nil)
	})
}

func TestUpdateNotifiesOwnerAndDeletionStopsIt(t *testing.T) {
	runClusterTest(t, func(c *testCluster) {
		key := c.createJob("a")
		owner := c.startProcess(true)
		lease := c.requireOwner(key, owner)
		assertNotificationCount := func(expected int) {
			c.Helper()
			if c.requireOwner(key, owner); len(lease.ChangeNotifications()) != expected {
				c.Fatalf("the lease has %d notifications, expected %d", len(lease.ChangeNotifications()), expected)
			}
		}
		if err := saveState(c.Context(), lease, "checkpoint"); err != nil {
			c.Fatal(err)
		}
		time.Sleep(pollInterval)
		assertNotificationCount(0)
		c.setState(owner.store, key, []byte("updated in this process"))
		assertNotificationCount(1)
		<-lease.ChangeNotifications()
		c.setState(c.store, key, []byte("updated in another process"))
		time.Sleep(pollInterval)
		assertNotificationCount(1)

		c.setState(c.store, key, nil)
		time.Sleep(pollInterval)
		c.requireOwner(key, nil)
	})
}

func TestJobDeletedAndCreatedBetweenPollsGetsNewLease(t *testing.T) {
	runClusterTest(t, func(c *testCluster) {
		key := c.createJob("a")
		owner := c.startProcess(true)
		formerLease := c.requireOwner(key, owner)
		c.setState(c.store, key, nil)
		c.createJob("a")
		time.Sleep(2 * pollInterval)
		if c.requireOwner(key, owner) == formerLease {
			c.Error("the new job has the lease of the deleted one")
		}
	})
}

func TestRandomPartitionsNeverGiveJobTwoHandlers(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			runClusterTest(t, func(c *testCluster) {
				random := rand.New(rand.NewPCG(seed, 1))
				processes := []*testProcess{c.startProcess(true), c.startProcess(true), c.startProcess(true)}
				var keys []Key
				for step := range 100 {
					if step%10 == 0 {
						keys = append(keys, c.createJob(strconv.Itoa(step)))
					}
					processes[random.IntN(len(processes))].isPartitioned.Store(random.IntN(2) == 0)
					time.Sleep(time.Duration(random.Int64N(int64(takeoverDelay))))
				}
				for index, p := range processes {
					p.isPartitioned.Store(index > 0)
				}
				time.Sleep(3 * takeoverDelay)
				for _, key := range keys {
					c.requireOwner(key, processes[0])
				}
			})
		})
	}
}
