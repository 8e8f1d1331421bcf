"""Takes over what runs left in a store before there was a journal, by sending its turns through the pipeline again."""

from typing import Any

from factmill.streams.stores.changes import turn_key
from factmill.streams.stores.contract import Store
from factmill.streams.stores.items import Item, Kind, Scope

_EVERY = 10**9
_SENT_AS_STORED = ("group_id", "conversation_id", "content", "speaker", "speaker_id", "role", "namespace", "source_id")


def adopt(store: Store, group_id: str) -> tuple[list[dict[str, Any]], list[str]]:
    """The group's fragments, in order, and the keys of the items that they replace."""

    def every(kind: Kind) -> list[Item]:
        return store.latest(Scope(group_id, kind), _EVERY)

    turns, claims = sorted(every("turn"), key=lambda turn: (turn.said_from, turn.place)), every("claim")
    fragments = [
        {name: turn.record.get(name) for name in (*_SENT_AS_STORED, "document")}
        | {"id": turn.record["fragment_id"], "timestamp": turn.record["said_at"]}
        for turn in turns
    ]
    # A fragment that only asserted facts left no turn, so its claims are asserted again.
    spoken = {turn.key for turn in turns}
    asserted: dict[str, dict[str, Any]] = {}
    for claim in (item.record for item in claims):
        for said in claim["provenance"]:
            if (source := turn_key(group_id, said["conversation_id"], said["fragment_id"])) not in spoken:
                fragment = asserted.setdefault(source, _source(claim, said))
                fragment["asserted"]["triples"].append(_triple(claim))
    return [*fragments, *asserted.values()], [item.key for item in (*turns, *claims, *every("entity"))]


def _source(claim: dict[str, Any], said: dict[str, Any]) -> dict[str, Any]:
    return {
        **{name: claim[name] for name in ("group_id", "namespace")},
        **{name: said.get(name) for name in ("conversation_id", "source_id", "speaker")},
        "id": said["fragment_id"],
        "timestamp": said["said_at"],
        "asserted": {"triples": []},
    }


def _triple(claim: dict[str, Any]) -> dict[str, Any]:
    return {
        **{name: claim[name] for name in ("subject", "object", "negated", "valid_at", "precision", "properties")},
        "predicate": claim["attribute"] or claim["predicate"],
        "exclusive": claim["attribute"] is not None,
        # A successor's start is not the claim's own end, and is worked out again.
        "invalid_at": None if claim["status"] == "superseded" else claim["invalid_at"],
        "ended": claim["status"] == "ended",
    }
