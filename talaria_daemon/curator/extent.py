"""Where a statement starts and ends: trimming the request around it, and adding its reason."""

import re
from collections.abc import Iterator, Sequence

from talaria_daemon.curator.classifier import Classifier
from talaria_daemon.curator.features import FUNCTION_WORDS, Sparse, clause_features, words
from talaria_daemon.curator.sentences import Span, clauses

# A paragraph of rules is several memories, each of which can be served or retired alone.
_LONGEST_STATEMENT = 400

_LEANS_BACK = re.compile(
    r"(?:it|its|they|that|those|otherwise|because|instead|the reason)\b",
    re.IGNORECASE,
)
_REJECTS = re.compile(r"we (?:don['’]?t|do not|never) use\b", re.IGNORECASE)


def extents(
    message: str, sentences: Sequence[Span], kept: Sequence[int], classifier: Classifier
) -> Iterator[tuple[Span, range]]:
    """Each statement that the `kept` sentences make, with the indexes of its sentences."""

    def joins(index: int, side: str) -> bool:
        return classifier.belongs(neighbour_features(sentences, index, side)) > 0

    def leans(index: int) -> bool:
        sentence = sentences[index]
        return bool(_LEANS_BACK.match(sentence.text)) or _is_choice(sentences[index - 1], sentence)

    def adjacent(index: int) -> bool:
        return message[sentences[index].end : sentences[index + 1].start] in (" ", "  ")

    free = 0
    for index in kept:
        if index < free:
            continue
        first = last = index
        if index > free and adjacent(index - 1) and (leans(index) or joins(index - 1, "previous")):
            first -= 1
        while last + 1 < len(sentences) and adjacent(last):
            too_long = sentences[last + 1].end - sentences[first].start > _LONGEST_STATEMENT
            if too_long or not (joins(last + 1, "next") or (last + 1 in kept and leans(last + 1))):
                break
            last += 1
        free = last + 1
        parts = [part for sentence in sentences[first:free] for part in clauses(sentence)]
        parts = _trimmed(parts, classifier)
        yield Span(parts[0].start, message[parts[0].start : parts[-1].end]), range(first, free)


def neighbour_features(sentences: Sequence[Span], index: int, side: str) -> Sparse:
    """Features of a sentence that is `previous` or `next` to a durable one."""
    durable = sentences[index + 1 if side == "previous" else index - 1]
    return clause_features(words(sentences[index].text), side, words(durable.text))


def edge_features(parts: Sequence[Span], side: str) -> Sparse:
    """Features of the `leading` or `trailing` one of a statement's clauses."""
    edge, inner = (parts[0], parts[1]) if side == "leading" else (parts[-1], parts[-2])
    return clause_features(words(edge.text), side, words(inner.text))


def _is_choice(first: Span, second: Span) -> bool:
    """In "no, vitest. we don't use jest", the bare name is the half that matters."""
    return bool(_REJECTS.match(second.text)) and len(set(words(first.text)) - FUNCTION_WORDS) == 1


def _trimmed(parts: list[Span], classifier: Classifier) -> list[Span]:
    while len(parts) > 1 and classifier.belongs(edge_features(parts, "leading")) < 0:
        if _is_choice(parts[0], parts[1]):
            break
        parts = parts[1:]
    while len(parts) > 1 and classifier.belongs(edge_features(parts, "trailing")) < 0:
        parts = parts[:-1]
    return parts
