"""An entity's properties and official name. Each has the value that was said last."""

from collections.abc import Iterable

from pydantic import JsonValue

from factmill.agents.claims.identity.records import Name, NameUse
from factmill.agents.core.state import State, Table
from factmill.schemas import digest

_OFFICIAL_NAME = "name"
# Turns the order of keys round, so that a scan meets the latest value first.
_REVERSED = {code: 0x7E + 0x30 - code for code in range(0x30, 0x7F)}

# name/property/reversed rank and fragment/mention, with the property's name and value.
_VALUES = Table("name-property", tuple[str, JsonValue])


def count(state: State, key: str, name: Name, mention: NameUse, place: str, change: int) -> bool:
    """Stores a mention's properties (1) or removes them (-1), and says whether it has any."""
    given = {digest(label): (label, value) for label, value in mention.properties.items()}
    if mention.is_official:
        given[_OFFICIAL_NAME] = ("", mention.spelling)
    for slot, labelled in given.items():
        entry = f"{key}/{slot}/{place.translate(_REVERSED)}/{mention.key}"
        if change > 0:
            _VALUES.put(state, entry, labelled)
        else:
            _VALUES.delete(state, entry)
        if left := name.properties.pop(slot, 0) + change:
            name.properties[slot] = left
    return bool(given)


def official_name(state: State, key: str, name: Name) -> str | None:
    if _OFFICIAL_NAME not in name.properties:
        return None
    return next((str(value) for _, (_, value) in _VALUES.scan(state, f"{key}/{_OFFICIAL_NAME}/")), None)


def latest(state: State, members: Iterable[tuple[str, Name]]) -> dict[str, JsonValue]:
    """The properties of the names that make up one entity. A null has cleared its property."""
    newest = [
        (found[0].split("/", 2)[2], found[1])
        for key, name in members
        for slot in name.properties.keys() - {_OFFICIAL_NAME}
        if (found := next(_VALUES.scan(state, f"{key}/{slot}/"), None))
    ]
    values = dict(labelled for _, labelled in sorted(newest, key=lambda entry: entry[0], reverse=True))
    return {label: values[label] for label in sorted(values) if values[label] is not None}
