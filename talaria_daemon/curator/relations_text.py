"""Reads a statement into terms: what it names, what it rejects, and where it applies."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
import Stemmer

_CHUNK = re.compile(r"[^\s,;()\"`“”]+(?:,\d{3}\b)*|[,;()\n]")
_AMOUNT = re.compile(r"[v$€£]?(\d[\d.:,]{0,20})-?([a-z%]{0,12})\+?")
_CODE = re.compile(r"[/_.:=@#$\\<>*+~\d]|^-|[a-z][A-Z]")
_CONTRACTIONS = re.compile(r"(?:n['’]t|(?<=\bdo)nt|(?<=\bcan)not)\b", re.IGNORECASE)
_CLITICS = re.compile(r"(?<=\w)['’](?:s|re|ve|ll|d|m)\b")
_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {word: str(value) for value, word in enumerate(_COUNTING.split())} | {
    "fourteen": "14", "fifteen": "15", "sixteen": "16", "twenty": "20", "thirty": "30",
    "forty": "40", "fifty": "50", "sixty": "60", "eighty": "80", "ninety": "90",
    "hundred": "100", "thousand": "1000", "twice": "2", "thrice": "3",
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
_LONGEST_PHRASE = 3
_BREAKS = frozenset([",", ";", "(", ")", ".", "\n", "but", "because", "so", "—", "–", "-", "--"])
_NOT_TERMS = frozenset(["filler", "changes", "additions", "permissions"])

Kind = Literal["word", "name", "number", "code"]


class Term(msgspec.Struct, frozen=True):
    """One word or phrase that carries meaning."""

    key: str
    """Equal for spellings and synonyms of one thing."""
    text: str
    kind: Kind
    groups: frozenset[str]
    """The vocabulary's lists that hold it, such as `rivals.database`."""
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

    def beyond(self, other: "Statement") -> list[Term]:
        """The terms that the other statement lacks."""
        keys = other.keys
        return [term for term in self.terms if term.key not in keys]


class _Token(msgspec.Struct, frozen=True):
    key: str
    text: str
    kind: Kind
    lists: frozenset[str]


_Vocabulary = dict[tuple[str, ...], tuple[str, frozenset[str]]]


def read_statement(text: str) -> Statement:
    """Linear in the length of the text."""
    tokens = list(_tokens(text))
    cues = {name for token in tokens for name in token.lists if "." not in name}
    compares = any(token.text.lower().startswith(("prefer", "favo")) for token in tokens)
    verb = next((at for at, token in enumerate(tokens) if "verbs" in token.lists), 0)
    terms: list[Term] = []
    rejected = qualifying = False
    clause = part = 0
    for at, token in enumerate(tokens):
        word = token.text.lower()
        if word in _BREAKS:
            rejected = qualifying = False
            clause = len(terms)
            part += 1
        elif "refusals" in token.lists:
            terms[clause:] = [msgspec.structs.replace(t, rejected=True) for t in terms[clause:]]
        elif "negations" in token.lists:
            rejected = not rejected if word == "without" else True
        elif word == "and":
            part += 1
        elif "changes" in cues and word in ("from", "to"):
            rejected = word == "from"
        elif compares and word in ("over", "to") and len(terms) > clause:
            rejected = True
        elif "qualifiers" in token.lists and "opposites.order" not in token.lists:
            qualifying = True
        elif _is_label(token, at) or not token.lists & _NOT_TERMS:
            groups = frozenset(name for name in token.lists if "." in name)
            place = (rejected, at < verb, qualifying, part)
            terms.append(Term(token.key, token.text, token.kind, groups, *place))
    wording = tuple(token.key for token in tokens if token.text not in _BREAKS)
    return Statement(tuple(terms), frozenset(cues), wording)


def _is_label(token: _Token, at: int) -> bool:
    """The "A" of "service A" is no article."""
    return token.text == "A" and at > 0


def _tokens(text: str) -> Iterator[_Token]:
    """Words, with the vocabulary's phrases joined and a number joined to its unit."""
    words = list(_words(text))
    stems = _stems([word for word, _ in words])
    vocabulary = _vocabulary()
    at = 0
    while at < len(words):
        word, kind = words[at]
        phrases = (stems[at : at + size] for size in range(_LONGEST_PHRASE, 0, -1))
        phrase = next((phrase for phrase in phrases if phrase in vocabulary), None)
        size = 1
        if kind == "number":
            following = words[at + 1][0].lower() if at + 1 < len(words) else ""
            unit = _UNITS.get(following) or _UNITS.get(following.removesuffix("s"))
            size += bool(unit)
            amount = _NUMBERS.get(word.lower(), word.replace(",", ""))
            written = f"{word} {following}" if unit else word
            yield _Token(f"{amount} {unit}" if unit else amount, written, kind, frozenset())
        elif phrase:
            size = len(phrase)
            key, lists = vocabulary[phrase]
            written = " ".join(word for word, _ in words[at : at + size])
            yield _Token(key, written, "word", lists)
        else:
            yield _Token(word if kind == "code" else stems[at], word, kind, frozenset())
        at += size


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
    return tuple(Stemmer.Stemmer("english", 0).stemWords([word.lower() for word in words]))


@cache
def _vocabulary() -> _Vocabulary:
    """From a phrase's stems to its key and the lists that hold it."""
    lists: dict[str, str] = {}
    source = Path(__file__).with_name("relations_words.toml").read_text("utf-8")
    for name, value in tomllib.loads(source).items():
        if isinstance(value, str):
            lists[name] = value
        else:
            lists |= {f"{name}.{group}": entries for group, entries in value.items()}
    keys: dict[tuple[str, ...], str] = {}
    holders: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for name, entries in lists.items():
        for entry in entries.split():
            spellings = [_stems(spelling.split("_")) for spelling in entry.split("/")]
            for stems in spellings:
                holders[stems].add(name)
                if len(spellings) > 1 or stems not in keys:
                    keys[stems] = " ".join(spellings[0])
    return {stems: (key, frozenset(holders[stems])) for stems, key in keys.items()}
