"""`words`: the community-words model with no votes, which predicts from words alone."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from pipeline.predictors.base import NO_EXTRAS, Extras, Predictor
from pipeline.texts import checked_texts
from pipeline.workers.ballots import Ballots
from pipeline.workers.community_words import CommunityWords
from pipeline.workers.words import WordModel

ARRAYS = ("log_ratios_", "log_prior_", "confusion_", "weight_", "usual_length_")


class Words(Predictor):
    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, texts: Sequence[str], counts: np.ndarray, extras: Extras = NO_EXTRAS) -> Self:
        texts, votes = checked_texts(texts), extras.votes
        if votes is None:
            item, label = np.nonzero(counts)
            votes = pd.DataFrame({"item": item, "annotator": -1, "label": label, "count": counts[item, label]})
        self.model_ = CommunityWords(seed=self.seed).fit(Ballots(votes, *counts.shape), texts).words_
        self.held_out_ = self.model_.population(self.model_.held_out_)
        return self

    def predict_proba(self, texts: Sequence[str], embeddings: np.ndarray | None = None) -> np.ndarray:
        return self.model_.population(self.model_.evidence(checked_texts(texts)))

    def save(self, folder: Path) -> None:
        (folder / "vocabulary.json").write_text(json.dumps(self.model_.vocabulary_))
        np.savez(folder / "words.npz", allow_pickle=False, **{name: getattr(self.model_, name) for name in ARRAYS})

    @classmethod
    def load(cls, folder: Path) -> Self:
        predictor = cls()
        predictor.model_ = WordModel()
        predictor.model_.vocabulary_ = json.loads((folder / "vocabulary.json").read_bytes())
        with np.load(folder / "words.npz") as arrays:
            for name in ARRAYS:
                setattr(predictor.model_, name, arrays[name])
        return predictor
