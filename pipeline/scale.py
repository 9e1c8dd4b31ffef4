"""Whether the labels' order is a scale."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipeline.scale_words import is_no_answer, parts, word_ranks

FEWEST_POINTS = 3  # two labels are the same in either order
MOST_STEPS = 11  # 0 to 10; a finer scale is answered as a quantity, so its spacing counts
BANDS = 6  # a fine scale is judged in bands, since single values meet too seldom
LEAST_EVIDENCE = 2.5  # standard errors by which near labels must share more items than far ones
MOST_CONTRARY = 0.05  # of that evidence, the part that may point the other way


class Scale(NamedTuple):
    level: str  # nominal, ordinal or interval
    reason: str
    points: np.ndarray  # each label's place; NaN for one that is off the scale, and for all where there is none


class Wording(NamedTuple):
    points: np.ndarray  # as in Scale
    reason: str  # why that is surely a scale; blank for numbers that may be mere codes


def wording(labels: Sequence[str]) -> Wording | None:
    """Where the labels themselves say that they stand; None if they do not."""
    rated = np.array([not is_no_answer(label) for label in labels])
    if rated.sum() < FEWEST_POINTS:
        return None
    numbers, words = zip(*(parts(label) for label, kept in zip(labels, rated) if kept))
    values, ranks = np.array(numbers, float), word_ranks(words) if all(words) else None
    is_numbered = not np.isnan(values).any() and len(set(numbers)) == len(numbers)
    points = np.full(len(labels), np.nan)
    if ranks:
        points[rated] = values if is_numbered and in_order(np.array(ranks)[values.argsort()]) else ranks
        return Wording(points, "the labels are the words of a rating scale")
    if not is_numbered:
        return None
    points[rated], rising = values, [words[index] for index in values.argsort()]
    has_named_ends = rising[0] and rising[-1] and not all(rising)
    if has_named_ends or {word.removesuffix("s") for word in words} in ({"star"}, {"point"}, {"%"}):
        return Wording(points, "the labels are numbered ratings")
    # A lone -1 is often a code for "no answer".
    is_measure = (values % 1).any() or (values < 0).sum() > 1 or values.min() == -values.max()
    return Wording(points, "the labels are signed or fractional numbers" if is_measure and not any(words) else "")


def in_order(points: np.ndarray) -> bool:
    """Whether those on the scale only rise, or only fall."""
    steps = np.diff(points[~np.isnan(points)])
    return bool((steps > 0).all() or (steps < 0).all())


def scale_of(labels: pd.DataFrame, counts: np.ndarray) -> Scale:
    """As declared; otherwise as the labels' wording says. Numbers are often mere codes, so there the votes decide."""
    names, nowhere = labels["label"].tolist(), np.full(len(labels), np.nan)
    is_declared, found = labels["ordinal"].notna().all(), wording(names)
    if is_declared and not labels["ordinal"].all():
        return Scale("nominal", "as declared", nowhere)
    if found is None or not in_order(found.points):
        if is_declared:
            return Scale("ordinal", "as declared", _declared_points(names))
        if len(names) < FEWEST_POINTS:
            return Scale("nominal", "a scale needs three labels", nowhere)
        reason = "`labels` lists them out of order" if found else "the labels are not numbers or a known scale's words"
        return Scale("nominal", reason, nowhere)
    on_scale = ~np.isnan(found.points)
    if not (is_declared or found.reason or _near_ones_meet(counts, on_scale)):
        reason = "the labels are numbers, but the votes do not show that near ones share items more than far ones"
        return Scale("nominal", reason, nowhere)
    reason = found.reason or "the labels are numbers, and near ones share items more than far ones"
    is_fine = on_scale.sum() > MOST_STEPS
    return Scale("interval" if is_fine else "ordinal", "as declared" if is_declared else reason, found.points)


def is_ordinal(labels: pd.DataFrame, counts: np.ndarray) -> bool:
    """Whether a model may take each label for a neighbour of the next. One that is off the scale is nobody's."""
    if labels["ordinal"].notna().all():
        return bool(labels["ordinal"].all())
    return not np.isnan(scale_of(labels, counts).points).any()


def _declared_points(names: Sequence[str]) -> np.ndarray:
    """In the middle of a declared order, "not sure" is a step like any other; at an end it is off the scale."""
    rated = np.array([not is_no_answer(name) for name in names])
    inside = np.maximum.accumulate(rated) & np.maximum.accumulate(rated[::-1])[::-1]
    return np.where(inside if inside.sum() > 1 else True, np.arange(len(names)), np.nan)


def _near_ones_meet(counts: np.ndarray, on_scale: np.ndarray) -> bool:
    """On a scale, two labels share more items, against chance, whenever one of them takes a step towards the other."""
    totals = counts.sum(axis=0) * on_scale
    used = np.flatnonzero(totals)
    band = np.arange(len(used))
    if len(used) > BANDS:
        # Halfway between equal widths and equal votes, so that neither a crowded nor a bare stretch takes over.
        place = (band + 0.5) / len(used) + (np.cumsum(totals) - totals / 2)[used] / totals.sum()
        band = np.unique((place * BANDS / 2).astype(int), return_inverse=True)[1]
    member = np.zeros((len(totals), band.max(initial=0) + 1))
    member[used, band] = 1
    banded = counts @ member
    banded = banded[banded.sum(axis=1) > 1]
    votes = banded.sum(axis=1, keepdims=True)
    weighted = banded / np.sqrt(votes * (votes - 1))
    shares = (banded / votes).sum(axis=0) + 1e-9
    chance = np.outer(shares, shares)
    together = weighted.T @ weighted / chance
    variance = (weighted**2).T @ weighted**2 / chance**2
    first, second = np.triu_indices(len(shares), 2)
    far, near = (np.tile(first, 2), np.tile(second, 2)), (np.r_[first + 1, first], np.r_[second, second - 1])
    steps = (together[near] - together[far]) / np.sqrt(variance[near] + variance[far] + 1e-300)
    # A step against the order counts only by what noise does not explain.
    evidence, contrary = (np.maximum(steps, 0) ** 2).sum(), (np.minimum(steps + 1, 0) ** 2).sum()
    return bool(steps.sum() > LEAST_EVIDENCE * np.sqrt(len(steps)) and contrary <= MOST_CONTRARY * evidence)


def smooth_basis(labels: int) -> np.ndarray:
    """Orthonormal cosines over the scale, one per row, from flat to jagged."""
    basis = np.cos(np.pi * np.outer(np.arange(labels), np.arange(labels) + 0.5) / labels)
    return basis / np.linalg.norm(basis, axis=1, keepdims=True)
