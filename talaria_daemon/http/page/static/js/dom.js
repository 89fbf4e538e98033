// Builds elements. Strings only ever become text nodes, so memory text cannot become markup.

const present = (children) => children.flat(Infinity).filter((child) => child);

/** `h("p.note", {title: "…", onclick}, child, …)`. Children that are falsy are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

export const fill = (element, ...children) => element.replaceChildren(...present(children));

/** A button whose key is shown on it, and which `keys.js` presses. It ignores presses while busy. */
export function button(label, action, { key, tone = "plain", disabled = false } = {}) {
  let busy = false;
  async function onclick() {
    if (busy) return;
    busy = true;
    try {
      await action();
    } finally {
      busy = false;
    }
  }
  return h(
    `button.button.${tone}`,
    { type: "button", onclick, disabled, "aria-keyshortcuts": key },
    label,
    key && kbd(key),
  );
}

export const kbd = (key) => h("kbd", { "aria-hidden": "true" }, key);

export function select(attributes, labels, chosen) {
  const options = Object.entries(labels).map(([value, label]) =>
    h("option", { value, selected: value === chosen }, label),
  );
  return h("select", attributes, options);
}

/** Our own sentences, with what is between backticks set as code. */
export const prose = (text) =>
  text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

export const heading = (title, ...tools) => h("header.heading", h("h1", title), tools);

export const emptyState = (title, ...lines) =>
  h(
    "div.empty",
    h("img", { src: "/ui/icon.svg", alt: "" }),
    h("h2", title),
    lines.map((line) => h("p", prose(line))),
  );

// Long enough to read a sentence and reach for its button.
const TOAST_MS = 8000;
let toastTimer;

export function toast(message, ...buttons) {
  const region = document.getElementById("toast");
  fill(region, message && h("div", h("span", prose(message)), buttons));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(region), TOAST_MS);
}
