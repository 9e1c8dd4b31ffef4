"""What the labelling plan is made from."""

import numpy as np
import pandas as pd

from pipeline.estimates import spread
from pipeline.estimates.posterior import Posterior
from pipeline.planning.plan import outlook, plan_table
from pipeline.planning.value import CURVE_VOTES, error_and_gain, error_curve
from pipeline.stages.estimates import context_of
from pipeline.tables import Tables, matrix

SUGGESTED_ITEMS = 200


def value(counts: pd.DataFrame, corpus: Tables, seed: int) -> Tables:
    votes = matrix(counts)
    table = counts[["item_id"]].assign(
        votes=votes.sum(axis=1).astype(np.int64), expected_kl=np.nan, next_vote_gain=np.nan
    )
    curve = pd.DataFrame({"votes_per_item": CURVE_VOTES, "expected_kl": np.nan})
    if spread.is_known(votes):
        model = Posterior(seed).fit(votes, context_of(votes, **corpus))
        table[["expected_kl", "next_vote_gain"]] = model.summarise(error_and_gain, votes, model.predicted_)
        curve = error_curve(model, votes, seed)
    # For the report: a plan for as many votes as there are items.
    plan = plan_table(table, corpus["texts"], len(table))
    return {
        "vote_value": table,
        "error_curve": curve,
        "next_votes": plan[:SUGGESTED_ITEMS],
        "outlook": pd.DataFrame([outlook(table, plan)]),
    }
