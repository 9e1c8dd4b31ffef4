"""What an item's crew says of its label. Where each batch has its own workers and its own mix of classes, a
model with one mix for all would take the difference for the workers' bias, and undo their votes.
"""

import copy

import numpy as np
from scipy.sparse import csr_array

from pipeline.counts import shares
from pipeline.workers.ballots import Ballots

STRENGTHS = 4.0 ** np.arange(6)  # in items: how firmly a worker's mix is held to everyone's


def with_crews(ballots: Ballots, seed: int) -> Ballots:
    """The ballots, tilted by how much commoner each label is on the other items of an item's voters than overall.

    A worker's items are judged by their other voters, so that a habit of their own is not taken for a mix.
    The strength that best predicts the items' leading labels is kept; where none does, there is no tilt.
    """
    leading, by_others, judged = _leaders(ballots, seed)
    worker, item, weight = ballots.worker[judged], ballots.item[judged], ballots.weight[judged]
    met = csr_array((weight, (worker, by_others[judged])), (ballots.workers, ballots.labels)).toarray()
    overall, other_items = shares(met.sum(axis=0) + 1), met.sum(axis=1)[worker] - weight
    voted = np.flatnonzero(ballots.voted)

    def tilt(strength: float) -> np.ndarray:
        part = weight / (other_items + strength)
        crew = csr_array((part, (item, worker)), (ballots.items, ballots.workers)) @ (met + strength * overall)
        own = csr_array((part * weight, (item, by_others[judged])), crew.shape).toarray()
        return shares(crew - own + 1e-9 * overall) / overall

    tilted, gain = copy.copy(ballots), 0.0
    for candidate in map(tilt, STRENGTHS[::-1]):
        if (evidence := np.log(candidate[voted, leading[voted]]).sum()) <= gain:
            break
        tilted.tilt, gain = candidate, evidence
    return tilted


def _leaders(ballots: Ballots, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each item's leading label; per vote, the one that leads without it, and whether there are other votes."""
    tally, rows = ballots.tally(), np.arange(ballots.items)
    judged = tally.sum(axis=1)[ballots.item] > 1 + 1e-6
    tally += np.random.default_rng(seed).uniform(0, 1e-6, tally.shape)  # ties fall at random
    first = tally.argmax(axis=1)
    lead, tally[rows, first] = tally[rows, first], -1
    second = tally.argmax(axis=1)
    lead -= tally[rows, second]
    overturns = (ballots.label == first[ballots.item]) & (ballots.weight > lead[ballots.item])
    return first, np.where(overturns, second[ballots.item], first[ballots.item]), judged
