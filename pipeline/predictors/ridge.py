"""Kernel ridge regression that also predicts every training row without its own targets, or its group's."""

import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array

from pipeline.copies import shuffled
from pipeline.runtime import parallel_map, progress

PENALTIES = 2.0 ** np.arange(-4, 9)
MOST_EXACT_ROWS = 6000
SAMPLE_ROWS = 3000  # above that, the rows that set the penalties and serve as landmarks
FOLDS = 4
SLICES = 4  # fixed, so that sums do not depend on the number of cores
MOST_AXES = 2000
MOST_ITERATIONS = 80
SHARPNESS = 1.5


class Inputs(NamedTuple):
    """The kernel is the sum over the parts that are present: linear on n-grams, radial on unit vectors."""

    grams: csr_array | None
    vectors: np.ndarray | None

    def rows(self, chosen: np.ndarray) -> "Inputs":
        return Inputs(*(None if part is None else part[chosen] for part in self))


class Solution(NamedTuple):
    gram_weights: np.ndarray | None  # (n-grams, outputs)
    landmark_weights: np.ndarray | None  # (landmarks, outputs)
    held_out: np.ndarray  # (rows, outputs)


def radial(vectors: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    kernel = vectors @ landmarks.T
    kernel -= 1
    kernel *= SHARPNESS
    return np.exp(kernel, out=kernel)


def landmark_rows(rows: int) -> np.ndarray:
    return np.arange(rows) if rows <= MOST_EXACT_ROWS else np.random.default_rng(0).permutation(rows)[:SAMPLE_ROWS]


def solve(inputs: Inputs, targets: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> Solution:
    """`targets` is centred, (rows, outputs). Each output gets the penalty that predicts it best.

    Rows with one number in `groups` are held out together.
    """
    targets, weights = targets.astype(np.float32), weights.astype(np.float32)
    sample = landmark_rows(len(targets))
    dual, held_out, penalties = _exact(_kernel(inputs.rows(sample)), targets[sample], weights[sample], groups[sample])
    if len(sample) < len(targets):
        # A penalty is a ratio of noise to signal, so the sample's holds for any number of rows.
        return _iterative(inputs, sample, targets, weights, penalties, groups)
    return Solution(
        None if inputs.grams is None else inputs.grams.T @ dual, None if inputs.vectors is None else dual, held_out
    )


def _kernel(inputs: Inputs) -> np.ndarray:
    kernel = 0 if inputs.vectors is None else radial(inputs.vectors, inputs.vectors)
    if inputs.grams is not None:
        # The few n-grams that many texts share hold most of the products, and are faster dense.
        common = np.bincount(inputs.grams.indices, minlength=inputs.grams.shape[1]) > inputs.grams.shape[0] / 25
        dense, sparse = inputs.grams[:, common].toarray(), inputs.grams[:, ~common]
        kernel = kernel + dense @ dense.T + (sparse @ sparse.T).toarray()
    return np.asarray(kernel)


def _exact(
    kernel: np.ndarray, targets: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Dual weights, held-out predictions and penalties. One eigendecomposition serves every penalty."""
    root = np.sqrt(weights)[:, None]
    values, vectors = eigh(kernel * root * root.T, driver="evd", overwrite_a=True, check_finite=False)
    inverse = (1 / (np.maximum(values, 0)[:, None] + PENALTIES)).astype(np.float32)
    rotated = vectors.T @ np.hstack([targets * root, root])  # the last output is the constant 1
    duals = (vectors @ (inverse[:, :, None] * rotated[:, None]).reshape(len(targets), -1)).reshape(*inverse.shape, -1)
    residuals = duals / (vectors**2 @ inverse)[:, :, None]
    for members in _by_size(groups):
        # Leaving out several rows divides by their block of the inverse, as leaving out one does by its diagonal.
        own = vectors[members]
        for penalty, scales in enumerate(inverse.T):
            blocks = ((own * scales) @ own.transpose(0, 2, 1)).astype(float)
            residuals[members, penalty] = np.linalg.solve(blocks, duals[members, penalty])
    best, outputs = (residuals[:, :, :-1] ** 2).sum(axis=0).argmin(axis=0), np.arange(targets.shape[1])
    # Targets are centred, so the others' mean mirrors a row's own, and the head would learn to read it back.
    echo = (1 - residuals[:, best, -1] / root) * _mean_of_others(targets, weights, groups)
    return duals[:, best, outputs] * root, targets - residuals[:, best, outputs] / root - echo, PENALTIES[best]


def _mean_of_others(targets: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each row, the weighted mean of the targets outside its group."""
    sums = csr_array((weights, (groups, np.arange(len(groups))))) @ np.hstack([targets, np.ones_like(targets[:, :1])])
    others = (sums.sum(axis=0) - sums)[groups]
    return np.asarray(others[:, :-1] / others[:, -1:])


def _by_size(groups: np.ndarray) -> list[np.ndarray]:
    """For each size above one, the rows of the groups that have it, as (groups, size)."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups[order]]
    return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes[sizes > 1])]


def _iterative(
    inputs: Inputs,
    sample: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    penalties: np.ndarray,
    groups: np.ndarray,
) -> Solution:
    """Conjugate gradients, in time linear in the rows; the radial kernel is seen through the landmarks.

    Reading the features is what takes the time, so all folds and the whole fit are solved in the same passes.
    """
    whitening = None if inputs.vectors is None else _whitening(inputs.vectors[sample])

    def features(rows: np.ndarray) -> list:
        grams, vectors = inputs.rows(rows)
        parts: list = [] if grams is None else [grams]
        return parts + ([] if inputs.vectors is None else [radial(vectors, inputs.vectors[sample]) @ whitening])  # type: ignore[arg-type]

    slices = np.array_split(np.arange(len(targets)), SLICES)
    blocks = parallel_map(features, slices)

    def to_primal(dual: np.ndarray) -> list[np.ndarray]:
        sums = parallel_map(lambda at: [part.T @ dual[slices[at]] for part in blocks[at]], range(SLICES))
        return [sum(each[1:], each[0]) for each in zip(*sums)]

    def to_rows(primal: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(parallel_map(lambda block: sum(map(operator.matmul, block, primal)), blocks))

    outputs, fold = targets.shape[1], shuffled(groups, 0) % FOLDS
    root = np.repeat(np.sqrt(weights[:, None] * (fold[:, None] != np.arange(FOLDS + 1))), outputs, axis=1)
    ridge = np.tile(penalties, FOLDS + 1).astype(np.float32)
    dual = _conjugate_gradients(
        lambda vector: root * to_rows(to_primal(root * vector)) + ridge * vector, root * np.tile(targets, FOLDS + 1)
    )
    primal = to_primal(root * dual)
    held_out = to_rows(primal).reshape(len(targets), FOLDS + 1, outputs)[np.arange(len(targets)), fold]
    return Solution(
        None if inputs.grams is None else primal[0][:, -outputs:],
        None if whitening is None else whitening @ primal[-1][:, -outputs:],
        held_out,
    )


def _whitening(landmarks: np.ndarray) -> np.ndarray:
    values, axes = np.linalg.eigh(radial(landmarks, landmarks))
    kept = np.flatnonzero(values > 1e-3)[-MOST_AXES:]
    return axes[:, kept] / np.sqrt(values[kept])


def _conjugate_gradients(apply: Callable[[np.ndarray], np.ndarray], right: np.ndarray) -> np.ndarray:
    """Solves `apply(x) = right`, each column on its own."""
    solution, residual, direction = np.zeros_like(right), right.copy(), right.copy()
    size = (residual**2).sum(axis=0) + 1e-30
    enough = 3e-4 * size + 1e-20
    for _ in progress(range(MOST_ITERATIONS), "regression"):
        image = apply(direction)
        step = size / ((direction * image).sum(axis=0) + 1e-30)
        solution += step * direction
        residual -= step * image
        size, previous = (residual**2).sum(axis=0) + 1e-30, size
        if (size <= enough).all():
            break
        direction = residual + size / previous * direction
    return solution
