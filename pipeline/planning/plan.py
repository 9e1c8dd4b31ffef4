"""The labelling plan: a table to upload, and what it is expected to achieve."""

import numpy as np
import pandas as pd

from pipeline.planning.allocation import even_gain, expected_gain, level, planned_votes

ADVICE = {
    "more items": "The predictor would gain more from new items than from more votes on the present ones.",
    "more votes": "The predictor would gain more from more votes on the present items than from new ones.",
    "unclear": "For the predictor, new items and more votes on the present ones are within noise of each other.",
    "untested": "Items have too few votes to tell whether the predictor would gain more from new items or votes.",
}
NO_PROMISE = "Too few items have several votes to tell where people disagree, or how much more votes would help."


def plan_table(value: pd.DataFrame, items: pd.DataFrame, budget: int) -> pd.DataFrame:
    """`item_id, new_votes, expected_gain` and any `text`, with the largest gain first.

    Where the gains are unknown, the plan evens out the items' votes.
    """
    error, gain = value["expected_kl"].to_numpy(), value["next_vote_gain"].to_numpy()
    votes = level(value["votes"].to_numpy(), budget) if np.isnan(error).any() else planned_votes(error, gain, budget)
    table = value[["item_id"]].assign(new_votes=votes, expected_gain=expected_gain(error, gain, votes))
    if (items["text"] != "").any():
        table["text"] = items["text"]
    return table[votes > 0].sort_values("expected_gain", ascending=False, kind="stable", ignore_index=True)


def outlook(value: pd.DataFrame, plan: pd.DataFrame) -> dict[str, float]:
    """The mean expected error now, after the plan, and after spreading its votes evenly; NaN if unknown."""
    error, gain, budget = value["expected_kl"].to_numpy(), value["next_vote_gain"].to_numpy(), plan["new_votes"].sum()
    planned = error.mean() - plan["expected_gain"].sum() / len(value)
    return {
        "budget": int(budget),
        "items": len(plan),
        "now": error.mean(),
        "planned": planned,
        "even": error.mean() - even_gain(error, gain, budget) / len(value),
    }


def describe(expected: dict[str, float], curve: pd.DataFrame, learning: pd.DataFrame | None) -> str:
    advice = [] if learning is None else [ADVICE[learning["advice"].iloc[0]]]
    if np.isnan(expected["now"]):
        return "\n".join(
            ["{budget:,} votes are spread evenly, on {items:,} items.".format(**expected), NO_PROMISE, *advice]
        )
    lines = [
        "{budget:,} votes on {items:,} items should lower the mean KL from the true distributions from {now:.4f} "
        "to {planned:.4f}; spread evenly, to {even:.4f}.".format(**expected),
        "Expected KL by votes per item:",
        *(f"{row.votes_per_item:>6}  {row.expected_kl:.4f}" for row in curve.itertuples()),
    ]
    return "\n".join(lines + advice)
