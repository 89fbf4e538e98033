"""Times the page in Chromium on a small and a large store: `python -m tests.page.timing`.

Each figure is a median, from the user's act until the result is on the page. Beside it is the
daemon's CPU time for that act, which a busy machine disturbs less. Linux only.
"""

import random
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.page.conftest import OFFLINE
from tests.support.daemon import Installation

RUNS = 7
PARTS = ["billing", "search", "login", "export", "webhook", "ledger", "mailer", "gateway"]
NEEDS = ["retries twice", "needs Redis", "logs to stderr", "deploys nightly", "times out at 30 s"]
# Clicks, or types into, one element, and waits until another has been drawn anew.
ACT = """([target, text, drawn]) => new Promise((done) => {
  const [start, old] = [performance.now(), document.querySelector(drawn)];
  new MutationObserver((_, observer) => {
    if ([old, null].includes(document.querySelector(drawn))) return;
    observer.disconnect();
    requestAnimationFrame(() => done(performance.now() - start));
  }).observe(document.body, { childList: true, subtree: true });
  const element = document.querySelector(target);
  if (!text) return element.click();
  element.value = text;
  element.dispatchEvent(new Event("input"));
})"""
STEPS = {
    "Open Memories": ("a[href='#memories']", "", ".memories .card"),
    "Next memory": ("[aria-keyshortcuts=j]", "", ".card"),
    "Next page": (".pager button:last-child", "", ".card"),
    "Search": ("input[type=search]", "webhook retries", ".card"),
    "Open Review": ("a[href='#review']", "", ".review .card"),
    "Confirm": ("[aria-keyshortcuts=c]", "", ".card"),
    "Open Timeline": ("a[href='#timeline']", "", ".injection"),
    "Open Activity": ("a[href='#activity']", "", ".chart"),
}


def cpu_ms(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e6


def fill(talaria, size):
    """Half verified and half waiting for review, with 30 injections."""
    pick = random.Random(0).choice
    rows = [{"content": f"The {pick(PARTS)} job {n} {pick(NEEDS)}."} for n in range(size)]
    talaria.op("import", rows=rows[::2], verified=True)
    talaria.op("import", rows=rows[1::2])
    talaria.settle(900)
    for _ in range(30):
        talaria.prompt(f"why is the {pick(PARTS)} job slow?")
    talaria.settle()


def measure(talaria, tab):
    samples, pid = {name: [] for name in STEPS}, talaria.pid
    tab.goto(talaria.json("ui")["url"])
    tab.get_by_role("link", name="Receipts").click()
    for _ in range(RUNS):
        for name, step in STEPS.items():
            before, wall = cpu_ms(pid), tab.evaluate(ACT, list(step))
            time.sleep(0.5)  # The count beside Review is fetched after the view is drawn.
            samples[name].append((wall, cpu_ms(pid) - before))
    for name, pairs in samples.items():
        wall, cpu = map(statistics.median, zip(*pairs, strict=True))
        print(f"  {name:14} {wall:5.0f} ms, daemon CPU {cpu:4.0f} ms", flush=True)


def main():
    for size in (100, 10_000):
        with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
            talaria = Installation(Path(folder))
            try:
                fill(talaria.set_up(), size)
                print(f"{size:,} memories")
                path = shutil.which("chromium")
                browser = playwright.chromium.launch(executable_path=path, args=OFFLINE)
                measure(talaria, browser.new_page())
            finally:
                talaria.stop()


if __name__ == "__main__":
    main()
