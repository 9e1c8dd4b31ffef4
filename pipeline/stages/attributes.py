"""Annotators' attributes are stored sealed, because together they single a person out. Here they are opened."""

from typing import Any

import pandas as pd

from pipeline.stages import workers
from pipeline.store.sealed import opened
from pipeline.tables import Tables


def groups(groups: pd.DataFrame, key: bytes, **inputs: Any) -> Tables:
    return workers.groups(groups=opened(groups, key), **inputs)
