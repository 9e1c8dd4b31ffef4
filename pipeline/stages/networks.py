"""Train one of the paper's networks on each training target of a split: like its rivals, on train and dev."""

import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pipeline.catalogue import NETWORKS, VOTE_TARGETS, find
from pipeline.predictors.base import Extras
from pipeline.predictors.model import Model
from pipeline.predictors.seen import Seen
from pipeline.runtime import log, process_map
from pipeline.splits import unit_hash
from pipeline.store.stage import Saved, saved_files
from pipeline.tables import item_table, labels_of
from pipeline.targets import target_matrix

MOST_WORDS_TRAINED = 80_000
LEAST_WORDS_PER_ITEM = 20  # short texts cost about this much all the same
MOST_WORDS_PER_ITEM = 1000


def train(
    examples: pd.DataFrame,
    refined: Mapping[str, pd.DataFrame],
    network: str,
    strategies: list[str],
    vectors: str,
    full: bool,
    **training: Any,
) -> dict[str, Any]:
    strategies = [name for name in strategies if name in refined or name in VOTE_TARGETS]
    test, known = examples[examples["split"] == "test"], examples[examples["split"] != "test"]
    if not full:
        known = _affordable(known, network)
    settings = training | {"vectors": vectors or None} | ({"most_repeats": np.inf} if full else {})
    # Repeated labels take longest, so they start first.
    order = sorted(strategies, key=lambda strategy: strategy != "repeated")
    jobs = [(settings | {"repeated": name == "repeated"}, target_matrix(name, known, refined)) for name in order]
    work = partial(
        _train_one,
        network,
        labels_of(examples),
        known["text"].tolist(),
        (known["split"] == "dev").to_numpy(),
        test["text"].tolist(),
    )
    results = dict(zip(order, process_map(work, jobs, network)))
    predictions = [
        item_table(test["item_id"], results[name][0], labels_of(examples)).assign(
            strategy=name, vectors=Path(vectors).name or "random", trained_on=len(known)
        )
        for name in strategies
    ]
    return {"predictions": pd.concat(predictions)} | {name: results[name][1] for name in strategies}


def _affordable(known: pd.DataFrame, network: str) -> pd.DataFrame:
    """A stable sample of the items, small enough that sixteen networks train in minutes."""
    words = (known["text"].str.count(r"\s+") + 1).clip(LEAST_WORDS_PER_ITEM, MOST_WORDS_PER_ITEM)
    training_words = words[known["split"] == "train"].sum()
    if training_words <= MOST_WORDS_TRAINED:
        return known
    sample = known[unit_hash(known["item_id"], "sample") < MOST_WORDS_TRAINED / training_words]
    log.info(
        f"  {network}: large data, so it trains on {len(sample):,} of {len(known):,} items; "
        "[networks] full = true trains on all"
    )
    return sample


def _train_one(
    network: str,
    labels: list[str],
    texts: list[str],
    dev: np.ndarray,
    test_texts: list[str],
    job: tuple[dict, np.ndarray],
) -> tuple[np.ndarray, Saved]:
    settings, targets = job
    model = find(NETWORKS, network)(**settings).fit(texts, targets, Extras(dev))
    with tempfile.TemporaryDirectory() as folder:
        Model(network, model, labels, seen=Seen(texts)).save(folder)
        return model.predict_proba(test_texts), saved_files(Path(folder), model.digest())
