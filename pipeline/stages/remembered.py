"""Bring the remembered state into today's terms, so that another form of the same data is not taken for a change."""

import pandas as pd

from pipeline.ingest.item_ids import followed
from pipeline.pseudonyms import Key, pseudonym
from pipeline.tables import Tables


def in_todays_terms(previous: Tables, counts: pd.DataFrame, data: str, key: Key) -> Tables:
    """Earlier items get the ids that they have now. If their votes are `counts`, the history says so with `data`."""
    state = dict(previous)
    for when in state.keys() & {"now", "before"}:
        state[when] = state[when].assign(item_id=_text(followed(state[when]["item_id"], counts["item_id"], key)))
    if not (state["key"].equals(key_table(key)) if "key" in state else key.is_known or not key.is_accepted):
        # Under another key nobody can be recognised, so there is nothing to compare with.
        state = {name: state[name] for name in state.keys() & {"history"}}
        is_same = "now" in previous and _votes(previous["now"]).to_numpy().sum() == _votes(counts).to_numpy().sum()
    else:
        is_same = "now" in state and _votes(state["now"]).equals(_votes(counts))
    if is_same and "history" in state:
        state["history"] = state["history"].assign(data=_text([*state["history"]["data"][:-1], data]))
    return state


def key_table(key: Key) -> pd.DataFrame:
    return pd.DataFrame({"key": _text([pseudonym(key.secret, "", prefix="")])})


def _votes(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_index("item_id").filter(regex="^n_").sort_index().sort_index(axis=1)


def _text(values: list[str]) -> pd.api.extensions.ExtensionArray:
    return pd.array(values, dtype="str")
