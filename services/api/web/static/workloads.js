// Workloads, live and ended. api searches them, so the page holds only the rows that it shows.

import { answer } from "./answers.js";
import { budgets } from "./budgets.js";
import { h } from "./dom.js";
import { amounts, count, duration, milliseconds, prose } from "./format.js";
import { badge, card, chip, empty, gauge, heading, once, pager } from "./parts.js";
import { searchBox, segments, table } from "./parts.js";
import { href, whole } from "./place.js";
import { session } from "./session.js";

const PHASES = new Map([
  ["", ["All", "Pending", "Running", "Stopping", "Succeeded", "Failed", "Cancelled"]],
  ["waiting", ["Waiting", "Pending"]],
  ["running", ["Running", "Running", "Stopping"]],
  ["ended", ["Ended", "Succeeded", "Failed", "Cancelled"]],
  ["failed", ["Failed", "Failed"]],
]);

export const workloads = { title: "Workloads", view: (here, overview) => list(here, overview) };

export const mine = {
  title: "My jobs",
  view(here, overview) {
    const { namespace, principal } = session.you;
    const isOwn = ({ user }) => user === `${namespace}/${principal}`;
    return [budgets(overview.queues, isOwn), list(here, overview, principal)];
  },
};

function list(here, overview, user) {
  const { at, text, phase, queue, node, from } = here;
  const [, ...phases] = PHASES.get(phase) ?? PHASES.get("");
  const found = answer("workload-search", {
    at,
    text,
    phases,
    queue,
    node,
    user,
    before: whole(from),
  });
  const choices = [...PHASES].map(([value, [label]]) => [value, label]);
  const rows = { key: ({ id }) => id, chosen: ({ id }) => here.workload === String(id) };
  const nothing =
    user && !(text || phase)
      ? empty("You have no jobs yet. Try ", h("code", "rota submit -- hostname"))
      : empty("No workload matches.");
  return card(
    "Workloads",
    found,
    heading(
      searchBox("Search workloads", "Name, owner, label or id  ( / )"),
      chip("queue"),
      chip("node"),
      segments("Phase", "phase", choices, phase),
    ),
    once(found, ({ items, next }) => [
      items.length ? table("Workloads", columns(overview.timeMs, user), items, rows) : nothing,
      pager(
        `${count(items.length, "workload")} shown, newest first`,
        ["Newest", from ? 0 : null],
        ["Older", next],
      ),
    ]),
  );
}

function columns(timeMs, user) {
  const owner = { title: "Owner", kind: "minor", cell: (each) => each.owner };
  return [
    {
      title: "Name",
      kind: "name",
      cell: (each) => [h("a", opening(each.id), fullName(each)), h("small.id", each.id)],
    },
    { title: "Phase", kind: "plain", cell: (each) => badge(each.phase) },
    { title: "Queue", kind: "minor", cell: (each) => each.queue },
    ...(user ? [] : [owner]),
    { title: "Asks for", cell: (each) => amounts(each.resources) },
    { title: "Time", kind: "plain", cell: (each) => timing(each, timeMs) },
    { title: "Notes", kind: "notes", cell: notes },
  ];
}

function timing({ phase, submittedAt, admittedAt, endedAt, timeLimit }, timeMs) {
  const since = (start, end = timeMs) => duration(end - Date.parse(start));
  if (phase === "Pending") return h("small", `submitted ${since(submittedAt)} ago`);
  if (endedAt) {
    const ran = admittedAt && `ran ${since(admittedAt, Date.parse(endedAt))}, `;
    return h("small", ran, `ended ${since(endedAt)} ago`);
  }
  if (!timeLimit) return h("small", `running for ${since(admittedAt)}`);
  const limitMs = milliseconds(timeLimit);
  return gauge(
    `${since(admittedAt)} of ${duration(limitMs)}`,
    timeMs - Date.parse(admittedAt),
    limitMs,
  );
}

/** The attributes of a link that opens a workload, and gets the focus back when that is closed. */
export const opening = (id) => ({ href: href({ workload: id, pod: null }), "data-workload": id });

/** A user sees only one namespace, so it goes without saying. */
export function fullName({ namespace, name }) {
  return [namespace !== session.you?.namespace && h("span.muted", `${namespace}/`), name];
}

export function notes({ reason, message, nodes }) {
  const hosts = Object.keys(nodes);
  const where = hosts.length > 3 ? count(hosts.length, "node") : hosts.join(", ");
  return prose([reason, message].filter(Boolean).join(": ")) || (where ? `on ${where}` : "");
}
