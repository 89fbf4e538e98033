"""The one check that a claim passes before it is stored, whoever proposed it."""

import re

from shomei_engine.inference.claims import Claim, Stance, normalize
from shomei_engine.inference.sentences import (
    MAX_SENTENCE,
    fold,
    is_statement,
    sentence_around,
    sentences,
)
from shomei_engine.inference.words import ANYMORE, FIRST_PERSON

# The subject of "I" when the source has no user id.
UNNAMED_SPEAKER = "user"
# Room for any email address as a subject, with an attribute after it.
MAX_FIELD = 512

ONGOING = re.compile(r"\b(?:still|currently|presently|nowadays|these days|at the moment|since)\b")
NOW = re.compile(r"\bnow\b")
_NEW_CLAUSE = re.compile(
    r";|\bbut\b|(?:,|\band\b|\bso\b) (?=(?:i|we|he|she|they|it|my|our|the|now)\b)"
)
_NEGATION = re.compile(r"\b(?:not|never|no|nobody|neither|nor|cannot)\b(?!-)|n't\b(?! stand)")
_UNREAL = re.compile(
    r"\b(?:will|would|could|should|might|must|(?:going|wants?|plans?|planning|needs?|about) to"
    r"|considering|thinking)\b|'ll\b|'d\b"
)
_ENDED = re.compile(r"\b(?:no longer|used to|stopped|quit|left|dropped|formerly|previously)\b")
_CHANGED = re.compile(r"\b(?:moved|switched|migrated|changed|upgraded|joined|started|became)\b")


def admit(text: str, claim: Claim) -> bool:
    """Whether the quote is literal, holds the value, and stands in a statement of fact.

    This cannot tell whether the predicate is the right reading of the quote.
    """
    start, end = claim.span
    fields = (claim.subject, claim.predicate, claim.value)
    if not all(len(field) <= MAX_FIELD and normalize(field) for field in fields):
        return False
    if not 0 <= start < end <= min(len(text), start + MAX_SENTENCE):
        return False
    if text[start:end] != claim.quote or (found := _context(text, claim)) is None:
        return False
    sentence, before, _ = found
    if any(bound and bound not in sentence for bound in (claim.since, claim.until)):
        return False
    if not is_statement(sentence) or _UNREAL.search(before):
        return False
    if not _NEGATION.search(before):
        return True
    return claim.stance == "ends" and bool("no longer" in before or ANYMORE.search(fold(sentence)))


def from_proposal(
    text: str, speaker: str | None, subject: str, predicate: str, value: str, quote: str
) -> Claim | None:
    """A model's proposal as an admitted claim, or None.

    The span and the stance are read from the text, and the subject must be the speaker or be
    named in it.
    """
    speaker = speaker or UNNAMED_SPEAKER
    start = text.find(quote)
    end = start + len(quote)
    voice = next(
        (who for left, right, who in sentences(text, speaker) if left < end <= right), None
    )
    if start < 0 or voice is None:
        return None
    if fold(subject) in FIRST_PERSON | {UNNAMED_SPEAKER, fold(speaker)}:
        if voice != speaker and fold(subject) not in FIRST_PERSON:
            return None
        subject = voice
    elif _find_words(normalize(text), normalize(subject)) < 0:
        return None
    predicate = normalize(predicate).replace(" ", "_")
    found = _context(text, Claim(subject, predicate, value, quote, (start, end)))
    if found is None:
        return None
    _, before, after = found
    ongoing = bool(ONGOING.search(before + after) or NOW.search(before + after))
    stance = _stance(before, after)
    claim = Claim(
        subject, predicate, value, quote, (start, end), stance, ongoing and stance != "ends"
    )
    return claim if admit(text, claim) else None


def _stance(before: str, after: str) -> Stance:
    changed = _CHANGED.search(before)
    if _ENDED.search(before) or ANYMORE.search(after) or (changed and before.endswith("from ")):
        return "ends"
    if changed or NOW.search(before + after):
        return "starts"
    return "continues" if ONGOING.search(before + after) else "asserts"


def _context(text: str, claim: Claim) -> tuple[str, str, str] | None:
    """The value's sentence, and the folded words of its clause before and after it."""
    offset = _find_words(fold(claim.quote), fold(claim.value))
    if offset < 0:
        return None
    start = claim.span[0] + offset
    end = start + len(claim.value)
    left, right = sentence_around(text, start, end)
    before = _NEW_CLAUSE.split(fold(text[left:start]))[-1]
    return text[left:right], before, _NEW_CLAUSE.split(fold(text[end:right]))[0]


def _find_words(text: str, words: str) -> int:
    """Where `words` first stands whole in `text`, or -1: "Go" is not in "Google"."""
    at = text.find(words) if 0 < len(words) <= MAX_FIELD else -1
    while at >= 0:
        end = at + len(words)
        if not (text[at - 1 : at].isalnum() or text[end : end + 1].isalnum()):
            break
        at = text.find(words, at + 1)
    return at
