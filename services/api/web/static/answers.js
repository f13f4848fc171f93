// A view names the questions that it needs each time it is drawn. Here they are asked, asked again
// when there is news or after a failure, and dropped once no view needs them.

import { ask } from "./api.js";
import { redraw } from "./dom.js";
import { session } from "./session.js";

const REST_MS = 250;
const LONGEST_REST_MS = 4000;
const RETRY_MS = 1000;
const SLOW_MS = 10_000;

let slots = new Map(); // one for each kind of question
let earlier = new Map();
let asker = null;

/** Call it before each drawing. */
export function beginRound() {
  [earlier, slots] = [asker === session ? slots : new Map(), new Map()];
  asker = session;
}

/**
 * `{value, error, current}`. Until a changed question is answered, `value` is the last one's and
 * `current` is false. A `dear` one is asked again only when its `key` changes or after `everyMs`.
 */
export function answer(what, query, { key = query, everyMs = 2000, dear = false } = {}) {
  const slot = slots.get(what) ?? earlier.get(what) ?? {};
  slots.set(what, Object.assign(slot, { dear }));
  const wanted = JSON.stringify(key);
  const current = slot.key === wanted;
  const waitedMs = performance.now() - slot.answeredMs;
  const news = !dear && slot.position !== session.position;
  const due = slot.error?.passing
    ? waitedMs >= RETRY_MS
    : !query.at && waitedMs >= slot.restMs && (news || waitedMs >= everyMs);
  if (!slot.askedMs && (due || !current)) refresh(slot, what, query, wanted);
  return { value: slot.value, error: current ? slot.error : null, current };
}

async function refresh(slot, what, query, key) {
  Object.assign(slot, { askedMs: performance.now(), position: session.position });
  try {
    Object.assign(slot, { value: await ask(what, query), error: null });
  } catch (error) {
    Object.assign(slot, { value: error.passing && slot.key === key ? slot.value : null, error });
  }
  // A slow api is asked less often, so that watching it takes little of its time.
  const answeredMs = performance.now();
  const longestMs = LONGEST_REST_MS * (slot.dear ? 5 : 1);
  const restMs = Math.min(longestMs, Math.max(REST_MS, 4 * (answeredMs - slot.askedMs)));
  Object.assign(slot, { key, answeredMs, restMs, askedMs: null });
  redraw();
  setTimeout(redraw, restMs);
}

/** Why one of the answers in use may be out of date, if it may. */
export function delay() {
  for (const { error, dear, askedMs } of slots.values()) {
    if (error?.passing) return error.message;
    if (!dear && askedMs && performance.now() - askedMs > SLOW_MS) return "api is slow to answer";
  }
  return null;
}
