import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

# Nothing but loopback resolves. `rebound.test` plays a site whose name now points at this machine.
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


# Playwright keeps an event loop running, which must be gone before other modules' tests start one.
@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not path:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=OFFLINE)
        yield browser
        browser.close()


@pytest.fixture
def tab(browser):
    """A tab in a fresh profile. A script error or a breach of the policy fails the test."""
    context, faults = browser.new_context(), []
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
    yield page
    context.close()
    assert not faults


@pytest.fixture
def visit(talaria, tab):
    """Signs the tab in with a new link, and goes to a view."""

    def go(view="Memories"):
        tab.goto(talaria.json("ui")["url"])
        tab.get_by_role("navigation").get_by_text(view).click()
        expect(tab.get_by_role("heading", name=view, exact=True)).to_be_visible()
        return tab

    return go
