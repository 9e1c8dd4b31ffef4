"""What an item's other votes say of it, by the attention model."""

import numpy as np

from pipeline.counts import summed
from pipeline.workers.attention import Attention
from pipeline.workers.ballots import Ballots

CHUNK_CELLS = 2 * 10**6  # votes x labels


class Others:
    def __init__(self, ballots: Ballots, fitted: Attention, votes: np.ndarray) -> None:
        """Prepares for the items of these votes, which must be all of theirs, in order."""
        self.ballots, self.fitted, self.joint = ballots, fitted, np.log(fitted.prior + 1e-300)
        for chunk in np.array_split(votes, 1 + len(votes) * ballots.labels // CHUNK_CELLS):
            items, row = np.unique(ballots.item[chunk], return_inverse=True)
            self.joint[items] += self._log_likelihood(chunk, row, len(items))

    def logits(self, votes: np.ndarray) -> np.ndarray:
        """(votes, labels): the log posterior of each vote's item, up to a constant, without that person's answer."""
        answer = self.ballots.answer
        first, end = (np.searchsorted(answer, answer[votes], side) for side in ("left", "right"))
        row = np.repeat(np.arange(len(votes)), end - first)
        choices = first[row] + np.arange(len(row)) - np.searchsorted(row, row)
        own = self._log_likelihood(choices, row, len(votes))
        return np.logaddexp.reduce(self.joint[self.ballots.item[votes]] - own, axis=1)

    def _log_likelihood(self, votes: np.ndarray, row: np.ndarray, rows: int) -> np.ndarray:
        logs = np.log(self.fitted.likelihood(self.fitted.chances[votes], self.ballots.label[votes]))
        logs *= self.ballots.weight[votes, None, None]
        return summed(row, logs.reshape(len(votes), -1), rows).reshape(rows, *logs.shape[1:])
