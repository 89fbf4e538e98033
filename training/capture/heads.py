"""Fitting the two kinds of head: linear on hashed features, and a network on word pieces."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from shomei_engine.retrieval.model import Floats
from talaria_daemon.curator.features import BUCKETS, Sparse

# Chosen by cross-validation. The results are flat around each of these.
_UNITS = 128
_MEMBERS = 2
_EPOCHS = 16
_BATCH = 32
_RATE = 4e-3
_DECAY = 0.1
_DROPPED_DIMENSIONS = 0.15
_DROPPED_PIECES = 0.1
_LABEL_DOUBT = 0.03


def fit_linear(examples: Sequence[tuple[Sparse, bool]], penalty: float) -> Floats:
    """Logistic regression, with the intercept last."""
    rows, labels = zip(*examples, strict=True)
    buckets, values = zip(*rows, strict=True)
    starts = np.cumsum([0, *map(len, buckets)])
    matrix = csr_matrix(
        (np.concatenate(values), np.concatenate(buckets), starts), shape=(len(rows), BUCKETS)
    )
    matrix.sum_duplicates()
    model = LogisticRegression(alpha=penalty, solver="newton-cg").fit(matrix, labels)
    return np.append(model.coef_[0], model.intercept_).astype(np.float32)


def fit_network(examples: Sequence[tuple[Floats, bool]], seed: int) -> tuple[Floats, Floats]:
    """The hidden and output weights of one wide network that averages several narrow ones."""
    members = [_fit_member(examples, np.random.default_rng([seed, n])) for n in range(_MEMBERS)]
    hidden, outputs = zip(*members, strict=True)
    on_maximum = [output[:_UNITS] for output in outputs]
    on_mean = [output[_UNITS:-1] for output in outputs]
    intercept = sum(output[-1:] for output in outputs)
    return np.hstack(hidden), np.hstack([*on_maximum, *on_mean, intercept]) / _MEMBERS


def _fit_member(
    examples: Sequence[tuple[Floats, bool]], random: np.random.Generator
) -> list[Floats]:
    """AdamW on the log loss, with a rate that falls to zero."""
    width = examples[0][0].shape[1]
    weights = [
        random.normal(0, 0.02, (width + 1, _UNITS)).astype(np.float32),
        random.normal(0, 0.05, 2 * _UNITS + 1).astype(np.float32),
    ]
    moments = [(np.zeros_like(array), np.zeros_like(array)) for array in weights]
    lengths = np.array([len(pieces) for pieces, _ in examples])
    batches = []
    for _ in range(_EPOCHS):
        # Batches of similar length need little padding.
        order = np.argsort(lengths + 8 * random.random(len(lengths)))
        epoch = np.array_split(order, len(order) // _BATCH)
        batches += [epoch[index] for index in random.permutation(len(epoch))]
    for step, batch in enumerate(batches, 1):
        gradients = _gradients(*weights, [examples[index] for index in batch], random)
        rate = _RATE * (1 - step / len(batches))
        for array, gradient, (mean, square) in zip(weights, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            scale = np.sqrt(square / (1 - 0.99**step)) + 1e-8
            array -= rate * (mean / (1 - 0.9**step) / scale + _DECAY * array)
    return weights


def _gradients(
    hidden: Floats,
    output: Floats,
    batch: Sequence[tuple[Floats, bool]],
    random: np.random.Generator,
) -> list[Floats]:
    lengths = np.array([[len(pieces)] for pieces, _ in batch], np.float32)
    present = np.arange(lengths.max()) < lengths
    width = len(hidden) - 1
    inputs = np.zeros((*present.shape, width), np.float32)
    inputs[present] = np.concatenate([pieces for pieces, _ in batch])
    kept = random.random((len(batch), 1, width)) > _DROPPED_DIMENSIONS
    inputs *= kept / np.float32(1 - _DROPPED_DIMENSIONS)
    inputs[random.random(present.shape) < _DROPPED_PIECES] = 0
    inputs = inputs.reshape(-1, width)

    active = np.maximum(inputs @ hidden[:-1] + hidden[-1], 0).reshape(*present.shape, _UNITS)
    active[~present] = 0
    pooled = np.hstack([active.max(axis=1), active.sum(axis=1) / lengths, np.ones_like(lengths)])
    labels = np.array([abs(label - _LABEL_DOUBT) for _, label in batch], np.float32)
    error = ((1 + np.tanh(pooled @ output / 2)) / 2 - labels) / len(batch)

    back = error[:, None] * output
    through_maximum = (active == pooled[:, None, :_UNITS]) * back[:, None, :_UNITS]
    through_mean = (back[:, _UNITS:-1] / lengths)[:, None]
    units = ((active > 0) * (through_maximum + through_mean)).reshape(-1, _UNITS)
    return [np.vstack([inputs.T @ units, units.sum(axis=0)]), error @ pooled]
