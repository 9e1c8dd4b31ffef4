"""The check on texts that a caller passes in."""

from collections.abc import Iterable, Mapping

from pipeline.errors import PldlError


def checked_texts(texts: Iterable[str]) -> list[str]:
    """The texts as a list. A lone string or a table would be read as its characters or its headings, so is refused."""
    if isinstance(texts, str | bytes):
        raise PldlError("expected a list of texts, and found one string; write [text]")
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):
        raise PldlError('expected a list of texts, and found a table; give its column of texts, as in table["text"]')
    if not isinstance(texts, Iterable):
        raise PldlError(f"expected a list of texts, and found {type(texts).__name__}")
    listed = list(texts)
    for position, text in enumerate(listed):
        if not isinstance(text, str):
            raise PldlError(
                f'expected texts, and found {type(text).__name__} at position {position}; a missing text is ""'
            )
    return listed
