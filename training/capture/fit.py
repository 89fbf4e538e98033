"""Fit the local curator, choose its thresholds by cross-validation, and write its weights.

Run from the repository's root: `python -m training.capture.fit [--mistakes]`.
"""

import argparse
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from msgspec.structs import asdict, replace

from shomei_engine.retrieval.model import Embedder, fetch_model
from talaria_daemon.curator.classifier import WEIGHTS, Classifier
from talaria_daemon.curator.extent import edge_features, neighbour_features
from talaria_daemon.curator.features import FUNCTION_WORDS, Sparse, sentence_features, words
from talaria_daemon.curator.local import Reader, durable_scores, passage, piece_vectors, statements
from talaria_daemon.curator.sentences import clauses, own_sentences
from training.capture.heads import fit_linear, fit_network
from training.capture.labelled import Message, labelled_messages

FOLDS = 5
# Each fit holds about 2 GB.
FITS_AT_ONCE = 2
# The share of held-out negatives that may be kept, with the model and on words alone. These
# negatives are written to be hard, so the share of real messages is lower.
FALSE_KEEPS = 0.015
FALSE_KEEPS_ON_WORDS = 0.01
# Below this score by words, reading a sentence seldom lifts it over the threshold.
WORTH_READING = -1.0
# Below this score by reading, its passage seldom does.
WORTH_CONTEXT = 0.0
# A statement is whole if it has this share of the marked span's content words.
WHOLE = 0.7

Judged = Sequence[tuple[Message, Classifier]]
"""Each message with a classifier that was fitted without it."""


def fit(messages: Sequence[Message], read: Reader) -> Classifier:
    """A classifier whose thresholds are still open."""
    by_words, by_sentence, by_passage = [], [], []
    for message in messages:
        sentences = own_sentences(message.text)
        tokens = [words(sentence.text) for sentence in sentences]
        pieces = [piece_vectors(sentence.text, read) for sentence in sentences]
        labels = [message.marks(sentence) for sentence in sentences]
        by_words += zip(sentence_features(tokens), labels, strict=True)
        by_sentence += zip(pieces, labels, strict=True)
        for near in dict.fromkeys(passage(n, len(labels)) for n in range(len(labels))):
            within = slice(near.start, near.stop)
            by_passage.append((np.concatenate(pieces[within]), any(labels[within])))
        for text, label in _clause_examples(message):
            by_words.append((*sentence_features([words(text)]), label))
            by_sentence.append((piece_vectors(text, read), label))
    return Classifier(
        fit_linear(by_words, penalty=1 / 30),
        fit_linear(
            [row for message in messages for row in _extent_examples(message)], penalty=1 / 3
        ),
        *fit_network(by_sentence, seed=0),
        *fit_network(by_passage, seed=1),
        thresholds=np.array([WORTH_READING, WORTH_CONTEXT, -np.inf, -np.inf], np.float32),
    )


def _clause_examples(message: Message) -> Iterator[tuple[str, bool]]:
    """The two parts of each sentence that buries a statement, to teach which part matters."""
    for sentence in own_sentences(message.text):
        parts = clauses(sentence)
        marked = [part for part in parts if message.marks(part)]
        if 0 < len(marked) < len(parts):
            yield message.text[marked[0].start : marked[-1].end], True
            others = (part.text.rstrip(",") for part in parts if part not in marked)
            yield from ((text, False) for text in others if len(text.split()) > 2)


def _extent_examples(message: Message) -> Iterator[tuple[Sparse, bool]]:
    sentences = own_sentences(message.text)
    for index, sentence in enumerate(sentences):
        if not message.marks(sentence):
            continue
        for near, side in ((index - 1, "previous"), (index + 1, "next")):
            if 0 <= near < len(sentences):
                together = message.spans_in(sentence) & message.spans_in(sentences[near])
                yield neighbour_features(sentences, near, side), bool(together)
        parts = clauses(sentence)
        marked = [n for n, part in enumerate(parts) if message.marks(part)] or [0]
        for n in range(min(marked[0] + 1, len(parts) - 1)):
            yield edge_features(parts[n:], "leading"), n in marked
        for n in range(max(marked[-1], 1), len(parts)):
            yield edge_features(parts[: n + 1], "trailing"), n in marked


def held_out(messages: Sequence[Message], writers: Sequence[str], read: Reader) -> Judged:
    """Judge these writers' messages by a classifier fitted on all the others'."""
    classifier = fit([message for message in messages if message.writer not in writers], read)
    return [(message, classifier) for message in messages if message.writer in writers]


def threshold(judged: Judged, read: Reader | None, false_keeps: float) -> float:
    """The score that only the given share of the negatives pass."""
    best = [
        max(durable_scores(own_sentences(message.text), read, classifier).values(), default=-99)
        for message, classifier in judged
        if not message.durable
    ]
    return float(np.quantile(best, 1 - false_keeps))


def report(name: str, judged: Judged, read: Reader | None, mistakes: bool) -> None:
    """Print the figures of the whole curator, from message to statements."""
    counts = dict.fromkeys(("right", "partial", "missed", "false", "quiet"), 0)
    for message, classifier in judged:
        kept = " ".join(found.text for found in statements(message.text, read, classifier))
        if not message.durable:
            outcome = "false" if kept else "quiet"
        elif kept:
            outcome = "right" if _is_whole(message, kept) else "partial"
        else:
            outcome = "missed"
        counts[outcome] += 1
        if mistakes and outcome not in ("right", "quiet"):
            print(f"{outcome}: {message.text!r} -> {kept!r}")
    right, partial, missed, false, quiet = counts.values()
    print(
        f"{name}: recall {right / (right + partial + missed):.3f},"
        f" precision {right / (right + partial + false):.3f},"
        f" false keeps {false / (false + quiet):.2%} {counts}"
    )


def _is_whole(message: Message, kept: str) -> bool:
    marked = (set(words(span.text)) - FUNCTION_WORDS for span in message.durable)
    return any(len(wanted & set(words(kept))) >= WHOLE * len(wanted) for wanted in marked)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mistakes", action="store_true", help="print the held-out mistakes")
    mistakes = parser.parse_args().mistakes
    read = cache(Embedder(fetch_model()).read_form)
    messages = labelled_messages()
    writers = sorted({message.writer for message in messages})
    print(f"{len(messages)} messages, {sum(bool(m.durable) for m in messages)} with a durable span")

    with ThreadPoolExecutor(FITS_AT_ONCE) as pool:
        whole = pool.submit(fit, messages, read)
        folds = pool.map(lambda fold: held_out(messages, writers[fold::FOLDS], read), range(FOLDS))
        judged = [pair for fold in folds for pair in fold]
    keep = threshold(judged, read, FALSE_KEEPS)
    keep_on_words = threshold(judged, None, FALSE_KEEPS_ON_WORDS)
    thresholds = np.array([WORTH_READING, WORTH_CONTEXT, keep, keep_on_words], np.float32)
    print(f"thresholds: {keep:.2f} with the model, {keep_on_words:.2f} on words")

    judged = [(message, replace(fitted, thresholds=thresholds)) for message, fitted in judged]
    report("unseen writers", judged, read, mistakes)
    report("unseen writers, words alone", judged, None, mistakes=False)
    for writer in writers:
        own = [pair for pair in judged if pair[0].writer == writer]
        report(f"writer {writer}", own, read, mistakes=False)

    arrays = asdict(replace(whole.result(), thresholds=thresholds))
    np.savez_compressed(WEIGHTS, **{name: a.astype(np.float16) for name, a in arrays.items()})


if __name__ == "__main__":
    main()
