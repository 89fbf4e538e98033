// Signs in with the link's code, opens the page, and reports whatever goes wrong.

import { Refusal, isSignedIn, signIn, signOut, workspace } from "./api.js";
import { closeDialogs } from "./dialog.js";
import { emptyState, fill, toast } from "./dom.js";
import { pressShortcut } from "./keys.js";
import { openShell } from "./shell.js";
import { applyTheme } from "./theme.js";

const app = document.getElementById("app");
let shell;

/** Takes every memory off the screen. */
function lock(title, reason) {
  shell = undefined;
  closeDialogs();
  toast("");
  fill(app, emptyState(title, reason, "Run `talaria ui` in a terminal for a new link."));
}

function leave() {
  lock("Signed out", "This tab can no longer read your memories.");
  return signOut();
}

async function route() {
  const link = new URLSearchParams(location.hash.slice(1));
  if (link.has("code")) {
    history.replaceState(null, "", "#memories");
    shell = undefined;
    await signIn(link.get("code")).catch((refusal) => {
      if (!isSignedIn()) throw refusal;
    });
    workspace.id = link.get("workspace");
  }
  closeDialogs();
  shell ??= await openShell(app, leave);
  await shell.navigate();
}

addEventListener("unhandledrejection", (event) => {
  const { reason } = event;
  if (!(reason instanceof Refusal)) return;
  event.preventDefault();
  if (reason.code === "unauthorized") lock("Sign in from your terminal", reason.message);
  else if (!shell) lock("Talaria is not ready", reason.message);
  else toast(reason.message);
});
addEventListener("hashchange", route);
addEventListener("keydown", pressShortcut);
document.addEventListener("visibilitychange", () => {
  if (!document.hidden && !document.querySelector("dialog")) shell?.reload();
});
applyTheme();
route();
