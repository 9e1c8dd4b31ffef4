"""Whether an item's number of votes follows from what they say, as when more are bought where people disagreed.

Likelihoods are immune to that; a random hold-out is not. If an item stops at two votes only when they agree, the
shown one gives the hidden one away. Votes carry no order, so the first ones cannot be told from the bought ones.
"""

import numpy as np
import pandas as pd

from pipeline.counts import shares

MANY_ANSWERS = 20  # beyond this, no one answer decides whether an item gets more
# Popular items differ a little from others too. In simulations, a link this weak left the hold-outs true.
LEAST_EXPLAINED = 0.05
TRIALS = 500
BEYOND_CHANCE = 5000  # among so many items chance comes nowhere near LEAST_EXPLAINED


def follows_the_votes(counts: np.ndarray, votes: pd.DataFrame | None) -> bool:
    """Whether items with different numbers of answers differ in how often two votes agree, or in their labels."""
    totals = answers = counts.sum(axis=1)
    if votes is not None:  # the choices of a multi-select answer are one answer
        is_further_choice = votes.duplicated(["item", "annotator"]) & (votes["annotator"] >= 0)
        answers = totals - np.bincount(votes["item"], votes["count"] * is_further_choice, len(counts))
    group, several = np.minimum(answers, MANY_ANSWERS), answers > 1
    agreeing = (counts * (counts - 1)).sum(axis=1)[several] / (totals * (totals - 1))[several]
    return _explains(group[several], agreeing[:, None]) or _explains(group[totals > 0], shares(counts[totals > 0]))


def _explains(group: np.ndarray, values: np.ndarray) -> bool:
    """Whether the groups explain a fair part of the (items, columns) values' variance, and more than chance does."""
    _, index, sizes = np.unique(group, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return False
    centred, rng = values - values.mean(axis=0), np.random.default_rng(0)

    def between(signs: np.ndarray | int) -> float:
        return sum((np.bincount(index, column * signs) ** 2 / sizes).sum() for column in centred.T)

    if (found := between(1) - 1e-9) <= LEAST_EXPLAINED * (centred**2).sum():
        return False
    # Random signs, not shuffles: items with fewer votes are noisier, and must stay so.
    by_chance = (between(rng.choice([-1, 1], len(index))) for _ in range(TRIALS))
    return len(index) > BEYOND_CHANCE or all(each < found for each in by_chance)
