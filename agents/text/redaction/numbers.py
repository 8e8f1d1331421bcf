"""Card numbers, bank accounts, phone numbers and mail addresses."""

import re
import sys
from collections.abc import Iterator

from factmill.agents.text.redaction.patterns import Span
from factmill.agents.text.redaction.vocabulary import is_called_an_identifier

_DIGIT_GROUPS = re.compile(r"(?<![A-Za-z\d])(?<!\d[.,])\d{3,}+(?:(?:[^\S\n]{1,2}+|\n| ?[.‐-―-] ?)\d{2,}+)*+")
_DIGITS = re.compile(r"\d+")
# The issuers' prefixes, with the lengths that they give out.
_CARD = re.compile(
    r"(?:4\d{3}|5[0-8]\d\d|6\d{3}|35\d\d|220\d|22[2-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}(?:\d{3})?"
    r"|3[47]\d{13}|3[0689]\d{12}"
)
_CARD_NAMED = re.compile(
    r"(?i)\b(?:card|visa|mastercard|amex|maestro|cc|kreditkarte|carte|tarjeta)(?:\b|_|n)[^\d.!?\n]{0,40}$"
)
_SHORTEST_CARD, _LONGEST_CARD = 13, 19

_IBAN = re.compile(r"(?i)(?<![a-z\d])[a-z]{2}\d\d(?=((?: ?[a-z\d]){11,30}))")
_EMAIL = re.compile(r"(?<![\w.%+-])[\w.%+-](?:[\w.%+-]|'(?=\w)){0,63}+@(?:[\w-]{1,63}+\.){1,8}[^\W\d_]{2,24}")
_SEVEN_DIGITS = re.compile(r"\d(?:\D{0,3}\d){6}")
_PHONE_NAMED = re.compile(
    r"(?i)\b(?:(?:tele)?phone|mobile|cell|tel|fax|landline|whatsapp|call|text|ring|reach|(?:my|his|her|new) number)\b"
    r"[^\d\n!?\"|]{0,25}?(?P<secret>\(?\d(?:[ ().-]{0,2}\d){6,14})(?!\d)"
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[.-]\d\d?[.-]\d{4}|(?:19|20)\d\d ?- ?(?:19|20)\d\d$")
# The North American form is unlike any other number.
_PHONE_PLAIN = re.compile(r"(?<![\w.-])(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}(?![\w-])")


def find_cards(text: str) -> Iterator[Span]:
    for run in _DIGIT_GROUPS.finditer(text):
        if run.end() - run.start() < _SHORTEST_CARD or is_called_an_identifier(text, run.start()):
            continue
        groups = list(_DIGITS.finditer(text, *run.span()))
        is_named = _CARD_NAMED.search(text, max(0, run.start() - 60), run.start()) is not None
        # An expiry date or an amount may follow or precede the number with only a space between.
        for first in range(len(groups)):
            if end := _end_of_card(groups[first : first + 5], is_named=is_named and first == 0):
                yield groups[first].start(), end


def _end_of_card(groups: list[re.Match[str]], *, is_named: bool) -> int | None:
    """A number that is called a card is masked even if it was mistyped."""
    from stdnum import luhn

    digits, end = "", None
    for count, group in enumerate(groups, 1):
        if len(digits) + len(group[0]) > _LONGEST_CARD or (count == 2 and len(digits) not in (4, 6, 8)):
            break
        digits += "".join(str(int(digit)) for digit in group[0])
        # Nineteen digits in one piece are more often the id of a post or a user.
        is_valid = _CARD.fullmatch(digits) and (count > 1 or len(digits) < _LONGEST_CARD) and luhn.is_valid(digits)
        if is_valid or (is_named and end is None and len(digits) >= _SHORTEST_CARD):
            end = group.end()
    return end


def find_ibans(text: str) -> Iterator[Span]:
    from stdnum import iban

    for match in _IBAN.finditer(text):
        start, longest = match.start(), match.end(1)
        ends = (end for end in range(longest, start + 14, -1) if not text[end : end + 1].isalnum())
        if end := next((end for end in ends if iban.is_valid(text[start:end], check_country=False)), None):
            yield start, start + len(text[start:end].rstrip())


def find_emails(text: str) -> Iterator[Span]:
    if "@" in text:
        yield from (match.span() for match in _EMAIL.finditer(text))


def find_phones(text: str, region: str | None) -> Iterator[Span]:
    if not _SEVEN_DIGITS.search(text):
        return
    from phonenumbers import Leniency, PhoneNumberMatcher

    # A country code is sign enough. Without one, the number must be one that the region gives out.
    searches = [(None, Leniency.POSSIBLE)] if "+" in text or "＋" in text else []
    for where, leniency in [*searches, (region, Leniency.VALID)] if region else searches:
        yield from ((found.start, found.end) for found in PhoneNumberMatcher(text, where, leniency, sys.maxsize))
    yield from (match.span() for match in _PHONE_PLAIN.finditer(text))
    yield from (match.span("secret") for match in _PHONE_NAMED.finditer(text) if not _DATE.match(match["secret"]))
