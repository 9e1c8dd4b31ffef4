"""The worker models' stages."""

import numpy as np
import pandas as pd

from pipeline.catalogue import WORKER_MODELS, find
from pipeline.counts import count_votes
from pipeline.errors import NotApplicable
from pipeline.evaluation.metrics import log_loss
from pipeline.scale import is_ordinal
from pipeline.tables import Tables, label_columns, label_table
from pipeline.workers.ballots import Ballots
from pipeline.workers.groups import compare_groups
from pipeline.workers.profiles import named, profiles

LEAST_PROBABILITY = 1e-6  # keeps one confident miss from making the log loss infinite


def _ballots(
    votes: pd.DataFrame, items: pd.DataFrame, labels: pd.DataFrame, controls: pd.DataFrame, use_gold: bool
) -> Ballots:
    _require_annotators(votes)
    return Ballots(votes, len(items), len(labels), items["gold"].to_numpy() if use_gold else None, controls)


def _require_annotators(votes: pd.DataFrame) -> None:
    if (votes["annotator"] < 0).all():
        raise NotApplicable("the votes have no annotator ids")


def compare(model: str, seed: int, texts: pd.DataFrame | None = None, **corpus: pd.DataFrame) -> Tables:
    """Fit one model without the items' gold labels, and score it on them."""
    ballots, names = _ballots(**corpus, use_gold=False), corpus["labels"]["label"].tolist()
    fitted = find(WORKER_MODELS, model)(seed=seed).fit(ballots, None if texts is None else texts["text"].tolist())
    gold = corpus["items"]["gold"].to_numpy()
    rows = np.flatnonzero((gold >= 0) & ballots.voted)
    posterior = np.maximum(fitted.posterior_[rows], LEAST_PROBABILITY)
    row = {
        "model": model,
        "gold_items": len(rows),
        "accuracy": pd.Series(posterior.argmax(axis=1) == gold[rows]).mean(),
        "log_loss": pd.Series(log_loss(np.eye(len(names))[gold[rows]], posterior)).mean(),
        "bound": fitted.bounds_[-1] if fitted.bounds_ else np.nan,
        "steps": len(fitted.bounds_),
        "converged": fitted.converged_,
    }
    steps = pd.DataFrame({"step": np.arange(len(fitted.bounds_)) + 1, "bound": np.array(fitted.bounds_)})
    tables = {"worker_models": pd.DataFrame([row]), "convergence": steps.assign(model=model).astype({"model": "str"})}
    if words := getattr(fitted, "words_", None):
        telling = [(name, *each) for index, name in enumerate(names) for each in words.telling_words(index)]
        tables["telling_words"] = pd.DataFrame(telling, columns=["label", "word", "ratio"])
    return tables


def labels(method: str, use_gold: bool, seed: int, texts: pd.DataFrame, **corpus: pd.DataFrame) -> Tables:
    model = find(WORKER_MODELS, method)(seed=seed).fit(_ballots(**corpus, use_gold=use_gold), texts["text"].tolist())
    return {"labels": label_table(texts["item_id"], model.posterior_, corpus["labels"]["label"].tolist())}


def annotators(use_gold: bool, seed: int, **corpus: pd.DataFrame) -> Tables:
    ballots, names = _ballots(**corpus, use_gold=use_gold), corpus["labels"]["label"].tolist()
    found = profiles(
        ballots, names, is_ordinal(corpus["labels"], count_votes(corpus["votes"], ballots.items, len(names))), seed
    )
    communities = [
        label_columns(found.matrices[community], names).assign(
            community=community, annotators=len(members), votes=members["votes"].sum(), true_label=names
        )
        for community, members in found.table.groupby("community")
    ]
    return {"profiles": found.table, "twins": found.twins, "communities": pd.concat(communities)}


def name_annotators(roster: pd.DataFrame, profiles: pd.DataFrame, twins: pd.DataFrame) -> Tables:
    table = named(profiles, twins, roster["annotator_id"])
    busiest = table.drop(columns="confusion", errors="ignore").sort_values("votes", ascending=False, kind="stable")
    return {"annotators": table, "uninformative": busiest.query("uninformative"), "copies": busiest.query("copies")}


def groups(votes: pd.DataFrame, items: pd.DataFrame, labels: pd.DataFrame, groups: pd.DataFrame) -> Tables:
    _require_annotators(votes)
    if groups.empty:
        raise NotApplicable("no annotator groups of sufficient size are given")
    by_label, by_item = compare_groups(groups, votes, items["item_id"], labels["label"].tolist())
    return {"groups": by_label, "group_items": by_item}
