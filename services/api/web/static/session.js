// Who is signed in, and whether api is still in touch. One question for news is always open.

import { ask, pause, useToken } from "./api.js";
import { h, redraw } from "./dom.js";
import { notify } from "./notice.js";
import { withCode } from "./parts.js";
import { adjust, place } from "./place.js";

const TOKEN = "rota.token";
const QUIET_MS = 2000; // after which api answers though there is no news
const STALE_MS = 6000;
const REST_MS = 250;
const RETRY_MS = 1000;

/** `you` is null under the cluster's token. A change of user makes a new object. */
export let session = { state: "starting" };

let token = localStorage.getItem(TOKEN) ?? "";
let offered = null; // a token on trial, which replaces the other only if it works
let wake = () => {};

/** Why the page may be out of date, if it may. */
export function silence() {
  const silent = Date.now() - session.heardMs > STALE_MS;
  return session.trouble ?? (silent ? "api does not answer" : null);
}

export async function keepInTouch() {
  for (;;) {
    const woken = new Promise((resolve) => (wake = resolve));
    const tried = offered ?? token;
    const known = session.state === "in" && !offered && !silence();
    const query = { after: session.position, quiet: known ? QUIET_MS : 0 };
    const news = ask("news", query, { bearer: tried, patienceMs: 2 * STALE_MS });
    const answer = await Promise.race([news.catch((error) => ({ error })), woken]);
    if (!answer) continue;
    if (answer.error) miss(answer.error);
    else hear(tried, answer);
    redraw();
    const idle = document.hidden || session.state === "out";
    await (idle ? woken : Promise.race([woken, pause(answer.error ? RETRY_MS : REST_MS)]));
  }
}

function hear(tried, { position, you }) {
  if (offered) localStorage.setItem(TOKEN, tried);
  if (tried !== token || session.state !== "in") session = { state: "in" };
  [token, offered] = [tried, null];
  useToken(token);
  Object.assign(session, { position, you, heardMs: Date.now(), trouble: null });
}

function miss({ reason, message }) {
  if (reason !== "Unauthorized") {
    session.trouble = message;
  } else if (offered && token) {
    offered = null;
    notify(`That link did not sign you in: ${message}.`, "failed");
  } else {
    forget(offered || token ? `Not signed in: ${message}.` : session.why);
  }
}

function forget(why) {
  if (localStorage.getItem(TOKEN) === token) localStorage.removeItem(TOKEN);
  [token, offered, session] = ["", null, { state: "out", why }];
  useToken(token);
}

export function signOut() {
  forget();
  wake();
  redraw();
}

/** A token, or a whole link. */
function offer(text) {
  offered = (text.match(/[?#&]token=([^&#\s]+)/)?.[1] ?? text).trim().replace(/[^ -~]/g, "?");
  wake();
}

export function takeTokenFromLink() {
  const given = place().token ?? new URLSearchParams(location.search).get("token");
  if (!given) return;
  history.replaceState(null, "", location.pathname + location.hash);
  adjust({ token: null });
  offer(given);
}

export function signInForm() {
  const onsubmit = (event) => {
    event.preventDefault();
    offer(event.target.elements.token.value);
    event.target.reset();
  };
  const field = { type: "password", name: "token", autocomplete: "off", required: true };
  return h(
    "form.card.sign-in",
    { onsubmit },
    h("h2", "Sign in"),
    h("p", withCode("Run `rota dashboard` and open the link that it prints.")),
    h("label", "Or paste a link, or the cluster's token", h("input", field)),
    h(
      "p",
      { role: "alert", "data-state": "failed" },
      withCode(session.why ?? session.trouble ?? ""),
    ),
    h("button.primary", "Sign in"),
  );
}

document.addEventListener("visibilitychange", () => wake());
