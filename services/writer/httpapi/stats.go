package httpapi

import (
	"context"
	"io"
	"strconv"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
)

func (h *Handler) getLinkStats(ctx context.Context, req *request) error {
	return req.writeStats(func() (api.Stats, error) {
		return h.services.Stats.GetLinkStats(ctx, req.actor, req.getLinkName(), req.getStatsRange())
	})
}

func (h *Handler) getGroupStats(ctx context.Context, req *request) error {
	return req.writeStats(func() (api.Stats, error) {
		return h.services.Stats.GetGroupStats(ctx, req.actor, req.getQuery("tag"), req.getStatsRange())
	})
}

// writeStats responds with the result of loadStats, in the requested format.
func (r *request) writeStats(loadStats func() (api.Stats, error)) error {
	switch format := r.getQuery("format"); format {
	case "", "json":
		return r.writeOK(loadStats())
	case "csv":
		stats, err := loadStats()
		if err != nil {
			return err
		}
		r.http.SetContentType("text/csv; charset=utf-8")
		return encodeStatsCSV(r.http, stats)
	default:
		return apperror.Invalid.Errorf("format is %.20q; expected json or csv", format)
	}
}

// encodeStatsCSV writes one row for each number in stats. The figure is the name of its JSON field.
func encodeStatsCSV(output io.Writer, stats api.Stats) error {
	table := linkfile.NewTableWriter(output)
	// Flush returns the error of any row.
	_ = table.WriteRow("figure", "name", "count", "from", "to")
	writeFigure := func(figure, name string, count int64, covered api.TimeRange) {
		var from, to string
		if !covered.From.IsZero() {
			from, to = covered.From.Format(time.RFC3339), covered.To.Format(time.RFC3339)
		}
		_ = table.WriteRow(figure, name, strconv.FormatInt(count, 10), from, to)
	}
	writeBreakdown := func(figure string, counts []api.Count) {
		for _, count := range counts {
			writeFigure(figure, count.Name, count.Clicks, stats.BreakdownRange)
		}
	}
	writeFigure("clicks", "", stats.Clicks, stats.ClicksRange)
	writeFigure("bot_clicks", "", stats.BotClicks, stats.ClicksRange)
	writeFigure("visitors", "", stats.Visitors, stats.BreakdownRange)
	for _, point := range stats.Series {
		writeFigure("series", point.Start.Format(time.RFC3339), point.Clicks, stats.ClicksRange)
	}
	writeBreakdown("countries", stats.Countries)
	writeBreakdown("referrers", stats.Referrers)
	writeBreakdown("devices", stats.Devices)
	writeBreakdown("browsers", stats.Browsers)
	writeBreakdown("systems", stats.Systems)
	writeBreakdown("rules", stats.Rules)
	for _, topLink := range stats.TopLinks {
		writeFigure("top_links", topLink.ShortURL, topLink.Clicks, stats.BreakdownRange)
	}
	return table.Flush()
}
