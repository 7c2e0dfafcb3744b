package harness

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
)

const (
	// sampleBatchSize exceeds link.IDsPerBlock.
	sampleBatchSize = 70
	sampleTag       = "campaign"
	samplePassword  = "sample-password"
)

// Sample describes a workspace that has one of each kind of stored data. A test writes it,
// changes the binary, the key or the data directory, and asserts that the data is still there.
type Sample struct {
	APIKey string
	// The first of BatchCodes has two clicks, the second is edited, and the third is deleted.
	BatchCodes []string
	// Alias has the format of a minted code, and one click. GatedCode has a password, and has used one of two clicks.
	Alias, GatedCode, ReusedCode string
	ListedCodes                  []string
}

func postSampleBatch(t *testing.T, tenant *Client) (codes []string) {
	t.Helper()
	links := make([]JSON, sampleBatchSize)
	for i := range links {
		links[i] = JSON{"url": OldTarget, "tags": []string{sampleTag}, "ref": fmt.Sprint(i)}
	}
	results, statuses := tenant.PostBatch(t, links, Headers{"Idempotency-Key": "sample"})
	for _, result := range results {
		if result.Link == nil {
			t.Fatalf("the batch's statuses are %v, expected a link for each item", statuses)
		}
		codes = append(codes, result.Link.Code)
	}
	return codes
}

func shortenSampleURL(t *testing.T, tenant *Client, expectedStatus int) string {
	t.Helper()
	return DecodeBody[api.Link](t, tenant.CallAPI(t, http.MethodPost, "/shorten", JSON{"url": NewTarget}), expectedStatus).Code
}

// WriteSample creates a Sample in a new workspace, and waits until its clicks are counted.
func WriteSample(t *testing.T, admin *Client) Sample {
	t.Helper()
	tenant := admin.CreateTenant(t)
	s := Sample{
		APIKey: tenant.APIKey, BatchCodes: postSampleBatch(t, tenant), ReusedCode: shortenSampleURL(t, tenant, http.StatusCreated),
		Alias:     tenant.CreateLink(t, JSON{"alias": GenerateName("Menu")[:10]}).Code,
		GatedCode: tenant.CreateLink(t, JSON{"password": samplePassword, "max_clicks": 2}).Code,
	}
	tenant.CallAPI(t, http.MethodPatch, BuildLinkPath(s.BatchCodes[1]), JSON{"url": NewTarget}).RequireStatus(t, http.StatusOK)
	tenant.CallAPI(t, http.MethodDelete, BuildLinkPath(s.BatchCodes[2]), nil).RequireStatus(t, http.StatusNoContent)
	for _, code := range []string{s.BatchCodes[0], s.BatchCodes[0], s.Alias} {
		tenant.CallEdge(t, 0, http.MethodGet, code, "").RequireStatus(t, http.StatusFound)
	}
	tenant.CallEdge(t, 0, http.MethodPost, s.GatedCode, "password="+samplePassword).RequireStatus(t, http.StatusSeeOther)
	for code, clickCount := range s.getClickCounts() {
		waitForLifetimeClicks(t, tenant, code, clickCount)
	}
	s.ListedCodes = tenant.ListCodes(t, "")
	AssertEqual(t, "number of listed links", len(s.ListedCodes), sampleBatchSize+2)
	return s
}

func (s Sample) getClickCounts() map[string]int64 {
	return map[string]int64{s.BatchCodes[0]: 2, s.Alias: 1, s.GatedCode: 1}
}

func (s Sample) newTenant(admin *Client) *Client {
	tenant := *admin
	tenant.APIKey = s.APIKey
	return &tenant
}

func waitForLifetimeClicks(t *testing.T, tenant *Client, code string, expectedCount int64) {
	t.Helper()
	WaitUntil(t, 2*time.Minute, func() error {
		l := DecodeBody[api.Link](t, tenant.CallAPI(t, http.MethodGet, BuildLinkPath(code)+"?include=clicks", nil), http.StatusOK)
		if *l.Clicks != expectedCount {
			return fmt.Errorf("%s has %d clicks, expected %d", code, *l.Clicks, expectedCount)
		}
		return nil
	})
}

// AssertStatistics checks the statistics of the last days, so it is only for a recent sample.
func (s Sample) AssertStatistics(t *testing.T, admin *Client) {
	t.Helper()
	for path, clickCount := range map[string]int64{BuildLinkPath(s.BatchCodes[0]) + "/stats": 2, "/api/v1/stats?tag=" + sampleTag: 2, "/api/v1/stats": 4} {
		stats := s.newTenant(admin).WaitForStats(t, path, clickCount)
		AssertEqual(t, path, []any{stats.Clicks, stats.Systems}, []any{clickCount, []api.Count{{Name: "android", Clicks: clickCount}}})
	}
}

// AssertReplay checks the idempotency record, which expires after a day.
func (s Sample) AssertReplay(t *testing.T, admin *Client) {
	t.Helper()
	AssertEqual(t, "replayed codes", postSampleBatch(t, s.newTenant(admin)), s.BatchCodes)
}

// AssertReuse checks the reuse pointer.
func (s Sample) AssertReuse(t *testing.T, admin *Client) {
	t.Helper()
	AssertEqual(t, "reused code", shortenSampleURL(t, s.newTenant(admin), http.StatusOK), s.ReusedCode)
}

// AssertLinks checks the listings, redirects, gates and counts. It also clicks, edits and deletes links, so it must be the last assertion.
func (s Sample) AssertLinks(t *testing.T, admin *Client) {
	t.Helper()
	tenant := s.newTenant(admin)
	AssertEqual(t, "listing", tenant.ListCodes(t, ""), s.ListedCodes)
	AssertEqual(t, "tag's listing", tenant.ListCodes(t, "&tag="+sampleTag),
		slices.DeleteFunc(slices.Clone(s.ListedCodes), func(code string) bool { return !slices.Contains(s.BatchCodes, code) }))
	for _, code := range append(slices.Clone(s.BatchCodes[3:]), s.BatchCodes[0], s.Alias) {
		tenant.AssertRedirect(t, code, OldTarget)
	}
	tenant.AssertRedirect(t, s.BatchCodes[1], NewTarget)
	tenant.AssertPage(t, s.BatchCodes[2], http.StatusGone)
	tenant.CallEdge(t, 0, http.MethodPost, s.GatedCode, "password="+samplePassword).RequireStatus(t, http.StatusSeeOther)
	tenant.AssertPage(t, s.GatedCode, http.StatusGone)
	waitForLifetimeClicks(t, tenant, s.GatedCode, 2)

	otherTenant := admin.CreateTenant(t)
	changedCodes := []string{s.BatchCodes[0], s.Alias}
	for _, code := range changedCodes {
		waitForLifetimeClicks(t, tenant, code, s.getClickCounts()[code]+int64(len(tenant.EdgeURLs)))
		tenant.CallAPI(t, http.MethodPatch, BuildLinkPath(code), JSON{"url": NewTarget}).RequireStatus(t, http.StatusOK)
	}
	tenant.WaitForPropagation()
	for _, code := range changedCodes {
		tenant.AssertRedirect(t, code, NewTarget)
		tenant.CallAPI(t, http.MethodDelete, BuildLinkPath(code), nil).RequireStatus(t, http.StatusNoContent)
	}
	tenant.WaitForPropagation()
	for _, code := range changedCodes {
		tenant.AssertPage(t, code, http.StatusGone)
		otherTenant.PostLink(t, JSON{"alias": code}).AssertProblem(t, http.StatusConflict, "alias")
	}
	otherTenant.AssertRedirect(t, otherTenant.CreateLink(t, nil).Code, OldTarget)
}
