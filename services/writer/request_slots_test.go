package writer

import (
	"context"
	"net/http"
	"sync"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

// stallingDriver sends on stalled for each read of a link by the workspace "busy", and blocks it until resumed is closed.
type stallingDriver struct {
	table.Driver
	stalled, resumed chan struct{}
}

func (d stallingDriver) Get(ctx context.Context, keys ...table.Key) ([][]byte, error) {
	if fairqueue.GetTenant(ctx) == "busy" && keys[0].Table == table.Links {
		select {
		case d.stalled <- struct{}{}:
			<-d.resumed
		case <-d.resumed:
		}
	}
	return d.Driver.Get(ctx, keys...)
}

func TestWorkspaceCannotHoldEveryConnection(t *testing.T) {
	const slotCount, workspaceSlotCount, busyPath = 10, 8, linksPath + "/menu?workspace=busy"
	tables := stallingDriver{tabletest.OpenInMemory(t, nil), make(chan struct{}), make(chan struct{})}
	w := newTestWriter(t, tables, func(config *Config, _ *Dependencies) { config.MaxConcurrentRequests = slotCount })
	var requests sync.WaitGroup
	for range workspaceSlotCount {
		requests.Go(func() { w.sendRequest("GET", busyPath, "") })
		<-tables.stalled
	}
	assertStatus := func(method, path, body string, expected int) {
		t.Helper()
		if response := w.sendRequest(method, path, body); response.StatusCode() != expected {
			t.Errorf("%s %s returned %d %s; expected %d", method, path, response.StatusCode(), response.Body(), expected)
		}
	}
	assertStatus("GET", busyPath, "", http.StatusServiceUnavailable)
	assertStatus("GET", linksPath+"/menu?workspace=other", "", http.StatusNotFound)
	assertStatus("POST", "/api/v1/blocks?workspace=busy", `{"host":"bad.example"}`, http.StatusCreated)
	close(tables.resumed)
	requests.Wait()
	assertStatus("GET", busyPath, "", http.StatusNotFound)
}
