"""Each annotator's answers, beside what everyone else says of the same items."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from pipeline.counts import shares, softmax, summed
from pipeline.workers.attention import CLEAR, fit_attention
from pipeline.workers.ballots import Ballots
from pipeline.workers.copying import without_copying
from pipeline.workers.others import CHUNK_CELLS, Others

MAX_STEPS, EM_STEPS = 500, 20


class Answers:
    """`table` has a row for each answer that can be judged, by gold or by other votes, sorted by `worker`.

    Its other columns are `item`, `label`, `alone` (whether that label is the whole answer), `gold` and `vote`, its
    place in the ballots. Of several choices, one is drawn. An answer to a control question has an item of its own.
    """

    def __init__(self, ballots: Ballots, seed: int) -> None:
        self.labels, self.workers, rng = ballots.labels, ballots.annotators, np.random.default_rng(seed)
        ballots = without_copying(ballots)
        self._model = fit_attention(ballots, [CLEAR], ballots.vote_shares(), MAX_STEPS)
        self._others = Others(ballots, self._model, np.arange(len(ballots.item)))
        sizes = np.bincount(ballots.answer)
        vote = np.cumsum(sizes) - 1 - rng.integers(sizes)
        item, gold = ballots.item[vote], ballots.gold[ballots.item[vote]]
        judged = (ballots.worker[vote] < self.workers) & ((np.bincount(item)[item] > 1) | (gold >= 0))
        columns = {"worker": ballots.worker[vote], "item": item, "label": ballots.label[vote], "alone": sizes == 1}
        pair, known = ballots.control_answers()
        controls = {
            "worker": ballots.pair_worker[pair],
            "item": ballots.items + np.arange(len(pair)),
            "label": ballots.pair_label[pair],
            "alone": np.ones(len(pair), bool),
        }
        parts = [
            pd.DataFrame(columns).assign(gold=gold, vote=vote)[judged],
            pd.DataFrame(controls).assign(gold=known, vote=-1),
        ]
        self.table = pd.concat(parts).sort_values("worker", kind="stable", ignore_index=True)
        self._most_rows = CHUNK_CELLS // self.labels

    def chunks(self, table: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
        """Rows of the table, with all of a worker's in one chunk, and the others' posterior of their true labels."""
        first_row = np.searchsorted(table["worker"], table["worker"])
        for _, rows in table.groupby(first_row // self._most_rows):
            yield rows, self.truth(rows)

    def truth(self, rows: pd.DataFrame) -> np.ndarray:
        gold = rows["gold"].to_numpy()
        posterior = (gold[:, None] == np.arange(self.labels)).astype(float)
        if (gold < 0).any():
            posterior[gold < 0] = softmax(self._others.logits(rows["vote"].to_numpy()[gold < 0]))
        return posterior

    def chance_right(self) -> np.ndarray:
        """Of each answer. It counts as evidence too, as far as the worker's record on their other items allows."""
        item, label, gold = (self.table[name].to_numpy() for name in ("item", "label", "gold"))
        return np.where(gold >= 0, label == gold, self._model.posterior[np.where(gold >= 0, 0, item), label])

    def usual_chances(self, rows: pd.DataFrame, truth: np.ndarray) -> np.ndarray:
        """(rows, labels): how an ordinary person would vote, as learned on the other half of the items."""
        return np.where(rows[["item"]].to_numpy() % 2, truth @ self._usual_votes[0], truth @ self._usual_votes[1])

    @cached_property
    def _usual_votes(self) -> list[np.ndarray]:
        """For even and for odd items: the (true, voted) matrix that turns the others' posterior into a vote, by EM."""
        sample, matrices = self.table[:: 1 + len(self.table) // self._most_rows], []
        for half in range(2):
            rows, confusion = sample[sample["item"] % 2 == half], (np.eye(self.labels) + 1 / self.labels) / 2
            truth, label = self.truth(rows), rows["label"].to_numpy()
            for _ in range(EM_STEPS):
                confusion = shares(summed(label, shares(truth * confusion.T[label]), self.labels).T + 1 / self.labels)
            matrices.append(confusion)
        return matrices
