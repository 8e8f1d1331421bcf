"""Keeps extraction in step with a document: sends its blocks as fragments, and retracts those that have gone."""

import re
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime

from pydantic import BaseModel

from factmill.agents.core.contract import Step
from factmill.agents.core.state import State, Table
from factmill.schemas import Block, BlockRef, DocumentIR, DocumentRequest, Fragment, Origin, Retraction, Topic, digest
from factmill.schemas.fields import as_identifier
from factmill.schemas.limits import LONGEST_IDENTIFIER
from factmill.schemas.payloads import PAYLOAD_TYPES

# These say where the reader is, or are not prose.
_NOT_READ = {"heading", "code"}
_RUNS_ON = re.compile(r"[a-z]+\b")
_PASSED_ON = ("group_id", "namespace", "speaker_id", "timezone", "tier", "confidence", "agent_id")


class _Sent(BaseModel):
    fragment_id: str
    said_at: datetime
    # The record that last changed its fragment, and a digest of that fragment.
    since: Origin
    form: str = ""


class _Feed(BaseModel):
    origin: Origin
    # By a digest of the block's text and its occurrence.
    blocks: dict[str, _Sent] = {}
    # Fragments retracted under `origin`. Their cut-offs refuse that origin for good.
    spent: set[str] = set()


_FEEDS = Table("feed", _Feed)
# The conversation of the last document that a retraction has erased so far.
_LAST_ERASED = Table("last-erased", str)
_NO_CONVERSATION = "document:"


def conversation_of(ir_id: str) -> str:
    return f"document:{ir_id}"


async def send_blocks(
    key: str, ir: DocumentIR, request: DocumentRequest, date: datetime, step: Step, longest: int
) -> None:
    """Sends every block, since extraction knows which it has read, and gives each block its `fragment_id`."""
    envelope = step.delivery.envelope
    before = _FEEDS.get(step.state, key) or _Feed(origin=envelope.origin)
    # A replay can be older than a duplicate that the blocks have seen since, and would then lose to it.
    origin = max(envelope.origin, before.origin, key=lambda origin: origin.rank)
    now = _Feed(origin=origin, spent=before.spent if before.origin == origin else set())
    await step.pause()
    readings = _readings(ir, longest)
    for name in sorted(before.blocks.keys() - readings.keys()):
        await step.pause()
        gone = before.blocks[name].fragment_id
        retraction = Retraction(group_id=ir.group_id, conversation_id=ir.conversation_id, id=gone)
        step.forward(Topic.WORK_FRAGMENTS, retraction, part=f"retract-{gone}", origin=origin, quiet=True)
        now.spent.add(gone)
    for name, (block, start) in readings.items():
        await step.pause()
        fresh_id = digest(name, ir.revision) if name in now.spent else name
        sent = now.blocks[name] = before.blocks.get(name) or _Sent(fragment_id=fresh_id, said_at=date, since=origin)
        # Unchanged words were written no later than the first version that had them.
        sent.said_at = min(sent.said_at, date, key=lambda moment: moment.replace(tzinfo=moment.tzinfo or UTC))
        block.fragment_id = sent.fragment_id
        fragment = _fragment(ir, request, _place(ir, block, start), sent)
        if (form := fragment.digests()[0]) != sent.form:
            sent.form, sent.since = form, origin
        if envelope.replay and sent.since != origin:
            # Extraction republishes a fragment only for the record that brought it, here an older one.
            step.forward(Topic.WORK_FRAGMENTS, fragment, part=sent.fragment_id, origin=sent.since)
        step.forward(Topic.WORK_FRAGMENTS, fragment, part=sent.fragment_id, origin=origin)
    _FEEDS.put(step.state, key, now)
    await step.pause()


def retract_blocks(key: str, conversation_id: str, step: Step) -> None:
    """Retracts a document's blocks. The last such retraction is held back for `finish_retraction`."""
    _FEEDS.delete(step.state, key)
    if earlier := _take_last(step.state):
        retraction = Retraction(group_id=step.delivery.group_id, conversation_id=earlier)
        step.forward(Topic.WORK_FRAGMENTS, retraction, part=earlier, quiet=True)
    _LAST_ERASED.put(step.state, "", conversation_id)


def finish_retraction(step: Step) -> None:
    """Sends the held-back retraction, which alone gets a receipt, so that the receipt follows the claims' removal."""
    group_id = step.delivery.group_id
    if last := _take_last(step.state):
        step.forward(Topic.WORK_FRAGMENTS, Retraction(group_id=group_id, conversation_id=last))
    elif not step.delivery.envelope.quiet:
        # It names no fragment, but still queues behind any earlier retraction of the same document.
        nothing = Retraction(group_id=group_id, conversation_id=_NO_CONVERSATION, id=digest(_NO_CONVERSATION))
        step.forward(Topic.WORK_FRAGMENTS, nothing)


def _take_last(state: State) -> str | None:
    last = _LAST_ERASED.get(state, "")
    _LAST_ERASED.delete(state, "")
    return last


def _readings(ir: DocumentIR, longest: int) -> dict[str, tuple[Block, int]]:
    """Each block that extraction reads and where its fragment starts, by a digest of its text and occurrence."""
    seen: Counter[str] = Counter()
    readings = {}
    for above, block in zip([None, *ir.blocks], ir.blocks, strict=False):
        if block.type in _NOT_READ or not any(map(str.isalpha, block.text)):
            continue
        start = block.start
        # "Do not use" / "in children under 4": without its heading the block would say something else.
        if above and above.type == "heading" and _RUNS_ON.match(block.text) and block.end - above.start <= longest:
            start = above.start
        text = ir.text[start : block.end]
        seen[text] += 1
        readings[digest("block", ir.id, text, seen[text])] = block, start
    return readings


def writer_of(ir: DocumentIR) -> str | None:
    """Who "I" and "we" are. Without this, what a paper's authors did would be put down to the user."""
    if ir.source not in PAYLOAD_TYPES:
        with suppress(ValueError):
            return as_identifier(ir.metadata.get("author"))
    return None if ir.source in ("markdown", "text") else f"Authors of {ir.doc_id}"[:LONGEST_IDENTIFIER]


def _place(ir: DocumentIR, block: Block, start: int) -> BlockRef:
    properties, page = block.meta.get("properties"), block.meta.get("page")
    return BlockRef(
        doc_id=ir.doc_id,
        section=block.section and block.section[:500],
        page=page if type(page) is int and 0 < page < 2**31 else None,
        start=start,
        end=block.end,
        properties=properties if isinstance(properties, dict) else {},
    )


def _fragment(ir: DocumentIR, request: DocumentRequest, place: BlockRef, sent: _Sent) -> Fragment:
    return Fragment(
        id=sent.fragment_id,
        content=ir.text[place.start : place.end],
        conversation_id=ir.conversation_id,
        timestamp=sent.said_at,
        source_id=request.source_id or ir.doc_id,
        speaker=request.speaker or writer_of(ir),
        document=place,
        **{name: getattr(request, name) for name in _PASSED_ON},
    )
