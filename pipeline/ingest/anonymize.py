"""Replace people's details in text. The patterns run on RE2, so time is linear in the text."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.ingest.phones import PHONE_RULES
from pipeline.runtime import parallel_map

Rule = Sequence[str]  # a cheap pattern that every match contains, the pattern, and its replacement

LINK = "http://URL"
MASKS = rf"{LINK}|@SOMEONE|EMAIL|PHONE|\bIP\b"

# Scripts that put no space around a handle, a link or a number: it ends where they begin.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰ"
_LETTER = rf"[^\PL{_UNSPACED}]"
_WORD = rf"(?:{_LETTER}|[\pN_])"
_WORD_REST = rf"(?:{_WORD}|[^\PM{_UNSPACED}\x{{fe0f}}])"
_NO_WORD = rf"^|[^\pL\pN_]|[{_UNSPACED}]"

_NOT_IN_LINK = rf"""\s<>"{_UNSPACED}\x{{3000}}-\x{{301f}}\x{{ff01}}-\x{{ff0f}}：；？"""
_IN_PATH = rf"[/=#_-][{_UNSPACED}]+"
# A sentence's closing punctuation is not the link's.
_LINK_REST = rf"(?:{_IN_PATH}|[^{_NOT_IN_LINK}])*(?:{_IN_PATH}|[^{_NOT_IN_LINK}.,;:!?)\]'])"
_DOMAINS = "com|org|net|edu|gov|io|ly|co|me|be|tv|uk|de|cn|jp|kr"
_SITE = rf"(?:[a-z0-9-]+\.)+(?:{_DOMAINS})/"
_HOST = rf"(?:(?:(?:{_WORD}|-)+|[{_UNSPACED}]+)\.)+"
_EMAILS = (
    rf"(?:{_WORD}|[%+-])(?:{_WORD_REST}|[.%+'-])*[@＠]{_HOST}{_LETTER}{{2,}}",
    rf"[{_UNSPACED}]{{1,4}}[@＠]{_HOST}(?:{_DOMAINS})\b",  # with any ending, this would take "谢谢@jane.doe"
    rf"(?:[{_UNSPACED}]{{1,4}}|[\w.+-]+)[@＠][{_UNSPACED}]+\.[{_UNSPACED}]{{2,3}}",
)
_BYTE = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_HEX = "[0-9a-f]{1,4}"

RULES: tuple[Rule, ...] = (
    # First what editors change unseen, so that a text is the same however it was saved.
    (r"\r", r"\r\n?", "\n"),
    (r"[\x00\x{a0}]", r"[\x00\x{a0}]", " "),
    ("^'", r"^'+(\s*[=+\-@])", r"\1"),  # the guard against formulas, on a plan that has come back
    ("://", rf"(?i)(?:https?|ftp)://(?:[{_UNSPACED}]+\.)?{_LINK_REST}", LINK),
    (r"[@＠]\S*\.", "|".join(_EMAILS), "EMAIL"),
    (r"(?i)www\.|\.[a-z]+/", rf"(?i)\b(?:(?:www\.\w|{_SITE}[{_UNSPACED}]*){_LINK_REST}|{_SITE}[{_UNSPACED}]+)", LINK),
    # A handle in those scripts ends at a space or a colon. Without one, no more is taken than a name's length.
    (rf"[@＠][{_UNSPACED}]", rf"[@＠][{_UNSPACED}][\pL\pM\pN_-]{{0,11}}([\s:：])", r"@SOMEONE\1"),
    (rf"[@＠][{_UNSPACED}]", rf"[@＠](?:[\p{{Katakana}}ー]{{2,10}}|[{_UNSPACED}]{{1,4}})", "@SOMEONE"),
    # A handle may start with digits, but "@5pm" is a time.
    (
        "[@＠]",
        rf"({_NO_WORD}|\bRT)(?:[@＠](?:{_LETTER}|_|\d+(?:{_LETTER}|_)\w\w){_WORD_REST}*(?:[.-][a-z0-9_]+)*)+",
        r"\1@SOMEONE",
    ),
    ("u/", rf"(^|[\s(,，{_UNSPACED}])/?u/[\w-]{{3,}}", r"\1@SOMEONE"),
    (r"\d\.\d+\.\d", rf"(^|[^\w.]|\pL\.)(?:{_BYTE}\.){{3}}{_BYTE}\b", r"\1IP"),
    (r":\w*:", rf"(?i)\b(?:(?:{_HEX}:){{7}}{_HEX}|[2f][0-9a-f]{{3}}(?::{_HEX}){{0,6}}::{_HEX}(?::{_HEX})*)\b", "IP"),
    *PHONE_RULES,
)


def anonymize(texts: pa.Array | pa.ChunkedArray, rules: Sequence[Rule] = RULES) -> pa.ChunkedArray:
    chunks = texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]
    if len(chunks) == 1:
        return pa.chunked_array([_anonymize(chunks[0], rules)])
    return pa.chunked_array(parallel_map(lambda chunk: _anonymize(chunk, rules), chunks), texts.type)


def _anonymize(texts: pa.Array, rules: Sequence[Rule]) -> pa.Array:
    any_clue = pc.match_substring_regex(texts, "|".join(f"(?:{clue})" for clue, _, _ in rules))
    changed = texts.filter(any_clue)
    for clue, pattern, replacement in rules if len(changed) else ():
        suspects = pc.match_substring_regex(changed, clue)
        if suspects.true_count:
            replaced = pc.replace_substring_regex(changed.filter(suspects), pattern, replacement)
            changed = pc.replace_with_mask(changed, suspects, replaced)
    return pc.utf8_trim_whitespace(pc.replace_with_mask(texts, any_clue, changed))
