"""Works out which encoding a person's text file is in, or says why that cannot be told.

charset-normalizer alone would not do: on a file with a few accented words, it often names a wrong page with no doubt.
"""

import codecs
import re
from dataclasses import dataclass
from functools import partial
from typing import IO

from factmill.schemas import SetupError

_CHUNK = 1 << 18
_SAMPLE = 1 << 16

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

# Statistics cannot tell these pages apart in a short file, but a language's alphabet can.
_ALPHABETS = {
    "cp1252": ("àâæçéèêëîïôœùûü", "äöüßé", "áéíñóúü", "áàâãçéêíóôõú", "àèéìòóù", "åæøéäö", "éëïèöü", "àçèéíïòóúü"),
    "cp1250": ("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "áéíóöőúüű", "čćđšž", "ăâîşţ"),
    "cp1254": ("âçğıîöşûü",),
}
_WESTERN = "cp1252"
_OTHER_SCRIPTS = ("cp1251", "gbk", "cp932", "cp949", "cp950", "cp1253", "cp1255", "cp1256", "cp874")
# What a wrong page makes of letters: a sign inside a word, a word of nothing but accents, a capital in mid-word.
_GARBLED = re.compile(
    r"[^\W\d_][¡-©¬¯-³¶¸¹¼-¿÷ˆ˜†‡‰‚„ˇ˘˛˝][^\W\d_]|[¡-ª¬-º¼-ž]{4}|(?<![^\W\d_])[À-ÖØ-öø-ž]{3}\b|[ß-ÿ][À-ÖØ-Þ]|[a-z][ŽŠŸƒ]"
)
_NOT_ASCII = re.compile(rb"[^\r\n]{0,40}[\x80-\xff][^\r\n]{0,400}")
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True, slots=True)
class Encoding:
    """`inferred` is true for a code page, which no file declares."""

    name: str
    inferred: bool = False


def detect_encoding(file: IO[bytes], name: str, *, fix: str = "Save it as UTF-8.") -> Encoding:
    """Reads a seekable file through, and leaves it at its start. Raises SetupError rather than guess.

    UTF-8 with a few damaged bytes is still UTF-8. `fix` may name `{encoding}`, the likeliest code page.
    """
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
    line, sample = _sample(file)
    readings = {page: text for page in _ALPHABETS if (text := _read(sample, page)) and not _GARBLED.search(text)}
    fitting = [page for page, text in readings.items() if _fits_an_alphabet(text, page)]
    if _WESTERN in fitting or (_WESTERN in readings and not fitting):
        return _WESTERN
    if _WESTERN not in readings and len({readings[page] for page in fitting}) == 1:
        return fitting[0]
    if not readings and (page := _by_statistics(sample)):
        return page
    pages = [*fitting, *readings] or [page for page in (*_OTHER_SCRIPTS, *_ALPHABETS) if _read(sample, page)]
    pages = list(dict.fromkeys([*pages, _WESTERN]))[:5]
    shown = ", ".join(f"{_excerpt(sample, page)!r} in {page}" for page in pages)
    raise SetupError(
        f"{name}:{line}: the text is not UTF-8, and its encoding cannot be told: it reads {shown}. "
        + fix.format(encoding=pages[0])
    )


def _sample(file: IO[bytes]) -> tuple[int, bytes]:
    """The first line that is not ASCII, and the text around such bytes."""
    file.seek(0)
    line, sample = 1, bytearray()
    while len(sample) < _SAMPLE and (chunk := file.read(_CHUNK) + file.readline(_CHUNK)):
        if not sample:
            line += re.split(rb"[\x80-\xff]", chunk, maxsplit=1)[0].count(b"\n")
        if not chunk.isascii():
            for match in _NOT_ASCII.finditer(chunk):
                # A cut at a space cannot fall inside a two-byte character.
                piece = match[0] if len(match[0]) < 400 else match[0].rpartition(b" ")[0]
                sample += (piece if not piece.isascii() else match[0]) + b"\n"
    return line, bytes(sample)


def _read(sample: bytes, page: str) -> str | None:
    try:
        return sample.decode(page)
    except UnicodeDecodeError:
        return None


def _excerpt(sample: bytes, page: str) -> str:
    start = max(next(at for at, byte in enumerate(sample) if byte > 127) - 8, 0)
    return sample[start : start + 32].partition(b"\n")[0].decode(page, "ignore")


def _fits_an_alphabet(text: str, page: str) -> bool:
    letters = {letter for letter in set(text.replace("İ", "").lower()) if letter.isalpha() and not letter.isascii()}
    return any(letters <= {*alphabet, *"µºª"} for alphabet in _ALPHABETS[page])


def _by_statistics(sample: bytes) -> str | None:
    """A page for another script, if its reading is plainly a language and no other's is."""
    from charset_normalizer import from_bytes

    matches = sorted(from_bytes(sample, cp_isolation=list(_OTHER_SCRIPTS)), key=lambda match: -match.coherence)
    best, second = [*(match.coherence for match in matches), 0.0, 0.0][:2]
    return matches[0].encoding if best >= 0.4 and best - second >= 0.15 else None
