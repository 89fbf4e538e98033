"""Reviewing in a real terminal, and the fading of what goes unused."""

import os
import pty
import select
import subprocess
import sys
import time
from contextlib import contextmanager

from tests.support.daemon import TALARIA
from tests.support.sessions import DAY, Session

RULES = [
    "We always use pnpm in this repo, because npm breaks the lockfile.",
    "Never push directly to the release branch.",
    "We never use floats for money in this codebase.",
    "The staging database is on port 5433.",
    "We always write the docs in British English.",
]
KEYS = "[q]uit"


@contextmanager
def terminal(talaria, *arguments, **env):
    """Gives a function that waits for some output, types an answer and returns what it saw."""
    ours, theirs = pty.openpty()
    ends = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    child = subprocess.Popen([TALARIA, *arguments], cwd=talaria.repo, env=talaria.env | env, **ends)

    def answer(expected, keys=""):
        seen = b""
        while expected.encode() not in seen:
            assert select.select([ours], [], [], 60)[0], seen.decode()
            seen += os.read(ours, 1)
        os.write(ours, keys.encode())
        return seen.decode()

    try:
        yield answer
        assert child.wait(60) == 0
    finally:
        child.kill()
        child.wait()
        os.close(ours)
        os.close(theirs)


def test_each_key_decides_one_memory(talaria):
    session = Session(talaria, "claude")
    for rule in reversed(RULES):
        session.say(rule)
    session.end()
    with terminal(talaria, "review", EDITOR="echo Use merge requests. >") as answer:
        card = answer(KEYS, "\x1b[F")  # The End key, which is not "f".
        assert f"claude on {time.strftime('%F', time.gmtime())}" in card
        assert "Quote:" in card and RULES[0] in card
        for key in "cef":
            answer(KEYS, key)
        answer(KEYS, "p")
        answer("[y/N]", "y\n")
        assert "Erased" in answer(KEYS, "s")
        answer("the last one")
    items = talaria.op("list", hidden=True)["items"]
    assert {m["content"]: (m["trust"], m["lifecycle"]) for m in items} == {
        RULES[0]: ("verified", "active"),
        "Use merge requests.": ("verified", "active"),
        RULES[2]: ("generated", "forgotten"),
        RULES[4]: ("generated", "active"),
    }


def test_setup_ends_with_a_backfill_and_the_best_candidates(install):
    talaria = install()
    Session(talaria, days_ago=9).say(RULES[0])
    Session(talaria, days_ago=8).say(RULES[0]).say(RULES[1])
    with terminal(talaria, "setup", "--agent", "codex") as answer:
        answer("Make these edits?", "\n")
        answer("Record your approval of these?", "y\n")
        answer("Learn from your 2 past sessions", "\n")
        assert RULES[0] in answer(KEYS, "c")
        assert RULES[1] in answer(KEYS, "q")
        answer("Ready.")
    assert RULES[0] in talaria.opening()


def test_what_goes_unused_fades_and_can_be_pruned(install):
    talaria = install().set_up()
    talaria.add(RULES[0])
    Session(talaria).turn(RULES[1])
    talaria.stop()
    later = (
        f"import runpy, time; now = time.time; time.time = lambda: now() + {100 * DAY};"
        "runpy.run_module('talaria_daemon', run_name='__main__')"
    )
    with subprocess.Popen([sys.executable, "-c", later], env=talaria.env) as daemon:
        try:
            while not talaria.pid:
                assert daemon.poll() is None
                time.sleep(0.02)
            assert [m["reasons"] for m in talaria.json("review")["items"]] == [["unused"]]
            talaria.run("review", "--prune")
            assert talaria.contents() == [RULES[0]]
        finally:
            talaria.stop()
