"""Files and folders with memory in them are their owner's alone."""

from contextlib import suppress
from pathlib import Path


def private_folder(path: Path) -> None:
    path.mkdir(0o700, parents=True, exist_ok=True)
    _close_to_others(path)


def private_file(path: Path) -> None:
    """Makes it, empty, if it is not there."""
    if not path.exists():
        path.touch(0o600)
    if path.is_file():
        _close_to_others(path)


def _close_to_others(path: Path) -> None:
    """What its owner has opened to a group alone stays so."""
    if (mode := path.stat().st_mode) & 0o007:
        with suppress(OSError):
            path.chmod(mode & 0o700)
