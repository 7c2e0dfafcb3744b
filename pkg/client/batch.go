package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"iter"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"encoding/json/v2"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// These limits are well below the API's, since larger batches are no faster and use more memory.
// Changing either one changes derived idempotency keys, so a job could not be resumed across releases.
const (
	maxBatchRows  = 2_000
	maxBatchBytes = 1 << 20
)

const batchBodyPrefix, batchBodySuffix = `{"links":[`, `]}`

type omitCreatedContextKey struct{}

// OmitCreatedLinks returns a context in which the Outcome of a newly created link may have no Link, which saves transferring
// and decoding it. It suits Stream, CreateAll and CheckLinks for rows whose codes the caller has chosen.
func OmitCreatedLinks(ctx context.Context) context.Context {
	return context.WithValue(ctx, omitCreatedContextKey{}, true)
}

// batch holds the rows of one bulk request. From the start of sendRows until done is closed, only sendRows accesses it.
type batch[T any] struct {
	workspace string
	query     map[string]string
	body      []byte
	outcomes  []Outcome[T]
	// outcomeIndexes holds the index in outcomes of each row in body.
	outcomeIndexes []int
	// hasSucceeded is parallel to outcomeIndexes.
	hasSucceeded []bool
	sizeBytes    int
	// identityHash becomes nil when a row without an Identity is added.
	identityHash hash.Hash
	// predecessors are the done channels of the earlier batches that have one of this batch's codes.
	predecessors []chan struct{}
	done         chan struct{}
	err          error
}

// recentCodes holds the aliases and imported codes of the batches that can be in flight together, in lower case.
// A batch that repeats one waits for the earlier batch, so that the first row always gets the code.
type recentCodes [maxBatchesInFlight]struct {
	codes map[string]struct{}
	done  chan struct{}
}

func (r *recentCodes) startBatch(done chan struct{}) {
	oldest := r[len(r)-1]
	copy(r[1:], r[:])
	if clear(oldest.codes); oldest.codes == nil {
		oldest.codes = map[string]struct{}{}
	}
	r[0].codes, r[0].done = oldest.codes, done
}

// addCode adds code to the newest batch, and appends each other batch that has it to predecessors.
func (r *recentCodes) addCode(code string, predecessors []chan struct{}) []chan struct{} {
	code = strings.ToLower(code)
	r[0].codes[code] = struct{}{}
	for _, earlier := range r[1:] {
		if _, isRepeated := earlier.codes[code]; isRepeated && !slices.Contains(predecessors, earlier.done) {
			predecessors = append(predecessors, earlier.done)
		}
	}
	return predecessors
}

// splitIntoBatches groups rows deterministically: the same rows always yield the same batches.
func splitIntoBatches[T any](rows iter.Seq2[Row[T], error]) iter.Seq2[*batch[T], error] {
	return func(yield func(*batch[T], error) bool) {
		var (
			current                     *batch[T]
			batchIndex                  int
			rowsErr                     error
			lastBodyBytes, lastRowCount int
			recent                      recentCodes
		)
		for row, err := range rows {
			if rowsErr = err; rowsErr != nil {
				break
			}
			var encoded []byte
			if row.Err == nil {
				encoded, row.Err = encodeLink(&row.Link)
			}
			if current != nil && !current.canAddRow(&row, encoded) {
				lastBodyBytes, lastRowCount = len(current.body), len(current.outcomes)
				if !yield(current, nil) {
					return
				}
				current = nil
			}
			if current == nil {
				current = newBatch[T](row.Workspace, batchIndex)
				// The batches of a stream are alike. Growing these from zero took 9% of an import's client time.
				current.body, current.outcomes = slices.Grow(current.body, lastBodyBytes), slices.Grow(current.outcomes, lastRowCount)
				batchIndex++
				recent.startBatch(current.done)
			}
			if code := cmp.Or(row.Link.Code, row.Link.Alias); code != "" {
				current.predecessors = recent.addCode(code, current.predecessors)
			}
			current.addRow(&row, encoded)
		}
		if (current == nil || yield(current, nil)) && rowsErr != nil {
			yield(nil, rowsErr)
		}
	}
}

func encodeLink(link *api.NewLink) ([]byte, error) {
	encoded, err := json.Marshal(link)
	if err != nil {
		return nil, fmt.Errorf("encode the link: %w", err)
	}
	if len(batchBodyPrefix)+len(encoded)+len(batchBodySuffix) > api.MaxBody {
		return nil, fmt.Errorf("%w: the link is %d bytes; the maximum size of a request body is %d", ErrTooLarge, len(encoded), api.MaxBody)
	}
	return encoded, nil
}

func newBatch[T any](workspace string, batchIndex int) *batch[T] {
	b := &batch[T]{workspace: workspace, query: map[string]string{}, body: []byte(batchBodyPrefix), identityHash: sha256.New(), done: make(chan struct{})}
	// Without batchIndex, two batches of equal rows would have the same idempotency key, and so get the same links.
	_, _ = fmt.Fprintf(b.identityHash, "%d\n", batchIndex)
	return b
}

func (b *batch[T]) canAddRow(row *Row[T], encoded []byte) bool {
	return row.Workspace == b.workspace && len(b.outcomes) < maxBatchRows && b.sizeBytes+len(encoded)+len(row.Identity) <= maxBatchBytes
}

func (b *batch[T]) addRow(row *Row[T], encoded []byte) {
	b.outcomes = append(b.outcomes, Outcome[T]{Note: row.Note, Err: row.Err})
	b.sizeBytes += len(encoded) + len(row.Identity)
	if row.Err != nil {
		return
	}
	if len(b.outcomeIndexes) > 0 {
		b.body = append(b.body, ',')
	}
	b.body = append(b.body, encoded...)
	b.outcomeIndexes = append(b.outcomeIndexes, len(b.outcomes)-1)
	if row.Identity == "" {
		b.identityHash = nil
	} else if b.identityHash != nil {
		_, _ = fmt.Fprintf(b.identityHash, "%d:%s%s", len(row.Identity), row.Identity, encoded)
	}
}

func (b *batch[T]) buildIdempotencyKey() string {
	if b.identityHash == nil {
		return rand.Text()
	}
	return hex.EncodeToString(b.identityHash.Sum(nil))
}

// sendRows repeats the request until no row has a retryable error. linkCount counts the successful rows of the whole stream,
// and any increase is progress: the batches share one rate limit, so another batch may consume all of it.
func (b *batch[T]) sendRows(ctx context.Context, c *Client, linkCount *atomic.Int64) {
	defer close(b.done)
	rowCount := len(b.outcomeIndexes)
	if rowCount == 0 {
		return
	}
	for _, done := range b.predecessors {
		<-done
	}
	if ctx.Value(omitCreatedContextKey{}) != nil {
		b.query["omit_created"] = "true"
	}
	b.hasSucceeded = make([]bool, rowCount)
	c = c.In(b.workspace)
	r := request{method: http.MethodPost, path: "/links/batch", query: b.query, body: append(b.body, batchBodySuffix...), idempotencyKey: b.buildIdempotencyKey()}
	lastLinkCount := linkCount.Load()
	hasProgressed := func() bool {
		previous := lastLinkCount
		lastLinkCount = linkCount.Load()
		return lastLinkCount != previous
	}
	hasResults := false
	err := c.retryWhileProgressing(ctx, r, hasProgressed, func() error {
		var retryableErr error
		err := c.sendWithLimits(ctx, r, func(response *http.Response) error {
			results, err := decodeResults(response, rowCount)
			if err != nil {
				return err
			}
			hasResults = true
			retryableErr = b.recordResults(results, response.Header, linkCount)
			return nil
		})
		return errors.Join(err, retryableErr)
	})
	// After any response with results, errors are reported per row, so that the caller receives the links that were created.
	if !hasResults {
		b.err = err
	}
}

func decodeResults(response *http.Response, expectedCount int) ([]api.Result, error) {
	decoded := api.Results{Results: make([]api.Result, 0, expectedCount)}
	if err := json.UnmarshalRead(response.Body, &decoded); err != nil {
		return nil, err
	}
	if len(decoded.Results) != expectedCount {
		return nil, fmt.Errorf("it has %d results, expected %d", len(decoded.Results), expectedCount)
	}
	return decoded.Results, nil
}

func newResultError(result api.Result, header http.Header) *Error {
	err := &Error{RetryAfter: parseRetryAfter(header)}
	if result.Error != nil {
		err.Problem = *result.Error
	}
	err.Status = result.Status
	return err
}

// recordResults stores each row's result in b.outcomes, and returns the error of one retryable row, if there is any.
func (b *batch[T]) recordResults(results []api.Result, header http.Header, linkCount *atomic.Int64) (retryableErr error) {
	for i, result := range results {
		outcome := &b.outcomes[b.outcomeIndexes[i]]
		switch {
		case b.hasSucceeded[i]:
		case result.Link != nil || result.Status == http.StatusCreated:
			b.hasSucceeded[i] = true
			outcome.Link, outcome.Existed, outcome.Err = result.Link, result.Status == http.StatusOK, nil
			linkCount.Add(1)
		default:
			if outcome.Err = newResultError(result, header); isRetryableStatus(result.Status) {
				retryableErr = outcome.Err
			}
		}
	}
	return retryableErr
}

// yieldOutcomes waits for sendRows to return and yields the batch's outcomes. It reports whether the iteration continues.
func (b *batch[T]) yieldOutcomes(yield func(Outcome[T], error) bool) bool {
	<-b.done
	if b.err != nil {
		yield(Outcome[T]{}, b.err)
		return false
	}
	for _, outcome := range b.outcomes {
		if !yield(outcome, nil) {
			return false
		}
	}
	return true
}
