package client_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"

	"encoding/json/v2"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
)

// newBulkClient returns a client whose server gives each code its next status in statusesByCode, or else 200.
// requests receives the codes of each request.
func newBulkClient(t *testing.T, statusesByCode map[string][]int, requests *[][]string) *client.Client {
	return newTestClient(t, func(w http.ResponseWriter, r *http.Request) {
		var body struct {
			Links []api.LinkName `json:"links"`
		}
		if err := json.UnmarshalRead(r.Body, &body); err != nil {
			t.Error(err)
		}
		var response api.Results
		var codes []string
		for _, name := range body.Links {
			result := api.Result{Status: http.StatusOK, Link: &api.Link{Code: name.Code}}
			if statuses := statusesByCode[name.Code]; len(statuses) > 0 {
				result, statusesByCode[name.Code] = api.Result{Status: statuses[0]}, statuses[1:]
			}
			response.Results, codes = append(response.Results, result), append(codes, name.Code)
		}
		*requests = append(*requests, codes)
		writeJSON(w, http.StatusOK, response)
	})
}

func assertResultErrors(t *testing.T, results []client.LinkResult, expected ...error) {
	t.Helper()
	if !slices.EqualFunc(results, expected, func(result client.LinkResult, expected error) bool { return errors.Is(result.Err, expected) }) {
		t.Errorf("results = %v, expected the errors %v", results, expected)
	}
}

func TestGetLinksSplitsRequestsAndKeepsTheOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var requests [][]string
		names := make([]client.Name, api.MaxBatch+1)
		for i := range names {
			names[i].Code = strconv.Itoa(i)
		}
		results, err := newBulkClient(t, map[string][]int{"7": {503}}, &requests).GetLinks(t.Context(), names)
		isInOrder := slices.EqualFunc(results, names, func(result client.LinkResult, name client.Name) bool { return result.Link.Code == name.Code })
		if err != nil || !isInOrder || len(requests) != 3 || len(requests[1]) != 1 {
			t.Errorf("%d requests, expected 3 with a retry of one item; in order = %t, error = %v", len(requests), isInOrder, err)
		}
	})
}

func TestEditLinksRetriesOnlyWhatCannotBeAppliedTwiceOrOutOfOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var requests [][]string
		c := newBulkClient(t, map[string][]int{"throttled": {429}, "unversioned": {503}, "versioned": {503}, "applied": {503, 412}, "stale": {412}}, &requests)
		var edits []client.LinkEdit
		for i, code := range []string{"throttled", "unversioned", "versioned", "applied", "stale", "THROTTLED"} {
			edits = append(edits, client.LinkEdit{Name: client.Name{Code: code}, Version: int64(i / 2), Patch: client.Patch{"title": nil}})
		}
		results, err := c.EditLinks(t.Context(), edits)
		assertResultErrors(t, results, nil, client.ErrUnavailable, nil, client.ErrUnavailable, client.ErrStale, nil)
		if actual, expected := fmt.Sprint(requests[1:]), "[[throttled versioned applied] [THROTTLED]]"; err != nil || actual != expected {
			t.Errorf("later requests = %s, expected %s; error = %v", actual, expected, err)
		}
	})
}

func TestDeleteLinksAcceptsNotFoundOnlyAfterAnUnknownResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newBulkClient(t, map[string][]int{"applied": {503, 404}, "missing": {429, 404}}, new([][]string))
		results, err := c.DeleteLinks(t.Context(), []client.LinkDeletion{{Name: client.Name{Code: "applied"}, Version: 1}, {Name: client.Name{Code: "missing"}, Version: 1}})
		if assertResultErrors(t, results, nil, client.ErrNotFound); err != nil {
			t.Error(err)
		}
	})
}

func TestFailedBulkRequestFailsTheRemainingItems(t *testing.T) {
	requestCount := 0
	c := newTestClient(t, func(w http.ResponseWriter, _ *http.Request) {
		requestCount++
		w.WriteHeader(http.StatusBadGateway)
	})
	results, err := c.DeleteLinks(t.Context(), slices.Repeat([]client.LinkDeletion{{Name: client.Name{Code: "menu"}}}, 2))
	if assertResultErrors(t, results, err, err); err == nil || requestCount != 1 {
		t.Errorf("%d requests and error = %v, expected 1 and an error", requestCount, err)
	}
}
