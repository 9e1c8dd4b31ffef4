"""How given groups of annotators label, and where they differ from everyone else.

Each table allows for all the comparisons in it: where no group differs, it reports one in under 5% of datasets.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import ndtri, stdtrit

from pipeline.counts import count_votes, shares

FALSE_ALARMS = 0.05
MOST_GROUPS = 30  # per attribute, the largest
DIVISIVE_ITEMS = 5


class Mean(NamedTuple):
    """Per label: the mean vote less its item's baseline, and that mean's variance due to annotators and to items."""

    value: np.ndarray
    by_people: np.ndarray
    by_items: np.ndarray
    freedom: int
    per_person: np.ndarray  # the variance of one annotator's mean
    effective_people: float  # fewer than their number where some cast most votes


def compare_groups(
    groups: pd.DataFrame, votes: pd.DataFrame, item_ids: pd.Series, labels: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Per group and label its share and its difference from the others; and the items on which it differs clearly.

    Groups may have seen different items, so a difference is taken on the items that both sides labelled.
    """
    tables, divisive, shape = [], [], (len(item_ids), len(labels))
    comparisons = sum(_distinct(len(_largest(values))) for _, values in groups.items()) * _distinct(len(labels))
    level = FALSE_ALARMS / comparisons
    for description, own, rest in _groups(groups, votes[votes["annotator"] >= 0]):
        own_counts, rest_counts = count_votes(own, *shape), count_votes(rest, *shape)
        share = _mean(own, np.zeros(shape))
        margin = stdtrit(share.freedom, 1 - FALSE_ALARMS / 2) * np.sqrt(share.by_people + share.by_items)
        columns = _with_interval("share", share.value, margin, 0)
        shared = np.minimum(own_counts.sum(axis=1), rest_counts.sum(axis=1)) > 0
        difference = margin = np.full(len(labels), np.nan)
        if shared.any():
            ours = _mean(own[shared[own["item"]]], shares(rest_counts))
            difference, margin = ours.value, _margin(ours, _mean(rest[shared[rest["item"]]], shares(own_counts)), level)
        columns |= _with_interval("difference", difference, margin, -1) | {"differs": np.abs(difference) > margin}
        sizes = {"votes": int(own_counts.sum()), "shared_items": int(shared.sum())}
        tables.append(pd.DataFrame(description | sizes | {"label": labels} | columns))
        items = _divisive(own_counts, rest_counts, item_ids, labels, level)
        divisive.append(items.assign(**description).drop(columns="annotators"))
    return pd.concat(tables, ignore_index=True), pd.concat(divisive, ignore_index=True)


def _distinct(sides: int) -> int:
    """Of two groups or two labels, the second repeats the first."""
    return 1 if sides == 2 else sides


def _largest(values: pd.Series) -> pd.Series:
    return values[values != ""].value_counts().sort_index().sort_values(ascending=False, kind="stable")[:MOST_GROUPS]


def _groups(groups: pd.DataFrame, votes: pd.DataFrame) -> Iterator[tuple[dict, pd.DataFrame, pd.DataFrame]]:
    """Each group's description, its votes, and the votes of the attribute's other groups."""
    for attribute, values in groups.items():
        for group, size in _largest(values).items():
            inside, known = ((mask.to_numpy())[votes["annotator"]] for mask in (values == group, values != ""))
            yield {"attribute": attribute, "group": group, "annotators": size}, votes[inside], votes[known & ~inside]


def _with_interval(name: str, value: np.ndarray, margin: np.ndarray, least: float) -> dict[str, np.ndarray]:
    return {name: value, f"{name}_lo": np.maximum(value - margin, least), f"{name}_hi": np.minimum(value + margin, 1)}


def _mean(votes: pd.DataFrame, baseline: np.ndarray) -> Mean:
    item, label, count = (votes[column].to_numpy() for column in ("item", "label", "count"))
    person = pd.factorize(votes["annotator"])[0]
    people, items, labels = person.max() + 1, *baseline.shape
    met = csr_array((count.astype(float), (person, item)), (people, items))
    by_person = np.bincount(person * labels + label, count, people * labels).reshape(people, labels) - met @ baseline
    by_item = count_votes(votes, items, labels) - met.sum(axis=0)[:, None] * baseline
    mean, sides = by_person.sum(axis=0) / count.sum(), ((by_person, met.sum(axis=1)), (by_item, met.sum(axis=0)))
    by_people, by_items = (
        ((sums - sizes[:, None] * mean) ** 2).sum(axis=0) / count.sum() ** 2 for sums, sizes in sides
    )
    effective = count.sum() ** 2 / (met.sum(axis=1) ** 2).sum()
    by_people *= effective / max(effective - 1, 1e-9)
    return Mean(mean, by_people, by_items, max(round(effective) - 1, 1), by_people * effective, effective)


def _margin(ours: Mean, theirs: Mean, level: float) -> np.ndarray:
    """Welch's margin, or the pooled one if wider: a few people who never use a rare label show no spread."""
    sides = (ours, theirs)
    if min(side.effective_people for side in sides) < 1 + 1e-6:
        return np.full(len(ours.value), np.inf)  # one person is no group
    variance = ours.by_people + theirs.by_people + 1e-18
    freedom = variance**2 / (sum(side.by_people**2 / side.freedom for side in sides) + 1e-36)
    pooled = sum(side.per_person * side.freedom for side in sides) / (ours.freedom + theirs.freedom)
    pooled *= sum(1 / side.effective_people for side in sides)
    welch = stdtrit(np.maximum(freedom, 1), 1 - level / 2) * np.sqrt(variance + ours.by_items)
    return np.maximum(welch, stdtrit(ours.freedom + theirs.freedom, 1 - level / 2) * np.sqrt(pooled + ours.by_items))


def _divisive(own: np.ndarray, rest: np.ndarray, item_ids: pd.Series, labels: list[str], level: float) -> pd.DataFrame:
    """The items that pass Fisher's exact test, with Agresti and Caffo's interval."""
    from scipy.stats import hypergeom

    ours, all_votes = own.sum(axis=1, keepdims=True), (own + rest).sum(axis=1, keepdims=True)
    # An item with too few votes to pass, however they fell, is no comparison.
    rows = np.flatnonzero(hypergeom.pmf(ours, np.maximum(all_votes, 1), ours, ours)[:, 0] < level)
    chance = hypergeom.sf(own[rows] - 1, all_votes[rows], (own + rest)[rows], ours[rows])
    top = np.argsort(chance.min(axis=1), kind="stable")[:DIVISIVE_ITEMS]
    top = top[chance[top].min(axis=1) < level / 2 / max(len(rows), 1)]
    item, label = rows[top], chance[top].argmin(axis=1)
    sizes = [side[item].sum(axis=1) + 2 for side in (own, rest)]
    rates = [(side[item, label] + 1) / size for side, size in zip((own, rest), sizes)]
    margin = -ndtri(FALSE_ALARMS / 2) * np.sqrt(sum(rate * (1 - rate) / size for rate, size in zip(rates, sizes)))
    return pd.DataFrame(
        {
            "item_id": item_ids.array[item],
            "label": pd.array(labels, dtype="str")[label],
            "share": shares(own)[item, label],
            "others_share": shares(rest)[item, label],
        }
        | _with_interval("difference", rates[0] - rates[1], margin, -1)
    ).drop(columns="difference")
