// The buttons that act on one memory. They have the same keys in every view.

import { call } from "./api.js";
import { button, toast } from "./dom.js";
import { openEditor } from "./editor.js";
import { askToPurge } from "./erasure.js";

/** The revision is named, so that nobody vouches for text that changed after they read it. */
const confirm = ({ memory_id, revision_id }) => call("confirm", { id: memory_id, revision_id });
const apply = (verb, memory) => call(verb, { id: memory.memory_id });

/** For the time that another memory takes to load: a key must not act on the one still showing. */
export function suspendActions(within) {
  for (const action of within.querySelectorAll(".actions button")) action.disabled = true;
}

/** `changed` redraws the page. It runs after a refusal too, which may mean that the page is stale. */
export function actionsFor(memory, changed) {
  let deciding = false;
  const act = (label, options, change, message, hidden) =>
    button(
      label,
      async () => {
        if (deciding) return;
        deciding = true;
        try {
          await change();
          toast(message, hidden && undo(hidden));
        } finally {
          await changed().finally(() => (deciding = false));
        }
      },
      options,
    );
  const undo = (hidden) =>
    button(
      "Bring it back",
      async () => {
        await apply("restore", hidden);
        toast("Restored.");
        await changed();
      },
      { key: "u" },
    );
  const simple = (verb, label, key, message) =>
    act(label, { key }, () => apply(verb, memory), message);
  const keep = (label, key, kept, dropped) =>
    act(
      label,
      { key, tone: key === "n" ? "primary" : "plain" },
      () => confirm(kept).then(() => apply("forget", dropped)),
      `Confirmed one and forgot the other${dropped.pinned ? ", which was pinned" : ""}.`,
      dropped,
    );

  return {
    confirm: (label = "Confirm", tone = "primary") =>
      act(label, { key: "c", tone }, () => confirm(memory), "Confirmed."),
    forget: (label = "Forget") =>
      act(label, { key: "f" }, () => apply("forget", memory), "Hidden, but not erased.", memory),
    keepNewer: (newer) => keep("Keep newer", "n", newer, memory),
    keepOlder: (newer) => keep("Keep older", "o", memory, newer),
    pin: () => simple("pin", "Pin", "i", "Pinned. Every session will start with it."),
    unpin: () => simple("unpin", "Unpin", "i", "Unpinned."),
    resolve: () => simple("resolve", "Resolve", "v", "Marked as resolved."),
    restore: () => simple("restore", "Restore", "r", "Restored."),
    edit: (label = "Edit") => button(label, () => openEditor(memory, changed), { key: "e" }),
    purge: (label = "Purge") =>
      button(label, () => askToPurge(memory, changed), { key: "p", tone: "wary" }),
  };
}
