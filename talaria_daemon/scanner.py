"""Finds and redacts credentials in text, offline.

Kingfisher knows several hundred vendors' key formats. Our own rules, in
`config/scanner-rules.toml`, add what it leaves out: secrets that only their surroundings give
away, such as `DB_PASSWORD=...` or "the password is ...".
"""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from shomei_engine.errors import Unavailable
from talaria_daemon.resources import SHIPPED

# Raise this whenever the same text could get a different verdict: stored records are rescanned.
RULES_VERSION = 2
RULES_FILE = SHIPPED / "config" / "scanner-rules.toml"
REDACTED = "[redacted]"

# A value is judged by this much of its start, so that a line of `pwd=pwd=...` costs linear time.
_JUDGED_CHARS = 200
_QUOTED = re.compile(
    r"""\\?(["'`“‘])((?:\\[^"'`\n]|(?!\1|[”’])[^\n]){1,200}?)\\?(?:\1|[”’])(?![A-Za-z0-9])"""
)
# A bare value runs to white space, a quote, a closing tag, an escaped newline or the next field.
_BARE = re.compile(r"""(?:(?![,;&][A-Za-z][A-Za-z_]{1,30}[= ]|</|\\[n"])[^\s"'`，。、])*+""")
_WORD = re.compile(r"""[^\s"'`=,;:()\[\]{}]++""")
_CLOSERS = ".,;:?)]}"


class Finding(msgspec.Struct, frozen=True):
    """A secret value: `text[start:end]`."""

    rule: str
    start: int
    end: int


class _Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    pattern: re.Pattern[str]
    keywords: tuple[str, ...] = ()
    value: re.Pattern[str] | None = None
    quoted: re.Pattern[str] | None = None


class _Rules(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    placeholder: re.Pattern[str]
    not_from_kingfisher: re.Pattern[str]
    rules: tuple[_Rule, ...]


class Scanner:
    """Safe to share between threads. Any fault raises `Unavailable`, never a clean verdict.

    Loading takes a third of a second, and several seconds when Kingfisher has to compile its
    rules; other threads run meanwhile. It keeps the compiled rules, and nothing that it scanned,
    in `cache_dir`, by default its own folder in the user's cache.
    """

    def __init__(self, cache_dir: Path | None = None) -> None:
        try:
            import kingfisher_sdk  # 45 MB once loaded: only the daemon should pay for it.

            self._rules = _load_rules()
            # It silently ignores a folder that is a link, and compiles its rules at every start.
            cache_dir = cache_dir and cache_dir.resolve()
            self._kingfisher = kingfisher_sdk.Scanner(kingfisher_sdk.Rules(cache_dir=cache_dir))
        except (ImportError, KeyError, OSError, RuntimeError, ValueError, re.error) as error:
            raise _fault("load", error) from error

    def find(self, text: str) -> list[Finding]:
        """Every secret in the text, in order. Findings never overlap."""
        found = list(self._vendor_keys(text))
        lowered = text.lower()
        for rule in self._rules.rules:
            if not rule.keywords or any(map(lowered.__contains__, rule.keywords)):
                found += self._apply(rule, text)
        return _merged([*found, *_repeats(text, found)]) if found else []

    def redact(self, text: str) -> str:
        """The text with each secret value replaced. Idempotent."""
        # Shortening the text can bring another value within a keyword's reach, hence the loop.
        while found := self.find(text):
            starts = [0, *(finding.end for finding in found)]
            ends = [*(finding.start for finding in found), len(text)]
            text = REDACTED.join(text[start:end] for start, end in zip(starts, ends, strict=True))
        return text

    def _vendor_keys(self, text: str) -> Iterator[Finding]:
        # One byte a character makes its offsets ours. With NULs it would read the text as UTF-16.
        data = text.encode("ascii", "replace").replace(b"\0", b" ")
        try:
            matches = self._kingfisher.scan(data)
        except (OSError, RuntimeError, ValueError) as error:
            raise _fault("run", error) from None
        for match in matches:
            rule = match.rule_id.removeprefix("betterleaks.")
            start, end = match.location["start_offset"], match.location["end_offset"]
            wanted = match.visible and not self._rules.not_from_kingfisher.search(rule)
            if wanted and not self._is_placeholder(text[start:end]):
                yield Finding(rule, start, end)

    def _apply(self, rule: _Rule, text: str) -> Iterator[Finding]:
        covered = 0
        for match in rule.pattern.finditer(text):
            if "secret" in rule.pattern.groupindex:
                span = self._matched_value(rule, match)
            else:
                span = self._next_value(rule, text, match.end()) if match.end() >= covered else None
            if span:
                covered = span[1]
                yield Finding(rule.id, *span)

    def _matched_value(self, rule: _Rule, match: re.Match[str]) -> tuple[int, int] | None:
        return match.span("secret") if self._is_secret(match["secret"], rule.value) else None

    def _next_value(self, rule: _Rule, text: str, start: int) -> tuple[int, int] | None:
        if quoted := _QUOTED.match(text, start):
            return quoted.span(2) if self._is_secret(quoted[2], rule.quoted or rule.value) else None
        # A quote that is never closed, or only after more than is judged.
        start += text.startswith(('"', "'", "`"), start)
        if not self._is_secret(_bare_value(text, start, start + _JUDGED_CHARS), rule.value):
            return None
        return start, start + len(_bare_value(text, start, len(text)))

    def _is_secret(self, value: str, shape: re.Pattern[str] | None) -> bool:
        fits = shape is None or shape.match(value[:_JUDGED_CHARS])
        return bool(fits) and not self._is_placeholder(value)

    def _is_placeholder(self, value: str) -> bool:
        bare = value.strip(_CLOSERS + "[")
        return bare in REDACTED or bool(self._rules.placeholder.search(value[:_JUDGED_CHARS]))


def _load_rules() -> _Rules:
    source = tomllib.loads(RULES_FILE.read_text(encoding="utf-8"))
    parts = source.pop("parts", {})

    def expand(pattern: str) -> str:
        return re.sub(r"<<(\w+)>>", lambda name: f"(?:{expand(parts[name[1]])}\n)", pattern)

    def compile_pattern(_: type, pattern: str) -> re.Pattern[str]:
        return re.compile(expand(pattern), re.VERBOSE | re.ASCII)

    return msgspec.convert(source, _Rules, dec_hook=compile_pattern)


def _fault(step: str, error: Exception) -> Unavailable:
    return Unavailable(
        f"The secret scanner could not {step} ({type(error).__name__}), so nothing new is stored. "
        "Reinstall talaria-memory, then restart the daemon."
    )


def _bare_value(text: str, start: int, limit: int) -> str:
    match = _BARE.match(text, start, limit)
    return match[0].rstrip(_CLOSERS) if match else ""


def _repeats(text: str, found: list[Finding]) -> Iterator[Finding]:
    """A value known to be secret is one wherever else it stands in the text."""
    rules = {text[finding.start : finding.end]: finding.rule for finding in found}
    for match in _WORD.finditer(text):
        word = match[0].rstrip(_CLOSERS)
        if word in rules:
            yield Finding(rules[word], match.start(), match.start() + len(word))


def _merged(found: list[Finding]) -> list[Finding]:
    merged: list[Finding] = []
    for finding in sorted(found, key=lambda finding: finding.start):
        if merged and finding.start < merged[-1].end:
            merged[-1] = msgspec.structs.replace(merged[-1], end=max(merged[-1].end, finding.end))
        else:
            merged.append(finding)
    return merged
