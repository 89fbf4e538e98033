"""The local curator: finding what is worth remembering in a message, with no model call."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from msgspec import Struct

from shomei_engine.retrieval.model import Embedder, Floats, Reading
from talaria_daemon.curator.classifier import Classifier, shipped_classifier
from talaria_daemon.curator.extent import extents
from talaria_daemon.curator.features import sentence_features, without_names, words
from talaria_daemon.curator.sentences import Span, own_sentences
from talaria_daemon.curator.wording import (
    is_declared_rule,
    is_edited_prose,
    is_temporary,
    kind_of,
    standing_alone,
)
from talaria_daemon.formats.rows import OrdinaryKind

# "never force push" is about as short as a rule gets.
_FEWEST_WORDS = 3
# Bounds the reading time of one message, and the damage if it is an unrecognised paste.
_MOST_CANDIDATES = 8
# Sentences on each side that show whether this is a rule, a task or someone's review.
_PASSAGE_REACH = 2
# The training set hides its rules and baits with look-alikes, so it undersells "from now on".
_DECLARED_RULE_ALLOWANCE = 1.5
# Within this margin, about half of the edited prose that passes is a reviewer's or an agent's.
_EDITED_PROSE_PENALTY = 2.5

Reader = Callable[[str], Reading]


class Statement(Struct, frozen=True):
    """Something durable that the user said."""

    text: str
    """Their wording, made to stand alone."""
    quote: str
    """The literal span of the message that it came from."""
    kind: OrdinaryKind


def curate(message: str, embedder: Embedder | None, *, previous_reply: str = "") -> list[Statement]:
    """The durable statements in what a user typed, in order. Most messages have none.

    The weights suit only the pinned model. Without it the judgement rests on words alone, and
    keeps less.
    """
    read = embedder.read_form if embedder and embedder.is_pinned else None
    return statements(message, read, shipped_classifier(), previous_reply)


def statements(
    message: str, read: Reader | None, classifier: Classifier, previous_reply: str = ""
) -> list[Statement]:
    """`curate` with a given classifier, so that one can be measured before it is shipped."""
    sentences = own_sentences(message)
    scores = durable_scores(sentences, read, classifier)
    found: dict[str, Statement] = {}
    for quote, indexes in extents(message, sentences, sorted(scores), classifier):
        text = standing_alone(quote.text, previous_reply)
        # The quote alone would not do: trimming may have cut "for now," from its front.
        if text and not is_temporary(message[sentences[indexes[0]].start : quote.end]):
            found[text] = Statement(text, quote.text, kind_of(text))
    return list(found.values())


def durable_scores(
    sentences: Sequence[Span], read: Reader | None, classifier: Classifier
) -> dict[int, float]:
    """The score of each sentence that is worth keeping, by its index."""
    worth_reading, worth_context, keep, keep_on_words = classifier.thresholds.tolist()
    texts = [sentence.text for sentence in sentences]
    tokens = [words(text) for text in texts]
    scores = {
        index: classifier.by_words(features)
        for index, features in enumerate(sentence_features(tokens))
        if len(tokens[index]) >= _FEWEST_WORDS
    }
    best = sorted(scores, key=lambda index: -scores[index])[:_MOST_CANDIDATES]
    if read is None:
        return {index: scores[index] for index in best if scores[index] > keep_on_words}
    if not (best := [index for index in best if scores[index] > worth_reading]):
        return {}

    @cache
    def pieces(index: int) -> Floats:
        return piece_vectors(texts[index], read)

    kept = {}
    for index in best:
        score = classifier.by_reading(scores[index], pieces(index))
        if score > worth_context:
            around = np.concatenate([pieces(near) for near in passage(index, len(sentences))])
            score = classifier.in_context(score, around)
            score += _DECLARED_RULE_ALLOWANCE * is_declared_rule(texts[index])
            score -= _EDITED_PROSE_PENALTY * is_edited_prose(texts, index)
            if score > keep:
                kept[index] = score
    return kept


def piece_vectors(sentence: str, read: Reader) -> Floats:
    """A sentence as the networks see it.

    A full stop says only who is typing, and a long path would be most of the pieces.
    """
    return read(without_names(sentence.rstrip(".") or sentence)).piece_vectors


def passage(index: int, count: int) -> range:
    """The indexes of a sentence and those around it, in a message of `count` sentences."""
    return range(max(0, index - _PASSAGE_REACH), min(count, index + _PASSAGE_REACH + 1))
