"""Extract claims from English text by rule: no model, and time linear in the text."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from shomei_engine.inference import words
from shomei_engine.inference.admission import NOW, ONGOING, UNNAMED_SPEAKER, admit
from shomei_engine.inference.claims import Claim, is_functional, normalize
from shomei_engine.inference.clauses import CODEWORD, Fact, read_clause
from shomei_engine.inference.phrases import bounds, is_literal, is_name, value_of
from shomei_engine.inference.sentences import fold, is_statement, sentences

_JOINT = re.compile(r"[,;]? (?:and|but|so|because|although|though) |[,;:] | [-–—] |—")
_LIST_JOINTS = (",", "and", ", and")
# An item of a list is short. A longer piece is a clause whose verb the rules do not know.
_MAX_ITEM_WORDS = 3


def extract(text: str, speaker: str | None) -> list[Claim]:
    """The admitted claims of a text, in its order. "I", "we" and "my" mean `speaker`."""
    claims: list[Claim] = []
    previous = None
    for start, end, voice in sentences(text, speaker or UNNAMED_SPEAKER):
        sentence = _Sentence(text, voice, previous)
        if is_statement(text[start:end]):
            sentence.read(start, end)
        # A pronoun is resolved only to the sentence just before, and only if that was understood.
        previous = sentence.subject
        claims += (claim for claim in sentence.claims if admit(text, claim))
    return claims


class _Sentence:
    """Reads the pieces between commas and conjunctions, each in the light of those before."""

    def __init__(self, text: str, speaker: str, previous: str | None) -> None:
        self._text, self._speaker, self._previous = text, speaker, previous
        self.subject: str | None = None
        self.claims: list[Claim] = []
        # Names that await a verb, and whether the last claim's value may go on as a list.
        self._names: list[str] = []
        self._listing = False

    def read(self, start: int, end: int) -> None:
        end = start + len(self._text[start:end].rstrip().rstrip(".!").rstrip())
        for joint, left, right in _pieces(self._text, start, end):
            piece = self._text[left:right]
            implied = self.subject or (self._names[0] if self._names and joint == "," else None)
            reading = read_clause(piece, self._speaker, self.subject or self._previous, implied)
            if reading is not None:
                self.subject = reading.subject
                self._add(reading.facts, joint, left, right)
            elif self._listing and joint in _LIST_JOINTS:
                self._listing = self._go_on(joint, left, right, end)
            elif self.subject is None and is_name(piece) and fold(piece) not in words.FILLERS:
                self._names.append(piece)
            else:
                self._listing = False

    def _add(self, facts: list[Fact], joint: str, left: int, right: int) -> None:
        clause = self._text[left:right]
        for fact in facts:
            if joint == "and" and fact.subject == self.subject:
                self.claims += (
                    _claim(replace(fact, subject=name), clause, left) for name in self._names
                )
            self.claims.append(_claim(fact, clause, left))
        self._names = []
        self._listing = bool(facts)

    def _go_on(self, joint: str, left: int, right: int, end: int) -> bool:
        """Take a piece as more of the last claim's value. Says whether the list may go on."""
        text, last = self._text, self.claims[-1]
        piece, start = text[left:right], last.span[0]
        value = value_of(piece)
        if value is None or len(value.split()) > _MAX_ITEM_WORDS or not _alike(last.value, value):
            return False
        # After "Redis for caching", only a like phrase goes on with the list, not "and queues".
        adjoins = last.quote.rstrip('`"').endswith(last.value)
        if not adjoins and (piece.endswith(value) or is_functional(normalize(last.predicate))):
            return False
        longer = replace(last, quote=text[start:right], span=(start, right))
        if not is_functional(normalize(last.predicate)):
            if joint == "," and " and " not in text[right:end] and not is_literal(value):
                return False
            self.claims.append(replace(longer, value=value))
        elif is_name(value) and (joint == "and" or last.predicate in ("lives_in", "comes_from")):
            # One value in two parts: "Austin, Texas" or "Linux and FreeBSD".
            whole = text[
                text.rfind(last.value, start, left) : left + piece.find(value) + len(value)
            ]
            self.claims[-1] = replace(longer, value=whole)
        else:
            return False
        return True


def _pieces(text: str, start: int, end: int) -> Iterator[tuple[str, int, int]]:
    """The span of each piece of a sentence, after the joint that leads to it."""
    joint, opened = "", start
    for found in _JOINT.finditer(text, start, end):
        inside_quotes = any(text.count(mark, opened, found.start()) % 2 for mark in '`"')
        if not inside_quotes:
            yield joint, start, found.start()
            joint, start = found[0].strip(), found.end()
    yield joint, start, end


def _alike(first: str, second: str) -> bool:
    """Whether two phrases can be items of one list, as "Redis" and "works well" cannot."""
    opener = fold(second).split()[0]
    if opener in words.FILLERS | words.ADVERBS or opener.endswith("ly") or opener == "thanks":
        return False
    if " " not in second:
        return True
    if is_literal(second.split()[0]):
        return True
    # "Write Haskell" and "walked home" begin with verbs.
    return not (is_literal(first) or is_literal(second) or opener.endswith("ed"))


def _claim(fact: Fact, clause: str, start: int) -> Claim:
    folded, stance = fold(clause), fact.stance
    now, still = NOW.search(folded), ONGOING.search(folded)
    if stance == "asserts":
        stance = "continues" if still else "starts" if now else stance
    ongoing = stance == "continues" or (stance == "starts" and bool(now or still))
    since, until = bounds(clause, ends=stance == "ends", starts=stance == "starts")
    if fact.predicate == CODEWORD:
        # The wire contract quotes a codeword by itself.
        start, clause = start + clause.rfind(fact.value), fact.value
    span = (start, start + len(clause))
    return Claim(
        fact.subject, fact.predicate, fact.value, clause, span, stance, ongoing, since, until
    )
