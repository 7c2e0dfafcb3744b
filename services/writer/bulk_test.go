package writer

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/security/urlfilter"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

// bulkCallRecorder records the driver calls of a bulk request. beforeSwap, if set, runs before each compare-and-swap.
type bulkCallRecorder struct {
	table.Driver
	putCount, maxReadBytes int
	swaps                  [][]table.CAS
	beforeSwap             func()
}

func (r *bulkCallRecorder) Get(ctx context.Context, keys ...table.Key) ([][]byte, error) {
	values, err := r.Driver.Get(ctx, keys...)
	if len(keys) > 0 && keys[0].Table == table.LinkBlocks {
		r.maxReadBytes = max(r.maxReadBytes, len(slices.Concat(values...)))
	}
	return values, err
}

func (r *bulkCallRecorder) Put(ctx context.Context, puts ...table.Put) error {
	r.putCount++
	return r.Driver.Put(ctx, puts...)
}

func (r *bulkCallRecorder) CompareAndSwap(ctx context.Context, operations ...table.CAS) []table.CASResult {
	if r.beforeSwap != nil {
		r.beforeSwap()
	}
	r.swaps = append(r.swaps, operations)
	return r.Driver.CompareAndSwap(ctx, operations...)
}

func (w *testWriter) createCopies(t *testing.T, linkCount int, row string) (codes []string) {
	t.Helper()
	for _, result := range w.sendBatch(t, "", formatBatch(slices.Repeat([]string{row}, linkCount)...)) {
		if result.Link == nil {
			t.Fatal(result.Error)
		}
		codes = append(codes, result.Link.Code)
	}
	return codes
}

// sendBulk sends one item per code. extraMembers is empty or starts with a comma.
func (w *testWriter) sendBulk(t *testing.T, operation string, codes []string, extraMembers string) []api.Result {
	t.Helper()
	items := make([]string, len(codes))
	for i, code := range codes {
		items[i] = fmt.Sprintf(`{"code":%q%s}`, code, extraMembers)
	}
	return w.sendItems(t, operation, items...)
}

func (w *testWriter) sendItems(t *testing.T, operation string, items ...string) []api.Result {
	t.Helper()
	response := w.sendRequest("POST", batchPath+"/"+operation, formatBatch(items...))
	results := decodeBody[api.Results](t, response).Results
	if len(results) != len(items) {
		t.Fatalf("the response is %.300s, expected %d results", response.Body(), len(items))
	}
	return results
}

func formatResultStatuses(results []api.Result) string {
	statuses := make([]int, len(results))
	for i, result := range results {
		statuses[i] = result.Status
	}
	return fmt.Sprint(statuses)
}

func TestShuffledBulkUpdateMakesOneWriteOfEachKindPerChunk(t *testing.T) {
	tables := &bulkCallRecorder{Driver: tabletest.OpenInMemory(t, nil)}
	w := newTestWriter(t, tables)
	codes := slices.Concat(w.createCopies(t, 1500, `{"url":"https://example.com/"}`), w.createCopies(t, 500, `{"url":"https://example.com/"}`))
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(codes), func(i, j int) { codes[i], codes[j] = codes[j], codes[i] })
	tables.putCount, tables.swaps = 0, nil
	for i, result := range w.sendBulk(t, "update", codes, `,"patch":{"tags":["added"]}`) {
		if result.Link == nil || result.Link.Code != codes[i] || result.Link.Version != 2 {
			t.Fatalf("result %d is %+v, expected version 2 of %s", i, result, codes[i])
		}
	}
	// Each chunk also inserts one row of events, and moves the head of the event log.
	assertEqual(t, "put count", tables.putCount, 4)
	assertEqual(t, "compare-and-swap count", len(tables.swaps), 4)
	partitions := slices.CompactFunc(slices.Concat(tables.swaps[0], tables.swaps[2]), func(a, b table.CAS) bool { return a.Partition == b.Partition })
	if maxCount := len(codes)/link.IDsPerBlock + 3; len(partitions) > maxCount {
		t.Errorf("the operations have %d runs of one partition, expected at most %d", len(partitions), maxCount)
	}
	var listedCodes []string
	for page := (api.Page{NextCursor: " "}); page.NextCursor != ""; {
		page = decodeBody[api.Page](t, w.sendRequest("GET", linksPath+"?tag=added&limit=1000&cursor="+strings.TrimSpace(page.NextCursor), ""))
		for _, l := range page.Links {
			listedCodes = append(listedCodes, l.Code)
		}
	}
	assertEqual(t, "the tag lists every link once", slices.Equal(slices.Sorted(slices.Values(listedCodes)), slices.Sorted(slices.Values(codes))), true)
}

func TestBulkUpdateEqualsSingleRequestsInOrder(t *testing.T) {
	bulkWriter, singleWriter := newInMemoryWriter(t), newInMemoryWriter(t)
	for _, w := range []*testWriter{bulkWriter, singleWriter} {
		w.sendBatch(t, "", `{"links":[{"url":"https://example.com/","alias":"Menu"},{"url":"https://example.com/","alias":"Sale2027"},{"url":"https://example.com/","code":"menu1"}]}`)
	}
	codes := []string{"Menu", "menu", "MENU", "Sale2027", "sale2027", "menu1", "MENU1", "missing", "no code"}
	patches := []string{`{"title":"a"}`, `{"title":null}`, `{"tags":["t"]}`, `{"url":"javascript:0"}`, `{"disabled":true}`, `{"max_clicks":0}`, `{"unknown":1}`, `{}`}
	random := rand.New(rand.NewPCG(3, 4))
	var items, expected []string
	for range 300 {
		code, patch, version, ifMatch := codes[random.IntN(len(codes))], patches[random.IntN(len(patches))], "null", "*"
		if random.IntN(4) == 0 {
			version = fmt.Sprint(random.IntN(20))
			ifMatch = `"` + version + `"`
		}
		items = append(items, fmt.Sprintf(`{"code":%q,"version":%s,"patch":%s}`, code, version, patch))
		response := singleWriter.sendRequest("PATCH", linksPath+"/"+strings.ReplaceAll(code, " ", "%20"), patch, "If-Match", ifMatch)
		var l api.Link
		if response.StatusCode() == http.StatusOK {
			l = decodeBody[api.Link](t, response)
		}
		expected = append(expected, fmt.Sprint(response.StatusCode(), l.Code, l.Version, l.Fields))
	}
	for i, result := range bulkWriter.sendItems(t, "update", items...) {
		var l api.Link
		if result.Link != nil {
			l = *result.Link
		}
		assertEqual(t, items[i], fmt.Sprint(result.Status, l.Code, l.Version, l.Fields), expected[i])
	}
}

func TestBulkUpdateRepeatsOnlyTheItemsThatConflict(t *testing.T) {
	tables := &bulkCallRecorder{Driver: tabletest.OpenInMemory(t, nil)}
	w, competitor := newTestWriter(t, tables), newTestWriter(t, tables.Driver)
	codes := w.createCopies(t, 4, `{"url":"https://example.com/"}`)
	tables.swaps, tables.beforeSwap = nil, sync.OnceFunc(func() {
		competitor.sendBulk(t, "update", codes[:2], `,"patch":{"ref":"concurrent"}`)
		competitor.sendBulk(t, "delete", codes[2:3], "")
	})
	formatItem := func(index int, version string) string {
		return fmt.Sprintf(`{"code":%q,"version":%s,"patch":{"title":"new"}}`, codes[index], version)
	}
	results := w.sendItems(t, "update", formatItem(0, "null"), formatItem(1, "1"), formatItem(2, "null"), formatItem(3, "1"))
	if statuses := formatResultStatuses(results); statuses != "[200 412 404 200]" {
		t.Fatalf("statuses = %s, expected [200 412 404 200]", statuses)
	}
	assertEqual(t, "merged link", results[0].Link.Ref+" "+results[0].Link.Title, "concurrent new")
	assertEqual(t, "repeated operations", len(tables.swaps[1]), 1)
}

func TestBulkUpdateCallsTheScanHookOnceAndHashesAPasswordOnce(t *testing.T) {
	var callCount atomic.Int64
	var isRejecting atomic.Bool
	scanner := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
		callCount.Add(1)
		rejected := []string{}
		if isRejecting.Load() {
			rejected = append(rejected, "https://example.com/old")
		}
		_ = json.MarshalWrite(response, map[string][]string{"blocked": rejected})
	}))
	defer scanner.Close()
	w := newInMemoryWriter(t, func(_ *Config, deps *Dependencies) {
		var err error
		if deps.URLFilter, err = urlfilter.New(urlfilter.Config{Hook: scanner.URL, HookTimeout: time.Minute}, deps.Logger); err != nil {
			t.Fatal(err)
		}
	})
	codes := slices.Concat(w.createCopies(t, 1, `{"url":"https://example.com/old"}`), w.createCopies(t, 2, `{"url":"https://example.com/other"}`))
	callCount.Store(0)
	isRejecting.Store(true)
	results := w.sendItems(t, "update",
		fmt.Sprintf(`{"code":%q,"patch":{"password":"secret","rules":[{"url":"https://example.com/ios","systems":["ios"]}]}}`, codes[0]),
		fmt.Sprintf(`{"code":%q,"patch":{"password":"secret","url":"https://example.com/new"}}`, codes[1]),
		fmt.Sprintf(`{"code":%q,"patch":{"url":"https://example.com/old"}}`, codes[2]))
	if statuses := formatResultStatuses(results); statuses != "[200 200 422]" {
		t.Fatalf("statuses = %s, expected [200 200 422]", statuses)
	}
	assertEqual(t, "field", results[2].Error.Field, "/patch/url")
	assertEqual(t, "hook call count", callCount.Load(), 1)
	results = w.sendBulk(t, "get?include=gates", codes[:2], "")
	if first, second := results[0].Link.PasswordHash, results[1].Link.PasswordHash; first == "" || first != second {
		t.Errorf("the password hashes are %q and %q, expected one hash", first, second)
	}
}

func TestBulkRequestForLargeLinksBoundsItsReadsAndItsResponse(t *testing.T) {
	tables := &bulkCallRecorder{Driver: tabletest.OpenInMemory(t, nil)}
	w := newTestWriter(t, tables)
	rule := fmt.Sprintf(`{"url":"https://example.com/%s","percent":1}`, strings.Repeat("a", 32_000))
	row := `{"url":"https://example.com/","rules":[` + strings.Repeat(rule+",", 19) + rule + `]}`
	codes := slices.Concat(w.createCopies(t, 20, row), w.createCopies(t, 20, row))
	var skippedCodes []string
	for i, result := range w.sendBulk(t, "update", codes, `,"patch":{"title":"new"}`) {
		if result.Link == nil {
			assertEqual(t, "error", fmt.Sprint(result.Status, " ", result.Error.Code), "429 "+api.CodeBatchLimitExceeded)
			skippedCodes = append(skippedCodes, codes[i])
		}
	}
	if len(skippedCodes) == 0 || tables.maxReadBytes > 6<<20 {
		t.Fatalf("%d items were skipped and one read had %d bytes, expected some and at most 6 MiB", len(skippedCodes), tables.maxReadBytes)
	}
	for _, result := range w.sendBulk(t, "get", skippedCodes, "") {
		assertEqual(t, "version of a skipped link", result.Link.Version, 1)
	}
	assertEqual(t, "statuses of a delete", formatResultStatuses(w.sendBulk(t, "delete", codes, "")), fmt.Sprint(slices.Repeat([]int{204}, len(codes))))
}

func TestCorruptRecordFailsOnlyItsOwnItem(t *testing.T) {
	tables := tabletest.OpenInMemory(t, nil)
	w := newTestWriter(t, tables)
	if err := tables.Put(t.Context(), table.Put{Table: table.Links, Partition: "corrupt", Value: []byte{0xff}, WriteTimestamp: 1}); err != nil {
		t.Fatal(err)
	}
	codes := slices.Insert(w.createCopies(t, 3, `{"url":"https://example.com/"}`), 1, "corrupt")
	assertEqual(t, "statuses", formatResultStatuses(w.sendBulk(t, "delete", codes, "")), "[204 500 204 204]")
}
