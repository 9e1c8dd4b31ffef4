"""`shrinkage`: an item's votes, added to one Dirichlet prior that is fitted to all items."""

from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import digamma, gammaln

from pipeline.counts import shares
from pipeline.estimates.base import NO_CONTEXT, Context, Estimate
from pipeline.estimates.spread import allowing_for_doubt, dirichlet_interval

LOG_PRIOR_RANGE = (-8, 8)


class Shrinkage(Estimate):
    def fit(self, counts: np.ndarray, context: Context = NO_CONTEXT) -> Self:
        # The likelihood depends only on how often each count occurs, per label and in total.
        totals, total_times = np.unique(counts.sum(axis=1), return_counts=True)
        columns = [np.unique(column, return_counts=True) for column in counts.T]
        cells, times = (np.concatenate(part) for part in zip(*columns))
        label = np.repeat(np.arange(len(columns)), [len(values) for values, _ in columns])

        def loss(log_prior: np.ndarray) -> tuple[float, np.ndarray]:
            prior = np.exp(log_prior)
            own, whole = prior[label], prior.sum()
            value = times @ (gammaln(own + cells) - gammaln(own)) - total_times @ (
                gammaln(whole + totals) - gammaln(whole)
            )
            slope = np.bincount(label, times * (digamma(own + cells) - digamma(own)))
            slope -= total_times @ (digamma(whole + totals) - digamma(whole))
            # A weak pull towards one vote per label decides where the votes cannot, as with a handful of items.
            return (log_prior @ log_prior / 8 - value) / len(counts), (log_prior / 4 - slope * prior) / len(counts)

        found = minimize(loss, np.zeros(len(columns)), jac=True, bounds=[LOG_PRIOR_RANGE] * len(columns))
        self.prior_, self.counts_ = np.exp(found.x), counts
        return self

    def transform(self, counts: np.ndarray, context: Context = NO_CONTEXT) -> np.ndarray:
        return shares(counts + self.prior_)

    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        return allowing_for_doubt(*dirichlet_interval(self.counts_, self.prior_), self.counts_)
