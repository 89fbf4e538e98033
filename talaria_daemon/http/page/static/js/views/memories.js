// Browse and search: a page of memories, and the chosen one beside it.

import { suspendActions } from "../actions.js";
import { latestOnly } from "../api.js";
import { detail } from "../detail.js";
import { button, emptyState, fill, h, heading, kbd, select } from "../dom.js";
import { badges } from "../memory.js";
import { ownTitle } from "../text.js";
import { KINDS, ago, number } from "../words.js";

const PAGE = 50;
// Under the gap between a quick typist's words, over the gap between their letters.
const TYPING_MS = 120;
const GROUPS = {
  active: "All",
  verified: "Verified",
  generated: "Unconfirmed",
  unverified: "Unverified",
  pinned: "Pinned",
  hidden: "Hidden",
};

const nothingYet = () =>
  emptyState(
    "Nothing remembered yet",
    "Work with your agent as usual. What a teammate would remember turns up here.",
    "To be sure of something, start a prompt with `remember:`, or press `a` to add it now.",
    "`talaria backfill` learns from past sessions, and `talaria import AGENTS.md` from a file.",
  );
const noMatch = () =>
  emptyState("No memory matches", "Try other words, another kind or another group.");

export function memoriesView(root, changed, linkedId) {
  const filter = { query: "", group: "active", kind: null, offset: 0 };
  const [browse, explain] = [latestOnly(), latestOnly()];
  let [items, total, chosen, typing] = [[], 0, linkedId];

  const [groups, list, pager] = [h("div.groups"), h("div.rows"), h("div.pager")];
  const pane = h("aside.detail", { "aria-label": "Chosen memory" });
  const [split, empty] = [h("div.split", h("div.listing", list, pager), pane), h("div")];

  function narrow(change) {
    Object.assign(filter, { offset: 0 }, change);
    [items, chosen] = [[], undefined];
    list.scrollTop = 0;
    return refresh();
  }

  const search = h("input", {
    type: "search",
    placeholder: "Search by meaning or by word",
    autocomplete: "off",
    maxlength: 1000,
    "aria-label": "Search",
    "aria-keyshortcuts": "/",
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(() => narrow({ query: search.value }), TYPING_MS);
    },
  });
  const kinds = select(
    { "aria-label": "Kind", onchange: () => narrow({ kind: kinds.value || null }) },
    { "": "Any kind", ...KINDS },
  );
  fill(root, heading("Memories", h("div.search", search, kbd("/")), kinds), groups, split, empty);

  const position = () => items.findIndex((memory) => memory.memory_id === chosen);

  async function choose(id) {
    chosen = id;
    [...list.children].forEach((row, index) => (row.ariaCurrent = index === position() || null));
    list.children[position()]?.scrollIntoView({ block: "nearest" });
    suspendActions(pane);
    try {
      fill(pane, id && detail(await explain("explain", { id }), changed));
    } catch (refusal) {
      if (refusal.code !== "not_found") throw refusal;
      fill(pane, emptyState("That memory is gone", "It was purged or restricted."));
    }
  }

  async function step(by) {
    const next = items[position() + by];
    const offset = filter.offset + by * PAGE;
    if (next) return void choose(next.memory_id);
    if (offset < 0 || offset >= total) return;
    await narrow({ offset });
    if (by < 0) await choose(items.at(-1)?.memory_id);
  }

  const row = (memory) =>
    h(
      "button.row",
      { type: "button", onclick: () => choose(memory.memory_id) },
      h(
        "span.text",
        { dir: "auto" },
        ownTitle(memory) && h("b", `${memory.title} `),
        memory.content,
      ),
      h("span.badges", badges(memory), h("time", ago(memory.stated_at))),
    );

  function draw(counts) {
    const chip = ([group, label]) =>
      h(
        "button.chip",
        {
          type: "button",
          "aria-pressed": `${group === filter.group}`,
          onclick: () => narrow({ group }),
        },
        `${label} `,
        h("span", number(counts[group])),
      );
    const { offset } = filter;
    const turn = (label, to) =>
      button(label, () => narrow({ offset: to }), {
        tone: "quiet",
        disabled: to < 0 || to >= total,
      });
    const hadFocus = groups.contains(document.activeElement);
    fill(groups, Object.entries(GROUPS).map(chip));
    if (hadFocus) groups.querySelector("[aria-pressed=true]").focus();
    fill(list, items.map(row));
    fill(
      pager,
      button("↑", () => step(-1), { key: "k", tone: "quiet" }),
      button("↓", () => step(1), { key: "j", tone: "quiet" }),
      h("span", `${number(offset + 1)}–${number(offset + items.length)} of ${number(total)}`),
      total > PAGE && [turn("Previous", offset - PAGE), turn("Next", offset + PAGE)],
    );
    const unfiltered = !filter.query && !filter.kind && filter.group === "active";
    fill(empty, !chosen && (unfiltered ? nothingYet() : noMatch()));
    split.hidden = !chosen;
  }

  async function refresh() {
    const reply = await browse("browse", { ...filter, limit: PAGE });
    const was = Math.max(position(), 0);
    if (position() >= 0) linkedId = undefined;
    [items, total] = [reply.items, reply.counts[filter.group]];
    if (!items.length && filter.offset) return narrow({ offset: filter.offset - PAGE });
    // A link may lead to a memory that is on another page, or hidden.
    const linked = linkedId && chosen === linkedId;
    if (position() < 0 && !linked) chosen = (items[was] ?? items.at(-1))?.memory_id;
    draw(reply.counts);
    await choose(chosen);
  }
  return refresh;
}
