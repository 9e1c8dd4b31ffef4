"""The model that `auto` builds on: a vote follows either the item or the worker's habit.

    P(vote l | true label k, item of kind m, worker w) = f[w, m] * confusion[l, k] + (1 - f[w, m]) * habit[w, m, l]

The confusion is shared by everyone, so it is learned even for a rare class. A worker has only a few numbers, so a
few votes tell them. On items of the second kind, the borderline ones, habits weigh more: two lenient workers who agree
there do not pass for two experts.

It is fitted by collapsed variational Bayes (CVB0). Each vote is weighed by the worker's record on their other items,
so nobody vouches for themselves.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pipeline.counts import shares
from pipeline.vector_math import exp, kernel, log
from pipeline.workers.ballots import Ballots
from pipeline.workers.sides import LabelPrior, confusion_prior

# Prior counts of following the item and of following habit, for each kind of item.
CLEAR, BORDERLINE = (3.0, 1.0), (1.0, 2.0)
# Right answers that each item lends the confusion. Without them, "nobody can tell" fits as well as "one clicks".
LENT_ANSWERS = 0.2
TOLERANCE = 1e-4  # of the mean change in an item's posterior


class Attention(NamedTuple):
    posterior: np.ndarray  # (items, labels)
    prior: np.ndarray  # (items, kinds, labels)
    confusion: np.ndarray  # (voted, true)
    chances: np.ndarray  # (votes, kinds, 2): of following the item, and of giving this label by habit
    converged: bool

    def likelihood(self, chances: np.ndarray, label: np.ndarray) -> np.ndarray:
        """(rows, kinds, true label), for rows of chances and the label that each gave."""
        return chances[:, :, :1] * self.confusion[label, None] + chances[:, :, 1:]


class _Votes(NamedTuple):
    starts: np.ndarray
    pair: np.ndarray
    weight: np.ndarray
    pair_worker: np.ndarray
    pair_label: np.ndarray


class _Beliefs(NamedTuple):
    prior: np.ndarray  # (kinds, labels)
    confusion: np.ndarray  # (voted, true)
    records: np.ndarray  # (workers, kinds, 2): votes that followed the item, and habit; with the prior counts
    habits: np.ndarray  # (pairs, kinds): votes by habit, with prior counts
    habit_totals: np.ndarray  # (kinds,): what turns a record's second count into the sum of those


class _Tallies(NamedTuple):
    posterior: np.ndarray  # (items, kinds, labels)
    causes: np.ndarray  # (votes, kinds, 2): that the item is of this kind and the vote followed it, or habit
    by_pair: np.ndarray  # (pairs, kinds, 2): the causes, summed
    pooled: np.ndarray  # (voted, true): votes that followed the item


def fit_attention(
    ballots: Ballots, kinds: Sequence[tuple[float, float]], start: np.ndarray, max_steps: int
) -> Attention:
    """`start` is a first (items, labels) posterior."""
    (votes, gold), labels, own = _with_controls(ballots), ballots.labels, slice(ballots.items)
    priors, added = np.array(kinds), np.zeros((len(gold) - ballots.items, labels))
    allowed, start = np.vstack([np.broadcast_to(ballots.tilt, start.shape), added]), np.vstack([start, added])
    allowed[gold >= 0] = start[gold >= 0] = np.eye(labels)[gold[gold >= 0]]
    anchor = np.asarray(LabelPrior.anchored(ballots).prior)
    usual_habit = labels * shares(anchor)[votes.pair_label, None]
    tallies = _first_tallies(votes, start, priors)
    chances = np.empty_like(tallies.causes)
    for _ in range(max_steps):
        states = np.einsum("ikl->kl", tallies.posterior[own])
        beliefs = _Beliefs(
            prior=shares(states.sum(axis=0) + anchor) * shares(states.T + 1).T,
            confusion=shares(tallies.pooled.T + confusion_prior(labels) + LENT_ANSWERS * np.diag(anchor)).T.copy(),
            records=ballots.per_worker(tallies.by_pair.reshape(-1, priors.size)).reshape(-1, *priors.shape) + priors,
            habits=tallies.by_pair[:, :, 1] + usual_habit,
            habit_totals=labels - priors[:, 1],
        )
        if converged := _sweep(votes, allowed, beliefs, tallies, chances) < TOLERANCE * len(gold):
            break
    posterior, prior = tallies.posterior[own].sum(axis=1), allowed[own, None] * beliefs.prior
    return Attention(posterior, prior, beliefs.confusion, chances, converged)


def expected_matrices(ballots: Ballots, fitted: Attention) -> np.ndarray:
    """(pairs, true label): how often a model with one kind of item expects each worker to give each label."""
    pair = _with_controls(ballots)[0].pair
    sums = np.column_stack([np.bincount(pair, column) for column in fitted.chances[:, 0].T])
    return fitted.likelihood((sums / np.bincount(pair)[:, None])[:, None], ballots.pair_label)[:, 0]


def _with_controls(ballots: Ballots) -> tuple[_Votes, np.ndarray]:
    """The votes and the gold labels, with each answer to a control question as one more item."""
    pair, gold = ballots.control_answers()
    starts = np.r_[ballots.starts, ballots.starts[-1] + 1 + np.arange(len(pair))]
    weight = np.r_[ballots.weight, np.ones(len(pair))]
    votes = _Votes(starts, np.r_[ballots.pair, pair], weight, ballots.pair_worker, ballots.pair_label)
    return votes, np.r_[ballots.gold, gold]


def _first_tallies(votes: _Votes, start: np.ndarray, kinds: np.ndarray) -> _Tallies:
    """A vote is first taken to follow its item as far as the item's votes agree with it."""
    item, label = np.repeat(np.arange(len(start)), np.diff(votes.starts)), votes.pair_label[votes.pair]
    followed = start[item, label][:, None] * shares(kinds)[:, 0]
    causes = np.stack([followed, 1 - followed], axis=2) / len(kinds)
    summing = csr_array((votes.weight, (votes.pair, np.arange(len(item)))), (len(votes.pair_label), len(item)))
    by_pair = (summing @ causes.reshape(len(item), -1)).reshape(-1, *kinds.shape)
    pooled = csr_array((votes.weight * followed.mean(axis=1), (label, item)), start.shape[::-1]) @ start
    return _Tallies(np.repeat(start[:, None] / len(kinds), len(kinds), axis=1), causes, by_pair, pooled)


@kernel
def _sweep(votes: _Votes, allowed: np.ndarray, beliefs: _Beliefs, tallies: _Tallies, chances: np.ndarray) -> float:
    """One pass, which rewrites the tallies and the chances. Returns the summed change in the posterior."""
    prior, confusion, records, habits, habit_totals = beliefs
    posterior, causes, by_pair, pooled = tallies
    kinds, labels = np.uintp(prior.shape[0]), np.uintp(prior.shape[1])
    scores, change = np.empty(prior.shape), 0.0
    by_pair[:], pooled[:] = 0, 0
    # Unsigned indices spare the checks for negative ones.
    for item in range(np.uintp(len(posterior))):
        first, last, total = np.uintp(votes.starts[item]), np.uintp(votes.starts[item + np.uintp(1)]), 0.0
        for kind in range(kinds):
            for true in range(labels):
                scores[kind, true] = prior[kind, true] * allowed[item, true]
                total += scores[kind, true]
        for vote in range(first, last):
            pair, weight, scale = np.uintp(votes.pair[vote]), votes.weight[vote], 1 / total
            worker, label, total = np.uintp(votes.pair_worker[pair]), np.uintp(votes.pair_label[pair]), 0.0
            for kind in range(kinds):
                own = weight * causes[vote, kind, 1]
                followed = records[worker, kind, 0] - weight * causes[vote, kind, 0]
                strayed = records[worker, kind, 1] - own
                follows = followed / (followed + strayed)
                by_habit = (1 - follows) * (habits[pair, kind] - own) / (strayed + habit_totals[kind])
                chances[vote, kind, 0], chances[vote, kind, 1] = follows, by_habit
                if weight == 1:
                    for true in range(labels):
                        scores[kind, true] *= scale * (follows * confusion[label, true] + by_habit)
                        total += scores[kind, true]
                else:
                    for true in range(labels):
                        scores[kind, true] *= scale * exp(weight * log(follows * confusion[label, true] + by_habit))
                        total += scores[kind, true]
        for true in range(labels):
            moved = 0.0
            for kind in range(kinds):
                share = scores[kind, true] / total
                moved += share - posterior[item, kind, true]
                posterior[item, kind, true] = scores[kind, true] = share
            change += abs(moved)
        for vote in range(first, last):
            pair, weight = np.uintp(votes.pair[vote]), votes.weight[vote]
            label = np.uintp(votes.pair_label[pair])
            for kind in range(kinds):
                follows, by_habit, followed, either = chances[vote, kind, 0], chances[vote, kind, 1], 0.0, 0.0
                for true in range(labels):
                    known = follows * confusion[label, true]
                    part = scores[kind, true] * known / (known + by_habit)
                    pooled[label, true] += weight * part
                    followed += part
                    either += scores[kind, true]
                causes[vote, kind, 0], causes[vote, kind, 1] = followed, either - followed
                by_pair[pair, kind, 0] += weight * followed
                by_pair[pair, kind, 1] += weight * (either - followed)
    return change
