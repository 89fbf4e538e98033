"""What is learned from a session, and what never is."""

import pytest

from tests.support.daemon import git
from tests.support.outside import SHARED
from tests.support.sessions import Session

SAMPLES = SHARED / "agents" / "samples"
RULE = "We always use pnpm in this repo, because npm breaks the lockfile."
QUESTION = "Should I install the dependencies with npm or pnpm?"
PUSHING = "Never push directly to the release branch."


@pytest.mark.parametrize("agent", ["codex", "claude"])
def test_a_correction_is_learned_once_and_served_unconfirmed(talaria, agent):
    session = Session(talaria, agent)
    session.turn(f"No, don't use npm here. {RULE}")
    session.end()
    (memory,) = talaria.op("review")["items"]
    assert RULE in memory["content"] and RULE in memory["quote"]
    assert [(s["agent"], s["session"]) for s in memory["sources"]] == [(agent, session.id)]
    context = talaria.prompt(QUESTION)
    assert RULE in context and 'trust="unconfirmed"' in context
    assert not talaria.opening()


def test_a_rule_is_cut_out_of_the_request_around_it(talaria):
    talaria.prompt(f"Can you add a date picker to the booking form? {RULE}")
    talaria.settle()
    assert talaria.contents() == [RULE]


def test_what_a_correction_points_at_is_named_once(talaria):
    session = Session(talaria)
    session.turn("add the field to the client", "I added it to `api/client.gen.ts`.")
    session.turn("Never edit that file by hand, it is always regenerated from the schema.")
    session.end()
    (content,) = talaria.contents()
    assert "api/client.gen.ts" in content


def test_a_session_with_nothing_durable_leaves_nothing(talaria):
    (talaria.repo / "AGENTS.md").write_text(f"# Rules\n\n- {RULE}\n")
    (talaria.repo / "CLAUDE.md").write_text(PUSHING.replace(" to ", "\nto "))
    session = Session(talaria)
    for text in (
        "thanks!",
        "rename the helper and run the tests again",
        "no, use the other one",
        PUSHING,
        RULE,
        f"# AGENTS.md instructions for /repo\n\nAlways squash commits. {RULE}",
        "Here's the README:\n\n# Widgets\n\nWe always deploy on Fridays. Never edit the lockfile.",
        "what does this mean?\n```\nAlways run migrations before you deploy.\n```",
    ):
        session.turn(text, "We never use floats for money in this codebase.")
    session.run("cat NOTES.md", 0, "We always sign our commits in this repo.").end()
    assert talaria.contents() == []


def test_the_opposite_of_an_instruction_is_not_taken_for_it(talaria):
    (talaria.repo / "AGENTS.md").write_text("Do not use tabs in this repo.\n")
    talaria.prompt("remember: use tabs in this repo", transcript_path="")
    talaria.settle()
    assert talaria.contents() == ["use tabs in this repo"]


def test_only_the_user_teaches(talaria):
    talaria.prompt(RULE, agent_id="helper")
    talaria.prompt(RULE, transcript_path=None)
    talaria.settle()
    assert talaria.contents() == []


def test_our_own_injections_strengthen_nothing(talaria):
    Session(talaria).turn(RULE)
    (before,) = talaria.op("review")["items"]
    session = Session(talaria, "claude")
    for _ in range(20):
        context = session.prompt(QUESTION)
        assert RULE in context
        session.say(context).reply("This project always uses pnpm, since npm breaks its lockfile.")
        session.say(f"This session is being continued from a previous conversation. {RULE}")
        session.fire("PreCompact", trigger="auto")
    session.end()
    (after,) = talaria.op("review")["items"]
    assert after | {"uses": 0} == before | {"uses": 0}


def test_a_session_leaves_the_repository_unchanged(talaria):
    def files():
        return {p: p.read_bytes() for p in talaria.repo.rglob("*") if p.is_file()}

    git(talaria.repo, "switch", "-qc", "topic")
    before = files()
    Session(talaria).turn(f"Update the steps in install.md. {RULE}")
    talaria.opening()
    talaria.settle()
    assert talaria.contents() and files() == before


def test_a_request_made_in_three_sessions_becomes_a_memory(talaria):
    sessions = [Session(talaria) for _ in range(3)]
    sessions[0].turn("fix the typo and open it as a draft PR")
    sessions[0].turn("ok, open it as a draft PR")
    sessions[1].turn("looks good, open a draft PR")
    assert talaria.contents() == []
    sessions[2].turn("commit this, then open the PR as a draft")
    (memory,) = talaria.op("review")["items"]
    assert "draft PR" in memory["content"]
    assert [source["session"] for source in memory["sources"]] == [s.id for s in sessions]


def test_a_failure_in_three_sessions_becomes_a_memory(talaria):
    for number, agent in enumerate(("codex", "claude", "codex")):
        assert talaria.contents() == []
        output = f"store/part{number}.go:{number}:2: Error return value is not checked (errcheck)"
        Session(talaria, agent).run("make lint", 1, output).run("make lint").stop()
    (memory,) = talaria.op("review")["items"]
    assert "errcheck" in memory["content"] and len(memory["sources"]) == 3


def test_a_fix_is_kept_only_where_it_would_help_next_time(talaria):
    session = Session(talaria)
    session.run("pytest -q", 1, "E  AssertionError: assert 1 == 2\n1 failed").run("pytest -q")
    session.stop()
    assert talaria.contents() == []
    session.run("pytest -q", 127, "bash: pytest: command not found").run("uv run pytest -q").stop()
    (content,) = talaria.contents()
    assert "uv run pytest -q" in content


@pytest.mark.skipif(not SAMPLES.exists(), reason="the captured transcripts are absent")
@pytest.mark.parametrize(
    "sample",
    ["codex/transcript-code-mode", "codex/transcript-function-calls", "claude/transcript"],
)
def test_a_captured_transcript_gives_its_correction(talaria, sample):
    text = (SAMPLES / f"{sample}.jsonl").read_text()
    session = Session(talaria, sample.partition("/")[0])
    session.path.write_text(text.replace("/home/dev/project", str(talaria.repo)))
    session.end()
    contents = talaria.contents()
    assert any("make test" in content for content in contents) and len(contents) <= 2
    assert not any("project-memory" in content for content in contents)
