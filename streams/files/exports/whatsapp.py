"""WhatsApp's "Export chat": text whose dates, clock and notices follow the phone's system and language."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date

from factmill.schemas import digest
from factmill.schemas.timestamps import DateOrder
from factmill.streams.files.exports.turns import LeftOut, own_words, turn
from factmill.streams.files.rows import Row
from factmill.streams.files.source import FENCE, InputFile, tidy

_AM = ("am", "vorm", "fm", "ap", "上午", "凌晨", "清晨", "早上", "午前", "오전", "ص", "πμ", "öö", "sa", "pg")
_PM = ("pm", "nachm", "em", "ip", "下午", "中午", "傍晚", "晚上", "午後", "오후", "م", "μμ", "ös", "ch", "ptg")
_HALF = "|".join(r"\.?\s?".join(word) + r"\.?" for word in (*_AM, *_PM))
# iOS brackets the time, and Android follows it with a dash.
_HEADER = re.compile(
    r"(?P<bracket>\[)?(?P<date>(?P<a>\d{1,4})(?P<mark>[/.-]) ?(?P<b>\d\d?)(?P=mark) ?(?P<c>\d{1,4}))\.?(?: г\.)?[,،]?\s"
    rf"(?:(?:klo|kl\.|à|às|um)\s)?(?P<before>{_HALF})?\s?(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d))?"
    rf"\s?(?P<after>{_HALF})?(?(bracket)\]\s|\s[-–]\s)(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_DIRECTION_MARKS = dict.fromkeys([0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2066, 0x206A)])
_SENDER = re.compile(r"(?:~\s)?(?P<name>[^:\n]{1,80}?) ?:(?:\s|$)")
# On Android a notice has no sender, but a group's name in it may hold a colon.
_NOTICE_WITH_COLON = re.compile(r'["“„«]|\b(?:changed|created|added|removed|pinned|end-to-end)\b')
_NO_WORDS = re.compile(
    r"<[^<>\n]{4,80}>|null|(?:image|video|audio|sticker|GIF|document|Contact card) omitted"
    r"|location: https://\S+|live location shared|POLL:\n.*",
    re.DOTALL,
)
_NOTICE = re.compile(
    r"(?:This message was deleted|You deleted this message|Missed (?:group )?(?:voice|video) call"
    r"|Waiting for this message|Messages and calls are end-to-end encrypted.*|Diese Nachricht wurde gelöscht"
    r"|Du hast diese Nachricht gelöscht|Se eliminó este mensaje|Eliminaste este mensaje|Ce message a été supprimé"
    r"|Vous avez supprimé ce message|Mensagem apagada|Questo messaggio è stato eliminato)\.?"
)
_ATTACHED = re.compile(
    r"[^\n]{1,200}\.\w{2,5} \((?:file attached|Datei angehängt|[^()\n]{0,12}(?:adju|anex|joint)\w*)\)"
)
_EDITED = re.compile(r"<[^<>\n]{0,40}(?:edit|bearbeit|modifi|bewerkt)[^<>\n]{0,20}>\Z")
_ORDERS: tuple[DateOrder, ...] = ("DMY", "MDY")


def is_whatsapp(lines: list[str]) -> bool:
    """A log file may start its lines in the same way, but has no people in it."""
    headers = [match for line in lines[:200] if (match := _header(line))]
    if not any(map(_header, lines[:5])):
        return False
    senders = {sender["name"] for match in headers if (sender := _SENDER.match(_plain(match["rest"])))}
    return bool(senders - {"INFO", "DEBUG", "WARN", "WARNING", "ERROR", "TRACE"})


def _plain(text: str) -> str:
    return text if text.isascii() else text.translate(_DIRECTION_MARKS)


def _header(line: str) -> re.Match[str] | None:
    return _HEADER.match(line.lstrip("\u200e\u200f\ufeff ").replace("\u200f", ""))


@dataclass(slots=True)
class _Message:
    line: int
    header: re.Match[str]
    lines: list[str]


class WhatsAppChat:
    """Making one reads the whole file, and raises SetupError if the order of its dates cannot be told."""

    def __init__(
        self, source: InputFile, given_order: DateOrder | None, left_out: LeftOut, mask: Callable[[str], str]
    ) -> None:
        self._mask = mask
        self._source = source
        self._left_out = left_out
        self._order = self._choose_order(given_order)

    def rows(self) -> Iterator[Row]:
        conversation, last_time = None, ""
        same_time: Counter[str] = Counter()
        for message in self._messages():
            body = "\n".join(message.lines)
            sender = _SENDER.match(body.lstrip("\u200e"))
            if sender is None or (not message.header["bracket"] and _NOTICE_WITH_COLON.search(sender["name"])):
                self._left_out["notices"] += 1
                continue
            name, time = " ".join(tidy(_plain(sender["name"])).removeprefix("~").split()), self._time(message.header)
            if time != last_time:
                same_time, last_time = Counter(), time
            # A deleted message counts too, so that the others keep their ids in a later export.
            same_time[name] += 1
            if text := self._words(body.lstrip("\u200e")[sender.end() :]):
                # An export names no chat, but its first message stays the same as the chat grows.
                conversation = conversation or f"whatsapp-{digest(time, name, self._mask(text))[:16]}"
                identifier = digest(time, name, same_time[name])[:16]
                yield Row(message.line, turn(text, name, conversation_id=conversation, id=identifier, timestamp=time))

    def _words(self, body: str) -> str:
        # iOS starts whatever it wrote itself with a direction mark, in every language.
        if body.startswith("\u200e") or _NOTICE.fullmatch(_plain(body).strip()):
            self._left_out["no_text" if "<" in body or "omitted" in body else "notices"] += 1
            return ""
        text = _plain(re.sub("\u200e(?:<[^<>\n]*>|\\w+ omitted)", "", body)).strip()
        first, _, caption = text.partition("\n")
        if _ATTACHED.fullmatch(first) or (caption and _NO_WORDS.fullmatch(first)):
            text = caption
        text = own_words(text[:-80] + _EDITED.sub("", text[-80:]))
        if not text or _NO_WORDS.fullmatch(text):
            self._left_out["no_text"] += 1
            return ""
        return tidy(text)

    def _messages(self) -> Iterator[_Message]:
        message = None
        for number, line in self._source.lines():
            header = _header(line := line.rstrip("\n"))
            # A message that was pasted from another chat has a header of the other style.
            if header and (message is None or header["bracket"] == message.header["bracket"]):
                if message:
                    yield message
                message = _Message(number, header, [header["rest"]])
            elif FENCE.fullmatch(line):
                continue
            elif message:
                message.lines.append(f"> {line}" if header else line)
            elif tidy(line):
                self._left_out["notices"] += 1
        if message:
            yield message

    def _time(self, header: re.Match[str]) -> str:
        """On the phone's clock, whose zone is not given. A time that does not exist fails with its record."""
        hour, half = int(header["hour"]), re.sub(r"[.\s]", "", header["before"] or header["after"] or "").lower()
        if half and hour <= 12:
            hour = hour % 12 + 12 * (half in _PM)
        year, month, day = _date_parts(header, self._order)
        return f"{year:04}-{month:02}-{day:02}T{hour:02}:{int(header['minute']):02}:{int(header['second'] or 0):02}"

    def _choose_order(self, given: DateOrder | None) -> DateOrder:
        """The order in which more of the dates exist, and else the one in which fewer of them run backwards."""
        impossible, backwards = dict.fromkeys(_ORDERS, 0), dict.fromkeys(_ORDERS, 0)
        last = dict.fromkeys(_ORDERS, date.min)
        doubtful = None
        for message in self._messages():
            days = {order: _day(message.header, order) for order in _ORDERS}
            if doubtful is None and days["DMY"] != days["MDY"]:
                doubtful = message
            for order, day in days.items():
                impossible[order] += day is None
                backwards[order] += day is not None and day < last[order]
                last[order] = day or last[order]
        if impossible["DMY"] != impossible["MDY"]:
            return min(_ORDERS, key=impossible.__getitem__)
        if given or doubtful is None or doubtful.header["mark"] == ".":
            return given or "DMY"
        if backwards["DMY"] != backwards["MDY"]:
            return min(_ORDERS, key=backwards.__getitem__)
        raise self._source.fault(
            doubtful.line,
            f"the date {doubtful.header['date']!r} could have the day or the month first, and so could all the others. "
            "Give the order: --set date_order=DMY or --set date_order=MDY",
        )


def _date_parts(header: re.Match[str], order: DateOrder) -> tuple[int, int, int]:
    a, b, c = int(header["a"]), int(header["b"]), int(header["c"])
    year, month, day = (a, b, c) if len(header["a"]) == 4 else (c, b, a) if order == "DMY" else (c, a, b)
    # Thai phones count years in the Buddhist era.
    return year + 2000 if year < 100 else year - 543 if year > 2500 else year, month, day


def _day(header: re.Match[str], order: DateOrder) -> date | None:
    try:
        return date(*_date_parts(header, order))
    except ValueError:
        return None
