// One workload: where it stands and why, its output, what it used, and what has happened to it.

import { workloadButtons } from "./actions.js";
import { answer } from "./answers.js";
import { answers } from "./checks.js";
import { h } from "./dom.js";
import { amount, inOrder, prose, resourceName } from "./format.js";
import { output } from "./output.js";
import { badge, empty, gauge, heading, withCode, once, table, tags } from "./parts.js";
import { href, pageHref } from "./place.js";
import { story } from "./story.js";
import { fullName, notes, opening } from "./workloads.js";

export function detail(here) {
  const { at, workload } = here;
  const found = answer("workload", { workload, at });
  const value = found.current || isOf(found.value, workload) ? found.value : null;
  const close = { href: href({ workload: null, pod: null }), "aria-label": "Close" };
  return [
    heading(
      h("h2", value ? fullName(value.status) : `Workload ${workload}`),
      value && badge(value.status.phase),
      h("a.button", close, "✕"),
    ),
    once({ ...found, value }, () => sections(here, value)),
  ];
}

const isOf = (value, workload) => String(value?.status.id) === workload;

function sections(here, { status, array, verbs, properties, usage, noOutput }) {
  const { at } = here;
  const { id, arraySize } = status;
  // Its message moves with every figure of the cluster, and is no cause to ask again.
  const key = [at, { ...status, message: null }];
  const why = answer("why", { workload: id, at }, { key, everyMs: 5000, dear: true });
  const told = answer("story", { workload: id, at }, { key, dear: true });
  const steps = told.value?.id === id ? told : { error: told.error };
  const members = { href: pageHref("workloads", { text: id }) };
  return [
    h(
      "div.toolbar",
      workloadButtons(status, verbs),
      array && h("a.link", opening(array), "Its array"),
      arraySize && h("a.link", members, `Its ${arraySize} members`),
    ),
    section(
      "Explanation",
      "why",
      why.current && why.value ? why.value.sections.map(reasons) : brief(status, why),
    ),
    status.allotment && titled("Checks", answers(status, at)),
    steps.value?.pods.length > 0 &&
      titled("Output", noOutput ? empty(withCode(noOutput)) : output(here, id, steps.value.pods)),
    usage.length > 0 && titled("Resources", resources(usage, status)),
    titled("Details", h("dl", properties.map(property))),
    titled("History", once(steps, story)),
  ];
}

const section = (name, kind, ...parts) =>
  h("section", { class: kind, "aria-label": name, "data-key": name }, parts);
const titled = (name, content) => section(name, null, h("h3", name), content);

function brief(status, { error }) {
  return [h("p", notes(status)), h("p.muted", error?.message ?? "Working it out…")];
}

function reasons([title, lines]) {
  if (!title) return lines.map(([text]) => h("p", prose(text)));
  const item = ([text, command]) => h("li", prose(text), command && h("code", command));
  return [h("h3", title), h("ul", lines.map(item))];
}

function resources(usage, { endedAt }) {
  const used = ({ resource, asked, used, how }) =>
    used === null
      ? h("small", endedAt ? "not measured" : "known once it ends")
      : gauge(`${amount(resource, used)} ${how}`, used, asked);
  const columns = [
    { title: "Resource", kind: "name", cell: ({ resource }) => resourceName(resource) },
    { title: "Asked for", kind: "number", cell: ({ resource, asked }) => amount(resource, asked) },
    { title: "Used", kind: "wide", cell: used },
  ];
  const order = inOrder(usage.map((each) => each.resource));
  const rows = order.map((name) => usage.find((each) => each.resource === name));
  return table("Asked for and used", columns, rows, { key: (each) => each.resource });
}

function property([name, value]) {
  const shown = Array.isArray(value) ? tags(value) : prose(value);
  return [h("dt", name), h("dd", shown)];
}
