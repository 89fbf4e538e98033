// Everything about one memory: its text, what can be done to it, and how it came to be so.

import { actionsFor } from "./actions.js";
import { h } from "./dom.js";
import { card, trustBadge } from "./memory.js";
import { content } from "./text.js";
import { DOUBTS, ago, counted, moment } from "./words.js";

export const linkTo = (id, ...children) => h("a", { href: `#memories/${id}` }, children);

const section = (title, items) => items.length && h("section", h("h2.label", title), items);
const related = (memory) => h("p.related", { dir: "auto" }, linkTo(memory.memory_id, memory.title));

function facts(memory) {
  const last = memory.last_used_at ? ` (last: ${ago(memory.last_used_at)})` : "";
  const entries = [
    ["Recalled", memory.uses ? counted(memory.uses, "time") + last : "Not yet"],
    ["Branch", memory.branch],
    ["Files", memory.files.join(", ")],
    ["Promoted to", memory.promoted_to],
    ["Replaced by", memory.replaced_by && linkTo(memory.replaced_by, "A newer memory")],
    ["Id", h("code", memory.memory_id)],
  ];
  return h(
    "dl",
    entries.map(([name, value]) => value && [h("dt", name), h("dd", value)]),
  );
}

function history({ revisions }) {
  const entries = revisions.map((revision, index) =>
    h(
      "div.revision",
      h(
        "div.badges",
        h("strong", `Revision ${index + 1}`),
        trustBadge(revision),
        h("time.muted", moment(revision.updated_at)),
      ),
      content(revision.content, revisions[index - 1]?.content),
    ),
  );
  return entries.length > 1 && section("History", entries.reverse());
}

export function detail(memory, changed) {
  const can = actionsFor(memory, changed);
  const active = memory.lifecycle === "active";
  const proposal = memory.reasons.includes("proposal");
  const doubt = DOUBTS[memory.reasons.find((r) => !["unconfirmed", "unverified"].includes(r))];
  return [
    doubt && h("p.notice", h("strong", `${doubt[0]} `), doubt[1]),
    card(memory),
    h(
      "div.actions",
      active && memory.reasons.length && can.confirm(proposal ? "Accept" : "Confirm"),
      memory.lifecycle === "forgotten" ? can.restore() : can.edit(),
      active && memory.trust === "verified" && (memory.pinned ? can.unpin() : can.pin()),
      active && memory.resolution_state === "open" && can.resolve(),
      active && can.forget(),
      can.purge(),
    ),
    facts(memory),
    section(proposal ? "Would replace" : "May conflict with", memory.others.map(related)),
    section("Replaces", memory.replaces.map(related)),
    history(memory),
    section(
      "Holds and restrictions",
      memory.governance.map(({ action, at }) => h("p", `${moment(at)}: ${action}`)),
    ),
  ];
}
