// The frame around the views: the workspace, the navigation, and keeping both up to date.

import { call, latestOnly, workspace } from "./api.js";
import { button, fill, h, kbd, select, toast } from "./dom.js";
import { openEditor } from "./editor.js";
import { switchTheme } from "./theme.js";
import { activityView } from "./views/activity.js";
import { memoriesView } from "./views/memories.js";
import { receiptsView } from "./views/receipts.js";
import { reviewView } from "./views/review.js";
import { timelineView } from "./views/timeline.js";
import { number } from "./words.js";

// Each is given its element, and returns the function that loads and draws it.
const VIEWS = new Map([
  ["memories", memoriesView],
  ["review", reviewView],
  ["timeline", timelineView],
  ["activity", activityView],
  ["receipts", receiptsView],
]);

function workspaceNames(items) {
  const twins = Map.groupBy(items, ({ name }) => name);
  const names = items.map((w) => [
    w.workspace_id,
    twins.get(w.name).length > 1 ? w.folder : w.name,
  ]);
  return { ...Object.fromEntries(names), global: "Global" };
}

/** Draws the frame into `app`, and returns what the page's events should call. */
export async function openShell(app, leave) {
  const [main, picker, paused, waiting] = [h("main"), h("div.picker"), h("div"), h("span.count")];
  const askQueue = latestOnly();
  let refresh;

  async function countWaiting() {
    const { total } = await askQueue("review", { limit: 0 });
    fill(waiting, total && number(total));
  }

  async function changed() {
    await refresh();
    countWaiting();
  }

  async function drawWorkspaces() {
    const { items } = await call("workspaces", {}, "global");
    const current = items.find(({ workspace_id }) => workspace_id === workspace.id);
    if (!current) workspace.id = "global";
    async function onchange({ target }) {
      workspace.id = target.value;
      history.replaceState(null, "", location.hash.split("/")[0]);
      await drawWorkspaces();
      await navigate();
    }
    const toggle = () => call(current.paused ? "resume" : "pause").then(drawWorkspaces);
    fill(
      picker,
      h(
        "label.field",
        h("span", "Workspace"),
        select({ onchange, title: current?.folder }, workspaceNames(items), workspace.id),
      ),
      current?.paused && h("p.notice", "Paused: nothing is learned or injected here."),
    );
    fill(
      paused,
      current && button(current.paused ? "Resume here" : "Pause here", toggle, { tone: "quiet" }),
    );
  }

  const links = [...VIEWS.keys()].map((name, index) =>
    h(
      "a",
      { href: `#${name}`, "aria-keyshortcuts": index + 1 },
      name[0].toUpperCase() + name.slice(1),
      name === "review" && waiting,
      kbd(`${index + 1}`),
    ),
  );

  function navigate() {
    const [asked, id] = location.hash.slice(1).split("/");
    const name = VIEWS.has(asked) ? asked : "memories";
    for (const link of links) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
    // A new element each time, so that a late reply draws into one that is no longer shown.
    const root = h(`div.view.${name}`);
    fill(main, root);
    refresh = VIEWS.get(name)(root, changed, id);
    return changed();
  }

  function added() {
    toast("Remembered, as verified.");
    return changed();
  }

  await drawWorkspaces();
  const sidebar = h(
    "aside.sidebar",
    h("div.brand", h("img", { src: "/ui/icon.svg", alt: "" }), "Talaria"),
    picker,
    h("nav", links),
    button("Add a memory", () => openEditor(null, added), { key: "a" }),
    h(
      "div.foot",
      paused,
      button("Light or dark", switchTheme, { tone: "quiet" }),
      button("Sign out", leave, { tone: "quiet" }),
    ),
  );
  fill(app, h("div.shell", sidebar, main));
  return { navigate, reload: () => drawWorkspaces().then(changed) };
}
