"""Tells a text file's encoding, or says what else the file is."""

import codecs
import re
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import IO

from factmill.schemas import SetupError

_CHUNK = 1 << 18
_SAMPLE_LINES = 1000

# UTF-32's marks start with UTF-16's, and so come first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "a zip or Excel file (unpack it, or save it as CSV), or a Word file (read it with --kind documents, "
    "unless it is damaged)",
    b"\xd0\xcf\x11\xe0": "an encrypted or old Word or Excel file; save it as .docx or CSV, without a password",
    b"%PDF-": "a PDF; read it with --kind documents",
    b"{\\rtf": "in Rich Text Format; save it as plain text",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it first",
    b"PAR1\x15": "a Parquet file; export it as JSON Lines or CSV",
    b"SQLite format 3": "a database; export it as JSON Lines or CSV",
}
# Controls other than NUL, the usual spacing, a terminal's escape and DOS's end mark.
_CONTROLS = bytes([*range(1, 7), *range(14, 26), *range(28, 32)])

# What Windows and Excel save in. Among all encodings, a lone "€" passes for Hebrew in a DOS page.
_CODE_PAGES = (*(f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949)), "gb18030", "big5")
_WESTERN = "cp1252"
# Below these, a file with a few accented names is more likely Western than what chardet says.
_LEAST_CONFIDENCE, _MARGIN = 0.03, 1.2
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True, slots=True)
class Encoding:
    """`inferred` is true for a code page, which no file declares."""

    name: str
    inferred: bool = False


def detect_encoding(file: IO[bytes], name: str, *, fix: str = "Save it as UTF-8.") -> Encoding:
    """Reads a seekable file through, and leaves it at its start. UTF-8 with a few damaged bytes is still UTF-8."""
    try:
        head = file.read(4096)
        if declared := declared_encoding(head, name):
            return Encoding(declared)
        if _is_utf8(file):
            return Encoding("utf-8")
        return Encoding(_code_page(file, name, fix), inferred=True)
    finally:
        file.seek(0)


def declared_encoding(head: bytes, name: str) -> str | None:
    """The Unicode encoding that a file's first bytes show. Raises SetupError if they are not text."""
    for magic, what in _NOT_TEXT.items():
        if head.startswith(magic):
            raise SetupError(f"{name} is {what}.")
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 10 and min(even, odd) * 10 < max(even, odd) and len(head) >= 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    if len(head) - len(head.translate(None, _CONTROLS)) > max(len(head) / 25, 3):
        raise SetupError(f"{name} is not a text file.")
    return None


def _is_utf8(file: IO[bytes]) -> bool:
    """Whether sound sequences outnumber damaged bytes. A code page hardly ever makes a sound one by chance."""
    file.seek(0)
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    sound = damaged = 0
    for chunk in iter(partial(file.read, _CHUNK), b""):
        text = decoder.decode(chunk)
        if not text.isascii():
            undecoded = len(_UNDECODED.findall(text))
            damaged += undecoded
            sound += len(text) - len(text.encode("ascii", "ignore")) - undecoded
    return sound >= damaged


def _code_page(file: IO[bytes], name: str, fix: str) -> str:
    """Not with charset-normalizer, which misread 7 of 14 short tables. chardet's first choice makes Peña "Peńa"."""
    import chardet

    file.seek(0)
    lines = iter(partial(file.readline, _CHUNK), b"")
    sample = b"".join(islice((line for line in lines if not line.isascii()), _SAMPLE_LINES))
    readings: dict[str, tuple[float, str]] = {}
    for found in chardet.detect_all(sample, ignore_threshold=True, include_encodings=_CODE_PAGES):
        page = codecs.lookup(found["encoding"] or _WESTERN).name
        readings.setdefault(sample.decode(page, "replace"), (found["confidence"], page))
    (best, page), (second, other), *_ = *readings.values(), (0, _WESTERN)
    western, _ = readings.get(sample.decode(_WESTERN, "replace"), (0, ""))
    if western < best and best >= max(_LEAST_CONFIDENCE, _MARGIN * second):
        return page
    if 3 * western >= best:
        return _WESTERN
    raise SetupError(f"{name} is not UTF-8, and could be in {page}, {other} or another encoding. {fix}")
