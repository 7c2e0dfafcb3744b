// A bar chart of clicks over time. The pointer or the arrow keys select a bar and show its tooltip.
import { h } from "../ui/dom.js";
import { formatCount, formatNumber } from "../ui/format.js";

const MAX_X_AXIS_LABELS = 4;
const DATE_FORMAT = /** @type {const} */ ({ day: "numeric", month: "short" });
const TIME_FORMAT = /** @type {const} */ ({ hour: "numeric", minute: "2-digit" });

/** Rounds maxClicks up so that half of the result, the middle tick, is a round integer too. @param {number} maxClicks */
function computeYAxisMax(maxClicks) {
  const half = Math.max(1, Math.ceil(maxClicks / 2));
  const magnitude = 10 ** Math.floor(Math.log10(half));
  const step = magnitude > 1 ? magnitude / 2 : 1;
  return 2 * Math.ceil(half / step) * step;
}

/** @param {Api.SeriesPoint} point @param {Intl.DateTimeFormatOptions} format */
function formatStartTime(point, format) {
  return new Date(point.start).toLocaleString(undefined, format);
}

/** @param {Api.SeriesPoint[]} series @param {string} interval @param {string} timeZone */
export function renderChart(series, interval, timeZone) {
  const labelFormat = { ...(interval === "hour" ? TIME_FORMAT : DATE_FORMAT), timeZone };
  const yAxisMax = computeYAxisMax(Math.max(0, ...series.map((point) => point.clicks)));
  const bars = series.map((point) => {
    const bar = h("span", { class: point.clicks > 0 && "nonzero" });
    bar.style.setProperty("--ratio", String(point.clicks / yAxisMax));
    return bar;
  });
  const tooltip = h("p", { class: "tooltip", hidden: true });
  // With the slider role, a screen reader passes the arrow keys to plot and announces each value.
  const plot = h(
    "div",
    { class: "plot", tabindex: 0, role: "slider", "aria-label": `Clicks by ${interval}`, "aria-valuemax": bars.length - 1 },
    bars,
  );
  let selectedIndex = series.length - 1;

  /** @param {HTMLElement} element @param {number} index */
  function alignWithBar(element, index) {
    element.style.setProperty("--position", String((index + 0.5) / series.length));
  }

  /** @param {number} index @param {boolean} [isHighlighted] */
  function selectBar(index, isHighlighted = true) {
    const point = series[index];
    if (!point) return;
    bars[selectedIndex]?.classList.remove("selected");
    bars[index]?.classList.toggle("selected", isHighlighted);
    selectedIndex = index;
    tooltip.textContent = `${formatStartTime(point, { weekday: "short", ...labelFormat })}: ${formatCount(point.clicks, "click")}`;
    tooltip.hidden = !isHighlighted;
    alignWithBar(tooltip, index);
    plot.ariaValueNow = String(index);
    plot.ariaValueText = tooltip.textContent;
  }

  /** @param {PointerEvent} event */
  function selectBarAtPointer(event) {
    const { left, width } = plot.getBoundingClientRect();
    selectBar(Math.floor(((event.clientX - left) / width) * series.length));
  }

  plot.addEventListener("pointermove", selectBarAtPointer);
  plot.addEventListener("pointerdown", selectBarAtPointer);
  plot.addEventListener("focus", () => selectBar(selectedIndex));
  plot.addEventListener("pointerleave", () => selectBar(selectedIndex, false));
  plot.addEventListener("blur", () => selectBar(selectedIndex, false));
  plot.addEventListener("keydown", (event) => {
    const nextIndex = { ArrowLeft: selectedIndex - 1, ArrowRight: selectedIndex + 1, Home: 0, End: series.length - 1 }[event.key];
    if (nextIndex === undefined) return;
    event.preventDefault();
    selectBar(nextIndex);
  });
  selectBar(selectedIndex, false);

  const barsPerLabel = Math.ceil(series.length / MAX_X_AXIS_LABELS);
  const xAxisLabels = series.flatMap((point, index) => {
    if (index % barsPerLabel !== Math.floor(barsPerLabel / 2)) return [];
    const label = h("span", {}, formatStartTime(point, labelFormat));
    alignWithBar(label, index);
    return label;
  });
  const yAxisLabels = [yAxisMax, yAxisMax / 2, 0].map((tick) => h("span", {}, formatNumber(tick)));
  return h(
    "div",
    { class: "chart" },
    h("div", { class: "y-axis", "aria-hidden": "true" }, yAxisLabels),
    h("div", { class: "plot-area" }, plot, tooltip, h("div", { class: "x-axis", "aria-hidden": "true" }, xAxisLabels)),
  );
}
