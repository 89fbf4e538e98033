"""The hook when things are not as they should be."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

FACT = "Releases are cut on Thursdays."


def test_twenty_cold_hooks_start_one_daemon(install):
    talaria = install(home_name="o'brien café/" + "long " * 25).set_up()
    talaria.add(FACT)
    talaria.stop()
    talaria.home.log.write_text("")
    with ThreadPoolExecutor(20) as pool:
        outputs = list(pool.map(lambda _: talaria.hook("SessionStart"), range(20)))
    # On a machine too busy to start it within the deadline, a hook says so instead.
    assert all(FACT in str(output) or "in time" in output["systemMessage"] for output in outputs)
    assert talaria.json("daemon", "start")["port"] == talaria.port
    assert FACT in talaria.opening()
    assert talaria.home.log.read_text().count("started as process") == 1


def test_a_suspended_daemon_or_a_deleted_script_blocks_nothing(install):
    talaria = install().set_up()
    talaria.add(FACT)
    os.kill(talaria.pid, signal.SIGSTOP)
    with ThreadPoolExecutor() as pool:
        pool.submit(talaria.opening, session="never heard")
        names = ("SessionStart", "UserPromptSubmit", "PreCompact", "SessionEnd")
        outputs = list(pool.map(lambda name: talaria.hook(name, session="s", prompt="hi"), names))
    os.kill(talaria.pid, signal.SIGCONT)
    assert [list(output) for output in outputs if output] == [["systemMessage"]]
    talaria.settle()
    assert FACT in talaria.prompt("when are releases cut?", session="never heard")
    (talaria.home.run / "talaria_hook.py").unlink()
    assert talaria.hook("UserPromptSubmit", prompt="hi") == {}
    assert "script is missing" in talaria.run("doctor", code=6).stdout


def test_a_session_that_is_resumed_after_a_restart_gets_only_what_is_new(install):
    talaria = install().set_up()
    talaria.add(FACT)
    for session in ("kept", "compacted"):
        talaria.opening(session=session)
        talaria.hook("Stop", session=session)
    talaria.hook("PreCompact", session="compacted")
    talaria.restart()
    talaria.add("Use tabs.")
    resumed = talaria.opening(session="kept", source="resume")
    assert "Use tabs." in resumed and FACT not in resumed
    assert FACT in talaria.opening(session="compacted", source="resume")


def test_a_broken_daemon_is_reported_once_in_each_session(install):
    talaria = install().set_up()
    talaria.stop()
    talaria.home.config.write_text("prot = 1")
    told = [bool(talaria.hook("UserPromptSubmit", session=name, prompt="hi")) for name in "aab"]
    assert told == [True, False, True]
    assert "prot" in talaria.run("list", code=2).stderr
    assert "prot" in talaria.run("doctor", code=6).stdout


def test_whoever_has_the_port_gets_nothing_and_memory_still_works(install):
    talaria = install()
    with socket.create_server(("127.0.0.1", talaria.port)) as squatter:
        proxy = f"http://127.0.0.1:{talaria.port}"
        talaria.env |= dict.fromkeys(("http_proxy", "HTTP_PROXY", "ALL_PROXY"), proxy)
        talaria.set_up().run("add", FACT)
        assert FACT in talaria.opening()
        assert "in use by another program" in talaria.run("doctor", code=6).stdout
        assert "in use" in talaria.json("status")["port_fault"]
        squatter.setblocking(False)
        with pytest.raises(BlockingIOError):
            squatter.accept()


def test_without_the_model_keywords_work_and_status_says_so(install, tmp_path):
    talaria = install(HF_HUB_CACHE=str(tmp_path / "empty")).set_up()
    talaria.add(FACT)
    assert "degraded" in talaria.run("status").stdout
    assert talaria.json("search", "release")["items"][0]["content"] == FACT
    assert FACT in talaria.prompt("when are releases cut?")
