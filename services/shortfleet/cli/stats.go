package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
)

// maxBreakdownRows limits each breakdown in text output.
const maxBreakdownRows = 5

type statsCommand struct {
	Link     string `arg:"" optional:"" help:"A code or a short URL. Without it, the tag or the whole workspace."`
	Domain   string `help:"The code's domain, if not the default."`
	Tag      string `env:"-" help:"Every link that has this tag."`
	From     string `placeholder:"TIME" help:"The start. The default is 30 days ago."`
	To       string `placeholder:"TIME" help:"The exclusive end. The default is now."`
	Interval string `enum:"hour,day" default:"day" help:"The interval of the chart: hour or day."`
	TZ       string `name:"tz" help:"The time zone of days, and of times without an offset, such as Asia/Kolkata. By default, the workspace's."`
	CSV      bool   `name:"csv" env:"-" help:"Print every figure as CSV."`
	CommonFlags
}

func (c *statsCommand) Run(ctx context.Context, env *commandEnv) error {
	if c.CSV && c.JSON {
		return errors.New("specify either --csv or --json")
	}
	if c.CSV {
		text, err := fetchStats(ctx, c, env, env.GetStatsCSV, env.GetLinkStatsCSV)
		if err != nil {
			return err
		}
		_, err = env.stdout.Write(text)
		return err
	}
	stats, err := fetchStats(ctx, c, env, env.Stats, env.LinkStats)
	if err != nil {
		return err
	}
	if err := env.printResult(stats, c.formatReport(stats)); err != nil {
		return err
	}
	if stats.Clicks > 0 && len(stats.Countries) == 0 {
		env.printMessage("No click has a country. To get countries, start the server with --geoip-db FILE (an MMDB file), " +
			"or with --country-header NAME behind a CDN that sets one.")
	}
	return nil
}

// fetchStats calls getLinkStats if c names a link, and otherwise getGroupStats.
func fetchStats[T any](
	ctx context.Context, c *statsCommand, env *commandEnv,
	getGroupStats func(context.Context, string, client.Period) (T, error), getLinkStats func(context.Context, client.Name, client.Period) (T, error),
) (stats T, err error) {
	period, err := c.buildPeriod(ctx, env)
	if err != nil {
		return stats, err
	}
	if c.Link == "" {
		if err := env.checkWorkspace(ctx); err != nil {
			return stats, err
		}
		return getGroupStats(ctx, c.Tag, period)
	}
	if c.Tag != "" {
		return stats, errors.New("specify either a link or --tag")
	}
	name, err := LinkArgument{c.Link, c.Domain}.resolveName(ctx, env)
	if err != nil {
		return stats, err
	}
	return getLinkStats(ctx, name, period)
}

func (c *statsCommand) buildPeriod(ctx context.Context, env *commandEnv) (period client.Period, err error) {
	period = client.Period{Interval: c.Interval, Zone: c.TZ}
	if c.TZ == "" && c.From+c.To != "" {
		// A workspace that does not exist has the default zone, and checkWorkspace reports it.
		if workspace, err := env.fetchWorkspace(ctx); err == nil {
			period.Zone = workspace.TimeZone
		} else if !errors.Is(err, client.ErrNotFound) {
			return period, err
		}
	}
	zone := TimeZoneFlag{TZ: period.Zone}
	if period.From, err = zone.parseTime("--from", c.From, ""); err != nil {
		return period, err
	}
	period.To, err = zone.parseTime("--to", c.To, "")
	return period, err
}

// formatCoverage returns "" if the figures cover the requested range.
func formatCoverage(figures string, covered api.TimeRange) string {
	if covered.From.IsZero() {
		return ""
	}
	return fmt.Sprintf("%s cover %s to %s.\n", figures, covered.From.Format(time.RFC3339), covered.To.Format(time.RFC3339))
}

func (c *statsCommand) formatReport(stats *api.Stats) string {
	sections := []string{formatDetails([][]string{
		{"Clicks", fmt.Sprint(stats.Clicks)}, {"Visitors", fmt.Sprint(stats.Visitors)}, {"Bot clicks", fmt.Sprint(stats.BotClicks)},
	}), formatCoverage("Clicks", stats.ClicksRange) + formatCoverage("Visitors and breakdowns", stats.BreakdownRange)}
	if stats.Clicks > 0 {
		timeLayout := time.DateOnly
		if c.Interval == "hour" {
			timeLayout += " 15:04"
		}
		sections = append(sections, renderChart(stats.Series, c.Interval, timeLayout))
	}
	links := make([]api.Count, len(stats.TopLinks))
	for i, topLink := range stats.TopLinks {
		links[i] = api.Count{Name: topLink.ShortURL, Clicks: topLink.Clicks}
	}
	sections = append(sections,
		formatBreakdown("LINKS", links), formatBreakdown("COUNTRIES", stats.Countries), formatBreakdown("REFERRERS", stats.Referrers),
		formatBreakdown("DEVICES", stats.Devices), formatBreakdown("BROWSERS", stats.Browsers), formatBreakdown("SYSTEMS", stats.Systems),
		formatBreakdown("RULES", stats.Rules))
	return strings.Join(slices.DeleteFunc(sections, func(section string) bool { return section == "" }), "\n")
}

func formatBreakdown(header string, counts []api.Count) string {
	if len(counts) == 0 {
		return ""
	}
	rows := [][]string{{header, "CLICKS"}}
	for _, count := range counts[:min(len(counts), maxBreakdownRows)] {
		rows = append(rows, []string{truncateText(count.Name), strconv.FormatInt(count.Clicks, 10)})
	}
	if omittedCount := len(counts) - maxBreakdownRows; omittedCount > 0 {
		rows = append(rows, []string{fmt.Sprintf("(%d more with --json)", omittedCount)})
	}
	return formatTable(rows)
}
