"""What was believed of a claim at earlier times.

A version holds no words, only the claim's status, dates and confidence, and digests of the evidence that it had. Words
always come from the current record, so history cannot keep text that was forgotten.
"""

from datetime import datetime
from typing import Any

from factmill.schemas import Claim, ProvenanceEntry, digest
from factmill.streams.stores.items import NEVER_AFTER
from factmill.streams.stores.validity import to_ms

Version = dict[str, Any]

_BELIEF = (
    *("status", "negated", "hedged", "modality", "valid_at", "invalid_at", "precision", "ended", "ended_by"),
    *("superseded_by", "contradicts"),
)
_SUPPORT = ("confidence", "nato", "source_count", "tier", "change", "event", "changed_at")
# A claim's record lists this many sources at most, so in a full list an entry can go without being withdrawn.
_FULL_PROVENANCE = 50
_MOST_VERSIONS = 32


def extend(history: list[Version], claim: Claim, record: dict[str, Any], published_at: int) -> list[Version]:
    """Adds the claim's new record, and drops the versions that rested on anything since withdrawn."""
    version = {name: record[name] for name in _BELIEF + _SUPPORT}
    version |= {"words": _words(claim), "cites": [_citation(entry) for entry in claim.provenance]}
    kept = [old for old in history if not _rests_on_withdrawn(old, version)]
    known_from = max(published_at, history[-1]["known_from"]) if history else published_at
    if len(kept) < len(history):
        # Had the withdrawn fragment never come, this is what would have been believed since the rest had arrived.
        enough = (old["known_from"] for old in history if set(old["cites"]) >= set(version["cites"]))
        known_from = max(next(enough, known_from), kept[-1]["known_from"] if kept else 0)
    if kept and all(kept[-1].get(name) == value for name, value in version.items()):
        return kept
    return _shortened([*kept, version | {"known_from": known_from}])


def has_lost_evidence(history: list[Version], claim: Claim) -> bool:
    cited = {_citation(entry) for entry in claim.provenance}
    return bool(history) and _cites_withdrawn(history[-1]["cites"], cited)


def as_known_at(claim: Claim, history: list[Version], moment: int) -> Claim | None:
    """None if the claim was not known yet."""
    version = next((old for old in reversed(history) if old["known_from"] <= moment), None)
    if version is None:
        return None
    if version is history[-1]:
        return claim
    cited = [entry for entry in claim.provenance if _citation(entry) in version["cites"]]
    fields = claim.model_dump() | {name: version[name] for name in _BELIEF + _SUPPORT} | {"provenance": cited}
    if version["words"] != _words(claim):
        # Its sentence has been replaced since, perhaps by a correction, which must not show before its time.
        quotes = (evidence.quote for entry in cited for evidence in entry.evidence)
        fields["raw_expression"] = next(quotes, f"{claim.subject} {claim.predicate} {claim.object}")
    return Claim.model_validate(fields)


def _citation(entry: ProvenanceEntry) -> str:
    return digest(entry.conversation_id, entry.fragment_id, [evidence.quote for evidence in entry.evidence])[:10]


def _words(claim: Claim) -> str:
    return digest(claim.raw_expression)[:6]


def _cites_withdrawn(before: list[str], now: set[str]) -> bool:
    if len(now) < _FULL_PROVENANCE:
        return not now.issuperset(before)
    # The oldest entries have only made room. One that is missing after an entry that stayed was withdrawn.
    first_kept = next((at for at, citation in enumerate(before) if citation in now), len(before))
    return not now.issuperset(before[first_kept:])


def _rests_on_withdrawn(old: Version, new: Version) -> bool:
    if _cites_withdrawn(old["cites"], set(new["cites"])):
        return True
    # A late arrival can only bring a claim's end forward. If its successor has gone otherwise, that was withdrawn.
    if old["superseded_by"] not in (None, new["superseded_by"]) and _end(new) >= _end(old):
        return True
    return not set(new["contradicts"]).issuperset(old["contradicts"]) and new["event"] == "restored"


def _end(version: Version) -> int:
    end = version["invalid_at"] or version["ended_by"]
    return to_ms(datetime.fromisoformat(end)) if end else NEVER_AFTER


def _shortened(history: list[Version]) -> list[Version]:
    """Makes room by dropping the oldest version that only added support, or else the second."""
    if len(history) <= _MOST_VERSIONS:
        return history
    repeats = (at for at in range(1, len(history) - 1) if all(history[at][n] == history[at - 1][n] for n in _BELIEF))
    del history[next(repeats, 1)]
    return history
