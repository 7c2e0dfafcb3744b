package service

import (
	"context"
	"encoding/base64"
	"math"
	"strconv"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// ListRequest selects a page of the tags, keys, blocks, domains or workspaces.
type ListRequest struct {
	Cursor string
	// Limit is nil for all remaining items.
	Limit *int
}

const (
	// listChunkSize is how many items a list reads before it reserves memory for them.
	listChunkSize = 256
	// listItemBytes estimates an item's API struct and its JSON, excluding its text.
	listItemBytes = 400
)

// listSource is a list in a stable order.
type listSource[T any] struct {
	// readItems returns up to limit items after cursor, which is empty for the start. Fewer mean that the list has ended.
	readItems func(cursor string, limit int) ([]T, error)
	// formatCursor returns the cursor for the items after item.
	formatCursor   func(item T) string
	countTextBytes func(item T) int
}

// readPage returns the items of a page, and reserves memory for their response. nextCursor is empty on the last page.
func readPage[T any](ctx context.Context, page ListRequest, source listSource[T]) (items []T, nextCursor string, err error) {
	limit := math.MaxInt
	if page.Limit != nil {
		limit = *page.Limit
		if err := validatePageLimit(limit); err != nil {
			return nil, "", err
		}
	}
	for cursor := page.Cursor; len(items) < limit; {
		chunkSize := min(listChunkSize, limit-len(items))
		// The additional item tells whether the list continues.
		chunk, err := source.readItems(cursor, chunkSize+1)
		if err != nil {
			return nil, "", err
		}
		isLastChunk := len(chunk) <= chunkSize
		chunk = chunk[:min(len(chunk), chunkSize)]
		byteCount := 0
		for _, item := range chunk {
			byteCount += listItemBytes + source.countTextBytes(item)
		}
		if err := ReserveMemory(ctx, byteCount); err != nil {
			return nil, "", err
		}
		if items = append(items, chunk...); isLastChunk {
			return items, "", nil
		}
		cursor = source.formatCursor(items[len(items)-1])
	}
	return items, source.formatCursor(items[len(items)-1]), nil
}

// listRecords returns a page of the records of a workspace, or of all workspaces if it is empty, converted by toItem.
func listRecords[T any](
	ctx context.Context, m metadataRecords, kind store.MetadataKind, workspace string, page ListRequest, toItem func(*store.MetadataRecord) T,
) (items []T, nextCursor string, err error) {
	// The first page has already waited for the changes that precede the list.
	if page.Cursor == "" {
		if err := m.waitForReplica(); err != nil {
			return nil, "", err
		}
	}
	entries, nextCursor, err := readPage(ctx, page, listSource[*metadata.Entry]{
		readItems: func(cursor string, limit int) ([]*metadata.Entry, error) {
			after, err := parseRecordCursor(cursor)
			if err != nil {
				return nil, err
			}
			return m.replica.ListRecords(kind, workspace, after, limit), nil
		},
		formatCursor:   func(entry *metadata.Entry) string { return formatRecordCursor(entry.Position) },
		countTextBytes: func(entry *metadata.Entry) int { return entry.Record.SizeVT() },
	})
	items = make([]T, len(entries))
	for i, entry := range entries {
		items[i] = toItem(entry.Record)
	}
	return items, nextCursor, err
}

func formatRecordCursor(position metadata.Position) string {
	return base64.RawURLEncoding.EncodeToString([]byte(strconv.FormatInt(position.Rank, 10) + " " + position.ID))
}

// parseRecordCursor returns nil for an empty cursor.
func parseRecordCursor(cursor string) (*metadata.Position, error) {
	if cursor == "" {
		return nil, nil
	}
	text, decodeErr := base64.RawURLEncoding.DecodeString(cursor)
	rankText, id, hasID := strings.Cut(string(text), " ")
	rank, parseErr := strconv.ParseInt(rankText, 10, 64)
	if decodeErr != nil || parseErr != nil || !hasID {
		return nil, newInvalidCursorError(cursor)
	}
	return &metadata.Position{Rank: rank, ID: id}, nil
}

func newInvalidCursorError(cursor string) error {
	return parameter("cursor").invalidf("is %.100q; expected the next_cursor of the previous page", cursor).WithCode("invalid_cursor")
}
