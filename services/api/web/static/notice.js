// Telling the user how something went, and asking before what cannot be undone.

import { $, h, patch } from "./dom.js";

const SHOWN_MS = 6000;

let fading = null;

/** A failure stays until it is dismissed. */
export function notify(text, state = "succeeded") {
  const dismiss = () => patch($("notice"));
  const close = h("button", { onclick: dismiss, "aria-label": "Dismiss" }, "✕");
  patch($("notice"), h("div.card", { "data-state": state }, h("span", text), close));
  clearTimeout(fading);
  if (state !== "failed") fading = setTimeout(dismiss, SHOWN_MS);
}

/** What was entered in `fields`, or null if the user went back. */
export function confirm(question, verb, ...fields) {
  const dialog = $("dialog");
  const back = h("button", { type: "button", onclick: () => dialog.close() }, "Go back");
  const buttons = h("div.buttons", back, h("button.primary", { value: "yes" }, verb));
  const form = h(
    "form",
    { method: "dialog" },
    h("h2", { id: "dialog-title" }, question),
    fields,
    buttons,
  );
  dialog.replaceChildren(form);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? new FormData(form) : null);
  });
}
