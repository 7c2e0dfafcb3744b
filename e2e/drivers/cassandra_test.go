//go:build fleet

package drivers

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/cassandra"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

func TestCassandra(t *testing.T) {
	t.Parallel()
	f := startFleet(t, fleet.Options{Cassandra: 3})
	cfg := f.CassandraConfig()

	_, err := cassandra.Open(t.Context(), cfg, newDiscardLogger())
	requireErrorContains(t, err, "shortfleet migrate")
	requireErrorContains(t, cassandra.Migrate(t.Context(), cfg, 4), "from 1 to 3")
	otherDatacenter := cfg
	otherDatacenter.Datacenter = "elsewhere"
	requireErrorContains(t, cassandra.Migrate(t.Context(), otherDatacenter, 3), "datacenter1")
	requireNoError(t, cassandra.Migrate(t.Context(), cfg, 3))
	requireNoError(t, cassandra.Migrate(t.Context(), cfg, 3))
	driver := openTables(t, cfg)

	t.Run("Conforms", func(t *testing.T) { tabletest.RunConformanceTests(t, driver) })

	t.Run("ScanCrossesPages", func(t *testing.T) {
		puts := newPuts(2500)
		for i := range puts {
			puts[i].Partition, puts[i].Row = puts[0].Partition, fmt.Sprintf("%04d", i)
		}
		requireNoError(t, driver.Put(t.Context(), puts...))
		rows, err := driver.Scan(t.Context(), table.KeyRange{Table: table.Links, Partition: puts[0].Partition, Limit: 2400, Reverse: true})
		requireNoError(t, err)
		if len(rows) != 2400 || rows[2399].Key != "0100" || !bytes.Equal(rows[2399].Value, puts[100].Value) {
			t.Fatalf("row count = %d, expected the rows from 2499 down to 0100", len(rows))
		}
	})

	t.Run("ContendingDriversMakeProgress", func(t *testing.T) {
		const workerCount, updatesPerWorker = 32, 5
		drivers, partition := []table.Driver{driver, openTables(t, cfg)}, rand.Text()
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		var workers errgroup.Group
		for worker := range workerCount {
			workers.Go(func() error {
				operation := table.CAS{Table: table.LinkBlocks, Partition: partition, Row: fmt.Sprint(worker)}
				for len(operation.OldValue) < updatesPerWorker && ctx.Err() == nil {
					operation.NewValue = append(bytes.Clone(operation.OldValue), 'x')
					// After an unknown result, the next attempt finds out whether it was applied.
					if actual := drivers[worker%2].CompareAndSwap(ctx, operation)[0]; actual.Applied || bytes.Equal(actual.CurrentValue, operation.NewValue) {
						operation.OldValue = operation.NewValue
					}
				}
				return verifyStoredValue(ctx, driver, table.Put{Key: operation.Key, Value: bytes.Repeat([]byte("x"), updatesPerWorker)})
			})
		}
		requireNoError(t, workers.Wait())
	})

	t.Run("ErrorOmitsTheKey", func(t *testing.T) {
		key := table.Key{Table: table.Links, Partition: "secret\xff"}
		err := driver.Put(t.Context(), table.Put{Key: key, Value: []byte("secret"), WriteTimestamp: 1})
		if err == nil || strings.Contains(err.Error(), "secret") {
			t.Fatalf("error = %v, expected one without the key", err)
		}
	})

	t.Run("ReadsProceedDuringALargePut", func(t *testing.T) {
		var large errgroup.Group
		ctx, done := context.WithCancel(t.Context())
		large.Go(func() error {
			defer done()
			return driver.Put(ctx, newPuts(10000)...)
		})
		reads := 0
		for ; ctx.Err() == nil; reads++ {
			_, err := driver.Get(t.Context(), table.Key{Table: table.Links, Partition: "absent"})
			requireNoError(t, err)
		}
		requireNoError(t, large.Wait())
		if reads < 5 {
			t.Fatalf("only %d reads finished during the put", reads)
		}
	})

	t.Run("WorksWithANodeSuspended", func(t *testing.T) {
		storedPuts := newPuts(30)
		requireNoError(t, driver.Put(t.Context(), storedPuts...))
		requireNoError(t, f.Cassandra[1].Suspend())
		defer func() { requireNoError(t, f.Cassandra[1].Resume()) }()
		// A read that waited for the suspended node's timeout would miss this deadline.
		for _, put := range storedPuts {
			ctx, cancel := context.WithTimeout(t.Context(), cfg.Timeout-100*time.Millisecond)
			err := verifyStoredValue(ctx, driver, put)
			cancel()
			requireNoError(t, err)
		}
		requireNoError(t, runDriverOperations(t.Context(), driver))
	})

	t.Run("WorksWithANodeKilled", func(t *testing.T) {
		requireNoError(t, f.Cassandra[0].Kill())
		requireNoError(t, runDriverOperations(t.Context(), driver))
		requireNoError(t, runDriverOperations(t.Context(), openTables(t, cfg)))
	})

	t.Run("RecoversFromATotalOutage", func(t *testing.T) {
		put := newPuts(1)[0]
		requireNoError(t, driver.Put(t.Context(), put))
		for _, node := range f.Cassandra {
			requireNoError(t, node.Kill())
		}
		if values, err := driver.Get(t.Context(), put.Key); err == nil {
			t.Fatalf("expected an error during the outage, but the result is %q", values)
		}
		if actual := driver.CompareAndSwap(t.Context(), table.CAS{Key: put.Key, OldValue: put.Value})[0]; actual.Err == nil {
			t.Fatalf("expected an error during the outage, but the result is %+v", actual)
		}
		var restarts errgroup.Group
		for _, node := range f.Cassandra[:2] {
			restarts.Go(func() error { return node.Start(t.Context()) })
		}
		requireNoError(t, restarts.Wait())
		t.Log("recovered in", waitUntil(t, 30*time.Second, func() error { return verifyStoredValue(t.Context(), driver, put) }))
		waitUntil(t, 30*time.Second, func() error { return runDriverOperations(t.Context(), driver) })
	})
}

func openTables(t *testing.T, cfg cassandra.Config) *cassandra.Driver {
	t.Helper()
	driver, err := cassandra.Open(t.Context(), cfg, newDiscardLogger())
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, driver.Close()) })
	return driver
}

// newPuts returns rows of a link's size, each in a partition of its own.
func newPuts(n int) []table.Put {
	puts := make([]table.Put, n)
	for i := range puts {
		name := rand.Text()
		puts[i] = table.Put{Table: table.Links, Partition: name, Value: bytes.Repeat([]byte(name), 6), WriteTimestamp: 1}
	}
	return puts
}

func verifyStoredValue(ctx context.Context, driver table.Driver, put table.Put) error {
	values, err := driver.Get(ctx, put.Key)
	if err == nil && !bytes.Equal(values[0], put.Value) {
		return fmt.Errorf("value = %q, expected %q", values[0], put.Value)
	}
	return err
}

// runDriverOperations puts, compare-and-swaps and reads enough partitions for every node to own some.
func runDriverOperations(ctx context.Context, driver table.Driver) error {
	puts := newPuts(30)
	if err := driver.Put(ctx, puts...); err != nil {
		return err
	}
	for _, put := range puts {
		swap := table.CAS{Key: put.Key, OldValue: put.Value, NewValue: []byte("swapped")}
		if actual := driver.CompareAndSwap(ctx, swap)[0]; !actual.Applied {
			return errors.Join(errors.New("a compare-and-swap was not applied"), actual.Err)
		}
		if err := verifyStoredValue(ctx, driver, table.Put{Key: put.Key, Value: swap.NewValue}); err != nil {
			return err
		}
	}
	return nil
}
