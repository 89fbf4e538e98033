// The form that adds a memory or makes a new revision of one.

import { call, workspace } from "./api.js";
import { dismiss, openDialog } from "./dialog.js";
import { button, fill, h, prose, select } from "./dom.js";
import { ownTitle } from "./text.js";
import { KINDS } from "./words.js";

const field = (label, control) => h("label.field", h("span", label), control);
const input = (value, placeholder) => h("input", { value, placeholder, autocomplete: "off" });

/** Edits `memory`, or adds one when it is null. `saved` is called once the daemon has it. */
export function openEditor(memory, saved) {
  const text = h("textarea", { rows: 7, dir: "auto", autocomplete: "off" }, memory?.content);
  const title = input(memory ? ownTitle(memory) : "", "Optional");
  const tags = input(memory?.tags.join(", "), "Separated by commas");
  const kind = select({}, KINDS, memory?.kind);
  const everywhere = h("input", { type: "checkbox" });
  const harmless = input("", "The value, exactly as in the text");
  const exemption = field("If it only looks like a secret", harmless);
  const problem = h("p.problem", { role: "alert" });
  exemption.hidden = true;

  const read = () => ({
    content: text.value,
    title: title.value.trim(),
    kind: kind.value,
    tags: tags.value
      .split(",")
      .map((tag) => tag.trim())
      .filter(Boolean),
  });
  const before = read();

  function send() {
    const not_secrets = harmless.value ? [harmless.value] : [];
    if (!memory) {
      return call(
        "add",
        { row: read(), not_secrets },
        everywhere.checked ? "global" : workspace.id,
      );
    }
    // A field left alone is not sent, since a form cannot hold every line ending or tag exactly.
    // A quarantined memory is shown redacted, and that is the text to keep.
    const changed = Object.entries(read()).filter(
      ([name, value]) => memory.lifecycle === "quarantined" || `${value}` !== `${before[name]}`,
    );
    const seen = { id: memory.memory_id, revision_id: memory.revision_id };
    return call("edit", { ...seen, ...Object.fromEntries(changed), not_secrets });
  }

  async function submit() {
    try {
      await send();
    } catch (refusal) {
      if (refusal.code === "secret_refused") exemption.hidden = false;
      return fill(problem, prose(refusal.message));
    }
    dismiss(dialog);
    await saved();
  }

  const save = button(["Save as verified", h("kbd", "Ctrl ↵")], submit, { tone: "primary" });
  const name = memory ? "Edit memory" : "Add a memory";
  const dialog = openDialog(
    name,
    h("h2", name),
    field("What should agents know?", text),
    field("Title", title),
    h("div.pair", field("Kind", kind), field("Tags", tags)),
    !memory && workspace.id !== "global" && h("label.check", everywhere, "Use in every workspace"),
    problem,
    exemption,
    h(
      "div.actions.end",
      button("Cancel", () => dismiss(dialog)),
      save,
    ),
  );
  dialog.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) save.click();
  });
  text.setSelectionRange(text.value.length, text.value.length);
}
