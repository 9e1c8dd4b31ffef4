"""How often the worker models find the true label, and whom the flags name, on public data with gold."""

import numpy as np
import pandas as pd

import pipeline
from benchmarks.harness import local_copy, public_workspace
from pipeline.catalogue import WORKER_MODELS, find
from pipeline.corpus import votes_on
from pipeline.ingest.read import read_corpus
from pipeline.predictors.base import Extras
from pipeline.predictors.words import Words
from pipeline.workers.ballots import Ballots

# As published by Li, Rubinstein and Cohn (2019).
EBCC = {
    "adult": 0.748,
    "bluebird": 0.861,
    "face": 0.635,
    "music": 0.787,
    "polarity": 0.915,
    "product": 0.935,
    "rte": 0.931,
    "weather": 0.883,
    "web": 0.769,
    "zencrowd": 0.912,
}
DRAWS = 10
CLICKERS = 10
FEWEST_GOLD = 20


def gold_set(name: str) -> tuple[pd.DataFrame, pd.Series]:
    if not local_copy():
        raise SystemExit("these sets cannot be fetched: name their folder in PLDL_PUBLIC_DATA")
    votes, truth = (pd.read_csv(local_copy() / "gold" / name / file, dtype=str) for file in ("label.csv", "truth.csv"))
    return votes, truth.set_index("item")["truth"]


def gold_sets() -> pd.DataFrame:
    def accuracy(name: str, method: str, most_votes: int | None) -> float:
        votes, gold = gold_set(name)
        if most_votes:
            votes = votes.sample(frac=1, random_state=0).groupby("item").head(most_votes)
        return (pipeline.aggregate(votes, method).set_index("item_id")["label"].reindex(gold.index) == gold).mean()

    rows = {"EBCC": EBCC}
    for most_votes, suffix in ((None, ""), (3, ", three votes")):
        for method in ("majority", "biased", "auto"):
            rows[f"`{method}`{suffix}"] = {name: accuracy(name, method, most_votes) for name in EBCC}
    table = pd.DataFrame(rows).T
    return table.assign(Mean=table.mean(axis=1)).reset_index(names="Method")


def flags() -> pd.DataFrame:
    """The flags are raised without gold, and then held against it."""
    rows = []
    for name in EBCC:
        votes, gold = gold_set(name)
        table = pipeline.annotators(votes).set_index("annotator_id")
        known = votes.assign(gold=votes["item"].map(gold)).dropna()
        kappa = known.groupby("worker").apply(_kappa).where(known.groupby("worker").size() >= FEWEST_GOLD)
        flagged, kappa = table["uninformative"], kappa.reindex(table.index)
        rows.append(
            {
                "Data": name,
                "Annotators": len(table),
                "Flagged": flagged.sum(),
                "Their highest kappa": kappa[flagged].max() if kappa[flagged].notna().any() else "",
                "Unflagged, with a kappa within 0.1 of zero": (kappa[~flagged].abs() < 0.1).sum(),
                "Named as copying": table["copies"].sum(),
            }
        )
    return pd.DataFrame(rows)


def _kappa(votes: pd.DataFrame) -> float:
    chance = (votes["label"].value_counts(normalize=True) * votes["gold"].value_counts(normalize=True)).sum()
    return ((votes["label"] == votes["gold"]).mean() - chance) / (1 - chance) if chance < 1 else np.nan


def popquorn() -> str:
    names = {"instance_id": "item_id", "user_id": "annotator_id", "offensiveness": "label"}
    votes = pd.read_csv(local_copy() / "popquorn/raw_data.csv", usecols=list(names)).rename(columns=names)
    real, rng, found, wrongly = pipeline.annotators(votes), np.random.default_rng(0), 0, 0
    for _ in range(DRAWS):
        clickers = rng.choice(votes["annotator_id"].unique(), CLICKERS, replace=False)
        clicks = votes["label"].mask(votes["annotator_id"].isin(clickers), rng.integers(1, 6, len(votes)))
        flagged = pipeline.annotators(votes.assign(label=clicks)).query("uninformative")["annotator_id"].astype(int)
        found, wrongly = found + flagged.isin(clickers).sum(), wrongly + (~flagged.isin(clickers)).sum()
    return (
        f"Of POPQUORN's {len(real)} annotators, {real['uninformative'].sum()} are flagged. With {CLICKERS} of them "
        f"replaced by simulated random clickers, {DRAWS} times over, {found} of the {CLICKERS * DRAWS} clickers are "
        f"flagged, and {wrongly} of the others."
    )


def weather() -> pd.DataFrame:
    corpus = read_corpus(public_workspace() / "data/weather")
    gold, texts = corpus.items["gold"].to_numpy(), corpus.texts["text"].tolist()

    def accuracies(votes: pd.DataFrame) -> pd.Series:
        ballots = Ballots(votes, len(gold), len(corpus.labels))
        found = {name: find(WORKER_MODELS, name)().fit(ballots, texts).posterior_ for name in WORKER_MODELS}
        return pd.Series({f"`{name}`": (each.argmax(axis=1) == gold)[gold >= 0].mean() for name, each in found.items()})

    draws = (corpus.votes.groupby("item").sample(3, random_state=seed).sort_index() for seed in range(DRAWS))
    rows = {f"3, mean of {DRAWS} draws": sum(map(accuracies, draws)) / DRAWS, "All 20": accuracies(corpus.votes)}
    return pd.DataFrame(rows).T.reset_index(names="Votes per tweet")


def words_alone() -> str:
    corpus = read_corpus(public_workspace() / "data/weather")
    gold, texts = corpus.items["gold"].to_numpy(), corpus.texts["text"]
    train = np.flatnonzero(gold < 0)
    model = Words().fit(texts[train].tolist(), corpus.counts()[train], Extras(votes=votes_on(corpus.votes, train)))
    right = (model.predict(texts[gold >= 0].tolist()) == gold[gold >= 0]).mean()
    return f"Trained on the {len(train)} tweets without gold, `words` gets {right:.3f} of the others right."
