// A modal dialog. It leaves the document when it closes, and takes its text with it.

import { h } from "./dom.js";

export function openDialog(label, ...children) {
  const onclose = () => dialog.remove();
  const dialog = h("dialog", { "aria-label": label, onclose }, children);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export const closeDialogs = () => document.querySelectorAll("dialog").forEach(dismiss);

/** `close` alone would remove it a moment later, and a quick next key would be lost. */
export function dismiss(dialog) {
  dialog.close();
  dialog.remove();
}
