"""Reads a failed shell command for the two things that can make it a lesson."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from talaria_daemon.agents.events import Command

_LINE_CHARACTERS = 200
_COMMAND_CHARACTERS = 160
# How many commands later a success still counts as the answer to a failure.
FIX_WINDOW = 4

# These fail as a matter of course while an agent looks around.
_EXPLORING = re.compile(
    r"(?:ls|cat|cd|find|fd|grep|rg|head|tail|sed|awk|wc|test|\[|which|command|type|diff|stat|echo|jq"
    r"|git (?:diff|show|log|grep|status|rev-parse|ls-files))(?:\s|$)"
)
_WRAPPER = re.compile(r"^(?:\S*/)?(?:ba|z)?sh -l?c ['\"]?|^cd \S+ && ")
_NOISE = re.compile(r"\s(?:2>&1|2>/dev/null|\|\s?(?:tail|head|grep|tee)\b.*)")
# A fault of the machine or the invocation, which the next session would hit as well.
_SET_UP = re.compile(
    r"command not found|: not found$|No module named|Cannot find module|[Pp]ermission denied"
    r"|[Cc]onnection refused|ECONNREFUSED|(?:unknown|unrecognized|invalid) (?:option|flag|argument)"
    r"|[Mm]issing script|No rule to make target|is not set|must be set|environment variable"
    r"|externally-managed|ERESOLVE|[Uu]nsupported engine|requires? (?:Python|[Nn]ode|go|Java|rustc)"
    r"|build constraints exclude|heap out of memory|certificate|not recognized as"
)
_LINT_RULE = re.compile(
    r"^\S{1,200}:\d+(?::\d+)?:? .* \(([a-z][\w-]{2,30})\)$"  # golangci-lint
    r"|^(?:\S{1,200}:\d+:\d+: )?([A-Z]{1,4}\d{3,4}) "  # ruff, flake8
    r"|^\d+:\d+\s+error\s.*\s\s([@\w/-]{4,60})$"  # eslint
    r"|(clippy::\w+)"
)
_ERROR = re.compile(r"error\b|exception\b|fatal|panic:|fail(?:ed|ure)?\b|denied|timed out", re.I)
# Totals and ordinary failed assertions say that something broke, and not what keeps breaking.
_GENERIC = re.compile(
    r"^(?:make(?:\[\d+\])?: \*\*\*|npm (?:ERR!|error) (?:code|A complete|Test failed|Lifecycle)"
    r"|=|_|FAIL(?:\s|$)|Exit code|E?\s*Assertion|error: (?:test failed|could not compile|aborting)"
    r"|test result|Tests?(?: Suites)?:|FAILED \(|Found \d|ELIFECYCLE|error Command failed)"
    r"|\d+ (?:failed|errors?|problems?)\b|exit status"
)
_VARYING = re.compile(r"0x[0-9a-f]+|\d+(?:\.\d+)?|/(?:tmp|var)/\S+")


class Failure(NamedTuple):
    """`signature` is the same each time that the same thing goes wrong."""

    signature: str
    command: str
    line: str


def plain(command: str) -> str:
    """The command without its shell wrapper and output plumbing, or "" if it teaches nothing."""
    if len(command) > _COMMAND_CHARACTERS * 2 or "\n" in command.strip():
        return ""
    text = _NOISE.sub("", _WRAPPER.sub("", _WRAPPER.sub("", command.strip()))).strip()
    return "" if len(text) > _COMMAND_CHARACTERS or _EXPLORING.match(text) else text


def failure_of(command: str, output: str) -> Failure | None:
    lines = [line.strip() for line in output.splitlines() if len(line) <= _LINE_CHARACTERS]
    for line in lines:
        if rule := _LINT_RULE.search(line):
            return Failure(f"lint rule {rule[rule.lastindex or 0]}", command, line)
    telling = [line for line in lines if _SET_UP.search(line)] or [
        line for line in lines if _ERROR.search(line) and not _GENERIC.search(line)
    ]
    if not telling or len(telling[0].split()) < 3:
        return None
    return Failure("failure " + _VARYING.sub("#", telling[0].lower()), command, telling[0])


def fix_for(failure: Failure, later: Sequence[Command]) -> str | None:
    """Another way to run it, which worked. A plain re-run means that the code was at fault."""
    if not _SET_UP.search(failure.line):
        return None
    tried = set(failure.command.split())
    for attempt in later:
        text = plain(attempt.command)
        if attempt.exit_code or not text:
            continue
        if text == failure.command:
            return None
        words = set(text.split())
        installs = bool(words & {"install", "add"} - tried)
        if not installs and len(tried & words) * 2 >= len(tried):
            return text
    return None
