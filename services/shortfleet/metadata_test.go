package main

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/services/writer"
)

func TestRepeatedMetadataChangeWritesNothing(t *testing.T) {
	node := newTestCluster(t).addNode()
	node.callAPI(201, "POST", "/domains", `{"domain":"go.example"}`)
	node.callAPI(200, "PUT", "/tags/removed", `{"disabled":true}`)
	for _, request := range []struct {
		status             int
		method, path, body string
	}{
		{200, "PUT", "/tags/absent", `{}`},
		{200, "PUT", "/tags/removed", `{}`},
		{200, "PUT", "/tags/stopped", `{"disabled":true}`},
		{200, "PUT", "/tags/moved", editBody},
		{201, "POST", "/blocks", `{"host":"bad.example","reason":"spam"}`},
		{200, "PATCH", "/domains/go.example", `{"home_url":"https://example.com/"}`},
		{204, "DELETE", "/keys/" + node.createKey().ID, ""},
	} {
		node.callAPI(request.status, request.method, request.path, request.body)
		node.driver.interceptSwap = func([]table.CAS) bool { return true }
		node.callAPI(request.status, request.method, request.path, request.body)
		node.driver.interceptSwap = nil
	}
	node.callAPI(404, "DELETE", "/tags/removed", "")
}

func TestSettingTheSameTargetAgainRestoresItsPrecedence(t *testing.T) {
	node := newTestCluster(t).addNode()
	node.createAlias("menu", `,"tags":["a","b"]`)
	node.callAPI(200, "PUT", "/tags/a", editBody)
	node.callAPI(200, "PUT", "/tags/b", `{"url":"https://example.com/other"}`)
	node.callAPI(200, "PUT", "/tags/a", editBody)
	node.assertVisit("/menu", 302, editedTarget)
}

func TestWorkspaceAtItsShareOfOverridesAffectsNoOtherChange(t *testing.T) {
	node := newTestCluster(t).addNode()
	largeBody := `{"url":"https://example.com/` + strings.Repeat("x", 32_000) + `"}`
	for index := 0; ; index++ {
		response := node.sendRequest(node.api.Handle, testAdminKey, "PUT", fmt.Sprint("/api/v1/tags/t", index), largeBody)
		if strings.Contains(string(response.Body()), api.CodeQuotaExceeded) {
			break
		}
		if response.StatusCode() != 200 || index == 200 {
			t.Fatalf("override %d: status = %d, expected %s by now", index, response.StatusCode(), api.CodeQuotaExceeded)
		}
	}
	node.callAPI(200, "PUT", "/tags/stopped", `{"disabled":true}`)
	node.callAPI(200, "PUT", "/tags/t0?workspace=other", largeBody)
	node.callAPI(201, "POST", "/blocks", `{"host":"bad.example"}`)
}

func TestPagesOfEachListEqualTheListWithoutALimit(t *testing.T) {
	const itemCount = 300
	node := newTestCluster(t).addNode()
	for index := range itemCount {
		node.callAPI(200, "PUT", fmt.Sprint("/tags/t", index), `{"disabled":true}`)
		node.callAPI(200, "PUT", fmt.Sprintf("/tags/t%d?workspace=other", index), `{"disabled":true}`)
		node.createKey()
		node.callAPI(201, "POST", "/blocks", fmt.Sprintf(`{"host":"h%d.example"}`, index))
		node.callAPI(201, "POST", "/domains", fmt.Sprintf(`{"domain":"d%d.example"}`, index))
		node.callAPI(201, "POST", fmt.Sprint("/links?workspace=w", index), editBody)
	}
	for _, name := range []string{"tags", "keys", "blocks", "domains", "workspaces"} {
		readList := func(query string) (items []string, nextCursor string) {
			page := decodeJSON[map[string]jsontext.Value](t, node.callAPI(200, "GET", "/"+name+query, ""))
			for _, item := range decodeJSON[[]jsontext.Value](t, page[name]) {
				items = append(items, string(item))
			}
			return items, strings.Trim(string(page["next_cursor"]), `"`)
		}
		expected, nextCursor := readList("")
		if len(expected) != itemCount || nextCursor != "" {
			t.Fatalf("%s: %d items and next_cursor %q, expected %d and none", name, len(expected), nextCursor, itemCount)
		}
		for _, limit := range []int{7, 100, 299, 300} {
			items, cursor := readList(fmt.Sprint("?limit=", limit))
			pageCount := 1
			for ; cursor != ""; pageCount++ {
				var page []string
				page, cursor = readList(fmt.Sprint("?limit=", limit, "&cursor=", cursor))
				items = append(items, page...)
			}
			if !slices.Equal(items, expected) || pageCount != (itemCount+limit-1)/limit {
				t.Errorf("%s with limit %d: %d items in %d pages differ from the whole list", name, limit, len(items), pageCount)
			}
		}
		for _, query := range []string{"limit=0", "limit=1001", "cursor=%21"} {
			node.callAPI(422, "GET", "/"+name+"?"+query, "")
		}
	}
}

// manualFeed is the status of a node that polls only when a caller waits for a time that its last poll does not cover.
type manualFeed struct {
	node   *testNode
	isDown bool
}

func (f *manualFeed) WaitUntilFresh(now clock.SteadyTime) {
	if now > f.node.process.clock.Now().Steady {
		f.isDown = f.node.follower.PollFeed(f.node.t.Context()) != nil
	}
}

func (f *manualFeed) IsDown() bool { return f.isDown }

func TestListIncludesTheLatestChangeOfAnotherWriterOrFails(t *testing.T) {
	cluster := newTestCluster(t)
	origin, other := cluster.addNode(), cluster.addNode()
	other.changeFeed, other.metrics = &manualFeed{node: other}, prometheus.NewRegistry()
	codec, err := shortcode.New(strings.Repeat("5a", 32))
	requireNoError(t, err)
	config := writer.Config{BaseURL: cluster.baseURL, AdminKey: testAdminKey}
	other.api, err = apiFlags{}.wireWriter(other.sharedComponents, config, codec, other.store.NewKeyRotator(nil, other.logger), idrange.TableCounter{Tables: cluster.tables})
	requireNoError(t, err)

	origin.createKey()
	other.callAPI(200, "GET", "/workspaces/team", "")
	origin.createKey()
	if keys := decodeJSON[api.Keys](t, other.callAPI(200, "GET", "/keys", "")).Keys; len(keys) != 2 {
		t.Errorf("%d keys, expected 2", len(keys))
	}
	other.driver.failsScan = func(table.KeyRange) bool { return true }
	other.callAPI(503, "GET", "/keys", "")
}

func TestFollowerReadsNoMetadataAgainAfterASetAndDeleteLoop(t *testing.T) {
	cluster := newTestCluster(t)
	origin, edge := cluster.addNode(), cluster.addFollower()
	for index := range 20 {
		origin.callAPI(200, "PUT", fmt.Sprint("/tags/t", index), `{"disabled":true}`)
		origin.callAPI(204, "DELETE", fmt.Sprint("/tags/t", index), "")
	}
	requireNoError(t, edge.pollFeed())
	edge.driver.failsGet = func(key table.Key) bool { return key.Table == table.Metadata }
	requireNoError(t, edge.pollFeed())
}

func TestAcknowledgedChangeIsAppliedDespiteManyUncommittedOnes(t *testing.T) {
	cluster := newTestCluster(t)
	origin, edge := cluster.addNode(), cluster.addFollower()
	origin.createAlias("menu", `,"tags":["sale"]`)
	for index := range 300 {
		origin.deferSwaps("PUT", fmt.Sprint("/tags/t", index), `{"disabled":true}`)
	}
	// The edge reads the record between the event and the commit.
	origin.driver.interceptSwap = func([]table.CAS) bool {
		requireNoError(t, edge.pollFeed())
		return false
	}
	origin.callAPI(200, "PUT", "/tags/sale", editBody)
	edge.assertVisit("/menu", 302, editedTarget)
}
