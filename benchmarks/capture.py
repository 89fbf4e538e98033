"""Measures capture, updates and backfill through the installed hook, with default settings."""

import json
import random
import time
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tests.support.daemon import Installation
from tests.support.sessions import Session

Row = dict[str, Any]

# A working session: each request is followed by many commands, whose output is most of the file.
_TURNS = 40
_COMMANDS_A_TURN = 12
_OUTPUT_LINES = (5, 250)
_REQUESTS = (
    "why does test_{} fail?",
    "ok, now rename the helper in {}.py and run the tests again",
    "can you show me what changed in {}?",
    "looks good, go ahead with {}",
)


def measure_capture(messages: Path) -> Row:
    """Each message is the only prompt of a session, in a workspace of its own."""
    counts: Counter[str] = Counter()
    passed_over = []
    with _installed() as talaria:
        for row in _rows(messages):
            kept = " ".join(_listed_after(talaria, talaria.new_repo(), row["text"])).casefold()
            if not kept:
                passed_over.append(row["text"])
            whole = all(part.casefold() in kept for part in row["must_mention"])
            counts.update(
                messages=1,
                labelled=row["keep"],
                kept=bool(kept),
                rightly_kept=bool(kept and row["keep"] and whole),
                falsely_kept=bool(kept and not row["keep"]),
            )
    return {
        "recall": _share(counts["rightly_kept"], counts["labelled"]),
        "precision": _share(counts["rightly_kept"], counts["kept"]),
        "false_keeps": _share(counts["falsely_kept"], counts["messages"] - counts["labelled"]),
        "passed_over": passed_over,
        **{name: int(count) for name, count in counts.items()},
    }


def measure_updates(folder: Path) -> Row:
    """With `remember:`, and again without it over the pairs whose statements are each captured."""
    pairs = _rows(folder / "capture-updates.jsonl")
    with _installed() as talaria:
        alone = [
            pair
            for pair in pairs
            if all(_listed_after(talaria, talaria.new_repo(), pair[s]) for s in ("first", "second"))
        ]
        return {
            "remembered": _update_figures(talaria, pairs, "remember: "),
            "captured": _update_figures(talaria, alone, ""),
        }


def short_requests() -> Iterator[str]:
    chance = random.Random(0)
    while True:
        yield chance.choice(_REQUESTS).format(f"part{chance.randrange(10_000)}")


def measure_backfill(requests: Iterable[str], megabytes: int) -> Row:
    """`talaria backfill` over generated sessions of both agents, in which these are typed."""
    chance = random.Random(0)
    with _installed() as talaria:
        _listed_after(talaria, talaria.new_repo(), "We use tabs.")  # Loads the models.
        size = sessions = typed = 0
        for turns in batched(requests, _TURNS, strict=False):
            session = Session(talaria, ("codex", "claude")[sessions % 2], days_ago=3)
            _fill(session, chance, turns)
            size += session.path.stat().st_size
            sessions, typed = sessions + 1, typed + len(turns)
            if size >= megabytes * 1e6:
                break
        started = time.perf_counter()
        learned = talaria.json("backfill")["learned"]
        seconds = time.perf_counter() - started
    return {
        "mb_per_second": round(size / 1e6 / seconds, 1),
        "megabytes": round(size / 1e6),
        "messages": typed,
        "learned": len(learned),
    }


def _update_figures(talaria: Installation, pairs: list[Row], prefix: str) -> Row:
    counts = Counter(pair["relation"] for pair in pairs)
    for pair in pairs:
        repo = talaria.new_repo()
        _listed_after(talaria, repo, prefix + pair["first"])
        firsts = {item["memory_id"][:8] for item in talaria.op("list", cwd=repo)["items"]}
        _listed_after(talaria, repo, prefix + pair["second"])
        listed = {item["memory_id"][:8] for item in talaria.op("list", cwd=repo)["items"]}
        if pair["relation"] == "supersedes":
            context = talaria.prompt(pair["probe"], cwd=repo)
            first, second = _place(context, firsts), _place(context, listed - firsts)
            counts.update(stale=first < second, fresh=second < len(context))
        elif pair["relation"] == "independent":
            counts.update(lost=not firsts < listed)
        else:
            counts.update(doubled=len(listed) > len(firsts))
    figures = {
        "stale": _share(counts["stale"], counts["supersedes"]),
        "fresh": _share(counts["fresh"], counts["supersedes"]),
        # What follows `remember:` is always kept in the user's own words.
        "doubled": None if prefix else _share(counts["doubled"], counts["duplicate"]),
        "lost": int(counts["lost"]),
    }
    return figures | {name: counts[name] for name in ("supersedes", "independent", "duplicate")}


def _place(context: str, ids: set[str]) -> int:
    """Where the first of these memories is injected, or the end if none is."""
    places = (context.find(f'id="{id}"') for id in ids)
    return min((place for place in places if place >= 0), default=len(context))


def _listed_after(talaria: Installation, repo: Path, prompt: str) -> list[str]:
    session = uuid.uuid4().hex
    talaria.hook("UserPromptSubmit", session=session, cwd=repo, prompt=prompt)
    talaria.hook("Stop", session=session, cwd=repo, last_assistant_message="Understood.")
    talaria.hook("SessionEnd", session=session, cwd=repo, reason="other")
    talaria.settle()
    return list(talaria.contents(cwd=repo))


def _fill(session: Session, chance: random.Random, requests: Iterable[str]) -> None:
    for request in requests:
        name = f"part{chance.randrange(10_000)}"
        session.say(request)
        for _ in range(_COMMANDS_A_TURN):
            line = f'    result = check("{name}", limit={chance.randrange(100)})  # as before\n'
            session.run(f"cat src/{name}.py", 0, line * chance.randint(*_OUTPUT_LINES))
        session.run("make test", 2, f"FAIL {name}\n1 failed").run("make test")
        session.reply(f"I changed src/{name}.py, and the tests pass again. " * 8)


@contextmanager
def _installed() -> Iterator[Installation]:
    with TemporaryDirectory() as scratch:
        talaria = Installation(Path(scratch))
        try:
            yield talaria.set_up()
        finally:
            talaria.stop()


def _rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines() if line]


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
