// Each injection, with what it served, what it withheld, and why.

import { call } from "../api.js";
import { linkTo } from "../detail.js";
import { button, emptyState, fill, h, heading } from "../dom.js";
import { badge } from "../memory.js";
import { OUTCOMES, agentName, clock, counted, day, number } from "../words.js";

const STEP = 25;
// The daemon keeps no more.
const KEPT = 1000;

const candidate = (verdict, tone) => (entry) =>
  h(
    "div.line",
    badge(verdict, tone),
    h(
      "span.text",
      { dir: "auto" },
      entry.memory_id
        ? linkTo(entry.memory_id, entry.title)
        : h("em.muted", "Since purged or restricted"),
    ),
    h("span.muted", OUTCOMES[entry.reason] ?? entry.reason),
    entry.score !== null && h("code", { title: "Score" }, entry.score.toFixed(2)),
  );

function injection(trace, open) {
  const { served, omitted } = trace;
  const outcome = [
    served.length ? `${counted(served.length, "memory", "memories")} served` : "No memory served",
    trace.handoff && "a handoff note",
    omitted.length && `${omitted.length} withheld`,
  ];
  const small = [
    `${number(trace.bytes)} bytes injected`,
    trace.unconsidered && `${number(trace.unconsidered)} more were too far down to consider`,
  ];
  return h(
    `details.injection.${served.length ? "served" : "silent"}`,
    { open },
    h(
      "summary",
      h("time", clock(trace.at)),
      h("strong", trace.event === "SessionStart" ? "Session start" : "Prompt"),
      h("span.muted", agentName(trace.agent)),
      h("span.outcome", outcome.filter(Boolean).join(" · ")),
    ),
    served.map(candidate("Served", "verified")),
    omitted.map(candidate("Withheld", "plain")),
    h(
      "footer",
      `${small.filter(Boolean).join(" · ")} · Signed trace: `,
      h("code", `talaria why ${trace.trace_id.slice(0, 18)}`),
    ),
  );
}

export function timelineView(root) {
  let limit = STEP;
  function more() {
    limit = Math.min(limit * 2, KEPT);
    return refresh();
  }
  async function refresh() {
    const { items } = await call("timeline", { limit });
    const days = [...Map.groupBy(items, (trace) => day(trace.at))].map(([name, traces]) =>
      h(
        "section",
        h("h2.label", name),
        h(
          "div.panel",
          traces.map((trace) => injection(trace, trace === items[0])),
        ),
      ),
    );
    const taught = emptyState(
      "No injections yet",
      "Each time an agent starts a session or gets a prompt in a project, you can see here what " +
        "it was given, what was held back, and why. Prompts themselves are not kept here.",
      "If you expected some, `talaria doctor` checks the hooks.",
    );
    fill(
      root,
      heading("Timeline"),
      items.length ? days : taught,
      items.length === limit && limit < KEPT && h("div.actions", button("Show earlier", more)),
    );
  }
  return refresh;
}
