// Nodes, and how full each is.

import { nodeButton } from "./actions.js";
import { answer } from "./answers.js";
import { h } from "./dom.js";
import { amount, inOrder, number, prose, quantity, resourceName } from "./format.js";
import { badge, card, empty, gauge, heading, once, pager, searchBox } from "./parts.js";
import { table, tags } from "./parts.js";
import { pageHref, whole } from "./place.js";
import { session } from "./session.js";
import { windows, windowsAt } from "./windows.js";

export const nodes = {
  title: "Nodes",
  view(here) {
    const rows = { key: ({ name }) => name, sort: here.sort ?? "name" };
    const list = ({ items }) => table("Nodes", columns(here, items), items, rows);
    return [windows(windowsAt(here)), nodeCard("node-search", here, null, list)];
  },
};

/** A page of the nodes that the address asks for, as `draw` shows them. */
export function nodeCard(what, { at, text, sort, from }, controls, draw) {
  const found = answer(what, { at, text, sort, skip: whole(from) });
  const page = (value) => {
    const { items, start, total, previous, next } = value;
    const summary = `${number(start + 1)} to ${number(start + items.length)} of ${number(total)}`;
    return total
      ? [draw(value), pager(summary, ["Previous", previous], ["Next", next])]
      : empty("No node matches.");
  };
  const search = searchBox("Search nodes", "Name, flavor, state or label  ( / )");
  return card(what, found, heading(search, controls), once(found, page));
}

export function nodeLink({ name }) {
  return h("a", { href: pageHref("workloads", { node: name }) }, name);
}

function columns(here, items) {
  const fullness = (resource) => ({
    title: resourceName(resource),
    kind: "fullness",
    sort: resource,
    cell({ used, capacity }) {
      const [some, all] = [used, capacity].map((each) => quantity(each[resource]));
      return all > 0 && gauge(`${amount(resource, some)} of ${amount(resource, all)}`, some, all);
    },
  });
  const notes = ({ trouble, window, labels }) => [
    trouble && h("div", h("b", prose(trouble))),
    window?.active === false && h("div", `the window ${window.name} from ${prose(window.start)}`),
    tags(Object.entries(labels).map((pair) => pair.join("="))),
  ];
  const resources = inOrder(items.flatMap((node) => Object.keys(node.capacity))).slice(0, 4);
  return [
    { title: "Node", kind: "name", sort: "name", cell: nodeLink },
    { title: "State", kind: "plain", sort: "state", cell: ({ state }) => badge(state) },
    { title: "Flavor", kind: "minor", cell: ({ flavor }) => flavor },
    {
      title: "Full",
      kind: "number",
      sort: "fullness",
      cell: (each) => `${Math.floor(100 * each.fullness)}%`,
    },
    ...resources.map(fullness),
    { title: "Pods", kind: "number", sort: "pods", cell: ({ podCount }) => number(podCount) },
    { title: "Notes", kind: "notes", cell: notes },
    ...(session.you?.isAdmin && !here.at
      ? [{ title: "Action", kind: "plain", cell: nodeButton }]
      : []),
  ];
}
