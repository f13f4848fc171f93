// The buttons that change something. api says which to offer, and the cluster judges each request.

import { request } from "./api.js";
import { h } from "./dom.js";
import { confirm, notify } from "./notice.js";

const VERBS = {
  hold: { label: "Hold", done: "held" },
  release: { label: "Release", done: "released" },
  requeue: {
    label: "Requeue",
    done: "requeued",
    warning: "It is stopped, and waits in line again.",
  },
  cancel: { label: "Cancel", done: "cancelled", warning: "It is stopped for good." },
};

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

export function nodeButton({ name, drained }) {
  const drain = async () => {
    const entered = await confirm(
      `Drain ${name}?`,
      "Drain the node",
      h("p", "It gets no new pods until it is resumed."),
      h("label", "Reason", h("input", { name: "reason", maxlength: 200, autocomplete: "off" })),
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
