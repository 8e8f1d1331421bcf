"""Reads a turn, in the light of the turns before it, into clauses whose names and pronouns are resolved."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from factmill.agents.backends.builtin.answers import answered
from factmill.agents.backends.builtin.attributes import find_attribute
from factmill.agents.backends.builtin.changes import called_off, next_value
from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause, split_clauses
from factmill.agents.backends.builtin.english.language import is_english
from factmill.agents.backends.builtin.english.predicates import as_it_held
from factmill.agents.backends.builtin.english.stance import Stance, asserted_part, take_stances
from factmill.agents.backends.builtin.english.verbs import find_verb
from factmill.agents.backends.builtin.english.words import Referent, Word, split_words
from factmill.agents.backends.builtin.framing import find_frames
from factmill.agents.backends.builtin.instructions import instruction, to_forget
from factmill.agents.backends.builtin.introductions import note_relations, same_names
from factmill.agents.backends.builtin.mention_resolver import MentionResolver
from factmill.agents.backends.builtin.names import find_names
from factmill.agents.backends.builtin.pronouns import Pronouns
from factmill.agents.backends.builtin.vocabulary import Vocabulary
from factmill.agents.backends.local.tagger import Tagger
from factmill.agents.core.turns import Turn
from factmill.agents.text.sentences import sentence_spans
from factmill.schemas.ontology import INSTRUCTION

Span = tuple[int, int]
Sentence = list[Word]

# Of each earlier turn. A pronoun reaches no further back.
_CONTEXT_SENTENCES = 6
# In characters. Such a turn of an assistant's is advice, and little of it bears on the memory.
_LONG_REPLY = 500
_CAPITALISED = re.compile(r"(?<=[^.!?] )[A-Z]\w+")
# What an assistant did or promised. The rest is advice, or what it was told and says back.
_OWN_DEED = re.compile(
    r"(?:\w+[,!] )?I(?: have|['’]ve)?(?: just| now| also| already)? (?!(?:need|feel|mentioned|noted|noticed)\b)"
    r"(?:\w+ed|sent|set|made|put|paid|bought|wrote|written|found|ran|built)\b|(?:\w+[,!] )?I(?: will|['’]ll) "
    r"(?:remind|send|book|call|email|text|order|schedule|notify|cancel)\b"
)


@dataclass(slots=True)
class Assertion:
    clause: Clause
    stance: Stance
    # The span that a reader needs to see: from the subject, even a shared one, to the clause's end.
    start: int
    end: int
    # Which of the turn's sentences it is in.
    sentence: int = 0
    # An answer or an instruction, which is worth remembering however little it says.
    is_deliberate: bool = False
    # For a clause that was restated as it held before it ended, the clause as it was said.
    as_said: Clause | None = None
    claim_type: str | None = None


@dataclass(slots=True)
class Reading:
    speaker: Referent
    assertions: list[Assertion] = field(default_factory=list)
    to_forget: list[Clause] = field(default_factory=list)
    # Where each referent is named in the turn, or failing that pointed at.
    mentions: dict[Referent, list[Word]] = field(default_factory=lambda: defaultdict(list))
    # The organization that the speaker's "we" would stand for.
    organization: Referent | None = None
    # Whether the turn before ended in an open question.
    was_asked: bool = False
    # Whether the speaker is talking with another person, which brings more small talk than an assistant does.
    is_among_people: bool = False
    sentences: int = 0
    foreign_sentences: int = 0


class TurnReader:
    """Reads one turn."""

    def __init__(self, tagger: Tagger, vocabulary: Vocabulary, *, is_document: bool = False) -> None:
        self._tagger = tagger
        self._vocabulary = vocabulary
        self._resolver = MentionResolver(is_document=is_document)
        self._pronouns = Pronouns(self._resolver)
        # The sentences of each earlier turn, with its speaker.
        self._context: list[tuple[Referent, list[Sentence]]] = []

    def read(self, turn: Turn, earlier: Sequence[Turn]) -> Reading:
        *speakers, speaker = (self._resolver.speaker(each.speaker, each.role) for each in (*earlier, turn))
        spans = _own_sentences(turn, earlier)
        if turn.role == "assistant":
            # Further into a long turn, its "I" is that of a letter that it drafts.
            opening = spans if len(turn.text) < _LONG_REPLY else spans[:2]
            spans = [(start, end) for start, end in opening if _OWN_DEED.match(turn.text, start, end)]
        english = _english(turn.text, spans)
        for index, (before, said_by) in enumerate(zip(earlier, speakers, strict=True) if english else ()):
            own = _english(before.text, _bearing_on(turn, before, _own_sentences(before, earlier[:index])))
            self._context.append((said_by, self._sentences(before, own, said_by)))
        sentences = self._sentences(turn, english, speaker)
        reading = Reading(speaker, sentences=len(spans), foreign_sentences=len(spans) - len(english))
        requests = [to_forget(words) if turn.role == "user" else None for words in sentences]
        reading.to_forget = list(filter(None, requests))
        sentences = [[] if request else words for request, words in zip(requests, sentences, strict=True)]
        reading.assertions = list(self._assertions(sentences, speaker, is_chat=bool(turn.speaker)))
        if self._context and speakers[-1] is not speaker:
            reading.was_asked = _ends_in_open_question(self._context[-1][1])
        reading.is_among_people = speaker.role == "user" and any(
            other is not speaker and other.role == "user" for other in speakers
        )
        reading.organization = _organization([*self._context, (speaker, sentences)], speaker)
        for one in reading.assertions:
            _note_mentions([word for word in one.clause.words if word.kind == "pronoun" or one.is_deliberate], reading)
        _note_mentions(list(_names(sentences)), reading)
        return reading

    def _sentences(self, turn: Turn, spans: Sequence[Span], speaker: Referent) -> list[Sentence]:
        resolver = self._resolver
        people = {name.split()[0] for name in resolver.speakers if name[:1].isupper()}
        resolver.begin_turn(speaker)
        sentences: list[Sentence] = []
        for start, end in spans:
            sentence = turn.text[start:end]
            values = self._vocabulary.find(sentence)
            names = [(start + each.start, start + each.end, resolver.value(each.name, each.type)) for each in values]
            for name in find_names(sentence, self._tagger, people, opens_text=not sentences):
                if all(name.end <= value.start or value.end <= name.start for value in values):
                    before = sentence[max(0, name.start - 30) : name.start]
                    referent = resolver.named(sentence[name.start : name.end], name.label, before)
                    names.append((start + name.start, start + name.end, referent))
            sentences.append(split_words(turn.text, start, end, sorted(names, key=lambda name: name[0])))
            if len(sentences) == 1 and not turn.speaker:
                resolver.topic = _topic(sentences[0])
        _join_same_names(sentences)
        _call_as_written(sentences)
        self._pronouns.begin_turn(speaker)
        for words in sentences:
            self._pronouns.resolve(words)
            note_relations(words)
        _tell_namesakes_apart(sentences)
        return sentences

    def _assertions(self, sentences: Sequence[Sentence], speaker: Referent, *, is_chat: bool) -> Iterator[Assertion]:
        answer = self._answer(sentences, speaker)
        if answer:
            [(clause, stance)] = take_stances([answer], unsure=False)
            yield Assertion(clause, stance, answer.start, answer.end, is_deliberate=True)
        said = [words for _, turn in self._context for words in turn]
        for number, words in enumerate(sentences):
            if speaker.role == "user" and (order := instruction(words, speaker, self._pronouns.listener)):
                yield Assertion(order, Stance(), order.start, order.end, number, True, claim_type=INSTRUCTION)
                words = [word for word in words if word.end <= order.start]
            ended: Clause | None = None
            asserted, unsure = asserted_part(words)
            wholes = split_clauses(asserted, speaker if is_chat and speaker.named else None)
            for whole, (clause, stance) in zip(wholes, take_stances(wholes, unsure=unsure), strict=True):
                if answer and whole.end <= answer.end:
                    continue
                clause = next_value(clause, ended) if ended else clause
                held = as_it_held(clause) if stance.ended else None
                ended = held if held and find_attribute(held) else None
                assertion = Assertion(clause, stance, min(word.start for word in whole.words), whole.end, number)
                yield _as_change(assertion, words, said, speaker)
            said.append(words)

    def _answer(self, sentences: Sequence[Sentence], speaker: Referent) -> Clause | None:
        asker, asking = next((turn for turn in reversed(self._context) if turn[0].role != "tool"), (speaker, []))
        if asker is speaker or speaker.role != "user":
            return None
        return answered(asking, sentences, speaker, to_assistant=asker.role != "user")


def _as_change(assertion: Assertion, sentence: Sentence, said: Sequence[Sentence], speaker: Referent) -> Assertion:
    """A clause that calls something off, or ends it, is restated as that plan or fact."""
    clause, stance = assertion.clause, assertion.stance
    if not stance.hedged and (plan := called_off(clause, sentence, said, speaker)):
        return replace(assertion, clause=plan, stance=Stance(negated=True, modality="planned"), is_deliberate=True)
    held = as_it_held(clause) if stance.ended else None
    return replace(assertion, clause=held, as_said=clause) if held else assertion


def _ends_in_open_question(sentences: Sequence[Sentence]) -> bool:
    asked = [words for words in sentences[-2:] if words and words[-1].low == "?"]
    return any(word.low in lexicon.QUESTION_WORDS | {"any"} for words in asked for word in words)


def _own_sentences(turn: Turn, earlier: Sequence[Turn]) -> list[Span]:
    """Those outside quoted mail, dreams and the like."""
    previous = next((each.text for each in reversed(earlier) if each.speaker == turn.speaker), "")
    spans: list[Span] = []
    at = 0
    for start, end in [*find_frames(turn.text, previous), (len(turn.text), 0)]:
        own = [(at + first, at + last) for first, last in sentence_spans(turn.text[at:start], english=True)]
        introduces_frame = end and own and turn.text[own[-1][1] - 1] == ":"
        spans += own[:-1] if introduces_frame else own
        at = end
    return spans


def _bearing_on(turn: Turn, before: Turn, spans: list[Span]) -> list[Span]:
    """The last sentences of an earlier turn. Of long advice, its closing question and those that share a name."""
    spans = spans[-_CONTEXT_SENTENCES:]
    if before.role != "assistant" or len(before.text) < _LONG_REPLY:
        return spans
    names = set(_CAPITALISED.findall(turn.text))
    return [span for span in spans[:-2] if any(name in before.text[slice(*span)] for name in names)] + spans[-2:]


def _english(text: str, spans: list[Span]) -> list[Span]:
    """None of them when most of the text is in another language, since its short sentences would slip through."""
    english = [(start, end) for start, end in spans if is_english(text[start:end])]
    return english if 2 * sum(end - start for start, end in english) > sum(end - start for start, end in spans) else []


def _topic(words: Sequence[Word]) -> Referent | None:
    """Whom or what an article is about: it opens with "Name (…) is a …"."""
    verb = find_verb(words)
    if verb is None or words[verb].low not in lexicon.BE or any(w.low in ("i", "me", "my", "we", "our") for w in words):
        return None
    if not any(word.low in lexicon.ARTICLES or word.low == "born" for word in words[verb + 1 : verb + 4]):
        return None
    return next((word.referents[0] for word in words[: min(verb, 5)] if word.is_thing and word.label != "NORP"), None)


def _names(sentences: Sequence[Sentence]) -> Iterator[Word]:
    return (word for words in sentences for word in words if word.kind == "name")


def _join_same_names(sentences: Sequence[Sentence]) -> None:
    """After "Bob is Robert Hale", both names point at one referent."""
    joined: dict[Referent, Referent] = {}
    for pair in filter(None, map(same_names, sentences)):
        kept, other = sorted((word.referents[0] for word in pair), key=lambda referent: not referent.speaks)
        if not other.speaks:
            joined[other] = joined.get(kept, kept)
    for word in _names(sentences):
        word.referents = (joined.get(word.referents[0], word.referents[0]),)


def _call_as_written(sentences: Sequence[Sentence]) -> None:
    """Each referent goes by its fullest name in this turn, so that nothing is taken from the context."""
    written: dict[Referent, dict[str, None]] = defaultdict(dict)
    for word in _names(sentences):
        written[word.referents[0]][" ".join(word.text.split())] = None
    for referent, names in written.items():
        if not (referent.speaks or referent.type or referent.name.endswith(f"({referent.relation})")):
            referent.name = max(names, key=lambda name: len(name.split()))
        referent.aliases = [name for name in names if name != referent.name]


def _tell_namesakes_apart(sentences: Sequence[Sentence]) -> None:
    """Relations and claims refer to entities by name, so the second Alex becomes "Alex (Bea's husband)"."""
    first: dict[str, Referent] = {}
    for referent in dict.fromkeys(word.referents[0] for word in _names(sentences)):
        if referent.relation and first.setdefault(referent.name, referent) is not referent:
            referent.name += f" ({referent.relation})"


def _organization(turns: Sequence[tuple[Referent, Sequence[Sentence]]], speaker: Referent) -> Referent | None:
    """The one that the speaker last named together with themselves; failing that, the only one spoken of."""
    named: dict[Referent, None] = {}
    for words in reversed([words for _, sentences in turns for words in sentences]):
        here = [word.referents[0] for word in words if word.label == "ORG"]
        if here and any(speaker in word.referents for word in words):
            return here[-1]
        named |= dict.fromkeys(here)
    return next(iter(named)) if len(named) == 1 else None


def _note_mentions(words: Sequence[Word], reading: Reading) -> None:
    for word in words:
        for referent in word.referents:
            if referent.named and all(word is not other for other in reading.mentions[referent][-8:]):
                reading.mentions[referent].append(word)
