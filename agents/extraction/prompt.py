"""The extraction prompt: a fixed part that providers can cache, then the fragments in delimited blocks."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import pairwise
from string import Template
from typing import Any

from factmill.agents.core.turns import Turn
from factmill.agents.extraction import example
from factmill.agents.extraction.facts import STATUSES
from factmill.agents.extraction.options import ExtractionOptions
from factmill.agents.extraction.passages import Passage
from factmill.agents.extraction.quotes import words_of
from factmill.agents.extraction.reply_form import ReplyForm, answer_key
from factmill.agents.llm import Prompt
from factmill.agents.temporal.vocabulary import in_other_language
from factmill.agents.text.sentences import sentence_breaks
from factmill.schemas import Ontology, default_ontology, digest

TEMPLATE_ID = "extraction"
_VERSION = "3"
_TEMPLATE = Template(files(__package__).joinpath(f"prompts/extraction.v{_VERSION}.txt").read_text(encoding="utf-8"))

_MARK = "@@"
_LONGEST_KNOWN_CLAIM = 300
# Shorter text in plain letters has too few common words to show its language.
_SHORTEST_FOREIGN = 40
_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

_TIER_GUIDANCE = (
    "A message's tier says what to keep. ephemeral: passing states and moods too. task: what the work at hand needs. "
    "project: decisions, goals and results. persistent: only what will still matter in a year."
)
# These follow the blocks, and only when a fragment calls for them.
_ROLE_NOTE = (
    'In a message with a role, "you" is the person spoken to. From an assistant keep only what it did or promised: '
    "never its advice, nor what it repeats of what it was told."
)
_KNOWN_NOTE = "Leave out facts that are known."
_DATES_NOTE = 'date: what "when" means, as YYYY-MM-DD, YYYY-MM or YYYY. Give a span as start/end, and "until" as /end.'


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
    """`full_headers` also shows a fragment's id, and its type, confidence, participants and sources if it sets none."""

    def __init__(
        self,
        ontology: Ontology,
        options: ExtractionOptions,
        *,
        instructions: str = "",
        full_headers: bool = False,
        is_small: bool = False,
    ) -> None:
        self._known_claims = options.context_claims_limit
        self._shows_tier = "tier_guidance" in options.ask_for
        self._full_headers = full_headers
        self._form = ReplyForm(ontology, options.ask_for, is_small=is_small)
        further = self._form.explanations()
        further += [_TIER_GUIDANCE] if self._shows_tier else []
        further += [f"Further instructions:\n{instructions}"] if instructions else []
        self._system = _TEMPLATE.substitute(
            entity_types=_entity_types(ontology),
            relation_types=_relation_types(ontology),
            claim_types=", ".join(ontology.claim_types),
            statuses=", ".join(STATUSES),
            further="".join(f"{line}\n" for line in further),
            example=_example(ontology, self._form),
        ).rstrip()
        self.version = f"{_VERSION}+{digest(instructions)[:8]}" if instructions else _VERSION
        self.fingerprint = digest(self._system, self._form.schema(1), self._known_claims)

    def render(self, passages: Sequence[Passage]) -> Prompt:
        with_dates = any(_has_unknown_language(passage.turn.text) for passage in passages)
        blocks, threads = [], _threads(passages)
        for index, thread in enumerate(threads):
            blocks += ["another conversation"] if index else []
            for turn, number in zip(thread.turns, thread.numbers, strict=True):
                details = self._details(passages[number - 1]) if number else {}
                blocks.append(_block(number, turn, details))
        # Text goes in unescaped, so that it can be copied exactly. It cannot open a block, because a mark
        # that it contains gives way to one that depends on the text itself.
        mark = _MARK
        while any(mark in block for block in blocks):
            mark = _MARK + digest(mark, blocks)[:8]
        user = f"\n{mark} ".join([f"Block mark: {mark}", *blocks, "end"])
        schema = self._form.schema(len(passages), with_dates=with_dates)
        return Prompt(self._system, "\n".join([user, *self._notes(passages, with_dates)]), schema, TEMPLATE_ID)

    def _notes(self, passages: Sequence[Passage], with_dates: bool) -> Iterator[str]:
        if any(passage.turn.role != "user" for passage in passages):
            yield _ROLE_NOTE
        if self._known_claims and any(passage.fragment.existing_context for passage in passages):
            yield _KNOWN_NOTE
        if with_dates:
            yield _DATES_NOTE
        for number, passage in enumerate(passages, 1):
            if passage.refusals:
                reasons = "; ".join(passage.refusals)
                yield f"Your last answer for {answer_key(number)} was refused: {reasons}. Give only what it says."

    def _details(self, passage: Passage) -> dict[str, Any]:
        fragment, said_at = passage.fragment, passage.turn.local_time
        about = {
            "id": self._full_headers and fragment.id,
            "written": said_at and said_at.date().isoformat(),
            "namespace": fragment.namespace,
            "tier": self._shows_tier and fragment.tier,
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


def _block(number: int | None, turn: Turn, details: dict[str, Any]) -> str:
    """An earlier turn has no number. The speaker's name is quoted as JSON, so that it stays on its line."""
    header = answer_key(number) if number else "already done"
    header += f", by {_compact(turn.speaker)}" if turn.speaker else ""
    details = details if turn.role == "user" else {"role": turn.role} | details
    text = _with_numbers(turn.text) if number else turn.text
    return f"{header} {_compact(details)}\n{text}" if details else f"{header}\n{text}"


def _with_numbers(text: str) -> str:
    """A number before each sentence, if there are several."""
    starts = [len(text) - len(text.lstrip()), *(end for _, end in sentence_breaks(text))]
    if len(starts) < 2:
        return text
    numbered = (f"[{n}] {text[start:end]}" for n, (start, end) in enumerate(pairwise([*starts, len(text)]), 1))
    return text[: starts[0]] + "".join(numbered)


def _has_unknown_language(text: str) -> bool:
    """Whether code may be unable to read its time phrases."""
    return in_other_language(text) and not (text.isascii() and len(text) < _SHORTEST_FOREIGN)


def _example(ontology: Ontology, form: ReplyForm) -> str:
    earlier = _block(None, Turn(text=example.EARLIER["text"], speaker=example.EARLIER["by"]), {})
    answered = list(enumerate(example.messages(ontology, form), 1))
    blocks = [earlier, *(_block(number, turn, {"written": "2024-08-02"}) for number, (turn, _) in answered), "end"]
    reply = {answer_key(number): answer for number, (_, answer) in answered}
    return "".join(f"{_MARK} {block}\n" for block in blocks) + _compact(reply)


def _entity_types(ontology: Ontology) -> str:
    # The default types explain themselves.
    usual = default_ontology().entity_types
    return ", ".join(_described(kind.name, "" if kind in usual else kind.description) for kind in ontology.entity_types)


def _relation_types(ontology: Ontology) -> str:
    by_ends = defaultdict(list)
    for kind in ontology.relation_types:
        ends = [" or ".join(types) or "anything" for types in (kind.domain, kind.range)]
        if kind in default_ontology().relation_types:
            # Only the usual type of each end. Told "anything", a small model files all that people say under these.
            ends = [next(iter(types), "thing") for types in (kind.domain, kind.range)]
        by_ends[" to ".join(ends)].append(_described(kind.name, kind.description))
    return "\n".join(f"{ends}: {', '.join(names)}" for ends, names in by_ends.items()) or "(there are none)"


def _described(name: str, description: str) -> str:
    return f"{name} ({description})" if description else name
