"""The installed hooks as whole processes, each timed in turn with a bare interpreter."""

import json
import random
import shlex
import subprocess
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle
from statistics import median

from benchmarks import corpus
from benchmarks.report import Figure, number
from benchmarks.run import SETTLE_SECONDS, Run, write_rows
from benchmarks.timing import latency, percentile, process
from tests.support.daemon import TALARIA, Installation, context_of

PROMPT = "Prompt hook, whole process"
_PROMPTS_A_SESSION = 10
_PASTE_BYTES = 30_000
# So that a process never starts on the heels of the one before, which no person's prompt does.
_BREATH_SECONDS = 0.01


@dataclass
class Series:
    """Runs of one installed hook. Only `bare` runs that had the machine to themselves count."""

    talaria: Installation
    event: str
    through_shell: bool = False
    hook: list[float] = field(default_factory=list)
    bare: list[float] = field(default_factory=list)
    injected: int = 0

    def __post_init__(self) -> None:
        command = self.talaria.hook_command(self.event)
        argv = shlex.split(command.removesuffix(" || true"))
        self._argv, self._bare_argv = argv, [argv[0], "-I", "-S", "-c", "pass"]
        if self.through_shell:
            self._argv = ["/bin/sh", "-c", command]
            self._bare_argv = ["/bin/sh", "-c", f"{shlex.join(self._bare_argv)} || true"]

    def time_hook(self, session: str = "", **fields: str) -> None:
        event = {
            "session_id": session or uuid.uuid4().hex,
            "hook_event_name": self.event,
            "cwd": str(self.talaria.repo),
            "transcript_path": str(self.talaria.user_home / "transcript.jsonl"),
        }
        time.sleep(_BREATH_SECONDS)
        elapsed, printed = process(self._argv, json.dumps(event | fields).encode())
        output = json.loads(printed or "{}")
        if "systemMessage" in output:  # A hook that fails fast must not count as a fast one.
            raise RuntimeError(f"The hook reported a fault: {output['systemMessage']}")
        self.hook.append(elapsed)
        self.injected += bool(context_of(output))

    def time_pair(self, session: str = "", **fields: str) -> None:
        """The daemon's follow-up work ends first, or it would slow the bare run and flatter us."""
        self.talaria.settle(SETTLE_SECONDS)
        time.sleep(_BREATH_SECONDS)
        self.bare.append(process(self._bare_argv)[0])
        self.time_hook(session, **fields)

    def ratio(self, name: str, at_most: float | None, share: float = 0.5) -> Figure:
        hook, bare = percentile(self.hook, share), median(self.bare)
        note = (
            f"{number(hook)} ms against {number(bare)} ms; slowest {number(max(self.hook))} ms; "
            f"{self.injected} of {len(self.hook)} injected"
        )
        return Figure(name, hook / bare, "× bare", note, at_most=at_most)


def measure(run: Run) -> Iterator[Figure]:
    with run.talaria(run.usual) as talaria:
        talaria.opening()
        direct = _converse(Series(talaria, "UserPromptSubmit"), run.scaled(300), "direct")
        yield latency(PROMPT, direct.hook, f"{run.usual:,} memories")
        yield direct.ratio("Prompt hook, median", 2)
        yield direct.ratio("Prompt hook, p95", None, 0.95)
        shell = _converse(Series(talaria, "UserPromptSubmit", True), run.scaled(150), "shell")
        yield shell.ratio("Prompt hook, median, both through the shell", 2)

        pastes = Series(talaria, "UserPromptSubmit")
        for request in corpus.prompts(run.scaled(40), "paste"):
            pastes.time_pair(prompt=corpus.paste(request, _PASTE_BYTES))
        yield pastes.ratio("30 KB paste, median", 4)

        starts = Series(talaria, "SessionStart")
        for _ in range(run.scaled(100)):
            starts.time_pair(source="startup")
        yield starts.ratio("Session start, median", 1.5)
        yield from _from_stopped(run, talaria)

        rows = write_rows(run.folder() / "rows.jsonl", corpus.memories(run.scaled(3000), "bulk"))
        past = talaria.user_home / ".claude" / "projects" / "benchmark"
        corpus.write_transcripts(past, talaria.repo, run.scaled(60), 30)
        for name, command in (("a bulk import", ["import", str(rows)]), ("backfill", ["backfill"])):
            busy = _during(Series(talaria, "UserPromptSubmit", bare=direct.bare), command)
            yield busy.ratio(f"Prompt hook during {name}, p99", 6, 0.99)


def _converse(series: Series, total: int, seed: str) -> Series:
    """Top-level prompts in sessions, with an answer after each, as an agent sends them."""
    talaria, chance = series.talaria, random.Random(seed)
    for index, prompt in enumerate(corpus.prompts(total, seed)):
        session = f"{seed}-{index // _PROMPTS_A_SESSION}"
        series.time_pair(session, prompt=prompt)
        talaria.hook("Stop", session=session, last_assistant_message=corpus.reply(chance))
    return series


def _from_stopped(run: Run, talaria: Installation) -> Iterator[Figure]:
    starts, prompts = Series(talaria, "SessionStart"), Series(talaria, "UserPromptSubmit")
    for prompt in corpus.prompts(run.scaled(5, least=1), "cold"):
        talaria.stop()
        starts.time_hook(source="startup")
        prompts.time_hook(prompt=prompt)
        talaria.settle(SETTLE_SECONDS)
    name, total = "Session start from a stopped daemon", len(starts.hook)
    note = f"median {number(median(starts.hook))} ms"
    yield Figure(f"{name}, slowest of {total}", max(starts.hook), "ms", note, at_most=1500)
    yield Figure(f"{name}, share that delivered", starts.injected / total, at_least=1)
    yield latency("A prompt sent straight after that", prompts.hook)


def _during(series: Series, command: list[str]) -> Series:
    """Send prompts until the command has ended and all that it queued is done."""
    talaria, prompts = series.talaria, cycle(corpus.prompts(3000, command[0]))
    with subprocess.Popen(
        [TALARIA, *command],
        cwd=talaria.repo,
        env=talaria.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as child:
        while not series.hook or child.poll() is None or talaria.op("status")["pending_jobs"]:
            series.time_hook(prompt=next(prompts))
            # Background work yields to prompts, so it needs gaps in which to get on.
            time.sleep(0.08)
        if child.returncode:
            raise RuntimeError(f"`talaria {command[0]}` failed: {child.communicate()[1]!r}")
    return series
