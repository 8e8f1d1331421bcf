"""Items without the words that were rejected.

A rejection is an item of its own, and is applied as its turn is read. So the two may arrive in any order and through
different sinks, and undoing one loses nothing.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from factmill.schemas import Claim
from factmill.streams.stores.changes import turn_key
from factmill.streams.stores.contract import Store
from factmill.streams.stores.indexing import Range, indexed_claim, passages_of
from factmill.streams.stores.items import Item, Scope
from factmill.streams.stores.terms import label, weighted_terms

_EVERYTHING = [(0, 2**31)]
_WORD = re.compile(r"\w")


class Rejections:
    def __init__(self, store: Store, group_id: str) -> None:
        self._store = store
        self._group_id = group_id
        self._has_any = bool(store.latest(Scope(group_id, "rejection"), 1))

    def applied(self, items: Sequence[Item]) -> list[Item]:
        """The items as they may be shown. One whose text has lost words has `hidden` in its record."""
        if not self._has_any:
            return list(items)
        sources = {key for item in items for key in _sources(item)}
        scope = Scope(self._group_id, "rejection", (frozenset(label("turn", key) for key in sources),))
        found = self._store.latest(scope, 2 * len(sources)) if sources else []
        rejections = {_turn_of(self._group_id, one.record): one.record for one in found}
        turns = self._store.get(rejections)
        hidden = {key: _spans(record, turns.get(key)) for key, record in rejections.items()}
        return [
            item
            if not any(hidden.get(key) for key in _sources(item))
            else _turn_without(item, hidden[item.key])
            if item.kind == "turn"
            else _claim_without(item, hidden, turns)
            for item in items
        ]


def visible(text: str, start: int, hidden: Iterable[Sequence[int]]) -> list[Range]:
    """The parts that have a word left, of a text that begins at `start` of its turn."""
    parts, at, end = [], start, start + len(text)
    for low, high in (*sorted(map(tuple, hidden)), (end, end)):
        part = text[at - start : max(at, min(low, end)) - start]
        if _WORD.search(part):
            parts.append((at + len(part) - len(part.lstrip()), at + len(part.rstrip())))
        at = max(at, high)
    return parts


def _turn_of(group_id: str, record: dict[str, Any]) -> str:
    return turn_key(group_id, record["conversation_id"], record["fragment_id"])


def _sources(item: Item) -> list[str]:
    if item.kind == "turn":
        return [item.key]
    return [_turn_of(item.group_id, entry) for entry in item.record.get("provenance", ())]


def _spans(rejection: dict[str, Any], turn: Item | None) -> list[Range]:
    if turn and turn.record["revision"] < rejection["revision"]:
        # The spans lie in a revision that is still on its way, and this one may have the same words elsewhere.
        return _EVERYTHING
    if turn and turn.record.get("written_in", turn.record["revision"]) > rejection["revision"]:
        return []
    return [(span["start"], span["end"]) for span in rejection["spans"] if span["start"] < span["end"]]


def _turn_without(turn: Item, hidden: list[Range]) -> Item:
    """Spaces stand for the hidden words, so that offsets stay right."""
    content = ""
    for start, end in visible(turn.record["content"], 0, hidden):
        content = content.ljust(start) + turn.record["content"][start:end]
    content = content.ljust(len(turn.record["content"]))
    periods = [one for one in turn.record.get("periods", ()) if content[one[0] : one[1]].strip()]
    record = turn.record | {"content": content, "hidden": hidden, "passages": passages_of(turn), "periods": periods}
    return replace(turn, record=record, text="", terms=weighted_terms(content))


def _claim_without(item: Item, hidden: dict[str, list[Range]], turns: dict[str, Item]) -> Item:
    entries, sentence = [], item.record["raw_expression"]
    for key, entry in zip(_sources(item), item.record["provenance"], strict=True):
        if not (spans := hidden.get(key)):
            entries.append(entry)
            continue
        texts = [(0, turns[key].record["content"])] if key in turns else []
        texts += [(one["start"], one["quote"]) for one in entry["evidence"]]
        words = (text[max(low - at, 0) : max(high - at, 0)].strip(" .") for at, text in texts for low, high in spans)
        if any(one and one in sentence for one in words):
            sentence = " ".join(item.record[part] for part in ("subject", "predicate", "object"))
        evidence = [
            {"start": start, "end": end, "quote": one["quote"][start - one["start"] : end - one["start"]]}
            for one in entry["evidence"]
            for start, end in visible(one["quote"], one["start"], spans)
        ]
        entries.append(entry | {"evidence": evidence})
    record = item.record | {"provenance": entries, "raw_expression": sentence}
    shown = indexed_claim(replace(item, record=record), Claim.model_validate(record))
    return shown if shown.text == item.text else replace(shown, record=record | {"hidden": _EVERYTHING})
