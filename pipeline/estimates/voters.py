"""Correct an estimate for who happened to vote on the item.

Each vote is set against what the item's other votes predict. Over an annotator's other items, that shows
which labels they overuse, whether they follow the items at all, and what their labels go with. How far to
trust each of the three is fitted on votes that were left out.

Only a voter who seems to ignore the items is discounted. One who follows them but sees some otherwise, or
whose view others share, is part of the population and counts in full.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from pipeline.counts import count_votes, shares, softmax
from pipeline.kinship import has_kin

Estimator = Callable[[np.ndarray, np.ndarray], np.ndarray]  # (counts, the items that they belong to) -> estimates

# How many votes of no difference each annotator's record starts with.
HABIT_PRIOR, FOLLOWING_PRIOR, COMPANY_PRIOR = 10.0, 3.0, 40.0
PENALTY = 5.0
VOTE_VARIANCE = 0.25  # the most that a yes or no can have
SCALING_ROUNDS = 3  # each label's scaling disturbs the others'; by then they have nearly settled
MOST_VOTES_ON_ITEM = 200  # beyond this an item's voters are the population
CHUNK_CELLS = 2 * 10**6
MOST_FITTED_ITEMS = 100_000


def corrected(mean: np.ndarray, counts: np.ndarray, votes: pd.DataFrame, estimate: Estimator, seed: int) -> np.ndarray:
    votes = votes[(votes["annotator"] >= 0) & (counts.sum(axis=1) <= MOST_VOTES_ON_ITEM)[votes["item"]]]
    if votes.empty:
        return mean
    # Every item with several answers gives up one.
    item, annotator = votes["item"].to_numpy(), votes["annotator"].to_numpy()
    starts = np.flatnonzero(np.r_[True, np.diff(item) != 0])
    sizes, rng = np.diff(starts, append=len(item)), np.random.default_rng(seed)
    left_out = (annotator == np.repeat(annotator[starts + rng.integers(sizes)], sizes)) & np.repeat(sizes > 1, sizes)
    hidden = count_votes(votes[left_out], *counts.shape)
    rows = rng.permutation(np.flatnonzero(hidden.any(axis=1)))[:MOST_FITTED_ITEMS]
    if not len(rows) or left_out.all():
        return mean
    shown = counts - hidden
    rest = estimate(shown, np.arange(len(counts)))
    usual = _as_usual(rest[rows], shown[rows], hidden[rows])
    trust = _fit_trust(np.log(usual), _signs(rest, shown, votes[~left_out], estimate)[rows], hidden[rows])
    return softmax(np.log(mean) + _signs(mean, counts, votes, estimate) @ trust)


def _as_usual(predicted: np.ndarray, shown: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """Predictions of left-out votes, scaled to how often a label is left out when it has so many of so many votes.

    Where votes were bought on contested items, an item's number of votes gives the left-out one away: had it
    differed, there would be more. That must be put down neither to the voter nor to the signs.
    """
    totals, left_out = (each.sum(axis=1, keepdims=True) for each in (shown, hidden))
    group = pd.factorize((totals * (totals.max() + 1) + shown).ravel())[0]
    seen = np.bincount(group, hidden.ravel()) + HABIT_PRIOR
    for _ in range(SCALING_ROUNDS):
        due = np.bincount(group, (predicted * left_out).ravel()) + HABIT_PRIOR
        predicted = shares(predicted * (seen / due).astype(predicted.dtype)[group].reshape(shown.shape))
    return predicted


def _fit_trust(logits: np.ndarray, signs: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    def loss(trust: np.ndarray) -> tuple[float, np.ndarray]:
        predicted = softmax(logits + signs @ trust)
        surprise = predicted * hidden.sum(axis=1, keepdims=True) - hidden
        value = PENALTY * trust @ trust / 2 - np.vdot(hidden, np.log(predicted + 1e-300))
        return value, PENALTY * trust + np.tensordot(surprise, signs, 2)

    return minimize(loss, np.zeros(signs.shape[2]), jac=True, method="L-BFGS-B", bounds=[(0, 3)] * signs.shape[2]).x


def _signs(mean: np.ndarray, counts: np.ndarray, votes: pd.DataFrame, estimate: Estimator) -> np.ndarray:
    """(items, labels, 3) shifts of the log probabilities, for habit, following and company."""
    items, labels = counts.shape
    item, annotator, label = (votes[column].to_numpy(np.int64) for column in ("item", "annotator", "label"))
    cell, cells = pd.factorize(item * labels + label)
    pair = pd.factorize(annotator * labels + label)[0]
    one_hot = np.eye(labels, dtype=np.float32)
    cell_item, cell_label = np.divmod(cells, labels)
    chunks = np.array_split(np.arange(len(cells)), 1 + len(cells) * labels // CHUNK_CELLS)
    without = np.concatenate(
        [estimate(counts[cell_item[c]] - one_hot[cell_label[c]], cell_item[c]) for c in chunks], dtype=np.float32
    )
    chosen = one_hot[cell_label]
    times = np.bincount(cell).astype(np.float32)[:, None]
    usual = _as_usual(without, counts.astype(np.float32)[cell_item] - chosen, chosen * times)

    def summing(groups: np.ndarray) -> csr_array:
        """Sums a value per cell over each group's votes."""
        return csr_array((np.ones(len(cell), np.float32), (groups, cell)), (groups.max() + 1, len(cells)))

    by_item, by_annotator, by_pair = summing(item), summing(annotator), summing(pair)
    lead = usual - mean.mean(axis=0, dtype=np.float32)
    followed, offered = ((chosen - usual) * lead).sum(axis=1), (lead**2).sum(axis=1)
    company, expected_company = ((by_item @ part)[cell_item] - part for part in (chosen, usual))
    habits = [(by_annotator @ part, part) for part in (chosen, usual)]
    following = [(by_annotator @ part, part) for part in (followed, offered)]
    companies = [(by_pair @ part, part) for part in (company, expected_company)]
    stands_apart = (following[0][0] + following[1][0] / 2 < 0)[annotator]
    is_alone = ~has_kin(votes[stands_apart].rename(columns={"annotator": "worker"}), annotator.max() + 1, labels)
    signs = np.zeros((items, labels, 3), np.float32)
    for chunk in np.array_split(np.arange(len(item)), 1 + len(item) * labels // CHUNK_CELLS):
        own = cell[chunk]
        # An annotator's record never includes the vote that it is used to judge.
        seen, due = (total[annotator[chunk]] - part[own] + HABIT_PRIOR for total, part in habits)
        more, scale = (total[annotator[chunk]] - part[own] for total, part in following)
        met, awaited = (total[pair[chunk]] - part[own] + COMPANY_PRIOR for total, part in companies)
        # The slope `more / scale` is 0 for a usual voter, and -1 for one who ignores the items.
        ignoring = is_alone[annotator[chunk]] * expit(-(more + scale / 2) / VOTE_VARIANCE)
        weight = (ignoring * np.clip(more / (scale + FOLLOWING_PRIOR), -1, 0))[:, None]
        shifts = np.stack(
            [np.log(due / seen) / 4, weight * np.log(mean[item[chunk]] / without[own]), np.log(met / awaited)], axis=2
        )
        starts = np.flatnonzero(np.diff(item[chunk], prepend=-1))
        signs[item[chunk][starts]] += np.add.reduceat(shifts, starts)
    # One voter matters less among many. The second sign already shrinks with the vote's own effect.
    signs[:, :, ::2] *= (8 / (counts.sum(axis=1) + 3) / (1 + counts.sum(axis=1) / 50))[:, None, None]
    return signs
