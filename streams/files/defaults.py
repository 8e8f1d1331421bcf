"""What the user says of a whole file: whose memory it is, who `user` is, and where and when it was written."""

from typing import Any

from factmill.schemas.spelling import canonical
from factmill.streams.config.files import FileOptions
from factmill.streams.files.json_values import parse
from factmill.streams.files.layouts import ROLES, RecordLayout
from factmill.streams.files.rows import FileRecord, Row


def name_the_user(fields: dict[str, Any], layout: RecordLayout, name: object, identifier: object) -> dict[str, Any]:
    """A turn of the nameless user with their name and id. Any other turn, or one with an id, is returned as it is."""
    keys = {layout.field(key): key for key, value in fields.items() if value is not None}
    speaker, role = (canonical(str(fields.get(keys.get(field, ""), "user"))) for field in ("speaker", "role"))
    if "op" in keys or "speaker_id" in keys or ROLES.get(speaker) != "user" or ROLES.get(role, "user") != "user":
        return fields
    named = {keys.get("speaker", "speaker"): name} if name else {}
    return fields | named | {"speaker_id": identifier or name}


def fill(row: Row, layout: RecordLayout, options: FileOptions) -> None:
    """Gives a record the file's settings for the fields that it lacks."""
    if not (options.file_user or options.file_group or options.file_timezone or options.file_date):
        return
    fields = row.value
    if options.file_user and layout.required == "content":
        fields = name_the_user(fields, layout, options.file_user, None)
    key = next((key for key, value in fields.items() if canonical(key) == "input" and isinstance(value, dict)), None)
    inner = fields[key] if key and layout.envelope else fields
    given = {layout.field(name) for name, value in (fields | inner).items() if value is not None}
    wanted = {"group_id": None if "namespace" in given else options.file_group}
    if layout.timestamp and "op" not in given:
        date = options.file_date.isoformat() if options.file_date else None
        wanted |= {"timezone": options.file_timezone, layout.timestamp: date}
    if missing := {name: value for name, value in wanted.items() if value and name not in given}:
        inner = {name: value for name, value in inner.items() if layout.field(name) not in missing} | missing
        fields = fields | {key: inner} if key and layout.envelope else inner
    if fields is not row.value:
        row.change(fields)


def fill_document(record: FileRecord, options: FileOptions) -> FileRecord:
    """A document has an author and a date of its own, so it takes only the group and the zone."""
    wanted = {"group_id": options.file_group, "timezone": options.file_timezone}
    if not any(wanted.values()) or not isinstance(fields := parse(record.value.decode(errors="surrogateescape")), dict):
        return record
    given = {canonical(key) for key, value in fields.items() if value is not None}
    given |= {"groupid"} if "namespace" in given else set()
    given |= {"timezone"} if "op" in given else set()
    missing = {name: value for name, value in wanted.items() if value and canonical(name) not in given}
    return FileRecord(Row(0, fields | missing).record(record.place).value, record.place)
