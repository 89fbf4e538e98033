"""Transcripts are caught up with, backfilled and never learned from twice."""

import json
import os
import time
from pathlib import Path

import pytest

from tests.support.sessions import DAY, Session

RULE = "We always use pnpm in this repo, because npm breaks the lockfile."
PUSHING = "Never push directly to the release branch."
MONEY = "We never use floats for money in this codebase."
# Raise it to 1000 to try the case at full size.
MEGABYTES = int(os.environ.get("TALARIA_TEST_TRANSCRIPT_MB", "100"))


def sources(talaria):
    return {m["content"]: len(m["sources"]) for m in talaria.op("review")["items"]}


def test_a_killed_session_is_learned_at_the_next_start(talaria):
    session = Session(talaria, "claude")
    session.turn("what does the build script do?")
    session.say(RULE)
    for _ in range(2):
        talaria.opening()
        talaria.settle()
        assert sources(talaria) == {RULE: 1}


def test_a_session_that_ran_while_the_daemon_was_down_is_learned(install):
    talaria = install()
    Session(talaria, days_ago=9).say(PUSHING)
    talaria.set_up().stop()
    Session(talaria).say("hello").reply("Hello.").say(RULE)
    talaria.start().settle()
    assert sources(talaria) == {RULE: 1}  # What came before the set-up waits for a backfill.


@pytest.mark.parametrize("event", ["Stop", "PreCompact", "SessionEnd"])
def test_each_closing_event_has_the_transcript_read(talaria, event):
    Session(talaria).say(RULE).fire(event)
    talaria.settle()
    assert talaria.contents() == [RULE]


def test_a_file_outside_the_agents_folders_is_not_read(talaria, tmp_path):
    session = Session(talaria).say(RULE)
    outside = session.path.rename(tmp_path / session.path.name)
    session.path.symlink_to(outside)
    session.fire("Stop", transcript_path=str(outside))
    session.end()
    assert talaria.contents() == []


def test_a_huge_torn_and_rewritten_transcript(talaria):
    session = Session(talaria).say(RULE)
    talaria.prompt(MONEY, cwd=talaria.new_repo())  # Loads the models.
    session.end()
    before = peak_megabytes(talaria.pid)
    start = session.path.stat().st_size
    session.run("cat big.log", 0, "line of output\n" * 4000)
    line = session.path.read_bytes()[start:]
    with session.path.open("ab") as file:
        file.writelines(line for _ in range((MEGABYTES - 50) * 10**6 // len(line)))
        file.writelines([b'{"type": "x", "payload": "', *[b"x" * 10**6] * 50, b'"}\n'])
    session.say(PUSHING).say(MONEY)
    with session.path.open("rb+") as file:
        torn = file.seek(-40, os.SEEK_END)
        tail = file.read()
        file.truncate(torn)
    session.end()
    assert sources(talaria) == {RULE: 1, PUSHING: 1}
    assert peak_megabytes(talaria.pid) - before < 40

    with session.path.open("ab") as file:
        file.write(tail)
    session.end()
    with session.path.open("rb") as file:
        kept = [line for line in file if b"UserMessage" in line or b"session_meta" in line]
    session.path.write_text("".join(json.dumps(json.loads(k), indent=None) + " \n" for k in kept))
    session.say("Always sign your commits in this repo.").end()
    assert sorted(sources(talaria).values()) == [1, 1, 1, 1]


def peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status")
    if not status.exists():
        pytest.skip("this system does not report a peak of resident memory")
    return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024


def test_backfill_has_a_dry_run_progress_and_true_dates(install):
    talaria = install()
    other = talaria.new_repo()
    Session(talaria, days_ago=40).say(RULE).reply("Noted.")
    Session(talaria, "claude", cwd=other, days_ago=30).say(PUSHING)
    for days in (25, 24, 23):
        Session(talaria, days_ago=days).say("looks good, open a draft PR")

    assert len(talaria.json("backfill", "--dry-run", "--all")["learned"]) == 3
    assert talaria.contents() == [] and len(talaria.op("workspaces")["items"]) == 1
    done = talaria.run("backfill")
    assert "5 of 5 transcripts" in done.stderr and "learned 2 memories" in done.stdout
    (memory,) = (m for m in talaria.op("list")["items"] if m["content"] == RULE)
    assert memory["created_at"][:10] == time.strftime("%F", time.gmtime(time.time() - 40 * DAY))
    assert talaria.json("backfill", "--all")["learned"] == [PUSHING]
    assert talaria.contents(cwd=other) == [PUSHING]


def test_backfill_keeps_its_place_in_every_session_and_the_last_handoff(install):
    talaria = install()
    for number in range(25):
        Session(talaria, days_ago=3 - number / 10).say(f"why does test {number} fail on arm?")
    assert talaria.json("backfill")["sessions"] == 25
    assert talaria.json("backfill")["sessions"] == 0
    assert [note["goal"] for note in talaria.op("handoff", every_branch=True)["items"]] == [
        "why does test 24 fail on arm?"
    ]


def test_a_pause_holds_for_hooks_catch_up_and_backfill(talaria):
    talaria.add("The staging database listens on port 5433.")
    talaria.run("workspace", "pause")
    session = Session(talaria)
    assert not session.turn(f"Which port does the staging database listen on? {RULE}")
    session.turn(f"remember: {PUSHING}")
    Session(talaria, "claude").say(MONEY)
    assert not talaria.opening()
    talaria.run("backfill", code=3)
    talaria.run("backfill", "--all")
    talaria.run("workspace", "resume")
    session.end()
    talaria.run("backfill")
    assert len(talaria.contents()) == 1 and not talaria.op("handoff")["items"]


def test_a_session_that_moves_teaches_each_workspace_its_own(talaria):
    session, other = Session(talaria, "claude").say(RULE), talaria.new_repo()
    session.cwd = other
    session.say(PUSHING).end()
    assert (talaria.contents(), talaria.contents(cwd=other)) == ([RULE], [PUSHING])
    assert [note["goal"] for note in talaria.op("handoff", cwd=other)["items"]] == [PUSHING]
