//go:build fleet

package roles

import (
	"net/http"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/loadtest/fleet"
	"github.com/shortfleet/shortfleet/pkg/api"
)

func TestClicksOfAnEdgeStoppedDuringAKafkaOutageAreCountedOnce(t *testing.T) {
	const clicksPerLink = 50
	edge, err := sharedFleet.AddRole(fleet.Redirector)
	harness.RequireNoError(t, err)
	harness.RequireNoError(t, edge.Start(t.Context()))
	writer := sharedFleet.Writers[0]
	codes := []string{createLink(t, writer, ""), createLink(t, writer, ""), createLink(t, writer, "")}
	clickLinks := func(process *fleet.Process, clickCount int) {
		for i := range clickCount * len(codes) {
			if status, _, _ := sendRequest(t, "GET", process.URL+"/"+codes[i%len(codes)], "", ""); status != http.StatusFound {
				t.Fatalf("a redirect returned status %d, expected 302", status)
			}
		}
	}
	waitForClickCounts := func(expected int64) {
		t.Helper()
		for _, code := range codes {
			var actual int64
			waitForCondition(t, "the clicks are counted", func() bool {
				actual = callAPI[api.Stats](t, writer, "GET", "/api/v1/links/"+code+"/stats", "").Clicks
				return actual >= expected
			})
			if actual != expected {
				t.Fatalf("%s has %d clicks, expected %d", code, actual, expected)
			}
		}
	}
	clickLinks(edge, 1)
	waitForClickCounts(1)

	// A suspended broker appends the requests in its socket buffers when it resumes, so the handover repeats some batches.
	harness.RequireNoError(t, sharedFleet.Kafka.Suspend())
	defer func() { _ = sharedFleet.Kafka.Resume() }()
	clickLinks(edge, clicksPerLink)
	harness.RequireNoError(t, edge.Stop(t.Context()))
	if log := readLog(edge); !strings.Contains(log, "stored unsent clicks") {
		t.Fatalf("the edge logged no handover: %s", log)
	}
	harness.RequireNoError(t, sharedFleet.Kafka.Resume())
	waitForClickCounts(1 + clicksPerLink)

	// A click that follows every delivery in its partition shows that no repeated batch is still to be counted.
	for _, survivor := range sharedFleet.Redirectors {
		waitForCondition(t, "no handover is pending", func() bool {
			pendingCount, err := survivor.ReadMetric(t.Context(), "shortfleet_clicks_pending_handovers ")
			return err == nil && pendingCount == 0
		})
	}
	clickLinks(sharedFleet.Redirectors[0], 1)
	waitForClickCounts(2 + clicksPerLink)
}
