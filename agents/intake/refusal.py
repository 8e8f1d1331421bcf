"""Word of a record that cannot be forwarded, for its group's owner to make a dead letter of."""

import json

from factmill.agents.core.records import Delivery
from factmill.schemas import Address, OriginalRecord, RecordError
from factmill.schemas.decoding import decode


def refused(delivery: Delivery, usual_group: str, error: RecordError) -> Delivery:
    """Holds only the fields that say whose the record was. `usual_group` is for one that is not JSON."""
    try:
        address = Address.of(decode(delivery.value))
    except RecordError:
        address = Address(usual_group)
    envelope = delivery.envelope.model_copy(update={"refusal": error.info, "sent": OriginalRecord()})
    fields = {
        **dict(zip(("id", "request_id", "idempotency_key"), address.ids, strict=False)),
        **dict(zip(("speaker_id", "speaker"), address.speakers, strict=False)),
        "conversation_id": address.conversation_id,
    }
    return Delivery(address.group_id, json.dumps(fields).encode(), envelope)
