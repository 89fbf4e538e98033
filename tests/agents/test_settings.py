"""Setting up and removing leaves everything else in the agents' files as it was."""

import json
import stat
import tomllib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shomei_engine.errors import Conflict, InvalidInput
from talaria_daemon.agents.registry import AGENTS

CODEX, CLAUDE = AGENTS["codex"], AGENTS["claude"]
EVENTS = {"SessionStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd"}
FOREIGN = {"hooks": {"Stop": [{"matcher": "", "hooks": [{"type": "command", "command": "é"}]}]}}
JSON_FILES = [
    None,
    "",
    "\n",
    "{}",
    "{ }\n",
    "{\n}\n",
    '{"hooks": {}, "mcpServers": {}}',
    '{\n  "hooks": {\n    "Stop": [],\n    "PreCompact": [{"hooks": []}]\n  }\n}\n',
    '{"hooks": {"a": []}, "hooks": {"$comment": "x"}, "n": 1.0e3, "s": "\\u00e9\\ud83d"}',
    json.dumps(FOREIGN, separators=(",", ":")),
    json.dumps(FOREIGN, indent="\t"),
    "\ufeff" + json.dumps(FOREIGN, indent=4, ensure_ascii=False).replace("\n", "\r\n") + "\r\n",
]
TOML_FILES = [
    None,
    "",
    "\n",
    "# Only a comment",
    'model = "x"  # chosen\n\n\n',
    '\ufeffmodel = "x"\r\n\r\n[mcp_servers.other]\r\n  command = "y"\r\n# the end\r\n',
    "a = 1\r\nb = 2\n[features]\nc = true",
    'notes = """\n[mcp_servers.talaria]\ncommand = "no" \\""" ""\n"""\nraw = \'\'\'\n[x]\'\'\'\'\n',
    'list = [\n  [1], # ] "\n  {a = "="},\n]\n[[hooks.Stop]]\n[[hooks.Stop.hooks]]\nx = 1\n',
    'mcp_servers.other.command = "y"\n[hooks.state]\n"a=b" = {trusted_hash = "c"}\n',
    "[mcp_servers]\n[hooks]\n",
]


def plan(agent, python="/x/python", trust=True):
    def command(event):
        return f"'{python}' -I -S '/l'\"'\"'été/talaria_hook.py' {event} {agent.name} || true"

    return agent.plan_install(command, [python, "mcp", 'a "b" \\ é'], trust=trust)


def apply(edits):
    for edit in edits:
        edit.apply()


def write(agent, name, content):
    path = agent.folder() / name
    if content is not None:
        path.write_bytes(content.encode())
    return path


def contents(agent):
    return {path.name: path.read_bytes() for path in agent.folder().iterdir()}


def round_trip(agent):
    before = contents(agent)
    assert agent.plan_remove() == []
    apply(plan(agent, "/old/python"))
    apply(plan(agent))
    assert plan(agent) == []
    assert not any(b"/old/" in data for data in contents(agent).values())
    found = agent.inspect()
    assert (set(found.commands), found.approved, found.mcp) == (EVENTS, True, True)
    apply(agent.plan_remove())
    assert contents(agent) == before


@pytest.mark.parametrize("content", JSON_FILES)
@pytest.mark.parametrize(
    ("agent", "name"), [(CODEX, "hooks.json"), (CLAUDE, "settings.json"), (CLAUDE, ".claude.json")]
)
def test_json_comes_back_byte_for_byte(agent, name, content):
    write(agent, name, content)
    round_trip(agent)


@pytest.mark.parametrize("content", TOML_FILES)
def test_toml_comes_back_byte_for_byte(content):
    write(CODEX, "config.toml", content)
    round_trip(CODEX)


VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=5,
)


@settings(
    max_examples=60,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    others=st.dictionaries(st.text(max_size=3), VALUES, max_size=3),
    hooks=st.sampled_from([{}, {"hooks": {}}, FOREIGN]),
    indent=st.sampled_from([None, 0, 1, 4, "\t"]),
    newline=st.sampled_from(["\n", "\r\n", " \n", "\n\n"]),
)
def test_any_layout_comes_back(others, hooks, indent, newline):
    text = json.dumps(hooks | others, indent=indent, ensure_ascii=False) + "\n"
    write(CLAUDE, "settings.json", text.replace("\n", newline))
    round_trip(CLAUDE)


def test_inline_tables_are_edited_in_place():
    content = 'mcp_servers = { other = { command = "y" } } # mine\n[hooks]\nstate = {}\n'
    path = write(CODEX, "config.toml", content)
    apply(plan(CODEX))
    assert CODEX.inspect().approved
    assert CODEX.inspect().mcp
    apply(CODEX.plan_remove())
    assert tomllib.loads(path.read_text()) == tomllib.loads(content)
    assert "# mine" in path.read_text()


def test_what_was_added_since_setup_stays():
    apply(plan(CODEX))
    path = CODEX.folder() / "config.toml"
    later = "\n# about the next table\n[features]\nmemories = true\n"
    path.write_text(path.read_text().replace("args =", "startup_timeout_sec = 9\nargs =") + later)
    apply(plan(CODEX, "/new/python"))
    assert "startup_timeout_sec = 9" in path.read_text()
    apply(CODEX.plan_remove())
    assert path.read_text() == later


def test_new_lines_follow_the_files_style():
    path = write(CLAUDE, "settings.json", '{\r\n\t"model": "x"\r\n}\r\n')
    apply(plan(CLAUDE))
    expected = json.dumps(json.loads(path.read_text()), indent="\t", ensure_ascii=False) + "\n"
    assert path.read_bytes().decode() == expected.replace("\n", "\r\n")


def test_a_link_and_its_targets_mode_are_kept(tmp_path):
    target = tmp_path / "dotfile.json"
    target.write_text("{}")
    target.chmod(0o640)
    (CLAUDE.folder() / "settings.json").symlink_to(target)
    apply(plan(CLAUDE))
    assert "talaria_hook.py" in target.read_text()
    apply(CLAUDE.plan_remove())
    assert (CLAUDE.folder() / "settings.json").is_symlink()
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == ("{}", 0o640)


def test_doubled_and_retired_hooks_of_ours_are_cleared():
    group = {"hooks": [{"type": "command", "command": "talaria_hook.py"}]}
    old = {"hooks": {"Stop": [group, group], "PostToolUse": [group]}}
    path = write(CLAUDE, "settings.json", json.dumps(old))
    apply(plan(CLAUDE))
    assert path.read_text().count("talaria_hook.py") == len(EVENTS)


@pytest.mark.parametrize(
    ("agent", "name", "content", "line"),
    [
        (CLAUDE, "settings.json", b'{\n"a": 1,\nsecret}', 3),
        (CLAUDE, "settings.json", b'{\n"hooks": {"Stop":\n{}}}', 3),
        (CLAUDE, "settings.json", b'{"hooks": {"Stop": [\n"secret"]}}', 2),
        (CLAUDE, "settings.json", b"[" * 100_000, 1),
        (CLAUDE, ".claude.json", b'{\n"mcpServers": null}', 2),
        (CODEX, "hooks.json", b"\n[]", 2),
        (CODEX, "hooks.json", b'{\n"\xff": 1}', 2),
        (CODEX, "config.toml", b"a = 1\nb = secret\n", 2),
        (CODEX, "config.toml", b"a = 1\nb = [", 2),
        (CODEX, "config.toml", b"a = 1\n[hooks]\nstate = 3\n", 3),
    ],
    ids=range(10),
)
def test_an_invalid_file_is_refused_by_name_and_line(agent, name, content, line):
    (agent.folder() / name).write_bytes(content)
    with pytest.raises(InvalidInput, match=f"{name}, line {line}:") as refusal:
        plan(agent)
    assert "secret" not in str(refusal.value)


def test_another_server_of_our_name_is_left_alone():
    write(CODEX, "config.toml", '[mcp_servers.talaria]\nurl = "https://example.com"\n')
    with pytest.raises(Conflict, match="another MCP server"):
        plan(CODEX)
    assert CODEX.plan_remove() == []


def test_a_file_that_changed_after_planning_is_not_overwritten():
    edits = plan(CLAUDE)
    path = write(CLAUDE, "settings.json", '{"model": "x"}')
    with pytest.raises(Conflict, match="changed"):
        apply(edits)
    assert path.read_text() == '{"model": "x"}'


@pytest.mark.parametrize("indent", [None, 2])
def test_a_diff_shows_no_neighbouring_secret(indent):
    state = {"note": "it's", "env": {"K": "hunter1"}, "primaryApiKey": "hunter2"}
    write(CLAUDE, ".claude.json", json.dumps(state, indent=indent))
    write(CODEX, "config.toml", "mcp_servers = {a = {key = 'hunter3'}}\ntoken = \"hunter4\"")
    for agent in AGENTS.values():
        added = plan(agent)
        apply(added)
        for edit in added + agent.plan_remove():
            assert "/x/python" in edit.diff()
            assert "hunter" not in edit.diff() + repr(edit)


def test_approval_is_recorded_only_when_asked_and_only_for_that_command():
    apply(plan(CODEX, trust=False))
    assert not CODEX.inspect().approved
    apply(plan(CODEX))
    assert plan(CODEX, trust=False) == []
    apply(plan(CODEX, "/new/python", trust=False))
    assert not CODEX.inspect().approved


def test_switched_off_hooks_are_reported():
    write(CLAUDE, "settings.json", '{"disableAllHooks": true}')
    assert "disableAllHooks" in CLAUDE.inspect().disabled
    apply(plan(CODEX))
    assert CODEX.inspect().disabled is None
    path = CODEX.folder() / "config.toml"
    path.write_text(path.read_text() + "enabled = false\n")
    assert "SessionEnd" in CODEX.inspect().disabled
    path.write_text("features.hooks = false\n")
    assert "features.hooks" in CODEX.inspect().disabled
