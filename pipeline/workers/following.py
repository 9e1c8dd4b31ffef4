"""How far each annotator's answers go with the other answers, and how far that is usual on the same items.

Every test holds a person's own mix of labels fixed, so leniency is no evidence against them.
"""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import chdtrc

from pipeline.counts import shares, summed
from pipeline.kinship import LEVEL_IF_WEAK, is_link
from pipeline.workers.checked import Answers


class Following:
    """Attributes, with a row per worker
    ----------
    used : (workers, labels) answers. `due` is the same for the items' true labels, as the others see them.
    usual_mix : (workers, labels) shares of the answers that an ordinary person would give on these items.
    follows : whether the answers go with the others' in any way: alike, contrary or along the scale.
    usual : how well other people follow on these items, from 0 (not at all) to 1 (as well as on any items).
    """

    def __init__(self, answers: Answers, ordinal: bool) -> None:
        self.answers, table, workers, labels = answers, answers.table, answers.workers, answers.labels
        self.used = csr_array((np.ones(len(table)), (table["worker"], table["label"])), (workers, labels)).toarray()
        self.size = self.used.sum(axis=1)
        items, leading = table["item"].max() + 1, np.empty(len(table), np.int64)
        self.due, usual_votes = np.zeros((2, workers, labels))
        expected, variance = np.zeros((2, workers))
        # Sums of: one, an answer's score, every label's score, and the answer itself. A score is a log chance.
        own, on_item = (np.zeros((rows, 2 + 2 * labels)) for rows in (workers, items))
        for rows, truth in answers.chunks(table):
            worker, label, each = rows["worker"].to_numpy(), rows["label"].to_numpy(), np.arange(len(rows))
            chances = answers.usual_chances(rows, truth)
            scores, size = np.log(chances), np.maximum(self.size, 1)[:, None]
            parts = np.column_stack([np.ones(len(rows)), scores[each, label], scores, np.eye(labels)[label]])
            own += summed(worker, parts, workers)
            on_item += summed(rows["item"], parts, items)
            self.due += summed(worker, truth, workers)
            usual_votes += summed(worker, chances, workers)
            leading[rows.index] = truth.argmax(axis=1)
            scores -= (summed(worker, scores, workers) / size)[worker]
            expected += np.bincount(worker, (chances * scores).sum(axis=1), workers)
            mix = (self.used / size)[worker]
            scores -= (mix * scores).sum(axis=1, keepdims=True)
            variance += np.bincount(worker, (mix * scores**2).sum(axis=1), workers)
        # The variance is that of the covariance when a worker's answers are shuffled among their items.
        found = _covariance(own)
        self.follows = is_link(np.abs(found), variance * self.size / np.maximum(self.size - 1, 1), self.size)
        self.follows |= _is_associated(table, leading, workers)
        if ordinal:
            self.follows |= _follows_scale(table, workers)
        self.usual_mix = shares(usual_votes + 1e-9)
        met = csr_array((np.ones(len(table)), (table["worker"], table["item"])), (workers, items))
        self.usual = _usual(met, met @ on_item - own, found, expected)


def _covariance(sums: np.ndarray) -> np.ndarray:
    """The answers' summed scores, less what the same answers would score if shuffled."""
    scores, answers = np.split(sums[:, 2:], 2, axis=1)
    return sums[:, 1] - (scores * answers).sum(axis=1) / np.maximum(sums[:, 0], 1)


def _usual(met: csr_array, peers: np.ndarray, found: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The lower of how a worker's fellow voters follow on all their items, and on this worker's."""
    size = met.sum(axis=1)
    rates = np.column_stack([found, expected]) / np.maximum(size, 1)[:, None]
    # Everyone's mean counts as one more fellow, for those who met control questions only.
    fellows = met @ (met.T @ rates) - size[:, None] * rates + [found.sum(), expected.sum()] / size.sum()
    anywhere = fellows[:, 0] / np.maximum(fellows[:, 1], 1e-9)
    here = _covariance(peers) / np.maximum(peers[:, 0], 1) / np.maximum(rates[:, 1], 1e-9)
    # A lone fellow's record on these items is only this worker's own, seen from the other side.
    return np.clip(np.where(peers[:, 0] >= 1.5 * size, np.minimum(anywhere, here), anywhere), 0, 1)


def _is_associated(table: pd.DataFrame, leading: np.ndarray, workers: int) -> np.ndarray:
    """Pearson's test of a worker's labels against the others' leading ones, which finds one who swaps two labels."""
    cells = table.assign(leading=leading).groupby(["worker", "label", "leading"]).size().reset_index(name="n")
    rows, columns = (cells.groupby(["worker", side])["n"].transform("sum") for side in ("label", "leading"))
    worker, cell = cells["worker"], cells["n"]
    size, fit, row_count, column_count = (
        np.bincount(worker, each, workers) for each in (cell, cell**2 / rows / columns, cell / rows, cell / columns)
    )
    freedom = ((row_count - 1) * (column_count - 1)).round()
    # In a table with more cells than answers, the statistic has no such distribution.
    testable = (freedom > 0) & ((row_count * column_count).round() <= size)
    return testable & (chdtrc(np.maximum(freedom, 1), (fit - 1) * size) < LEVEL_IF_WEAK)


def _follows_scale(table: pd.DataFrame, workers: int) -> np.ndarray:
    """By the correlation of a worker's answers with the others' mean answer, or of their ranks."""
    label = table["label"].astype(float)
    by_item = label.groupby(table["item"])
    others = table["gold"].where(
        table["gold"] >= 0, (by_item.transform("sum") - label) / (by_item.transform("size") - 1)
    )
    both = pd.DataFrame({"own": label, "others": others}).dropna()
    worker, follows = table["worker"][both.index], np.zeros(workers, bool)
    size = np.bincount(worker, minlength=workers)
    for values in (both, both.groupby(worker).rank()):
        own, theirs = (values - values.groupby(worker).transform("mean")).to_numpy().T
        covariance, *squares = (np.bincount(worker, each, workers) for each in (own * theirs, own**2, theirs**2))
        follows |= is_link(np.abs(covariance), squares[0] * squares[1] / np.maximum(size - 1, 1), size)
    return follows
