"""Paired bootstrap intervals: every method is scored on the same resampled items."""

import numpy as np

RESAMPLES = 1000
MOST_UNITS = 2000
LEVEL = 0.95


def resampled_means(scores: np.ndarray, seed: int, weights: np.ndarray | None = None) -> np.ndarray:
    """(resamples, methods) means of `scores`, which is (items, methods).

    Many items are first summed into random groups: the spread of a mean is the same, and the cost is bounded.
    """
    rng = np.random.default_rng(seed)
    weights = np.ones(len(scores)) if weights is None else weights
    units = min(len(scores), MOST_UNITS)
    sums = np.zeros((units, scores.shape[1] + 1))
    np.add.at(sums, rng.permutation(len(scores)) % units, np.column_stack([scores * weights[:, None], weights]))
    totals = rng.multinomial(units, np.full(units, 1 / units), RESAMPLES) @ sums
    return totals[:, :-1] / totals[:, -1:]


def interval(resampled: np.ndarray) -> np.ndarray:
    """(2, methods): the low and the high end."""
    return np.quantile(resampled, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0)


def difference_intervals(resampled: np.ndarray, reference: int) -> np.ndarray:
    """(2, methods): intervals of each method's difference from the reference, which all hold at once.

    With an interval each, one of twenty equal methods would usually seem to differ.
    """
    differences = resampled - resampled[:, [reference]]
    centre, spread = differences.mean(axis=0), differences.std(axis=0)
    varying = spread > 0
    largest = np.abs((differences - centre)[:, varying] / spread[varying]).max(axis=1, initial=0)
    return centre + np.outer([-1, 1], np.quantile(largest, LEVEL) * spread)
