// Numbers, amounts and times, as people read them.

const BYTES = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const SUFFIXES = {
  m: 1e-3,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
  Pi: 2 ** 50,
  Ei: 2 ** 60,
};
const UNITS_S = { d: 86400, h: 3600, m: 60, s: 1 };
const DAY_MS = 1000 * UNITS_S.d;
const DURATION_PART = /(\d+(?:\.\d+)?)(ms|[dhms])/g;
const INSTANT = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z/g;
const RESOURCES = new Map([
  ["gpu", "GPU"],
  ["cpu", "CPU"],
  ["memory", "Memory"],
]);

const numbers = new Intl.NumberFormat(undefined, { maximumFractionDigits: 2 });
const formatter = (...parts) => new Intl.DateTimeFormat(undefined, Object.assign({}, ...parts));
const MINUTE = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const DAY = { month: "short", day: "numeric" };
const [minutes, seconds] = [formatter(MINUTE), formatter(MINUTE, { second: "2-digit" })];
const [days, years] = [formatter(DAY), formatter(DAY, { year: "numeric" })];

/** Every time on the page is in this one, the browser's. */
export const ZONE = days.resolvedOptions().timeZone;

export const number = (value) => numbers.format(value);
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
/** A few are named, and more are counted. */
export const some = (names, noun) =>
  names.length > 3 ? count(names.length, noun) : names.join(", ");
export const firstFew = (names) =>
  names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
export const percent = (part, all) => `${all > 0 ? Math.min(100, (100 * part) / all) : 0}%`;
export const resourceName = (resource) => RESOURCES.get(resource) ?? resource;
export const isBytes = (resource) => /^(memory|(ephemeral-)?storage|hugepages-.*)$/.test(resource);

function date(ms) {
  return (new Date(ms).getFullYear() === new Date().getFullYear() ? days : years).format(ms);
}

export const instant = (ms) => `${date(ms)}, ${seconds.format(ms)}`;

/** For an axis whose labels are `stepMs` apart. */
export function tickLabel(ms, stepMs) {
  if (stepMs >= DAY_MS) return date(ms);
  const clock = (stepMs < 5 * 60_000 ? seconds : minutes).format(ms);
  return stepMs > DAY_MS / 4 ? `${date(ms)}, ${clock}` : clock;
}

/** One of api's sentences, with its times in the page's zone. */
export function prose(text) {
  return text.replace(INSTANT, (time) => (Date.parse(time) ? instant(Date.parse(time)) : time));
}

/** A duration as rota writes it, such as `1h30m`. NaN for anything else. */
export function milliseconds(text) {
  if (!text || text.replace(DURATION_PART, "")) return NaN;
  const part = ([, many, unit]) => many * (unit === "ms" ? 1 : 1000 * UNITS_S[unit]);
  return [...text.matchAll(DURATION_PART)].map(part).reduce((sum, each) => sum + each);
}

/** The usual ones first, the dearest leading. */
export function inOrder(resources) {
  const all = new Set(resources);
  return [...new Set([...RESOURCES.keys(), ...[...all].sort()])].filter((each) => all.has(each));
}

export function amount(resource, value) {
  if (!isBytes(resource) || !value) return number(value);
  const power = Math.max(0, Math.min(BYTES.length - 1, Math.floor(Math.log2(value) / 10)));
  return `${number(Math.round((10 * value) / 1024 ** power) / 10)} ${BYTES[power]}`;
}

/** A quantity as status documents write it: `500m`, `16Gi`. */
export function quantity(text = "0") {
  return parseFloat(text) * (SUFFIXES[text.replace(/^\d+/, "")] ?? 1);
}

export function amounts(resources) {
  const each = (name) =>
    `${amount(name, quantity(resources[name]))} ${name === "memory" ? "" : resourceName(name)}`.trim();
  return inOrder(Object.keys(resources)).map(each).join(" · ");
}

export function duration(ms) {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))}ms`;
  let left = Math.floor(ms / 1000);
  const parts = Object.entries(UNITS_S).map(([unit, size]) => {
    const whole = Math.floor(left / size);
    left -= whole * size;
    return whole && `${whole}${unit}`;
  });
  const first = parts.findIndex(Boolean);
  return parts
    .slice(first, first + 2)
    .filter(Boolean)
    .join(" ");
}
