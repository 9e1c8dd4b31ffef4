"""Whose votes say nothing about the items, and why. People lose pay on this, so doubt is on their side.

Not following the others is never enough. The evidence must show that an ordinary person, or one half as attentive,
would have done better on these very items.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import gammaln, logsumexp, pdtr

from pipeline.counts import shares, summed
from pipeline.kinship import has_kin
from pipeline.workers.following import Following
from pipeline.workers.sides import STRENGTHS

FEWEST_ANSWERS = 20
ODDS = 100
LEAST_ODDS_FROM_ITEMS = 3  # a mix of labels can add to the case against someone, but cannot make it
ATTENTION = (1.0, 0.5)  # of the honest rivals, against what is usual
# How often a lenient person is taken to leave their favourite label where it is wrong: if they never did, if they did.
LEAST_READINESS = (0.5, 0.1)
FITTING_STEPS = 10


def reasons(following: Following, labels: Sequence[str]) -> pd.Series:
    """Why each worker is flagged, in words; blank where they are not."""
    table, size = following.answers.table, following.size.astype(np.int64)
    kin = has_kin(table[~following.follows[table["worker"]]], *following.used.shape)
    suspect = (size >= FEWEST_ANSWERS) & ~following.follows & ~kin
    favourite = following.used.argmax(axis=1)
    same = np.bincount(table["worker"], table["alone"] & (table["label"] == favourite[table["worker"]]), len(size))
    elsewhere = size - following.due[np.arange(len(size)), favourite]
    readiness = np.where(same == size, *LEAST_READINESS)
    stuck = suspect & (pdtr(size - same, readiness * following.usual * elsewhere) < 1 / ODDS)
    odds = _odds_of_chance(following, suspect & ~stuck)
    random = (odds > np.log(LEAST_ODDS_FROM_ITEMS)) & (odds + _odds_of_even_use(following) > np.log(ODDS))
    words = np.full(len(size), "", object)
    for worker in np.flatnonzero(stuck):
        count = f"all {size[worker]:,}" if same[worker] == size[worker] else f"{same[worker]:,.0f} of {size[worker]:,}"
        words[worker] = (
            f"answered {labels[favourite[worker]]} on {count} items that could be checked, "
            f"though the other votes point elsewhere on about {elsewhere[worker]:,.0f}"
        )
    for worker in np.flatnonzero(random):
        words[worker] = (
            f"their {size[worker]:,} answers that could be checked match the others' no better than if they were "
            "shuffled, while other people's do"
        )
    return pd.Series(words, dtype="str")


def _odds_of_chance(following: Following, chosen: np.ndarray) -> np.ndarray:
    """The log odds that a worker draws labels at random, against following the items with a leaning of their own."""
    answers, used = following.answers, following.used
    workers, mix = len(used), shares(used)
    usual_mix, gains = following.usual_mix, np.zeros((len(ATTENTION), workers))
    for rows, truth in answers.chunks(answers.table[chosen[answers.table["worker"]]]):
        worker, label, ordinary = (
            rows["worker"].to_numpy(),
            rows["label"].to_numpy(),
            answers.usual_chances(rows, truth),
        )
        for rival, attention in enumerate(ATTENTION):
            attentive = attention * following.usual[worker, None]
            chances = attentive * ordinary + (1 - attentive) * usual_mix[worker]
            for _ in range(FITTING_STEPS):  # scale each label until the rival uses it as often as the worker did
                chances = shares(chances * (used / np.maximum(summed(worker, chances, workers), 1e-12))[worker])
            gains[rival] += np.bincount(
                worker, np.log(chances[np.arange(len(rows)), label] / mix[worker, label]), workers
            )
    return np.log(len(ATTENTION)) - logsumexp(gains, axis=0)


def _odds_of_even_use(following: Following) -> np.ndarray:
    """What a worker's mix of labels adds to those log odds. Half of all clickers are taken to use every label alike.

    An honest mix is near the one that is usual on the items, as near as people's are here, or else is any at all.
    """
    used, size = following.used, following.size

    def evidence(prior: np.ndarray) -> np.ndarray:
        total = prior.sum(axis=-1)
        return (gammaln(prior + used) - gammaln(prior)).sum(axis=1) - gammaln(total + size) + gammaln(total)

    near = max((evidence(strength * following.usual_mix) for strength in STRENGTHS), key=np.sum)
    honest = np.logaddexp(near, evidence(np.ones(used.shape[1]))) - np.log(2)
    return np.logaddexp(-size * np.log(used.shape[1]) - honest, 0) - np.log(2)
