// Purging a memory, and the printable statement of a receipt.

import { call } from "./api.js";
import { dismiss, openDialog } from "./dialog.js";
import { button, fill, h, prose, toast } from "./dom.js";
import { content } from "./text.js";

export function askToPurge(memory, purged) {
  const problem = h("p.problem", { role: "alert" });
  async function purge() {
    let reply;
    try {
      reply = await call("purge", { id: memory.memory_id });
    } catch (refusal) {
      return fill(problem, prose(refusal.message));
    }
    dismiss(dialog);
    toast("");
    await Promise.all([purged(), showStatements(reply.receipts, reply.notes)]);
  }
  const dialog = openDialog(
    "Purge",
    h("h2", "Erase this for good?"),
    h("div.doomed", { tabindex: -1 }, content(memory.content)),
    h(
      "p",
      "The key of every revision is destroyed, and you get a signed receipt. There is no undo.",
    ),
    h(
      "p.muted",
      "Beyond its reach: the agents’ own transcripts, your exports, and any earlier backup or " +
        "snapshot that includes the key store.",
    ),
    problem,
    h(
      "div.actions.end",
      button("Cancel", () => dismiss(dialog)),
      button("Purge for good", purge, { tone: "danger" }),
    ),
  );
  dialog.querySelector("button").focus();
}

/** A statement is a heading, then paragraphs that each begin with a label in bold. */
function statement({ markdown }) {
  const [title, ...paragraphs] = markdown.trim().split("\n\n");
  const entries = paragraphs.map((paragraph) => {
    const [label, text] = paragraph.slice("**".length).split(":** ");
    return [h("dt", label), h("dd", prose(text))];
  });
  return h("section.statement", h("h2", title.slice("## ".length)), h("dl", entries));
}

function download(receipts) {
  const file = new Blob([JSON.stringify({ receipts }, null, 2)], { type: "application/json" });
  const href = URL.createObjectURL(file);
  h("a", { href, download: `talaria-receipt-${shortHash(receipts.at(-1))}.json` }).click();
  URL.revokeObjectURL(href);
}

export const shortHash = (receipt) => receipt.receipt_hash.slice("sha256:".length).slice(0, 12);

export async function showStatements(receipts, notes = []) {
  const { items } = await call("statements", { ids: receipts.map((r) => r.receipt_hash) });
  const dialog = openDialog(
    "Statement",
    items.map(statement),
    notes.map((note) => h("p", prose(note))),
    h("p.muted", prose("To check the downloaded receipt: `talaria receipts verify FILE`")),
    h(
      "div.actions.end",
      button("Download receipt", () => download(receipts)),
      button("Print", () => print()),
      button("Done", () => dismiss(dialog), { tone: "primary" }),
    ),
  );
  dialog.querySelector(".primary").focus();
  dialog.scrollTop = 0;
}
