"""What `add` does around its sending: it gives each fragment an id, and sums up what became of them."""

import uuid
from collections.abc import Callable, Sequence

from pydantic import JsonValue

from factmill.schemas import ErrorCode, Fragment, Receipt, RecordError, digest
from factmill.schemas.decoding import decode, validate
from factmill.schemas.errors import DeadLettered
from factmill.streams.client.receipts import Added
from factmill.streams.client.session import Prepared


def named(
    fragments: Sequence[Fragment], call_key: str | None, masked: Callable[[Fragment], Prepared], longest: int
) -> tuple[list[str], list[Prepared]]:
    """Their ids and records. Two undated turns in the same words are two turns; two that are dated alike are one."""
    ids, records = [], []
    for index, fragment in enumerate(fragments):
        if (length := len(fragment.content)) > longest:
            raise RecordError(ErrorCode.TOO_LARGE, f"content: has {length:,} characters and the limit is {longest:,}")
        name = fragment.id or fragment.idempotency_key
        if not name and fragment.timestamp:
            # Of the masked words, so that the id does not confirm a guess at a secret.
            name, _ = validate(Fragment, decode(masked(fragment)[1])).digests()
        key = fragment.idempotency_key or (digest(call_key, index) if call_key else None)
        ids.append(name or key or uuid.uuid4().hex)
        records.append(masked(fragment.model_copy(update={"id": ids[-1], "idempotency_key": key})))
    return ids, records


def summed_up(ids: Sequence[str], outcomes: Sequence[Receipt | DeadLettered]) -> Added:
    """Raises the first failure. Its details name all that failed, and the others stand."""
    failures = {index: one for index, one in enumerate(outcomes) if isinstance(one, DeadLettered)}
    for first in failures.values():
        failed: list[JsonValue] = [
            {"index": index, "id": ids[index], "error_code": one.info.error_code, "message": one.info.message}
            for index, one in failures.items()
        ]
        first.info.details |= {"failed": failed, "stored": [name for at, name in enumerate(ids) if at not in failures]}
        raise first
    return Added(ids=list(ids), receipts=[one for one in outcomes if isinstance(one, Receipt)])
