// One workload: where it stands, why, and what has happened to it.

import { ask, sparingly } from "./api.js";
import { h } from "./dom.js";
import { amounts, duration, instant } from "./format.js";
import { badge, empty } from "./parts.js";
import { href } from "./place.js";
import { timeline } from "./timeline.js";
import { notes } from "./workloads.js";

const explain = sparingly("explain");

export async function load(id, at, position) {
  const [statuses, history] = await Promise.all([
    ask("workloads", { ids: [id], at }),
    ask("history", { workload: id, through: position }),
  ]);
  return { id, at, workload: statuses.items.find((each) => each.id === id), history };
}

export function view({ id, at, workload, history }, timeMs) {
  const close = h("a.button", { href: href({ workload: null }), "aria-label": "Close" }, "✕");
  if (!workload) {
    return [
      h("div.heading", h("h2", `Workload ${id}`), close),
      empty("There was none at this moment."),
    ];
  }
  const key = [id, at, workload.phase, workload.reason];
  const answer = explain({ workload: id, at }, { key, freshMs: 5000 });
  const brief = [notes(workload), answer?.error?.message].filter(Boolean).join(" · ") || "…";
  return [
    h(
      "div.heading",
      h("h2", h("span.muted", `${workload.namespace}/`), workload.name),
      badge(workload.phase),
      close,
    ),
    h(
      "section.why",
      { "aria-label": "Explanation" },
      answer?.items ? explanation(answer.items[0]) : h("p", brief),
    ),
    h(
      "dl",
      properties(workload, timeMs).map(([name, value]) => [h("dt", name), h("dd", value)]),
    ),
    h("h3", "Timeline"),
    timeline(history),
  ];
}

function explanation({ summary, lacks, start, holders, moreHolders, advice, preemptions }) {
  const list = (title, items) =>
    items.length > 0 && [
      h("h3", title),
      h(
        "ul",
        items.map((item) => h("li", item)),
      ),
    ];
  const holder = ({ name, queue, holds }) => `${name} in ${queue}: ${amounts(holds)}`;
  return [
    h("p", summary),
    start && h("p", start.message),
    list(
      "What it lacks",
      lacks.map((each) => each.message),
    ),
    list("Who holds that", [
      ...holders.map(holder),
      ...(moreHolders ? [`and ${moreHolders} more`] : []),
    ]),
    list(
      "What would get it in sooner",
      advice.map((each) => [each.message, each.command && h("code", each.command)]),
    ),
    list(
      "Preemptions",
      preemptions.map((each) => each.message),
    ),
  ];
}

function properties(workload, timeMs) {
  const [submittedMs, endedMs] = [workload.submittedAt, workload.endedAt].map(Date.parse);
  const chips = (pairs) => pairs.length > 0 && pairs.map((text) => h("span.tag", text));
  const shown = [
    ["Id", workload.id],
    ["Queue", workload.queue],
    ["Owner", workload.owner],
    ["Priority", workload.priority],
    ["Asks for", amounts(workload.resources)],
    ["Time limit", workload.timeLimit],
    ["Submitted", `${instant(submittedMs)} (${duration(timeMs - submittedMs)} ago)`],
    ["Ended", workload.endedAt && instant(endedMs)],
    ["Attempt", workload.attempt || null],
    ["Exit code", workload.exitCode],
    [
      "Nodes",
      chips(
        Object.entries(workload.nodes).map(([node, pods]) =>
          pods > 1 ? `${node} × ${pods}` : node,
        ),
      ),
    ],
    ["Labels", chips(Object.entries(workload.labels).map((pair) => pair.join("=")))],
  ];
  return shown.filter(([, value]) => value || value === 0);
}
