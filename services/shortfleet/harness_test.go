package main

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream"
	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
	"github.com/shortfleet/shortfleet/pkg/storage/linkcache"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
	"github.com/shortfleet/shortfleet/services/redirector"
	"github.com/shortfleet/shortfleet/services/writer"
)

const (
	testAdminKey   = "admin-key-of-the-tests"
	originalTarget = "https://example.com/original"
	editedTarget   = "https://example.com/edited"
)

// testCluster is a set of in-process nodes that share tables and a remote cache, each with its own clock and faults.
type testCluster struct {
	t           *testing.T
	clock       *tabletest.Clock
	tables      table.Driver
	remoteCache *permanentCache
	baseURL     string
	nodes       []*testNode
}

func newTestCluster(t *testing.T) *testCluster {
	clock := tabletest.NewClock()
	return &testCluster{t: t, clock: clock, tables: tabletest.OpenInMemory(t, clock.Now), remoteCache: new(permanentCache), baseURL: "https://short.example"}
}

func (c *testCluster) advanceTime(d time.Duration) {
	c.clock.Advance(d)
	for _, node := range c.nodes {
		node.clock.Advance(d)
	}
}

// permanentCache keeps the first value of each key, like a Redis that loses every later write.
type permanentCache struct {
	linkcache.NoRemoteCache
	values sync.Map
}

func (c *permanentCache) Get(_ context.Context, key string) ([]byte, error) {
	value, _ := c.values.Load(key)
	data, _ := value.([]byte)
	return data, nil
}

func (c *permanentCache) Set(key string, value []byte) { c.values.LoadOrStore(key, value) }

// faultDriver injects one node's faults. The zero value of each field injects none.
type faultDriver struct {
	table.Driver
	// failsGet and failsScan select the reads that fail.
	failsGet  func(table.Key) bool
	failsScan func(table.KeyRange) bool
	// interceptSwap returns true to make the swap fail without applying it.
	interceptSwap func([]table.CAS) bool
}

func (d *faultDriver) Get(ctx context.Context, keys ...table.Key) ([][]byte, error) {
	if d.failsGet != nil && d.failsGet(keys[0]) {
		return nil, tabletest.ErrInjected
	}
	return d.Driver.Get(ctx, keys...)
}

func (d *faultDriver) Scan(ctx context.Context, span table.KeyRange) ([]table.Row, error) {
	if d.failsScan != nil && d.failsScan(span) {
		return nil, tabletest.ErrInjected
	}
	return d.Driver.Scan(ctx, span)
}

func (d *faultDriver) CompareAndSwap(ctx context.Context, swaps ...table.CAS) []table.CASResult {
	if d.interceptSwap != nil && d.interceptSwap(swaps) {
		return []table.CASResult{{Err: tabletest.ErrInjected}}
	}
	return d.Driver.CompareAndSwap(ctx, swaps...)
}

// testNode is a writer and a redirector. It polls the change feed only when a test calls pollFeed.
type testNode struct {
	*sharedComponents
	t        *testing.T
	clock    *tabletest.Clock
	driver   *faultDriver
	edge     *redirector.Redirector
	api      *writer.Writer
	follower *changefeed.Follower
	// isFollower is set once the node has polled. It then polls before each request, as its Run loop would have.
	isFollower bool
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// addNode starts a node that hears only of its own changes, as serve does.
func (c *testCluster) addNode() *testNode {
	t := c.t
	node := &testNode{t: t, clock: tabletest.NewClock(), driver: &faultDriver{Driver: c.tables}}
	node.clock.Advance(c.clock.Now().Sub(node.clock.Now()))
	var err error
	p := &process{logger: slog.New(slog.DiscardHandler), metrics: prometheus.NewRegistry(), clock: node.clock.NewProcessClock()}
	p.memory, err = newMemoryPlan(400, getServeMemoryShares())
	requireNoError(t, err)
	node.sharedComponents, err = openSharedComponents(t.Context(), p, node.driver, fleetMember)
	requireNoError(t, err)
	node.remoteCache, node.follower = c.remoteCache, changefeed.NewFollower(node.driver, p.clock, node.listeners, p.logger)
	node.addMetadataReplica(true)
	clickLog, err := clickstream.OpenStoredLog(t.Context(), node.store, p.logger)
	requireNoError(t, err)
	node.edge, err = edgeFlags{CacheMiB: 1, ClickBufferMiB: 1}.wireRedirector(node.sharedComponents, clickLog, 1)
	requireNoError(t, err)
	coder, err := shortcode.New(strings.Repeat("5a", 32))
	requireNoError(t, err)
	config := writer.Config{BaseURL: c.baseURL, AdminKey: testAdminKey, HasCountrySource: node.store.HasCountrySource}
	requireNoError(t, node.store.SetCodeKey(t.Context(), coder))
	rotator := node.store.NewKeyRotator(nil, p.logger)
	requireNoError(t, rotator.AdvanceRotation(t.Context()))
	node.api, err = apiFlags{}.wireWriter(node.sharedComponents, config, coder, rotator, idrange.TableCounter{Tables: c.tables})
	requireNoError(t, err)
	requireNoError(t, node.metadata.Reload(t.Context()))
	requireNoError(t, node.api.RegisterDefaultHost(t.Context()))
	c.nodes = append(c.nodes, node)
	return node
}

// addFollower starts a node that reads the change feed, as a fleet's roles do.
func (c *testCluster) addFollower() *testNode {
	node := c.addNode()
	requireNoError(c.t, node.pollFeed())
	return node
}

func (n *testNode) pollFeed() error {
	n.isFollower = true
	return n.follower.PollFeed(n.t.Context())
}

func (n *testNode) sendRequest(handle fasthttp.RequestHandler, key, method, uri, body string) *fasthttp.Response {
	if n.isFollower {
		requireNoError(n.t, n.pollFeed())
	}
	var request fasthttp.Request
	request.Header.SetMethod(method)
	request.Header.Set(fasthttp.HeaderAuthorization, "Bearer "+key)
	request.SetRequestURI(uri)
	request.SetBodyString(body)
	ctx := new(fasthttp.RequestCtx)
	ctx.Init(&request, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, nil)
	handle(ctx)
	return &ctx.Response
}

// callAPIWithKey fails the test unless the response has expectedStatus, and returns its body.
func (n *testNode) callAPIWithKey(key string, expectedStatus int, method, path, body string) []byte {
	n.t.Helper()
	response := n.sendRequest(n.api.Handle, key, method, "/api/v1"+path, body)
	if response.StatusCode() != expectedStatus {
		n.t.Fatalf("%s %s: status = %d, expected %d; body = %s", method, path, response.StatusCode(), expectedStatus, response.Body())
	}
	return response.Body()
}

func (n *testNode) callAPI(expectedStatus int, method, path, body string) []byte {
	n.t.Helper()
	return n.callAPIWithKey(testAdminKey, expectedStatus, method, path, body)
}

func decodeJSON[T any](t *testing.T, body []byte) (value T) {
	t.Helper()
	requireNoError(t, json.Unmarshal(body, &value))
	return value
}

// createAlias creates a link to originalTarget. extraFields is empty, or JSON members that start with a comma.
func (n *testNode) createAlias(alias, extraFields string) {
	n.t.Helper()
	n.callAPI(201, "POST", "/links", fmt.Sprintf(`{"url":%q,"alias":%q%s}`, originalTarget, alias, extraFields))
}

func (n *testNode) createKey() api.Key {
	n.t.Helper()
	return decodeJSON[api.Key](n.t, n.callAPI(201, "POST", "/keys", `{"workspace":"team","scopes":["read"]}`))
}

func (n *testNode) assertVisit(uri string, expectedStatus int, expectedLocation string) {
	n.t.Helper()
	response := n.sendRequest(n.edge.Handle, "", "GET", uri, "")
	if location := string(response.Header.Peek("Location")); response.StatusCode() != expectedStatus || location != expectedLocation {
		n.t.Fatalf("GET %s = %d %q, expected %d %q", uri, response.StatusCode(), location, expectedStatus, expectedLocation)
	}
}

func (n *testNode) failLinkReads() {
	n.driver.failsGet = func(key table.Key) bool { return key.Table == table.Links || key.Table == table.NameClaims }
}

// deferSwaps makes the request's compare-and-swap return an error, and returns a function that commits it later.
func (n *testNode) deferSwaps(method, path, body string) (commit func()) {
	n.t.Helper()
	var deferred []table.CAS
	n.driver.interceptSwap = func(swaps []table.CAS) bool { deferred = swaps; return true }
	n.callAPI(503, method, path, body)
	n.driver.interceptSwap = nil
	return func() {
		if outcome := n.driver.CompareAndSwap(n.t.Context(), deferred...)[0]; !outcome.Applied {
			n.t.Fatalf("the deferred swap was not applied: %+v", outcome)
		}
	}
}
