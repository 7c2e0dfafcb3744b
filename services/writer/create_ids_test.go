package writer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
	"github.com/shortfleet/shortfleet/services/writer/service"
)

const validRow = `{"url":"https://example.com/"}`

func formatBatch(rows ...string) string { return `{"links":[` + strings.Join(rows, ",") + "]}" }

// createLimitedKey returns the Authorization header of a new key that can create linksPerSecond.
func (w *testWriter) createLimitedKey(t *testing.T, linksPerSecond int) string {
	t.Helper()
	body := fmt.Sprintf(`{"scopes":["create"],"links_per_second":%d}`, linksPerSecond)
	return "Bearer " + decodeBody[api.Key](t, w.sendRequest("POST", "/api/v1/keys", body)).Key
}

func (w *testWriter) sendBatchAs(t *testing.T, authorization, idempotencyKey, body string) []api.Result {
	t.Helper()
	return decodeBody[api.Results](t, w.sendRequest("POST", batchPath, body, "Authorization", authorization, "Idempotency-Key", idempotencyKey)).Results
}

func formatStatuses(results []api.Result) (text string) {
	for _, result := range results {
		text += fmt.Sprint(result.Status, " ")
	}
	return strings.TrimSpace(text)
}

// withElapsedTime replaces the clock with one that advances only when the test adds to elapsedMicros.
func withElapsedTime(elapsedMicros *atomic.Int64) writerOption {
	startMicros := time.Now().UnixMicro()
	return func(_ *Config, deps *Dependencies) {
		deps.Clock = clock.New(func() (wall, monotonic int64) {
			return startMicros + elapsedMicros.Load(), startMicros + elapsedMicros.Load()
		})
	}
}

func TestOnlyAcceptedRowsConsumeIDs(t *testing.T) {
	for _, idempotencyKey := range []string{"", "k"} {
		w := newInMemoryWriter(t, withElapsedTime(new(atomic.Int64)))
		w.sendBatch(t, "", formatBatch(validRow))
		authorization, availableIDs := w.createLimitedKey(t, 2), w.deps.IDs.CountAvailableIDs()
		body := formatBatch("{}", `{"url":"example.com","alias":"named"}`, `{"url":"javascript:x"}`, validRow, validRow, validRow)
		for range 3 {
			w.sendBatchAs(t, authorization, idempotencyKey, body)
			w.sendBatch(t, idempotencyKey+idempotencyKey, formatBatch("{}", "{}"))
		}
		assertEqual(t, "the consumed IDs", availableIDs-w.deps.IDs.CountAvailableIDs(), 1)
	}
}

func TestRateLimitedRowsSucceedInRetriesAndKeepTheirCodes(t *testing.T) {
	var elapsedMicros atomic.Int64
	w := newInMemoryWriter(t, withElapsedTime(&elapsedMicros))
	authorization, codeByRow := w.createLimitedKey(t, 2), map[int]string{}
	for _, expected := range []string{"201 422 201 429 429 429", "201 422 201 201 201 429", "201 422 201 201 201 201", "201 422 201 201 201 201"} {
		results := w.sendBatchAs(t, authorization, "k", formatBatch(validRow, "{}", validRow, validRow, validRow, validRow))
		assertEqual(t, "statuses", formatStatuses(results), expected)
		for row, result := range results {
			if code, isKnown := codeByRow[row]; isKnown {
				assertEqual(t, fmt.Sprint("the code of row ", row), result.Link.Code, code)
			} else if result.Link != nil {
				codeByRow[row] = result.Link.Code
			}
		}
		elapsedMicros.Add(time.Second.Microseconds())
	}
	assertEqual(t, "the listed links", len(decodeBody[api.Page](t, w.sendRequest("GET", linksPath, "")).Links), 5)
}

// racingPlanStore calls race after each request has built its plan, and before it stores it.
type racingPlanStore struct {
	service.Store
	race func(workspace, key string, bodyHash []byte, plan *store.CreatePlan)
}

func (s racingPlanStore) GetOrInsertIdempotencyRecord(
	ctx context.Context, workspace, key string, bodyHash []byte, newPlan func() (*store.CreatePlan, error),
) (*store.IdempotencyRecord, error) {
	return s.Store.GetOrInsertIdempotencyRecord(ctx, workspace, key, bodyHash, func() (*store.CreatePlan, error) {
		plan, err := newPlan()
		s.race(workspace, key, bodyHash, plan)
		return plan, err
	})
}

// The first release stores an ID for every row, before it validates any.
func TestAttemptAdoptsThePlanThatAnEarlierReleaseStoredFirst(t *testing.T) {
	var firstID uint64
	w := newInMemoryWriter(t, withElapsedTime(new(atomic.Int64)), func(_ *Config, deps *Dependencies) {
		linkStore, ids := deps.Store, deps.IDs
		deps.Store = racingPlanStore{Store: linkStore, race: func(workspace, key string, bodyHash []byte, _ *store.CreatePlan) {
			ranges, err := ids.AllocateIDs(t.Context(), 3)
			if err != nil {
				t.Fatal(err)
			}
			firstID = ranges[0].First
			newPlan := func() (*store.CreatePlan, error) { return linkStore.NewCreatePlan(ranges), nil }
			if _, err := linkStore.GetOrInsertIdempotencyRecord(t.Context(), workspace, key, bodyHash, newPlan); err != nil {
				t.Fatal(err)
			}
		}}
	})
	results := w.sendBatchAs(t, w.createLimitedKey(t, 2), "k", formatBatch(validRow, "{}", validRow))
	if actual := formatStatuses(results); actual != "201 422 201" {
		t.Fatalf("statuses are %s, expected 201 422 201", actual)
	}
	assertEqual(t, "the code of row 0", results[0].Link.Code, w.deps.Codec.Encode(firstID, 0))
	assertEqual(t, "the code of row 2", results[2].Link.Code, w.deps.Codec.Encode(firstID+2, 0))
}

// The first release would otherwise mint a code from store.NoID.
func TestStoredPlanHasAnErrorForEachRowWithoutAnID(t *testing.T) {
	var stored *store.CreatePlan
	w := newInMemoryWriter(t, func(_ *Config, deps *Dependencies) {
		deps.Store = racingPlanStore{Store: deps.Store, race: func(_, _ string, _ []byte, plan *store.CreatePlan) { stored = plan.CloneVT() }}
	})
	w.sendBatchAs(t, w.createLimitedKey(t, 1), "k", formatBatch(validRow, "{}", validRow))
	hasError := map[int]bool{}
	for _, result := range stored.RowResults {
		hasError[int(result.Row)] = result.ErrorMessage != ""
	}
	for row, id := range stored.ListRowIDs(3) {
		assertEqual(t, fmt.Sprint("whether row ", row, " has no ID"), id.ID == store.NoID, row > 0)
		assertEqual(t, fmt.Sprint("whether row ", row, " has an error"), hasError[row], row > 0)
	}
}

func TestCanceledBatchStopsAtTheNextRow(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	readCount, isArmed := 0, false
	tables := tabletest.FaultyDriver{Driver: tabletest.OpenInMemory(t, nil), NextFault: func(bool) tabletest.Fault {
		if isArmed {
			readCount++
			cancel()
		}
		return tabletest.NoFault
	}}
	services := newTestWriter(t, tables).services
	actor, err := services.Auth.Authenticate(ctx, adminKey)
	if err != nil {
		t.Fatal(err)
	}
	// Each unknown domain costs a read, and the first read cancels the request.
	rows := make([]*service.CreateRow, 100)
	for i := range rows {
		rows[i] = &service.CreateRow{URL: "https://example.com/", Domain: fmt.Sprintf("d%d.example", i)}
	}
	isArmed = true
	if _, err := services.Links.CreateLinks(ctx, actor, rows, service.Idempotency{}); !errors.Is(err, context.Canceled) || readCount != 1 {
		t.Errorf("error = %v after %d store calls, expected context.Canceled after one", err, readCount)
	}
}

func withExcludedWords(t *testing.T, words ...string) writerOption {
	t.Helper()
	filter, err := shortcode.NewWordFilter(words)
	if err != nil {
		t.Fatal(err)
	}
	return func(_ *Config, deps *Dependencies) { deps.ExcludedWords = filter }
}

func TestReplayKeepsItsCodesAfterTheWordsAndTheKeyChange(t *testing.T) {
	tables, body := tabletest.OpenInMemory(t, nil), formatBatch(slices.Repeat([]string{validRow}, 5000)...)
	firstResults := newTestWriter(t, tables, withExcludedWords(t)).sendBatch(t, "k", body)
	var words []string
	for _, result := range firstResults[:300] {
		words = append(words, result.Link.Code[2:5])
	}
	w := newTestWriter(t, tables, withExcludedWords(t, words...))
	_, err := w.deps.KeyRotator.StartRotation(t.Context(), false)
	if err := errors.Join(err, w.deps.KeyRotator.AdvanceRotation(t.Context())); err != nil {
		t.Fatal(err)
	}
	for row, result := range w.sendBatch(t, "k", body) {
		assertEqual(t, fmt.Sprint("the replayed code of row ", row), result.Link.Code, firstResults[row].Link.Code)
	}
	for _, result := range w.sendBatch(t, "other", body) {
		if w.deps.ExcludedWords.ContainsWord(result.Link.Code) {
			t.Fatalf("the new code %s has an excluded word", result.Link.Code)
		}
	}
}
