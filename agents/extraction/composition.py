"""Joins letters to their combining marks (NFC), since the rules and the models take a lone mark for a word's end."""

import unicodedata
from collections.abc import Iterator

from factmill.agents.core.turns import Turn
from factmill.schemas import Evidence, Findings


def composed(turn: Turn) -> Turn:
    speaker = turn.speaker and unicodedata.normalize("NFC", turn.speaker)
    if unicodedata.is_normalized("NFC", turn.text):
        return turn.model_copy(update={"speaker": speaker})
    return turn.model_copy(update={"speaker": speaker, "text": "".join(letter for _, letter in _letters(turn.text))})


def with_evidence_in(original: str, findings: Findings) -> Findings:
    """Moves evidence from the composed text to the text as it was written."""
    if unicodedata.is_normalized("NFC", original):
        return findings
    offsets = [start for start, letter in _letters(original) for _ in letter] + [len(original)]
    for item in (*findings.entities, *findings.relations, *findings.claims, *findings.forget_requests):
        spans = [(offsets[each.start], offsets[_letter_end(offsets, each.end)]) for each in item.evidence]
        item.evidence[:] = [Evidence(start=start, end=end, quote=original[start:end]) for start, end in spans]
    return findings


def _letter_end(offsets: list[int], end: int) -> int:
    """Past any marks that have no composed form."""
    while end and offsets[end] == offsets[end - 1]:
        end += 1
    return end


def _letters(text: str) -> Iterator[tuple[int, str]]:
    """Where each letter starts, and its composed form."""
    start = 0
    for end in range(1, len(text) + 1):
        if end == len(text) or not _attaches(text[end]):
            yield start, unicodedata.normalize("NFC", text[start:end])
            start = end


def _attaches(character: str) -> bool:
    """A mark, or the vowel or final consonant of a Hangul syllable."""
    return unicodedata.category(character)[0] == "M" or "\u1160" <= character <= "\u11ff"
