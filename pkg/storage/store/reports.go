package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"time"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// reportTTL is how long a report stays open if the operator does not close it.
	reportTTL = 90 * 24 * time.Hour
	// A report ID is a timestamp followed by reportRandomDigits.
	reportRandomDigits = 8
)

var reportIDPattern = regexp.MustCompile(fmt.Sprintf(`^[0-9a-f]{%d}$`, timestampDigits+reportRandomDigits))

// newReportRowKey puts each day's reports in one partition.
func newReportRowKey(id string) table.Key {
	return table.Key{Table: table.Reports, Partition: formatDay(parseTimestampPrefix(id).Day()), Row: id}
}

func decodeReport(value []byte) (*Report, error) {
	report := new(Report)
	if err := report.UnmarshalVT(value); err != nil {
		return nil, fmt.Errorf("decode a report: %w", err)
	}
	return report, nil
}

// AddReport sets the report's Id and CreatedAt, stores it, and logs an event for the link's workspace.
func (s *Store) AddReport(ctx context.Context, report *Report) error {
	reported, err := s.getLink(ctx, report.LinkKey)
	if err != nil {
		return err
	}
	createdAt := s.nextTimestamp()
	report.CreatedAt, report.Id = int64(createdAt), fmt.Sprintf("%s%0*x", formatTimestamp(createdAt), reportRandomDigits, rand.Uint32())
	err = s.tables.Put(ctx, table.Put{
		Key: newReportRowKey(report.Id), Value: encodeMessage(report), WriteTimestamp: minWriteTimestamp, ExpiresAt: createdAt.Add(reportTTL).Time(),
	})
	if err != nil || reported == nil {
		return err
	}
	// The comment is for the operator only.
	event := Event{EventLink: newEventLink(reported), Kind: AbuseReport, TimeMillis: createdAt.Time().UnixMilli(), Reason: report.Reason}
	return s.appendChanges(ctx, reported.Workspace, []Event{event})
}

// ListReports returns up to limit open reports, newest first. A cursor is the ID of the previous page's last report.
func (s *Store) ListReports(ctx context.Context, cursor string, limit int) ([]*Report, error) {
	if err := validateCursor(cursor, reportIDPattern); err != nil {
		return nil, err
	}
	var reports []*Report
	newestTime := s.now().Add(maxClockSkew)
	newestDay, oldestDay := newestTime.Day(), newestTime.Add(-reportTTL).Day()
	for age := clock.Day(0); age <= newestDay-oldestDay && len(reports) < limit; age++ {
		rows, err := s.tables.Scan(ctx, table.KeyRange{
			Table: table.Reports, Partition: formatDay(newestDay - age), To: cursor, Reverse: true, Limit: limit - len(reports),
		})
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			report, err := decodeReport(row.Value)
			if err != nil {
				return nil, err
			}
			reports = append(reports, report)
		}
	}
	return reports, nil
}

// CloseReport calls handleReport with an open report, and deletes the report if that succeeds.
func (s *Store) CloseReport(ctx context.Context, id string, handleReport func(*Report) error) error {
	notFoundErr := apperror.NotFound.Errorf("id %.64q matches no open report", id)
	if !reportIDPattern.MatchString(id) {
		return notFoundErr
	}
	rowKey := newReportRowKey(id)
	value, err := s.getRow(ctx, rowKey)
	if err != nil {
		return err
	}
	if value == nil {
		return notFoundErr
	}
	report, err := decodeReport(value)
	if err != nil {
		return err
	}
	if err := handleReport(report); err != nil {
		return err
	}
	// A report never changes, so a conflict means that another request has deleted it.
	return s.compareAndSwap(ctx, table.CAS{Key: rowKey, OldValue: value})[0].Err
}
