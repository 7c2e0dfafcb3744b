package writer

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/security/password"
	"github.com/shortfleet/shortfleet/pkg/security/urlfilter"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
	"github.com/shortfleet/shortfleet/pkg/storage/linkcache"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
	"github.com/shortfleet/shortfleet/services/writer/webhook"
)

const (
	adminKey  = "admin-key-secret"
	linksPath = "/api/v1/links"
	batchPath = "/api/v1/links/batch"
)

type testWriter struct {
	*Writer
	deps Dependencies
	logs bytes.Buffer
}

// writerOption modifies the arguments of New.
type writerOption func(*Config, *Dependencies)

func newTestWriter(tb testing.TB, tables table.Driver, options ...writerOption) *testWriter {
	tb.Helper()
	w := new(testWriter)
	logger, systemClock := slog.New(slog.NewTextHandler(&w.logs, nil)), clock.NewSystem()
	linkStore, err := store.Open(tb.Context(), tables, systemClock, changefeed.NewLocalPublisher(new(changefeed.Listeners)))
	if err != nil {
		tb.Fatal(err)
	}
	codec, err := shortcode.New(strings.Repeat("ab", 32))
	if err != nil {
		tb.Fatal(err)
	}
	rotator := linkStore.NewKeyRotator(nil, logger)
	if err := errors.Join(linkStore.SetCodeKey(tb.Context(), codec), rotator.AdvanceRotation(tb.Context())); err != nil {
		tb.Fatal(err)
	}
	urlFilter, err := urlfilter.New(urlfilter.Config{}, logger)
	if err != nil {
		tb.Fatal(err)
	}
	config := Config{BaseURL: "https://go.example", AdminKey: adminKey, HasCountrySource: linkStore.HasCountrySource}
	w.deps = Dependencies{
		Store: linkStore, Metadata: metadata.NewReplica(linkStore, systemClock, true), ChangeFeed: changefeed.NoPeers{}, Clock: systemClock,
		Keyring: linkStore.Keyring(), KeyRotator: rotator, ExcludedWords: new(shortcode.WordFilter),
		Codec: codec, IDs: idrange.NewPool(linkStore.Ledger(), idrange.TableCounter{Tables: tables}, logger),
		RemoteCache: linkcache.NoRemoteCache{}, URLFilter: urlFilter, Passwords: password.New(), Logger: logger, Metrics: prometheus.NewRegistry(),
		Webhooks: webhook.Config{Tables: tables, Logger: logger},
	}
	for _, applyOption := range options {
		applyOption(&config, &w.deps)
	}
	w.Writer = New(config, w.deps)
	return w
}

func newInMemoryWriter(tb testing.TB, options ...writerOption) *testWriter {
	tb.Helper()
	return newTestWriter(tb, tabletest.OpenInMemory(tb, nil), options...)
}

// newRequestCtx returns a request with the admin key. headers are pairs of name and value.
func newRequestCtx(method, path, body string, headers ...string) *fasthttp.RequestCtx {
	var request fasthttp.Request
	request.Header.SetMethod(method)
	request.SetRequestURI(path)
	request.Header.Set("Authorization", "Bearer "+adminKey)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.SetBodyString(body)
	ctx := new(fasthttp.RequestCtx)
	ctx.Init(&request, nil, nil)
	return ctx
}

func (w *testWriter) sendRequest(method, path, body string, headers ...string) *fasthttp.Response {
	ctx := newRequestCtx(method, path, body, headers...)
	w.Handle(ctx)
	return &ctx.Response
}

// sendBatch returns no results if the whole request fails.
func (w *testWriter) sendBatch(tb testing.TB, idempotencyKey, body string) []api.Result {
	tb.Helper()
	return decodeBody[api.Results](tb, w.sendRequest("POST", batchPath, body, "Idempotency-Key", idempotencyKey)).Results
}

func decodeBody[T any](tb testing.TB, response *fasthttp.Response) (value T) {
	tb.Helper()
	if err := json.Unmarshal(response.Body(), &value); err != nil {
		tb.Fatalf("decode the response %q: %v", response.Body(), err)
	}
	return value
}

func assertEqual[T comparable](tb testing.TB, name string, actual, expected T) {
	tb.Helper()
	if actual != expected {
		tb.Errorf("%s is %+v, expected %+v", name, actual, expected)
	}
}

// assertHeader treats an absent header as "".
func assertHeader(tb testing.TB, response *fasthttp.Response, name, expected string) {
	tb.Helper()
	assertEqual(tb, name, string(response.Header.Peek(name)), expected)
}
