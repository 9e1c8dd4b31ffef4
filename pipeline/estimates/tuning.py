"""What an estimate's settings are chosen on."""

import numpy as np

from pipeline.estimates.base import Context
from pipeline.estimates.design import follows_the_votes
from pipeline.estimates.holdout import Holdout, hold_out, sample
from pipeline.estimates.posterior import Posterior


def tuning_trial(counts: np.ndarray, context: Context, seed: int, most_items: int) -> Holdout:
    """Held-out votes. Where those would mislead, all are shown, and the posterior stands in for hidden ones."""
    if not follows_the_votes(counts, context.votes):
        return hold_out(counts, context, seed, most_items)
    items, counts, context = sample(counts, context, np.random.default_rng(seed), most_items)
    return Holdout(items, counts, Posterior(seed).fit_transform(counts, context), context)
