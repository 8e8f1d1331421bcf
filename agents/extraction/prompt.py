"""The extraction prompt: a fixed part that providers can cache, then the fragments in delimited blocks."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from string import Template
from typing import Any

from factmill.agents.core.turns import Turn
from factmill.agents.extraction.passages import Passage
from factmill.agents.extraction.quotes import words_of
from factmill.agents.extraction.reply import REPLY_SCHEMA
from factmill.agents.llm import Prompt
from factmill.schemas import Ontology, digest

TEMPLATE_ID = "extraction"
_VERSION = "1"
_TEMPLATE = Template(files(__package__).joinpath(f"prompts/extraction.v{_VERSION}.txt").read_text(encoding="utf-8"))

_MARK = "@@"
_LONGEST_KNOWN_CLAIM = 300
_header = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@dataclass(slots=True)
class _Thread:
    """Turns that follow one another, each with its number if it is to be extracted."""

    turns: list[Turn] = field(default_factory=list)
    numbers: list[int | None] = field(default_factory=list)

    def overlap(self, context: Sequence[Turn]) -> int:
        """How many of the context's first turns this thread ends with."""
        for count in range(min(len(context), len(self.turns)), 0, -1):
            if all(map(_is_same_turn, self.turns[-count:], context)):
                return count
        return 0


class ExtractionPrompt:
    """`full_headers` also shows a fragment's type, confidence, participants and sources when it sets none."""

    def __init__(
        self, ontology: Ontology, *, instructions: str = "", known_claims: int = 20, full_headers: bool = False
    ) -> None:
        self._known_claims = known_claims
        self._full_headers = full_headers
        self._system = _TEMPLATE.substitute(
            entity_types="; ".join(_described(kind.name, kind.description) for kind in ontology.entity_types),
            relation_types=_relation_types(ontology),
            claim_types=" ".join(ontology.claim_types),
            instructions=f"Further instructions:\n{instructions}\n" if instructions else "",
        ).rstrip()
        self.version = f"{_VERSION}+{digest(instructions)[:8]}" if instructions else _VERSION
        self.fingerprint = digest(self._system, REPLY_SCHEMA, known_claims)

    def render(self, passages: Sequence[Passage]) -> Prompt:
        blocks = []
        for thread in _threads(passages):
            blocks.append("thread")
            for turn, number in zip(thread.turns, thread.numbers, strict=True):
                if number is None:
                    blocks.append(f"context {_header({'speaker': turn.speaker} if turn.speaker else {})}\n{turn.text}")
                else:
                    blocks.append(f"fragment {_header(self._about(number, passages[number - 1]))}\n{turn.text}")
        # Text goes in unescaped, so that it can be quoted exactly. It cannot open a block, because a mark
        # that it contains gives way to one that depends on the text itself.
        mark = _MARK
        while any(mark in block for block in blocks):
            mark = _MARK + digest(mark, blocks)[:8]
        user = f"\n{mark} ".join([f"Block mark: {mark}", *blocks, "end"])
        return Prompt(self._system, user, REPLY_SCHEMA, TEMPLATE_ID)

    def _about(self, number: int, passage: Passage) -> dict[str, Any]:
        fragment, said_at = passage.fragment, passage.turn.local_time
        about = {
            "n": number,
            "id": fragment.id,
            "speaker": passage.turn.speaker,
            "said": said_at and said_at.date().isoformat(),
            "namespace": fragment.namespace,
            "known": fragment.existing_context and self._most_relevant(passage),
        }
        described = {
            "type": fragment.type if self._full_headers or fragment.type != "Fact" else None,
            "confidence": fragment.confidence,
            "participants": fragment.participants,
            "sources": [source.model_dump(mode="json", exclude_none=True) for source in fragment.sources],
        }
        shown = {name: value for name, value in (about | described).items() if value}
        return shown | described if self._full_headers else shown

    def _most_relevant(self, passage: Passage) -> list[str]:
        """The known claims that share most with the text. A word counts for less the more claims have it."""
        text = words_of(f"{passage.turn.speaker or ''} {passage.turn.text}")
        shared = {claim: words_of(claim) & text for claim in map(str, passage.fragment.existing_context)}
        holders: dict[str, int] = defaultdict(int)
        for words in shared.values():
            for word in words:
                holders[word] += 1
        ranked = sorted(shared, key=lambda claim: -sum(1 / holders[word] for word in sorted(shared[claim])))
        return [claim[:_LONGEST_KNOWN_CLAIM] for claim in ranked[: self._known_claims]]


def _threads(passages: Sequence[Passage]) -> list[_Thread]:
    """A fragment continues a thread only if that ends with its own context, so each turn is printed once."""
    threads: list[_Thread] = []
    latest: dict[str | None, _Thread] = {}
    for number, passage in enumerate(passages, 1):
        thread = latest.get(passage.fragment.conversation_id)
        printed = thread.overlap(passage.context) if thread else 0
        if thread is None or not printed:
            threads.append(thread := _Thread())
            if passage.fragment.document is None:
                latest[passage.fragment.conversation_id] = thread
        thread.turns += [*passage.context[printed:], passage.turn]
        thread.numbers += [*(None for _ in passage.context[printed:]), number]
    return threads


def _is_same_turn(printed: Turn, context: Turn) -> bool:
    # Context keeps only the end of a long turn.
    same_voice = printed.speaker == context.speaker and printed.said_at == context.said_at
    return same_voice and printed.text.endswith(context.text)


def _described(name: str, description: str) -> str:
    return f"{name} ({description})" if description else name


def _relation_types(ontology: Ontology) -> str:
    by_ends = defaultdict(list)
    for kind in ontology.relation_types:
        ends = f"{'|'.join(kind.domain) or '*'}>{'|'.join(kind.range) or '*'}"
        by_ends[ends].append(_described(kind.name, kind.description))
    return "; ".join(f"{ends} {' '.join(names)}" for ends, names in by_ends.items()) or "none"
