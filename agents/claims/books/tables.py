"""How the claims agent stores its records. A turn reads hundreds, so they are msgspec's and not pydantic's."""

from collections.abc import Callable
from typing import Any

import msgspec
from pydantic import BaseModel

from factmill.agents.core.state import Table, ValueT


class Stored(msgspec.Struct, omit_defaults=True, gc=False):
    """A field that has its default value is not stored, so no default may ever change.

    Types are checked on reading alone. The collector does not see these, so none may refer back to itself.
    """


class Frozen(msgspec.Struct, omit_defaults=True, gc=False, frozen=True):
    """Like `Stored`, and hashable."""


def _as_fields(message: BaseModel) -> dict[str, Any]:
    return message.model_dump(mode="json", exclude_defaults=True)


def _as_message(kind: type[BaseModel], fields: Any) -> BaseModel:
    return kind.model_validate(fields)


encode: Callable[[object], bytes] = msgspec.json.Encoder(enc_hook=_as_fields).encode


class CompactTable(Table[ValueT]):
    """For `Stored` values, which may have pydantic's models inside them."""

    def _use_codec(self, value_type: type[ValueT], omit_defaults: bool) -> None:
        self.parse, self._dump = msgspec.json.Decoder(value_type, dec_hook=_as_message).decode, encode
