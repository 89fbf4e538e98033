"""Every other command, route and tool, on a small store and on one ten times its size."""

import re
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import Any

from benchmarks import corpus
from benchmarks.mcp_client import connected
from benchmarks.report import Figure, number
from benchmarks.run import SETTLE_SECONDS, Run, write_rows
from benchmarks.search import queries
from benchmarks.timing import process, timed
from tests.support.daemon import TALARIA, Installation

_IMPORTED = 200
_UNDONE = (("pin", "unpin"), ("forget", "restore"), ("hold", "release"), ("restrict", "lift"))
_ON_A_MEMORY = ("show", "explain", *(verb for pair in _UNDONE for verb in pair))
_COMMANDS = "status, list, review, why, handoff, export, workspace list, receipts list"
_PAGED = ("list", "review", "timeline", "receipts")
_PAGE_SIZE = 50

Timings = Iterator[tuple[str, float]]


def measure(run: Run) -> Iterator[Figure]:
    few = run.usual // 10
    small, large = _medians(run, few), _medians(run, run.usual)
    for name, elapsed in large.items():
        note = f"{number(small[name])} ms with {few:,}, so {elapsed / small[name]:.1f}×"
        yield Figure(f"{name}, {run.usual:,} memories", elapsed, "ms", note)


def _medians(run: Run, memories: int) -> dict[str, float]:
    samples = defaultdict(list)
    with run.talaria(memories) as talaria:
        talaria.opening()
        for prompt in corpus.prompts(run.scaled(50), "features"):
            talaria.prompt(prompt)
        talaria.settle(SETTLE_SECONDS)
        for interface in (_command_line, _control_api, _mcp, _page, _whole_store):
            for name, elapsed in interface(run, talaria):
                samples[name].append(elapsed)
    return {name: median(times) for name, times in samples.items()}


def _command(talaria: Installation, *arguments: Any, stdin: bytes = b"") -> float:
    return process([TALARIA, *map(str, arguments)], stdin, talaria.env, talaria.repo)[0]


def _command_line(run: Run, talaria: Installation) -> Timings:
    for row in corpus.memories(run.scaled(3, least=1), "commands"):
        yield "CLI add", _command(talaria, "add", row["content"])
        id = talaria.op("list", limit=1)["items"][0]["memory_id"][:8]
        yield "CLI edit", _command(talaria, "edit", id, row["content"] + " It was checked.")
        for verb in _ON_A_MEMORY:
            yield f"CLI {verb}", _command(talaria, verb, id)
        yield "CLI promote --dry-run", _command(talaria, "promote", id, "--dry-run")
        yield "CLI purge", _command(talaria, "purge", id, "--yes")
        for command in _COMMANDS.split(", "):
            yield f"CLI {command}", _command(talaria, *command.split())


def _control_api(run: Run, talaria: Installation) -> Timings:
    def route(method: str, path: str, body: object = None) -> tuple[str, float]:
        start = time.perf_counter()
        status, reply = talaria.http(method, path.format(id=id, workspace=workspace), body)
        if status != 200:
            raise RuntimeError(f"{path} answered {status}: {reply}")
        return f"{method} {path.partition('?')[0]}", (time.perf_counter() - start) * 1000

    def operation(name: str, **arguments: object) -> tuple[str, float]:
        return f"Operation {name}", timed(talaria.op, name, **arguments)

    rounds, workspace = run.scaled(7, least=1), talaria.op("status")["workspace_id"]
    for row, query in zip(corpus.memories(rounds, "api"), queries(rounds, "api"), strict=True):
        yield operation("add", row=row)
        id = talaria.op("list", limit=1)["items"][0]["memory_id"]
        yield operation("edit", id=id, content=row["content"] + " It was checked.")
        for verb in _ON_A_MEMORY:
            yield operation(verb, id=id)
        yield route("GET", "/control/v1/memory/{id}?workspace_id={workspace}")
        yield route("GET", "/control/v1/memory/{id}/explain")
        yield operation("purge", id=id)
        yield operation("search", query=query)
        yield operation("status")
        yield operation("workspaces")
        for name in _PAGED:
            yield operation(name, limit=_PAGE_SIZE)
        yield route("GET", "/healthz")
        yield route("GET", "/readyz")
        event = {"session_id": uuid.uuid4().hex, "cwd": str(talaria.repo)}
        for path, name in (("pre-compact", "PreCompact"), ("session-end", "SessionEnd")):
            yield route("POST", f"/control/v1/{path}", event | {"hook_event_name": name})


def _mcp(run: Run, talaria: Installation) -> Timings:
    rounds, start = run.scaled(7, least=1), time.perf_counter()
    with connected([TALARIA, "mcp"], talaria.env, talaria.repo) as server:
        yield "MCP start", (time.perf_counter() - start) * 1000
        for row, query in zip(corpus.memories(rounds, "mcp"), queries(rounds, "mcp"), strict=True):
            yield "MCP search", timed(server.call, "search", query=query)
            yield "MCP remember", timed(server.call, "remember", content=row["content"])
            id = talaria.op("list", limit=1)["items"][0]["memory_id"][:8]
            yield "MCP get", timed(server.call, "get", id=id)
            yield "MCP report", timed(server.call, "report", id=id, reason="The file is gone.")


def _page(run: Run, talaria: Installation) -> Timings:
    """The requests that fill its views. Its buttons call the operations that are timed above."""

    def post(name: str, secret: str, **arguments: object) -> Any:
        body = {"arguments": arguments, "cwd": str(talaria.repo)}
        headers = {"Authorization": None, "X-Talaria-Page": secret}
        status, reply = talaria.http("POST", f"/ui/api/{name}", body, headers)
        if status != 200:
            raise RuntimeError(f"The page's {name} answered {status}: {reply}")
        return reply

    (code,) = re.findall(r"code=([^&]+)", talaria.json("ui", "--no-open")["url"])
    session = post("sign-in", code)["session"]
    for query in queries(run.scaled(7, least=1), "page"):
        yield "Page browse", timed(post, "browse", session)
        yield "Page search", timed(post, "browse", session, query=query)
        yield "Page activity", timed(post, "activity", session)


def _whole_store(run: Run, talaria: Installation) -> Timings:
    """These are slow or cannot be undone, so each is timed once."""
    folder, count = run.folder(), run.scaled(_IMPORTED)
    rows = write_rows(folder / "rows.jsonl", corpus.memories(count, "import"))
    yield f"CLI import of {count} rows", _command(talaria, "import", rows)
    talaria.settle(SETTLE_SECONDS)
    yield f"CLI review of {count} waiting", _command(talaria, "review")
    yield "CLI export as Markdown", _command(talaria, "export", "--format", "markdown")
    yield "CLI subject-export", _command(talaria, "subject-export")
    yield "CLI doctor", timed(talaria.run, "doctor", code=None)
    for verb in ("create", "restore"):
        elapsed = _command(talaria, "backup", verb, folder / "backup", stdin=b"a long passphrase\n")
        yield f"CLI backup {verb}", elapsed
    talaria.settle(SETTLE_SECONDS)
    for verb in ("enable", "sync", "status"):
        yield f"CLI mirror {verb}", _command(talaria, "mirror", verb)
    yield "CLI add with a mirror", _command(talaria, "add", "The mirror holds this one too.")
    talaria.settle(SETTLE_SECONDS)
    yield "CLI purge --workspace with a mirror", _command(talaria, "purge", "--workspace", "--yes")
