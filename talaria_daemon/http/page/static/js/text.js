// Shows a memory's text: all of it, as text, with what differs from another one marked.

import { h } from "./dom.js";

// A model reads these but a person cannot see them, and nobody should vouch for what they cannot
// see: controls, zero-width spaces, direction overrides, tag characters and spare selectors.
const INVISIBLE =
  /([\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u200b\u202a-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e01ef}]+)/u;

export const visible = (text) =>
  text
    .split(INVISIBLE)
    .map((part, index) => (index % 2 ? h("span.invisible", `${[...part].length} hidden`) : part));

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
const words = (text) => [...segmenter.segment(text)];

/** Marks each run of words that `other` lacks, unless the two have too little in common to tell. */
function differences(text, other) {
  const shared = new Set(words(other).map(({ segment }) => segment.toLowerCase()));
  const runs = [];
  let marked = 0;
  for (const { segment, isWordLike } of words(text)) {
    const differs = isWordLike && !shared.has(segment.toLowerCase());
    if (differs && runs.at(-1)?.text === " " && runs.length > 1)
      runs.at(-2).text += runs.pop().text;
    if (runs.at(-1)?.differs === differs) runs.at(-1).text += segment;
    else runs.push({ text: segment, differs });
    if (differs) marked += segment.length;
  }
  if (marked > text.length * 0.6) return visible(text);
  return runs.map((run) => (run.differs ? h("mark", visible(run.text)) : visible(run.text)));
}

export const content = (text, other) =>
  h("p.content", { dir: "auto" }, other ? differences(text, other) : visible(text));

/** The title that someone gave it. Without one, the daemon sends the start of the content. */
export function ownTitle({ title, content }) {
  const start = content.trim().replace(/\s+/g, " ");
  const derived = title === start || (title.endsWith("…") && start.startsWith(title.slice(0, -1)));
  return derived ? "" : title;
}
