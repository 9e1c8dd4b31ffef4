"""Apply a saved model to a stream of texts."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from pipeline.errors import PldlError, unknown
from pipeline.ingest.labels import label_key
from pipeline.ingest.texts import Batch
from pipeline.predictors.model import Model
from pipeline.predictors.seen import warn_of_seen
from pipeline.runtime import progress, read_ahead
from pipeline.tables import item_table


def predictions(model: Model, batches: Iterator[Batch], triage: str | None = None) -> Iterator[pd.DataFrame]:
    """`item_id, p_<label>...` in the input's order and batch by batch or, with `triage`, ranked as one table."""
    keys = list(map(label_key, model.labels))
    if triage is not None and label_key(triage) not in keys:
        raise PldlError(unknown("label", triage, model.labels))
    tables = _tables(model, progress(read_ahead(batches), "batches predicted"))
    if triage is None:
        return tables
    column = "p_" + model.labels[keys.index(label_key(triage))]
    ranked = pd.concat(tables).sort_values([column, "item_id"], ascending=[False, True], ignore_index=True)
    return iter([ranked.assign(rank=np.arange(1, len(ranked) + 1))])


def _tables(model: Model, batches: Iterable[Batch]) -> Iterator[pd.DataFrame]:
    yield item_table([], np.empty((0, len(model.labels))), model.labels)  # an input without rows still gets a header
    seen = asked = 0
    for item_ids, texts in batches:
        predicted, known = model.predict_and_count_seen(texts)
        seen, asked = seen + known, asked + len(texts)
        yield item_table(item_ids, predicted, model.labels)
    warn_of_seen(seen, asked)
