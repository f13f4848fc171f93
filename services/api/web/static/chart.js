// Usage over time, stacked by queue. The legend has the figures at the moment shown.

import { answer } from "./answers.js";
import { h } from "./dom.js";
import { amount, isBytes, percent, resourceName, tickLabel } from "./format.js";
import { momentText, period } from "./moment.js";
import { once } from "./parts.js";
import { adjust, href } from "./place.js";

/** `figures` gives a queue's totals at the moment shown, by its name. */
export function chart(here, overview, queue, resource, figures) {
  const { fromMs } = period(here, overview);
  const key = [queue, resource, here.range];
  const series = answer(
    "series",
    { queue, resource, since: fromMs },
    { key, everyMs: 900, dear: true },
  );
  if (!series.current || !series.value) return h("div.chart", once({ error: series.error }));

  const { startMs, stepMs, endMs, layers } = series.value;
  const heights = [];
  for (const { levels } of layers) {
    heights.push(levels.map((level, step) => level + (heights.at(-1)?.[step] ?? 0)));
  }
  const ticks = ticksFor(Math.max(0, ...(heights.at(-1) ?? [])), figures(queue).max, resource);
  const x = (ms) => Math.max(0, (100 * (ms - fromMs)) / Math.max(1, endMs - fromMs));
  const y = (value) => 100 - (100 * value) / ticks.at(-1);
  const color = (index) => `--color:var(--series-${layers[index].queue === null ? "rest" : index})`;
  const area = (tops, index) => {
    const steps = tops.map(
      (top, step) => `V${y(top)}H${Math.min(100, x(startMs + (step + 1) * stepMs))}`,
    );
    return h("path", { d: `M0 100${steps.join("")}V100Z`, style: color(index) });
  };
  const entry = ({ queue }, index) => {
    const used = figures(queue)?.used;
    const name = queue === null ? "others" : h("a", { href: href({ queue }) }, queue);
    return h(
      "li",
      h("i", { style: color(index) }),
      name,
      used >= 0 && h("b", amount(resource, used)),
    );
  };
  const quarterMs = (endMs - fromMs) / 4;
  const onclick = ({ currentTarget, clientX }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    adjust({ at: momentText(fromMs + ((endMs - fromMs) * Math.max(0, clientX - left)) / width) });
  };
  return h(
    "div.chart",
    h(
      "div.plot",
      { onclick, title: "Click to go to that moment" },
      ticks.map((tick) =>
        h("div.tick", { style: `top:${y(tick)}%` }, h("span", amount(resource, tick))),
      ),
      h(
        "svg",
        {
          viewBox: "0 0 100 100",
          preserveAspectRatio: "none",
          role: "img",
          "aria-label": `${resourceName(resource)} in use over time`,
        },
        heights.map(area).reverse(),
      ),
      here.at &&
        overview.timeMs >= fromMs &&
        h("div.cursor", { style: `left:${percent(x(overview.timeMs), 100)}` }),
    ),
    h(
      "div.axis",
      [0, 1, 2, 3, 4].map((quarter) =>
        h("span", tickLabel(fromMs + quarter * quarterMs, quarterMs)),
      ),
    ),
    h("ul.legend", layers.length ? layers.map(entry) : h("li", "None was used in this period.")),
  );
}

/** Up to the queue's max, unless that would leave the plot nearly flat. */
function ticksFor(peak, max, resource) {
  if (peak > max / 3 && peak <= max * 1.001) {
    const parts = [4, 5, 3, 2].find((each) => max % each === 0) ?? 1;
    return Array.from({ length: parts + 1 }, (_, part) => (part * max) / parts);
  }
  const rough = (peak || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = isBytes(resource)
    ? Math.max(1, 2 ** Math.ceil(Math.log2(rough)))
    : [1, 2, 2.5, 4, 5, 10].map((digit) => digit * power).find((size) => size >= rough);
  return Array.from(
    { length: Math.max(1, Math.ceil(peak / step - 1e-9)) + 1 },
    (_, index) => index * step,
  );
}
