// Draws the page from the address and from api's answers, and keeps the focus somewhere useful.

import { answer, beginRound } from "./answers.js";
import { detail } from "./detail.js";
import { $, patch } from "./dom.js";
import { header } from "./header.js";
import { readMoment } from "./moment.js";
import { nodes } from "./nodes.js";
import { followOutput } from "./output.js";
import { empty, once } from "./parts.js";
import { href, place } from "./place.js";
import { queues } from "./queues.js";
import { keepInTouch, session, signInForm, takeTokenFromLink } from "./session.js";
import { timeline } from "./timeline.js";
import { mine, workloads } from "./workloads.js";

const TICK_MS = 1000; // ages move, and silence grows, without news

let before = {};

function draw() {
  const focused = document.activeElement;
  beginRound();
  const here = followOutput(session.state === "in" ? drawPage : drawSignIn);
  guideFocus(here, focused);
  before = here;
}

function drawSignIn() {
  const out = session.state === "out";
  patch($("header"), header());
  patch(
    $("page"),
    out
      ? signInForm()
      : once({ error: session.trouble && { message: session.trouble, passing: true } }),
  );
  drawDetail(null);
  if (out && !before.out) $("page").querySelector("input").focus();
  return { out };
}

function drawPage() {
  const { you } = session;
  const pages = new Map(
    Object.entries({ ...(you?.submits && { mine }), queues, workloads, nodes, timeline }),
  );
  const given = place();
  const home = you?.submits && !you.isAdmin ? "mine" : "queues";
  const page = pages.has(given.page) ? given.page : home;
  const { at, fault } = readMoment(given.at);
  const here = { ...given, page, at, atText: given.at };
  const overview = fault ? {} : answer("overview", { at });

  document.title = `${pages.get(page).title} · rota`;
  patch(
    $("page"),
    fault ? empty(fault) : once(overview, (value) => pages.get(page).view(here, value)),
  );
  drawDetail(here.workload && overview.value ? detail(here, overview.value) : null);
  patch($("header"), header(here, pages, overview.value));
  return { ...here, workload: $("detail").hidden ? null : here.workload };
}

function drawDetail(content) {
  $("detail").hidden = !content;
  patch($("detail"), content);
}

function guideFocus(here, focused) {
  if (here.workload && here.workload !== before.workload) {
    $("detail").scrollTop = 0;
    return $("detail").focus();
  }
  const turned = here.page !== before.page || here.from !== before.from;
  const opener = `[data-workload="${CSS.escape(before.workload)}"]`;
  if (before.workload && !here.workload && !turned) {
    return (document.querySelector(opener) ?? $("page")).focus();
  }
  if (turned) scrollTo(0, 0);
  const isLost = focused !== document.activeElement;
  if (isLost && focused.isConnected)
    focused.focus(); // its row has moved
  else if (isLost || (turned && focused.matches("main a"))) {
    $(here.workload ? "detail" : "page").focus({ preventScroll: true });
  }
}

addEventListener("redraw", draw);
addEventListener("hashchange", () => {
  takeTokenFromLink();
  draw();
});
addEventListener("keydown", (event) => {
  if ($("dialog").open) return;
  if (event.key === "Escape" && place().workload)
    location.hash = href({ workload: null, pod: null });
  const search = document.querySelector("[type=search]");
  if (event.key === "/" && search && !event.target.matches("input:not([type=range])")) {
    event.preventDefault();
    search.focus();
  }
});
setInterval(() => document.hidden || draw(), TICK_MS);

takeTokenFromLink();
draw();
keepInTouch();
