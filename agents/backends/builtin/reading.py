"""Reads a turn, in the light of the turns before it, into clauses whose names and pronouns are resolved."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause, split_clauses
from factmill.agents.backends.builtin.english.language import is_english
from factmill.agents.backends.builtin.english.stance import Stance, asserted_part, take_stance
from factmill.agents.backends.builtin.english.verbs import find_verb
from factmill.agents.backends.builtin.english.words import Referent, Word, split_words
from factmill.agents.backends.builtin.mention_resolver import MentionResolver
from factmill.agents.backends.builtin.names import find_names
from factmill.agents.backends.builtin.pronouns import Pronouns
from factmill.agents.backends.builtin.sentences import sentence_spans
from factmill.agents.backends.local.tagger import Tagger
from factmill.agents.core.turns import Turn

# Of each earlier turn. A pronoun reaches no further back.
_CONTEXT_SENTENCES = 6


@dataclass(slots=True)
class Assertion:
    clause: Clause
    stance: Stance
    # The span that a reader needs to see: from the subject, even a shared one, to the clause's end.
    start: int
    end: int


@dataclass(slots=True)
class Reading:
    assertions: list[Assertion] = field(default_factory=list)
    # Where each referent is named in the turn, or failing that pointed at.
    mentions: dict[Referent, list[Word]] = field(default_factory=lambda: defaultdict(list))
    sentences: int = 0
    foreign_sentences: int = 0


def read(turn: Turn, earlier: Sequence[Turn], tagger: Tagger, *, is_document: bool = False) -> Reading:
    cast, reading = MentionResolver(is_document=is_document), Reading()
    speakers = [cast.speaker(each.speaker) for each in (*earlier, turn)]
    pronouns = Pronouns(cast)
    for before, speaker in zip(earlier, speakers, strict=False):
        spans = _english(before.text, sentence_spans(before.text)[-_CONTEXT_SENTENCES:])
        pronouns.begin_turn(speaker)
        for words in _sentences(before, spans, cast, tagger):
            pronouns.resolve(words)

    spans = sentence_spans(turn.text)
    english = _english(turn.text, spans)
    reading.sentences, reading.foreign_sentences = len(spans), len(spans) - len(english)
    sentences = _sentences(turn, english, cast, tagger)
    _call_as_written(sentences)
    pronouns.begin_turn(speakers[-1])
    for words in sentences:
        pronouns.resolve(words)
        asserted, unsure = asserted_part(words)
        for whole in split_clauses(asserted, speakers[-1] if turn.speaker else None):
            clause, stance = take_stance(whole, unsure=unsure)
            reading.assertions.append(Assertion(clause, stance, min(w.start for w in whole.words), whole.end))
            _note_mentions([word for word in clause.words if word.kind == "pronoun"], reading)
        _note_mentions([word for word in words if word.kind == "name"], reading)
    return reading


def _english(text: str, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """None of them when most of the text is in another language, since its short sentences would slip through."""
    english = [(start, end) for start, end in spans if is_english(text[start:end])]
    return english if 2 * sum(end - start for start, end in english) > sum(end - start for start, end in spans) else []


def _sentences(turn: Turn, spans: Sequence[tuple[int, int]], cast: MentionResolver, tagger: Tagger) -> list[list[Word]]:
    people = {name.split()[0] for name in cast.speakers if name[:1].isupper()}
    sentences: list[list[Word]] = []
    cast.topic = None
    for start, end in spans:
        sentence = turn.text[start:end]
        names = []
        for name in find_names(sentence, tagger, people, opens_text=not sentences):
            referent = cast.named(sentence[name.start : name.end], name.label, sentence[: name.start][-30:])
            if name.label not in ("TIME", "NUM") and sentence[name.start : name.end] not in referent.aliases:
                referent.aliases.append(sentence[name.start : name.end])
            names.append((start + name.start, start + name.end, referent))
        sentences.append(split_words(turn.text, start, end, names))
        if len(sentences) == 1 and not turn.speaker:
            cast.topic = _topic(sentences[0])
    return sentences


def _topic(words: Sequence[Word]) -> Referent | None:
    """Whom or what an article is about: it opens with "Name (…) is a …"."""
    verb = find_verb(words)
    if verb is None or words[verb].low not in lexicon.BE or any(w.low in ("i", "me", "my", "we", "our") for w in words):
        return None
    if not any(word.low in lexicon.ARTICLES or word.low == "born" for word in words[verb + 1 : verb + 4]):
        return None
    return next((word.referents[0] for word in words[: min(verb, 5)] if word.is_thing and word.label != "NORP"), None)


def _call_as_written(sentences: Sequence[Sequence[Word]]) -> None:
    """Each referent goes by its fullest name in this turn, so that nothing is taken from the context."""
    written: dict[Referent, dict[str, None]] = defaultdict(dict)
    for word in (word for words in sentences for word in words if word.kind == "name"):
        written[word.referents[0]][" ".join(word.text.split())] = None
    for referent, names in written.items():
        if not referent.speaks:
            referent.name = max(names, key=lambda name: len(name.split()))
        referent.aliases = [name for name in names if name != referent.name]


def _note_mentions(words: Sequence[Word], reading: Reading) -> None:
    for word in words:
        for referent in word.referents:
            if referent.named and word not in reading.mentions[referent]:
                reading.mentions[referent].append(word)
