package redirector

import (
	"strconv"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/link"
)

func (e *testEdge) getForwardedStatus(path, peer, forwarded string) int {
	e.prepareRequest("GET", path, peer, forwarded)
	return e.handlePreparedRequest()
}

func TestFilesThatBrowsersRequestUseNoMissBudget(t *testing.T) {
	e := newTestEdge(t, &link.Link{Code: "uncached"}, &link.Link{Code: "sitemap.xml", Kind: link.Kind_KIND_ALIAS})
	for _, path := range []string{
		"/favicon.ico", "/robots.txt", "/.well-known/assetlinks.json", "/uncached/favicon.ico",
		"/apple-touch-icon.png", "/apple-touch-icon-120x120-precomposed.png", "/browserconfig.xml",
	} {
		for range 5 {
			if actual := e.getForwardedStatus(path, "198.51.100.1", ""); actual != 404 {
				t.Fatalf("GET %s: status = %d, expected 404", path, actual)
			}
		}
	}
	for _, path := range []string{"/uncached", "/sitemap.xml"} {
		if actual := e.getForwardedStatus(path, "198.51.100.1", ""); actual != 302 {
			t.Errorf("GET %s: status = %d, expected 302", path, actual)
		}
	}
}

func TestClientsOfACDNHaveSeparateMissBudgets(t *testing.T) {
	for _, peer := range []string{"127.0.0.1", "10.0.0.1"} {
		e := newTestEdge(t, &link.Link{Code: "uncached"})
		for i := range 100 {
			e.getForwardedStatus("/guess"+strconv.Itoa(i), peer, buildAddr(i).String()+", 203.0.113.1, 192.0.2.9")
		}
		for _, testCase := range []struct {
			client   string
			expected int
		}{{"203.0.113.1", 429}, {"203.0.113.2", 302}} {
			if actual := e.getForwardedStatus("/uncached", peer, testCase.client+", 192.0.2.9"); actual != testCase.expected {
				t.Errorf("client %s through %s: status = %d, expected %d", testCase.client, peer, actual, testCase.expected)
			}
		}
	}
}

func TestForgedAddressesBehindAProxyHaveABoundedMissBudget(t *testing.T) {
	for _, peer := range []string{"127.0.0.1", "10.0.0.1"} {
		e, missCount := newTestEdge(t), 0
		for i := range 500 {
			if e.getForwardedStatus("/guess"+strconv.Itoa(i), peer, buildAddr(i).String()+", 192.0.2.9") == 404 {
				missCount++
			}
		}
		if expected := 3 * proxyMissMultiplier; missCount != expected {
			t.Errorf("through %s, %d guesses got 404, expected %d", peer, missCount, expected)
		}
	}
}
