"""Which file names may be shown. No list of what is personal could be complete, so this lists what is not."""

import re
from collections.abc import Collection

_COUNTED = "batch|week|day|month|round|wave|part|phase|pilot|project|job|task|set|export|version|v|q"
_PLAIN = (
    "(?:vote|label|annotation|rating|answer|response|judge?ment|assignment|result|count|item|annotator|text|tweet"
    "|review|comment|post|report|file|dataset|export|batche|plan|extra|other)s?|data|all|full|final|new|old|raw|copy"
    "|latest|first|second|third|more|of|at|and|train|training|dev|val|valid|validation|test|gold|wide|long|plain"
    "|mturk|appen|toloka|studio|prodigy|doccano|argilla|lewidi|sentiment|min|csv|tsv|txt|jsonl?|ndjson|xlsx?|parquet|gz"
    "|jan|feb|mar|sep|oct|nov|dec|january|february|march|july|september|october|november|december"
)
_DATE = r"20\d\d(?:[-_.]?[01]\d(?:[-_.]?[0-3]\d(?:[-_t ]\d\d(?:[-_.]?\d\d){1,2})?)?)?"
_HARMLESS = rf"(?:{_COUNTED})(?:[-_ ]?(?:{_DATE}|\d{{1,7}}))?|{_PLAIN}|{_DATE}|\(\d\)"


def is_harmless(name: str, dataset: str, people: Collection[str]) -> bool:
    """Whether the name is only common words, dates, batch numbers and the dataset's name, and none of `people`.

    `people` are in lower case. One who is called 2 is not meant by `week-2`.
    """
    name = name.casefold()
    edges = sorted({0, len(name), *(edge for piece in re.finditer(r"\d+|[^\W\d_]+", name) for edge in piece.span())})
    if any(name[start:end] in people for start in edges for end in edges if start + 2 < end):
        return False
    words = rf"(?<![^\W_])(?:{re.escape(dataset.casefold())}|{_HARMLESS})(?![^\W_])"
    return not re.search(r"[^-_./ ]", re.sub(words, "", name))
