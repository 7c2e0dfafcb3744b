package bench

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/errgroup"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
	"github.com/shortfleet/shortfleet/pkg/api"
)

// apiServer is a serve or writer process.
type apiServer struct {
	*fleet.Process
	adminKey string
}

var httpClient = &fasthttp.Client{MaxConnsPerHost: 4096, ReadTimeout: time.Minute, MaxIdemponentCallAttempts: 1, MaxIdleConnDuration: time.Second}

type header struct{ name, value string }

// statusError is a response with an unexpected status.
type statusError struct {
	error
	status int
}

// sendRequest returns an error unless the response has expectedStatus. readResponse may be nil, and must not retain the response.
func sendRequest(method, url, apiKey, body string, expectedStatus int, readResponse func(*fasthttp.Response) error, headers ...header) error {
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)
	request.Header.SetMethod(method)
	request.SetRequestURI(url)
	request.Header.SetUserAgent(userAgent)
	for _, h := range headers {
		request.Header.Set(h.name, h.value)
	}
	if request.SetBodyString(body); apiKey != "" {
		request.Header.Set("Authorization", "Bearer "+apiKey)
	}
	if err := httpClient.Do(request, response); err != nil {
		return fmt.Errorf("%s %s: %w", method, url, err)
	}
	if response.StatusCode() != expectedStatus {
		status := response.StatusCode()
		return &statusError{fmt.Errorf("%s %s returned status %d, expected %d: %.200s", method, url, status, expectedStatus, response.Body()), status}
	}
	if readResponse == nil {
		return nil
	}
	return readResponse(response)
}

func getJSON[T any](s apiServer, path string) (value T) {
	panicOnError(sendRequest("GET", s.URL+path, s.adminKey, "", 200, func(r *fasthttp.Response) error { return json.Unmarshal(r.Body(), &value) }))
	return value
}

// verifyRedirect requests code, and checks that it redirects to the target of the link at linkIndex.
func verifyRedirect(url, code string, linkIndex int) error {
	return sendRequest("GET", url+"/"+code, "", "", 302, func(r *fasthttp.Response) error {
		return verifyLocation(code, string(r.Header.Peek("Location")), linkIndex)
	})
}

func verifyLocation(code, location string, linkIndex int) error {
	if location != buildTargetURL(linkIndex) {
		return fmt.Errorf("%s redirected to %s, expected %s", code, location, buildTargetURL(linkIndex))
	}
	return nil
}

// runConcurrently calls job jobCount times from workerCount goroutines, and measures the CPU time of pids.
func (r *runner) runConcurrently(jobCount, workerCount int, job func(i int) error, pids ...int) loadResult {
	group, ctx := errgroup.WithContext(r.ctx)
	var nextIndex atomic.Int64
	startTime, initialCPUSeconds := time.Now(), readCPUSeconds(pids...)
	for range workerCount {
		group.Go(func() (err error) {
			for i := int(nextIndex.Add(1) - 1); i < jobCount && err == nil && ctx.Err() == nil; i = int(nextIndex.Add(1) - 1) {
				err = job(i)
			}
			return err
		})
	}
	panicOnError(group.Wait())
	return loadResult{
		requestCount: int64(jobCount),
		rate:         float64(jobCount) / time.Since(startTime).Seconds(),
		cpuMicros:    (readCPUSeconds(pids...) - initialCPUSeconds) / float64(jobCount) * 1e6,
	}
}

func (r *runner) verifyRedirects(url string, codes []string, pids ...int) loadResult {
	return r.runConcurrently(len(codes), connectionCount, func(i int) error { return verifyRedirect(url, codes[i], i) }, pids...)
}

const batchSize = 1000

// joinBatchItems returns the body of a batch with the items from firstIndex on.
func joinBatchItems(firstIndex int, buildItem func(index int) string) string {
	items := make([]string, batchSize)
	for i := range items {
		items[i] = buildItem(firstIndex + i)
	}
	return `{"links":[` + strings.Join(items, ",") + "]}"
}

func buildBatchBody(firstIndex int) string {
	return joinBatchItems(firstIndex, func(i int) string { return buildLinkBody(i, "") })
}

// newStatusVerifier returns a function that checks that a batch response has itemCount results with expectedStatus.
func newStatusVerifier(expectedStatus, itemCount int) func(*fasthttp.Response) error {
	return func(r *fasthttp.Response) error {
		body := r.Body()
		if actual := bytes.Count(body, fmt.Appendf(nil, `"status":%d`, expectedStatus)); actual != itemCount {
			return fmt.Errorf("%d items of the batch have status %d, expected %d: %.300s", actual, expectedStatus, itemCount, body[max(0, bytes.Index(body, []byte(`"error"`))):])
		}
		return nil
	}
}

// newCodeExtractor returns a function that fills codes from a batch response. It is much cheaper than decoding the JSON.
func newCodeExtractor(codes []string) func(*fasthttp.Response) error {
	return func(r *fasthttp.Response) error {
		if err := newStatusVerifier(http.StatusCreated, len(codes))(r); err != nil {
			return err
		}
		rest := r.Body()
		for i := range codes {
			var isFound bool
			if _, rest, isFound = bytes.Cut(rest, []byte(`"code":"`)); !isFound {
				return fmt.Errorf("the batch response has %d codes, expected %d", i, len(codes))
			}
			codes[i] = string(rest[:bytes.IndexByte(rest, '"')])
		}
		return nil
	}
}

// createLinks creates linkCount links in batches, and appends their codes to codes. The result counts links, not requests.
func (r *runner) createLinks(s apiServer, codes []string, linkCount int) ([]string, loadResult) {
	existingCount := len(codes)
	codes = append(codes, make([]string, linkCount)...)
	result := r.runConcurrently(linkCount/batchSize, batchConnectionCount, func(i int) error {
		firstIndex := existingCount + i*batchSize
		return sendRequest("POST", s.URL+"/api/v1/links/batch", s.adminKey, buildBatchBody(firstIndex), 200, newCodeExtractor(codes[firstIndex:firstIndex+batchSize]))
	}, s.PID())
	return codes, loadResult{requestCount: int64(linkCount), rate: result.rate * batchSize, cpuMicros: result.cpuMicros / batchSize}
}

func readMetric(p *fleet.Process, prefix string) float64 {
	return must(p.ReadMetric(context.Background(), "shortfleet_"+prefix))
}

const (
	redirectsMetric        = `visits_total{outcome="redirect"`
	createdLinksMetric     = "links_created_total"
	aggregatedClicksMetric = "aggregator_clicks_total"

	pollInterval = 100 * time.Millisecond
)

// pollUntilCount aborts unless getCount reaches exactly expected.
func (r *runner) pollUntilCount(countName string, expected int64, getCount func() int64) {
	actual := getCount()
	for deadline := time.Now().Add(3 * time.Minute); actual < expected && time.Now().Before(deadline) && r.ctx.Err() == nil; actual = getCount() {
		time.Sleep(pollInterval)
	}
	if actual != expected {
		abortf("%s is %d, expected %d", countName, actual, expected)
	}
}

// waitForStats aborts unless the statistics at path reach exactly expectedClickCount.
func (r *runner) waitForStats(s apiServer, path string, expectedClickCount int64) {
	r.pollUntilCount("the click count of "+path, expectedClickCount, func() int64 { return getJSON[api.Stats](s, path).Clicks })
}

func (r *runner) waitForClickCount(s apiServer, expected int64) {
	r.waitForStats(s, "/api/v1/stats", expected)
}

func (r *runner) waitForTagClickCount(s apiServer, tag string, expected int64) {
	r.waitForStats(s, "/api/v1/stats?tag="+tag, expected)
}

// verifyRedirectCount returns the number of redirects that edge has served. It may exceed clientCount
// only by the requests that wrk leaves in flight at the end of each round.
func (r *runner) verifyRedirectCount(edge *fleet.Process, clientCount int64) int64 {
	servedCount := int64(readMetric(edge, redirectsMetric))
	if servedCount < clientCount || servedCount > clientCount+int64(4*r.Rounds*connectionCount) {
		abortf("the load generator counted %d redirects, and the edge %d", clientCount, servedCount)
	}
	return servedCount
}
