"""Whether the votes can tell how much the items differ from each other.

With one vote each, items that everyone agrees on and items that are all toss-ups give the same data. Only further
votes on the same item tell them apart, and intervals and the plan's promise both rest on that.
"""

import numpy as np
from scipy.special import betaincinv, gammaln

from pipeline.counts import distinct_rows, mean_distribution
from pipeline.estimates.belief import CREDIBLE_LEVEL
from pipeline.runtime import log

CONCENTRATIONS = np.geomspace(0.01, 1e4, 121)  # from unanimous items to identical ones
LIKELIHOOD_DROP = 1.35  # bounds a 90% interval
MOST_DOUBT = 0.2  # in the weight of an item's own votes against the prior, which is between 0 and 1


def is_known(counts: np.ndarray) -> bool:
    totals = counts.sum(axis=1)
    totals = totals[totals > 0]
    least, most = _plausible(counts)
    return bool(np.mean(totals / (totals + least) - totals / (totals + most)) <= MOST_DOUBT)


def dirichlet_interval(counts: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ends of each probability's central credible interval, under one Dirichlet prior."""
    rows, _, index = distinct_rows(counts)
    own, total = rows + prior, rows.sum(axis=1, keepdims=True) + prior.sum()
    low, high = (betaincinv(own, total - own, (1 + side * CREDIBLE_LEVEL) / 2)[index] for side in (-1, 1))
    return low, high


def allowing_for_doubt(low: np.ndarray, high: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A fitted prior's intervals, widened to hold under any spread that the votes allow; NaN if they allow all."""
    if counts.sum(axis=1).max() <= 1:
        log.warning("note: one vote per item cannot tell how much people disagree, so the intervals are left empty")
        return np.full(low.shape, np.nan), np.full(high.shape, np.nan)
    if not is_known(counts):
        log.warning("note: too few items have several votes to tell how much people disagree, so intervals are wide")
        centre, (least, most) = mean_distribution(counts), _plausible(counts)
        for concentration in np.geomspace(least, most, 5):
            ends = dirichlet_interval(counts, concentration * centre)
            low, high = np.minimum(low, ends[0]), np.maximum(high, ends[1])
    return low, high


def _plausible(counts: np.ndarray) -> np.ndarray:
    """The least and the greatest concentration of one Dirichlet prior that the votes' likelihood allows."""

    def log_rising(start: np.ndarray, votes: np.ndarray) -> np.ndarray:
        values, times = np.unique(votes, return_counts=True)
        return (gammaln(start[:, None] + values) - gammaln(start[:, None])) @ times

    priors = np.outer(mean_distribution(counts), CONCENTRATIONS)
    likelihood = sum(map(log_rising, priors, counts.T)) - log_rising(CONCENTRATIONS, counts.sum(axis=1))
    return CONCENTRATIONS[likelihood >= likelihood.max() - LIKELIHOOD_DROP][[0, -1]]
