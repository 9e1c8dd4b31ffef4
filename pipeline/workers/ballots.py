"""Votes, laid out for the worker models."""

import copy
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pipeline.counts import shares

MOST_ANONYMOUS_VOTES = 20


class Ballots:
    """A pair is a worker and a label that they used. Tables run over pairs, so unused cells cost nothing.

    The choices of a multi-select answer share the weight of one vote. Votes without an annotator belong to one
    extra worker, the last.

    votes : `item, annotator, label, count`, sorted by item and annotator.
    gold : each item's known label, or -1.
    controls : votes on control questions, as `annotator, label, gold`.

    `tilt` multiplies each label's prior. It has one row, or one per item.
    """

    def __init__(
        self,
        votes: pd.DataFrame,
        items: int,
        labels: int,
        gold: np.ndarray | None = None,
        controls: pd.DataFrame | None = None,
    ) -> None:
        self.items, self.labels, self.tilt = items, labels, np.ones((1, labels))
        self.gold = np.full(items, -1) if gold is None else gold.astype(np.int64)
        self.item, self.label = votes["item"].to_numpy(), votes["label"].to_numpy()
        annotator, count = votes["annotator"].to_numpy(np.int64), votes["count"].to_numpy(float)
        self.annotators = int(annotator.max()) + 1
        self.workers = self.annotators + bool((annotator < 0).any())
        self.worker = np.where(annotator < 0, self.annotators, annotator)
        self.answer = np.cumsum(np.r_[0, (np.diff(self.item) != 0) | (np.diff(annotator) != 0)])
        size = np.bincount(self.answer, count)[self.answer]
        self.weight = count / size * np.where(annotator < 0, np.minimum(size, MOST_ANONYMOUS_VOTES), 1)
        self.starts = np.searchsorted(self.item, np.arange(items + 1))
        self.voted = np.diff(self.starts) > 0

        known = (
            np.empty((0, 3), np.int64)
            if controls is None
            else controls[["annotator", "label", "gold"]].to_numpy(np.int64)
        )
        pair, keys = pd.factorize(
            np.r_[self.worker * labels + self.label, known[:, 0] * labels + known[:, 1]], sort=True
        )
        self.pair = pair[: len(votes)].astype(np.int32)
        self.pair_worker, self.pair_label = np.divmod(keys, labels)
        self.control_counts = np.zeros((len(keys), labels))
        np.add.at(self.control_counts, (pair[len(votes) :], known[:, 2]), 1)
        self._by_worker = csr_array((np.ones(len(keys)), (self.pair_worker, np.arange(len(keys)))))
        self.pairs_of_label = [np.flatnonzero(self.pair_label == label) for label in range(labels)]
        self.by_item = csr_array((self.weight, self.pair, self.starts), (items, len(keys)))

    def reweighted(self, weight: np.ndarray) -> Self:
        other = copy.copy(self)
        other.weight, other.by_item = weight, csr_array((weight, self.pair, self.starts), self.by_item.shape)
        return other

    def control_answers(self) -> tuple[np.ndarray, np.ndarray]:
        """The pair and the gold label of each answer to a control question."""
        counts = self.control_counts.astype(np.int64).ravel()
        return np.divmod(np.repeat(np.arange(len(counts)), counts), self.labels)

    def per_worker(self, per_pair: np.ndarray) -> np.ndarray:
        return self._by_worker @ per_pair

    def tally(self) -> np.ndarray:
        """(items, labels) sums of the votes' weights."""
        cells = self.item.astype(np.int64) * self.labels + self.label
        return np.bincount(cells, self.weight, self.items * self.labels).reshape(self.items, -1)

    def with_gold(self, posterior: np.ndarray) -> np.ndarray:
        known = np.flatnonzero(self.gold >= 0)
        posterior[known] = np.eye(self.labels)[self.gold[known]]
        return posterior

    def vote_shares(self) -> np.ndarray:
        return self.with_gold(shares(self.tally() + 1e-9))

    def pair_counts(self, posterior: np.ndarray) -> np.ndarray:
        """(pairs, states): how often each pair met an item in each state."""
        return self.by_item.T @ posterior
