"""Finds links with the local models.

The entailment model says yes to nearly any kind of link between two things that a sentence connects, but it does
notice a denial. So the wording proposes the kind, and the model confirms it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from factmill.agents.backends.builtin.own_relations import root
from factmill.agents.backends.local.models import LocalModels
from factmill.agents.backends.local.weights import REVISIONS
from factmill.agents.links.invocation import RawRelationshipCandidate
from factmill.agents.links.linking import Linking, check_links, kind_words
from factmill.agents.text.sentences import sentence_spans
from factmill.schemas import LinkRequest, LinkTarget, Provenance, RecordError, digest

PROVENANCE = Provenance(model="builtin", template_id="builtin-links", template_version="1")

_WORDINGS = {
    "depends on": r"depend\w*|rel(?:y|ies|ied|ying) (?:up)?on|requir(?:e|es|ed|ing)|need(?:s|ed)?|us(?:e|es|ed|ing)"
    r"|call(?:s|ing)?|invok\w+|import(?:s|ed)?|(?:built|builds|based|runs?) (?:up)?on|(?:backed|powered) by"
    r"|(?:cannot|can't|won't|not) \w+ without|quer(?:y|ies)|(?:talks?|connects?|writes?|publishes) to"
    r"|(?:read|load|fetche?)s? (?:\w+ ){0,3}from|(?:stor|sav|cach|keep|kept)\w* (?:\w+ ){0,3}in|via|through",
    "implements": r"implement\w*|conform\w*|compl(?:y|ies|iant)|fulfil\w*|satisf(?:y|ies)|follows|reali[sz]es"
    r"|adheres?|meets|enforces",
    "documents": r"document(?:s|ing|ation (?:of|for))|describ(?:es|ing)|explain(?:s|ing)|covers|walks (?:you )?through"
    r"|(?:guide|manual|tutorial|runbook|overview|introduction|description) (?:to|for|of)|shows how|how to \w+",
    "references": r"see|refer\w*|cit(?:e|es|ed|ing)|mention\w*|consult|read|according to|links? to"
    r"|(?:noted|described|discussed|explained|shown|listed|documented|found|are|is) in",
    "includes": r"includ(?:e|es|ed|ing)|contain(?:s|ed|ing)?|embed\w*|bundl(?:es|ed)|(?:ships?|comes?) with"
    r"|consists? of|compris\w+|incorporat\w+",
}
# How sure a link can be when the text names its target and kind, only hints at one of them, or hedges.
_STATED, _IMPLIED, _GUESSED = 0.95, 0.7, 0.4
_CONFIRMED = 0.5
_SENTENCES_PER_LINK = 3
# How far before a name its verb is looked for, in characters.
_REACH = 120

_WORD = re.compile(r"[^\W_]+")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LITTLE = frozenset(
    re.findall(r"\w+", "a an and are as at be by for from how in is it its of on or that the this to with")
)
_HEDGE = re.compile(r"\b(?:may|might|could|would|will|plans?|planned|consider\w*|perhaps|used to)\b", re.IGNORECASE)
_CLAUSE_END = re.compile(r";|\b(?:but|unlike|whereas|while|instead of|rather than|which)\b", re.IGNORECASE)
_PASSIVE = re.compile(r"[\w ]{0,20}? (?:is|are) (?:\w+ly )?(\w+ed)\b")
_IMPORT = re.compile(r"\s*(?:import\s|from\s+\S+\s+import\s|#include\s|(?:const|let|var)\s.*\brequire\()")


@dataclass(frozen=True, slots=True)
class _Mention:
    target: LinkTarget
    start: int
    end: int
    by_name: bool


@dataclass(frozen=True, slots=True)
class _Proposal:
    chunk_id: str
    sentence: str
    # What the sentence calls the target.
    name: str
    ceiling: float


class BuiltinLinker:
    def __init__(self, models: LocalModels) -> None:
        self._models = models
        self.fingerprint = digest(PROVENANCE.model_dump(), REVISIONS)

    async def link(self, request: LinkRequest, group_id: str) -> Linking | RecordError:
        return check_links(request, await self._models.run(self._find, request), PROVENANCE)

    def _find(self, request: LinkRequest) -> list[RawRelationshipCandidate]:
        source, links = request.title or request.artifact_id, []
        for (target_id, kind), proposals in _propose(request).items():
            likeliest = sorted(proposals, key=lambda proposal: -proposal.ceiling)[:_SENTENCES_PER_LINK]
            for proposal, chance in zip(likeliest, self._confirm(source, kind, likeliest), strict=True):
                if chance >= _CONFIRMED:
                    link = RawRelationshipCandidate(
                        source_id=request.artifact_id,
                        target_id=target_id,
                        relationship=kind,
                        confidence=round(min(chance, proposal.ceiling), 2),
                        rationale=proposal.sentence,
                        supporting_chunks=[proposal.chunk_id],
                    )
                    links.append(link)
        # Any link refers to its target, so a bare mention adds nothing to a stated link.
        stated = {link.target_id for link in links if kind_words(link.relationship) != "references"}
        return [
            link
            for link in links
            if kind_words(link.relationship) != "references"
            or link.target_id not in stated
            or (link.confidence or 0) > _IMPLIED
        ]

    def _confirm(self, source: str, kind: str, proposals: Sequence[_Proposal]) -> list[float]:
        verb = {"references": "cites", "documents": "describes"}.get(kind_words(kind), kind_words(kind))
        pairs = [(f"About {source}: {p.sentence}", f"{source} {verb} {p.name}.") for p in proposals]
        chances = self._models.entailment.entails(pairs)
        # The model cannot read code, and an import needs no judging.
        return [1.0 if _IMPORT.match(p.sentence) else chance for p, chance in zip(proposals, chances, strict=True)]


def _propose(request: LinkRequest) -> dict[tuple[str, str], list[_Proposal]]:
    wordings = {kind: _wording(kind) for kind in request.kinds}
    # Wordings of kinds that were not offered count too, or "uses X" would pass for a kind named earlier on.
    offered = {kind_words(kind): kind for kind in request.kinds}
    wordings = {kind: _wording(kind) for kind in _WORDINGS if kind not in offered} | wordings
    finders = [_Finder(target) for target in request.candidates if target.id != request.artifact_id]
    proposals: dict[tuple[str, str], list[_Proposal]] = defaultdict(list)
    for chunk in request.chunks:
        for sentence in (chunk.text[start:end] for start, end in sentence_spans(chunk.text, english=True)):
            stems = _stems(sentence)
            named = [mention for finder in finders for mention in finder.by_name(sentence)]
            hinted = [mention for finder in finders for mention in finder.by_topic(stems, named)]
            for mention in named + hinted:
                kind = "depends on" if _IMPORT.match(sentence) else _kind(sentence, mention, named, wordings)
                kind = kind if kind in request.kinds else offered.get(kind or "")
                ceiling = _STATED if kind and mention.by_name else _IMPLIED
                if _HEDGE.search(sentence, 0, mention.start):
                    ceiling = _GUESSED
                if kind := kind or (offered.get("references") if mention.by_name else None):
                    name = sentence[mention.start : mention.end]
                    proposals[mention.target.id, kind].append(_Proposal(chunk.id, sentence, name, ceiling))
    return proposals


def _wording(kind: str) -> re.Pattern[str]:
    """A kind of the caller's own is told by its words, in any tense."""
    words = kind_words(kind)
    own = r"\W+(?:\w+ ){0,2}".join(
        re.escape(re.sub(r"(?<=\w{3})(?:e?s|ed)$", "", word)) + r"\w*" for word in words.split()
    )
    return re.compile(rf"\b(?:{_WORDINGS.get(words) or own or re.escape(kind)})\b", re.IGNORECASE)


def _kind(sentence: str, mention: _Mention, named: list[_Mention], wordings: dict[str, re.Pattern[str]]) -> str | None:
    """The kind whose wording stands closest before the name in its clause, unless another target is its subject."""
    start = max(0, mention.start - _REACH)
    start = max((end.end() for end in _CLAUSE_END.finditer(sentence, start, mention.start)), default=start)
    cues = [
        (cue.end(), order, cue.start(), kind)
        for order, (kind, wording) in enumerate(wordings.items())
        for cue in wording.finditer(sentence, start, mention.start)
        if not any(other.start <= cue.start() < other.end for other in named)
    ]
    if cues:
        *_, cue_start, kind = max(cues)
        is_anothers = any(other.end <= cue_start and not sentence[other.end : cue_start].strip() for other in named)
        return None if is_anothers else kind
    passive = _PASSIVE.match(sentence, mention.end)
    return next((kind for kind, wording in wordings.items() if passive and wording.fullmatch(passive[1])), None)


class _Finder:
    """Where a sentence speaks of one target."""

    def __init__(self, target: LinkTarget) -> None:
        self._target = target
        path = PurePosixPath(target.id)
        # Longest first, so that `retry.md` is not taken for `retry`.
        names = sorted({target.title or "", target.id, path.name, path.stem}, key=lambda name: (-len(name), name))
        spelt = [words for name in names if (words := _WORD.findall(_CAMEL.sub(" ", name))) and _is_a_name(name)]
        forms = (r"[\W_]{0,3}".join(map(re.escape, words)) for words in spelt)
        self._name = re.compile(rf"(?<![^\W_])(?:{'|'.join(forms)})(?![^\W_]|-\d)", re.IGNORECASE) if spelt else None
        self._topics = [set(_stems(text or "")) for text in (target.title or path.stem, target.description)]

    def by_name(self, sentence: str) -> Iterator[_Mention]:
        for match in self._name.finditer(sentence) if self._name else ():
            yield _Mention(self._target, *match.span(), by_name=True)

    def by_topic(self, stems: dict[str, tuple[int, int]], named: list[_Mention]) -> Iterator[_Mention]:
        """Where the sentence has much of the title's or the description's wording, outside any target's name."""
        if any(mention.target is self._target for mention in named):
            return
        for topic in self._topics:
            spans = [stems[stem] for stem in topic & stems.keys()]
            spans = [span for span in spans if not any(other.start <= span[0] < other.end for other in named)]
            if len(spans) >= max(2, min(4, len(topic) / 2)):
                yield _Mention(self._target, min(spans)[0], max(spans)[1], by_name=False)
                return


def _is_a_name(name: str) -> bool:
    """An id such as `7` or `a` would be found everywhere."""
    return len(name) > 1 and not name.isdigit() and name.lower() not in _LITTLE


def _stems(text: str) -> dict[str, tuple[int, int]]:
    words = (word for word in _WORD.finditer(text) if word[0].lower() not in _LITTLE)
    return {root(word[0].lower()): word.span() for word in words}
