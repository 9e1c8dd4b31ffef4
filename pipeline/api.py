"""The commands that need no workspace, as functions.

`votes` is a DataFrame with a row per vote (`item_id, label`, and optionally `annotator_id, text`), a file, a list of
files, or a dataset's folder. `options` say how to read it; `pipeline.keywords.Reading` lists them. Bad input, and a
setting that the chosen model does not take, raise `pipeline.PldlError`.
"""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from pipeline.catalogue import (
    DEFAULT_ENCODER,
    ESTIMATES,
    ESTIMATES_WITH_TEXT,
    NO_ENCODER,
    WORKER_MODELS,
    build,
    find,
    not_taken,
)
from pipeline.corpus import votes_on
from pipeline.errors import PldlError
from pipeline.ingest.read import Votes, read_corpus
from pipeline.keywords import SEEDS, TIMES, Reading, check_whole
from pipeline.runtime import log
from pipeline.scale import is_ordinal, scale_of
from pipeline.tables import label_table

if TYPE_CHECKING:
    from pipeline.predictors.model import Model


def inspect(votes: Votes, **options: Unpack[Reading]) -> dict[str, Any]:
    """Show what is read from the votes, and what is left out.

    Parameters
    ----------
    votes : a DataFrame with a row per vote, a file, a list of files, or a dataset's folder.
    options : how to read them, as in `dataset.toml`, such as `label="sentiment"`.

    Returns
    -------
    The numbers of items, annotators and votes, the votes per label and per item, the skipped rows by reason, each
    file's format, and under `scale` whether the labels are a scale and why: what `pldl inspect --json` prints.
    """
    corpus = read_corpus(votes, **options)
    counts = corpus.counts().astype(np.int64)
    per_item = counts.sum(axis=1)
    voted, scale = per_item[per_item > 0], scale_of(corpus.labels, counts)
    return {
        "items": len(voted),
        "annotators": len(corpus.annotators),
        "votes": int(voted.sum()),
        "labels": dict(zip(corpus.label_names, counts.sum(axis=0).tolist())),
        "scale": {
            "level": scale.level,
            "reason": scale.reason,
            "off_scale": [] if scale.level == "nominal" else corpus.labels["label"][np.isnan(scale.points)].tolist(),
        },
        "skipped": corpus.skipped,
        "votes_per_item": {"min": int(voted.min()), "median": float(np.median(voted)), "max": int(voted.max())},
        "items_with_text": int((corpus.texts["text"] != "").sum()),
        "items_without_votes": len(per_item) - len(voted),
        "files": corpus.files,
        "notes": corpus.notes,
    }


def agreement(votes: Votes, seed: int = 0, **options: Unpack[Reading]) -> dict[str, Any]:
    """Measure how much the annotators disagree.

    Parameters
    ----------
    votes : a DataFrame with a row per vote, a file, a list of files, or a dataset's folder.
    seed : seeds the model that is needed where contested items got more votes, and the choice among repeated answers.
    options : how to read the votes, as in `dataset.toml`, such as `ordinal=True`.

    Returns
    -------
    What `pldl agreement --json` prints. `disagreement` is how often two people's answers to an item differ, and `alpha`
    is Krippendorff's, at the `level` "nominal", "ordinal", "interval" or "set". Each has a 95% interval from `_lo` to
    `_hi`. A figure that the votes cannot tell is None, and `cannot_tell` says why.
    """
    from pipeline.evaluation.agreement import measure_agreement
    from pipeline.evaluation.responses import answers_of

    check_whole(SEEDS, seed=seed)
    corpus = read_corpus(votes, **options)
    corpus.warn()
    answers = answers_of(corpus.votes, corpus.labels, len(corpus.items), scale_of(corpus.labels, corpus.counts()), seed)
    return {name: None if pd.isna(value) else value for name, value in measure_agreement(answers, seed).row().items()}


def aggregate(votes: Votes, method: str = "auto", seed: int = 0, **options: Unpack[Reading]) -> pd.DataFrame:
    """Infer one true label per item, allowing for each annotator's errors. Gold labels, where given, are used.

    Parameters
    ----------
    votes : a DataFrame with a row per vote, a file, a list of files, or a dataset's folder.
    method : "auto", "majority", or another of `pipeline.catalogue.WORKER_MODELS`, which need annotator ids.
    seed : seeds the restarts.
    options : how to read the votes, as in `dataset.toml`.

    Returns
    -------
    A row per item: `item_id`, the likeliest `label`, and `p_<label>`, the probability that each is the true one.
    """
    from pipeline.workers.ballots import Ballots

    check_whole(SEEDS, seed=seed)
    model = find(WORKER_MODELS, method)(seed=seed)
    corpus = read_corpus(votes, **options)
    corpus.check_and_warn()
    if corpus.annotators.empty and method not in ("auto", "majority"):
        raise PldlError(f"{corpus.files[0]['file']}: {method} needs annotator ids; set --annotator, or use majority")
    gold = corpus.items["gold"].to_numpy()
    model.fit(
        Ballots(corpus.votes, len(gold), len(corpus.labels), gold, corpus.controls), corpus.texts["text"].tolist()
    )
    return label_table(corpus.items["item_id"], model.posterior_, corpus.label_names)


def train(
    votes: Votes,
    model: str = "auto",
    *,
    encoder: str | None = None,
    transformer: str | None = None,
    epochs: int | None = None,
    vectors: str | Path | None = None,
    seed: int = 0,
    **options: Unpack[Reading],
) -> "Model":
    """Train a predictor from text to the population's distribution, on every item that has both text and votes.

    Parameters
    ----------
    votes : a DataFrame with a row per vote, a file, a list of files, or a dataset's folder.
    model : "auto", "ngram", "encoder", "words", "finetune", "cnn", "lstm" or "constant".
    encoder : for auto, encoder and finetune: an ONNX sentence encoder, as a Hugging Face name or a folder, or "none".
    transformer : for finetune: the Hugging Face name or the folder to start from.
    epochs : for cnn and lstm: the most that are tried; by default 25.
    vectors : for cnn and lstm: a GloVe text file to start the word vectors from.
    seed : seeds the folds and the training.
    options : how to read the votes, as in `dataset.toml`, such as `text="tweet"`.

    Returns
    -------
    A model, with `.labels`, `.scores`, `.predict_proba(texts)` and `.save(folder)`.
    """
    from pipeline.predictors.base import Extras
    from pipeline.predictors.model import fit_model, make_predictor

    check_whole(SEEDS, seed=seed)
    check_whole(TIMES, epochs=epochs)
    predictor = make_predictor(
        model, seed or 0, encoder=encoder, transformer=transformer, epochs=epochs, vectors=vectors
    )
    corpus = read_corpus(votes, **options)
    corpus.check_and_warn()
    counts = corpus.counts()
    rows = np.flatnonzero((corpus.texts["text"] != "") & counts.any(axis=1))
    if not len(rows):
        raise PldlError(f"{corpus.files[0]['file']}: no item has both votes and text; set --text")
    if tested := (corpus.items["split"].iloc[rows] == "test").sum():
        log.warning(f"note: the items marked as test ({tested:,}) are trained on too; to test on them, leave them out")
    texts, extras = corpus.texts["text"].iloc[rows].tolist(), Extras(votes=votes_on(corpus.votes, rows))
    return fit_model(model, predictor, texts, counts[rows], corpus.labels, extras)


def predict(
    model: "Model | str | Path",
    texts: pd.DataFrame | str | Path,
    triage: str | None = None,
    *,
    item: str | None = None,
    text: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Predict the population's distribution for each text. A warning is logged if the model was trained on any.

    Parameters
    ----------
    model : what `train` returned, or the folder that it was saved in.
    texts : a DataFrame, or the path of a file, with a `text` column and optionally `item_id`.
    triage : a label; the rows are then sorted by its probability, and get a `rank`.
    item, text : the columns of ids and texts, where they have other names.
    encoding : for a file that is not UTF-8, UTF-16 or Windows-1252.

    Returns
    -------
    A row per text: `item_id`, and `p_<label>`, the share of people who would choose each label.
    """
    return pd.concat(predict_batches(model, texts, triage, item=item, text=text, encoding=encoding), ignore_index=True)


def predict_batches(
    model: "Model | str | Path",
    texts: pd.DataFrame | str | Path,
    triage: str | None = None,
    *,
    item: str | None = None,
    text: str | None = None,
    encoding: str | None = None,
) -> Iterator[pd.DataFrame]:
    """`predict`, with the same parameters, one DataFrame at a time: for a file that is larger than memory."""
    from pipeline.ingest.texts import text_batches
    from pipeline.predictors.model import Model
    from pipeline.predictors.serve import predictions

    if not isinstance(texts, pd.DataFrame | str | PathLike):
        raise PldlError(
            f"texts: expected a DataFrame or a path, found {type(texts).__name__}; for a list, use model.predict_proba"
        )
    loaded = model if isinstance(model, Model) else Model.load(model)
    return predictions(loaded, text_batches(texts, item, text, encoding), triage)


def estimate(
    votes: Votes,
    method: str = "auto",
    engine: str = "fast",
    restarts: int | None = None,
    full: bool = False,
    encoder: str | None = None,
    seed: int = 0,
    **options: Unpack[Reading],
) -> pd.DataFrame:
    """Estimate how the whole population would label each item.

    Parameters
    ----------
    votes : a DataFrame with a row per vote, a file, a list of files, or a dataset's folder.
    method : "auto", or another of `pipeline.catalogue.ESTIMATES`. `CLUSTERINGS` lists those from Liu et al. 2019.
    engine : for the clusterings: "fast", or "library" for bnpy, gensim and scikit-learn.
    restarts : for the clusterings: seeded starts for each number of clusters; by default 100.
    full : for the clusterings: run the whole search even on large data.
    encoder : for the methods that read text: an ONNX sentence encoder, as a Hugging Face name or a folder, or "none".
    seed : seeds every restart and resampling.
    options : how to read the votes, as in `dataset.toml`.

    Returns
    -------
    A row per item: `item_id`, its number of `votes`, and `p_<label>`, the share of people who would choose each label.
    Where the method has them, `lo_<label>` and `hi_<label>` are the ends of that share's 90% interval.
    """
    from pipeline.estimates.base import Context
    from pipeline.estimates.table import distribution_table

    check_whole(SEEDS, seed=seed)
    check_whole(TIMES, restarts=restarts)
    search = {"engine": None if engine == "fast" else engine, "restarts": restarts, "full": full or None}
    model = build(ESTIMATES, method, "method", {"seed": seed}, search)
    if encoder not in (None, NO_ENCODER) and method not in ESTIMATES_WITH_TEXT:
        raise not_taken("method", method, ["encoder"])
    corpus = read_corpus(votes, **options)
    corpus.check_and_warn()
    counts, texts = corpus.counts(), corpus.texts["text"]
    context = Context.of(is_ordinal(corpus.labels, counts), corpus.votes, texts, None, encoder or DEFAULT_ENCODER)
    return distribution_table(model, corpus.items["item_id"], counts, corpus.label_names, context)
