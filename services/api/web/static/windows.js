// The windows that are under way or to come, as `rota get windows` lists them.

import { answer } from "./answers.js";
import { instant, some } from "./format.js";
import { badge, listing } from "./parts.js";

const time = (title, key) => ({ title, cell: (window) => instant(Date.parse(window[key])) });

export const purpose = ({ queues }) => (queues.length ? some(queues, "queue") : "maintenance");

const COLUMNS = [
  { title: "Window", kind: "name", cell: ({ name }) => name },
  { title: "State", kind: "plain", cell: ({ state }) => badge(state) },
  time("From", "start"),
  time("Until", "end"),
  { title: "Repeats", cell: ({ repeat }) => repeat },
  { title: "For", cell: purpose },
  { title: "Takes", cell: ({ nodes }) => some(nodes, "node") || "no node" },
  { title: "Reason", kind: "notes", cell: ({ reason }) => reason },
];

/** Soonest first. */
export function windowsAt({ at }) {
  const all = answer("windows", { at }, { everyMs: 5000, dear: true }).value?.items ?? [];
  return all.filter(({ state }) => state !== "over").sort((a, b) => a.start.localeCompare(b.start));
}

export const windows = (rows) => listing("Windows", COLUMNS, rows, ({ name }) => name);
