"""The paper's Tables 5 and 6, extended: every predictor, scored on a split's test items."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from pipeline.counts import mean_distribution, shares
from pipeline.evaluation.bootstrap import difference_intervals, interval, resampled_means
from pipeline.evaluation.calibration import calibration, calibration_error
from pipeline.evaluation.metrics import accuracy, kl, log_loss
from pipeline.evaluation.noise import noise_floor
from pipeline.tables import Tables, labels_of, matrix
from pipeline.targets import target_matrix

REFERENCE = "auto"
TRIAGE_SHARE = 0.1


def score(
    counts: pd.DataFrame,
    examples: pd.DataFrame | None,
    refined: Mapping[str, pd.DataFrame],
    predictions: Mapping[str, pd.DataFrame],
    split: str,
    seed: int,
) -> Tables:
    items = counts if examples is None else examples
    test, known = items[items["split"] == "test"], items[items["split"] != "test"]
    raw, labels = shares(matrix(test)), labels_of(counts)
    constant = np.tile(mean_distribution(matrix(known)), (len(test), 1))
    candidates = [({"predictor": "constant", "strategy": "raw"}, constant), *_candidates(predictions)]
    rows, curves, rankings, confusions = [], [], [], []
    for description, predicted in candidates:
        names = {"split": split, "predictor": description["predictor"], "strategy": description["strategy"]}
        curves.append(calibration(raw, predicted).assign(**names))
        rankings.append(_triage(raw, predicted, labels).assign(**names))
        confusions.append(_confusion(raw, predicted, labels).assign(**names))
        own = _own_scores(names["strategy"], target_matrix(names["strategy"], test, refined), predicted)
        against_votes = {"kl_raw": kl(raw, predicted).mean(), "accuracy_raw": accuracy(raw, predicted).mean()}
        rows.append(names | own | against_votes | {"calibration_error": calibration_error(curves[-1])} | description)
    scores = pd.DataFrame(rows)
    means = resampled_means(np.column_stack([kl(raw, predicted) for _, predicted in candidates]), seed)
    reference = int((scores["predictor"] == REFERENCE).argmax())  # the constant, where there is no `auto`
    scores["kl_raw_lo"], scores["kl_raw_hi"] = interval(means)
    scores["compared_with"] = scores["predictor"][reference]
    scores["difference"] = scores["kl_raw"] - scores["kl_raw"][reference]
    scores["difference_lo"], scores["difference_hi"] = difference_intervals(means, reference)
    scores["noise_floor"] = noise_floor(matrix(items), (items["split"] == "test").to_numpy(), seed)
    scores["test_items"] = len(test)
    tables = {"prediction": scores, "calibration": pd.concat(curves)}
    if predictions:  # the constant ranks nothing
        tables |= {"triage": pd.concat(rankings[1:]), "confusion": pd.concat(confusions[1:])}
    return tables


def _candidates(predictions: Mapping[str, pd.DataFrame]) -> Iterator[tuple[dict, np.ndarray]]:
    for predictor, table in predictions.items():
        for _, rows in table.groupby("strategy", sort=False):
            details = rows.iloc[0].filter(["strategy", "vectors", "trained_on"]).to_dict()
            yield {"predictor": predictor} | details, matrix(rows, "p_")


def _own_scores(strategy: str, targets: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Against the strategy's own targets, as the paper scores. With repeated labels, each vote is a test case."""
    if strategy != "repeated":
        return {"kl_own": kl(targets, predicted).mean(), "accuracy_own": accuracy(targets, predicted).mean()}
    right = targets[np.arange(len(targets)), predicted.argmax(axis=1)]
    return {"kl_own": log_loss(targets, predicted).sum() / targets.sum(), "accuracy_own": right.sum() / targets.sum()}


def _confusion(raw: np.ndarray, predicted: np.ndarray, labels: list[str]) -> pd.DataFrame:
    """Items by their most voted label and their predicted one; pairs that never occur have no row."""
    names = pd.array(labels, dtype="str")
    pairs = pd.DataFrame({"label": names[raw.argmax(axis=1)], "predicted": names[predicted.argmax(axis=1)]})
    return pairs.groupby(["label", "predicted"]).size().reset_index(name="items")


def _triage(raw: np.ndarray, predicted: np.ndarray, labels: list[str]) -> pd.DataFrame:
    """Per label: of the tenth of the items that rank highest for it, the share where it gets the most votes."""
    is_top = raw == raw.max(axis=1, keepdims=True)
    ranked = np.argsort(-predicted, axis=0, kind="stable")[: max(1, round(TRIAGE_SHARE * len(raw)))]
    precision = np.take_along_axis(is_top, ranked, axis=0).mean(axis=0)
    return pd.DataFrame({"label": labels, "top": len(ranked), "precision": precision, "base_rate": is_top.mean(axis=0)})
