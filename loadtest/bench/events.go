package bench

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// countEvents reads the whole event log, one page at a time, and returns the number of events that have a ref.
// It decodes only the end of each page, so that it measures the server.
func countEvents(s apiServer) (eventCount int64) {
	for page := (api.EventPage{HasMore: true}); page.HasMore; {
		url := fmt.Sprintf("%s/api/v1/events?limit=%d&cursor=%s", s.URL, api.MaxEventPage, page.NextCursor)
		panicOnError(sendRequest("GET", url, s.adminKey, "", 200, func(response *fasthttp.Response) error {
			events, fields, _ := bytes.CutLast(response.Body(), []byte("],"))
			eventCount += int64(bytes.Count(events, []byte(`"ref":"order-`)))
			return json.Unmarshal(append([]byte("{"), fields...), &page)
		}))
	}
	return eventCount
}

// benchmarkEventReads reads a campaign's events. Each is of another link, in random order, which is the worst case for the join.
func (r *runner) benchmarkEventReads() {
	d, linkCount := r.startServeDeployment(r.builds[0], false), r.scaleLinkCount(500_000)
	c := r.createCampaign(d, linkCount)
	r.clickInRandomOrder(d, c)
	r.waitForTagClickCount(d.api, c.tag, int64(linkCount))
	d.waitUntilIdle()
	verifyCount := func(actual int64) {
		if actual != int64(linkCount) {
			abortf("the event log has %d events, expected %d", actual, linkCount)
		}
	}
	results := r.measureAlternately(func() loadResult {
		return r.measureWithCPU(d, func() loadResult {
			startTime := time.Now()
			verifyCount(countEvents(d.api))
			return loadResult{requestCount: int64(linkCount), rate: float64(linkCount) / time.Since(startTime).Seconds()}
		})
	}, func() loadResult {
		var output lineCounter
		seconds, _ := r.runCommand(d.binary, d.api, &output, "events")
		verifyCount(int64(output.lineCount))
		return loadResult{rate: float64(linkCount) / seconds}
	})
	r.recordWithMinimum(d.formatTitle("reading events"), results[0].rate, 200_000, "/s", "")
	r.recordCPU(d.name, results[0])
	r.recordValue("The same, with `shortfleet events`", "%s/s", formatNumber(results[1].rate))
}

// benchmarkEventOverhead compares the hot redirects of two serve processes, of which the second has events disabled.
func (r *runner) benchmarkEventOverhead() {
	deployments := []*deployment{r.startServeDeployment(r.builds[0], true), r.startServeDeployment(r.builds[0], true)}
	disabled, linkCount := deployments[1].api, r.scaleLinkCount(popularLinkCount)
	panicOnError(sendRequest("PATCH", disabled.URL+"/api/v1/workspaces/default", disabled.adminKey, `{"events":false}`, 200, nil))
	results := r.measureHotRedirects(deployments, linkCount)
	enabledCount, disabledCount := countEvents(deployments[0].api), countEvents(disabled)
	if expected := getJSON[api.Stats](deployments[0].api, "/api/v1/stats").Clicks; enabledCount != expected || disabledCount != 0 {
		abortf("the event logs have %d and %d events, expected %d and 0", enabledCount, disabledCount, expected)
	}
	r.recordRatio(deployments[0].formatTitle("hot redirects with events"), results[0].rate, results[1].rate, 0.95, "without")
}
