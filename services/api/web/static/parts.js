// Pieces that several pages use.

import { h } from "./dom.js";
import { number, percent, prose } from "./format.js";
import { adjust, href, pageHref, place } from "./place.js";

export const badge = (state, text = state) =>
  h("span.badge", { "data-state": state.toLowerCase() }, text);

export const empty = (...text) => h("p.empty", text);

/** A message of rota's own, in which a command stands between backticks. */
export const withCode = (text) =>
  prose(text)
    .split("`")
    .map((part, index) => (index % 2 ? h("code", part) : part));

export const tags = (texts) => texts.map((text) => h("span.tag", text));

export const heading = (...parts) => h("div.heading", parts);

/** `name` says what it holds. It is dimmed while `current` is false. */
export function card(name, { current = true }, ...parts) {
  return h(
    "section.card",
    { "data-key": name, "aria-label": name, "aria-busy": String(!current) },
    parts,
  );
}

/** What `draw` makes of an answer, or else why there is none. */
export function once({ value, error }, draw) {
  if (value) return draw(value);
  return error
    ? empty(withCode(error.message), error.passing && "; trying again")
    : empty("Loading…");
}

/** `choices` are pairs of a value for that key of the address and its label. */
export function segments(label, key, choices, chosen = "") {
  const link = ([value, text]) =>
    h(
      "a",
      { href: href({ [key]: value, from: null }), "aria-current": value === chosen && "true" },
      text,
    );
  return h("div.segments", { role: "group", "aria-label": label }, choices.map(link));
}

const setting = (key) => ({
  "data-key": key,
  oninput: ({ target }) => adjust({ [key]: target.value, ...(key === "text" && { from: null }) }),
});

export function select(label, key, choices, chosen) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", { ...setting(key), "aria-label": label }, choices.map(option));
}

export function searchBox(label, placeholder) {
  const field = { type: "search", value: place().text ?? "", placeholder, maxlength: 200 };
  return h("input", { ...setting("text"), ...field, "aria-label": label });
}

/** A filter in force, which a click removes. */
export function chip(key, text) {
  const link = { href: href({ [key]: null, from: null }), title: "Remove this filter" };
  return (
    place()[key] && h("a.chip", { ...link, "data-key": key }, text ?? `${key} ${place()[key]}`)
  );
}

/**
 * A column has a `title` and a `cell` made from an item, and may have a `kind` for its style and
 * the `sort` that its title chooses. The one of the kind `name` heads its row.
 */
export function table(name, columns, items, { key, sort, chosen = () => false }) {
  const title = (column) => {
    const link = { href: href({ sort: column.sort, from: null }), title: "Sort by this" };
    const sorted = column.sort != null && column.sort === sort;
    const order = sorted && (column.kind === "name" ? "ascending" : "descending");
    const text = column.sort == null ? column.title : h("a", link, column.title);
    return h("th", { scope: "col", class: column.kind, "aria-sort": order }, text);
  };
  const cell = (item, { title, kind, cell }) =>
    kind === "name"
      ? h("th.name", { scope: "row" }, cell(item))
      : h("td", { class: kind, "data-title": title }, cell(item));
  const row = (item) =>
    h(
      "tr",
      { "data-key": key(item), class: chosen(item) && "chosen" },
      columns.map((each) => cell(item, each)),
    );
  const head = h("thead", h("tr", columns.map(title)));
  return h("table", { "aria-label": name }, head, h("tbody", items.map(row)));
}

/** A titled table, or nothing if it has no rows. */
export function listing(name, columns, rows, key) {
  return (
    rows.length > 0 && card(name, {}, heading(h("h2", name)), table(name, columns, rows, { key }))
  );
}

/** A count of workloads, which leads to them. */
export function tally(many, filters) {
  const link = { href: pageHref("workloads", filters) };
  return many ? h("a.link", link, number(many)) : h("span.muted", 0);
}

export function meter(used, all, kind = "within") {
  return h("div.meter", h(`i.${kind}`, { style: `width:${percent(used, all)}` }));
}

/** A figure above a meter. */
export const gauge = (text, used, all, kind) =>
  h("div.gauge", h("small", text), meter(used, all, kind));

/** `keys` are pairs of a colour's class and what it means. */
export function legend(...keys) {
  return h(
    "ul.legend",
    keys.map(([kind, text]) => h("li", h(`i.${kind}`), text)),
  );
}

/** `steps` are pairs of a label and the `from` that it leads to, which is null where none does. */
export function pager(summary, ...steps) {
  const link = ([text, to]) =>
    h(
      "a.button",
      { href: href(to === null ? {} : { from: to || null }), "aria-disabled": String(to === null) },
      text,
    );
  const paged = steps.some(([, to]) => to !== null);
  return h("footer.pager", h("span.muted", summary), paged && steps.map(link));
}
