"""The calibrated head: softmax regression from held-out regression outputs to the label distribution."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from pipeline.copies import shuffled
from pipeline.counts import mean_distribution, softmax
from pipeline.evaluation.metrics import log_loss
from pipeline.runtime import parallel_map
from pipeline.scale import smooth_basis

HIDDEN_UNITS = 96
FOLDS = 4
MOST_ROWS = 5000
PENALTIES = (0.3, 3.0)
FLOOR = 1e-5


class Head(NamedTuple):
    """Logits are linear in the inputs and in fixed random bends of them."""

    bends: np.ndarray  # (inputs + 1, hidden units)
    weights: np.ndarray  # (inputs + hidden units, labels)
    bias: np.ndarray

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        probabilities = softmax(_expanded(inputs, self.bends) @ self.weights + self.bias).astype(float)
        return (probabilities + FLOOR) / (probabilities + FLOOR).sum(axis=1, keepdims=True)


def _expanded(inputs: np.ndarray, bends: np.ndarray) -> np.ndarray:
    return np.hstack([inputs, np.tanh(inputs @ bends[:-1] + bends[-1]) / 4])


def choose_head(
    inputs: np.ndarray,
    blends: Mapping[str, np.ndarray],
    raw: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    ordinal: bool,
    seed: int,
) -> tuple[Head, np.ndarray, str]:
    """The head that is best out of fold, its out-of-fold predictions, and its blend's name.

    Each blend marks the inputs that it uses. Rows with one number in `groups` share a fold.
    """
    rng = np.random.default_rng(seed)
    place = shuffled(groups, rng)
    rows = np.argsort(place, kind="stable")[:MOST_ROWS]
    fold = place[rows] % FOLDS
    directions = rng.normal(size=(inputs.shape[1] + 1, HIDDEN_UNITS))

    def fit(setting: tuple[str, float, bool], members: np.ndarray) -> Head:
        blend, penalty, smooth = setting
        used = blends[blend]
        spread = max(np.sqrt(inputs[:, used].var(axis=0).sum()), 0.3)
        bends = (directions * np.r_[used / spread, 1][:, None]).astype(np.float32)
        features = _expanded(inputs[members] * used, bends)
        return Head(bends, *_regress(features, raw[members], weights[members], penalty, smooth))

    def out_of_fold(setting: tuple[str, float, bool]) -> np.ndarray:
        predicted = np.empty((len(rows), raw.shape[1]))
        for left_out in range(FOLDS):
            predicted[fold == left_out] = fit(setting, rows[fold != left_out])(inputs[rows[fold == left_out]])
        return predicted

    tried: dict[tuple[str, float, bool], np.ndarray] = {}

    def best_of(settings: list[tuple[str, float, bool]]) -> tuple[str, float, bool]:
        tried.update(zip(settings, parallel_map(out_of_fold, settings)))
        return min(tried, key=lambda setting: weights[rows] @ log_loss(raw[rows], tried[setting]))

    first, *others = blends
    _, penalty, smooth = best_of([(first, each, order) for each in PENALTIES for order in (False, True)[: 1 + ordinal]])
    best = best_of([(blend, penalty, smooth) for blend in others])
    head = fit(best, rows)
    held_out = head(inputs)
    held_out[rows] = tried[best]
    return head, held_out, best[0]


def _regress(
    features: np.ndarray, raw: np.ndarray, weights: np.ndarray, penalty: float, smooth: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and bias. With `smooth`, weights that jump between neighbouring labels cost more."""
    labels, base = raw.shape[1], np.log(mean_distribution(raw))
    basis = smooth_basis(labels) * 3 / np.maximum(np.arange(labels), 1)[:, None] if smooth else np.eye(labels)
    design = np.column_stack([features, np.ones(len(features), np.float32)])
    # Whitening the design changes no optimum, and cuts the iterations from hundreds to tens.
    curvature = (design.T * weights) @ design / labels + penalty * np.eye(design.shape[1])
    whitening = np.linalg.inv(np.linalg.cholesky(curvature)).T
    design_t = np.ascontiguousarray((design @ whitening).T, np.float32)
    targets, weights = np.ascontiguousarray(raw.T * weights, np.float32), weights.astype(np.float32)
    prior = penalty * whitening.T @ whitening
    roughness = np.linalg.inv(basis.T @ basis)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = flat.reshape(labels, -1)
        logits = parameters.astype(np.float32) @ design_t + base[:, None].astype(np.float32)
        probabilities, pull = softmax(logits, axis=0), roughness @ parameters @ prior
        value = (parameters * pull).sum() / 2 - (targets * np.log(probabilities + 1e-30)).sum(dtype=float)
        return value, (pull + (probabilities * weights - targets) @ design_t.T).ravel()

    start = np.zeros(labels * design.shape[1])
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 60, "ftol": 1e-5}).x
    coefficients = whitening @ found.reshape(labels, -1).T
    return coefficients[:-1] * np.c_[features.any(axis=0)], coefficients[-1] + base
