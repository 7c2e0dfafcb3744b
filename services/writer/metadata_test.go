package writer

import (
	"context"
	"fmt"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

// priorityRecorder records whether the latest change had priority.
type priorityRecorder struct {
	changefeed.Publisher
	hadPriority bool
}

func (p *priorityRecorder) PublishChange(ctx context.Context, events changefeed.Events, commit func()) error {
	p.hadPriority = fairqueue.HasPriority(ctx)
	return p.Publisher.PublishChange(ctx, events, commit)
}

// newReplicatingWriter returns a writer whose replica receives its changes.
func newReplicatingWriter(tb testing.TB) (w *testWriter, linkStore *store.Store, publisher *priorityRecorder) {
	tb.Helper()
	tables, listeners := tabletest.OpenInMemory(tb, nil), new(changefeed.Listeners)
	publisher = &priorityRecorder{Publisher: changefeed.NewLocalPublisher(listeners)}
	w = newTestWriter(tb, tables, func(_ *Config, deps *Dependencies) {
		var err error
		if linkStore, err = store.Open(tb.Context(), tables, deps.Clock, publisher); err != nil {
			tb.Fatal(err)
		}
		deps.Store, deps.Metadata = linkStore, metadata.NewReplica(linkStore, deps.Clock, true)
		listeners.Metadata = append(listeners.Metadata, deps.Metadata)
	})
	return w, linkStore, publisher
}

func TestOnlyBlocksAndRevocationsHavePriority(t *testing.T) {
	w, linkStore, publisher := newReplicatingWriter(t)
	key := decodeBody[api.Key](t, w.sendRequest("POST", "/api/v1/keys", `{"scopes":["read"]}`))
	report := &store.Report{LinkKey: "menu", Workspace: "w"}
	if err := linkStore.AddReport(t.Context(), report); err != nil {
		t.Fatal(err)
	}
	for _, request := range []struct {
		method, path, body string
		hasPriority        bool
	}{
		{"POST", "/blocks", `{"host":"bad.example"}`, true},
		{"DELETE", "/keys/" + key.ID, "", true},
		{"POST", "/reports/" + report.Id + "/block", `{"block":"link"}`, true},
		{"PUT", "/tags/sale", `{"disabled":true}`, false},
	} {
		publisher.hadPriority = !request.hasPriority
		if response := w.sendRequest(request.method, "/api/v1"+request.path, request.body); publisher.hadPriority != request.hasPriority {
			t.Errorf("%s %s: priority = %t, expected %t; body = %s", request.method, request.path, publisher.hadPriority, request.hasPriority, response.Body())
		}
	}
}

// BenchmarkAddMetadata adds the last 500 of recordCount records to one workspace, and then starts again with an empty store.
func BenchmarkAddMetadata(b *testing.B) {
	for _, kind := range []struct{ name, method, pathFormat, bodyFormat string }{
		{"domain", "POST", "domains%.0s", `{"domain":"d%s.example"}`},
		{"override", "PUT", "tags/t%s", `{"disabled":true}%.0s`},
		{"key", "POST", "keys%.0s", `{"scopes":["read"],"name":"%s"}`},
		{"block", "POST", "blocks%.0s", `{"host":"h%s.example"}`},
	} {
		for _, recordCount := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(kind.name, "/", recordCount), func(b *testing.B) {
				var w *testWriter
				addedCount := recordCount
				addRecord := func() {
					name := fmt.Sprint(addedCount)
					response := w.sendRequest(kind.method, "/api/v1/"+fmt.Sprintf(kind.pathFormat, name), fmt.Sprintf(kind.bodyFormat, name))
					if addedCount++; response.StatusCode() > 201 {
						b.Fatalf("record %d: %s", addedCount, response.Body())
					}
				}
				for b.Loop() {
					if addedCount == recordCount {
						b.StopTimer()
						w, _, _ = newReplicatingWriter(b)
						for addedCount = 0; addedCount < recordCount-500; {
							addRecord()
						}
						b.StartTimer()
					}
					addRecord()
				}
			})
		}
	}
}

func TestListAndInspectionHaveTheReasonOfABlock(t *testing.T) {
	w, _, _ := newReplicatingWriter(t)
	w.sendRequest("POST", linksPath, `{"url":"https://bad.example/","alias":"menu"}`)
	w.sendRequest("POST", "/api/v1/blocks", `{"host":"bad.example","reason":"phishing"}`)
	for _, path := range []string{"/api/v1/blocks", "/api/v1/inspect?link=https://go.example/menu"} {
		if blocks := decodeBody[api.Blocks](t, w.sendRequest("GET", path, "")).Blocks; len(blocks) != 1 || blocks[0].Reason != "phishing" {
			t.Errorf("GET %s returned the blocks %+v; expected one with the reason phishing", path, blocks)
		}
	}
}
