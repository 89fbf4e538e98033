// The signed receipts of every workspace.

import { call } from "../api.js";
import { button, emptyState, fill, h, heading } from "../dom.js";
import { shortHash, showStatements } from "../erasure.js";
import { moment } from "../words.js";

const KINDS = {
  "shomei.vector_delete.v1": "Revision erased",
  "shomei.subject_closure.v2": "Workspace erased",
  "shomei.tenant_closure.v1": "Everything erased",
  "shomei.restriction.v1": "Restriction changed",
  "shomei.subject_export.v1": "Subject exported",
};

function line(receipt) {
  const { applied_at, erased_at, exported_at } = receipt.body;
  const at = applied_at ?? erased_at ?? exported_at;
  return h(
    "button.line",
    { type: "button", onclick: () => showStatements([receipt]) },
    h("span.text", KINDS[receipt.schema] ?? receipt.schema),
    at && h("time.muted", moment(at * 1000)),
    h("code", shortHash(receipt)),
  );
}

export function receiptsView(root) {
  let limit = 50;
  function more() {
    limit *= 2;
    return refresh();
  }
  async function refresh() {
    const { receipts } = await call("receipts", { limit });
    const taught = emptyState(
      "No receipts yet",
      "Forgetting a memory only hides it. Purging destroys its keys, and leaves a signed receipt " +
        "here that holds none of its text and that anyone can check.",
    );
    fill(
      root,
      heading("Receipts", h("span.muted", "All workspaces")),
      receipts.length ? h("div.panel", receipts.map(line)) : taught,
      receipts.length === limit && h("div.actions", button("Show earlier", more)),
    );
  }
  return refresh;
}
