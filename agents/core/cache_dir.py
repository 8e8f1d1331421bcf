"""Where downloads are kept."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock


def cached_folder(name: str, fill: Callable[[Path], None]) -> Path:
    """A folder in the user's cache, filled once. It appears whole or not at all, whoever else is asking."""
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = base / "factmill" / name
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.is_dir():
                partial = folder.with_name(f"{folder.name}.partial")
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                fill(partial)
                partial.rename(folder)
    return folder
