"""The words model: an item's true label draws each of its words independently.

Words are not independent, so their evidence gets a weight, which is lower in a longer text. That weight, the smoothing
and how often a word must occur are chosen by how well an item's words predict its votes, with the item and its near
copies held out.
"""

from collections.abc import Sequence
from functools import cache
from itertools import chain, pairwise, product
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pipeline.copies import copy_groups
from pipeline.counts import shares, softmax
from pipeline.words import commonest, tokens
from pipeline.workers.ballots import Ballots

THRESHOLDS = (1, 2, 3, 5, 10)
SMOOTHINGS = (0.3, 1.0, 3.0, 10.0)
PIECE_LETTERS, PIECE_MARK = 4, " "  # no word holds a space
WEIGHTS = (0.0, 0.02, 0.035, 0.05, 0.07, 0.1, 0.14, 0.2, 0.3, 0.5, 1.0)
CALIBRATION_STEPS = 20
MOST_WORDS = 100_000
MOST_CELLS = 5e5  # words x labels, in the texts that the choice is made on
TELLING_WORDS, TELLING_LEAST_TEXTS = 10, 5


def presence(documents: Sequence[Sequence[str]], vocabulary: Sequence[str]) -> csr_array:
    """(texts, vocabulary): whether the text has the word."""
    index = {word: column for column, word in enumerate(vocabulary)}
    rows = [[index[word] for word in document if word in index] for document in documents]
    columns = np.fromiter((column for row in rows for column in row), np.int32)
    return csr_array((np.ones(len(columns)), columns, np.cumsum([0, *map(len, rows)])), (len(rows), len(vocabulary)))


def distinct_words(texts: Sequence[str]) -> list[list[str]]:
    """Each text's words, pairs of words, and pieces of words, through which a rare form borrows from its relatives."""

    @cache
    def with_pieces(word: str) -> list[str]:
        starts = range(max(len(word) + 3 - PIECE_LETTERS, 1))
        return [word, *(f"<{word}>"[start : start + PIECE_LETTERS] + PIECE_MARK for start in starts)]

    return [
        list(dict.fromkeys(chain(*map(with_pieces, words), (f"{a} {b}{PIECE_MARK}" for a, b in pairwise(words)))))
        for words in map(tokens, texts)
    ]


class WordModel:
    """Attributes
    ----------
    log_ratios_ : (vocabulary, labels) log P(word | label) / P(word).
    held_out_ : (items, labels) weighted evidence of each item's words, learned without it or its near copies.
    confusion_ : (true, voted), pooled over workers.
    """

    def fit(self, ballots: Ballots, texts: Sequence[str], posterior: np.ndarray) -> Self:
        documents, known = distinct_words(texts), np.flatnonzero(ballots.voted | (ballots.gold >= 0))
        # A contested item's words speak for each label that it got, which its one true label would hide.
        posterior, tally = (posterior + ballots.vote_shares()) / 2, ballots.tally()
        posterior *= np.isin(np.arange(len(texts)), known)[:, None]
        self.usual_length_ = np.mean([len(documents[row]) for row in known])
        damping = self._damping(documents)
        self.log_prior_ = np.log(shares(posterior.sum(axis=0) + 1))
        self.confusion_ = shares(posterior.T @ tally + 0.5)
        rows = np.random.default_rng(0).permutation(np.flatnonzero(ballots.voted))
        rows = rows[: 1 + int(len(texts) * MOST_CELLS / ballots.labels / (1 + sum(map(len, documents))))]
        vocabulary = commonest((documents[row] for row in known), MOST_WORDS)
        words, fits = presence(documents, vocabulary), {}
        counts, groups = words.T @ posterior, copy_groups(texts)
        members = np.flatnonzero(np.isin(groups, groups[rows]))
        sample = _Cells.of(words[members], posterior[members], groups[members]).of_rows(np.searchsorted(members, rows))
        for threshold, smoothing in product(THRESHOLDS, SMOOTHINGS):
            evidence = damping[rows] * _held_out(sample, counts, threshold, smoothing)
            for weight in WEIGHTS:
                fits[threshold, smoothing, weight] = np.vdot(tally[rows], np.log(self.population(weight * evidence)))
        self.threshold_, self.smoothing_, self.weight_ = max(fits, key=fits.__getitem__)
        self.held_out_ = np.empty(posterior.shape)
        for chunk in _whole_groups(groups, 1 + int(words.nnz * ballots.labels / MOST_CELLS)):
            cells = _Cells.of(words[chunk], posterior[chunk], groups[chunk])
            self.held_out_[chunk] = _held_out(cells, counts, self.threshold_, self.smoothing_)
        self.held_out_ *= self.weight_ * damping
        guessed = softmax(self.log_prior_ + self.held_out_[rows])
        for _ in range(CALIBRATION_STEPS):  # EM, so that the matrix fits the labels that words suggest
            self.confusion_ = shares(self.confusion_ * (guessed.T @ (tally[rows] / (guessed @ self.confusion_))) + 0.5)
        size = _size(counts, self.threshold_)
        self.vocabulary_, self.words_, self.texts_using_ = vocabulary[:size], words[:, :size], counts[:size].sum(axis=1)
        self.prior_ = _prior(counts, self.threshold_, self.smoothing_)
        self.log_ratios_ = np.log(shares(counts[:size].T + self.prior_) / shares(self.prior_)).T
        return self

    def evidence(self, texts: Sequence[str]) -> np.ndarray:
        documents = distinct_words(texts)
        return self.weight_ * self._damping(documents) * (presence(documents, self.vocabulary_) @ self.log_ratios_)

    def _damping(self, documents: Sequence[Sequence[str]]) -> np.ndarray:
        return np.sqrt(self.usual_length_ / np.array([max(len(document), 1) for document in documents]))[:, None]

    def population(self, evidence: np.ndarray) -> np.ndarray:
        """A true-label posterior is far too sharp for a population; the pooled confusion matrix makes it one."""
        return softmax(self.log_prior_ + evidence) @ self.confusion_

    def telling_words(self, label: int) -> list[tuple[str, float]]:
        """The words with the highest ratio of P(word | label) to P(word), among those in several texts."""
        is_word = np.array([not word.endswith(PIECE_MARK) for word in self.vocabulary_], bool)
        common = np.flatnonzero(is_word & (self.texts_using_ > TELLING_LEAST_TEXTS - 0.5))
        best = common[np.argsort(-self.log_ratios_[common, label], kind="stable")[:TELLING_WORDS]]
        words = [self.vocabulary_[word] for word in best]
        return list(zip(words, np.exp(self.log_ratios_[best, label]).tolist()))


def _whole_groups(groups: np.ndarray, chunks: int) -> list[np.ndarray]:
    """The rows in about that many chunks of like size, with no group divided."""
    order = np.argsort(groups, kind="stable")
    ordered = groups[order]
    return np.split(order, np.unique(np.searchsorted(ordered, ordered[:: max(len(order) // chunks, 1)]))[1:])


def _size(counts: np.ndarray, threshold: int) -> int:
    """The vocabulary is sorted by frequency, so the words that are used often enough come first."""
    return int((counts.sum(axis=1) > threshold - 0.5).sum())


def _prior(counts: np.ndarray, threshold: int, smoothing: float) -> np.ndarray:
    """Prior counts in proportion to each word's frequency, so that a rare label does not attract all rare words."""
    size = _size(counts, threshold)
    return smoothing * size * shares(counts[:size].sum(axis=1))


class _Cells(NamedTuple):
    """A cell is a word within a group of near copies: what must be taken from the counts to hold the group out."""

    group: np.ndarray  # numbered from 0
    word: np.ndarray
    counts: np.ndarray  # (cells, labels)
    of_texts: csr_array  # (texts, cells)

    @classmethod
    def of(cls, words: csr_array, posterior: np.ndarray, groups: np.ndarray) -> Self:
        """From the rows of whole groups."""
        width = max(words.shape[1], 1)
        cell, keys = pd.factorize(np.repeat(pd.factorize(groups)[0], np.diff(words.indptr)) * width + words.indices)
        of_texts = csr_array((words.data, cell, words.indptr), (len(groups), len(keys)))
        return cls(keys // width, keys % width, of_texts.T @ posterior, of_texts)

    def of_rows(self, rows: np.ndarray) -> Self:
        """For the evidence of these texts only."""
        return self._replace(of_texts=self.of_texts[rows])


def _held_out(cells: _Cells, counts: np.ndarray, threshold: int, smoothing: float) -> np.ndarray:
    """(texts, labels): each text's evidence, as the texts outside its group give it."""
    prior = _prior(counts, threshold, smoothing)
    kept = np.flatnonzero(cells.word < len(prior))
    group, word, own = cells.group[kept], cells.word[kept], cells.counts[kept]
    others = np.maximum(counts[word] - own, 0)
    by_group = csr_array((np.ones(len(kept)), group, np.arange(len(kept) + 1)), (len(kept), group.max(initial=0) + 1)).T
    totals = counts[: len(prior)].sum(axis=0) - by_group @ own + prior.sum()
    # The word's share of the prior was counted with this group in it too.
    left = others.sum(axis=1)
    own_prior = prior[word] * (left + 1e-9) / (left + own.sum(axis=1) + 1e-9)
    logs = np.zeros(cells.counts.shape)
    logs[kept] = (
        np.log((others + own_prior[:, None]) / np.maximum(totals[group], 1e-9)) * (left > threshold - 0.5)[:, None]
    )
    return cells.of_texts @ logs
