// Light or dark: the system's choice, until the user makes their own.

const root = document.documentElement;

export function applyTheme() {
  root.dataset.theme = localStorage.getItem("theme") ?? "system";
}

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const opposite = system === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme === opposite ? "system" : opposite);
  applyTheme();
}
