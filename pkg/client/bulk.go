package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"encoding/json/v2"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// The server writes the adjacent links of one request together, so a bulk request has api.MaxBatch items if they fit in maxBulkBytes.
const maxBulkBytes = 4 << 20

// LinkEdit is one item of EditLinks. Unless Version is zero, it fails with ErrStale if the link has another version.
type LinkEdit struct {
	Name    Name
	Version int64
	Patch   Patch
}

// LinkDeletion is one item of DeleteLinks. Unless Version is zero, it fails with ErrStale if the link has another version.
type LinkDeletion struct {
	Name    Name
	Version int64
}

// LinkResult is the result of one item: an error, or else the link unless it was deleted.
type LinkResult struct {
	Link *api.Link
	Err  error
}

// GetLinks reads any number of links, and returns one result for each name, in order.
// If a whole request fails, it also returns that error, which is then the Err of every remaining item.
func (c *Client) GetLinks(ctx context.Context, names []Name, include ...Include) ([]LinkResult, error) {
	call := bulkCall{request: request{path: "/links/batch/get", query: map[string]string{"include": joinIncludes(include)}}}
	return call.sendItems(ctx, c, len(names), func(index int) (bulkItem, error) {
		body, err := json.Marshal(names[index].toAPIName())
		return bulkItem{body: body, isRepeatable: true}, err
	})
}

// EditLinks changes any number of links, with results as for GetLinks. The edits of one link are applied in order.
//
// After an outage, an edit may or may not have been applied. It is then retried only if it has a Version,
// so that it is never applied twice.
func (c *Client) EditLinks(ctx context.Context, edits []LinkEdit) ([]LinkResult, error) {
	call := bulkCall{request: request{path: "/links/batch/update"}}
	return call.sendItems(ctx, c, len(edits), func(index int) (bulkItem, error) {
		edit := &edits[index]
		patch, err := json.Marshal(edit.Patch, json.Deterministic(true))
		if err != nil {
			return bulkItem{}, err
		}
		return newWriteItem(edit.Name, edit.Version, api.LinkUpdate{LinkName: edit.Name.toAPIName(), Version: toOptionalVersion(edit.Version), Patch: patch})
	})
}

// DeleteLinks deletes any number of links, with results as for GetLinks and retries as for EditLinks.
func (c *Client) DeleteLinks(ctx context.Context, deletions []LinkDeletion) ([]LinkResult, error) {
	call := bulkCall{request: request{path: "/links/batch/delete"}, isDelete: true}
	return call.sendItems(ctx, c, len(deletions), func(index int) (bulkItem, error) {
		deletion := deletions[index]
		return newWriteItem(deletion.Name, deletion.Version, api.LinkDeletion{LinkName: deletion.Name.toAPIName(), Version: toOptionalVersion(deletion.Version)})
	})
}

func (n Name) toAPIName() api.LinkName { return api.LinkName{Code: n.Code, Domain: n.Domain} }

func toOptionalVersion(version int64) *int64 {
	if version == 0 {
		return nil
	}
	return &version
}

type bulkItem struct {
	result *LinkResult
	body   []byte
	// foldedCode is equal for writes that may change the same link, and empty for a read.
	foldedCode string
	// isRepeatable is set if the item can be sent again although it may have been applied.
	isRepeatable bool
	// unknownResultErr is the error of an earlier attempt that may have been applied.
	unknownResultErr error
}

func newWriteItem(name Name, version int64, value any) (bulkItem, error) {
	body, err := json.Marshal(value)
	return bulkItem{body: body, foldedCode: strings.ToLower(strings.ToUpper(name.Code)), isRepeatable: version != 0}, err
}

// bulkCall sends the items of one method call, one request at a time.
type bulkCall struct {
	request  request
	isDelete bool
	// pendingItems are those of the next request.
	pendingItems []bulkItem
}

func (b *bulkCall) sendItems(ctx context.Context, c *Client, itemCount int, encodeItem func(index int) (bulkItem, error)) ([]LinkResult, error) {
	b.request.method = http.MethodPost
	results, byteCount, isCodePending := make([]LinkResult, itemCount), 0, map[string]bool{}
	for index := range results {
		item, err := encodeItem(index)
		if err == nil && len(item.body) > maxBulkBytes {
			err = fmt.Errorf("%w: it has %d bytes; the maximum is %d", ErrTooLarge, len(item.body), maxBulkBytes)
		}
		if err != nil {
			results[index].Err = fmt.Errorf("encode the item: %w", err)
			continue
		}
		// A link's second write starts a new request. Otherwise a retry of its first write would overwrite it.
		if len(b.pendingItems) == api.MaxBatch || byteCount+len(item.body) > maxBulkBytes || item.foldedCode != "" && isCodePending[item.foldedCode] {
			if err := b.sendPendingItems(ctx, c); err != nil {
				copy(results[index:], slices.Repeat([]LinkResult{{Err: fmt.Errorf("not sent, because an earlier request failed: %w", err)}}, itemCount-index))
				return results, err
			}
			byteCount, isCodePending = 0, map[string]bool{}
		}
		item.result, isCodePending[item.foldedCode] = &results[index], true
		b.pendingItems, byteCount = append(b.pendingItems, item), byteCount+len(item.body)
	}
	return results, b.sendPendingItems(ctx, c)
}

// sendPendingItems sets the result of each pending item, and retries those that it safely can. It returns the error of a whole request.
func (b *bulkCall) sendPendingItems(ctx context.Context, c *Client) (requestErr error) {
	if len(b.pendingItems) == 0 {
		return nil
	}
	var hasProgressed bool
	// recordResult decides which items are retried, and each has its own error.
	_ = c.retryWhileProgressing(ctx, request{isIdempotent: true}, func() bool { return hasProgressed }, func() error {
		var results []LinkResult
		if results, requestErr = b.sendRequest(ctx, c); requestErr != nil {
			results = slices.Repeat([]LinkResult{{Err: requestErr}}, len(b.pendingItems))
		}
		var retriedItems []bulkItem
		for i, item := range b.pendingItems {
			if b.recordResult(c, &item, results[i]) {
				retriedItems = append(retriedItems, item)
			}
		}
		if hasProgressed, b.pendingItems = len(retriedItems) < len(b.pendingItems), retriedItems; len(retriedItems) == 0 {
			return nil
		}
		return retriedItems[0].result.Err
	})
	b.pendingItems = nil
	if requestErr == nil {
		return ctx.Err()
	}
	return requestErr
}

// recordResult stores the result of one attempt, and reports whether to retry the item.
func (b *bulkCall) recordResult(c *Client, item *bulkItem, result LinkResult) (isRetried bool) {
	*item.result = result
	switch mayBeApplied := item.unknownResultErr != nil; {
	case result.Err == nil:
	case mayBeApplied && b.isDelete && errors.Is(result.Err, ErrNotFound):
		item.result.Err = nil
	case mayBeApplied && errors.Is(result.Err, ErrStale):
		// The earlier attempt may be what changed the version.
		item.result.Err = item.unknownResultErr
	case c.isRetryable(b.request, result.Err):
		return true
	case item.isRepeatable && c.isRetryable(request{isIdempotent: true}, result.Err):
		item.unknownResultErr = result.Err
		return true
	}
	return false
}

// sendRequest sends the pending items once.
func (b *bulkCall) sendRequest(ctx context.Context, c *Client) (results []LinkResult, err error) {
	r := b.request
	r.body = []byte(batchBodyPrefix)
	for i, item := range b.pendingItems {
		if i > 0 {
			r.body = append(r.body, ',')
		}
		r.body = append(r.body, item.body...)
	}
	r.body = append(r.body, batchBodySuffix...)
	err = c.sendWithLimits(ctx, r, func(response *http.Response) error {
		decoded, err := decodeResults(response, len(b.pendingItems))
		results = make([]LinkResult, len(decoded))
		for i, result := range decoded {
			if results[i].Link = result.Link; result.Status >= http.StatusMultipleChoices {
				results[i].Err = newResultError(result, response.Header)
			}
		}
		return err
	})
	return results, err
}
