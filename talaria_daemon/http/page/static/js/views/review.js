// The review queue: one decision at a time, each a single key.

import { actionsFor, suspendActions } from "../actions.js";
import { latestOnly } from "../api.js";
import { button, emptyState, fill, h, heading } from "../dom.js";
import { card } from "../memory.js";
import { DOUBTS, number } from "../words.js";

const UP_NEXT = 5;

function cards(memory, others) {
  const [other] = others;
  if (!other) return card(memory);
  if (memory.reasons.includes("proposal")) {
    const current = others.at(-1);
    return [
      card(current, { label: "Current", other: memory }),
      card(memory, { label: "Proposed", other: current }),
    ];
  }
  const newer = others.map((rival) => card(rival, { label: "Newer", other: memory }));
  return [card(memory, { label: "Older", other }), h("div.stack", newer)];
}

function choices(memory, others, changed) {
  const can = actionsFor(memory, changed);
  if (memory.lifecycle === "quarantined") return [can.edit(), can.purge()];
  if (memory.reasons.includes("proposal")) {
    return [can.confirm("Accept"), can.forget("Reject"), can.purge()];
  }
  if (!others.length) return [can.confirm(), can.edit(), can.forget(), can.purge()];
  const verdicts =
    others.length === 1
      ? [can.keepNewer(others[0]), can.keepOlder(others[0]), can.confirm("Both are true", "plain")]
      : [can.confirm("All are true"), can.forget("Forget older")];
  return [verdicts, can.edit("Edit older"), can.purge("Purge older")];
}

export function reviewView(root, changed) {
  const ask = latestOnly();
  let offset = 0;

  function goTo(to) {
    offset = to;
    return refresh();
  }

  const upcoming = (memory, index) =>
    h(
      "button.line",
      { type: "button", onclick: () => goTo(offset + index + 1) },
      h("span.text", { dir: "auto" }, memory.content),
      h("span.muted", memory.reasons[0]),
    );

  async function refresh() {
    suspendActions(root);
    const { items, total } = await ask("review", { offset, limit: UP_NEXT + 1 });
    const [memory, ...rest] = items;
    if (!memory && offset) return goTo(Math.max(total - 1, 0));
    if (!memory) {
      const taught = emptyState(
        "Nothing to review",
        "Newly learned and imported memories wait here, with any that conflict or have gone stale.",
        "Confirming one makes it verified, so that sessions can start with it.",
      );
      return fill(root, heading("Review"), taught);
    }
    const others = [];
    for (const other of memory.others) others.push(await ask("show", { id: other.memory_id }));
    const [question, advice] = DOUBTS[memory.reasons[0]];
    fill(
      root,
      heading(
        "Review",
        h("span.muted", `${number(offset + 1)} of ${number(total)}`),
        button("Back", () => goTo(offset - 1), { key: "k", disabled: !offset }),
        button("Skip", () => goTo(offset + 1), { key: "j", disabled: !rest.length }),
      ),
      h("div.question", { "aria-live": "polite" }, h("h2", question), h("p.muted", advice)),
      h("div.sides", cards(memory, others)),
      h("div.actions.sticky", choices(memory, others, changed)),
      rest.length && h("section", h("h2.label", "Up next"), h("div.panel", rest.map(upcoming))),
    );
  }
  return refresh;
}
