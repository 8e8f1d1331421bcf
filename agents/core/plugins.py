"""Loads what other packages offer through entry points."""

from importlib.metadata import EntryPoint, entry_points
from typing import Any

from factmill.schemas import SetupError


def plugin_names(group: str) -> list[str]:
    """The names installed in an entry point group, such as `factmill.providers`."""
    return sorted(entry_points(group=group).names)


def load_plugin(group: str, name: str) -> Any:
    """Raises SetupError if no installed package, or more than one, offers the name, or if it cannot be imported."""
    offers = {point.value: point for point in entry_points(group=group, name=name)}
    if not offers:
        installed = ", ".join(plugin_names(group)) or "none"
        raise SetupError(f"no installed package offers {name!r} in the entry points {group} (installed: {installed})")
    if len(offers) > 1:
        raise SetupError(f"{name!r} in {group} is offered by both {' and '.join(sorted(offers))}; uninstall one")
    return _load(*offers.values())


def load_plugins(group: str) -> dict[str, Any]:
    """Everything in the group, by name."""
    return {name: load_plugin(group, name) for name in plugin_names(group)}


def _load(point: EntryPoint) -> Any:
    try:
        return point.load()
    except Exception as error:
        raise SetupError(f"{point.name!r} in {point.group} cannot be loaded from {point.value}: {error!r}") from error
