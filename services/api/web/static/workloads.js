// Workloads, live and ended. api searches them, so the page holds only the rows that it shows.

import { answer } from "./answers.js";
import { budgets } from "./budgets.js";
import { h } from "./dom.js";
import { amounts, count, duration, milliseconds, prose, some } from "./format.js";
import { badge, card, chip, empty, gauge, heading, withCode, once } from "./parts.js";
import { pager, searchBox, segments, table } from "./parts.js";
import { href, whole } from "./place.js";
import { session } from "./session.js";

const PHASES = new Map([
  ["", ["All", "Pending", "Running", "Stopping", "Succeeded", "Failed", "Cancelled"]],
  ["waiting", ["Waiting", "Pending"]],
  ["running", ["Running", "Running", "Stopping"]],
  ["ended", ["Ended", "Succeeded", "Failed", "Cancelled"]],
  ["failed", ["Failed", "Failed"]],
]);

export const workloads = {
  title: "Workloads",
  view: (here, overview) => list(here, overview, search(here)),
};

export const mine = {
  title: "My jobs",
  view(here, overview) {
    const { namespace, principal } = session.you;
    const found = search(here, principal);
    const charged = new Set(found.value?.items.map(({ queue }) => queue));
    for (const { name, parent } of overview.queues.toReversed()) {
      if (charged.has(name)) charged.add(parent);
    }
    const binds = ({ queue, user }) =>
      user ? user === `${namespace}/${principal}` : charged.has(queue);
    return [budgets(overview.queues, binds), list(here, overview, found, principal)];
  },
};

function search({ at, text, phase, queue, node, check, from }, user) {
  const [, ...phases] = PHASES.get(phase) ?? PHASES.get("");
  const filters = { text, phases, queue, node, check, user };
  return answer("workload-search", { at, ...filters, before: whole(from) });
}

function list({ text, phase, from, workload }, overview, found, user) {
  const choices = [...PHASES].map(([value, [label]]) => [value, label]);
  const rows = { key: ({ id }) => id, chosen: ({ id }) => workload === String(id) };
  const nothing =
    user && !(text || phase)
      ? empty(withCode("You have no jobs yet. Try `rota submit -- hostname`"))
      : empty("No workload matches.");
  return card(
    "Workloads",
    found,
    heading(
      searchBox("Search workloads", "Name, owner, label or id  ( / )"),
      chip("queue"),
      chip("node"),
      chip("check"),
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
const isOwn = (namespace) => namespace === session.you?.namespace;

export function fullName({ namespace, name }) {
  return [!isOwn(namespace) && h("span.muted", `${namespace}/`), name];
}

export function shortName(subject) {
  const [namespace, name] = subject.split("/");
  return isOwn(namespace) ? name : subject;
}

export function notes({ reason, message, notice, nodes }) {
  const where = some(Object.keys(nodes), "node");
  const isSaid = message?.toLowerCase().includes(reason?.toLowerCase());
  const why = [!isSaid && reason, message].filter(Boolean).join(": ");
  return [prose(why) || (where && `on ${where}`), notice && ["; ", h("b", prose(notice))]];
}
