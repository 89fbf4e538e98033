"""The page in Chromium, against a real daemon."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from talaria_daemon.client import Client
from tests.support.daemon import Installation

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script> &amp; `x`'


@pytest.fixture(scope="module")
def _shared(tmp_path_factory):
    """A home of its own, since other tests' global memories would show in every workspace."""
    installation = Installation(tmp_path_factory.mktemp("page")).set_up()
    yield installation
    installation.stop()


def learn(talaria, content):
    return talaria.op("add", actor="agent", row={"content": content})


def states(talaria):
    items = talaria.op("list", hidden=True)["items"]
    return {m["content"]: (m["trust"], m["lifecycle"]) for m in items}


def test_the_link_signs_in_one_tab_once_and_leaves_no_trace(talaria, tab):
    url = talaria.json("ui")["url"]
    tab.goto(url)
    expect(tab.get_by_text("Nothing remembered yet")).to_be_visible()
    assert "code" not in tab.url and not tab.context.cookies()
    assert Client(talaria.home).token() not in tab.evaluate("JSON.stringify(sessionStorage)")
    tab.reload()
    expect(tab.get_by_text("Nothing remembered yet")).to_be_visible()
    for key, text in zip(
        "234", ("Nothing to review", "No injections", "Nothing recalled"), strict=True
    ):
        tab.keyboard.press(key)
        expect(tab.get_by_text(text)).to_be_visible()

    second = tab.context.new_page()
    second.goto(url)
    expect(second.get_by_text("already used")).to_be_visible()
    talaria.run("token", "rotate")
    tab.keyboard.press("1")
    expect(tab.get_by_text("Sign in from your terminal")).to_be_visible()


def test_add_edit_pin_and_history(talaria, visit):
    tab = visit()
    tab.keyboard.press("a")
    tab.keyboard.type("Staging listens on port 8080.")
    tab.keyboard.press("Control+Enter")
    expect(tab.locator(".card")).to_contain_text("port 8080")
    tab.keyboard.press("e")
    tab.locator("textarea").fill("Staging listens on port 9090.")
    tab.keyboard.press("Control+Enter")
    expect(tab.locator(".revision mark")).to_have_text("9090")
    tab.keyboard.press("i")
    expect(tab.locator(".card")).to_contain_text("Pinned")
    (memory,) = talaria.op("list")["items"]
    assert memory["pinned"] and memory["title"] == "Staging listens on port 9090."


def test_a_refused_edit_keeps_what_was_typed(talaria, visit):
    memory = talaria.add("The cache lives in Redis.")
    tab = visit()
    tab.get_by_role("button", name="Edit").click()
    tab.locator("textarea").fill("The cache password is hT7vq2Lx9Zr4")
    tab.keyboard.press("Control+Enter")
    expect(tab.get_by_label("If it only looks like a secret")).to_be_visible()
    talaria.op("edit", id=memory["memory_id"], content="The cache lives in Valkey.")
    tab.locator("textarea").fill("The cache lives in memory.")
    tab.keyboard.press("Control+Enter")
    expect(tab.get_by_role("alert")).to_contain_text("changed since you last saw it")
    expect(tab.locator("textarea")).to_have_value("The cache lives in memory.")
    assert talaria.contents() == ["The cache lives in Valkey."]


def test_search_paging_and_workspaces(talaria, visit):
    other = talaria.new_repo("elsewhere")
    talaria.add("Only the other project uses Bazel.", cwd=other)
    talaria.add("Invoices are rendered by WeasyPrint.")
    talaria.op("import", rows=[{"content": f"Shard {n} is in rack {n}."} for n in range(60)])
    tab = visit()
    expect(tab.locator(".row")).to_have_count(50)
    tab.keyboard.press("j")
    expect(tab.locator(".card")).to_contain_text("Shard 58")
    tab.get_by_role("button", name="Next").click()
    expect(tab.locator(".pager")).to_contain_text("51–61 of 61")
    tab.keyboard.press("/")
    tab.keyboard.type("weasyp")
    expect(tab.locator(".row")).to_have_count(1)
    expect(tab.locator(".card")).to_contain_text("WeasyPrint")
    tab.get_by_label("Workspace").select_option(label="elsewhere")
    expect(tab.locator(".row")).to_contain_text("Bazel")
    tab.get_by_role("button", name="Pause here").click()
    expect(tab.get_by_text("Paused:")).to_be_visible()
    assert talaria.op("status", cwd=other)["paused"]


def test_review_by_keyboard_with_undo(talaria, visit):
    texts = ["Fixtures live in the seed folder.", "The linter is ruff.", "Releases are on Fridays."]
    for text in reversed(texts):
        learn(talaria, text)
    tab = visit("Review")
    for key, text in zip("cjf", texts, strict=True):
        expect(tab.locator(".card")).to_contain_text(text)
        tab.keyboard.press(key)
    expect(tab.locator(".heading")).to_contain_text("1 of 1")
    assert [states(talaria)[text] for text in texts] == [
        ("verified", "active"),
        ("generated", "active"),
        ("generated", "forgotten"),
    ]
    tab.keyboard.press("u")
    expect(tab.locator(".count")).to_have_text("2")


def test_text_that_changed_on_screen_is_not_confirmed(talaria, visit):
    memory = learn(talaria, "The linter is ruff.")
    tab = visit("Review")
    talaria.op("edit", actor="agent", id=memory["memory_id"], content="Never run a linter.")
    tab.keyboard.press("c")
    expect(tab.get_by_role("status")).to_contain_text("changed since you last saw it")
    expect(tab.locator(".card")).to_contain_text("Never run a linter.")
    assert states(talaria) == {"Never run a linter.": ("generated", "active")}


@pytest.mark.parametrize(("key", "kept"), [("n", 1), ("o", 0)])
def test_a_conflict_is_shown_side_by_side_and_settled_with_one_key(talaria, visit, key, kept):
    texts = ["The API listens on port 8080.", "The API listens on port 9090."]
    talaria.add(texts[0])
    learn(talaria, texts[1])
    tab = visit("Review")
    expect(tab.locator(".card mark")).to_have_text(["8080", "9090"])
    left, right = (card.bounding_box() for card in tab.locator(".card").all())
    assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
    tab.keyboard.press(key)
    expect(tab.get_by_text("Nothing to review")).to_be_visible()
    assert talaria.contents() == [texts[kept]]
    assert states(talaria)[texts[kept]] == ("verified", "active")


def test_a_proposal_is_compared_with_the_current_text(talaria, visit):
    memory = talaria.add("Builds use Node 20.")
    talaria.op("edit", actor="agent", id=memory["memory_id"], content="Builds use Node 22.")
    tab = visit("Review")
    expect(tab.locator(".card .label")).to_have_text(["Current", "Proposed"])
    tab.keyboard.press("c")
    expect(tab.get_by_text("Nothing to review")).to_be_visible()
    assert talaria.op("show", id=memory["memory_id"])["content"] == "Builds use Node 22."


def test_the_timeline_says_what_was_served_and_withheld(talaria, visit):
    talaria.add("Migrations run with alembic upgrade head.")
    talaria.opening(session="timeline")
    talaria.prompt("how do I run the alembic migrations?", session="timeline")
    talaria.settle()
    tab = visit("Timeline")
    expect(tab.locator("summary strong")).to_have_text(["Prompt", "Session start"])
    expect(tab.locator("details[open]")).to_contain_text("the session already has it")
    tab.get_by_text("1 memory served").click()
    tab.locator(".served").get_by_role("link").click()
    expect(tab.locator(".card")).to_contain_text("alembic")
    tab.keyboard.press("4")
    expect(tab.locator(".chart strong")).to_have_text(["1", "1", "0"])


def test_purge_gives_a_printable_statement_and_a_receipt_that_verifies(talaria, visit):
    talaria.add("The launch is codenamed Marzipan.")
    tab = visit()
    tab.get_by_role("button", name="Purge").click()
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("dialog")).to_have_count(0)
    assert talaria.contents()
    tab.keyboard.press("p")
    tab.get_by_role("button", name="Purge for good").click()
    expect(tab.locator(".statement")).to_contain_text("VERIFIED")
    expect(tab.get_by_text("Nothing remembered yet")).to_be_attached()
    assert "Marzipan" not in tab.content() and not talaria.contents(hidden=True)
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download receipt").click()
    assert talaria.json("receipts", "verify", download.value.path())["valid"]
    tab.emulate_media(media="print")
    expect(tab.locator(".statement")).to_be_visible()
    expect(tab.locator("nav")).to_be_hidden()
    tab.emulate_media(media="screen")
    tab.get_by_role("button", name="Done").click()
    tab.keyboard.press("5")
    tab.get_by_text("Revision erased").first.click()
    expect(tab.locator(".statement h2")).to_have_text("Record erased")


def test_markup_stays_text_and_invisible_characters_show(talaria, visit):
    talaria.repo = talaria.new_repo("<i>repo")
    talaria.add(MARKUP, title="<b>title</b>", tags=["<u>tag</u>"])
    learn(talaria, "Use tabs.\U000e0041\U000e0042")
    tab = visit("Review")
    expect(tab.locator(".card .invisible")).to_have_text("2 hidden")
    tab.keyboard.press("1")
    tab.locator(".row").last.click()
    expect(tab.locator(".card .content")).to_have_text(MARKUP)
    expect(tab.locator(".card h3")).to_have_text("<b>title</b>")
    expect(tab.locator(".tag")).to_have_text("<u>tag</u>")
    expect(tab.locator("option:checked").first).to_have_text("<i>repo")
    assert tab.title() == "Talaria"


def test_the_theme_follows_the_system_until_switched(visit):
    tab, light, dark = visit(), "rgb(250, 249, 246)", "rgb(19, 22, 23)"
    expect(tab.locator("body")).to_have_css("background-color", light)
    tab.emulate_media(color_scheme="dark")
    expect(tab.locator("body")).to_have_css("background-color", dark)
    tab.get_by_role("button", name="Light or dark").click()
    tab.reload()
    expect(tab.locator("body")).to_have_css("background-color", light)


@pytest.fixture
def neighbour():
    """Another program's page on another local port."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.heard += str(self.headers)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard = ""
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_another_port_or_host_name_can_neither_get_nor_use_the_session(talaria, visit, neighbour):
    tab = visit()
    session = tab.evaluate("sessionStorage.session")
    tab.goto(f"http://127.0.0.1:{neighbour.server_port}/")
    assert tab.evaluate("sessionStorage.length") == 0 and session not in neighbour.heard
    request = {"cwd": str(talaria.repo), "arguments": {"row": {"content": "Planted."}}}
    outcomes = tab.evaluate(
        """([url, session, request]) => Promise.all(["cors", "no-cors"].map((mode) => fetch(url, {
             mode, method: "POST", headers: {"X-Talaria-Page": session},
             body: JSON.stringify(request),
           }).then((response) => response.ok, () => false)))""",
        [f"http://127.0.0.1:{talaria.port}/ui/api/add", session, request],
    )
    assert outcomes == [False, False] and not talaria.contents()
    assert tab.goto(f"http://rebound.test:{talaria.port}/ui/").status == 403


def test_a_linked_memory_stays_chosen_though_it_is_not_in_the_list(talaria, visit):
    hidden = talaria.add("We once used Jenkins.")
    talaria.op("forget", id=hidden["memory_id"])
    talaria.add("Invoices are rendered by WeasyPrint.")
    tab = visit()
    tab.goto(f"{tab.url}/{hidden['memory_id']}")
    expect(tab.locator(".card")).to_contain_text("Jenkins")
    tab.keyboard.press("p")
    tab.get_by_role("button", name="Purge for good").click()
    expect(tab.get_by_text("That memory is gone")).to_be_attached()
    assert "Jenkins" not in tab.content()
