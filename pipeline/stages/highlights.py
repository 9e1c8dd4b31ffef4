"""How much people disagree, and the items that a reader should see: the most contested, and each cluster's typical."""

import numpy as np
import pandas as pd

from pipeline.counts import count_votes, shares
from pipeline.evaluation.agreement import Figure, measure_agreement, textbook_alpha
from pipeline.evaluation.metrics import total_variation
from pipeline.evaluation.population import Population
from pipeline.evaluation.responses import answers_of
from pipeline.evaluation.unclear import unclear_share
from pipeline.scale import is_ordinal, scale_of
from pipeline.tables import Tables, labels_of, matrix, rows_for

MOST_CONTESTED = 1000
EXAMPLES_PER_CLUSTER = 2


def contested(
    distributions: pd.DataFrame, texts: pd.DataFrame, votes: pd.DataFrame, labels: pd.DataFrame, seed: int
) -> Tables:
    counts = count_votes(votes, len(texts), len(labels))
    answers = answers_of(votes, labels, len(texts), scale_of(labels, counts), seed)
    found = measure_agreement(answers, seed)
    per_item, unclear = np.full(len(texts), np.nan), Figure()
    if not np.isnan(found.disagreement.value):
        given = answers.dense()
        per_item, unclear = Population(given, answers.is_ordinal, seed).disagreement(), unclear_share(given, seed)
    released = {
        "alpha_nominal": textbook_alpha(answers, "nominal"),
        "alpha_ordinal": np.nan if np.isnan(answers.points).all() else textbook_alpha(answers, "ordinal"),
        "ordinal": is_ordinal(labels, counts),
    }
    table = texts.join(distributions.filter(regex="^(votes$|p_)")).assign(disagreement=per_item).query("votes > 0")
    estimate = matrix(table, "p_")
    # Among items with like votes, the estimate, which may know the text, decides.
    order = np.lexsort(((estimate**2).sum(axis=1), -table["disagreement"].round(9)))
    return {
        "agreement": pd.DataFrame([released | found.row()]),
        "disagreement": pd.DataFrame([found.disagreement.named("disagreement") | unclear.named("unclear_share")]),
        "contested": table.iloc[order[:MOST_CONTESTED]],
        "label_mix": pd.DataFrame({"label": labels_of(table, "p_"), "share": estimate.mean(axis=0)}),
    }


def cluster_examples(
    counts: pd.DataFrame, texts: pd.DataFrame, refined: pd.DataFrame, profiles: pd.DataFrame, model: str
) -> Tables:
    distance = total_variation(shares(matrix(counts)), matrix(refined, "p_"))
    nearest = refined.iloc[np.argsort(distance, kind="stable")].groupby("cluster").head(EXAMPLES_PER_CLUSTER)
    examples = rows_for(texts, nearest["item_id"]).assign(cluster=nearest["cluster"].to_numpy())
    return {"cluster_profiles": profiles.assign(model=model), "cluster_examples": examples}
