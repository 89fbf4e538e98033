"""Seeded memories, prompts and transcripts to time things with. They say nothing about accuracy."""

import json
import math
import random
import re
import uuid
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from itertools import count, islice
from pathlib import Path

from training.capture.labelled import labelled_messages

# What people type to a coding agent is log-normal: a median of 14 words, and 60 at p90.
_MEDIAN_WORDS, _SPREAD, _MOST_WORDS = 14, 1.13, 400
# One row that the scanner takes for a secret would have a whole import refused.
_CREDENTIAL = re.compile("pass|secret|token|key|credential|login", re.IGNORECASE)
_SITES = (
    "alpine amber basalt birch cobalt comet delta ember fjord garnet glacier heron indigo jasper "
    "kestrel lagoon lichen maple meteor nectar onyx osprey pebble quartz raven saffron tundra "
    "umber violet walnut yarrow zephyr"
)
_THINGS = (
    "telescope seismograph incubator loom elevator irrigation turbine spectrometer aquifer buoy "
    "centrifuge cryostat drone furnace gondola herbarium lighthouse metronome organ pipette radar "
    "sonar theodolite ventilator weir xylophone beehive carousel dredger planetarium"
)
_PARTS = (
    "calibrator controller decoder driver emulator encoder gateway monitor poller recorder relay "
    "sampler sequencer simulator tracker tuner viewer watchdog"
)
_NOTES = (
    ("state", "The {thing} {part} at {site} is defined in {path} and samples every {n} seconds."),
    ("state", "{Symbol} keeps the last {n} readings of the {thing}; older ones go to {other}."),
    ("state", "Since firmware {n}.{m} the {site} {thing} reports in kelvin, and {other} does not."),
    ("state", "The {other} crew looks after the {thing} {part}, which listens on channel {n}."),
    ("state", "{SETTING} is {n} at {site}, because the {thing} drifts when it is any higher."),
    ("procedure", "To zero the {thing}, park the {part} and run `{site}ctl zero --axis {m}`."),
    ("procedure", "Warm the {site} {thing} for {n} minutes, then call {symbol}() just once."),
    ("procedure", "Swap the {thing} {part} with the spare from {other}, and note it in {path}."),
    ("procedure", "Before a survey at {site}, set {SETTING}={n} and let the {part} settle."),
    ("failure", "{Symbol}Fault {n} means the {thing} lost its reference. Reseating it cured that."),
    ("failure", "The {site} {part} froze in frost, as {symbol} waited on the {thing} for ever."),
    ("failure", "Readings from the {thing} jumped by {n} until we shielded the {other} cable."),
)
_TRACE = (
    '  File "{path}", line {n}, in {symbol}',
    "2026-05-{m:02}T09:{m:02}:07Z WARN {site}.{part} retry={m} waited={n}ms",
    "    result = self.{symbol}({thing}, limit={n})",
    "PASS {path} ({n} ms)",
)


def unrelated(total: int) -> list[dict[str, str]]:
    """Notes about scientific instruments, which no prompt in a measuring set asks about."""
    return _distinct(_memories(random.Random("unrelated"), ()), total)


def memories(total: int, seed: str = "memories") -> list[dict[str, str]]:
    """Rows to import. Most start with a statement about software, in one of many voices."""
    return _distinct(_memories(random.Random(seed), _statements()), total)


def prompts(total: int, seed: str) -> list[str]:
    """All different, with a median of 14 words. None states anything worth keeping."""
    chance = random.Random(seed)
    made: dict[str, None] = {}
    while len(made) < total:
        words = round(chance.lognormvariate(math.log(_MEDIAN_WORDS), _SPREAD))
        words = min(max(words, 1), _MOST_WORDS)
        text = _request(words, chance)
        if text in made:  # There are only so many short ones.
            text = f"{_request(words - 1, chance)} {_slots(chance)['path']}".strip()
        made[text] = None
    return list(made)


def paste(request: str, size: int) -> str:
    """A request, and then `size` bytes of output with an error at the end."""
    chance, text = random.Random(request), f"{request}\n\n"
    while len(text) < size:
        text += chance.choice(_TRACE).format(**_slots(chance)) + "\n"
    return text + "TimeoutError: {symbol} gave up after {n} attempts".format(**_slots(chance))


def write_transcripts(folder: Path, cwd: Path, sessions: int, turns: int) -> None:
    """Past sessions, as Claude Code records them. One message in twenty is a lasting statement."""
    chance, requests = random.Random("past"), iter(prompts(sessions * turns, "past"))
    folder.mkdir(parents=True)
    for _ in range(sessions):
        session, lines = str(uuid.uuid4()), []
        for request in islice(requests, turns):
            said = chance.choice(_statements()) if chance.random() < 0.05 else request
            for role, content in (("user", said), ("assistant", reply(chance))):
                line = {"type": role, "sessionId": session, "cwd": str(cwd)}
                line["timestamp"] = datetime.now(UTC).isoformat()
                message = {"role": role, "content": [{"type": "text", "text": content}]}
                lines.append(json.dumps({**line, "message": message}) + "\n")
        (folder / f"{session}.jsonl").write_text("".join(lines))


def reply(chance: random.Random) -> str:
    return (
        "I changed {symbol} in {path} so that the {part} handles that case, and all {n} tests "
        "pass. Shall I do the same for the {other} {thing}?"
    ).format(**_slots(chance))


def _memories(chance: random.Random, statements: tuple[str, ...]) -> Iterator[dict[str, str]]:
    for _ in count():
        slots, notes = _slots(chance), chance.sample(_NOTES, chance.choice((1, 1, 1, 2)))
        sentences = [template.format(**slots) for _, template in notes]
        if statements and chance.random() < 0.8:
            sentences.insert(0, chance.choice(statements).rstrip(".") + ".")
        row = {"content": " ".join(sentences), "kind": notes[0][0]}
        if chance.random() < 0.5:
            row["title"] = "{site} {thing} {part}".format(**slots).capitalize()
        yield row


def _distinct(rows: Iterator[dict[str, str]], total: int) -> list[dict[str, str]]:
    made: dict[str, dict[str, str]] = {}
    while len(made) < total:
        row = next(rows)
        made[row["content"]] = row
    return list(made.values())


def _request(words: int, chance: random.Random) -> str:
    by_length, parts = _requests(), []
    while words > 0:
        fitting = [n for n, texts in by_length.items() if n <= words and len(texts) >= 10]
        length = max(fitting)
        parts.append(chance.choice(by_length[length]))
        words -= length
    return " ".join(parts)


def _slots(chance: random.Random) -> dict[str, object]:
    site, other = chance.sample(_SITES.split(), 2)
    thing, part = chance.choice(_THINGS.split()), chance.choice(_PARTS.split())
    return {
        "site": site,
        "other": other,
        "thing": thing,
        "part": part,
        "path": f"{site}/{thing}/{part}.{chance.choice(('py', 'ts', 'go', 'rs'))}",
        "symbol": f"read_{thing}_{part}",
        "Symbol": thing.title() + part.title(),
        "SETTING": f"{thing}_{part}_GAIN".upper(),
        "n": chance.randint(2, 900),
        "m": chance.randint(1, 28),
    }


@cache
def _statements() -> tuple[str, ...]:
    texts = (span.text for message in labelled_messages() for span in message.durable)
    return tuple(text for text in texts if not _CREDENTIAL.search(text))


@cache
def _requests() -> dict[int, list[str]]:
    by_length = defaultdict(list)
    for message in labelled_messages():
        if not (message.durable or message.text.lower().startswith(("remember", "/", "<"))):
            by_length[len(message.text.split())].append(message.text)
    return by_length
