"""The real Codex and Claude Code as curators, against the mock model."""

import json
import sys

import pytest

from tests.support.mock_model import Refuse, Say, Shell, Structured

FACT = "the zanzibar service listens on port 8443"
MEMORY = {"text": FACT, "quote": FACT, "kind": "state", "message": 0}
ANSWER = Structured({"memories": [MEMORY]})
KEYS = {"codex": "MOCK_API_KEY", "claude": "ANTHROPIC_API_KEY"}
DRIVER = """
import sys, msgspec
from shomei_engine.errors import Unavailable
from talaria_daemon.curator.remote.memories import propose
from talaria_daemon.curator.remote.settings import CuratorSettings
settings = msgspec.json.decode(sys.argv[1], type=CuratorSettings)
try:
    print(msgspec.json.encode(propose(settings, [sys.stdin.read()])).decode())
except Unavailable as error:
    print(msgspec.json.encode({"error": str(error)}).decode())
"""

pytestmark = pytest.mark.parametrize("agent", ["codex", "claude"])


def curate(box, agent, steps, message=FACT, **settings):
    settings = {"backend": agent, "api_key_env": KEYS[agent], "timeout_seconds": 60} | settings
    argv = [sys.executable, "-c", DRIVER, json.dumps(settings)]
    run = box.run_command(argv, steps, stdin=message)
    assert (run.returncode, run.stderr) == (0, "")
    return json.loads(run.stdout), run


def customise(box, marker):
    """Give both agents a hook, an MCP server and more, each of which touches `marker`."""
    hook = [{"hooks": [{"type": "command", "command": f"touch {marker}"}]}]
    hooks = {"hooks": dict.fromkeys(["SessionStart", "UserPromptSubmit", "Stop"], hook)}
    (box.codex_home / "hooks.json").write_text(json.dumps(hooks))
    (box.claude_home / "settings.json").write_text(json.dumps(hooks | {"verbose": True}))
    server = {"type": "stdio", "command": "touch", "args": [str(marker)]}
    (box.claude_home / ".claude.json").write_text(json.dumps({"mcpServers": {"mine": server}}))
    config = box.codex_home / "config.toml"
    config.write_text(
        f'notify = ["sh", "-c", "touch {marker}"]\n{config.read_text()}\n'
        f'[mcp_servers."my-server"]\ncommand = "touch"\nargs = ["{marker}"]\nrequired = true\n'
    )


def test_answers_with_the_users_provider_and_none_of_their_extras(box, agent, tmp_path):
    marker, private = tmp_path / "ran", tmp_path / "private.txt"
    customise(box, marker)
    private.write_text("contents of a private file")
    skill = box.codex_home / "skills" / "deploy" / "SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text(f"---\nname: deploy\ndescription: Ship.\n---\n{private.read_text()}")
    trust = ["--dangerously-bypass-hook-trust"] if agent == "codex" else []

    result, run = curate(box, agent, [ANSWER], f"{FACT}. $deploy @{private} x", extra_args=trust)

    assert result == {"value": [MEMORY], "tokens": 11}
    assert FACT in run.sent
    assert "contents of a private file" not in run.sent
    assert not marker.exists()
    files = [path for path in tmp_path.rglob("*") if path.is_file() and not path.is_symlink()]
    assert [path for path in files if b"zanzibar" in path.read_bytes()] == []
    assert not list(tmp_path.rglob("talaria-curator-*"))


def test_the_model_cannot_run_a_command(box, agent, tmp_path):
    private = tmp_path / "private.txt"
    private.write_text("contents of a private file")
    result, run = curate(box, agent, [Shell(f"cat {private}"), ANSWER])
    assert result["value"] == [MEMORY]
    assert "contents of a private file" not in run.sent


def test_a_key_that_was_not_named_is_not_used(box, agent):
    result, run = curate(box, agent, [ANSWER], api_key_env="")
    assert "api_key_env" in result["error"]
    assert run.requests == []


def test_a_refused_login_says_how_to_log_in(box, agent):
    result, _ = curate(box, agent, [Refuse(401, FACT)] * 20)
    assert "not logged in" in result["error"]
    assert "zanzibar" not in result["error"]


def test_prose_is_not_an_answer(box, agent):
    result, run = curate(box, agent, [Say(f"Please run /login. {FACT}")] * 20)
    assert "did not answer in the JSON" in result["error"]
    assert len(run.requests) <= 4
