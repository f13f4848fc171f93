// What is shown is kept in the address, so that any view can be linked to and Back works.

import { redraw } from "./dom.js";

const OF_ALL_PAGES = ["at", "range", "resource"];

export function place() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

export function href(changes, kept = place()) {
  const pairs = Object.entries({ ...kept, ...changes });
  return `#${new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""))}`;
}

/** To another page at the same moment, with no filters but those given. */
export function pageHref(page, filters = {}) {
  const here = place();
  return href(
    { page, ...filters },
    Object.fromEntries(OF_ALL_PAGES.map((key) => [key, here[key]])),
  );
}

/** For typing and dragging, which should not fill the browser's history. */
export function adjust(changes) {
  history.replaceState(null, "", href(changes));
  redraw();
}

/** A whole number from the address, which anyone may have edited. */
export function whole(text) {
  return /^\d{1,15}$/.test(text ?? "") ? Number(text) : undefined;
}
