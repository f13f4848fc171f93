// Asking api. The token goes in a header, which no other site can make a browser send.

const PATIENCE_MS = 45_000;

let token = "";

export class Refusal extends Error {
  constructor({ reason, message }) {
    super(message);
    this.reason = reason;
    /** Whether asking again may well help. */
    this.passing = ["Unreachable", "Unavailable", "Behind", "Internal", "NodeDown"].includes(
      reason,
    );
  }
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function useToken(text) {
  token = text;
}

export const ask = (what, query, options) => call("GET", `api/${what}`, query, options);
export const request = (what, query) => call("POST", `act/${what}`, query);

async function call(method, path, query, { bearer = token, patienceMs = PATIENCE_MS } = {}) {
  const reply = await fetch(`${path}?${new URLSearchParams({ q: JSON.stringify(query) })}`, {
    method,
    headers: { Authorization: `Bearer ${bearer}` },
    signal: AbortSignal.timeout(patienceMs),
  })
    .then((response) => response.json())
    .catch(() => ({ error: { reason: "Unreachable", message: "api does not answer" } }));
  if (reply.error) throw new Refusal(reply.error);
  return reply;
}
