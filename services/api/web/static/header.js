// The top of every page: the tabs, whether what is shown is live, and who is signed in.

import { delay } from "./answers.js";
import { h } from "./dom.js";
import { instant, prose } from "./format.js";
import { timeBar } from "./moment.js";
import { badge } from "./parts.js";
import { pageHref } from "./place.js";
import { session, signOut, silence } from "./session.js";

const THEME = "rota.theme";

/** With no `pages`, for one who is not signed in. */
export function header(here, pages, overview) {
  const tab = ([name, { title }]) =>
    h("a", { href: pageHref(name), "aria-current": name === here.page && "page" }, title);
  const trouble = pages && (silence() ?? delay());
  const masthead = h(
    "div.masthead",
    h("span.brand", h("img", { src: "icon.svg", alt: "", width: 22, height: 22 }), "rota"),
    pages && [
      h("nav", { "aria-label": "Pages" }, [...pages].map(tab)),
      h("span.status", { role: "status" }, status(here, trouble)),
      account(session.you),
    ],
    h("button", { onclick: switchTheme, "aria-label": "Switch between light and dark" }, "◐"),
  );
  const warning = `${prose(trouble ?? "")}, so this may be out of date. Trying again.`;
  return [
    masthead,
    pages && timeBar(here, overview),
    trouble && h("p.warning", { role: "alert", "data-state": "failed" }, warning),
  ];
}

function status({ atText }, trouble) {
  if (trouble) return badge("failed", "Stale");
  return atText ? badge("pending", "The past") : badge("succeeded", "Live");
}

function account(you) {
  const title = you
    ? `Signed in until ${instant(you.untilMs)}`
    : "Run `rota dashboard` for a link of your own";
  return h(
    "span.account",
    h("span.muted", { title }, you ? `${you.namespace}/${you.principal}` : "read-only"),
    h("button.small", { onclick: signOut }, "Sign out"),
  );
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  setTheme((document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark");
}

function setTheme(theme) {
  if (theme) localStorage.setItem(THEME, (document.documentElement.dataset.theme = theme));
}

setTheme(localStorage.getItem(THEME));
