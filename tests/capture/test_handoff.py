"""The note that answers "where was I?"."""

import pytest

from tests.support.daemon import git
from tests.support.sessions import Session

GOAL = "Implement CSV export"
REPLY = """The exporter now writes the header and the rows.

**Next steps**
1. Quote fields that hold commas. Use the csv module.
2. Add a download button"""


def on_branch(talaria, name="export"):
    git(talaria.repo, "switch", "-qC", name)


@pytest.mark.parametrize(("first", "second"), [("codex", "claude"), ("claude", "codex")])
def test_a_new_session_on_the_branch_is_handed_the_note_once(talaria, first, second):
    on_branch(talaria)
    earlier = Session(talaria, first)
    earlier.turn(GOAL, REPLY)
    earlier.turn("thanks", "You're welcome!")
    (note,) = talaria.json("handoff")["items"]
    assert note["goal"] == GOAL and note["conclusion"] == REPLY.partition("\n")[0]
    assert "csv module" in note["pending"] and "download button" in note["pending"]
    assert talaria.contents() == []

    session = Session(talaria, second)
    context = session.turn("add a test for empty reports", "I added one, and it passes.")
    assert GOAL in context and 'trust="unconfirmed"' in context and note["at"][:4] in context
    assert "<handoff" not in session.turn("now run the linter please")
    assert [n["goal"] for n in talaria.op("handoff")["items"]] == ["add a test for empty reports"]


def test_the_default_branch_gets_it_only_on_request(talaria):
    Session(talaria).turn(GOAL, REPLY)
    assert not talaria.prompt("hello")
    assert GOAL in Session(talaria).turn("Where was I?")
    assert GOAL in talaria.prompt("ok, let's continue")
    on_branch(talaria)
    assert not talaria.prompt("continue")


def test_the_note_follows_an_agent_that_makes_a_branch(talaria):
    session = Session(talaria)
    session.prompt(GOAL)
    on_branch(talaria)
    session.stop(REPLY).turn("also export the totals row", "The totals row is exported too.")
    notes = {note["branch"]: note for note in talaria.op("handoff", every_branch=True)["items"]}
    assert notes["export"]["goal"] == GOAL and "totals" in notes["export"]["conclusion"]
    assert "totals" not in str(notes["main"])


def test_a_request_that_was_never_answered_is_pending(talaria):
    on_branch(talaria)
    session = Session(talaria)
    session.turn(GOAL, REPLY)
    session.prompt("also export the totals row")
    talaria.settle()
    assert "No answer yet to: also export the totals row" in talaria.prompt("hi")


def test_it_can_be_cleared_and_it_expires(talaria):
    on_branch(talaria)
    Session(talaria, days_ago=15).say(GOAL).reply(REPLY).end()
    assert "No handoff note" in talaria.run("handoff").stdout
    session = Session(talaria, days_ago=13).say(GOAL).reply(REPLY).end()
    assert GOAL in talaria.run("handoff").stdout
    talaria.run("handoff", "clear")
    session.end()
    assert not talaria.prompt("where was I?")
