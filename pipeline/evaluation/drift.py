"""Whether added votes come from the same population as the earlier ones.

Raw shares cannot say: votes that go to contested items have another mix even if nobody has changed. Posterior means
can. However items are chosen by their votes and texts, and whenever voting stops, further votes are expected to leave
an item's posterior mean where it was.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from pipeline.estimates.belief import Belief
from pipeline.estimates.posterior import Posterior

FALSE_ALARMS = 0.01  # per delivery, over all labels and both comparisons
FEWEST_ITEMS = 30  # with fewer, only a gross shift would show, so silence says nothing
DRIFTED, STEADY, TOO_FEW, NONE = "drifted", "within noise", "too few to tell", ""


class Drift(NamedTuple):
    """A finding per label."""

    new_items: np.ndarray  # against the earlier items
    old_items: np.ndarray  # their added votes, against what their earlier ones led one to expect


def drift(before: np.ndarray, now: np.ndarray, model: Posterior) -> Drift:
    """`before` and `now` are counts of the same items, and `model` is fitted to `now`."""

    def believed(summary: Callable[[Belief], np.ndarray], counts: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return model.summarise(summary, counts[rows], None if model.predicted_ is None else model.predicted_[rows])

    old, added = before.sum(axis=1) > 0, (now - before).sum(axis=1)
    new = ~old & (added > 0)
    revisited = old & (added > 0) & (now >= before).all(axis=1)  # a corrected vote is no new evidence
    errors = -ndtri(FALSE_ALARMS / (4 * now.shape[1]))
    in_new = in_old = np.full(now.shape[1], NONE)
    if new.any() and old.any():
        groups = believed(Belief.mean, before, old), believed(Belief.mean, now, new)
        both = np.vstack(groups)
        # A small group may lack a rare label, and so understate its own variance.
        variance = np.sum([np.maximum(each.var(axis=0), both.var(axis=0)) / len(each) for each in groups], axis=0)
        fewest = min(map(len, groups))
        shift = groups[1].mean(axis=0) - groups[0].mean(axis=0)
        in_new = _finding(shift, variance, np.ptp(both, axis=0) / fewest, errors, fewest)
    if revisited.any():
        mean, doubt = (believed(summary, before, revisited) for summary in (Belief.mean, Belief.variance))
        moves = believed(Belief.mean, now, revisited) - mean
        # How far so many votes should move a mean, by the usual formula for a regression on noisy measurements.
        variance = (doubt**2 / (doubt + (mean * (1 - mean) - doubt) / added[revisited, None] + 1e-300)).sum(axis=0)
        in_old = _finding(moves.sum(axis=0), variance, np.abs(moves).max(axis=0), errors, len(moves))
    return Drift(in_new, in_old)


def _finding(shift: np.ndarray, variance: np.ndarray, largest: np.ndarray, errors: float, items: int) -> np.ndarray:
    """`largest` is the most that one item adds to the shift. It bounds the skew that a rare label brings."""
    margin = errors * np.sqrt(variance) + largest * (errors**2 - 1) / 6
    return np.where(np.abs(shift) > margin, DRIFTED, STEADY if items >= FEWEST_ITEMS else TOO_FEW)
