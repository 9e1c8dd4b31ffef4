"""The anonymizer's rules for phone numbers.

They are patterns, and not a library's numbering plans, because a saved model carries its rules along and must treat
text the same way for good. A text's country is also unknown, and a national number is valid only in a given one.
"""

_DASH, _SPACE = r"\p{Pd}−", r"\p{Zs}"
_GAP = rf"(?:[{_SPACE}.]| ?[{_DASH}] ?)"
_JOIN = rf"[{_SPACE}{_DASH}]"
_NOT_ROUND = r"(?:[1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9])"
_EXTENSION = r"(?:(?i:,? ?(?:ext|extension)[.:]? ?| ?x|#|转|内線)\d{1,6})?"

# Written in a way that other numbers are not, so they may touch punctuation and letters.
_GROUPED = (
    rf"(?:\+?1{_GAP}?)?\(\d{{3}}\){_GAP}?\d{{3}}{_GAP}\d{{4}}",  # North America
    rf"(?:\+?1{_GAP})?\d{{3}}(?:{_GAP}|/)\d{{3}}{_GAP}\d{{4}}",
    rf"[+＋] ?\(?[1-9](?:(?: [{_DASH}] |[{_SPACE}{_DASH}.()]{{0,2}})\d){{8,14}}",  # international
    rf"1[3-9]\d{_JOIN}\d{{4}}{_JOIN}\d{{4}}",  # China
    rf"\(\d\d\) ?9?\d{{4}}[{_DASH}]\d{{4}}",  # Brazil
    rf"(?:8 ?)?(?:\(\d{{3}}\) ?|\d{{3}}{_JOIN})\d{{3}}[{_DASH}]\d\d[{_DASH}]\d\d",  # Russia
)
# These could also be amounts, or the digits after a decimal sign.
_PLAIN = (
    rf"(?:1|861)?[2-9]\d{{5}}{_NOT_ROUND}",  # North America, India, and China's mobiles
    rf"(?:447|91[6-9])\d{{5}}{_NOT_ROUND}",  # British and Indian mobiles without their plus
    rf"00[1-9]\d{{0,2}}(?:{_JOIN}?\d){{8,11}}",  # international
    rf"\(?0[1-9]\d{{1,3}}\)?[{_SPACE}{_DASH}/]?\d{{3,4}}{_JOIN}?\d{{3,4}}",  # with a trunk prefix
    rf"0[1-9](?:[{_SPACE}{_DASH}.]\d\d){{4}}|\(?0[1-9]\)? \d{{3,4}} \d{{4}}",
    rf"0[36]{_JOIN}\d{{4}}{_JOIN}\d{{4}}|0[1-9]\d{{1,2}}{_JOIN}\d{{2,3}} \d\d \d\d",
)
# These count only after a word such as "call".
_ANNOUNCED = (
    *_GROUPED,
    rf"\d{{3}}(?:{_JOIN}\d{{3}}){{2}}|\d{{3}}[{_DASH}]\d{{4}}|\d{{5}} \d{{5}}|\d{{4,11}}{_NOT_ROUND}",
)
_ANNOUNCEMENT = (
    r"\b(?:call|phone|tel|text|fax|cell|mobile|whatsapp)(?: me| us| number)?(?: at| on| is)?[.:]? ?"
    r"|(?:电话|電話|手机|手機|携帯|전화)(?:号码|番号|번호)?[是は:：]? ?"
)
_BEFORE_GROUPED = rf"^|[^\w$€£¥.{_DASH}]|(?:^|\D)[.{_DASH}]"
_BEFORE_PLAIN = rf"^|[^\w$€£¥#.,+{_DASH}]|[^\d\s][.{_DASH}]|(?:^|\D|\d{{4}}|\d{_GAP}\d{{2,3}}),"


def _any_of(numbers: tuple[str, ...]) -> str:
    return f"(?:{'|'.join(numbers)}){_EXTENSION}"


_LISTED = (
    (r"\d\d\D{0,3}\d\d", rf"({_BEFORE_GROUPED}){_any_of(_GROUPED)}(?:\b|([A-Za-z_]))", r"\1PHONE\2"),
    (r"\d{7}|0[1-9]\d*\D{1,2}\d", rf"({_BEFORE_PLAIN}){_any_of(_PLAIN)}\b", r"\1PHONE"),
)
PHONE_RULES = (
    *_LISTED * 2,  # a match uses up the digits by which the next number of a list is recognised
    (r"\d{3}\D?\d{3}", rf"(?i)({_ANNOUNCEMENT}){_any_of(_ANNOUNCED)}\b", r"\1PHONE"),
    # Full-width and Arabic digits, where a number starts as no amount does.
    (
        "[０-９]{3}",
        rf"(^|[^０-９．￥])(?:[＋０][０-９]|１[３-９])(?:[{_SPACE}{_DASH}ー（）]?[０-９]){{8,12}}",
        r"\1PHONE",
    ),
    ("[٠-٩۰-۹]{3}", rf"(^|[^٠-٩۰-۹٫])[+٠۰](?:{_JOIN}?[٠-٩۰-۹]){{9,13}}", r"\1PHONE"),
)
