// Package client is a client for shortfleet's HTTP API. It retries requests where that is safe, splits any number of
// links into batches, and exposes listings as iterators.
package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"encoding/json/v2"
)

const (
	defaultRetryTimeout = 30 * time.Second
	attemptTimeout      = 2 * time.Minute
	maxIdleConnections  = 16
	// maxResponseBytes exceeds the size of a page of the largest links that the API accepts.
	maxResponseBytes = 1 << 30
)

// Config holds the address of a server and the options for calling it.
type Config struct {
	// URL is the address of serve or of a writer, such as https://sho.rt.
	URL string
	// Key is an API key.
	Key string
	// HTTP sends the requests. The default uses the environment's proxy and follows no redirects.
	HTTP *http.Client
	// Patience is the retry timeout: how long a call is retried while it makes no progress.
	// Zero means 30 seconds, and a negative value means no retries.
	Patience time.Duration
}

// Client calls one server with one key. It is safe for concurrent use.
type Client struct {
	baseURL      string
	apiKey       string
	workspace    string
	httpClient   *http.Client
	retryTimeout time.Duration
	// hasResponded is set once the server has responded. After that, a failed dial is treated as a restart and retried.
	hasResponded *atomic.Bool
}

// New returns a client. It sends no request.
func New(config Config) (*Client, error) {
	parsed, err := url.Parse(config.URL)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" || strings.ContainsAny(config.URL, "?#") {
		return nil, fmt.Errorf("the server URL %q is invalid: expected an http or https URL without a query, such as https://sho.rt", config.URL)
	}
	if config.Key == "" || strings.ContainsFunc(config.Key, func(r rune) bool { return r < ' ' }) {
		return nil, errors.New("the API key is empty or contains a control character")
	}
	if config.HTTP == nil {
		config.HTTP = &http.Client{
			Transport: &http.Transport{
				Proxy:                 http.ProxyFromEnvironment,
				MaxIdleConnsPerHost:   maxIdleConnections,
				IdleConnTimeout:       30 * time.Second,
				TLSHandshakeTimeout:   10 * time.Second,
				ResponseHeaderTimeout: attemptTimeout,
			},
			// Following a redirect would turn a POST into a GET, or follow a short link.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
	}
	return &Client{
		baseURL: strings.TrimRight(config.URL, "/") + "/api/v1", apiKey: config.Key, httpClient: config.HTTP,
		retryTimeout: cmp.Or(config.Patience, defaultRetryTimeout), hasResponded: new(atomic.Bool),
	}, nil
}

// In returns a client that acts in another workspace, which requires an admin key.
// An empty name keeps the current workspace.
func (c *Client) In(workspace string) *Client {
	other := *c
	other.workspace = cmp.Or(workspace, c.workspace)
	return &other
}

// request describes one API request. An empty method is GET, and empty values in query are omitted.
type request struct {
	method, path   string
	query          map[string]string
	body           []byte
	idempotencyKey string
	ifMatch        string
	// isIdempotent marks a POST that can be repeated without an idempotency key.
	isIdempotent bool
	// isPublic marks a route without authentication, which takes neither the key nor a workspace parameter.
	isPublic bool
}

// requestJSON sends r with retries, with body as JSON unless it is nil, and decodes the response.
func requestJSON[T any](ctx context.Context, c *Client, r request, body any) (*T, error) {
	if body != nil {
		var err error
		if r.body, err = json.Marshal(body, json.Deterministic(true)); err != nil {
			return nil, fmt.Errorf("encode the request: %w", err)
		}
	}
	var decoded *T
	err := c.retryRequest(ctx, r, func() error {
		decoded = new(T)
		return c.sendWithLimits(ctx, r, func(response *http.Response) error { return json.UnmarshalRead(response.Body, decoded) })
	})
	if err != nil {
		return nil, err
	}
	return decoded, nil
}

// requestBytes sends r with retries, and returns the response body.
func (c *Client) requestBytes(ctx context.Context, r request) (body []byte, err error) {
	err = c.retryRequest(ctx, r, func() error {
		return c.sendWithLimits(ctx, r, func(response *http.Response) (err error) {
			body, err = io.ReadAll(response.Body)
			return err
		})
	})
	return body, err
}

func (c *Client) sendDelete(ctx context.Context, r request) error {
	r.method = http.MethodDelete
	_, err := c.requestBytes(ctx, r)
	return err
}

// sendWithLimits is sendRequest, limited by attemptTimeout and maxResponseBytes.
func (c *Client) sendWithLimits(ctx context.Context, r request, readBody func(*http.Response) error) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	return c.sendRequest(ctx, r, func(response *http.Response) error {
		response.Body = http.MaxBytesReader(nil, response.Body, maxResponseBytes)
		if err := readBody(response); err != nil {
			return fmt.Errorf("read the response of %s: %w", c.baseURL+r.path, err)
		}
		return nil
	})
}

// sendRequest sends r once. It passes a successful response to readBody, and returns an *Error for any other.
func (c *Client) sendRequest(ctx context.Context, r request, readBody func(*http.Response) error) error {
	httpRequest, err := http.NewRequestWithContext(ctx, cmp.Or(r.method, http.MethodGet), c.buildURL(r), bytes.NewReader(r.body))
	if err != nil {
		return err
	}
	if !r.isPublic {
		httpRequest.Header.Set("Authorization", "Bearer "+c.apiKey)
	}
	if r.body != nil {
		httpRequest.Header.Set("Content-Type", "application/json")
	}
	if r.idempotencyKey != "" {
		httpRequest.Header.Set("Idempotency-Key", r.idempotencyKey)
	}
	if r.ifMatch != "" {
		httpRequest.Header.Set("If-Match", r.ifMatch)
	}
	response, err := c.httpClient.Do(httpRequest)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	c.hasResponded.Store(true)
	if response.StatusCode >= http.StatusMultipleChoices {
		return readErrorResponse(response)
	}
	return readBody(response)
}

func (c *Client) buildURL(r request) string {
	parameters := map[string]string{}
	if !r.isPublic {
		parameters["workspace"] = c.workspace
	}
	maps.Copy(parameters, r.query)
	query := url.Values{}
	for name, value := range parameters {
		if value != "" {
			query.Set(name, value)
		}
	}
	if len(query) == 0 {
		return c.baseURL + r.path
	}
	return c.baseURL + r.path + "?" + query.Encode()
}
