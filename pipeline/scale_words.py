"""Where a label's own wording puts it on a scale: "rarely", "strongly agree", "3 stars". The words are English."""

import re
from collections.abc import Sequence

# Each is from low to high. Words joined by a slash have no sure order among themselves.
_LADDERS = (
    "never, almost never/hardly ever/very rarely, rarely/seldom/infrequently, occasionally/once in a while, sometimes/"
    "some of the time, about half the time, often/frequently, very often/very frequently/usually/most of the time, "
    "almost always, always/all the time/all of the time",
    "never, yearly/annually, quarterly, monthly, weekly, daily, hourly",
    "terrible/awful/horrible, very poor/very bad, poor/bad, below average, fair/ok/okay/average/neutral/acceptable/"
    "adequate/satisfactory, above average, good, very good/great, excellent, outstanding/perfect/exceptional",
    "none/no, very low/minimal, low/mild/minor/slight/weak/small, medium/moderate/mid/average, high/major/strong/"
    "large, very high/severe/very strong, very severe/extreme/critical",
    "none/not at all, very little, a little/little, some/somewhat/a moderate amount, quite a bit, a lot/much, "
    "a great deal/very much",
    "definitely not/definitely no, no/probably not/probably no, maybe/possibly/might or might not, yes/probably/"
    "probably yes, definitely/definitely yes",
)
# How far each word takes any adjective from the middle. The adjective alone is the empty word.
_DEGREES = (
    "slightly/a little/a bit/mildly/weakly/barely, somewhat/partly/partially/tend to, moderately/fairly, "
    "/quite/mostly/rather, very/highly/much/really, strongly/extremely, completely/totally/entirely/fully/absolutely"
)
_DENIALS = "not very/not so/not too/not really, not/non, not at all"
_MIDDLE = re.compile(r"neutral|neither( .+ nor? .+)?|undecided|mixed|(about )?the same|no change|moderate|medium")
_OPPOSITES = {"negative": "positive", "oppose": "support", "difficult": "easy", "hard": "easy", "worse": "better"}
_OPPOSITES |= {"false": "true", "sad": "happy", "bad": "good"}
_NEGATING = ("dis", "un", "in", "im", "ir")
_NO_ANSWER = re.compile(
    r"n/?a|not applicable|does ?n[o']?t apply|(i )?(do ?n[o']?t know|can ?n?[o']?t (tell|say|decide|judge))|dk|idk|"
    r"unsure|not sure|unclear|unknown|no (opinion|answer)|prefer not to (say|answer)|skip(ped)?|other|unrelated|\?"
)
_NUMBER = r"[+-]?\d+(?:\.\d+)?"


def _ranks(ladder: str) -> dict[str, int]:
    return {word: rank for rank, step in enumerate(ladder.split(", "), 1) for word in step.split("/")}


def parts(label: str) -> tuple[float | None, str]:
    """A label's number and its words: "5 - Very_good" and "very good (5)" give (5, "very good")."""
    text = label.casefold().replace("−", "-").replace("’", "'").strip()
    number = None
    if re.fullmatch("[★⭐]+☆*", text := text.replace("\ufe0f", "")):
        return len(text.rstrip("☆")), "stars"
    if found := re.match(rf"[(\[]?({_NUMBER})(?![^\W_])", text) or re.search(rf"[ (\[]({_NUMBER})[)\]]?$", text):
        number, text = float(found[1]), text[: found.start()] + text[found.end() :]
    return number, " ".join(re.sub(r"[-–_.,:=()\[\]]", " ", text).split())


def is_no_answer(label: str) -> bool:
    """Whether it declines to rate, as "N/A" and "Don't know / no opinion" do."""
    words = parts(label)[1]
    return any(_NO_ANSWER.fullmatch(each.strip()) for each in (words, words.split("/")[0]))


def word_ranks(words: Sequence[str]) -> list[int] | None:
    """Each phrase's place on the one scale that they all belong to; None if there is none, or two places tie."""
    readings = [[ladder.get(each) for each in words] for ladder in map(_ranks, _LADDERS)]
    for reading in (*readings, _by_degree(words)):
        if len(known := [rank for rank in reading if rank is not None]) == len(set(known)) == len(words):
            return known
    return None


def _by_degree(words: Sequence[str]) -> list[int | None]:
    """For degrees of one adjective and of its opposite: "very unfair", "not at all useful", "agree slightly"."""
    degrees = _ranks(_DEGREES)
    degrees |= {word: -rank * degrees[""] // 2 for word, rank in _ranks(_DENIALS).items()}
    graded = {each: _graded(each, degrees) for each in words if not _MIDDLE.fullmatch(each)}
    heads = {head for _, head in graded.values()} - {""}
    lows = {head for head in heads for high in heads if _is_opposite(head, high)}
    if len(heads - lows) > 1:
        return [None]
    ranks = {each: -degree if head in lows else degree for each, (degree, head) in graded.items()}
    return [ranks.get(each, 0) for each in words]


def _graded(phrase: str, degrees: dict[str, int]) -> tuple[int, str]:
    for word in sorted(degrees, key=len, reverse=True):
        if found := re.fullmatch(f"{word}(?: |$)(.*)|(.*) {word}", phrase):
            return degrees[word], found[1] or found[2] or ""
    return degrees[""], phrase


def _is_opposite(low: str, high: str) -> bool:
    return _OPPOSITES.get(low) == high or any(low == prefix + high for prefix in _NEGATING)
