"""How much annotators disagree, in words: the report's first answer, and what `pldl agreement` prints."""

import textwrap
from collections.abc import Mapping
from typing import Any

import pandas as pd

Figures = Mapping[str, Any]


def disagreement_answer(tables: Mapping[str, pd.DataFrame]) -> tuple[str, str]:
    """The headline and the detail, from the tables `agreement` and `disagreement`."""
    found = tables["agreement"].to_dict("records")[0] | tables["disagreement"].to_dict("records")[0]
    return _headline(found), " ".join(_sentences(found) + _unclear(found))


def describe(found: Figures) -> str:
    """What `pipeline.agreement` returned, for a terminal."""
    lines = [f"{_headline(found)}.", *_sentences(found), f"Level: {found['level']}; {found['level_reason']}."]
    return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)


def _headline(found: Figures) -> str:
    if pd.isna(found["disagreement"]):
        return "The votes cannot tell"
    return f"Two people differ {_percent(found['disagreement'])} of the time"


def _sentences(found: Figures) -> list[str]:
    if pd.isna(found["disagreement"]):
        return [f"That is because {found['cannot_tell']}."]
    said = [f"The 95% interval is {_percent(found['disagreement_lo'])} to {_percent(found['disagreement_hi'])}."]
    if found["paired_items"] < found["items"]:
        said.append(f"{found['paired_items']:,} of the {found['items']:,} items have two people's answers to compare.")
    if found["level"] == "set":
        said.append("Two answers differ unless they tick the same boxes.")
    if is_scale := found["level"] in ("ordinal", "interval"):
        said.append("That counts any difference, however small; alpha allows for the distance on the scale.")
    if pd.isna(found["alpha"]):
        return [*said, f"There is no Krippendorff's alpha, because {found['cannot_tell']}."]
    said.append(
        f"Krippendorff's {found['level'] + ' ' if is_scale else ''}alpha is {found['alpha']:z.2f} "
        f"({found['alpha_lo']:z.2f} to {found['alpha_hi']:z.2f}), where 1 is full agreement and 0 is chance."
    )
    if found["off_scale_answers"]:
        said.append(f"It leaves out the answers that are off the scale ({found['off_scale_answers']:,}).")
    if found["is_corrected"]:
        said.append("Contested items have more votes than others, and both figures allow for that.")
    return said


def _unclear(found: Figures) -> list[str]:
    if pd.isna(found["disagreement"]):
        return []
    claim = f"no {'answer' if found['level'] == 'set' else 'label'} would get two thirds of the population"
    if pd.isna(found["unclear_share"]):
        return [f"The votes are too few to tell on how many items {claim}."]
    return [f"On {found['unclear_share_lo']:.0%} to {found['unclear_share_hi']:.0%} of the items, {claim}."]


def _percent(share: float) -> str:
    """Rounding must not turn "seldom" into "never", or "nearly always" into "always"."""
    return f"{share:.0%}" if share in (0, 1) or 0.01 <= share <= 0.99 else f"{share:.2%}"
