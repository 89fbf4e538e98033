"""The local curator: finding what is worth remembering in a message, with no model call."""

import math
from collections.abc import Sequence

from msgspec import Struct

from shomei_engine.retrieval.model import Embedder
from talaria_daemon.curator.classifier import Classifier, shipped_classifier
from talaria_daemon.curator.extent import extents
from talaria_daemon.curator.features import sentence_features, words
from talaria_daemon.curator.sentences import Span, own_sentences
from talaria_daemon.curator.wording import Kind, kind_of, standing_alone

# "never force push" is about as short as a rule gets.
_FEWEST_WORDS = 3
# Bounds the embedding time of one message, and the damage if it is an unrecognised paste.
_MOST_CANDIDATES = 8


class Statement(Struct, frozen=True):
    """Something durable that the user said."""

    text: str
    """Their wording, made to stand alone."""
    quote: str
    """The literal span of the message that it came from."""
    kind: Kind
    confidence: float


def curate(message: str, embedder: Embedder | None, *, previous_reply: str = "") -> list[Statement]:
    """The durable statements in what a user typed, in order. Most messages have none.

    Without an embedder the judgement rests on words alone, and keeps less.
    """
    return statements(message, embedder, shipped_classifier(), previous_reply)


def statements(
    message: str, embedder: Embedder | None, classifier: Classifier, previous_reply: str = ""
) -> list[Statement]:
    """`curate` with a given classifier, so that one can be measured before it is shipped."""
    sentences = own_sentences(message)
    scores = _durable(sentences, embedder, classifier)
    found: dict[str, Statement] = {}
    for quote, indexes in extents(message, sentences, sorted(scores), classifier):
        if text := standing_alone(quote.text, previous_reply):
            score = max(scores[index] for index in indexes if index in scores)
            found[text] = Statement(text, quote.text, kind_of(text), 1 / (1 + math.exp(-score)))
    return list(found.values())


def _durable(
    sentences: Sequence[Span], embedder: Embedder | None, classifier: Classifier
) -> dict[int, float]:
    """The score of each sentence that is worth keeping, by its index."""
    worth_embedding, keep, keep_on_words = classifier.thresholds
    tokens = [words(sentence.text) for sentence in sentences]
    features = {
        index: sentence_features(tokens, index)
        for index, own in enumerate(tokens)
        if len(own) >= _FEWEST_WORDS
    }
    scores = {index: classifier.by_words(found) for index, found in features.items()}
    best = sorted(scores, key=lambda index: -scores[index])[:_MOST_CANDIDATES]
    if embedder is None:
        return {index: scores[index] for index in best if scores[index] > keep_on_words}
    scores = {
        index: classifier.by_meaning(features[index], embedder.read(sentences[index].text))
        for index in best
        if scores[index] > worth_embedding
    }
    return {index: score for index, score in scores.items() if score > keep}
