"""Tables that leave out what a reader can fill in."""

from factmill.agents.core.state import State, Table, ValueT


class CompactTable(Table[ValueT]):
    """Omits fields that have their default value, so the default of a stored field must never change."""

    def put(self, state: State, key: str, value: ValueT) -> None:
        stored = self._dump(value, exclude_defaults=True, by_alias=True)
        state.layer.changes[state.scope + self.name + key] = stored
