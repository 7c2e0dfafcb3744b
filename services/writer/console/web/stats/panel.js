// The statistics of a link, a tag or a workspace, which are polled while the page is visible.
/** @import { PageContext } from "../app/shell.js" */
import { hasStatus } from "../app/api.js";
import { h, setChildren } from "../ui/dom.js";
import { renderLoadError } from "../ui/feedback.js";
import { formatNumber } from "../ui/format.js";
import { renderSelect } from "../ui/forms.js";
import { renderBreakdowns } from "./breakdowns.js";
import { renderChart } from "./chart.js";

const POLL_INTERVAL_MS = 5000;

/** @type {[dayCount: string, label: string][]} */
const RANGE_OPTIONS = [
  ["1", "Today"],
  ["7", "Last 7 days"],
  ["30", "Last 30 days"],
  ["90", "Last 90 days"],
  ["365", "Last year"],
];

/** Returns whole days of the workspace's zone, because visitors and breakdowns are stored by those days. @param {number} dayCount @param {string} timeZone */
function buildTimeRange(dayCount, timeZone) {
  const parts = new Intl.DateTimeFormat("en-US", { timeZone }).formatToParts();
  const today = Object.fromEntries(parts.map(({ type, value }) => [type, value]));
  const firstDay = new Date(Date.UTC(Number(today.year), Number(today.month) - 1, Number(today.day) - (dayCount - 1)));
  return { from: firstDay.toISOString().slice(0, 10), interval: dayCount === 1 ? "hour" : "day", tz: timeZone };
}

/** @param {PageContext} context @param {{link?: Api.LinkName, tag?: string}} filter */
export async function renderStatsPanel({ api, session, signal }, filter) {
  const rangeSelect = renderSelect("range", RANGE_OPTIONS, "30");
  rangeSelect.ariaLabel = "Range";
  const container = h("div", { class: "stack" });
  let renderedSnapshot = "";
  let latestRequestId = 0;
  let pollTimer = 0;
  let timeZone = "";

  async function fetchStats() {
    timeZone ||= await api.getWorkspace(session.workspace).then(
      (workspace) => workspace.timezone,
      // An admin can open a workspace that does not exist yet.
      (error) => (hasStatus(error, 404) ? "UTC" : Promise.reject(error)),
    );
    const range = buildTimeRange(Number(rangeSelect.value), timeZone);
    return { stats: await api.getStats(filter, range), range };
  }

  async function loadStats() {
    clearTimeout(pollTimer);
    const requestId = ++latestRequestId;
    const result = await fetchStats().then(
      ({ stats, range }) => ({ snapshot: JSON.stringify(stats), render: () => renderStats(stats, range) }),
      (error) => ({ snapshot: String(error), render: () => renderLoadError(error, loadStats) }),
    );
    if (requestId !== latestRequestId) return;
    if (result.snapshot !== renderedSnapshot) setChildren(container, result.render());
    renderedSnapshot = result.snapshot;
    pollTimer = setTimeout(pollStats, POLL_INTERVAL_MS);
  }

  function pollStats() {
    if (signal.aborted) return;
    // Rendering again would drop the keyboard focus and close an open details element.
    const isInUse = container.querySelector(":focus-visible, details[open]") !== null;
    if (document.hidden || isInUse) pollTimer = setTimeout(pollStats, POLL_INTERVAL_MS);
    else void loadStats();
  }

  rangeSelect.addEventListener("change", loadStats);
  await loadStats();
  return h("section", { class: "stack" }, h("div", { class: "heading" }, h("h2", {}, "Clicks"), rangeSelect), container);
}

/** @param {string} label @param {number} count @param {string} tooltip */
function renderTotal(label, count, tooltip) {
  return h("div", { title: tooltip }, h("dt", {}, label), h("dd", {}, formatNumber(count)));
}

/** @param {Api.Stats} stats @param {{interval: string, tz: string}} range */
function renderStats(stats, { interval, tz }) {
  const covered = stats.breakdown_range;
  const timeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short", timeZone: tz });
  return [
    h(
      "div",
      { class: "card stack" },
      h(
        "dl",
        { class: "totals" },
        renderTotal("Clicks", stats.clicks, "By people: recognised bots are left out."),
        renderTotal("Visitors", stats.visitors, "An estimate: each day's distinct visitors, added up."),
        renderTotal("Bots", stats.bot_clicks, "Crawlers, link previews and scripts."),
      ),
      renderChart(stats.series, interval, tz),
      h("small", {}, stats.clicks ? `By ${interval}, in the workspace's time zone, ${tz}.` : "No clicks in this range. New ones show within seconds."),
      covered && h("small", {}, `Visitors and breakdowns cover ${timeFormat.formatRange(new Date(covered.from), new Date(covered.to))}.`),
    ),
    stats.clicks > 0 && renderBreakdowns(stats),
  ];
}
