package harness

import (
	"encoding/json/v2"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
)

const (
	// OldTarget is the default target of the links that tests create.
	OldTarget = "https://example.com/old"
	// NewTarget is a second target, for edits and overrides.
	NewTarget = "https://example.com/new"

	androidUserAgent = "Mozilla/5.0 (Linux; Android 15; Pixel 9) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36"
)

// Client sends requests to a writer, with one API key, and to its edges.
type Client struct {
	// URL is the base URL of the writer.
	URL    string
	APIKey string
	// Workspace is the workspace of APIKey. It is empty for the admin key.
	Workspace string
	EdgeURLs  []string
	// IsEarlierRelease disables validation, because the OpenAPI file describes only the current API.
	IsEarlierRelease bool

	// propagationDelay is the maximum time for a change to reach every edge. It is zero for serve.
	propagationDelay time.Duration
}

// CreateTenant creates an API key in a new workspace, and returns a client that uses it.
// The default scopes are create, read and write.
func (c *Client) CreateTenant(t *testing.T, scopes ...string) *Client {
	t.Helper()
	return c.CreateWorkspaceClient(t, GenerateName("tenant-"), scopes...)
}

// CreateWorkspaceClient is like CreateTenant, but creates the API key in workspace.
func (c *Client) CreateWorkspaceClient(t *testing.T, workspace string, scopes ...string) *Client {
	t.Helper()
	if scopes == nil {
		scopes = []string{"create", "read", "write"}
	}
	response := c.CallAPI(t, http.MethodPost, "/api/v1/keys", JSON{"workspace": workspace, "scopes": scopes})
	tenant := *c
	tenant.Workspace, tenant.APIKey = workspace, DecodeBody[api.Key](t, response, http.StatusCreated).Key
	return &tenant
}

// StartProxy returns a copy of c whose API requests go to intercept. Its forward argument passes a request to the writer.
func (c *Client) StartProxy(t *testing.T, intercept func(w http.ResponseWriter, r *http.Request, forward http.Handler)) *Client {
	t.Helper()
	upstream, err := url.Parse(c.URL)
	RequireNoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(upstream)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { intercept(w, r, forward) }))
	t.Cleanup(proxy.Close)
	proxied := *c
	proxied.URL = proxy.URL
	return &proxied
}

// CallAPI sends an API request, and validates the request and the response against the OpenAPI file.
// A string body is sent unchanged; any other non-nil body is encoded as JSON.
func (c *Client) CallAPI(t *testing.T, method, path string, body any, headers ...Headers) Response {
	t.Helper()
	var content []byte
	if text, ok := body.(string); ok {
		content = []byte(text)
	} else if body != nil {
		content, _ = json.Marshal(body, json.Deterministic(true))
	}
	defaults := Headers{"Authorization": "Bearer " + c.APIKey, "Content-Type": "application/json"}
	response, err := SendRequest(method, c.URL+path, content, mergeHeaders(defaults, headers))
	if err != nil {
		t.Errorf("%s %s: %v", method, path, err)
		return response
	}
	if !c.IsEarlierRelease {
		validateExchange(t, content, response)
	}
	return response
}

// mergeHeaders copies overrides into defaults, and returns defaults.
func mergeHeaders(defaults Headers, overrides []Headers) Headers {
	for _, headers := range overrides {
		maps.Copy(defaults, headers)
	}
	return defaults
}

// PostLink sends a create request with fields. The url field defaults to OldTarget.
func (c *Client) PostLink(t *testing.T, fields JSON, headers ...Headers) Response {
	t.Helper()
	body := JSON{"url": OldTarget}
	maps.Copy(body, fields)
	return c.CallAPI(t, http.MethodPost, "/api/v1/links", body, headers...)
}

// CreateLink is like PostLink, but stops the test unless the link is created.
func (c *Client) CreateLink(t *testing.T, fields JSON) api.Link {
	t.Helper()
	return DecodeBody[api.Link](t, c.PostLink(t, fields), http.StatusCreated)
}

// PostBatch sends a bulk create request, and returns the result and the status of each item.
func (c *Client) PostBatch(t *testing.T, links any, headers ...Headers) (results []api.Result, statuses []int) {
	t.Helper()
	response := c.CallAPI(t, http.MethodPost, "/api/v1/links/batch", JSON{"links": links}, headers...)
	results = DecodeBody[api.Results](t, response, http.StatusOK).Results
	for _, result := range results {
		statuses = append(statuses, result.Status)
	}
	return results, statuses
}

// ListCodes returns the codes of all listed links, in small pages so that the cursor is exercised.
// extraQuery is empty or starts with "&".
func (c *Client) ListCodes(t *testing.T, extraQuery string) (codes []string) {
	t.Helper()
	for cursor := ""; ; {
		page := DecodeBody[api.Page](t, c.CallAPI(t, http.MethodGet, "/api/v1/links?limit=7&cursor="+cursor+extraQuery, nil), http.StatusOK)
		for _, link := range page.Links {
			codes = append(codes, link.Code)
		}
		if cursor = page.NextCursor; cursor == "" {
			return codes
		}
	}
}

// WaitForStats polls path until its statistics have at least minClicks clicks, including bots, and returns them.
func (c *Client) WaitForStats(t *testing.T, path string, minClicks int64) (stats api.Stats) {
	t.Helper()
	WaitUntil(t, time.Minute, func() error {
		stats = DecodeBody[api.Stats](t, c.CallAPI(t, http.MethodGet, path, nil), http.StatusOK)
		if clickCount := stats.Clicks + stats.BotClicks; clickCount < minClicks {
			return fmt.Errorf("%s has %d clicks, expected at least %d", path, clickCount, minClicks)
		}
		return nil
	})
	return stats
}

// BuildLinkPath returns the API path of the link with code.
func BuildLinkPath(code string) string { return "/api/v1/links/" + url.PathEscape(code) }

// CallEdge sends a request to the edge at edgeIndex, modulo the number of edges. It does not escape path.
// The default User-Agent is Chrome on Android.
func (c *Client) CallEdge(t *testing.T, edgeIndex int, method, path, form string, headers ...Headers) Response {
	t.Helper()
	edgeURL := c.EdgeURLs[edgeIndex%len(c.EdgeURLs)]
	return sendOrFail(t, method, edgeURL+"/"+path, []byte(form), mergeHeaders(Headers{"User-Agent": androidUserAgent}, headers))
}

// AssertRedirect checks that every edge responds to path with a 302 to expectedTarget.
func (c *Client) AssertRedirect(t *testing.T, path, expectedTarget string, headers ...Headers) {
	t.Helper()
	for edgeIndex := range c.EdgeURLs {
		response := c.CallEdge(t, edgeIndex, http.MethodGet, path, "", headers...)
		if location := response.Header.Get("Location"); response.Status != http.StatusFound || location != expectedTarget {
			t.Errorf("/%s returned %d with Location %.200q, expected 302 with %.200q", path, response.Status, location, expectedTarget)
		}
	}
}

// AssertPage checks that every edge responds to path with expectedStatus, no Location and Cache-Control: no-store.
func (c *Client) AssertPage(t *testing.T, path string, expectedStatus int, headers ...Headers) {
	t.Helper()
	for edgeIndex := range c.EdgeURLs {
		response := c.CallEdge(t, edgeIndex, http.MethodGet, path, "", headers...)
		if response.Status != expectedStatus || response.Header.Get("Location") != "" || response.Header.Get("Cache-Control") != "no-store" {
			t.Errorf("/%s returned %d with headers %v, expected a %d page", path, response.Status, response.Header, expectedStatus)
		}
	}
}

// WaitForPropagation sleeps for the time within which a change must reach every edge.
// The tests verify that bound, so they cannot poll instead.
func (c *Client) WaitForPropagation() { time.Sleep(c.propagationDelay) }
