// The first page: the cluster at a glance, usage over time, and the queue tree.

import { chart } from "./chart.js";
import { h } from "./dom.js";
import { amount, count, inOrder, number, percent, resourceName } from "./format.js";
import { badge, empty, meter, segments, select, table } from "./parts.js";
import { href, pageHref } from "./place.js";

const ROWS = 300;
const COLUMNS = [
  "Queue",
  "Used against guarantee and max",
  "Used#",
  "Guarantee#",
  "Max#",
  "Running#",
  "Waiting#",
];

export const title = "Queues";
export const load = () => null;

export function view(here, overview) {
  const [root] = overview.queues;
  const offered = root.shares.filter((share) => share.max || share.used);
  const resources = inOrder(offered.map((share) => share.resource));
  const resource = resources.includes(here.resource) ? here.resource : (resources[0] ?? "cpu");
  const flavors = offered
    .filter((share) => share.resource === resource)
    .map((share) => share.flavor);
  const flavor = flavors.includes(here.flavor) ? here.flavor : "";
  const top = overview.queues.find((queue) => queue.name === here.queue) ?? root;
  const figures = (name) => {
    const queue = overview.queues.find((each) => each.name === name);
    return queue && total(queue, resource);
  };
  const choices = resources.map((name) => [name, resourceName(name)]);
  const flavorChoices = [["", "All flavors"], ...flavors.map((name) => [name, name])];
  return [
    tiles(overview, resources),
    h(
      "section.card",
      h(
        "div.heading",
        h("h2", `${resourceName(resource)} in use`),
        top !== root &&
          h("a.chip", { href: href({ queue: null }), title: "Show all queues" }, top.name),
        segments("Resource", "resource", choices, resource),
      ),
      chart(here, overview, top.name, resource, figures),
    ),
    h(
      "section.card",
      h(
        "div.heading",
        h("h2", "Queues"),
        h(
          "ul.legend",
          key("within", "Within guarantee"),
          key("borrowed", "Borrowed"),
          key("mark", "Guarantee"),
        ),
        flavors.length > 1 && select("Flavor", "flavor", flavorChoices, flavor),
      ),
      tree(overview.queues, top, resource, flavor),
    ),
  ];
}

const key = (kind, text) => h("li", h(`i.${kind}`), text);

/** Over one flavor or all. What one flavor leaves idle does not excuse borrowing in another. */
function total(queue, resource, flavor) {
  const sum = { used: 0, borrowed: 0, guarantee: null, max: 0 };
  for (const share of queue.shares) {
    if (share.resource !== resource || (flavor && share.flavor !== flavor)) continue;
    sum.used += share.used;
    sum.max += share.max;
    if (share.guarantee !== null) {
      sum.guarantee += share.guarantee;
      sum.borrowed += Math.max(0, share.used - share.guarantee);
    }
  }
  return sum;
}

function tiles({ queues: [root], nodes, pods }, resources) {
  const tile = (label, to, figure, note) =>
    h("a.tile", { href: to }, h("span", label), h("strong", figure), note);
  const { open = 0, ...others } = nodes;
  const troubles = Object.entries(others)
    .filter(([, many]) => many)
    .map(([state, many]) => `${number(many)} ${state}`);
  const busiest = (resource) => {
    const { used, max } = total(root, resource);
    const figure = [amount(resource, used), h("small", ` of ${amount(resource, max)}`)];
    return tile(resourceName(resource), href({ resource }), figure, meter(used, max));
  };
  return h(
    "section.tiles",
    { "aria-label": "At a glance" },
    tile(
      "Running",
      pageHref("workloads", { phase: "running" }),
      number(root.running),
      h("small", count(pods, "pod")),
    ),
    tile(
      "Waiting",
      pageHref("workloads", { phase: "waiting" }),
      number(root.pending),
      h("small", "workloads"),
    ),
    tile(
      "Nodes",
      pageHref("nodes"),
      number(open),
      h("small", troubles.join(", ") || (open ? "all open" : "none has joined")),
    ),
    resources.slice(0, 3).map(busiest),
  );
}

function tree(queues, top, resource, flavor) {
  const below = new Set([top.name]);
  for (const queue of queues) if (below.has(queue.parent)) below.add(queue.name);
  const subtree = queues.filter((queue) => below.has(queue.name));
  // Of a large tree the upper levels are kept, from which the rest can be reached.
  const shown = new Set(subtree.toSorted((a, b) => a.depth - b.depth).slice(0, ROWS));
  const scale = total(top, resource, flavor);
  const row = (queue) => {
    const figures = total(queue, resource, flavor);
    const filter = queue.parent && queue.name; // root also counts what has no queue
    const listed = (many, phase) =>
      many
        ? h("a", { href: pageHref("workloads", { queue: filter, phase }) }, number(many))
        : h("span.muted", "0");
    const name = h("a", { href: href({ queue: filter }) }, queue.name);
    return h(
      "tr",
      h(
        "th",
        { scope: "row", style: `--depth:${queue.depth - top.depth}` },
        name,
        queue.state !== "open" && badge(queue.state),
      ),
      h("td", bar(figures, Math.max(scale.max, scale.used), resource)),
      [figures.used, figures.guarantee, figures.max].map((each) =>
        h("td.number", each === null ? "–" : amount(resource, each)),
      ),
      h("td.number", listed(queue.running, "running")),
      h("td.number", listed(queue.pending, "waiting")),
    );
  };
  const hidden = subtree.length - shown.size;
  return [
    table("queues", COLUMNS, subtree.filter((queue) => shown.has(queue)).map(row)),
    hidden > 0 && empty(`${count(hidden, "more queue")}. Choose a queue to see those below it.`),
  ];
}

function bar({ used, borrowed, guarantee, max }, scale, resource) {
  const width = (value) => ({ style: `width:${percent(value, scale)}` });
  const label = `${amount(resource, used)} used, of which ${amount(resource, borrowed)} borrowed`;
  return h(
    "div.bar",
    { role: "img", "aria-label": label, title: label },
    h("i.room", width(max)),
    h("i.borrowed", width(used)),
    h("i.within", width(used - borrowed)),
    guarantee !== null && h("i.mark", { style: `left:${percent(guarantee, scale)}` }),
  );
}
