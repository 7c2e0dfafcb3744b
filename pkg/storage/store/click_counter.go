package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// A form can be submitted again for submissionTTL, unless maxSubmissions later forms of the same link have consumed a click.
	submissionTTL  = 10 * time.Minute
	maxSubmissions = 1024
	// Every edge writes a popular link's counter, so it conflicts more often than other rows.
	maxCounterCASAttempts = 4 * maxCASAttempts
)

// The row never expires: the link's expiry can be postponed, and its consumed clicks must stay consumed. The purge queue removes it.
func newClickCounterRowKey(l *link.Link) table.Key {
	return table.Key{Table: table.ClickCounters, Partition: NewLinkSeriesKey(l).formatPartition()}
}

// decodeClickCounter returns the link's counter without the submissions that have expired. value is nil for a new counter.
func (s *Store) decodeClickCounter(l *link.Link, value []byte) (*ClickCounter, error) {
	counter := new(ClickCounter)
	if err := counter.UnmarshalVT(value); err != nil {
		return nil, fmt.Errorf("decode a click counter: %w", err)
	}
	oldestTime := s.now().Add(-submissionTTL)
	counter.Count = max(counter.Count, l.ImportedConsumedClicks)
	counter.Submissions = slices.DeleteFunc(counter.Submissions, func(submission *Submission) bool { return clock.Timestamp(submission.Time) < oldestTime })
	return counter, nil
}

func (c *ClickCounter) hasSubmission(formID uint64) bool {
	return slices.ContainsFunc(c.Submissions, func(submission *Submission) bool { return submission.FormId == formID })
}

// GetConsumedClicks returns how many of each link's max_clicks are consumed. The slice has len(links) elements even after an error.
func (s *Store) GetConsumedClicks(ctx context.Context, links ...*link.Link) ([]int64, error) {
	var limitedIndexes []int
	var rowKeys []table.Key
	for i, l := range links {
		if l.MaxClicks > 0 {
			limitedIndexes, rowKeys = append(limitedIndexes, i), append(rowKeys, newClickCounterRowKey(l))
		}
	}
	consumedCounts := make([]int64, len(links))
	values, err := s.getRows(ctx, rowKeys)
	if err != nil {
		return consumedCounts, err
	}
	for i, index := range limitedIndexes {
		counter, err := s.decodeClickCounter(links[index], values[i])
		if err != nil {
			return consumedCounts, err
		}
		consumedCounts[index] = counter.Count
	}
	return consumedCounts, nil
}

// IsExhausted reports whether a link has reached its max_clicks. It is false for a form that
// consumed one of those clicks. formID is 0 for no form.
func (s *Store) IsExhausted(ctx context.Context, l *link.Link, formID uint64) (bool, error) {
	if l.MaxClicks == 0 {
		return false, nil
	}
	value, err := s.getRow(ctx, newClickCounterRowKey(l))
	if err != nil {
		return false, err
	}
	counter, err := s.decodeClickCounter(l, value)
	if err != nil {
		return false, err
	}
	return counter.Count >= l.MaxClicks && !counter.hasSubmission(formID), nil
}

// ClickGrant is the result of submitting a click-limited link's form.
type ClickGrant int

// The values of ClickGrant.
const (
	ClickDenied ClickGrant = iota
	ClickGranted
	// ClickAlreadyGranted means that an earlier submission of the same form consumed the click.
	ClickAlreadyGranted
)

// ConsumeClicks consumes one of a link's max_clicks for each distinct form, while any remain. A formID of 0 is always distinct.
// After an error the clicks may or may not be consumed, and the same forms can be submitted again.
func (s *Store) ConsumeClicks(ctx context.Context, l *link.Link, formIDs []uint64) ([]ClickGrant, error) {
	grants := make([]ClickGrant, len(formIDs))
	err := s.updateRow(ctx, newClickCounterRowKey(l), maxCounterCASAttempts, func(currentValue []byte) (*rowChange, error) {
		counter, err := s.decodeClickCounter(l, currentValue)
		if err != nil {
			return nil, err
		}
		now := s.now()
		for i, formID := range formIDs {
			grants[i] = counter.consumeClick(formID, l.MaxClicks, now)
		}
		if !slices.Contains(grants, ClickGranted) {
			return nil, nil
		}
		if currentValue == nil && l.PurgeTime() != 0 {
			request := purgeRequest{SeriesKey: NewLinkSeriesKey(l), day: l.PurgeDay(), hasCounter: true}
			if err := s.tables.Put(ctx, s.encodePurgeRequests([]purgeRequest{request})...); err != nil {
				return nil, err
			}
		}
		counter.Token = rand.Uint64()
		return &rowChange{value: encodeMessage(counter)}, nil
	})
	if err != nil {
		return nil, err
	}
	return grants, nil
}

func (c *ClickCounter) consumeClick(formID uint64, maxClicks int64, now clock.Timestamp) ClickGrant {
	if c.hasSubmission(formID) {
		return ClickAlreadyGranted
	}
	if c.Count >= maxClicks {
		return ClickDenied
	}
	c.Count++
	if formID != 0 {
		c.Submissions = append(c.Submissions, &Submission{FormId: formID, Time: int64(now)})
		c.Submissions = c.Submissions[max(0, len(c.Submissions)-maxSubmissions):]
	}
	return ClickGranted
}
