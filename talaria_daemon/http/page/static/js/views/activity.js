// A month of what was learned, used and spent.

import { call } from "../api.js";
import { linkTo } from "../detail.js";
import { emptyState, fill, h, heading } from "../dom.js";
import { counted, day, number } from "../words.js";

// With a time and no zone, a date is read as local.
const label = (entry) => day(`${entry.day}T00:00`);

function chart(days, series, title, note) {
  const values = days.map((entry) => entry[series]);
  const [peak, total] = [Math.max(...values), values.reduce((sum, value) => sum + value)];
  const bars = days.map((entry) => {
    const bar = h(entry[series] ? "i.some" : "i");
    bar.style.height = `${peak && (100 * entry[series]) / peak}%`;
    return h("span", { title: `${label(entry)}: ${number(entry[series])}` }, bar);
  });
  const description = `${title} by day, at most ${number(peak)}`;
  return h(
    `figure.chart.${series}`,
    h("figcaption", h("span.label", title), h("strong", number(total)), h("span.muted", note)),
    h("div.bars", { role: "img", "aria-label": description }, bars),
    h(
      "div.axis",
      h("span", label(days[0])),
      peak && h("span", `Peak ${number(peak)}`),
      h("span", "Today"),
    ),
  );
}

const favourite = (memory) =>
  h(
    "div.line",
    h("span.text", { dir: "auto" }, linkTo(memory.memory_id, memory.title)),
    h("span.muted", counted(memory.uses, "time")),
  );

export const activityView = (root) => async () => {
  const { days, curator, most_used } = await call("activity");
  const spending = curator ? "curator tokens, in all workspaces" : "tokens: no model curator is on";
  fill(
    root,
    heading("Activity", h("span.muted", `Last ${days.length} days`)),
    h(
      "div.charts",
      chart(days, "learned", "Learned", "memories stored"),
      chart(days, "used", "Used", "memories served to agents"),
      chart(days, "spent", "Spent", spending),
    ),
    most_used.length
      ? h("section", h("h2.label", "Most recalled"), h("div.panel", most_used.map(favourite)))
      : emptyState(
          "Nothing recalled yet",
          "The memories that prompts need most will be listed here.",
        ),
  );
};
