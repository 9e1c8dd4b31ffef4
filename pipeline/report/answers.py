"""The plain answers at the top of a report, put into words from finished tables."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from pipeline.planning.plan import ADVICE, NO_PROMISE
from pipeline.report.agreement import disagreement_answer

DRIFT_SUBJECTS = {"new_items": "the new items", "old_items": "the votes added to earlier items"}


class Answer(NamedTuple):
    question: str
    headline: str
    detail: str
    section: str


def answers(tables: Mapping[str, pd.DataFrame], predictor: str, left_out: Mapping[str, str]) -> list[Answer]:
    return [
        Answer("How much do annotators disagree?", *disagreement_answer(tables), "contested"),
        Answer("Which estimate should I use?", *_estimate(tables.get("verdict"), left_out), "estimates"),
        Answer(
            "Which predictor should I use?", *_predictor(tables.get("prediction"), predictor, left_out), "predictors"
        ),
        Answer("What changed?", *_changes(tables), "changes"),
        Answer("What should be labelled next?", *_next(tables), "next"),
    ]


def _first(tables: Mapping[str, pd.DataFrame], name: str) -> Any:
    return next(tables[name].itertuples())


def _estimate(verdict: pd.DataFrame | None, left_out: Mapping[str, str]) -> tuple[str, str]:
    if verdict is None:
        return "The votes cannot tell", f"The estimates were not compared, because {left_out['verdict']}."
    used, held = verdict["compared_with"].iloc[0], f"{verdict['held_out_votes'].iloc[0]:,} held-out votes"
    if verdict["verdict"].iloc[0] == "too few votes to tell":
        return "Too few votes to tell", f"There are only {held}. distributions.parquet holds {used}."
    if len(better := verdict.query("verdict == 'better'")):
        best = better.nsmallest(1, "kl").iloc[0]
        return f"{best['estimate']} is better than {used}", (
            f"On {held}, its KL is lower by {-best['difference_hi']:.3f} to {-best['difference_lo']:.3f}. "
            f"distributions.parquet holds {used}; the method is set under [estimates] in luigi.cfg."
        )
    # `auto` is no rival to the very estimate that it chose.
    close = verdict.query("verdict == 'within noise' and (estimate != 'auto' or difference != 0)")["estimate"].tolist()
    sure = (
        f"It is within noise of {', '.join(close)}, and ahead of any other."
        if close
        else "It is ahead of every other by more than noise."
    )
    return f"Keep {used}", f"It is what distributions.parquet holds, and was scored on {held}. {sure}"


def _predictor(prediction: pd.DataFrame | None, published: str, left_out: Mapping[str, str]) -> tuple[str, str]:
    if "model" in left_out:
        return "None was trained", f"That is because {left_out['model']}."
    scores = None if prediction is None else prediction[prediction["split"] == prediction["split"].iloc[0]]
    if scores is None or not len(own := scores.query("predictor == @published and strategy == 'raw'")):
        return f"{published} is saved, but untested", "It is in the model folder. It has no score on a test split."
    row, constant = own.iloc[0], scores.iloc[0]
    detail = (
        f"On {row['test_items']:,} test items, {published} has a KL of {row['kl_raw']:.3f} "
        f"({row['kl_raw_lo']:.3f} to {row['kl_raw_hi']:.3f}). Ignoring the text gives {constant['kl_raw']:.3f}, "
        f"and a perfect predictor about {row['noise_floor']:.3f}."
    )
    if row["compared_with"] != published:
        return f"{published}, in the model folder", detail
    if len(better := scores[scores["difference_hi"] < min(0, constant["difference"])]):
        best = better.nsmallest(1, "kl_raw").iloc[0]
        name = best["predictor"] + ("" if best["strategy"] == "raw" else f" on {best['strategy']} targets")
        return f"{name} is better than {published}", f"{detail} {name} has {best['kl_raw']:.3f}."
    if constant["difference_lo"] <= 0:
        return "The text does not clearly help", detail
    return f"{published}, in the model folder", f"{detail} No other is better by more than noise."


def _changes(tables: Mapping[str, pd.DataFrame]) -> tuple[str, str]:
    if "changes" not in tables:
        return "Nothing to compare yet", "When new annotations arrive, this shows what they changed."
    change, drift = _first(tables, "changes"), tables["label_drift"]
    parts = [f"Since {change.since[:10]}. New annotators: {change.new_annotators:,}."]
    parts += [f"Items removed: {change.items_removed:,}."] if change.items_removed else []
    parts += [f"New labels: {', '.join(drift.query('is_new')['label'][:5])}."] if change.new_labels else []
    for column, subject in DRIFT_SUBJECTS.items():
        if drifted := ", ".join(drift["label"][drift[column] == "drifted"][:5]):
            parts.append(f"In {subject}, the label mix has drifted for {drifted}.")
        elif (drift[column] == "within noise").any():
            parts.append(f"In {subject}, no drift shows beyond noise.")
        elif (drift[column] == "too few to tell").any():
            parts.append(f"Too few items can be compared to tell whether {subject} have drifted.")
    return f"{change.votes_added:+,} votes, {change.items_added:+,} items", " ".join(parts)


def _next(tables: Mapping[str, pd.DataFrame]) -> tuple[str, str]:
    plan = _first(tables, "outlook")
    advice = " " + ADVICE[_first(tables, "learning_curves").advice] if "learning_curves" in tables else ""
    evenly = f"Spread {plan.budget:,} more votes evenly"
    if pd.isna(plan.now):
        return evenly, NO_PROMISE + advice
    promise = f"That should cut the estimates' error by about {1 - plan.planned / plan.now:.0%}"
    if math.isclose(plan.planned, plan.even):
        return evenly, f"{promise}. Choosing among the items would not clearly do better.{advice}"
    detail = f"{promise}; spreading the same votes evenly would cut it by about {1 - plan.even / plan.now:.0%}."
    return f"Put {plan.budget:,} more votes on {plan.items:,} chosen items", detail + advice
