"""How good the estimates, their intervals and the plan are, on public data with many votes per item."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.harness import local_copy, public_workspace
from pipeline.catalogue import DEFAULT_ENCODER, ESTIMATES, find
from pipeline.counts import count_votes, shares, softmax
from pipeline.estimates.base import Context
from pipeline.estimates.belief import Belief
from pipeline.estimates.posterior import Posterior
from pipeline.estimates.shrinkage import Shrinkage
from pipeline.evaluation.metrics import kl
from pipeline.ingest.read import read_corpus
from pipeline.planning.allocation import expected_gain, planned_votes
from pipeline.planning.value import error_and_gain
from pipeline.scale import is_ordinal
from pipeline.simulate import simulate
from pipeline.tables import matrix

DEEP = ("facebook", "weather", "vader", "cifar10h")
JOBS = ("jobQ1BOTH", "jobQ2BOTH", "jobQ3BOTH")


def available(names: tuple[str, ...]) -> Iterator[str]:
    """cifar10h cannot be fetched; it is read from PLDL_PUBLIC_DATA."""
    return (name for name in names if name != "cifar10h" or local_copy())


@cache
def load(name: str) -> tuple[np.ndarray, Context]:
    if name == "cifar10h":
        return np.load(local_copy() / "cifar10h/cifar10h-counts.npy").astype(float), Context()
    corpus = read_corpus(public_workspace() / "data" / name)
    ordinal = is_ordinal(corpus.labels, corpus.counts())
    return corpus.counts(), Context.of(ordinal, corpus.votes, corpus.texts["text"], None, DEFAULT_ENCODER).embedded()


def answers_per_item(name: str) -> int:
    """The median number of people who answered an item."""
    counts, context = load(name)
    answers = counts.sum(axis=1) if context.votes is None else context.votes.groupby("item")["annotator"].nunique()
    return int(np.median(answers))


def show(name: str, votes: int) -> tuple[np.ndarray, np.ndarray, Context]:
    """So many random answers per item, the other votes, and a context without those. More answers extend fewer."""
    (counts, context), rng = load(name), np.random.default_rng(1)
    if context.votes is None:
        shown = np.zeros(counts.shape)
        for _ in range(votes):
            shown += rng.multinomial(1, shares(counts - shown)) * (counts > shown)
        return shown, counts - shown, context
    answers = context.votes[["item", "annotator"]].drop_duplicates().sample(frac=1, random_state=1)
    kept = context.votes.merge(answers.groupby("item").head(votes))
    shown = count_votes(kept, *counts.shape)
    return shown, counts - shown, context._replace(votes=kept)


def estimate_quality() -> pd.DataFrame:
    rows = []
    for votes in (3, 5, 10):
        for name in available(DEEP + JOBS):
            if answers_per_item(name) <= votes:  # none would be left to score on
                continue
            shown, hidden, context = show(name, votes)
            row = {"Votes shown": votes, "Data": name}
            for method in ("finite", "shrinkage", "neighborhood", "text-clusters", "auto"):
                applies = method != "text-clusters" or context.texts is not None
                model = find(ESTIMATES, method).taking(restarts=10)
                row[method] = kl(shares(hidden), model.fit_transform(shown, context)).mean() if applies else ""
            rows.append(
                row | {"auto / shrinkage": row["auto"] / row["shrinkage"], "F / auto": row["finite"] / row["auto"]}
            )
        tried = pd.DataFrame(rows).query("`Votes shown` == @votes")
        means = {column: gmean(tried[column].astype(float)) for column in ("auto / shrinkage", "F / auto")}
        rows.append(
            dict.fromkeys(rows[0], "")
            | {"Votes shown": votes, "Data": f"**geometric mean of all {len(tried)}**"}
            | means
        )
    return pd.DataFrame(rows)


def votes_worth() -> pd.DataFrame:
    """How many votes shrinkage needs to match the posterior with five, scored on votes that neither saw.

    Shrinkage gets up to fourteen, or as many as leave a third of an item's answers to score on.
    """
    rows = []
    for name in available(DEEP + JOBS):
        sizes = range(5, min(14, round(answers_per_item(name) * 2 / 3)) + 1)
        (shown, _, context), rest = show(name, 5), show(name, sizes[-1])[1]
        scored, smoothed = rest.any(axis=1), (Shrinkage().fit_transform(show(name, size)[0]) for size in sizes)
        ours, *theirs = (
            kl(shares(rest), each)[scored].mean() for each in (Posterior().fit_transform(shown, context), *smoothed)
        )
        worth = f"{np.interp(-ours, np.negative(theirs), sizes):.1f}" if ours > theirs[-1] else f"over {sizes[-1]}"
        rows.append(
            {
                "Data": name,
                "Answers per item": answers_per_item(name),
                "Smoothed votes that five of ours are worth": worth,
            }
        )
    return pd.DataFrame(rows)


def coverage() -> pd.DataFrame:
    """Of true probabilities by the 90% intervals, with five votes on each of 2,000 items."""
    rng, items = np.random.default_rng(5), 2000
    truths = {
        "Dirichlet": rng.dirichlet(np.full(5, 0.5), items),
        "Logistic-normal (not the model's family)": softmax(rng.normal(0, 1.5, (items, 5))),
        "Bell curves on a scale (not the model's family)": softmax(
            -((np.arange(7) - rng.uniform(0, 6, (items, 1))) ** 2) / 4
        ),
    }
    cases = {name: (rng.multinomial(5, truth).astype(float), Context(), truth) for name, truth in truths.items()}
    for name, share in {"Simulator, with text and annotators": 0.0, "The same, with 5% random clickers": 0.05}.items():
        corpus = read_corpus((crowd := simulate(items, random_share=share, seed=5)).votes)
        context = Context.of(False, corpus.votes, corpus.texts["text"], None, DEFAULT_ENCODER)
        cases[name] = corpus.counts(), context, matrix(crowd.truth, "p_")
    rows = []
    for name, (counts, context, truth) in cases.items():
        (model := Posterior()).fit_transform(counts, context)
        low, high = model.interval()
        rows.append({"Crowd": name, "Covered": ((low <= truth) & (truth <= high)).mean()})
    return pd.DataFrame(rows)


def predictive_intervals() -> pd.DataFrame:
    """Counts are whole numbers, so an interval with its ends included covers more than its level.

    The exact figure counts a vote total on an end in proportion.
    """
    rows, rng = [], np.random.default_rng(3)
    for name in available(("facebook", "cifar10h")):
        shown, hidden, context = show(name, 5)
        model, kept = Posterior().fit(shown, context), rng.permutation(len(shown))[:2000]
        belief = model.prior_.belief(shown[kept], None if model.predicted_ is None else model.predicted_[kept])
        imagined = rng.multinomial(hidden[kept].sum(axis=1).astype(int)[:, None], belief.draws(rng, 1000))
        below, through = (test(imagined, hidden[kept, None]).mean(axis=1) for test in (np.less, np.less_equal))
        inside = (np.minimum(through + 1e-9, 0.95) - np.maximum(below, 0.05)).clip(0) / (through + 1e-9 - below)
        rows.append({"Data": name, "Ends included": (inside > 0).mean(), "Exact": inside.mean()})
    return pd.DataFrame(rows)


def votes_knowing_truth(model: Posterior, truth: np.ndarray, rng: np.random.Generator) -> float:
    """Votes per item that match ten each, when shared out in advance by someone who knows every distribution."""
    sizes, items, repeats = np.array([2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 32, 40, 50]), 400, 100
    rows = rng.permutation(len(truth))[:items].repeat(repeats)
    predicted = None if model.predicted_ is None else model.predicted_[rows]

    def error(size: int) -> np.ndarray:
        estimate = model.summarise(Belief.mean, rng.multinomial(size, truth[rows]).astype(float), predicted)
        return kl(truth[rows], estimate).reshape(items, repeats).mean(axis=1)

    # Choosing and scoring on the same draws would reward their luck.
    choosing, scoring = (np.array([error(size) for size in sizes]) for _ in range(2))
    chosen = (choosing + np.geomspace(0.0005, 0.05, 80)[:, None, None] * sizes[:, None]).argmin(axis=1)
    errors = scoring[chosen, np.arange(items)].mean(axis=1)
    return np.interp(scoring[sizes == 10].mean(), errors, sizes[chosen].mean(axis=1))


def plan_replay() -> pd.DataFrame:
    """Start at two votes per item, and buy half a vote per item in each round, drawn from the item's real votes."""
    rows = []
    for name in available(("facebook", "vader", "cifar10h")):
        (counts, context), rng = load(name), np.random.default_rng(4)
        truth, context = shares(counts), context._replace(votes=None)
        even = np.mean(
            [kl(truth, Posterior().fit_transform(rng.multinomial(10, truth), context)).mean() for _ in range(3)]
        )
        votes, spent, errors = rng.multinomial(2, truth).astype(float), [], []
        while not errors or errors[-1] > even:
            errors.append(kl(truth, (model := Posterior()).fit_transform(votes, context)).mean())
            spent.append(votes.sum() / len(votes))
            value = model.summarise(error_and_gain, votes, model.predicted_)
            votes = votes + rng.multinomial(planned_votes(*value.T, len(votes) // 2), truth)
        needed = np.interp(even, errors[:-3:-1], spent[:-3:-1])
        rows.append(
            {
                "Data": name,
                "KL at 10 each": even,
                "Planned votes per item": f"{needed:.1f}",
                "Saved": f"{1 - needed / 10:.0%}",
                "Saved if the truth were known": f"{1 - votes_knowing_truth(model, truth, rng) / 10:.0%}",
            }
        )
    return pd.DataFrame(rows)


def plan_promise() -> pd.DataFrame:
    """The cut in KL that a plan for one more vote per item promises, and what it gives.

    An item's truth is the shares of all its real votes, and votes are drawn from those with replacement.
    """
    rows = []
    for name in available(DEEP + JOBS):
        (counts, context), rng = load(name), np.random.default_rng(6)
        truth, context = shares(counts), context._replace(votes=None)
        for start in (2, 5):
            votes = rng.multinomial(start, truth).astype(float)
            now = kl(truth, (model := Posterior()).fit_transform(votes, context)).mean()
            error, gain = model.summarise(error_and_gain, votes, model.predicted_).T
            row: dict[str, object] = {"Data": name, "Votes at the start": start}
            for way, bought in {
                "Plan": planned_votes(error, gain, len(votes)),
                "Even": np.ones(len(votes), int),
            }.items():
                after = kl(truth, Posterior().fit_transform(votes + rng.multinomial(bought, truth), context)).mean()
                row[f"{way}, promised"] = f"{expected_gain(error, gain, bought).sum() / error.sum():.0%}"
                row[f"{way}, real"] = f"{1 - after / now:.0%}"
            rows.append(row)
    return pd.DataFrame(rows)
