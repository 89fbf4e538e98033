"""Read the noun phrases on either side of a verb: the subject, the value and stated bounds."""

import re

from shomei_engine.inference import words
from shomei_engine.inference.sentences import fold
from shomei_engine.inference.words import any_of

# A longer phrase is a description, and nobody will ask for it by name.
MAX_WORDS = 6

_WHEN = (
    rf"(?:last|this|every|each) (?:{any_of(words.TIMES)}|day|time)\b"
    r"|(?:a|an|a few|a couple of|\w+) (?:while|\w+s|day|week|month|year) (?:ago|back)\b"
)
_TAIL = re.compile(
    rf" (?:{any_of(words.PREPOSITIONS)}(?= |$)|{_WHEN}|\(|(?:right now|now|still|too|again|today"
    r"|yesterday|recently|currently|nowadays|these days|any ?more|any longer|a lot|very much|daily"
    r"|here|there|everywhere|exclusively|more|most|best|fluently|remotely|full[ -]time"
    r"|part[ -]time|internally|lately|already|together|once|tonight)(?= |$))"
)
_LITERAL = re.compile(r"`([^`]+)`|\"([^\"]+)\"|“([^”]+)”|'([^']+)'(?!\w)")
_ARTICLE = re.compile(r"(?:the|a|an|using) ")
_OPENING = re.compile(
    rf"(?:{any_of(words.FILLERS)} |who$"
    r"|(?:please )?(?:remember|note)(?: that)? |these days |right now "
    rf"|(?:{_WHEN}) |(?:in|since|until|as of) \w+ |(?:for|at|in|on) [\w -]{{1,30}}? (?=(?:i|we)$))*"
)
_SINCE = re.compile(r"\b(?:since|as of) ")
_UNTIL = re.compile(r"\b(?:until|till) ")
_DATED = re.compile(rf"\b(?:in|on) (?=\d{{4}}\b|{any_of(words.TIMES)}\b)|\b(?={_WHEN})")
_BOUND_END = re.compile(r" (?:until|till|since|when|because|and|as|at|for|with|i|we|the)\b|$")


def value_of(rest: str) -> str | None:
    """The thing named at the start of `rest`, without its article or what trails it."""
    if literal := _LITERAL.match(rest):
        return literal[literal.lastindex or 0].strip() or None
    if article := _ARTICLE.match(rest):
        rest = rest[article.end() :]
    tail = _TAIL.search(fold(rest))
    value = rest[: tail.start() if tail else None].strip(" *")
    # Capitals mark a name, such as "the US" or "May".
    plain = [word.replace("’", "'") for word in value.split()]
    if not 0 < len(plain) <= MAX_WORDS or words.NOT_IN_NAMES.intersection(plain) or "I" in plain:
        return None
    if plain[0] in words.PREPOSITIONS or plain[0] == "this" or plain[-1] in words.VAGUE:
        return None
    return value


def without_opening(phrase: str) -> str:
    """Drop the words before a subject: "so", "last month", "for logging"."""
    opening = _OPENING.match(fold(phrase))
    return phrase[opening.end() :] if opening else phrase


def subject_of(phrase: str, speaker: str, previous: str | None) -> str | None:
    """The subject that a phrase names. "I" is the speaker, and "she" the previous subject."""
    first, _, rest = phrase.partition(" ")
    first = fold(first)
    if first in words.FIRST_PERSON | words.THIRD_PERSON:
        owner = speaker if first in words.FIRST_PERSON else previous
        if owner is None or (first in words.THIRD_PERSON and owner == speaker):
            return None
        if first not in ("my", "our", "his", "her", "its", "their"):
            return None if rest else owner
        kind, _, name = rest.partition(" ")
        if kind in words.PEOPLE and is_name(name):
            return name
        return f"{owner}'s {rest}" if _is_noun_phrase(rest) else None
    name = rest if first in words.ARTICLES else phrase
    if first in ("a", "an") or not _is_noun_phrase(name):
        return None
    return name.replace("`", "").replace("’", "'")


def bounds(clause: str, ends: bool, starts: bool) -> tuple[str | None, str | None]:
    """The stated start and end, as written. A date on a change is the bound that it changes."""
    since, until = _bound(_SINCE, clause), _bound(_UNTIL, clause)
    if ends:
        return None, until or since or _bound(_DATED, clause)
    return since or (_bound(_DATED, clause) if starts else None), until


def is_name(phrase: str) -> bool:
    """Whether every word is capitalised, as in "New Haven"."""
    return bool(phrase) and all(word[0].isupper() for word in phrase.split())


def is_literal(value: str) -> bool:
    """Whether a value is a name, number or identifier, which "slow" and "broken" are not."""
    return value in ("true", "false") or any(
        char.isupper() or char.isdigit() or char in "/@._" for char in value
    )


def _is_noun_phrase(phrase: str) -> bool:
    plain = fold(phrase).split()
    stray = words.NOT_IN_NAMES | words.PREPOSITIONS | words.ARTICLES | words.FIRST_PERSON
    return (
        0 < len(plain) < MAX_WORDS
        and not stray.intersection(plain)
        and not words.VAGUE.intersection(plain[:1])
        and not any(char in phrase for char in '"“”(){}=#<>')
    )


def _bound(marker: re.Pattern[str], clause: str) -> str | None:
    folded = fold(clause)
    found = marker.search(folded)
    end = _BOUND_END.search(folded, found.end()) if found else None
    return clause[found.end() : end.start()] or None if found and end else None
