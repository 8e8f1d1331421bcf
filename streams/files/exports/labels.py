"""The ways in which plain text says who speaks: "Ines: …", "[10:32] Ines: …", or a name above the words."""

import re
import unicodedata
from dataclasses import dataclass

from factmill.schemas.spelling import canonical
from factmill.streams.files.note_dates import CLOCK, DAY, ZONE

_TIME = rf"(?:(?:{DAY})(?:,? |T)(?:at )?)?{CLOCK}{ZONE}"
_NAME = r"@?(?P<name>[^\W\d][\w.@'’, -]{0,50}?)"
# What people add to their name in a meeting: "(he/him)", "[Guest]", "| Sales".
_ADDITIONS = r"(?:\s?[(\[][^()\[\]]{1,60}[)\]]){0,3}(?:\s\|[^:]{1,100}?)?"
_COLON = rf"{_ADDITIONS}\s?(?:\*\*)?(?: ?:(?:\*\*)?(?:\s+|$)|：\s*)"
_ZOOM = re.compile(
    rf"(?P<time>{_TIME})\s+(?:From|Von|De|Da|Van)\s+(?P<name>.{{1,200}}?)"
    r"(?:\s+(?:(?:[Tt]o|an|aan|a|à|para)\s+(?:(?! [Tt]o )[^:]){1,200}))?\s?:(?:\s+|$)"
)
_LABELS = [
    re.compile(form)
    for form in (
        rf"[\[(]?(?P<time>{_TIME})[\])]?\s*(?:[-–|]\s+)?(?:\*\*)?{_NAME}{_COLON}",
        rf"(?:\*\*)?{_NAME}(?:\*\*)?\s[\[(](?P<time>{_TIME})[\])](?::(?:\*\*)?(?:\s+|$)|$)",
        rf"(?:\[?(?P<time>{_TIME})\]?\s+)?<[@+]?(?P<name>[^\W\d][\w|-]{{0,30}})>\s+",
        rf"(?:[-*>] |>> )?\s*(?:\*\*)?{_NAME}(?: said)?{_COLON}",
        # Otter and Teams, and text copied from Slack or Discord.
        rf"{_NAME}{_ADDITIONS}(?:\s{{2,}}|\t| [—–] )(?P<time>{_TIME})$",
        rf"(?:From )?{_NAME}{_ADDITIONS} to (?:Everyone|Me)(?: \([^()]{{1,30}}\))? (?P<time>{_TIME})$",
        rf"\[(?P<time>{_TIME})\] {_NAME}$",
        rf"\[{_NAME}\] (?P<time>{_TIME})$",
        rf"\[{_NAME}\]:\s+(?!https?:)",
    )
]
# A line that holds only a name: a heading, or a name in bold, in brackets or between rules.
_HEADING = re.compile(
    rf"(?P<mark>#{{1,6}}(?=\s)|_?\*\*|[\[<]|={{2,}}|-{{2,}})[\s*_]*(?:\d{{1,4}}\. )?"
    rf"(?:\[?(?P<before>{_TIME})\]?[\s|–—-]+)?"
    rf"{_NAME}(?: said)?[*_:]*(?:[\s(\[,·|–—*_-]+(?P<time>{_TIME}|{DAY})[)\]]?)?{_ADDITIONS}[\s*_:#=\]>-]*"
)
# "Message 2 - Assistant", "Tool result" and "Jarvis (Assistant)" each name a role.
_FILLER = r"(?:[\s\d#:.·|–—_-]|messages?|turn|response|reply|prompt|input|output|result|call|use)*"
_DRESSED_ROLE = re.compile(
    rf"{_FILLER}(?P<role>user|human|assistant|ai|tool|system){_FILLER}(?:(?<=call|.use|sult): .*)?"
    r"|.{1,50} \((?P<after>assistant|ai|bot)\)",
    re.IGNORECASE,
)
_PARTICLES = frozenset(["de", "del", "der", "di", "da", "du", "van", "von", "la", "le", "bin", "al", "dos"])
# What starts a line of notes or minutes, and is nobody's name.
_TOPICS = frozenset(
    """note notes nb ps todo to from cc re subject title date time when where who what why how location place address
    name email phone age job status summary agenda attendees participants present absent action actions actionitems
    decision decisions update reminder idea ideas important warning error info debug warn example source link url tags
    topic goal goals result step tip fact edit transcript duration monday tuesday wednesday thursday friday saturday
    sunday today tomorrow yesterday morning afternoon evening breakfast lunch dinner work home family health
    january february march september october november december""".split()  # noqa: SIM905
)
TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)|\([0-B])")
_LONGEST_LABEL = 500
# Unicode's categories of format characters and of symbols.
_UNSEEN = ("Cf", "So", "Sk")


@dataclass(frozen=True, slots=True)
class Label:
    name: str
    time: str | None
    # What follows it on its line.
    words: str
    # What makes it a heading, such as `##`.
    mark: str = ""
    # Zoom's chat gives the time of day, and indents each message.
    is_zoom: bool = False


def label_of(line: str) -> Label | None:
    plain = _Plain(line)
    if match := _ZOOM.match(plain.text):
        name = re.split(r"\s[|(\[]", plain.shown(*match.span("name")))[0].strip()
        return Label(name, match["time"], plain.after(match.end()), is_zoom=True)
    for form in _LABELS:
        if (match := form.match(plain.text)) and _is_name(name := plain.shown(*match.span("name"))):
            return Label(name, match.groupdict().get("time"), plain.after(match.end()))
    return None


def heading_of(line: str) -> Label | None:
    if len(line) > 150:
        return None
    match = _HEADING.fullmatch((plain := _Plain(line)).text)
    hashes, _, title = plain.text.partition(" ")
    is_timed = match and (match["time"] or match["before"])
    if (
        set(hashes) == {"#"}
        and not is_timed
        and title != "Ai"
        and (named := _DRESSED_ROLE.fullmatch(title.strip("* ")))
    ):
        return Label((named["role"] or "assistant").lower(), None, "", hashes)
    if not match:
        return None
    name = plain.shown(*match.span("name")).strip("_- ")
    mark = match["mark"] if match["mark"][0] == "#" else match["mark"][-1]
    return Label(name, match["time"] or match["before"], "", mark) if _is_name(name) else None


def is_topic(name: str) -> bool:
    return canonical(name).rstrip("0123456789") in _TOPICS


def _is_name(name: str) -> bool:
    words = name.split()
    is_name = all(not word[0].islower() or word in _PARTICLES for word in words) or len(words) == 1
    return is_name and 0 < len(words) <= 5 and not is_topic(name)


class _Plain:
    """The start of a line as the patterns need it: with plain spaces, and without emoji or invisible characters."""

    def __init__(self, line: str) -> None:
        self._line, head = line, line[:_LONGEST_LABEL]
        self._places: range | list[int] = range(len(head))
        self.text = head
        if not head.isascii():
            kinds = [unicodedata.category(letter) for letter in head]
            self._places = [at for at, kind in enumerate(kinds) if kind not in _UNSEEN and head[at] != "\ufe0f"]
            # A vowel sign is no letter to a pattern.
            self.text = "".join({"Zs": " ", "Mn": "x", "Mc": "x"}.get(kinds[at], head[at]) for at in self._places)

    def shown(self, start: int, end: int) -> str:
        return " ".join("".join(self._line[at] for at in self._places[start:end]).split())

    def after(self, end: int) -> str:
        return self._line[self._places[len(self.text[:end].rstrip()) - 1] + 1 :].lstrip()
