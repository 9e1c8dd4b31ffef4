"""Train one predictor: on a split's train and dev parts to score it, or on every item to publish it."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pipeline.corpus import votes_on
from pipeline.errors import NotApplicable
from pipeline.predictors.base import Extras
from pipeline.predictors.model import Model, fit_model, make_predictor
from pipeline.stages.embeddings import encoder_of, vectors_for
from pipeline.store.digests import file_digest
from pipeline.store.stage import Saved, saved_files
from pipeline.tables import Tables, item_table, matrix


def test(
    examples: pd.DataFrame,
    predictor: str,
    embeddings: pd.DataFrame | None = None,
    votes: pd.DataFrame | None = None,
    **context: Any,
) -> Tables:
    tested, known = examples[examples["split"] == "test"], examples[examples["split"] != "test"]
    model = _fit(predictor, known, embeddings, votes, **context)
    predicted = model.predictor.predict_proba(tested["text"].tolist(), vectors_for(tested["text"], embeddings))
    return {
        "predictions": item_table(tested["item_id"], predicted, model.labels).assign(
            strategy="raw", trained_on=len(known)
        )
    }


def final(
    counts: pd.DataFrame,
    texts: pd.DataFrame,
    prediction: pd.DataFrame | None,
    predictor: str,
    embeddings: pd.DataFrame | None = None,
    votes: pd.DataFrame | None = None,
    **context: Any,
) -> dict[str, Saved]:
    examples = counts.assign(text=texts["text"], item=np.arange(len(counts)))
    examples = examples[(texts["text"] != "") & matrix(counts).any(axis=1)]
    if examples.empty:
        raise NotApplicable("the items have no text")
    model = _fit(predictor, examples, embeddings, votes, **context)
    if prediction is not None and len(own := prediction.query("predictor == @predictor and strategy == 'raw'")):
        model.scores["test"] = own.iloc[0][
            ["split", "kl_raw", "kl_raw_lo", "kl_raw_hi", "noise_floor", "test_items"]
        ].to_dict()
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        return {"model": saved_files(Path(folder), file_digest(Path(folder)))}


def _fit(
    predictor: str,
    examples: pd.DataFrame,
    embeddings: pd.DataFrame | None,
    votes: pd.DataFrame | None,
    labels: pd.DataFrame,
    encoder: pd.DataFrame | None = None,
    **settings: Any,
) -> Model:
    own_votes = None if votes is None else votes_on(votes, examples["item"].to_numpy())
    extras = Extras(embeddings=vectors_for(examples["text"], embeddings), votes=own_votes)
    unfitted = make_predictor(predictor, encoder=encoder_of(encoder), **settings)
    return fit_model(predictor, unfitted, examples["text"].tolist(), matrix(examples), labels, extras)
