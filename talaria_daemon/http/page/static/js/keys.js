// A key presses whatever on the page declares it in aria-keyshortcuts, so the two cannot drift.

const ARROWS = { ArrowRight: "j", ArrowLeft: "k" };
// Holding a key may move through a list, but must never decide on memories that nobody has read.
const REPEATING = ["j", "k"];

export function pressShortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
  if (event.target.matches("input, textarea, select")) {
    if (["Escape", "Enter"].includes(event.key) && !event.isComposing) event.target.blur();
    return;
  }
  const key = ARROWS[event.key] ?? event.key;
  const target = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (!target || (event.repeat && !REPEATING.includes(key))) return;
  event.preventDefault();
  if (target.matches("input")) target.select();
  else target.click();
}
