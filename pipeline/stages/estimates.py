"""Estimate the distributions, and compare the estimates on held-out votes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pipeline.catalogue import ESTIMATES, find
from pipeline.errors import NotApplicable
from pipeline.estimates.base import Context
from pipeline.estimates.design import follows_the_votes
from pipeline.estimates.holdout import Holdout, hold_out
from pipeline.estimates.table import distribution_table
from pipeline.evaluation.verdict import verdict
from pipeline.scale import is_ordinal
from pipeline.stages.embeddings import encoder_of, vectors_for
from pipeline.tables import Tables, item_table, label_columns, labels_of, matrix

VERDICT_RESTART_SHARE = 10  # the verdict refits every clustering, with a tenth of the restarts


def context_of(
    counts: np.ndarray,
    labels: pd.DataFrame,
    votes: pd.DataFrame,
    texts: pd.DataFrame | None = None,
    embeddings: pd.DataFrame | None = None,
    encoder: pd.DataFrame | None = None,
    predicted: pd.DataFrame | None = None,
) -> Context:
    text = pd.Series([""]) if texts is None else texts["text"]
    context = Context.of(is_ordinal(labels, counts), votes, text, vectors_for(text, embeddings), encoder_of(encoder))
    return context._replace(predicted=None if predicted is None else matrix(predicted, "p_"))


def distributions(counts: pd.DataFrame, corpus: Tables, method: str, **settings: Any) -> Tables:
    model, votes = find(ESTIMATES, method).taking(**settings), matrix(counts)
    return {
        "distributions": distribution_table(
            model, counts["item_id"], votes, labels_of(counts), context_of(votes, **corpus)
        )
    }


def refine(counts: pd.DataFrame, items: pd.DataFrame, corpus: Tables, method: str, **settings: Any) -> Tables:
    """A training target for one split. The test items, whose targets only score, take no part in the fit."""
    votes, tested = matrix(counts), (counts["split"] == "test").to_numpy()
    rows, context = pd.Index(items["item_id"]).get_indexer(counts["item_id"]), context_of(votes[~tested], **corpus)
    model, refined = find(ESTIMATES, method).taking(**settings), np.empty(votes.shape)
    refined[~tested] = model.fit_transform(votes[~tested], context.rows(rows[~tested]))
    refined[tested] = model.transform(votes[tested], context.rows(rows[tested]))
    return {"refined": item_table(counts["item_id"], refined, labels_of(counts))}


def _holdout(counts: pd.DataFrame, corpus: Tables, seed: int) -> Holdout:
    """The same in every stage, since it depends on the votes and the seed alone."""
    votes = matrix(counts)
    context = context_of(votes, **corpus)
    if follows_the_votes(votes, context.votes):
        raise NotApplicable(
            "an item's number of votes depends on what they say, as when more are bought where people disagreed, "
            "and held-out votes then favour the wrong estimates"
        )
    trial = hold_out(votes, context, seed)
    if not trial.scored.any():
        raise NotApplicable("too few items have several votes to hold any out")
    return trial._replace(context=trial.context._replace(ordinal=is_ordinal(corpus["labels"], trial.shown)))


def trial(counts: pd.DataFrame, corpus: Tables, method: str, seed: int, restarts: int = 0, **settings: Any) -> Tables:
    held = _holdout(counts, corpus, seed)
    model = find(ESTIMATES, method).taking(seed=seed, restarts=max(1, restarts // VERDICT_RESTART_SHARE), **settings)
    return {"estimate": label_columns(model.fit_transform(held.shown, held.context), labels_of(counts))}


def compare(
    counts: pd.DataFrame, corpus: Tables, estimates: Mapping[str, pd.DataFrame], method: str, seed: int
) -> Tables:
    held, means = _holdout(counts, corpus, seed), {name: matrix(table, "p_") for name, table in estimates.items()}
    reference = method if method in means else "constant"
    return {"verdict": verdict(means, held.shown, held.hidden, reference, held.context.ordinal, seed)}
