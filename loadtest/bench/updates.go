package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"
)

// linkChange is an update or a delete of every link of a campaign.
type linkChange struct {
	// name is the last segment of the bulk endpoint's path, and method is that of the single-link endpoint.
	name, method   string
	expectedStatus int
	// buildPatch returns the merge patch for the link at linkIndex, or "" for a delete.
	buildPatch func(linkIndex int) string
	// verifyLink returns an error unless the edge at edgeURL reflects the change.
	verifyLink func(edgeURL, code string, linkIndex int) error
}

func newUpdateChange() linkChange {
	const targetOffset = 1_000_000_000
	return linkChange{
		name: "update", method: "PATCH", expectedStatus: http.StatusOK,
		buildPatch: func(linkIndex int) string { return buildLinkBody(targetOffset+linkIndex, "") },
		verifyLink: func(edgeURL, code string, linkIndex int) error {
			return verifyRedirect(edgeURL, code, targetOffset+linkIndex)
		},
	}
}

func newDeleteChange() linkChange {
	return linkChange{
		name: "delete", method: "DELETE", expectedStatus: http.StatusNoContent,
		buildPatch: func(int) string { return "" },
		verifyLink: func(edgeURL, code string, _ int) error {
			return sendRequest("GET", edgeURL+"/"+code, "", "", http.StatusGone, nil)
		},
	}
}

// sendBulkRequests applies change to every link through the bulk endpoint.
func (r *runner) sendBulkRequests(d *deployment, change linkChange, codes []string) loadResult {
	result := r.runConcurrently(len(codes)/batchSize, batchConnectionCount, func(batchIndex int) error {
		body := joinBatchItems(batchIndex*batchSize, func(i int) string {
			if patch := change.buildPatch(i); patch != "" {
				return `{"code":"` + codes[i] + `","patch":` + patch + "}"
			}
			return `{"code":"` + codes[i] + `"}`
		})
		return sendRequest("POST", d.api.URL+"/api/v1/links/batch/"+change.name, d.api.adminKey, body, 200, newStatusVerifier(change.expectedStatus, batchSize))
	})
	return loadResult{requestCount: int64(len(codes)), rate: result.rate * batchSize}
}

// sendSingleRequests applies change to adjacent links over 64 connections, and retries after a 429. Unless timeLimit is 0,
// it starts no request after that time. It changes the first requestCount links, and projects the rate for all of them.
func (r *runner) sendSingleRequests(d *deployment, change linkChange, codes []string, timeLimit time.Duration) loadResult {
	const retryDelay = 50 * time.Millisecond
	var mu sync.Mutex
	var completionTimes []time.Duration
	startTime, nextIndex := time.Now(), 0
	r.runConcurrently(len(codes), connectionCount, func(int) error {
		mu.Lock()
		if timeLimit > 0 && time.Since(startTime) > timeLimit {
			mu.Unlock()
			return nil
		}
		i := nextIndex
		nextIndex++
		mu.Unlock()
		for {
			err := sendRequest(change.method, d.api.URL+"/api/v1/links/"+codes[i], d.api.adminKey, change.buildPatch(i), change.expectedStatus, nil)
			if statusErr, ok := errors.AsType[*statusError](err); ok && statusErr.status == http.StatusTooManyRequests && r.ctx.Err() == nil {
				time.Sleep(retryDelay)
				continue
			}
			mu.Lock()
			completionTimes = append(completionTimes, time.Since(startTime))
			mu.Unlock()
			return err
		}
	})
	return loadResult{requestCount: int64(len(completionTimes)), rate: projectRate(completionTimes, len(codes))}
}

// projectRate returns the mean rate of totalCount requests, of which the first completed at the sorted completionTimes.
// The rest are assumed to have the rate of the second half of that time, because the first includes the rate limiter's burst.
func projectRate(completionTimes []time.Duration, totalCount int) float64 {
	elapsed := completionTimes[len(completionTimes)-1]
	firstHalfCount, _ := slices.BinarySearch(completionTimes, elapsed/2)
	sustainedRate := float64(len(completionTimes)-firstHalfCount) / (elapsed / 2).Seconds()
	return float64(totalCount) / (elapsed.Seconds() + float64(totalCount-len(completionTimes))/sustainedRate)
}

const changeSampleSize = 500

// verifyChange checks that the edge reflects change in a sample of codes.
func (r *runner) verifyChange(d *deployment, change linkChange, codes []string) {
	// An edge may serve a link's previous state for 1 s, and longer while the cores are saturated.
	indexes, deadline := listSampleIndexes(len(codes), changeSampleSize), time.Now().Add(10*time.Second)
	r.runConcurrently(len(indexes), connectionCount, func(i int) error {
		for ; ; time.Sleep(pollInterval) {
			if err := change.verifyLink(d.edge.URL, codes[indexes[i]], indexes[i]); err == nil || time.Now().After(deadline) {
				return err
			}
		}
	})
}

// benchmarkSingleUpdates measures single updates of adjacent links.
func (r *runner) benchmarkSingleUpdates(deployments []*deployment) {
	change := newUpdateChange()
	results := r.compareDeployments(deployments, func(d *deployment) loadResult {
		// A restart refills the rate limiter's burst of 20,000 changes, which one round does not exhaust.
		r.restartProcess(d.api.Process)
		c := r.createCampaign(d, min(r.scaleLinkCount(19_000), 19_000))
		d.waitUntilIdle()
		result := r.measureWithCPU(d, func() loadResult { return r.sendSingleRequests(d, change, c.codes, r.Round) })
		r.verifyChange(d, change, c.codes[:result.requestCount])
		return result
	})
	r.recordSpeedup(deployments[0].formatTitle("single updates of adjacent links, 64 connections"), results, 1)
}

// measureRedirectP99 sends 1,000 redirect requests per second for codes while it calls run, and returns their p99 in milliseconds.
// A request does not wait for the previous one, so a stall delays as many samples as it would delay visitors.
func (r *runner) measureRedirectP99(d *deployment, codes []string, run func()) float64 {
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	var mu sync.Mutex
	var latencies []time.Duration
	var lastErr error
	var group sync.WaitGroup
	sendRedirect := func(i int) {
		startTime := time.Now()
		err := verifyRedirect(d.edge.URL, codes[i], i)
		latency := time.Since(startTime)
		mu.Lock()
		defer mu.Unlock()
		if latencies = append(latencies, latency); err != nil {
			lastErr = err
		}
	}
	group.Go(func() {
		for i, ticks := 0, time.Tick(time.Millisecond); i == 0 || ctx.Err() == nil; i++ {
			group.Go(func() { sendRedirect(i % len(codes)) })
			<-ticks
		}
	})
	run()
	cancel()
	group.Wait()
	panicOnError(lastErr)
	slices.Sort(latencies)
	return getPercentileMillis(latencies, 99)
}

// benchmarkBulkChanges updates and then deletes a campaign: the current build through the bulk endpoints, and the baseline by single requests.
func (r *runner) benchmarkBulkChanges(deployments []*deployment) {
	linkCount, changes := r.scaleLinkCount(100_000), []linkChange{newUpdateChange(), newDeleteChange()}
	var measureFuncs []func() loadResult
	for _, d := range deployments {
		hotCodes := r.createCampaign(d, batchSize).codes
		var c campaign
		for changeIndex, change := range changes {
			measureFuncs = append(measureFuncs, func() loadResult {
				if changeIndex == 0 {
					c = r.createCampaign(d, linkCount)
				}
				// A restart refills the rate limiter's burst, so that no round depends on the previous one.
				r.restartProcess(d.api.Process)
				if changeIndex == 0 {
					// These links are then cached, so verifyChange also verifies their invalidation.
					r.verifySampleRedirects(d, c.codes, changeSampleSize)
				}
				result := r.measureChange(d, change, c.codes, hotCodes)
				r.verifyChange(d, change, c.codes[:result.requestCount])
				return result
			})
		}
	}
	results := r.measureAlternately(measureFuncs...)
	for changeIndex, change := range changes {
		var changeResults []loadResult
		for i := range deployments {
			changeResults = append(changeResults, results[i*len(changes)+changeIndex])
		}
		title := fmt.Sprintf("bulk %s of %s links, beside single requests", change.name, formatNumber(float64(linkCount)))
		r.recordSpeedup(deployments[0].formatTitle(title), changeResults, 5)
		before, during := changeResults[0].figures[p99BeforeMillis], changeResults[0].figures[p99DuringMillis]
		r.recordWithMaximum("The same, redirect p99", during/before, 2, " × before", fmt.Sprintf("(%.2f ms against %.2f ms)", during, before))
	}
}

// measureChange applies change to codes, while it redirects hotCodes.
func (r *runner) measureChange(d *deployment, change linkChange, codes, hotCodes []string) loadResult {
	r.verifyRedirects(d.edge.URL, hotCodes)
	d.waitUntilIdle()
	isBulk, before := d.build == r.builds[0], 0.0
	if isBulk {
		before = r.measureRedirectP99(d, hotCodes, func() { time.Sleep(r.Round) })
	}
	return r.measureWithCPU(d, func() (result loadResult) {
		during := r.measureRedirectP99(d, hotCodes, func() {
			if isBulk {
				result = r.sendBulkRequests(d, change, codes)
			} else {
				result = r.sendSingleRequests(d, change, codes, r.SingleRequestTime)
			}
		})
		result.figures = map[figure]float64{p99BeforeMillis: before, p99DuringMillis: during}
		return result
	})
}
