// Nodes against time: what runs on each, until when, and what is reserved or closed next.

import { h } from "./dom.js";
import { amounts, count, instant, milliseconds, tickLabel } from "./format.js";
import { nodeCard, nodeLink } from "./nodes.js";
import { badge, legend, segments } from "./parts.js";
import { purpose, windowsAt } from "./windows.js";
import { opening, shortName } from "./workloads.js";

const SPANS = ["1h", "6h", "1d", "7d"]; // ahead of the moment shown
const ORDERS = Object.entries({ "": "By name", fullness: "Fullest" });
const STEPS = { "1h": "15m", "6h": "1h", "1d": "6h", "7d": "1d" };
const PAST = 0.25; // how far back it goes, as a part of the span
const UNKNOWN_START = 0.8; // where, in the span, a reservation with no start is drawn
const KINDS = {
  mine: "Yours",
  running: "Running",
  stopping: "Stopping",
  allotted: "Waits for checks",
  reserved: "Reserved",
  window: "Window",
};

export const timeline = {
  title: "Timeline",
  view(here) {
    const controls = [
      legend(...Object.entries(KINDS)),
      segments("Order", "sort", ORDERS, here.sort),
      segments("Span", "span", [["", "Fit"], ...SPANS.map((span) => [span, span])], here.span),
    ];
    const windows = windowsAt(here);
    return nodeCard("timeline", here, controls, (value) => plan(value, windows, here.span));
  },
};

function plan({ items, timeMs }, windows, chosen) {
  const lastMs = Math.max(
    ...items.flatMap((node) => node.bars).map((bar) => bar.toMs ?? bar.fromMs),
  );
  const fitting = SPANS.find((span) => timeMs + milliseconds(span) >= lastMs) ?? SPANS.at(-1);
  const span = SPANS.includes(chosen) ? chosen : fitting;
  const spanMs = milliseconds(span);
  const [fromMs, toMs] = [timeMs - PAST * spanMs, timeMs + spanMs];
  const x = (ms) => Math.max(0, Math.min(100, (100 * (ms - fromMs)) / (toMs - fromMs)));
  const extent = (bar) => [x(bar.fromMs ?? timeMs + UNKNOWN_START * spanMs), x(bar.toMs ?? toMs)];

  const stepMs = milliseconds(STEPS[span]);
  const tick = (ms) => h("span", { style: `left:${x(ms)}%` }, tickLabel(ms, stepMs));
  const axis = h(
    "div.track",
    ticks(fromMs, toMs, stepMs).map(tick),
    h("b", { style: `left:${x(timeMs)}%` }, "▾"),
  );
  return h(
    "div.plan",
    { style: `--now:${x(timeMs)}%` },
    h("div.scale", h("span"), axis),
    items.map((node) => row(node, [...node.bars, ...closings(node, windows)], extent)),
  );
}

/** On round local times. */
function ticks(fromMs, toMs, stepMs) {
  const midnightMs = new Date(fromMs).setHours(0, 0, 0, 0);
  const all = Array.from(
    { length: (toMs - midnightMs) / stepMs + 1 },
    (_, n) => midnightMs + n * stepMs,
  );
  return all.filter((ms) => ms > fromMs + stepMs / 3 && ms < toMs - stepMs / 3);
}

function closings(node, windows) {
  const bars = (window) =>
    window.spans.map(({ start, end }) => ({
      kind: "window",
      label: `${window.name} · for ${purpose(window)}`,
      fromMs: Date.parse(start),
      toMs: Date.parse(end),
    }));
  return windows.filter(({ nodes }) => nodes.includes(node.name)).flatMap(bars);
}

function row(node, bars, extent) {
  const laneEnds = [];
  const drawn = (bar) => {
    const [left, right] = extent(bar);
    if (left >= right) return null;
    const free = laneEnds.findIndex((end) => end <= left);
    const lane = free < 0 ? laneEnds.length : free;
    laneEnds[lane] = right;
    const style = `grid-row:${lane + 1};margin-left:${left}%;width:${right - left}%`;
    const kinds = [bar.kind, bar.mine && "mine", bar.toMs === null && "endless"].filter(Boolean);
    const title = `${describe(bar)}, ${times(bar)}`;
    const keys = { style, title, "aria-label": title, "data-key": [bar.kind, bar.id] };
    return h(`a.${kinds.join(".")}`, { ...keys, ...(bar.id && opening(bar.id)) }, describe(bar));
  };
  return h(
    "div.node",
    { role: "group", "aria-label": node.name, "data-key": node.name },
    h(
      "span",
      nodeLink(node),
      node.state !== "open" && badge(node.state),
      node.withdrawnGpus.length > 0 &&
        h("small", `${count(node.withdrawnGpus.length, "GPU")} withdrawn`),
      node.moreBars > 0 && h("small", `+${node.moreBars} more`),
    ),
    h("div.track", bars.map(drawn)),
  );
}

function describe({ label, name, queue, holds }) {
  return label ?? `${name ? shortName(name) : `A job in ${queue}`} · ${amounts(holds)}`;
}

function times({ kind, fromMs, toMs }) {
  const start = fromMs ? `from ${instant(fromMs)}` : "from when pods with no time limit end";
  return `${kind} ${start}${toMs ? ` until ${instant(toMs)}` : ""}`;
}
