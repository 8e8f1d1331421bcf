"""Finds what a turn's speaker does not assert: quoted mail, pasted memories, code, dreams and pretence."""

import re
from collections.abc import Iterator, Sequence

from factmill.agents.text.sentences import sentence_spans

Span = tuple[int, int]


def _pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace("'", "['’]"), re.IGNORECASE | re.MULTILINE)


_QUOTATION = re.compile(r"\"[^\"]{2,3000}\"|“[^“”]{2,3000}”|«[^«»]{2,3000}»|(?<!\w)['‘][^\n]{2,300}?['’](?!\w)")

_FENCE = re.compile(r"^[ \t]*+(```|~~~).*?(?:\1|\Z)", re.MULTILINE | re.DOTALL)
_JSON_OPENING = re.compile(r"(?:\[\s*+)?\{\s*+[\"'][^\"'\n]{1,80}[\"']\s*+:|^\[\s*+\"", re.MULTILINE)
_JSON_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.){0,2000}+"|[\[\]{}]')

# A block in tags, a list of memories, or the lines of a search's context with their heading.
_RECALLED = re.compile(
    r"<([A-Za-z][\w-]{0,40})>\n?.*?</\1>|^[^\n]{0,60}(?i:memor|recall)[^\n]{0,60}:\n(?:[-*•] [^\n]*\n?)+|"
    r"(?:^[^\n]{0,80}:\n)?(?:^- (?:\[[a-z][^]\n]{2,40}\] |\d{4}-\d\d-\d\d [^\n]{0,80}\")[^\n]*\n?)+",
    re.MULTILINE | re.DOTALL,
)
_QUOTED_LINES = re.compile(r"(?:^[ \t]*+>(?![=_.<:]).*+\n?)+", re.MULTILINE)
_MAIL_HEADER = _pattern(
    r"^[ \t]*+(?:[-_=]{2,40} ?(?:original|forwarded)\b.{0,60}|begin forwarded message:?|"
    r"from: .{1,200}\n(?:sent|date|to|subject|cc): .*)$|"
    r"^(?:fwd?|forwarded(?: (?:message|e?-?mail))?(?: from .{1,60})?):"
)
_LETTER = r"(?:e-?mail|mail|message|text|letter|note|reply|post|review|dm|sms|tweet|comment)"
_INTRODUCES_QUOTE = _pattern(
    r"(?:(?<!\bI )\b(?:wrote|writes|texted|e-?mailed|messaged|posted|replied|sent (?:me |us )?(?:this|the following)|"
    r"what (?:\w+ ){1,3}(?:sent|said))|"
    r"\b(?:forward(?:ing|ed)|pasting)|"
    rf"\b{_LETTER} (?:from|(?:that )?(?:I|we) (?:just )?(?:got|received)|says|said|reads|(?:\w+ ){{1,3}}sent))"
    r"\b[^:.!?\n]{0,50}:(?=\s)"
)

_ASKING = (
    r"(?:(?:hi|hey|ok|okay|now|also|and|then|next|please|pls|kindly|just|quickly)[ ,]+|(?:can|could|would|will) you |"
    r"help me (?:to )?|I(?: need| want| would like|'d like) (?:you to |help (?:to |with )?)){0,4}"
)
_TEXT = (
    rf"(?:{_LETTER}|sentences?|paragraph|passage|essay|draft|bio|grammar|spelling|typos?|wording|english|story|"
    r"article|line|phrase|following|cv|resume|punctuation)"
)
_REQUEST = _pattern(
    rf"{_ASKING}(?:(?:translat|proof-?read|rephras|paraphras|rewrit|reword|spell-?check|copy-?edit|summari[sz])"
    r"(?:e|ing|ion)?\b|"
    r"(?:correct|fix|check|edit|polish|improve|shorten|review|tidy|clean up|simplify|look over|make|put|turn|say)\b"
    rf"(?: [^:.!?\n]{{0,30}}\b{_TEXT}\b| (?:this|these)\b(?! out)(?=[^:.!?\n]{{0,30}}:| (?:in|into|sound|more)\b))|"
    r"how (?:do|would|can|should) (?:you|I|we|one) (?:say|write|translate)\b|how to say\b|"
    rf"(?:is|does) (?:this|the following)(?: {_TEXT})? (?:\w+ )?(?:correct|right|grammatical|natural|ok|okay)\b|"
    r"what(?: is|'s) (?:the )?\w+ for(?= [\"“'‘])|what does(?= [\"“'‘])|(?-i:[Ii]n(?:to)? [A-Z]\w+(?:ish|ese|an|ch))"
    r"(?:,? please)?(?=:))"
)
_POINTS_AHEAD = _pattern(rf"\b(?:this|these|below|following|for me|(?:my|the|an?) (?:\w+ ){{0,2}}{_TEXT})\b")
_POINTS_BACK = _pattern(r"\b(?:that|above|it|this)\b")
_ONLY_A_LANGUAGE = _pattern(r"(?: (?:from|in|into|to) \w+){0,2}(?:,? please)?[.!?]*")

_DREAM = _pattern(
    r"\b(?:dream(?:t|ed)|(?:was|keep|kept|been) dreaming|daydream\w*)\b(?= (?!(?:of|about|up|big|for)\b)\w)|"
    r"\b(?:ha(?:d|ve|ving)) (?:an?|this|the) (?:\w+,? ){0,3}(?:dream|nightmare)(?: last night| again)?"
    r"(?: (?:that|where|in which|about|I|we)\b|[,:.!]| [-–—])|"
    r"\bin (?:my|the|this|that|his|her|last night's) (?:\w+ )?(?:dream|nightmare)s?(?=,| (?:I|we|he|she|my|last)\b)"
)
_PAST = _pattern(r"\b(?:was|were|had|then|suddenly|could|went|got|flew|came|saw|in it|\w{2,}[^e\W]ed)\b")
_BACK_TO_REALITY = _pattern(
    r"\b(?:woke|wake up|in real(?:ity| life)|irl|anyways?|seriously|for real|in fact|actually|really,|"
    r"back to reality|out of character|by the way|btw|yesterday|today|this morning|last (?:week|month|year))\b"
)
_SOMEONE = r"(?:that |for (?:a|the) \w+ (?:that )?)?(?:I|we|you|he|she|they|my|our|your|there|(?-i:[A-Z]\w+) )\b"
# These govern the rest of their paragraph.
_PRETENCE = _pattern(
    rf"{_ASKING}(?:(?:let's|let us|lets) )?(?:(?:pretend|role-?play|role play|play a game|act (?:as|like))\b|"
    rf"(?:imagine|suppose|supposing|assume|assuming|say|what if),? {_SOMEONE}|hypothetically\b|"
    r"for the sake of (?:argument|(?:the|this) \w+)|in an? (?:parallel|alternate|alternative|ideal|perfect) \w+|"
    r"(?:in|for) (?:this|our|the) (?:role-?play|scenario|hypothetical|simulation|exercise)\b|"
    r"write (?:me )?an? (?:\w+ ){0,2}(?:story|poem|song|scene|dialogue|joke)\b)"
)
# These govern the rest of their sentence.
_FICTION = _pattern(
    r"\b(?:pretend(?:ed|ing|s)?|(?:lied|joked|joking|fantasi[sz]\w+) (?:that|and said)|"
    r"imagin(?:ed|ing) (?:that|I|we))\b"
    r"|^(?:in|for) (?:my|the|this|our) (?:\S+ )?(?:novel|story|screenplay|play|game|campaign|fanfic|sketch),? "
    r"(?:I|we|my)\b"
)
_RETRACTION = _pattern(r"(?:^|[,(–—-] ?|\.\.\. ?)(?:(?:haha|lol|nah|no),? )?(?:(?:just|only) (?:kidding|joking)|jk)\b")


def find_frames(text: str, previous: str = "") -> list[Span]:
    """In order and without overlaps. `previous` is the same speaker's turn before, which may announce this one."""
    if _announces_material(previous):
        return [(0, len(text))]
    sentences, recalled = sentence_spans(text, english=True), (found.span() for found in _RECALLED.finditer(text))
    found = [*recalled, *_code(text), *_quoted(text), *_material(text, sentences), *_unreal(text, sentences)]
    frames: list[Span] = []
    for start, end in sorted(found, key=lambda span: (span[0], -span[1])):
        if (start := max(start, frames[-1][1] if frames else 0)) < end:
            frames.append((start, end))
    return frames


def _code(text: str) -> Iterator[Span]:
    yield from (fence.span() for fence in _FENCE.finditer(text))
    end = 0
    while opening := _JSON_OPENING.search(text, end):
        depth, end = 0, len(text)
        for token in _JSON_TOKEN.finditer(text, opening.start()):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if not depth:
                end = token.end()
                break
        yield opening.start(), end


def _quoted(text: str) -> Iterator[Span]:
    yield from (lines.span() for lines in _QUOTED_LINES.finditer(text))
    if header := _MAIL_HEADER.search(text):
        yield header.start(), len(text)
    for cue in _INTRODUCES_QUOTE.finditer(text):
        start, end = _what_follows(text, cue.end())
        if _QUOTED_LINES.match(text, start):
            # A mail program's "On Monday, Lena wrote:" is no more the speaker's than the lines under it.
            start = text.rfind("\n", 0, cue.start()) + 1 or cue.start()
        yield start, end
        if end == len(text):
            return


def _what_follows(text: str, at: int) -> Span:
    """The quotation or quoted lines that start here; failing that, the rest of the text."""
    while at < len(text) and text[at].isspace():
        at += 1
    marked = _QUOTATION.match(text, at) or _QUOTED_LINES.match(text, at) or _FENCE.match(text, at)
    return marked.span() if marked else (at, len(text))


def _material(text: str, sentences: Sequence[Span]) -> Iterator[Span]:
    for index, (start, end) in enumerate(sentences):
        if not (request := _request(text, start, end)):
            continue
        rest = text[request.end() : end]
        opening = re.search(r":|(?<!\w)(?=[\"“«'‘])", rest)
        is_bare = _ONLY_A_LANGUAGE.fullmatch(rest.rstrip())
        if opening:
            span = _what_follows(text, request.end() + opening.end())
        elif index + 1 < len(sentences) and (is_bare or _POINTS_AHEAD.search(text, request.start(), end)):
            span = _what_follows(text, end)
        elif index and (is_bare or _POINTS_BACK.search(text, request.start(), end)):
            span = 0, start
        else:
            span = request.end(), end
        yield span
        if span[1] == len(text):
            return


def _request(text: str, start: int, end: int) -> re.Match[str] | None:
    """A request to work on a text, at the start of the sentence or of one of its first clauses."""
    breaks = re.compile(r"[,;] (?:so |and )?| [-–—] ").finditer(text, start, min(end, start + 200))
    requests = (_REQUEST.match(text, at, end) for at in (start, *(each.end() for each in breaks)))
    return next(filter(None, requests), None)


def _announces_material(previous: str) -> bool:
    """Whether a short turn ends by asking for work on a text that it does not hold."""
    sentences = sentence_spans(previous, english=True) if len(previous) < 300 else []
    if not sentences or not (request := _request(previous, *sentences[-1])):
        return False
    rest = previous[request.end() :].rstrip()
    is_announced = rest.endswith(":") or re.search(r"(?i)\b(?:following|next|something)\b", previous[request.start() :])
    return bool(is_announced) and not re.search(r"[:\"“«]", rest[:-1])


def _unreal(text: str, sentences: Sequence[Span]) -> Iterator[Span]:
    ongoing: str | None = None
    for index, (start, end) in enumerate(sentences):
        sentence = text[start:end]
        if index and text.count("\n", sentences[index - 1][1] - 1, start) > 1:
            ongoing = None
        # A dream is told in the past tense, so a sentence in the present has left it.
        if _BACK_TO_REALITY.search(sentence) or (ongoing == "dream" and not _PAST.search(sentence)):
            ongoing = None
        if ongoing:
            yield start, end
        elif _PRETENCE.match(sentence):
            ongoing = "pretence"
            yield start, end
        elif cue := _DREAM.search(sentence) or _FICTION.search(sentence):
            turn = re.compile(r"(?i)\b(?:but|and then|then|until|when)\b").search(sentence, cue.end())
            is_over = turn and _BACK_TO_REALITY.search(sentence, turn.end())
            ongoing = "dream" if cue.re is _DREAM and not is_over else None
            yield start + cue.start(), start + turn.start() if turn and is_over else end
        if retraction := _RETRACTION.search(sentence):
            joke = start if retraction.start() or not index else sentences[index - 1][0]
            yield joke, start + retraction.end()
