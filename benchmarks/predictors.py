"""How well a trained model predicts the votes on texts that it has not seen, on the public data that has text."""

import numpy as np
import pandas as pd
from scipy.stats import gmean

import pipeline
from benchmarks.harness import public_workspace
from benchmarks.reproduction import WITH_TEXT
from pipeline.copies import copies_of
from pipeline.counts import shares
from pipeline.evaluation.metrics import kl
from pipeline.ingest.read import read_corpus

TEST_SHARE = 0.25


def table(*models: str) -> pd.DataFrame:
    """A row per model, after the constant's."""
    scores = pd.DataFrame({name: _test_kl(name, ("constant", *models)) for name in WITH_TEXT})
    scores["Share of the constant's, geometric mean"] = gmean(scores / scores.iloc[0], axis=1)
    return scores.rename(index="`{}`".format).reset_index(names="KL")


def _test_kl(name: str, models: tuple[str, ...]) -> dict[str, float]:
    """On the given test split, or else a random quarter. Near copies of test texts are not trained on."""
    corpus = read_corpus(public_workspace() / "data" / name)
    texts, tested = corpus.texts["text"], (corpus.items["split"] == "test").to_numpy()
    if not tested.any():
        tested = np.random.default_rng(0).permutation(len(texts)) < TEST_SHARE * len(texts)
    known = corpus.votes[(~tested & ~copies_of(tested, texts))[corpus.votes["item"]]]
    votes = pd.DataFrame(
        {
            "item_id": known["item"],
            "text": texts.to_numpy()[known["item"]],
            "label": np.array(corpus.label_names)[known["label"]],
            "count": known["count"],
        }
    )
    ordinal = corpus.labels["ordinal"].iloc[0]
    reading = {"labels": corpus.label_names, "ordinal": None if pd.isna(ordinal) else bool(ordinal)}
    raw = shares(corpus.counts()[tested])
    return {
        model: kl(raw, pipeline.train(votes, model, **reading).predict_proba(texts[tested])).mean() for model in models
    }
