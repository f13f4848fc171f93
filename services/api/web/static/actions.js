// The buttons that change something. api says which to offer, and the cluster judges each request.

import { request } from "./api.js";
import { h } from "./dom.js";
import { confirm, notify } from "./notice.js";

const VERBS = {
  hold: { label: "Hold", done: "held: what runs goes on, but nothing more starts" },
  release: { label: "Release", done: "released" },
  requeue: {
    label: "Requeue",
    done: "requeued",
    warning: "It is stopped, and waits in line again.",
  },
  cancel: { label: "Cancel", done: "cancelled", warning: "It is stopped for good." },
};

const ANSWERS = {
  ready: ["Ready", "It starts once its other checks agree. This cannot be taken back."],
  retry: ["Retry", "It gives its room back, and returns to its place in line after a pause."],
  reject: ["Reject", "It ends as Failed."],
};

const field = (label, name) =>
  h("label", label, h("input", { name, maxlength: 200, autocomplete: "off" }));

async function perform(what, query, done) {
  try {
    const { changed } = await request(what, query);
    notify(changed ? `${query.name} ${done}` : `${query.name}: nothing to change`);
  } catch ({ reason, message }) {
    const doubt = reason === "Unreachable" ? ", so the request may or may not have been made" : "";
    notify(`${query.name}: ${message}${doubt}`, "failed");
  }
}

export function workloadButtons({ id, namespace, name, attempt, arraySize }, verbs) {
  const target = { id, name: `${namespace}/${name}`, attempt: attempt || undefined };
  const button = (verb) => {
    const { label, done, warning } = VERBS[verb];
    const what = arraySize ? "the whole array" : "the job";
    const sure = () => confirm(`${label} ${target.name}?`, `${label} ${what}`, h("p", warning));
    const onclick = async () =>
      (!warning || (await sure())) && perform("workload", { verb, ...target }, done);
    return h("button", { onclick, "data-key": verb }, label);
  };
  return verbs.length > 0 && h("div.buttons", verbs.map(button));
}

export function checkButtons({ id, namespace, name, allotment }, check) {
  const target = { id, name: `${namespace}/${name}`, check, allotment: allotment.number };
  const button = ([answer, [label, outcome]]) => {
    const onclick = async () => {
      const entered = await confirm(
        `Answer the check ${check} of ${target.name}?`,
        `Answer ${answer}`,
        h("p", outcome),
        field("Message for its owner", "message"),
      );
      if (!entered) return;
      const message = entered.get("message") || undefined;
      perform("check", { ...target, answer, message }, `${check} ${answer}`);
    };
    return h("button.small", { onclick, "aria-label": `${label} ${check}` }, label);
  };
  return h("div.buttons", Object.entries(ANSWERS).map(button));
}

export function nodeButton({ name, drained }) {
  const drain = async () => {
    const entered = await confirm(
      `Drain ${name}?`,
      "Drain the node",
      h("p", "It gets no new pods until it is resumed."),
      field("Reason", "reason"),
      h("label.check", h("input", { type: "checkbox", name: "evict" }), "Requeue what runs there"),
    );
    if (!entered) return;
    const state = entered.has("evict") ? "evicting" : "held";
    perform("node", { name, state, reason: entered.get("reason") || undefined }, "drained");
  };
  const resume = () => perform("node", { name, state: "open" }, "is no longer drained");
  const [label, onclick] = drained ? ["Resume", resume] : ["Drain", drain];
  return h("button.small", { onclick, "aria-label": `${label} ${name}` }, label);
}
