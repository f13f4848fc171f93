// The moment that every page shows: the present, or any before it.

import { h } from "./dom.js";
import { ZONE, instant, milliseconds, number } from "./format.js";
import { select } from "./parts.js";
import { adjust, href, whole } from "./place.js";

const NOTCHES = 500;
const LEAST_EPOCH_MS = 1e12; // a number below it is a position
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[-+ ]\d\d:\d\d)?)?$/i;
const RANGES = [
  ["", "Whole log"],
  ["7d", "Last week"],
  ["1d", "Last day"],
  ["1h", "Last hour"],
  ["15m", "Last 15 min"],
];

let last = {};

/** As `--at` takes it: a position, a time that is local unless it says, or 2h for 2h ago. */
export function readMoment(text) {
  if (text !== last.text) last = { text, at: text && parse(text.trim()) }; // so that 2h stays put
  return text && !last.at
    ? { fault: `“${text}” is not a position, a time such as 2030-01-31T12:00, or 2h (ago).` }
    : { at: last.at || undefined };
}

function parse(text) {
  if (whole(text) < LEAST_EPOCH_MS) return { position: whole(text) };
  const [, day, clock = "00:00", zone = ""] = text.match(TIME) ?? [];
  // In an address, a + has become a space.
  const typed = day && `${day}T${clock}${zone.replace(" ", "+").toUpperCase()}`;
  const moment = new Date(typed ?? whole(text) ?? Date.now() - milliseconds(text));
  const exists = !day || new Date(day).toJSON()?.startsWith(day); // February has no 30th
  return exists && moment.getUTCFullYear() < 10_000 && { time: moment.toISOString() };
}

export const momentText = (ms) => new Date(ms).toISOString();

export function period(here, { firstMs, nowMs }) {
  return { fromMs: Math.max(firstMs, nowMs - (milliseconds(here.range) || Infinity)), toMs: nowMs };
}

export function timeBar(here, overview) {
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = href({ at: event.target.elements.at.value.trim() });
  };
  const field = h("input", {
    name: "at",
    value: here.atText ?? "",
    placeholder: "Time, or 2h",
    autocomplete: "off",
    "aria-label": "Go to a time, a position, or 2h for 2h ago",
  });
  const shown = overview && [
    h("b", { title: `Position ${number(overview.position)}` }, instant(overview.timeMs)),
    h("small", ZONE),
  ];
  return h(
    "div.time",
    { role: "group", "aria-label": "Moment shown" },
    select("Period", "range", ranges(here), here.range),
    overview && slider(here, overview),
    h("span.moment", shown),
    h("form", { onsubmit }, field),
    h("a.button", { href: href({ at: null }), "aria-disabled": String(!here.atText) }, "Now"),
  );
}

/** The address may hold any duration. */
function ranges({ range }) {
  const isOther = milliseconds(range) && !RANGES.some(([value]) => value === range);
  return isOther ? [...RANGES, [range, `Last ${range}`]] : RANGES;
}

function slider(here, overview) {
  const { fromMs, toMs } = period(here, overview);
  const atMs = here.at?.time ? Date.parse(here.at.time) : here.at ? overview.timeMs : toMs;
  const share = Math.max(0, Math.min(1, 1 - (toMs - atMs) / Math.max(1, toMs - fromMs)));
  const oninput = ({ target: { value } }) =>
    adjust({
      at: value < NOTCHES ? momentText(fromMs + ((toMs - fromMs) * value) / NOTCHES) : null,
    });
  return h("input", {
    type: "range",
    max: NOTCHES,
    value: Math.round(NOTCHES * share),
    style: `--filled:${100 * share}%`,
    oninput,
    "aria-label": "Time",
    "aria-valuetext": here.at ? instant(atMs) : "now",
  });
}
