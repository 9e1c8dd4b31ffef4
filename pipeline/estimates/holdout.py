"""Hide some votes, so that estimates from the rest can be scored on them."""

from typing import NamedTuple

import numpy as np

from pipeline.counts import count_votes
from pipeline.estimates.base import Context

HIDDEN_SHARE = 0.25
MOST_ITEMS = 20_000


class Holdout(NamedTuple):
    items: np.ndarray  # the rows of the original counts that these stand for
    shown: np.ndarray
    hidden: np.ndarray
    context: Context  # with the shown votes only

    @property
    def scored(self) -> np.ndarray:
        return self.shown.any(axis=1) & np.asarray(self.hidden.any(axis=1))


def sample(
    counts: np.ndarray, context: Context, rng: np.random.Generator, most_items: int
) -> tuple[np.ndarray, np.ndarray, Context]:
    """Some of the rows that have votes, with their counts and context."""
    items, context = np.flatnonzero(counts.any(axis=1)), context._replace(predicted=None)  # it has seen every vote
    if len(items) > most_items:
        items = np.sort(rng.choice(items, most_items, replace=False))
    return (items, counts[items], context.rows(items)) if len(items) < len(counts) else (items, counts, context)


def hold_out(counts: np.ndarray, context: Context, seed: int, most_items: int = MOST_ITEMS) -> Holdout:
    """A quarter of the votes. An annotator's answer to an item is hidden whole, with all its choices.

    Hiding some annotators on every item would score the estimates on those few people, not on the population.
    The scores mean nothing where `design.follows_the_votes`.
    """
    rng = np.random.default_rng([seed, int(counts.sum())])  # a holdout within a holdout differs from it
    items, counts, context = sample(counts, context, rng, most_items)
    if context.votes is None:
        hidden = rng.binomial(counts.astype(np.int64), HIDDEN_SHARE).astype(float)
        return Holdout(items, counts - hidden, hidden, context)
    votes = context.votes
    annotator, count = votes["annotator"].to_numpy(), votes["count"].to_numpy()
    answer = np.cumsum(np.r_[0, (np.diff(votes["item"]) != 0) | (np.diff(annotator) != 0)])
    is_hidden = (rng.random(answer[-1] + 1) < HIDDEN_SHARE)[answer]
    hiding = np.where(annotator < 0, rng.binomial(count, HIDDEN_SHARE), count * is_hidden)
    shown_votes = votes.assign(count=count - hiding)[count > hiding].reset_index(drop=True)
    shown = count_votes(shown_votes, *counts.shape)
    return Holdout(items, shown, counts - shown, context._replace(votes=shown_votes))
