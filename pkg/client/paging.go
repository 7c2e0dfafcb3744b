package client

import (
	"context"
	"iter"
	"sync"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// pageReader reads up to pageSize items at a cursor. The next cursor is empty after the last page.
type pageReader[T any] func(ctx context.Context, cursor string, pageSize int) (items []T, next string, err error)

// iteratePages yields up to limit items, or all if limit is zero. It prefetches one page.
func iteratePages[T any](ctx context.Context, limit int, readPage pageReader[T]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var prefetch sync.WaitGroup
		defer prefetch.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		var (
			items     []T
			cursor    string
			err       error
			itemCount int
		)
		readNextPage := func() {
			pageSize := api.MaxPage
			if limit > 0 {
				pageSize = min(pageSize, limit-itemCount)
			}
			items, cursor, err = readPage(ctx, cursor, pageSize)
		}
		readNextPage()
		for hasNextPage := true; hasNextPage; prefetch.Wait() {
			if err != nil {
				yield(*new(T), err)
				return
			}
			page := items
			itemCount += len(page)
			if hasNextPage = cursor != "" && (limit <= 0 || itemCount < limit); hasNextPage {
				prefetch.Go(readNextPage)
			}
			for _, item := range page {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}

// iterateList is iterateQuery for a list without filters.
func iterateList[Page, T any](ctx context.Context, c *Client, path string, limit int, splitPage func(*Page) ([]T, string)) iter.Seq2[T, error] {
	return iterateQuery(ctx, c, request{path: path}, limit, splitPage)
}

// iterateQuery yields up to limit items of the list that r requests, or all if limit is zero. splitPage returns a page's items and its next cursor.
func iterateQuery[Page, T any](ctx context.Context, c *Client, r request, limit int, splitPage func(*Page) ([]T, string)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		fetcher := pageFetcher{client: c, request: r, readsAllPages: limit <= 0}
		iteratePages(ctx, limit, func(ctx context.Context, cursor string, pageSize int) ([]T, string, error) {
			var page Page
			if err := fetcher.readPage(ctx, cursor, pageSize, &page); err != nil {
				return nil, "", err
			}
			items, nextCursor := splitPage(&page)
			// A server of the first release ignores limit, and returns all items.
			if limit > 0 {
				items = items[:min(len(items), limit)]
			}
			return items, nextCursor, nil
		})(yield)
	}
}

// Collect returns all items of an iterator such as that of IterateKeys, or its error.
func Collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	collected := []T{}
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		collected = append(collected, item)
	}
	return collected, nil
}
