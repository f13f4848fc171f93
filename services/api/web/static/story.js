// What has happened to a workload. Each time is a link to the cluster as it then was.

import { h } from "./dom.js";
import { count, duration, instant, prose } from "./format.js";
import { withCode } from "./parts.js";
import { href } from "./place.js";

export function story({ steps, gap }) {
  const entry = ({ position, time, happened, details, asker, phase }, index) => {
    const ms = Date.parse(time);
    return h(
      "li",
      { "data-state": (phase ?? happened).toLowerCase() },
      h("b", happened),
      index > 0 && h("small", `+${duration(ms - Date.parse(steps[index - 1].time))}`),
      h("a.link", { href: href({ at: position }) }, instant(ms)),
      h("p", [prose(details), asker && `asked by ${asker}`].filter(Boolean).join("; ")),
    );
  };
  const entries = steps.map(entry);
  if (gap) {
    const words = `${count(gap.steps, "more step")}, which \`rota history\` lists`;
    entries.splice(gap.before, 0, h("li", { "data-state": "" }, h("small", withCode(words))));
  }
  return h("ol.story", entries);
}
