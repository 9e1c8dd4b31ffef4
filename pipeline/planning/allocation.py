"""Share out a budget of votes.

An item's error is taken to fall as `error * held / (held + new votes)`, where `held`, the votes that its
belief is worth, follows from what the very next vote gains.
"""

import numpy as np

# How many times as many evenly spread votes a plan must be worth. A smaller lead is mostly the fitted prior's own
# error: in simulations it turned into a loss about as often as not.
LEAST_LEAD = 1.1


def _held(error: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return np.maximum(error / gain - 1, 0.1)


def expected_gain(error: np.ndarray, gain: np.ndarray, votes: np.ndarray | float) -> np.ndarray:
    return error * votes / (_held(error, gain) + votes)


def allocate(error: np.ndarray, gain: np.ndarray, budget: int) -> np.ndarray:
    """New votes per item, summing to `budget`: the same as giving each vote in turn to the item that gains most."""
    held = _held(error, gain)

    def votes_worth(price: float) -> np.ndarray:
        # The m-th vote gains error * held / ((held + m - 1) * (held + m)).
        return np.floor(np.clip(0.5 + np.sqrt(0.25 + error * held / price) - held, 0, budget + 1))

    low, high = 1e-60, 1e3
    for _ in range(64):
        middle = np.sqrt(low * high)
        low, high = (middle, high) if votes_worth(middle).sum() > budget else (low, middle)
    votes = votes_worth(high)
    while (left := budget - int(votes.sum())) > 0:  # items that tie at the price
        next_gain = error * held / ((held + votes) * (held + votes + 1))
        votes[np.argsort(-next_gain, kind="stable")[:left]] += 1
    return votes.astype(np.int64)


def even_gain(error: np.ndarray, gain: np.ndarray, budget: int) -> float:
    """The total expected gain from the same number of votes on every item, and the rest at random."""
    whole, part = divmod(budget / len(error), 1)
    return np.sum((1 - part) * expected_gain(error, gain, whole) + part * expected_gain(error, gain, whole + 1))


def planned_votes(error: np.ndarray, gain: np.ndarray, budget: int) -> np.ndarray:
    """`allocate`, if that is clearly better than spreading the votes evenly; else that."""
    votes = allocate(error, gain, budget)
    if expected_gain(error, gain, votes).sum() > even_gain(error, gain, round(LEAST_LEAD * budget)):
        return votes
    whole, left = divmod(budget, len(error))
    next_gain = expected_gain(error, gain, whole + 1) - expected_gain(error, gain, whole)
    votes[:] = whole
    votes[np.argsort(-next_gain, kind="stable")[:left]] += 1
    return votes


def level(votes: np.ndarray, budget: int) -> np.ndarray:
    """New votes per item, each going to an item that has the fewest."""
    return allocate(1 / (votes + 1), 1 / ((votes + 1) * (votes + 2)), budget)
