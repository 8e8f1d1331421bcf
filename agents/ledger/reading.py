"""Turns a record of an input topic into a request, a retraction, or the reason that it is neither."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from factmill.agents.core.records import FILE_HEADER, Delivery
from factmill.agents.ledger import expiry
from factmill.agents.ledger.entries import Arrival, Row
from factmill.agents.ledger.jobs import Erasure, Invalid, Job, RequestT
from factmill.agents.ledger.labels import Labels
from factmill.schemas import Address, DocumentRequest, Fragment, RecordError, Request, Retraction, digest
from factmill.schemas.decoding import decode, validate


def read(
    delivery: Delivery,
    request_type: type[RequestT],
    fingerprint: str,
    check: Callable[[RequestT], None],
    expiry_of: Callable[[RequestT | dict[str, Any]], datetime | None],
) -> Job[RequestT] | Erasure | Invalid:
    """The last four arguments are the agent's members of those names."""
    fields: dict[str, Any] = {}
    try:
        refusal = delivery.envelope.refusal
        fields = {} if refusal and not delivery.value else decode(delivery.value)
        if refusal:
            raise RecordError(refusal.error_code, refusal.message)
        if "op" in fields:
            return Erasure(delivery, validate(Retraction, fields))
        request = validate(request_type, fields)
        check(request)
    except RecordError as error:
        expires_at = expiry_of(fields)
        return Invalid(delivery, fields, error, _labels(delivery, fields, expires_at), expires_at)
    payload, read_by_model = request.digests()
    identifier = request.identity(payload, delivery.envelope.origin)
    expires_at = expiry_of(request)
    return Job(
        delivery,
        request,
        identifier,
        key=f"{digest(identifier)}/{digest(request.conversation_id)}",
        labels=_labels(delivery, fields, expires_at, identifier),
        expires_at=expires_at,
        arrival=Arrival(delivery.envelope, payload, digest(read_by_model, fingerprint), _row(request, delivery)),
    )


def _labels(delivery: Delivery, fields: dict[str, Any], expires_at: datetime | None, *ids: str) -> Labels:
    return Labels.of(Address.of(fields), *ids, *([expiry.own_name(delivery)] if expires_at else []))


def _row(request: Request, delivery: Delivery) -> Row | None:
    """A document is a whole file, and keeps its id when that is moved."""
    file = dict(delivery.envelope.sent.headers).get(FILE_HEADER)
    if not (file and request.id) or isinstance(request, DocumentRequest):
        return None
    said = isinstance(request, Fragment) and request.timestamp and (request.timestamp.isoformat(), request.speaker)
    return Row(file=file[:300].decode(errors="replace"), said=digest(said)[:12] if said else None)
