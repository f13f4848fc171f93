// The first page: the cluster at a glance, usage over time, and the queue tree.

import { budgets } from "./budgets.js";
import { chart } from "./chart.js";
import { checks } from "./checks.js";
import { h } from "./dom.js";
import { amount, count, firstFew, inOrder, number, resourceName, some } from "./format.js";
import { badge, card, chip, empty, gauge, heading, legend, meter, searchBox } from "./parts.js";
import { segments, select, table, tally } from "./parts.js";
import { href, pageHref } from "./place.js";

const ROWS = 300;
const SORTS = ["used", "guarantee", "borrowed", "max", "running", "pending"];

export const queues = { title: "Queues", view };

function view(here, overview) {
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
  const shown = subtree(overview.queues, top, here.text);
  return [
    tiles(overview, resources, resource),
    card(
      "Usage",
      {},
      heading(
        h("h2", `${resourceName(resource)} in use`),
        chip("queue", top.name),
        segments("Resource", "resource", choices, resource),
      ),
      chart(here, overview, top.name, resource, figures),
    ),
    card(
      "Queues",
      {},
      heading(
        h("h2", `${resourceName(resource)} by queue`),
        searchBox("Search queues", "Queue name  ( / )"),
        flavors.length > 1 && select("Flavor", "flavor", flavorChoices, flavor),
        legend(
          ["within", "Within guarantee"],
          ["borrowed", "Borrowed"],
          ["uncounted", "Not counted"],
        ),
      ),
      tree(
        here,
        shown.map((queue) => ({ ...queue, ...total(queue, resource, flavor) })),
        resource,
        flavors.length > 1 && !flavor,
      ),
    ),
    budgets(shown),
    checks(shown),
  ];
}

/** Those at or below `top` that have all the words in their names. */
function subtree(queues, top, text = "") {
  const below = new Set([top.name]);
  for (const queue of queues) if (below.has(queue.parent)) below.add(queue.name);
  const words = text.toLowerCase().split(" ");
  const matches = ({ name }) => words.every((word) => name.toLowerCase().includes(word));
  return queues.filter((queue) => below.has(queue.name) && matches(queue));
}

/** Over one flavor or all. What one flavor leaves idle does not excuse borrowing in another. */
function total(queue, resource, flavor) {
  const sum = { used: 0, borrowed: 0, guarantee: null, max: 0, borrowedIn: [] };
  for (const share of queue.shares) {
    if (share.resource !== resource || (flavor && share.flavor !== flavor)) continue;
    sum.used += share.used;
    sum.max += share.max;
    sum.borrowed += share.borrowed;
    if (share.borrowed) sum.borrowedIn.push(share.flavor);
    if (share.guarantee !== null) sum.guarantee += share.guarantee;
  }
  return sum;
}

function tiles({ queues, nodes, withdrawnGpus, pods, inChecks }, resources, chosen) {
  const [root] = queues;
  const tile = (label, to, figure, below) =>
    h("a.tile", { href: to }, h("span", label), h("strong", figure), below);
  const note = (text) => h("small", text);
  const { open = 0, ...others } = nodes;
  const troubles = Object.entries(others).map(([state, many]) => `${number(many)} ${state}`);
  if (withdrawnGpus) troubles.push(`${count(withdrawnGpus, "GPU")} withdrawn`);
  const borrowed = (queue) => total(queue, chosen).borrowed;
  const borrowers = queues.filter(borrowed).sort((a, b) => borrowed(b) - borrowed(a));
  const busiest = (resource) => {
    const { used, max } = total(root, resource);
    const share = gauge(`of ${amount(resource, max)}`, used, max);
    return tile(resourceName(resource), href({ resource }), amount(resource, used), share);
  };
  return h(
    "section.tiles",
    { "aria-label": "At a glance" },
    tile(
      "Running",
      pageHref("workloads", { phase: "running" }),
      number(root.running),
      note(count(pods, "pod")),
    ),
    tile(
      "Waiting",
      pageHref("workloads", { phase: "waiting" }),
      number(root.pending),
      note(inChecks ? `${number(inChecks)} of them for checks` : "in line or held"),
    ),
    tile(
      `Borrowing ${resourceName(chosen)}`,
      href({ sort: "borrowed", queue: null, text: null }),
      number(borrowers.length),
      note(firstFew(borrowers.map(({ name }) => name)) || "no queue"),
    ),
    tile(
      "Open nodes",
      pageHref("nodes", { sort: troubles.length ? "state" : null }),
      number(open),
      note(troubles.join(", ") || (open ? "all open" : "none has joined")),
    ),
    resources.slice(0, 3).map(busiest),
  );
}

function tree(here, queues, resource, isSummed) {
  if (!queues.length) return empty("No queue matches.");
  const sort = SORTS.includes(here.sort) ? here.sort : "";
  // Of a large tree the upper levels are kept, from which the rest can be reached.
  const ranked = queues.toSorted((a, b) => (sort ? b[sort] - a[sort] : a.depth - b.depth));
  const kept = new Set(ranked.slice(0, ROWS));
  const rows = (sort ? ranked : queues).filter((queue) => kept.has(queue));
  const indent = ({ depth }) => (sort || here.text ? 0 : depth - queues[0].depth);
  const mostBorrowed = Math.max(...rows.map((queue) => queue.borrowed));

  const filter = (queue) => queue.parent && queue.name; // root also counts what has no queue
  const name = (queue) => [
    h(
      "a",
      { href: href({ queue: filter(queue), text: null }), style: `--depth:${indent(queue)}` },
      queue.name,
    ),
    queue.state !== "open" && badge(queue.state),
  ];
  // Or a queue that uses less than its whole guarantee would seem to borrow for no reason.
  const where = ({ borrowedIn }) =>
    isSummed && borrowedIn.length > 0 && h("small", ` in ${some(borrowedIn, "flavor")}`);
  const figure = (title, key, remark = () => null) => {
    const text = (value) => (value === null ? "–" : amount(resource, value));
    const cell = (queue) => [
      h("span", { class: queue[key] ? `some-${key}` : "muted" }, text(queue[key])),
      remark(queue),
    ];
    return { title, kind: "number", sort: key, cell };
  };
  const listed = (title, key, phase) => {
    const cell = (queue) => tally(queue[key], { queue: filter(queue), phase });
    return { title, kind: "number", sort: key, cell };
  };
  const columns = [
    { title: "Queue", kind: "name", sort: "", cell: name },
    {
      title: "Of its guarantee, and beyond",
      kind: "wide",
      cell: (queue) => bar(queue, mostBorrowed, resource),
    },
    figure("Used", "used"),
    figure("Guarantee", "guarantee"),
    figure("Borrowed", "borrowed", where),
    figure("Max", "max"),
    listed("Running", "running", "running"),
    listed("Waiting", "pending", "waiting"),
  ];
  const hidden = queues.length - rows.length;
  return [
    table("Queues", columns, rows, { key: (queue) => queue.name, sort }),
    hidden > 0 &&
      empty(`${count(hidden, "more queue")}. Search, or choose a queue to see those below it.`),
  ];
}

/** Every guarantee ends at the same line, so whoever is over stands out, whatever its size. */
function bar({ used, borrowed, guarantee, max }, mostBorrowed, resource) {
  const label = `${amount(resource, used)} used, of which ${amount(resource, borrowed)} borrowed`;
  return h(
    "div.bar",
    { role: "img", "aria-label": label, title: label, class: !guarantee && "unguaranteed" },
    guarantee === null
      ? meter(used - borrowed, max, "uncounted")
      : meter(used - borrowed, guarantee),
    meter(borrowed, mostBorrowed, "borrowed"),
  );
}
