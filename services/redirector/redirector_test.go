package redirector

import (
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream"
	"github.com/shortfleet/shortfleet/pkg/analytics/visitor"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/linkcache"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

const target = "https://example.com/private"

// testEdge is a redirector whose tables can be made to fail.
type testEdge struct {
	*Redirector
	clock *tabletest.Clock
	fault tabletest.Fault
	ctx   fasthttp.RequestCtx
}

func newTestEdge(t testing.TB, links ...*link.Link) *testEdge {
	t.Helper()
	e, log, metrics := &testEdge{clock: tabletest.NewClock()}, slog.New(slog.DiscardHandler), prometheus.NewRegistry()
	s, err := store.Open(t.Context(), tabletest.FaultyDriver{Driver: tabletest.OpenInMemory(t, e.clock.Now), NextFault: func(bool) tabletest.Fault { return e.fault }}, e.clock.NewProcessClock(), changefeed.NewLocalPublisher(new(changefeed.Listeners)))
	if err != nil {
		t.Fatal(err)
	}
	processClock := e.clock.NewProcessClock()
	replica := metadata.NewReplica(s, processClock, false)
	for key, setting := range map[store.MetadataKey]*store.MetadataRecord{
		metadata.DomainKey("go.example/SHOP"): {Domain: &store.Domain{Name: "go.example/SHOP"}},
		{Kind: store.Blocks, ID: "b"}:         {Block: &store.Block{Kind: metadata.BlockHost, Resource: "bad.example"}},
	} {
		if err := s.UpdateMetadata(t.Context(), key, func(*store.MetadataRecord) (*store.MetadataRecord, error) { return setting, nil }); err != nil {
			t.Fatal(err)
		}
	}
	if err := replica.Reload(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, l := range links {
		l.Target, l.Workspace, l.AddedAt, l.Kind = target, "w", e.clock.Now().UnixMicro(), max(l.Kind, link.Kind_KIND_MINTED)
		s.CreateLinks(t.Context(), []store.PendingLink{{Link: l}}, replica.IsBlockedOrOverridden)
	}
	visitors, _ := visitor.New(visitor.Config{TrustedProxies: []string{"127.0.0.1"}})
	e.Redirector = New(Config{MissBudget: 3}, Dependencies{
		Links:    linkcache.New(1<<20, linkcache.Dependencies{Store: s, Remote: linkcache.NoRemoteCache{}, ChangeFeed: changefeed.NoPeers{}, Clock: processClock, Logger: log}),
		Metadata: replica, ChangeFeed: changefeed.NoPeers{}, Clock: processClock, Store: s, Visitors: visitors,
		Clicks: clickstream.NewRecorder(clickstream.Config{PartitionCount: 1}, nil, log, metrics), Logger: log, Metrics: metrics,
	})
	return e
}

func (e *testEdge) prepareRequest(method, uri, peer, forwarded string) {
	var request fasthttp.Request
	request.Header.SetMethod(method)
	request.SetRequestURI(uri)
	request.Header.SetUserAgent("a browser")
	if forwarded != "" {
		request.Header.Set("X-Forwarded-For", forwarded)
	}
	e.ctx.Init(&request, net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(peer), 1)), nil)
}

func (e *testEdge) handlePreparedRequest() int {
	e.ctx.Response.Reset()
	e.Handle(&e.ctx)
	return e.ctx.Response.StatusCode()
}

func (e *testEdge) getStatus(path string) int {
	e.prepareRequest("GET", path, "127.0.0.1", "")
	return e.handlePreparedRequest()
}

func TestCacheHitAllocatesNothing(t *testing.T) {
	e := newTestEdge(t, &link.Link{Code: "plain"}, &link.Link{Code: "full", Domain: "go.example/SHOP", Tags: []string{"t"}, Redirect: 301, ForwardQuery: true},
		&link.Link{Code: "docs/menu.pdf", Kind: link.Kind_KIND_IMPORTED})
	for _, uri := range []string{"http://other.example/plain", "http://GO.example:80/SHOP/full?a=b", "http://other.example/docs/menu.pdf"} {
		e.prepareRequest("GET", uri, "127.0.0.1", "203.0.113.1, 127.0.0.1")
		if allocations := testing.AllocsPerRun(1000, func() { e.handlePreparedRequest() }); allocations != 0 || e.handlePreparedRequest() > 302 {
			t.Errorf("GET %s: status = %d with %v allocations, expected a redirect with 0", uri, e.handlePreparedRequest(), allocations)
		}
	}
}

func TestOutageServesCachedLinksAndNeverReturns404(t *testing.T) {
	e := newTestEdge(t, &link.Link{Code: "hot12345"}, &link.Link{Code: "cold1234"}, &link.Link{Code: "Big-Sale", Kind: link.Kind_KIND_ALIAS},
		&link.Link{Code: "HOT12345", Kind: link.Kind_KIND_MINTED}, &link.Link{Code: "once", MaxClicks: 9})
	for _, path := range []string{"/hot12345.", "/big-sale", "/once", "/nothing"} {
		e.getStatus(path)
	}
	e.fault = tabletest.FailBeforeWrite
	e.clock.Advance(3 * time.Hour)
	for path, expected := range map[string]int{
		"/hot12345": 302, "/hot12345.": 302, "/BIG-SALE": 302, "/cold1234": 503, "/HOT12345": 503, "/nothing": 503, "/new": 503, "/once": 503,
	} {
		if actual := e.getStatus(path); actual != expected || actual == 503 && e.ctx.Response.Header.Peek("Retry-After") == nil {
			t.Errorf("GET %s: status = %d, expected %d", path, actual, expected)
		}
	}
	if e.prepareRequest("POST", "/once", "127.0.0.1", ""); e.handlePreparedRequest() != 503 {
		t.Errorf("form submitted during the outage: status = %d, expected 503", e.ctx.Response.StatusCode())
	}
}

func TestExpiredLinkReturns410AndThen404(t *testing.T) {
	e := newTestEdge(t, &link.Link{Code: "c", ExpiresAt: tabletest.NewClock().Now().Add(time.Minute).UnixMicro()})
	for _, expected := range []int{302, 410, 404} {
		if actual := e.getStatus("/c"); actual != expected {
			t.Errorf("status = %d, expected %d", actual, expected)
		}
		e.clock.Advance(link.PurgeDelay - time.Hour)
	}
}

func TestUntrustedProxyIsNotLimitedAsOneClient(t *testing.T) {
	guessCodes := func(e *testEdge, peer string, forwarded func(i int) string) (status int) {
		for i := range 10 {
			e.prepareRequest("GET", "/guess", peer, forwarded(i))
			status = e.handlePreparedRequest()
		}
		return status
	}
	noAddress, oneAddress := func(int) string { return "" }, func(int) string { return "203.0.113.1" }
	manyAddresses := func(i int) string { return netip.AddrFrom4([4]byte{203, 0, 113, byte(i + 2)}).String() }
	for _, c := range []struct {
		peer      string
		forwarded func(int) string
		expected  int
	}{
		{"198.51.100.1", noAddress, 429}, {"10.0.0.1", noAddress, 404}, {"10.0.0.1", manyAddresses, 404}, {"198.51.100.1", manyAddresses, 404}, {"198.51.100.1", oneAddress, 429},
	} {
		if actual := guessCodes(newTestEdge(t), c.peer, c.forwarded); actual != c.expected {
			t.Errorf("peer %s forwarding %q: status = %d, expected %d", c.peer, c.forwarded(0), actual, c.expected)
		}
	}

	e, forgedCount := newTestEdge(t), 0
	for round := 0; guessCodes(e, "198.51.100.1", func(int) string { forgedCount++; return manyAddresses(forgedCount) }) != 429; round++ {
		if round == proxyMissMultiplier {
			t.Fatal("a client that forges addresses is never rate-limited")
		}
	}
}

func TestForgedAddressesAreLimitedToTheProxyReportRate(t *testing.T) {
	var links []*link.Link
	for i := range 60 {
		links = append(links, &link.Link{Code: strconv.Itoa(i)})
	}
	e, acceptedCount := newTestEdge(t, links...), 0
	for i, l := range links {
		if e.prepareRequest("POST", "/"+l.Code+"+", "198.51.100.1", "203.0.113."+strconv.Itoa(i)); e.handlePreparedRequest() == 200 {
			acceptedCount++
		}
	}
	if acceptedCount != 40 {
		t.Errorf("%d reports were accepted, expected 40", acceptedCount)
	}
}
