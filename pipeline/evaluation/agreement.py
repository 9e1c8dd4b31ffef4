"""How often two people's answers differ, and Krippendorff's alpha, with 95% intervals over the items.

Both come from the pairs of answers that share an item, which need no model and have no bias, unless an item's answers
decided how many more it got. Then the pairs over-represent contested items, and a model's likelihood, which no such
rule of buying affects, takes over.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import betaincinv, stdtrit

from pipeline.counts import shares
from pipeline.evaluation.bootstrap import LEVEL
from pipeline.evaluation.responses import Answers

FEWEST_ITEMS = 10  # with two answers; the spread of fewer is no ground for an interval
LEAST_EVIDENCE = 3.0  # standard errors by which contested items must have more answers than clear ones
NEGLIGIBLE = 0.04  # a smaller relative bias only widens the intervals, so that alpha stays the one that others compute

NO_PAIRS = "no item has answers from two people; ask a second person about some items"
FEW_PAIRS = f"fewer than {FEWEST_ITEMS} items have answers from two people; ask a second person about more"
NO_VARIATION = "all the answers that can be compared are the same"
NO_RATINGS = "too few of the answers are different points of the scale"
LOOSE_TICKS = "nothing says which ticks of a multi-select answer are one person's; give annotator ids"


class Figure(NamedTuple):
    value: float = np.nan
    lo: float = np.nan
    hi: float = np.nan

    def named(self, name: str) -> dict[str, float]:
        return {name: float(self.value), f"{name}_lo": float(self.lo), f"{name}_hi": float(self.hi)}

    def moved_to(self, value: float, least: float) -> "Figure":
        return Figure(value, *np.clip(np.array(self[1:]) + value - self.value, least, 1))

    def spanning(self, other: "Figure") -> "Figure":
        return Figure(self.value, np.fmin(self.lo, other.lo), np.fmax(self.hi, other.hi))


class Agreement(NamedTuple):
    disagreement: Figure
    alpha: Figure
    level: str
    level_reason: str
    items: int  # with an answer
    paired_items: int  # with answers from two people
    off_scale_answers: int = 0  # which alpha leaves out
    is_corrected: bool = False  # for contested items having more answers
    cannot_tell: str = ""  # why a figure is NaN

    def row(self) -> dict:
        rest = {name: value for name, value in self._asdict().items() if not isinstance(value, Figure)}
        return self.disagreement.named("disagreement") | self.alpha.named("alpha") | rest


def measure_agreement(answers: Answers, seed: int = 0) -> Agreement:
    """Disagreement is the mean over the items, each counting once."""
    people = answers.counts.sum(axis=1)
    items, paired_items = int((people > 0).sum()), int((people > 1).sum())
    found = Agreement(Figure(), Figure(), answers.level, answers.level_reason, items, paired_items)
    if answers.are_ticks:
        return found._replace(cannot_tell=LOOSE_TICKS)
    if found.paired_items < FEWEST_ITEMS:
        return found._replace(cannot_tell=FEW_PAIRS if found.paired_items else NO_PAIRS)
    off_scale = int(people.sum() - _rated(answers.counts, answers).sum())
    found = found._replace(
        disagreement=_disagreement(answers.counts), alpha=_alpha(answers.counts, answers), off_scale_answers=off_scale
    )
    if np.isnan(found.alpha.value):
        return found._replace(cannot_tell=NO_RATINGS if found.disagreement.value or off_scale else NO_VARIATION)
    return _corrected(found, answers, seed) if _favours_contested(answers.counts) else found


def textbook_alpha(answers: Answers, level: str) -> float:
    """As published, whatever the number of items and however the votes were bought."""
    counts = answers.counts if level == "nominal" else _rated(answers.counts, answers)
    return np.nan if answers.are_ticks else _Pairs(counts, level, answers.points).alpha()


def krippendorff_alpha(counts: np.ndarray, ordinal: bool = False) -> float:
    """1 where everyone agrees, and 0 where they agree as often as chance. NaN if no item has two votes."""
    return _Pairs(csr_array(counts), "ordinal" if ordinal else "nominal", np.empty(0)).alpha()


class _Pairs:
    """The distances between answers, for the items that have two.

    `within` is each item's mean distance between its own answers. `apart` is each answer's mean distance from all
    answers, and `by_chance` the mean of that.
    """

    def __init__(self, counts: csr_array, level: str, points: np.ndarray) -> None:
        self.counts = counts = counts[counts.sum(axis=1) > 1]
        self.people = people = counts.sum(axis=1)
        self.shares = counts.sum(axis=0) / max(people.sum(), 1)
        if level in ("nominal", "set"):
            self.within = (people**2 - counts.power(2).sum(axis=1)) / (people * (people - 1))
            self.apart = 1 - self.shares
        else:
            places = _places(self.shares, level, points)
            self.within = 2 * (counts @ places**2 - (counts @ places) ** 2 / people) / (people - 1)
            self.apart = places**2 + self.shares @ places**2
        self.by_chance = self.shares @ self.apart

    def alpha(self) -> float:
        if np.count_nonzero(self.shares) < 2:
            return np.nan
        total = self.people.sum()
        return float(min(1 - (total - 1) / total**2 * (self.people @ self.within) / self.by_chance, 1))


def _places(mix: np.ndarray, level: str, points: np.ndarray) -> np.ndarray:
    """The answers' places on a scale, centred on the `mix` of answers. Their squared differences are the distances."""
    places = np.cumsum(mix) - mix / 2 if level == "ordinal" else np.nan_to_num(points)
    return places - mix @ places


def _rated(counts: csr_array, answers: Answers) -> csr_array:
    """Without the answers that are off the scale, if there is one."""
    off_scale = np.isnan(answers.points)
    return counts if off_scale.all() or not off_scale.any() else csr_array(counts * ~off_scale)


def _quantile(items: int) -> float:
    return stdtrit(items - 1, (1 + LEVEL) / 2)


def _disagreement(counts: csr_array) -> Figure:
    """The interval is a proportion's, from as many trials as would vary as little as the items' rates do."""
    rates = _Pairs(counts, "nominal", np.empty(0)).within
    # Half an item at either end stands for the kinds that a small sample has missed.
    weights, padded = np.r_[np.ones(len(rates)), 0.5, 0.5], np.r_[rates, 0, 1]
    centre = np.average(padded, weights=weights)
    trials = len(rates) * centre * (1 - centre) / np.average((padded - centre) ** 2, weights=weights)
    return proportion(rates.mean(), trials)


def proportion(share: float, trials: float) -> Figure:
    """With Jeffreys' interval."""
    lo, hi = betaincinv(trials * share + 0.5, trials * (1 - share) + 0.5, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Figure(share, min(lo, share), max(hi, share))


def _alpha(counts: csr_array, answers: Answers) -> Figure:
    """The interval is from each item's influence on the ratio of the two mean distances (the delta method)."""
    pairs = _Pairs(_rated(counts, answers), answers.level, answers.points)
    if len(pairs.people) < FEWEST_ITEMS or np.isnan(alpha := pairs.alpha()):
        return Figure()
    # Two made-up items, one agreed and one split, give a width also where a rare kind of item has not yet been seen.
    typical, outlying = np.median(pairs.people), pairs.shares @ pairs.apart**2 / pairs.by_chance
    one_dissenter = 2 / typical * pairs.by_chance / (1 - pairs.shares @ pairs.shares)
    people, within = np.r_[pairs.people, typical, typical], np.r_[pairs.within, 0, 2 * one_dissenter]
    apart = np.r_[pairs.counts @ pairs.apart / pairs.people, outlying, pairs.by_chance]
    influence = people * (within - (1 - alpha) * (2 * apart - pairs.by_chance))
    margin = _quantile(len(pairs.people)) * np.linalg.norm(influence) / (pairs.people.sum() * pairs.by_chance)
    return Figure(alpha, max(alpha - margin, -1), min(alpha + margin, 1))


def _favours_contested(counts: csr_array) -> bool:
    pairs = _Pairs(counts, "nominal", np.empty(0))
    if np.ptp(pairs.people) == 0 or np.ptp(pairs.within) == 0:
        return False
    return np.corrcoef(np.log(pairs.people), pairs.within)[0, 1] * np.sqrt(len(pairs.people)) > LEAST_EVIDENCE


def _corrected(plain: Agreement, answers: Answers, seed: int) -> Agreement:
    """The model's figures, unless the plain ones are nearly the same."""
    from pipeline.evaluation.population import Population, patterns

    on_scale, people, given = ~np.isnan(answers.points), answers.counts.sum(axis=1), answers.dense()
    counts = given if on_scale.any() else patterns(given, seed)
    population = Population(counts, answers.is_ordinal, seed)
    fewest = np.quantile(people[people > 1], 0.05, method="lower")  # not the least, which a stray item would set
    together = population.coincidences(np.quantile(people[people >= min(fewest + 1, people.max())], 0.95))
    merged = plain.disagreement.value - _disagreement(csr_array(counts)).value  # the differences that patterns hide
    disagreement = min(1 - np.trace(together) + merged, 1)
    if on_scale.any():
        rated = shares((together * np.outer(on_scale, on_scale)).ravel()).reshape(together.shape)
        places = _places(rated.sum(axis=0), answers.level, answers.points)
        alpha = places @ rated @ places / (places**2 @ rated.sum(axis=0))
    else:
        alpha = 1 - disagreement / (1 - (shares(shares(given).sum(axis=0)) ** 2).sum())

    # The answers that every item got before any were chosen are the least that is known, so they set the width.
    first = csr_array(population.simulated(plain.paired_items, int(fewest)))
    found = plain._replace(
        disagreement=_disagreement(first).moved_to(disagreement, 0),
        alpha=_alpha(first, answers._replace(points=answers.points[: first.shape[1]])).moved_to(alpha, -1),
        is_corrected=True,
    )
    ours, theirs = (np.array([each.disagreement.value, 1 - each.alpha.value]) for each in (found, plain))
    if (np.abs(ours - theirs) > NEGLIGIBLE * ours).any():
        return found
    return plain._replace(
        disagreement=plain.disagreement.spanning(found.disagreement), alpha=plain.alpha.spanning(found.alpha)
    )
