// A pod's output, followed while it is shown.

import { ask, pause } from "./api.js";
import { h, redraw } from "./dom.js";
import { withCode, select } from "./parts.js";
import { session } from "./session.js";

const KEPT_BYTES = 256 * 1024; // the page shows only the end of a long log
const LONGEST_LINE = 16_384;
const REST_MS = 200;
const RETRY_MS = 1000;
const ONLY_THE_END = "This is only its end; `rota logs` prints all that is kept. ";
const COLOUR = /\x1b\[[0-9;]*[mK]/g;

let reader = null;
let isShown = false;

/** Draws the page, and keeps the log at its end unless the user has scrolled away from there. */
export function followOutput(draw) {
  const log = () => document.querySelector(".log");
  const old = log();
  const atEnd = !old || old.scrollHeight - old.scrollTop - old.clientHeight < 8;
  isShown = false;
  const drawn = draw();
  if (!isShown) reader = null;
  if (atEnd || log() !== old) log()?.scrollTo(0, log().scrollHeight);
  return drawn;
}

export function output(here, workload, pods) {
  const latest = pods.find((each) => each.attempt === pods.at(-1).attempt);
  const pod = pods.find((each) => String(each.id) === here.pod) ?? latest;
  if (reader?.pod !== pod.id || reader.session !== session) {
    read((reader = { session, workload, pod: pod.id, offset: 0, blocks: [], line: "" }));
  }
  isShown = true;
  const retried = latest.attempt > 1;
  const choice = ({ id, name, attempt }) => [
    String(id),
    retried ? `${name}, attempt ${attempt}` : name,
  ];
  const { blocks, line, cut, ended, error } = reader;
  const state = error?.message ?? (ended ? "It has ended." : "Following…");
  return [
    pods.length > 1 && select("Pod", "pod", pods.map(choice), String(pod.id)),
    h(
      "pre.log",
      { role: "log", "aria-live": "off", "aria-label": "Log", tabindex: 0, "data-key": pod.id },
      blocks.map(({ offset, text }) => h("span", { "data-key": offset }, text)),
      asShown(line),
    ),
    h("small", cut && withCode(ONLY_THE_END), state),
  ];
}

async function read(own) {
  const decoder = new TextDecoder();
  while (own === reader && !own.ended) {
    const { workload, pod, offset } = own;
    try {
      take(own, await ask("logs", { workload, pod, offset, wait: true }), decoder);
      own.error = null;
    } catch (error) {
      Object.assign(own, { error, ended: !error.passing });
    }
    redraw();
    await pause(own.error ? RETRY_MS : REST_MS);
  }
}

function take(own, { offset, base64 = "", size, final }, decoder) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  if (size - offset - bytes.length > KEPT_BYTES) {
    return Object.assign(own, { offset: size - KEPT_BYTES / 2, blocks: [], line: "", cut: true });
  }
  own.cut ||= offset > own.offset;
  own.offset = offset + bytes.length;
  own.ended = final && own.offset >= size;
  const text = own.line + decoder.decode(bytes, { stream: !own.ended });
  const end = text.lastIndexOf("\n") + 1;
  if (end)
    own.blocks.push({ offset, text: text.slice(0, end).split("\n").map(asShown).join("\n") });
  own.line = text.slice(Math.max(end, text.length - LONGEST_LINE));
  while (own.blocks.length > 1 && own.blocks[1].offset < own.offset - KEPT_BYTES) {
    own.blocks.shift();
    own.cut = true;
  }
}

/** Without colours. A progress bar writes its line again and again, and the last one stands. */
const asShown = (line) => line.replace(COLOUR, "").split("\r").findLast(Boolean) ?? "";
