"""Secrets that the words around them give away: "my password is …", `API_KEY=…`, "4821 is the door code".

Each label is judged by a window of fixed size around it, which keeps the time linear.
"""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from factmill.agents.text.redaction import vocabulary
from factmill.agents.text.redaction.patterns import Span
from factmill.agents.text.redaction.vocabulary import (
    COMPOUND_HEADS,
    CONJUNCTIONS,
    DESCRIPTIONS,
    FILLERS,
    FUNCTION_WORDS,
    LINKS,
    QUALIFIERS,
)

_LABELS = (
    f"(?:(?P<password>{vocabulary.PASSWORDS})|(?P<key>{vocabulary.KEYS})|(?P<code>{vocabulary.CODES})"
    f"|(?P<ambiguous>{vocabulary.AMBIGUOUS}))"
)
# A label may end a name in any style: DB_PASSWORD, dbPassword, PGPASSWORD, WLAN-Passwort.
_LABEL = re.compile(
    rf"(?!(?<=\b1)Password)(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z])|(?=(?i:passw|kennw)))"
    rf"(?i:{_LABELS})(?![a-zA-Z])(?:_?\d\b)?"
)
# Most text has no label, and this tells so many times faster.
_HINT = re.compile(
    r"pas|psw|pw|key|token|secret|cod|cred|pin|puk|cv|otp|[2m]fa|comb|log|sign|phrase|words|kennw|mdp|senha|clave"
    r"|contrase|wachtw|senord|kode|salas|parool|has[łl]o|heslo|jelsz|ifre|пароль|пин|密|パス|暗証|비밀"
)
_FIELD = re.compile(rf"(?:.*?(?:[^A-Za-z]|(?<=[a-z])(?=[A-Z])))??(?i:{_LABELS}|authorization|(?:set-)?cookie)")

_WINDOW = 300
_MOST_WORDS = 12
_LONGEST_PHRASE = 24
_SHORTEST_ANSWER = 6
_QUESTION = "password "

_ASSIGNMENT = re.compile(
    r"""(?:\\?["'`*\]]){0,3}[ \t]{0,9}(?P<sign>:=|=>|->|→|[:=：]|[是为為は]|[는은–—-](?= ))(?:\*\*?(?= ))?"""
)
_ELEMENT = re.compile(r"<(?P<name>[\w:.-]{1,60})>(?P<secret>[^<>\n]{1,300})</")
_TAG = re.compile(
    r"</?(?:(?P<inline>a|b|i|u|em|strong|span|code|bold|italic|content|monospace)\b|[A-Za-z][\w:.-]{0,60})"
    r"""(?:\s[\w:.-]{1,60}="[^<>"]{0,300}"){0,20}\s?/?>"""
)
_QUOTED = re.compile(
    r"""(?:\\"(?P<escaped>[^"\n]{1,300}?)\\"|"(?P<double>(?:[^"\\\n]|\\.){1,300})"|'(?P<single>[^\n]{1,300}?)'(?!\w)"""
    r"""|`+(?P<code>[^`\n]{1,300})`|[“„«‘「](?P<curly>[^\n”“»’」]{1,300})[”“»’」]"""
    r"""|\*\*(?P<bold>[^*\n]{1,300})\*\*)"""
)
# Markup and Chinese punctuation end a word as a space does.
_WORD = re.compile(r"(?:(?!</|<br|\\n)[^\s，。、！？；])+")
_OPENING, _CLOSING = "\"'`([{“„«‘", "\"'`)]}”»’.,;:?…"
_PLACEHOLDER = re.compile(
    r"[*•xX.…_-]+|<.*>|\[[A-Za-z_]+\]?|\$\{.*|\{\{.*|\$[A-Z_]+|%\w+%|%s|[A-Za-z_.]+[(\[].*|(?:self|os|env)\..*"
)
_NOT_SECRET = re.compile(
    r"(?i)(?:\d+(?:st|nd|rd|th|s|am|pm|k|x|gb|mb)|\d+-[a-z-]+|v?\d+(?:\.\d+)+|\d{4}-\d\d-\d\d\S*|\d\d?[/:]\d\d?\S*"
    r"|\w+://.*|[\w.+-]+@[\w-]+\.[a-z.]+|1password|(?:sha|aes|rsa|base|utf|wpa|oauth|argon|pbkdf|win(?:dows)?|office"
    r"|covid|iphone|ed)-?\d+\w{0,2}|[$€£]\d[\d,.]*(?:/[a-z]+)?"
    r"|[qh]\d\W?\d+|[~.]?/.*|[#@]\w+"
    r"|[\w./-]+/[\w-]+\.[a-z]{1,4}|\*+[a-z]+\**|(?-i:[A-Z]+(?:_[A-Z]+)+)(?:=.*)?)"
)
_DIGITS = re.compile(r"[#*]?\d(?:[ -]?\d){2,11}[#*]?(?![\w%/]|[.,:]\d| (?:years|times|days|digits|dollars|points))")
_CHANGES = re.compile(r"(?i)chang|set|updat|switch")
_USES = re.compile(r"(?i)\b(?:use|using|try|enter|type|(?:in|on|connect|it) with)(?: the)? $")
# Generators join words or groups of capitals with hyphens: plum-otter-lamp, ABCD-EFGH-IJKL.
_JOINED = re.compile(r"[a-z]{3,}(?:-[a-z]{3,}){2,}|[A-Z]{4,}(?:-[A-Z]{4,})+")
_YEAR = re.compile(r"(?:19|20)\d\d")
_NAMED_AFTER = re.compile(
    r"""(?i)(?<!\S)["'`“‘]?(?P<secret>[^\s"`”]{3,100}?)["'`”’]?(?:,? (?:that|which|it))?(?: is| was| as| for|['’]s)"""
    r""" (?:now |still )?(?:my|the|our|your|his|her|their) (?:[\w'’-]{1,20} ){0,3}$"""
)


def names_a_secret(field: str, value: str) -> bool:
    """Whether a JSON field or a header is, by its name, a secret as a whole."""
    match = _FIELD.fullmatch(field[-80:])
    if match is None or _PLACEHOLDER.fullmatch(value):
        return False
    if match.lastgroup == "code":
        return _DIGITS.fullmatch(value) is not None
    if match.lastgroup == "ambiguous":
        return match["ambiguous"].lower() in ("token", "secret", "pass") and _looks_made_up(value, 6)
    return True


def find_labelled(text: str) -> Iterator[Span]:
    if "</" not in text:
        yield from _near_labels(text)
        return
    # A tag must not hide the link between a label and its value, and masking one would break the XML.
    yield from _in_elements(text)
    for tag in _TAG.finditer(text):
        if '"' in tag[0]:
            yield from ((tag.start() + start, tag.start() + end) for start, end in _near_labels(tag[0]))
    untagged = _TAG.sub(lambda tag: (" " if tag["inline"] else "\n") * len(tag[0]), text)
    for start, end in _near_labels(untagged):
        for piece in re.finditer(
            r"(?:^|(?<=>))[^<]+" if text[start:end] != untagged[start:end] else r"(?s).+", text[start:end]
        ):
            yield start + piece.start(), start + piece.end()


def asks_for_a_secret(text: str) -> bool:
    """Whether a turn's last question, or else its last sentence, names one."""
    sentences = re.split(r"(?<=[.!?])\s+|(?<=[。！？])(?=.)", text[-_WINDOW:].strip())
    last = next((one for one in reversed(sentences) if one.endswith(("?", "？"))), sentences[-1])
    return any(one.lastgroup != "ambiguous" and not _starts_compound(last, one.end()) for one in _labels(last))


def find_answer(text: str) -> Iterator[Span]:
    """The secret in a turn, if the one before it asked for one."""
    at, word = len(text) - len(text.lstrip()), text.strip().rstrip(_CLOSING + "!")
    # A name or a "Yesterday" answers another kind of question.
    is_plain = word.isalpha() and word.islower() and len(word) >= _SHORTEST_ANSWER
    if is_plain and word not in FUNCTION_WORDS and not _describes(word):
        yield at, at + len(word)
    asked = f"{_QUESTION}{text[:_WINDOW]}"
    for label in islice(_labels(asked), 1):
        for start, end in _in_clause(asked, label, len(_QUESTION), is_linked=False, is_answer=True):
            if not vocabulary.is_called_an_identifier(asked, start):
                yield start - len(_QUESTION), end - len(_QUESTION)


def _labels(text: str) -> Iterator[re.Match[str]]:
    """Searches a window at a time, and only those with a hint, so that no one search holds the interpreter for long."""
    reached = 0
    for start in range(0, len(text), _WINDOW):
        # The overlap holds the longest label and what it looks ahead to.
        end = start + 2 * _WINDOW
        if _HINT.search(text[start : start + _WINDOW + 40].lower()):
            for label in _LABEL.finditer(text, max(start, reached), end):
                if label.start() >= start + _WINDOW:
                    break
                reached = label.end()
                yield label


def _near_labels(text: str) -> Iterator[Span]:
    for label in _labels(text):
        kind = label.lastgroup or ""
        for span in _after(text, label, kind):
            if kind != "ambiguous" or not vocabulary.is_called_an_identifier(text, span[0]):
                yield span
        before = _NAMED_AFTER.search(text, max(0, label.start() - 120), label.start())
        if before and _is_unmistakable(before["secret"], kind) and not _starts_compound(text, label.end()):
            yield before.span("secret")


def _in_elements(text: str) -> Iterator[Span]:
    return (match.span("secret") for match in _ELEMENT.finditer(text) if names_a_secret(*match.group("name", "secret")))


def _starts_compound(text: str, at: int) -> bool:
    following = text[at : at + 20].replace("_", " ").replace("-", " ").split()
    return bool(following) and following[0].lower().rstrip(".,:;=?!*") in COMPOUND_HEADS


def _after(text: str, label: re.Match[str], kind: str) -> Iterator[Span]:
    at = label.end()
    if _starts_compound(text, at):
        return
    is_linked = False
    if assignment := _ASSIGNMENT.match(text, at):
        at, is_linked = assignment.end(), True
        in_name = text[label.start() - 1 : label.start()] == "_" and label[0].isupper()
        if assignment["sign"] == "=" and (kind in ("password", "key") or (in_name and label[0] != "LOGIN")):
            yield from _assigned(text, at)
            return
    # A quote that closes the label does not open a value.
    at += not is_linked and text[at : at + 1] in ("`", '"')
    yield from _in_clause(text, label, at, is_linked=is_linked)


def _in_clause(text: str, label: re.Match[str], at: int, *, is_linked: bool, is_answer: bool = False) -> Iterator[Span]:
    """Walks the words after a label. A link, such as "is" or a colon, makes the next word the likely secret."""
    kind, name, before = label.lastgroup or "", label[0].lower(), text[max(0, label.start() - 60) : label.start()]
    # An ordinary word is a password only straight after the first link: later ones belong to other clauses.
    may_be_plain = kind == "password" and not is_answer and not name.endswith(("passwords", "phrases", "codes", "keys"))
    is_change = _CHANGES.search(before + text[at : at + 20]) is not None
    previous, sentences = "", 0
    for number, word in enumerate(islice(_WORD.finditer(text, at, at + _WINDOW), _MOST_WORDS)):
        bare = word[0].lower().strip(_CLOSING + "!")
        if is_linked and _PLACEHOLDER.fullmatch(bare.lstrip(_OPENING)):
            return
        links = bare in LINKS or word[0] in ("'s", "’s") or word[0].endswith((":", "=", "->", "=>"))
        if not (is_linked and bare in FILLERS):
            is_given = is_linked or (number == 0 and bool(_QUOTED.match(text, word.start()) or _USES.search(before)))
            span = _value(
                text, word.start(), kind, is_next=is_linked or number == 0, is_quotable=may_be_plain and is_given
            )
            if span is None and may_be_plain and is_given and not links:
                span = _phrase(text, word.start(), is_sentence="phrase" in name)
            if span:
                yield span
                # A login is a name and a password, and "from a to b" is two passwords.
                if kind == "code" or not re.match(r"\W{0,3}(?:to|and|or|not|/) ", text[span[1] : span[1] + 9]):
                    return
            ends_subject = bare in CONJUNCTIONS or (
                number == 0 and not (links or bare in QUALIFIERS or word[0][0] in ",(")
            )
            may_be_plain = may_be_plain and not is_linked and not ends_subject
            is_linked = False
        # "The password to the safe" has no link, and "changed my password to sunshine" has.
        if links and (bare not in ("to", "as") or is_change or kind == "code") and previous not in ("that", "which"):
            is_linked = True
        if word[0].endswith((".", "?", "!")):
            sentences, may_be_plain = sentences + 1, False
            if sentences > 1 or kind == "ambiguous":
                return
        previous = bare


def _assigned(text: str, at: int) -> Iterator[Span]:
    """The value in `PASSWORD=value`, whatever it looks like."""
    at += text.startswith(" ", at)
    if quoted := _QUOTED.match(text, at):
        start, end = quoted.span(quoted.lastgroup or 0)
    elif word := _whole_word(text, at):
        # The next setting of a connection string or a query stays readable.
        value = re.split(r"[;&](?=[\w ]{1,30}=)", word, maxsplit=1)[0].rstrip("\"'`,;.)")
        start, end = at, at + len(value)
    else:
        return
    if start < end and not _PLACEHOLDER.fullmatch(text[start:end]) and text[start:end].lower() not in ("none", "null"):
        yield start, end


def _whole_word(text: str, at: int) -> str:
    word = _WORD.match(text, at, at + 10 * _WINDOW)
    return word[0] if word else ""


def _value(text: str, at: int, kind: str, *, is_next: bool, is_quotable: bool) -> Span | None:
    """The secret that starts at `at`. One that `is_next` to its label or link needs to look less like one."""
    if is_next and (quoted := _QUOTED.match(text, at)):
        inner = quoted[quoted.lastgroup or 0]
        is_secret = is_quotable or (kind == "key" and " " not in inner) or _is_unmistakable(inner, kind)
        if is_secret and not _PLACEHOLDER.fullmatch(inner):
            return quoted.span(quoted.lastgroup or 0)
    word = _whole_word(text, at)
    start = at + len(word) - len(word.lstrip(_OPENING))
    word = word.lstrip(_OPENING).rstrip(_CLOSING)
    if kind in ("code", "password") and is_next and (digits := _DIGITS.match(text, start)):
        is_whole = digits.end() >= start + len(word.rstrip("!"))
        if is_whole and (len(digits[0]) > 3 or kind == "code"):
            return digits.span()
    if is_next and _JOINED.fullmatch(word) and FUNCTION_WORDS.isdisjoint(word.split("-")):
        return start, start + len(word)
    if kind == "code":
        is_secret = is_next and _looks_made_up(word, 4) and sum(map(str.isdigit, word)) > 1
    elif is_next:
        is_secret = _looks_made_up(word, {"password": 4, "key": 6}.get(kind, 8))
        is_secret = is_secret or (kind == "key" and len(word) >= 12 and word.isalnum() and not _describes(word))
    else:
        is_secret = _looks_made_up(word, 6 if kind != "ambiguous" else 10)
    if is_secret and (kind != "ambiguous" or any(map(str.isdigit, word))):
        return start, start + len(word)
    return None


def _describes(word: str) -> bool:
    return word in DESCRIPTIONS or len(word) < 3 or vocabulary.DESCRIBING_ENDING.fullmatch(word) is not None


def _phrase(text: str, at: int, *, is_sentence: bool) -> Span | None:
    """Plain words up to the end of their clause, unless they only describe the password.

    One that `is_sentence` may hold small words such as "my" and "has".
    """
    line = text[at : at + _WINDOW].partition("\n")[0]
    clause = re.split(r"[.!?;](?:\s|$)|</| [–—-] |[(\"”]", line, maxsplit=1)[0]
    # A recovery phrase may have commas in it, and words such as "about".
    words = list(islice(_WORD.finditer(clause), _LONGEST_PHRASE))
    bare = [word[0].lower().strip(_CLOSING) for word in words]
    is_sentence = len(words) > 2 and (
        (is_sentence and (bare[0] in ("my", "i", "we") or bare[0] not in FUNCTION_WORDS))
        or (len(words) <= 5 and clause[0].isupper() and bare[-1][-1:].isdigit())
    )
    if len(words) < 12 or sum(word in FUNCTION_WORDS for word in bare) > len(words) / 6:
        count = len(words) if is_sentence else len(list(takewhile(lambda word: word not in FUNCTION_WORDS, bare)))
        count = next((n for n, word in enumerate(words[:count], 1) if word[0].endswith(",")), count)
        words, bare = words[:count], bare[:count]
    if not words or _PLACEHOLDER.fullmatch(words[0][0].rstrip(",")) or _NOT_SECRET.fullmatch(bare[0]):
        return None
    # "Correct" describes a password, and "correct horse battery" is one.
    describes = _describes(bare[0]) or (len(words) > 1 and bare[0].endswith("ing"))
    if describes and (len(words) < 3 or bare[1] in FUNCTION_WORDS or _describes(bare[1])):
        return None
    return at + words[0].start(), at + words[-1].start() + len(words[-1][0].rstrip(_CLOSING))


def _is_unmistakable(word: str, kind: str) -> bool:
    if kind in ("code", "password") and _DIGITS.fullmatch(word):
        return kind == "code" or not _YEAR.fullmatch(word)
    return _looks_made_up(word, 6 if kind != "ambiguous" else 8) and (kind == "password" or not word.isalpha())


def _looks_made_up(word: str, shortest: int) -> bool:
    """Whether it mixes letters, digits and signs as no word of a language does."""
    if len(word) < shortest or " " in word or _PLACEHOLDER.fullmatch(word) or _NOT_SECRET.fullmatch(word):
        return False
    # Markdown's bold marks are no part of the word.
    inner = word.replace("**", "").rstrip("!")
    if not any(map(str.isalpha, word)) or _NOT_SECRET.fullmatch(inner):
        return False
    has_sign = any(sign in inner for sign in "!@#$%^&*+=~_")
    return has_sign or any(map(str.isdigit, word)) or len(re.findall("[a-z][A-Z]", word)) > 1
