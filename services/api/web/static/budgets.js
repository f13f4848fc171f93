// What is spent and left of budgets, as `rota get queues` lists them.

import { instant, number, resourceName } from "./format.js";
import { gauge, listing } from "./parts.js";

const COLUMNS = [
  {
    title: "Budget of",
    kind: "name",
    cell: ({ queue, user }) => (user ? `${user} in ${queue}` : queue),
  },
  { title: "Spent", kind: "wide", cell: spent },
  { title: "Left", cell: (each) => `${number(each.leftHours)} ${unit(each.resource)}` },
  { title: "When spent", cell: ({ whenSpent }) => `work ${whenSpent}s` },
  { title: "Renews", cell: ({ renewsAt }) => instant(Date.parse(renewsAt)) },
];

const unit = (resource) => `${resource === "memory" ? "GiB" : resourceName(resource)}-hours`;

function spent({ resource, spentHours, hours, leftHours }) {
  const kind = leftHours ? "within" : "spent";
  return gauge(
    `${number(spentHours)} of ${number(hours)} ${unit(resource)}`,
    spentHours,
    hours,
    kind,
  );
}

export function budgets(queues, isWanted = () => true) {
  const all = queues.flatMap(({ name, budgets }) =>
    budgets.map((each) => ({ ...each, queue: name })),
  );
  const key = ({ queue, user, resource }) => [queue, user, resource];
  return listing("Budgets", COLUMNS, all.filter(isWanted), key);
}
