"""The keyring, model, scanner, clock, locale and installation change or fail."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from shomei_engine.errors import Unavailable
from shomei_engine.retrieval.model import TOKENIZER, WEIGHTS, cached_model
from tests.stress import rig
from tests.support.daemon import context_of
from tests.support.examiner import Examiner

FACT = "Invoices are rendered by the ledgerbird service."
YEAR = 365 * 86400
KEYRING = {
    "TALARIA_KEY_CUSTODY": "keyring",
    "PYTHON_KEYRING_BACKEND": "tests.stress.file_keyring.Keyring",
    "PYTHONPATH": str(rig.REPOSITORY),
    "DBUS_SESSION_BUS_ADDRESS": "never dialled",
}
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def found(talaria, query):
    return [item["content"] for item in talaria.op("search", query=query)["items"]]


@linux_only
def test_a_locked_or_hanging_keyring_is_named_and_the_daemon_recovers_unaided(install):
    talaria = install(**KEYRING)
    with rig.running(talaria):
        talaria.add(FACT)
    for mood in ("locked", "hanging"):
        (talaria.user_home / mood).touch()
        twists = "constant=KEYRING_SECONDS:0.05", "constant=_REOPEN_SECONDS:0"
        with rig.running(talaria, *twists) as daemon:
            for _ in range(12):
                assert "Unlock it" in daemon.status()["reason"]
            assert rig.usage(talaria)["threads"] < 10
            (talaria.user_home / mood).unlink()
            rig.wait_for(lambda: daemon.status()["ready"])
            assert talaria.contents() == [FACT]
    assert not (talaria.home.state / "keys" / "root.key").exists()


def test_a_daemon_that_a_bare_hook_starts_finds_the_same_keyring(install):
    talaria = install(**KEYRING).set_up()
    talaria.add(FACT)
    talaria.stop()
    talaria.opening()  # On a busy machine this one may run out of time.
    assert rig.wait_for(lambda: rig.status(talaria))["reason"] is None
    assert FACT in talaria.opening()


def test_a_damaged_model_leaves_keywords_and_another_model_is_noticed(install, tmp_path):
    model = Path(shutil.copytree(cached_model(), tmp_path / "model"))
    weights = (model / WEIGHTS).read_bytes()
    talaria = install(TALARIA_MODEL_DIR=str(model))

    def versions():
        return {v for (v,) in rig.sql(talaria, "SELECT version FROM derivatives")}

    with rig.running(talaria):
        talaria.add(FACT)
    (first,) = versions()

    (model / WEIGHTS).write_bytes(weights[: len(weights) // 2])
    with rig.running(talaria) as daemon:
        assert daemon.status()["ready"]
        assert str(model) in daemon.status()["degraded_reason"]
        talaria.add("Parcels are weighed twice.")
        assert found(talaria, "ledgerbird")[0] == FACT

    # The same weights behind another vocabulary: the same dimension, and unrelated vectors.
    (model / WEIGHTS).write_bytes(weights)
    words = (model / TOKENIZER).read_text("utf-8").replace('"service":', '"swapped":')
    (model / TOKENIZER).write_text(words, "utf-8")
    with rig.running(talaria):
        assert found(talaria, "ledgerbird")[0] == FACT
        talaria.settle()
        (second,) = versions()
        assert second != first
        assert found(talaria, "who renders an invoice")[0] == FACT


def test_a_failing_scanner_stores_nothing_and_a_transcript_makes_up_for_it(install):
    talaria, said = install(), "The standby region is called bramble."
    with rig.running(talaria, "scanner", "constant=_FIRST_RETRY_SECONDS:0.05") as daemon:
        rig.watch_transcripts(talaria)
        talaria.add(FACT)
        (talaria.home.state / "scanner").touch()
        with pytest.raises(Unavailable, match="scanner"):
            talaria.add(said)
        assert "scanner" in daemon.status()["reason"]
        told = rig.hook(talaria, "user-prompt-submit", prompt=f"remember: {said}")
        assert "did not remember" in told["systemMessage"]
        path = rig.say_in_transcript(talaria, f"remember: {said}")
        rig.hook(talaria, "stop", transcript_path=str(path))
        rig.wait_for(lambda: "jobs failed" in talaria.home.log.read_text())
        assert FACT in context_of(rig.hook(talaria, "session-start", "next"))
        assert not Examiner(talaria.home.state).find("bramble")
        (talaria.home.state / "scanner").unlink()
        talaria.settle()
        assert talaria.contents() == [said, FACT]


def test_new_scanner_rules_quarantine_what_they_catch(install):
    talaria, risky = install(), "The door opens for quokka77 alone."
    with rig.running(talaria):
        talaria.add(FACT)
        talaria.add(risky)
        restricted = talaria.add("Ask for quokka78 at the desk.")["memory_id"]
        talaria.op("restrict", id=restricted)
        edited = talaria.add("The gate opens for quokka79.")["memory_id"]
        talaria.op("edit", id=edited, content="The gate opens by badge.")
    with rig.running(talaria, "new_rules=quokka[0-9]+"):
        talaria.settle()
        talaria.op("lift", id=restricted)
        assert talaria.contents() == ["The gate opens by badge.", FACT]
        seen = [talaria.op("list", hidden=True), talaria.op("review"), talaria.op("export")]
        seen += [talaria.op("explain", id=edited), rig.hook(talaria, "session-start")]
        seen += [rig.hook(talaria, "user-prompt-submit", prompt="who does the door open for?")]
        assert "quokka" not in str(seen)
        assert talaria.op("review")["total"] == 2


def test_a_clock_that_jumps_and_comes_back_stops_nothing(install):
    talaria = install()

    def set_clock(offset):
        (talaria.root / "clock").write_text(str(offset))
        os.replace(talaria.root / "clock", talaria.home.state / "clock")

    def learns(text, session):
        rig.say_in_transcript(talaria, f"remember: {text}", session)
        rig.hook(talaria, "session-start")
        talaria.settle()
        return text in talaria.contents()

    def goal_after(prompt, session):
        rig.hook(talaria, "user-prompt-submit", session, prompt=prompt)
        return talaria.op("handoff")["items"][0]["goal"]

    with rig.running(talaria, "clock"):
        assert not talaria.contents()
        for number, offset in enumerate((5 * YEAR, -5 * YEAR)):
            set_clock(offset)
            talaria.op("watch", agent="claude", folder=None)
            rig.watch_transcripts(talaria)
            talaria.op("pause")
            talaria.op("resume")
            talaria.op("purge-workspace")
            talaria.op("purge", id=talaria.add("Soon gone.")["memory_id"])
            talaria.add(FACT)
            goal_after("Move the billing job to the new queue", f"then{number}")
            talaria.settle()
            set_clock(0)
            assert FACT in context_of(rig.hook(talaria, "session-start", "new"))
            assert learns(f"Floor {number} has the only printer.", f"file{number}")
            goal = "Write the release notes for the spring version"
            assert goal_after(goal, f"now{number}") == goal
    assert "ERROR" not in talaria.home.log.read_text()


def test_a_daemon_under_an_ascii_locale_serves_a_folder_with_any_name(install):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    talaria, text = install(**ascii_only), "部署在周二进行 🚀 café"
    talaria.repo = talaria.new_repo("项目 é")
    talaria.run("add", text)
    assert text in context_of(rig.hook(talaria, "session-start"))
    assert text in talaria.run("list").stdout
    assert text in talaria.run("list", env={"LC_ALL": "C.UTF-8"}).stdout


def test_an_upgrade_under_a_running_daemon_hands_over_once(install, tmp_path):
    copy = tmp_path / "package"
    for name in ("talaria_daemon", "shomei_engine", "hooks", "config"):
        shutil.copytree(rig.REPOSITORY / name, copy / name)
    talaria = install(PYTHONPATH=str(copy)).set_up()
    talaria.add(FACT)
    old, entries = talaria.op("status"), (talaria.user_home / ".codex/hooks.json").read_bytes()

    with (copy / "talaria_daemon/__init__.py").open("a") as file:
        file.write('__version__ = "99.0.0"\n')
    with (copy / "hooks/talaria_hook.py").open("a") as file:
        file.write("# The new one.\n")
    command = ["/bin/sh", "-c", talaria.hook_command("SessionStart")]
    event = b'{"session_id": "s", "cwd": "/"}'
    hooks = [subprocess.Popen(command, stdin=subprocess.PIPE, env={}) for _ in range(4)]
    for hook in hooks:
        hook.stdin.write(event)
        hook.stdin.close()
    assert talaria.json("list")["total"] == 1
    assert [hook.wait() for hook in hooks] == [0] * 4

    # This process is now an older client, and is simply served.
    assert talaria.op("status")["version"] == "99.0.0"
    assert FACT in talaria.opening()
    assert talaria.pid != old["pid"]
    assert talaria.home.log.read_text().count("started as process") == 2
    assert (talaria.user_home / ".codex/hooks.json").read_bytes() == entries
    assert "The new one." in (talaria.home.run / "talaria_hook.py").read_text()
