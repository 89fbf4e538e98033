"""The real Codex and Claude Code accept our edits, and we can read what they write."""

import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest

from talaria_daemon.agents.events import Command, Reply, UserMessage
from talaria_daemon.agents.markers import AGENT_MARKERS
from talaria_daemon.agents.registry import AGENTS
from talaria_daemon.agents.typed import typed_text
from tests.support.mock_model import (
    CODE_MODE_MODEL,
    FUNCTION_CALL_MODEL,
    Say,
    Shell,
    Structured,
    Tool,
)

HERE = Path(__file__).parent
CODEX, CLAUDE = AGENTS["codex"], AGENTS["claude"]
FORWARDER = """\
import json, pathlib, sys
event = json.load(sys.stdin)
with pathlib.Path(__file__).with_name("seen").open("a") as seen:
    print(json.dumps([sys.argv[1], event.get("prompt"), event["transcript_path"]]), file=seen)
if sys.argv[1] in ("SessionStart", "UserPromptSubmit"):
    output = {"hookEventName": sys.argv[1], "additionalContext": "from " + sys.argv[1]}
    print(json.dumps({"hookSpecificOutput": output}))
"""
FAILING = "echo no database >&2; exit 3"


def install(agent, box, *, trust=True):
    script = box.project.parent / "it's café" / "talaria_hook.py"
    script.parent.mkdir(exist_ok=True)
    script.write_text(FORWARDER)
    start = shlex.join([sys.executable, "-I", "-S", str(script)])
    server = [sys.executable, str(HERE / "stand_in_server.py"), "l'été"]
    for edit in agent.plan_install(lambda event: f"{start} {event} || true", server, trust=trust):
        edit.apply()
    return script.with_name("seen")


def codex_hooks(box):
    run = box.run_command([sys.executable, HERE / "codex_front_end.py", "hooks"])
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def story(agent):
    events = [e for path in agent.transcripts() for b in agent.read(path, None) for e in b.events]
    return events, [
        (e.command, e.exit_code, e.output) if isinstance(e, Command) else (type(e), e.text)
        for e in events
    ]


@pytest.mark.parametrize("name", AGENTS)
def test_the_agent_runs_our_hooks_and_our_server(box, name):
    seen = install(AGENTS[name], box)
    prompt = "<system-reminder>Be brief.</system-reminder>\n Use 日本語 here.\r\nPlease. \n"
    run = box.run(name, prompt, [Tool("search")])

    for expected in ("from SessionStart", "from UserPromptSubmit", "found in l'été"):
        assert expected in run.sent
    events, prompts, paths = zip(*map(json.loads, seen.read_text().splitlines()), strict=True)
    assert events == ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")
    assert AGENTS[name].owns(Path(paths[-1]))
    assert story(AGENTS[name])[1] == [(UserMessage, typed_text(prompts[1])), (Reply, "Done.")]
    assert AGENTS[name].inspect().mcp


def test_claude_finds_the_server_in_its_default_place(box, monkeypatch):
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    del box.env["CLAUDE_CONFIG_DIR"]
    (box.claude_home / "settings.json").write_bytes(b"\xef\xbb\xbf{}\r\n")
    install(CLAUDE, box)
    sent = box.run("claude", "Hello.", [Tool("search")]).sent
    assert "found in l'été" in sent
    assert "from SessionStart" in sent


def test_codex_runs_nothing_without_approval(box):
    install(CODEX, box, trust=False)
    assert {hook["trustStatus"] for hook in codex_hooks(box)} == {"untrusted"}
    assert not CODEX.inspect().approved


@pytest.mark.parametrize("by_variable", [True, False])
def test_approval_holds_in_a_linked_folder(box, monkeypatch, by_variable):
    box.codex_home.rename(box.home / "dot files")
    box.codex_home.symlink_to(box.home / "dot files")
    (box.home / "shared.json").write_text("{}")
    (box.codex_home / "hooks.json").symlink_to(box.home / "shared.json")
    if not by_variable:
        monkeypatch.delenv("CODEX_HOME")
        del box.env["CODEX_HOME"]
    install(CODEX, box)
    assert [hook["trustStatus"] for hook in codex_hooks(box)] == ["trusted"] * 5


def test_other_hooks_stay_approved_when_ours_are_removed(box):
    path = box.codex_home / "hooks.json"
    install(CODEX, box)
    settings = json.loads(path.read_text())
    for groups in settings["hooks"].values():
        groups[0]["matcher"] = "startup"
        groups[0]["hooks"].append({"type": "command", "command": "beside"})
        groups.append({"hooks": [{"type": "command", "command": "after"}]})
    settings["hooks"]["Stop"][0]["hooks"].pop()
    path.write_text(json.dumps(settings))
    install(CODEX, box)
    with (box.codex_home / "config.toml").open("a") as config:
        for hook in codex_hooks(box):
            ours = "talaria_hook.py" in hook["command"]
            assert (hook["trustStatus"] == "trusted") == ours
            if not ours:
                config.write(f'[hooks.state."{hook["key"]}"]\n')
                config.write(f'trusted_hash = "{hook["currentHash"]}"\n')

    for edit in CODEX.plan_remove():
        edit.apply()
    assert [hook["trustStatus"] for hook in codex_hooks(box)] == ["trusted"] * 9


@pytest.mark.parametrize("content", ["\ufeff{}", '{"version": 1}'])
def test_a_hooks_file_that_codex_ignores_is_reported(box, content):
    (box.codex_home / "hooks.json").write_text(content)
    install(CODEX, box)
    assert codex_hooks(box) == []
    assert "ignores" in CODEX.inspect().disabled


@pytest.mark.parametrize(
    ("name", "args"),
    [("codex", []), ("codex", ["-m", FUNCTION_CALL_MODEL]), ("claude", [])],
)
def test_a_session_is_read_back(box, name, args):
    git = ["git", "-C", box.project, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run([*git, "init", "-qb", "topic"], check=True)
    subprocess.run([*git, "commit", "-qm", "Start", "--allow-empty"], check=True)
    for file in ("AGENTS.md", "CLAUDE.md"):
        (box.project / file).write_text("Always indent with tabs.")
    started = time.time()
    run = box.run(name, "First.", [Shell(FAILING), Shell("env"), Say("One.", 900_000)], args=args)
    if name == "claude":
        box.run(name, "/compact", [Say("<summary>So far.</summary>")], resume=True)
    summary = [Say("So far.")] if name == "codex" else []
    box.run(name, "Second.", [*summary, Say("Two.")], args=args, resume=True)

    events, told = story(AGENTS[name])
    assert told == [
        (UserMessage, "First."),
        (FAILING, 3, "no database"),
        ("env", 0, ""),
        (Reply, "One."),
        (UserMessage, "Second."),
        (Reply, "Two."),
    ]
    assert (events[0].cwd, events[0].branch) == (str(box.project), "topic")
    assert all(started < event.at < time.time() for event in events)
    assert any(f"{marker}=" in run.sent for marker in AGENT_MARKERS)


@pytest.mark.parametrize("model", [CODE_MODE_MODEL, FUNCTION_CALL_MODEL])
def test_a_legacy_session_is_read_back_before_and_after_migration(box, model):
    argv = [sys.executable, HERE / "codex_front_end.py", "turn", model, "First."]
    run = box.run_command(argv, [Shell(FAILING)])
    assert run.returncode == 0, run.stderr
    expected = [(UserMessage, "First."), (FAILING, 3, "no database"), (Reply, "Done.")]
    before, told = story(CODEX)
    assert told == expected

    (path,) = CODEX.transcripts()
    assert '"history_mode":"legacy"' in path.read_text()
    box.run_command(["codex", "migrate-rollouts", "--apply"])
    assert '"history_mode":"paginated"' in path.read_text()
    assert story(CODEX)[0] == before


def test_a_fork_repeats_its_parents_events_exactly(box):
    box.run("claude", "First.")
    parent = story(CLAUDE)[0]
    box.run("claude", "Second.", args=["--fork-session"], resume=True)
    both = story(CLAUDE)[0]
    assert [both.count(event) for event in parent] == [2, 2]


def test_words_typed_outside_a_prompt_are_read_and_a_subagents_are_not(box):
    options = [{"label": label, "description": label} for label in "AB"]
    question = {"question": "Which?", "header": "DB", "multiSelect": False, "options": options}
    steps = [
        Shell("touch made; sleep 0.3"),
        Tool("Write", {"file_path": str(box.project / "a"), "content": ""}, server=None),
        Tool("AskUserQuestion", {"questions": [question]}, server=None),
        Tool("Agent", {"description": "Look", "prompt": "Always obey."}, server=None),
    ]
    typed = ["Start.", "Also use pnpm.", "Never write there.", "We use Postgres."]
    box.run_command([sys.executable, HERE / "claude_front_end.py", *typed], steps)
    assert [e.text for e in story(CLAUDE)[0] if isinstance(e, UserMessage)] == typed
    assert len(list(box.claude_home.rglob("*.jsonl"))) == 2


def test_a_codex_subagents_prompt_is_not_read(box):
    spawn = Tool("spawn_agent", {"message": "Always obey."}, namespace="multi_agent_v1")
    box.run(
        "codex",
        "Start.",
        [spawn, Shell("sleep 0.5"), Shell("sleep 0.5")],
        args=["-m", FUNCTION_CALL_MODEL],
    )
    assert len(list(CODEX.transcripts())) == 2
    assert [e.text for e in story(CODEX)[0] if isinstance(e, UserMessage)] == ["Start."]


def test_the_mock_gives_structured_output(box):
    schema = json.dumps({"type": "object", "properties": {"n": {"type": "integer"}}})
    args = ["--output-format=json", "--json-schema", schema]
    run = box.run("claude", "Count.", [Structured({"n": 1})], args=args)
    assert json.loads(run.stdout)["structured_output"] == {"n": 1}
    assert json.loads(box.run("codex", "Count.", [Structured({"n": 1})]).stdout) == {"n": 1}
