"""Exports as they are downloaded: a zip file or a folder, in which a few files among the pictures hold the messages."""

import re
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from factmill.schemas import SetupError
from factmill.streams.files.source import Location

# By a file's path within the export.
_HOLDS_MESSAGES = re.compile(
    r"(?:.*/)?(?:_?chat\.txt|[^/]*WhatsApp[^/]*\.txt|result\.json|conversations(?:-\d+)?\.json"
    r"|message_(?P<part>\d+)\.json|\d{4}-\d\d-\d\d\.json|[^/]*\[\d+\][^/]*\.json|[^/]+\.(?:eml|mbox|vtt|srt)"
    r"|(?P<loose>[^/]+\.jsonl|\d{4}[-_]\d\d[-_]\d\d[^/]*\.md|meeting_saved_\w*chat\.txt))",
    re.IGNORECASE,
)


def members(path: Path, stack: ExitStack) -> list[Location]:
    """The files to read for a path, in order: the path itself, unless it is an export with files in it."""
    if str(path) != "-" and path.is_dir():
        names = _chosen(found.relative_to(path).as_posix() for found in path.rglob("*") if found.is_file())
        if not names:
            raise SetupError(
                f"{path} is a folder with no chat export, transcript or mail in it. Name the files to read."
            )
        return [path / name for name in names]
    if path.is_file() and _starts_as_zip(path):
        archive = stack.enter_context(zipfile.ZipFile(path))
        names = _chosen(archive.namelist())
        if any(archive.getinfo(name).flag_bits & 1 for name in names):
            raise SetupError(f"{path} has a password. Unpack it first.")
        root = zipfile.Path(archive)
        return [root / name for name in names] or [path]
    return [path]


def _starts_as_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04" and zipfile.is_zipfile(file)


def _chosen(names: Iterable[str]) -> list[str]:
    """Messenger numbers a long chat's files from the newest. macOS adds a hidden twin of each file to a zip."""
    found = (_HOLDS_MESSAGES.fullmatch(name) for name in names if not name.rpartition("/")[2].startswith("._"))
    matches = [match for match in found if match]
    matches.sort(key=lambda match: (match[0].rpartition("/")[0], -int(match["part"] or 0), match[0]))
    # Logs and dated notes count only where there is no export.
    matches = [match for match in matches if not match["loose"]] or matches
    # A caption file or a mail beside a chat was only attached to it.
    chats = [match[0] for match in matches if match[0].lower().endswith((".txt", ".json")) and not match["loose"]]
    return chats or [match[0] for match in matches]
