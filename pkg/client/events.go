package client

import (
	"cmp"
	"context"
	"iter"
	"strconv"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
)

const eventPollInterval = 500 * time.Millisecond

// EventQuery selects events. Its zero value selects every retained event.
type EventQuery struct {
	// Cursor is the NextCursor of an earlier page.
	Cursor string
	// Tag selects the events of the links that had it at the time.
	Tag string
	// PageSize is at most api.MaxEventPage. Zero means api.MaxPage.
	PageSize int
}

// GetEventPage returns one page of the workspace's event log.
func (c *Client) GetEventPage(ctx context.Context, query EventQuery) (*api.EventPage, error) {
	return requestJSON[api.EventPage](ctx, c, request{path: "/events", query: map[string]string{
		"cursor": query.Cursor, "tag": query.Tag, "limit": strconv.Itoa(cmp.Or(query.PageSize, api.MaxPage)),
	}}, nil)
}

// IterateEvents yields pages up to the end of the log, and prefetches one. To resume later, save a page's NextCursor after handling its events.
func (c *Client) IterateEvents(ctx context.Context, query EventQuery) iter.Seq2[*api.EventPage, error] {
	return iteratePages(ctx, 0, func(ctx context.Context, cursor string, _ int) ([]*api.EventPage, string, error) {
		page, err := c.GetEventPage(ctx, EventQuery{Cursor: cmp.Or(cursor, query.Cursor), Tag: query.Tag, PageSize: query.PageSize})
		if err != nil || !page.HasMore {
			return []*api.EventPage{page}, "", err
		}
		return []*api.EventPage{page}, page.NextCursor, nil
	})
}

// FollowEvents is IterateEvents, but then polls for new events until ctx ends. A page may be empty.
func (c *Client) FollowEvents(ctx context.Context, query EventQuery) iter.Seq2[*api.EventPage, error] {
	return func(yield func(*api.EventPage, error) bool) {
		for remaining := query; ; {
			for page, err := range c.IterateEvents(ctx, remaining) {
				if !yield(page, err) || err != nil {
					return
				}
				remaining.Cursor = page.NextCursor
			}
			select {
			case <-time.After(eventPollInterval):
			case <-ctx.Done():
				yield(nil, ctx.Err())
				return
			}
		}
	}
}
