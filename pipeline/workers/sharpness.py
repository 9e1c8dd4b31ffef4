"""How sure a true label may be. Real workers err on the same items more often than any model allows."""

import numpy as np
from scipy.optimize import brentq, minimize

from pipeline.counts import softmax
from pipeline.workers.attention import Attention
from pipeline.workers.ballots import Ballots
from pipeline.workers.others import Others

MOST_CELLS = 200_000  # votes x labels
# In nats: a likelihood-ratio test at 0.001, taken three times over because an item's votes predict each other.
LEAST_GAIN = 16.0
LEAST_POWER = 0.05


def sharpness(logits: np.ndarray, ballots: Ballots, fitted: Attention) -> float:
    """What to scale the logits by, so that on average they are no surer than the attention model may be.

    That model sets the level because its workers do not vouch for themselves, as they do in the others.
    """
    step = 1 + len(ballots.item) * ballots.labels // MOST_CELLS
    chosen = (np.arange(ballots.items) % step == 0) & ballots.voted & (ballots.gold < 0)
    if not chosen.any():
        return 1.0
    power = _best_power(ballots, fitted, np.flatnonzero(chosen[ballots.item]))
    allowed = softmax(power * np.log(fitted.posterior[chosen] + 1e-300)).max(axis=1).mean()

    def excess(scale: float) -> float:
        return softmax(scale * logits[chosen]).max(axis=1).mean() - allowed

    if excess(1) <= 0:
        return 1.0
    return LEAST_POWER if excess(LEAST_POWER) >= 0 else brentq(excess, LEAST_POWER, 1, xtol=1e-3)


def _best_power(ballots: Ballots, fitted: Attention, votes: np.ndarray) -> float:
    """The power of the posterior at which an item's other votes best name each vote; 1 unless that is clearly worse."""
    label, weight, each = ballots.label[votes], ballots.weight[votes], np.arange(len(votes))
    others = Others(ballots, fitted, votes).logits(votes)

    def loss(point: np.ndarray) -> float:
        power, care = point
        return -weight @ np.log(care * softmax(power * others)[each, label] + (1 - care) / ballots.labels)

    plain, free = (minimize(loss, [1, 0.8], bounds=[(least, 1), (0.01, 0.999)]) for least in (1, LEAST_POWER))
    return free.x[0] if plain.fun - free.fun > LEAST_GAIN else 1.0
