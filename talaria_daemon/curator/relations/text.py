"""Reads a statement into terms: what it names, what it rejects, and where it applies."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
import Stemmer

_CHUNK = re.compile(r"[^\s,;()\"`“”]+(?:,\d{3}\b)*|[,;()\n]")
_AMOUNT = re.compile(r"v?([$€£]?\d[\d.:,]{0,20}\+?)-?([a-z%]{0,12})")
_CODE = re.compile(r"[/_.:=@#$\\<>*+~\d]|^-|[a-z][A-Z]")
_CONTRACTIONS = re.compile(r"(?:n['’]t|(?<=\bdo)nt|(?<=\bcan)not)\b", re.IGNORECASE)
_CLITICS = re.compile(r"(?<=\w)['’](?:s|re|ve|ll|d|m)\b")
_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {word: str(value) for value, word in enumerate(_COUNTING.split())} | {
    "fourteen": "14", "fifteen": "15", "sixteen": "16", "twenty": "20", "thirty": "30",
    "forty": "40", "fifty": "50", "sixty": "60", "eighty": "80", "ninety": "90",
    "hundred": "100", "thousand": "1000", "single": "1", "twice": "2", "thrice": "3",
}  # fmt: skip
_UNITS = {
    spelling: spellings.split()[0]
    for spellings in (
        "millisecond ms", "second sec s", "minute min m", "hour hr h", "day d", "week", "month",
        "year", "percent %", "kb kilobyte", "mb megabyte meg", "gb gigabyte gig", "tb terabyte",
        "kib", "mib mi", "gib gi", "k", "am", "pm",
    )
    for spelling in spellings.split()
}  # fmt: skip
# No entry of the vocabulary has more words than this.
_LONGEST_PHRASE = 4
_BREAKS = frozenset([",", ";", "(", ")", ".", "\n", "but", "because", "so", "—", "–", "-", "--"])
_NOT_TERMS = frozenset(["filler", "changes", "additions", "permissions"])
# These lists match only as they are spelt: "migrated" tells of a change, and "migration" does not.
_AS_SPELT = frozenset(
    ["negations", "refusals", "changes", "additions", "permissions", "verbs", "qualifiers"]
)

Kind = Literal["word", "name", "number", "code"]


class Term(msgspec.Struct, frozen=True):
    """One word or phrase that carries meaning."""

    key: str
    """Equal for spellings and synonyms of one thing."""
    text: str
    kind: Kind
    groups: frozenset[str]
    """The vocabulary's lists that hold it, such as `scopes.environment`."""
    rejected: bool
    in_subject: bool
    in_qualifier: bool
    part: int
    """Which sentence, clause or item of a list it is in."""


class Statement(msgspec.Struct, frozen=True):
    """A text's terms in order, and the kinds of cue word that were found around them."""

    terms: tuple[Term, ...]
    cues: frozenset[str]
    wording: tuple[str, ...]
    """The key of every word, filler included."""

    @property
    def negates(self) -> bool:
        return any(term.rejected for term in self.terms)

    @property
    def keys(self) -> set[str]:
        return {term.key for term in self.terms}

    def beyond(self, other: Statement) -> list[Term]:
        """The terms that the other statement lacks."""
        keys = other.keys
        return [term for term in self.terms if term.key not in keys]


class _Token(msgspec.Struct, frozen=True):
    key: str
    text: str
    kind: Kind
    lists: frozenset[str]


class _Entry(msgspec.Struct):
    key: str
    lists: set[str] = msgspec.field(default_factory=set)
    """The lists that hold every form of it."""
    lists_by_form: dict[str, set[str]] = msgspec.field(default_factory=dict)


def read_statement(text: str) -> Statement:
    """Linear in the length of the text."""
    tokens = list(_tokens(text))
    cues = {name for token in tokens for name in token.lists if "." not in name}
    compares = any(token.text.lower().startswith(("prefer", "favo")) for token in tokens)
    verb = next((at for at, token in enumerate(tokens) if "verbs" in token.lists), 0)
    terms: list[Term] = []
    rejected = qualifying = False
    clause = part = rejected_up_to = 0
    for at, token in enumerate(tokens):
        word = token.text.lower()
        if word in _BREAKS:
            rejected = qualifying = False
            clause = len(terms)
            part += 1
        elif "refusals" in token.lists and len(terms) > clause:
            rejected_up_to = _reject(terms, max(clause, rejected_up_to))
        elif "negations" in token.lists:
            rejected = not rejected if word == "without" else True
            if at and "auxiliaries" in tokens[at - 1].lists:
                rejected_up_to = _reject(terms, max(clause, rejected_up_to))
        elif word == "and":
            part += 1
        elif "changes" in cues and word in ("from", "to"):
            rejected = word == "from"
        elif compares and word in ("over", "to") and len(terms) > clause:
            rejected = True
        elif "qualifiers" in token.lists and "opposites.order" not in token.lists:
            qualifying = True
        elif not token.lists & _NOT_TERMS:
            groups = frozenset(name for name in token.lists if "." in name)
            place = (rejected, at < verb, qualifying, part)
            terms.append(Term(token.key, token.text, token.kind, groups, *place))
    wording = tuple(token.key for token in tokens if token.text not in _BREAKS)
    return Statement(tuple(terms), frozenset(cues), wording)


def _reject(terms: list[Term], start: int) -> int:
    """Mark the terms so far as rejected: "X is not used" says what "never use X" does."""
    terms[start:] = [msgspec.structs.replace(term, rejected=True) for term in terms[start:]]
    return len(terms)


def _tokens(text: str) -> Iterator[_Token]:
    """Words, with the vocabulary's phrases joined and a number joined to its unit."""
    found = list(_words(text))
    words = [word for word, _ in found]
    stems = _stems(words)
    at = 0
    while at < len(words):
        (word, kind), end = found[at], at + _LONGEST_PHRASE
        listed = _amount(words[at:end]) if kind == "number" else None
        listed = _phrase(words[at:end], stems[at:end]) or listed
        # "Go", "US" and the "A" of "service A" are names, though spelt like filler.
        short_name = kind == "name" and len(word) <= 2 and word != "I"
        if listed is None or (short_name and "filler" in listed[0].lists):
            listed = _Token(word if kind == "code" else stems[at], word, kind, frozenset()), 1
        yield listed[0]
        at += listed[1]


def _amount(words: list[str]) -> tuple[_Token, int]:
    """The number that these words begin with, with its unit if one follows, and its length."""
    key = _NUMBERS.get(words[0].lower(), words[0].replace(",", ""))
    following = "".join(words[1:2]).lower()
    if unit := _UNITS.get(following) or _UNITS.get(following.removesuffix("s")):
        return _Token(f"{key} {unit}", " ".join(words[:2]), "number", frozenset()), 2
    return _Token(key, words[0], "number", frozenset()), 1


def _phrase(words: list[str], stems: tuple[str, ...]) -> tuple[_Token, int] | None:
    """The vocabulary's longest entry that these words begin with, and its length."""
    for size in range(len(words), 0, -1):
        if entry := _vocabulary().get(stems[:size]):
            written = " ".join(words[:size])
            if lists := entry.lists | entry.lists_by_form.get(written.lower(), set()):
                return _Token(entry.key, written, "word", frozenset(lists)), size
    return None


def _words(text: str) -> Iterator[tuple[str, Kind]]:
    opening = True
    for chunk in _CHUNK.findall(_CLITICS.sub("", _expand(text))):
        word = chunk.rstrip(".:!?").strip("'‘’")
        if chunk in _BREAKS:
            yield chunk, "word"
        elif amount := _AMOUNT.fullmatch(word.lower()):
            yield amount[1], "number"
            if amount[2]:
                yield amount[2], "word"
        elif _CODE.search(word) and _stems(word.split("_")) not in _vocabulary():
            yield word, "code"
        else:
            for piece in filter(None, re.split("[-_]", word)):
                if piece.lower() in _NUMBERS:
                    yield piece, "number"
                else:
                    yield piece, "name" if piece[opening:] != piece[opening:].lower() else "word"
        opening = chunk[-1] in ".:!?\n"
        if opening and chunk not in _BREAKS:
            yield ".", "word"


def _expand(text: str) -> str:
    """Write out "n't", so that each negation is a word of its own."""
    return re.sub(r"\b(?:[Cc]a|[Ww]o) not\b", "can not", _CONTRACTIONS.sub(" not", text))


def _stems(words: list[str]) -> tuple[str, ...]:
    # A stemmer may not be shared between threads, and costs next to nothing to make.
    stemmer = Stemmer.Stemmer("english", 0)
    return tuple(
        stemmer.stemWord(word) if word.isascii() else word for word in map(str.lower, words)
    )


@cache
def _vocabulary() -> dict[tuple[str, ...], _Entry]:
    """Each word and phrase of the vocabulary, by its stems."""
    lists: dict[str, str] = {}
    source = Path(__file__).with_name("words.toml").read_text("utf-8")
    for name, value in tomllib.loads(source).items():
        if isinstance(value, str):
            lists[name] = value
        else:
            lists |= {f"{name}.{group}": entries for group, entries in value.items()}
    vocabulary: dict[tuple[str, ...], _Entry] = {}
    for name, entries in lists.items():
        for listed in entries.split():
            spellings = [spelling.split("_") for spelling in listed.split("/")]
            key = " ".join(_stems(spellings[0]))
            for words in spellings:
                entry = vocabulary.setdefault(_stems(words), _Entry(key))
                if len(spellings) > 1:
                    entry.key = key
                if name in _AS_SPELT:
                    entry.lists_by_form.setdefault(" ".join(words), set()).add(name)
                else:
                    entry.lists.add(name)
    return vocabulary
