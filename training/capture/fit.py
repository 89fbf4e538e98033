"""Fit the local curator, choose its thresholds by cross-validation, and write its weights.

Run from the repository's root: `python -m training.capture.fit [--mistakes]`.
"""

import argparse
from collections.abc import Iterator, Sequence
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
# The share of held-out negatives that may be kept, with the model and on words alone. These
# negatives are written to be hard, so the share of everyday messages is lower.
FALSE_KEEPS = 0.015
FALSE_KEEPS_ON_WORDS = 0.01
# Below this score by words, reading a sentence seldom lifts it over the threshold.
WORTH_READING = -2.0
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
        by_words += [(sentence_features(tokens, n), label) for n, label in enumerate(labels)]
        by_sentence += zip(pieces, labels, strict=True)
        for near in dict.fromkeys(passage(n, len(labels)) for n in range(len(labels))):
            within = slice(near.start, near.stop)
            by_passage.append((np.concatenate(pieces[within]), any(labels[within])))
        for text, label in _clause_examples(message):
            by_words.append((sentence_features([words(text)], 0), label))
            by_sentence.append((piece_vectors(text, read), label))
    return Classifier(
        fit_linear(by_words, freedom=30),
        fit_linear([row for message in messages for row in _extent_examples(message)], freedom=3),
        *fit_network(by_sentence, seed=0),
        *fit_network(by_passage, seed=1),
        thresholds=np.array([WORTH_READING, -np.inf, -np.inf], np.float32),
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


def held_out(messages: Sequence[Message], groups: Sequence[set[str]], read: Reader) -> Judged:
    """Judge each group of files by a classifier fitted on all the other files."""
    judged = []
    for files in groups:
        classifier = fit([message for message in messages if message.file not in files], read)
        judged += [(message, classifier) for message in messages if message.file in files]
    return judged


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
    files = sorted({message.file for message in messages})
    print(f"{len(messages)} messages, {sum(bool(m.durable) for m in messages)} with a durable span")

    by_file = held_out(messages, [set(files[fold::FOLDS]) for fold in range(FOLDS)], read)
    keep = threshold(by_file, read, FALSE_KEEPS)
    keep_on_words = threshold(by_file, None, FALSE_KEEPS_ON_WORDS)
    thresholds = np.array([WORTH_READING, keep, keep_on_words], np.float32)
    print(f"thresholds: {keep:.2f} with the model, {keep_on_words:.2f} on words")

    def closed(judged: Judged) -> Judged:
        return [(message, replace(fitted, thresholds=thresholds)) for message, fitted in judged]

    report("unseen files", closed(by_file), read, mistakes)
    report("unseen files, words alone", closed(by_file), None, mistakes=False)
    # A file's first letter names its writer.
    for writer in sorted({file[0] for file in files}):
        by_writer = held_out(messages, [{file for file in files if file[0] == writer}], read)
        report(f"unseen writer {writer}", closed(by_writer), read, mistakes=False)

    arrays = asdict(replace(fit(messages, read), thresholds=thresholds))
    np.savez_compressed(WEIGHTS, **{name: a.astype(np.float16) for name, a in arrays.items()})


if __name__ == "__main__":
    main()
