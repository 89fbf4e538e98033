"""Transcripts are read once, in bounded memory, whatever is in them."""

import json
import os
import random
import tracemalloc

import msgspec
import pytest

from shomei_engine.errors import NotFound
from talaria_daemon.agents.command_output import MAX_CHARACTERS, what_matters
from talaria_daemon.agents.events import Command, UserMessage, Watermark
from talaria_daemon.agents.registry import AGENTS
from talaria_daemon.agents.transcript import BATCH_BYTES
from tests.support.outside import SHARED

CODEX, CLAUDE = AGENTS["codex"], AGENTS["claude"]
SAMPLES = SHARED / "agents" / "samples"
TIME = "2026-03-01T00:00:00Z"
REFUSAL = "The user doesn't want to proceed with this tool use. To go on, the user said:\n"


def claude(kind, content, **more):
    where = {"cwd": "/repo", "gitBranch": "topic", "timestamp": TIME}
    return {"type": kind, "message": {"content": content}, **where, **more}


def queue(operation, content=None, **more):
    return {"type": "queue-operation", "operation": operation, "content": content, **more}


def attached(prompt, **more):
    return {
        "type": "attachment",
        "attachment": {"type": "queued_command", "prompt": prompt, **more},
    }


def bash(key, **given):
    return claude("assistant", [{"type": "tool_use", "id": key, "name": "Bash", "input": given}])


def result(key, content, failed=False):
    block = {"type": "tool_result", "tool_use_id": key, "content": content, "is_error": failed}
    return claude("user", [block])


def codex(kind, **payload):
    return {"timestamp": TIME, "type": kind, "payload": payload}


def call(key, name, **given):
    arguments = json.dumps(given)
    return codex("response_item", type="function_call", call_id=key, name=name, arguments=arguments)


def output(key, text):
    return codex("response_item", type="function_call_output", call_id=key, output=text)


CLAUDE_LINES = [
    queue("enqueue", "first"),
    queue("dequeue"),
    claude("user", "first"),
    claude("user", "meta", isMeta=True),
    claude("user", "summary", isCompactSummary=True),
    claude("user", "subagent", isSidechain=True),
    claude("user", "peer", origin={"kind": "peer"}),
    claude("assistant", [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "ok"}]),
    bash("a", command="make"),
    bash("b", command="serve", run_in_background=True),
    bash("c", command="cat notes"),
    bash("d", command="rm x"),
    result("b", "Started"),
    result("c", f"{REFUSAL}quoted in a file"),
    result("a", f"Exit code 2\n{REFUSAL}x", failed=True),
    result("d", f"{REFUSAL}keep it", failed=True),
    queue("enqueue", "only queued"),
    queue("remove"),
    queue("enqueue", "queued and attached"),
    queue("remove"),
    attached("queued and attached"),
    queue("enqueue", "absorbed"),
    queue("remove", "absorbed", reason="absorbed_mid_turn"),
    attached("absorbed"),
    queue("enqueue", "next turn"),
    queue("dequeue"),
    claude(
        "user",
        [
            {"type": "text", "text": "<ide_selection>x</ide_selection>"},
            {"type": "text", "text": "next turn"},
        ],
    ),
    queue("enqueue", "then killed"),
]
CLAUDE_STORY = [
    "first",
    "ok",
    ("cat notes", 0, ""),
    ("make", 2, f"{REFUSAL}x"),
    "keep it",
    "only queued",
    "queued and attached",
    "absorbed",
    "next turn",
    "then killed",
]
SLOW = {"type": "CommandExecution", "id": "e", "command": ["sh", "-c", "slow"], "exit_code": 0}
CODEX_LINES = [
    codex("session_meta", id="s1", cwd="/repo", source="cli", git={"branch": "topic"}),
    codex("response_item", type="message", role="user", content=[{"text": "Rules of the repo"}]),
    codex("event_msg", type="user_message", message="first"),
    call("a", "shell", command=["ls", "a b"]),
    output("a", json.dumps({"output": "none", "metadata": {"exit_code": 1}})),
    call("b", "exec_command", cmd="make"),
    output("b", "Process running with session ID 7\nOutput:\nProcess exited with code 0\n"),
    call("c", "write_stdin", session_id=7),
    output("c", "Process running with session ID 7\nOutput:\n"),
    call("d", "write_stdin", session_id=7),
    output("d", "Process exited with code 2\nOutput:\nbroken"),
    call("e", "exec_command", cmd="slow"),
    codex("event_msg", type="item_completed", item=SLOW),
    output("e", "Process exited with code 0\nOutput:\n"),
    codex("compacted", message="summary"),
    codex("event_msg", type="agent_message", message="ok"),
]
CODEX_STORY = ["first", ("ls 'a b'", 1, "none"), ("make", 2, "broken"), ("slow", 0, ""), "ok"]
STORIES = [(CLAUDE, CLAUDE_LINES, CLAUDE_STORY), (CODEX, CODEX_LINES, CODEX_STORY)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "s1.jsonl"


def encode(lines):
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def read(agent, path, mark=None):
    batches = list(agent.read(path, mark))
    told = [
        (e.command, e.exit_code, e.output) if isinstance(e, Command) else e.text
        for batch in batches
        for e in batch.events
    ]
    return told, msgspec.json.decode(msgspec.json.encode(batches[-1].mark), type=Watermark)


@pytest.mark.parametrize(("agent", "lines", "story"), STORIES)
def test_only_the_conversation_is_read(path, agent, lines, story):
    path.write_bytes(encode(lines))
    told, mark = read(agent, path)
    assert told == story
    (batch,) = agent.read(path, None)
    assert batch.events[0] == UserMessage(1772323200, "first", "/repo", "topic")
    assert batch.session.id == "s1"
    assert read(agent, path, mark) == ([], mark)


@pytest.mark.parametrize(("agent", "lines", "story"), STORIES)
@pytest.mark.parametrize("step", [13, 150, 400, 1000])
def test_reading_while_it_grows_gives_each_event_once(path, agent, lines, story, step):
    data, told, mark = encode(lines), [], None
    for end in range(0, len(data) + step, step):
        path.write_bytes(data[:end])
        more, mark = read(agent, path, mark)
        told += more
    assert told == story


def test_queued_text_that_was_taken_back_or_never_typed_is_not_read(path):
    lines = [claude("user", "first"), queue("enqueue", "oops"), queue("popAll", "oops")]
    lines += [queue("enqueue", "timer"), queue("remove", "timer", reason="absorbed_mid_turn")]
    path.write_bytes(encode([*lines, attached("timer", isMeta=True)]))
    assert read(CLAUDE, path)[0] == ["first"]


@pytest.mark.parametrize(
    "header", [{"source": {"subagent": "review"}}, {"thread_source": "memory_consolidation"}]
)
def test_an_internal_session_stays_unread_after_a_pause(path, header):
    lines = [codex("session_meta", id="s2", cwd="/repo", **header)]
    path.write_bytes(encode(lines))
    _, mark = read(CODEX, path)
    path.write_bytes(encode(lines + CODEX_LINES))
    assert read(CODEX, path, mark)[0] == []


@pytest.mark.parametrize("texts", [["uno", "two"], ["one"], ["one", "dos", "three"]])
def test_a_rewritten_file_is_read_from_its_start(path, texts):
    path.write_bytes(encode(claude("user", text) for text in ["one", "two"]))
    _, mark = read(CLAUDE, path)
    path.write_bytes(encode(claude("user", text) for text in texts))
    assert read(CLAUDE, path, mark)[0] == texts


def test_a_huge_line_is_skipped_without_being_held(path):
    with path.open("wb") as file:
        file.seek(50 * 2**20)
        file.write(b"\n" + encode([claude("user", "later")]))
        complete = file.tell()
        file.truncate(complete + 20 * 2**20)
    tracemalloc.start()
    told, mark = read(CLAUDE, path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (told, mark.offset) == (["later"], complete)
    assert peak < 30 * 2**20


def test_a_long_file_comes_in_batches(path):
    path.write_bytes(encode(claude("user", f"{n} {'x' * (BATCH_BYTES // 40)}") for n in range(100)))
    batches = list(CLAUDE.read(path, None))
    assert len(batches) == 3
    assert len(batches[0].events) + len(read(CLAUDE, path, batches[0].mark)[0]) == 100


def damage(value, rng):
    if rng.random() < 0.08:
        return rng.choice([None, 0, -1, 10**30, 1.5, True, "", "{", "\ud800", [], [[]], {}, [{}]])
    if isinstance(value, dict):
        return {key: damage(item, rng) for key, item in value.items() if rng.random() > 0.03}
    return [damage(item, rng) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize(("agent", "lines", "story"), STORIES)
def test_malformed_lines_never_raise(path, agent, lines, story):
    rng = random.Random(0)
    odd_times = [
        {**lines[2], "timestamp": t} for t in ("0001-01-01T00:00:00", "9999-12-31T23:59:59-23:00")
    ]
    for _ in range(100):
        data = bytearray(encode(damage(line, rng) for line in lines * 3 + odd_times))
        for _ in range(10):
            data[rng.randrange(len(data))] = rng.randrange(256)
        path.write_bytes(data + b'\n{"x":' + b"[" * 20_000 + b"\n")
        _, mark = read(agent, path)
        assert read(agent, path, mark)[0] == []
        assert mark.offset == path.stat().st_size


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the captured samples are not here")
def test_captured_sessions_tell_the_same_story():
    stories = [
        read(AGENTS[sample.parent.name], sample)[0]
        for sample in SAMPLES.glob("*/transcript*.jsonl")
        if "legacy" not in sample.name
    ]
    assert [len(story) for story in stories] == [9] * 3
    assert stories[0] == stories[1] == stories[2]


def test_only_sessions_in_the_agents_own_folder_are_owned(tmp_path):
    project = CLAUDE.folder() / "projects" / "-repo"
    (project / "s1" / "subagents").mkdir(parents=True)
    outside, session = tmp_path / "outside.jsonl", project / "s1.jsonl"
    others = [
        outside,
        project / "s1/subagents/x.jsonl",
        project / "agent-1.jsonl",
        project / "a.md",
    ]
    for file in (session, *others):
        file.touch()
    (project / "link.jsonl").symlink_to(outside)
    (project / "loop.jsonl").symlink_to("loop.jsonl")
    os.mkfifo(project / "pipe.jsonl")
    others += [
        project / f"{n}.jsonl"
        for n in ("link", "loop", "pipe", "none", "\0", "../../../../outside")
    ]
    assert not any(map(CLAUDE.owns, others))
    assert list(CLAUDE.transcripts()) == [session]
    assert not CODEX.owns(session)
    assert not CLAUDE.at(tmp_path).owns(session)


def test_a_deleted_transcript_is_not_found(path):
    with pytest.raises(NotFound):
        read(CLAUDE, path)


def test_long_output_keeps_its_first_error_and_its_end():
    noise = [f"compiling part {n}" for n in range(500)]
    kept = what_matters("\n".join([*noise, "\x1b[31merror\x1b[0m: no linker", *noise, "1 failed"]))
    assert kept.startswith("error: no linker\n")
    assert kept.endswith("\n1 failed")
    assert len(kept) <= MAX_CHARACTERS


def test_long_output_keeps_no_piece_of_a_key():
    kept = what_matters("\n".join(["Zq" * 32] * 100 + [f"error {'word ' * 56}token=" + "Zq" * 30]))
    assert "Zq" not in kept
