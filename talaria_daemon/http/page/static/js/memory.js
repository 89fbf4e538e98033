// The pieces that show a memory, wherever it appears.

import { workspace } from "./api.js";
import { h } from "./dom.js";
import { content, ownTitle, visible } from "./text.js";
import { KINDS, ORIGINS, TRUST, agentName, counted, day } from "./words.js";

export const badge = (label, tone = "plain", title) => h(`span.badge.${tone}`, { title }, label);

export function trustBadge({ trust }) {
  const [label, meaning] = TRUST[trust];
  return badge(label, trust, meaning);
}

export const badges = (memory) => [
  trustBadge(memory),
  memory.lifecycle === "quarantined" && badge("Quarantined", "alarm"),
  memory.lifecycle === "forgotten" && badge(memory.replaced_by ? "Replaced" : "Forgotten", "alarm"),
  badge(KINDS[memory.kind]),
  memory.resolution_state && badge(memory.resolution_state === "open" ? "Open" : "Resolved"),
  memory.pinned && badge("Pinned"),
  memory.held && badge("Legal hold", "alarm"),
  memory.workspace_id !== workspace.id && badge("Global"),
];

function source(memory) {
  const agents = [...new Set(memory.sources.map(({ agent }) => agentName(agent)))];
  const sessions =
    agents.length && `${agents.join(" and ")}, ${counted(memory.sources.length, "session")}`;
  const parts = [ORIGINS[memory.via] ?? memory.via, sessions, day(memory.stated_at)];
  return parts.filter(Boolean).join(" · ");
}

const quotation = (label, text) =>
  text &&
  h("figure.quote", h("figcaption", label), h("blockquote", { dir: "auto" }, visible(text)));

/** A memory in full, with where it came from. Words that `other` lacks are marked. */
export function card(memory, { label, other } = {}) {
  const title = ownTitle(memory);
  return h(
    "article.card",
    h("div.badges", label && h("span.label", label), badges(memory)),
    title && h("h3", { dir: "auto" }, visible(title)),
    content(memory.content, other?.content),
    memory.tags.length &&
      h(
        "div.badges",
        memory.tags.map((tag) => h("span.tag", visible(tag))),
      ),
    quotation("What was said", memory.quote),
    quotation("The agent’s report", memory.report),
    h("footer", source(memory)),
  );
}
