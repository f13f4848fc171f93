// Admission checks: those that queues have, and how one workload's have answered.

import { checkButtons } from "./actions.js";
import { h } from "./dom.js";
import { duration, prose } from "./format.js";
import { badge, listing, table, tally } from "./parts.js";
import { session } from "./session.js";

const OF_QUEUES = [
  { title: "Check", kind: "name", cell: ({ name }) => name },
  { title: "Queue", cell: ({ queue }) => queue },
  { title: "Flavors", cell: ({ flavors }) => flavors.join(", ") || "all" },
  { title: "If silent", cell: (each) => `${each.whenSilent} after ${duration(each.timeoutMs)}` },
  {
    title: "Waiting",
    kind: "number",
    cell: ({ name, queue, waiting }) => tally(waiting, { queue, check: name }),
  },
];

export function checks(queues) {
  const rows = queues.flatMap(({ name, checks }) =>
    checks.map((each) => ({ ...each, queue: name })),
  );
  return listing("Checks", OF_QUEUES, rows, ({ queue, name }) => [queue, name]);
}

/** Once the allotment is over, a check that had not answered no longer can. */
export function answers(status, at) {
  const isOpen = status.reason === "Checks";
  const awaits = ({ answer }) => isOpen && answer === "pending";
  const mayAnswer = session.you?.isAdmin && !at;
  const verdict = (check) =>
    badge(check.answer === "pending" && !isOpen ? "unanswered" : check.answer);
  const said = (check) => [
    check.message && h("p", check.message),
    h("small", awaits(check) ? prose(`until ${check.deadline}`) : check.by && `by ${check.by}`),
    awaits(check) && mayAnswer && checkButtons(status, check.name),
  ];
  const columns = [
    { title: "Check", kind: "name", cell: ({ name }) => name },
    { title: "Answer", cell: verdict },
    { title: "Notes", kind: "wide", cell: said },
  ];
  return table("Answers", columns, status.allotment.checks, { key: ({ name }) => name });
}
