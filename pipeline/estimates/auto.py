"""`auto`: the posterior, unless held-out votes show that a simpler estimate is better on this data.

Where votes were bought on contested items no hold-out is fair, and the posterior, a likelihood, is kept.
"""

from typing import Any, Self

import numpy as np

from pipeline.counts import checked_counts, shares
from pipeline.estimates.base import NO_CONTEXT, Context, Estimate
from pipeline.estimates.design import follows_the_votes
from pipeline.estimates.holdout import hold_out
from pipeline.estimates.neighborhood import Neighborhood
from pipeline.estimates.posterior import Posterior
from pipeline.estimates.shrinkage import Shrinkage
from pipeline.evaluation.metrics import log_loss
from pipeline.runtime import log

CANDIDATES = (Posterior, Shrinkage, Neighborhood)
MOST_ITEMS = 5000
FEWEST_SCORED = 30
STANDARD_ERRORS = 2.5  # a choice on noise would cost more than it could gain


class Auto(Estimate):
    """`chosen_` is the fitted estimate."""

    def fit(self, counts: np.ndarray, context: Context = NO_CONTEXT) -> Self:
        self.fit_transform(counts, context)
        return self

    def transform(self, counts: np.ndarray, context: Context = NO_CONTEXT) -> np.ndarray:
        return self.chosen_.transform(counts, context)

    def fit_transform(self, counts: Any, context: Context = NO_CONTEXT) -> np.ndarray:
        counts, context = checked_counts(counts), context.embedded()
        self.chosen_: Estimate = self._choose(counts, context)(self.seed)
        return self.chosen_.fit_transform(counts, context)

    def interval(self) -> tuple[np.ndarray, np.ndarray] | None:
        return self.chosen_.interval()

    def _choose(self, counts: np.ndarray, context: Context) -> type[Estimate]:
        if follows_the_votes(counts, context.votes):
            return CANDIDATES[0]
        trial = hold_out(counts, context, self.seed, MOST_ITEMS)
        if (scored := trial.scored).sum() < FEWEST_SCORED:
            return CANDIDATES[0]
        estimates = np.array([kind(self.seed).fit_transform(trial.shown, trial.context)[scored] for kind in CANDIDATES])
        losses = log_loss(shares(trial.hidden[scored]), estimates)
        gains = losses[0] - losses
        chosen = CANDIDATES[np.argmax(gains.mean(axis=1) - STANDARD_ERRORS * gains.std(axis=1) / np.sqrt(scored.sum()))]
        if chosen is not CANDIDATES[0]:
            log.info(f"  {chosen.__name__.lower()} predicts held-out votes better than posterior, so auto uses it")
        return chosen
