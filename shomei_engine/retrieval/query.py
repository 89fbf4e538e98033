"""Turning a prompt or a search into what the index looks for."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from shomei_engine.retrieval import focus, precedents, terms
from shomei_engine.retrieval.dates import ASKS_WHEN, Date, named_date
from shomei_engine.retrieval.features import Int8s, content_words, quantise
from shomei_engine.retrieval.model import Embedder, Floats, unit
from shomei_engine.retrieval.postings import Ints
from shomei_engine.retrieval.terms import Form
from shomei_engine.retrieval.topics import topics_of
from shomei_engine.retrieval.words import ASSENT, COURTESY

# Enough for a passage of prose. Logs and code split into more tokens, and are cut short.
_QUERY_TOKENS = 64
# What an everyday word, or a filler, is worth beside a word with a subject of its own.
_EVERYDAY_WEIGHT = 0.4
# A prompt with no more subject words than this may lean on the turn before it.
_TERSE_WORDS = 2
_POINTING_BACK = frozenset(
    {
        "it",
        "that",
        "this",
        "them",
        "those",
        "these",
        "same",
        "again",
        "one",
        "too",
        "both",
        "do",
        "go",
    }
)
# Beside thanks, these ask for more work. A mere "ok" does not.
_GO_ON = ASSENT - {"ok", "okay"} | {"do", "go", "fix", "try"}


class Meaning(msgspec.Struct, frozen=True):
    """What the model made of a passage."""

    vector: Int8s
    intent: float
    """Above zero for project work, and below for small talk, trivia and mechanical edits."""
    expected: Floats
    """Points towards the kind of memory that prompts like this one needed."""
    words: Floats
    """A unit vector for each content word."""
    word_terms: Ints
    """The hashed term of each."""
    salience: Floats
    """How much each adds to the passage's vector."""


class Probe(msgspec.Struct, frozen=True):
    """One passage to look for."""

    terms: Ints
    weights: Floats
    names: NDArray[np.bool_]
    """Which terms are whole identifiers or paths."""
    topics: Ints
    phrases: Ints
    meaning: Meaning | None
    understood: bool
    """Whether the meaning can be trusted. To an English model, all Chinese looks alike."""
    has_subject: bool
    """False for small talk, to which nothing is relevant."""
    date: Date | None
    asks_when: bool


class Query(msgspec.Struct, frozen=True):
    """A document ranks by the probe that it answers best."""

    probes: tuple[Probe, ...]


def parse_query(text: str, embedder: Embedder | None, *, context: str = "") -> Query:
    """Parse any text. `context` is the previous turn, used only when the text leans on it."""
    passages = focus.passages(text)
    if context and len(passages) == 1 and _leans_back(passages[0]):
        turn = focus.topic(context)
        if terms.count_subjects(passages[0]):
            # One run of the model is all that a short prompt should cost.
            return Query((_probe(passages[0], embedder), _probe(turn, None)))
        passages = [turn]
    return Query(tuple(_probe(passage, embedder) for passage in passages if passage))


def _leans_back(text: str) -> bool:
    subjects = terms.count_subjects(text)
    words = {word for word, _ in terms.split(text)}
    if subjects > _TERSE_WORDS:
        return False
    if words & COURTESY and not subjects:
        return bool(words & _GO_ON)
    return not subjects or bool(words & (ASSENT | _POINTING_BACK))


def _probe(text: str, embedder: Embedder | None) -> Probe:
    found = list(terms.split(text))
    hashed = terms.hashes([word for word, _ in found])
    every = [(term, form) for term, (_, form) in zip(hashed, found, strict=True)]
    forms = dict([(term, form) for term, form in every if form is not Form.FILLER] or every)
    weak = [term in terms.EVERYDAY_TERMS or form is Form.FILLER for term, form in forms.items()]
    # `NOT` or one Chinese character, sent alone, is a keyword and not small talk.
    lone = len(found) == 1 and found[0][0] not in ASSENT | COURTESY
    keyword = lone and (text.isupper() or not text.isascii())
    chatting = all(weak) and (
        Form.FILLER in forms.values() or any(word in ASSENT | COURTESY for word, _ in found)
    )
    phrases = precedents.phrases_of(hashed)
    meaning = _meaning(text, phrases, embedder) if embedder else None
    return Probe(
        terms=np.array(list(forms), np.int64),
        weights=np.where(weak, 1 if keyword else _EVERYDAY_WEIGHT, 1).astype(np.float32),
        names=np.array([form is Form.NAME for form in forms.values()], np.bool_),
        topics=np.array(sorted(set(topics_of(forms))), np.int64),
        phrases=phrases,
        meaning=meaning,
        understood=bool(embedder and meaning and len(meaning.words) and embedder.understands(text)),
        has_subject=bool(found) and (keyword or not chatting),
        date=named_date(text),
        asks_when=bool(ASKS_WHEN.search(text)),
    )


def _meaning(text: str, phrases: Ints, embedder: Embedder) -> Meaning:
    reading = embedder.read(text, _QUERY_TOKENS)
    words, vectors = content_words(reading)
    vector, known = quantise(reading.vector), precedents.PRECEDENTS
    # The precedents mean nothing under any model but the one that they were fitted to.
    fitted = known.model_id == embedder.model_id
    intent, expected = known.predict(vector, phrases) if fitted else (0.0, 0 * reading.vector)
    return Meaning(
        vector,
        intent,
        expected,
        unit(vectors),
        np.array(terms.hashes(words), np.int64),
        np.maximum(vectors @ reading.vector, np.float32(1e-3)),
    )
