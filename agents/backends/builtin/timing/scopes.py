"""Cuts a text into scopes: the stretches, about a clause long, over which one time phrase holds."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.temporal.mentions import TimeMention
from factmill.agents.text.sentences import sentence_spans

RELATIVES = lexicon.word_set("who whom whose which where")

_WORD = re.compile(r"n['’]t\b|['’](?:s|m|re|ve|ll|d)\b|[^\W_]+?(?=n['’]t\b)|[^\W_]+|(?<!\w)-+|[^\w\s-]")
_PREFIXED = re.compile(r"(re|dis|de|in)(\w+ed)")
_SPELT_OUT = {"n't": "not", "'m": "am", "'re": "are", "'ve": "have", "'ll": "will", "'d": "had", "wo": "will"}
_STOPS = lexicon.word_set("; : - -- – —")
_LINKS = RELATIVES | lexicon.word_set(", and but so because although though while whereas when before after then")
_NOT_BEFORE_VERB = (lexicon.ARTICLES | lexicon.POSSESSIVES) - {"'s"}
_OPENERS = (
    _LINKS
    | _STOPS
    | lexicon.PREPOSITIONS
    | lexicon.ARTICLES
    | lexicon.INTERJECTIONS
    | lexicon.word_set("however finally later just also way ( actually eventually")
)


@dataclass(frozen=True)
class ScopeWord:
    """A time phrase counts as one word."""

    text: str
    start: int
    end: int
    low: str
    mention: TimeMention | None = None
    bracketed: bool = False
    is_name: bool = False
    is_verb: bool = False

    @cached_property
    def lemma(self) -> str:
        if self.is_name or self.mention:
            return "" if self.mention else self.low
        # The dictionary has "designated" but not "redesignated".
        if not lexicon.is_common(self.low) and (parts := _PREFIXED.fullmatch(self.low)):
            return parts[1] + lexicon.lemma(parts[2])
        if self.low == "found":
            return "find"
        return "be" if self.low in lexicon.BE else lexicon.lemma(self.low)

    @cached_property
    def stem(self) -> str:
        """What "marry", "married" and "marriage" share. Empty for a word that says little by itself."""
        if self.mention or not self.low.isalnum() or self.low in lexicon.FUNCTION_WORDS:
            return ""
        base = self.low if self.is_name else self.lemma
        return base.removesuffix("s").replace("y", "i")[:5].removesuffix("e")

    @property
    def is_past(self) -> bool:
        return self.low in ("was", "were", "had", "did") or (self.is_verb and "VBD" in lexicon.verb_forms(self.low))


@dataclass
class Scope:
    words: list[ScopeWord]
    sentence: int
    # The words that join it to the scope before.
    link: frozenset[str] = field(default_factory=frozenset)

    @property
    def times(self) -> list[ScopeWord]:
        return [word for word in self.words if word.mention]

    @property
    def verbs(self) -> list[ScopeWord]:
        return [word for word in self.words if word.is_verb and not word.bracketed]

    @property
    def stems(self) -> set[str]:
        return {word.stem for word in self.words} - {""}

    @property
    def lemmas(self) -> set[str]:
        return {word.lemma for word in self.words if not word.bracketed}

    @property
    def actions(self) -> set[str]:
        return {verb.lemma for verb in self.verbs}

    @property
    def lows(self) -> list[str]:
        return [word.low for word in self.words]

    @property
    def fronted(self) -> ScopeWord | None:
        """The time that opens it, which holds for the clauses that follow too."""
        verbs = self.verbs
        times = [word for word in self.times if not word.bracketed]
        return times[0] if times and (not verbs or times[0].start < verbs[0].start) else None

    @property
    def has_subject(self) -> bool:
        first = self.verbs[0].start if self.verbs else 0
        return any(w.start < first and (w.stem or w.low in lexicon.SUBJECTS) and not _is_adverb(w) for w in self.words)

    def before(self, word: ScopeWord, count: int) -> list[str]:
        position = self.words.index(word)
        return [other.low for other in self.words[max(position - count, 0) : position]]

    def lead(self, word: ScopeWord) -> str:
        """The preposition that governs a time phrase, whether or not the phrase includes it."""
        own = word.low.split()[0]
        if own in ("for", "since", "until", "after", "before"):
            return own
        if self.before(word, 2) in (["as", "of"], ["as", "from"]) or word.low.startswith(("as of ", "as from ")):
            return "since"
        fillers = ("the", "about", "around", "at", "least", "(")
        before = [low for low in self.before(word, 4) if low not in fillers]
        return "until" if before[-2:] in (["up", "to"], ["prior", "to"]) else "".join(before[-1:])


def split_scopes(text: str, mentions: Sequence[TimeMention], start: int, end: int) -> list[Scope]:
    """The scopes of `text[start:end]`."""
    sentences: list[tuple[int, int]] = []
    for first, last in sentence_spans(text[start:end], english=True):
        # "Dec. 5" is one phrase, whatever the full stop suggests.
        if sentences and any(m.start < start + first < m.end for m in mentions):
            sentences[-1] = sentences[-1][0], start + last
        else:
            sentences.append((start + first, start + last))
    return [
        scope
        for number, (first, last) in enumerate(sentences)
        for scope in _merged(list(_pieces(read_words(text, mentions, first, last), number)))
    ]


def read_words(text: str, mentions: Sequence[TimeMention], start: int, end: int) -> list[ScopeWord]:
    words: list[ScopeWord] = []
    within = [mention for mention in mentions if mention.start < end and start < mention.end]
    depth = 0
    for match in _WORD.finditer(text, start, end):
        if words and match.start() < words[-1].end:
            continue
        if mention := next((m for m in within if m.start < match.end() <= m.end), None):
            words.append(ScopeWord(mention.text, mention.start, mention.end, mention.text.lower(), mention, depth > 0))
            continue
        low = match[0].lower().replace("’", "'")
        low = _SPELT_OUT.get(low, low)
        if low == "'s" and words and words[-1].low in lexicon.SUBJECTS | {"that", "there", "here"}:
            low = "is"
        depth = max(depth + (low == "(") - (low == ")"), 0)
        opens = not words or words[-1].low in _STOPS
        is_name = match[0][0].isupper() and low != "i" and not (opens and lexicon.is_common(low))
        is_verb = not is_name and _is_verb(low, words)
        words.append(ScopeWord(match[0], *match.span(), low, None, depth > 0, is_name, is_verb))
    return words


def _is_verb(low: str, earlier: Sequence[ScopeWord]) -> bool:
    if low in lexicon.AUXILIARIES or low in lexicon.BE:
        return True
    forms = lexicon.verb_forms(low)
    before = next((word for word in reversed(earlier) if not _is_adverb(word) and not word.mention), None)
    if not forms or (before and before.low in _NOT_BEFORE_VERB):
        return False
    if forms & {"VBD", "VBN"} and (not lexicon.is_noun(low) or "VB" not in forms):
        return True
    if before is None or before.low in _LINKS | _STOPS:
        return "VBG" in forms or "VBD" in forms or not lexicon.is_noun(low) or bool(before and before.low in RELATIVES)
    if before.low in lexicon.SUBJECTS or before.low in lexicon.MODALS or before.low == "to":
        return True
    if "VBG" in forms:
        return before.is_verb or before.low in lexicon.PREPOSITIONS
    if before.low in ("do", "does", "did"):
        return True
    after_subject = before.is_name or (lexicon.is_noun(before.low) and not lexicon.is_adjective(before.low))
    return after_subject and not any(word.is_verb for word in earlier[-6:]) and (before.is_name or "VBZ" in forms)


def _is_adverb(word: ScopeWord) -> bool:
    return not word.is_name and lexicon.is_adverb(word.low)


def _pieces(words: Sequence[ScopeWord], sentence: int) -> Iterator[Scope]:
    """Cut at every word that could join two clauses."""
    piece = Scope([], sentence)
    for position, word in enumerate(words):
        dates_what_follows = position + 1 < len(words) and words[position + 1].mention and word.low != ","
        cuts = word.low in _STOPS or (word.low in _LINKS and not (dates_what_follows and word.low != "and"))
        if cuts and not word.bracketed and not _inside_a_name(words, position):
            if any(other.low not in _LINKS | _STOPS for other in piece.words):
                yield piece
                piece = Scope([], sentence)
            piece.link |= {word.low}
        piece.words.append(word)
    if piece.words:
        yield piece


def _inside_a_name(words: Sequence[ScopeWord], position: int) -> bool:
    """As in "the Fire and Rescue Service"."""
    if words[position].low != "and" or not position or not words[position - 1].is_name:
        return False
    after = next((n for n in range(position + 1, len(words)) if not words[n].is_name), len(words))
    return after > position + 1 and not any(word.is_verb for word in words[after : after + 1])


def _merged(pieces: list[Scope]) -> list[Scope]:
    """Joins again the pieces that are no clause: a list, an apposition, a time that opens the sentence."""
    scopes: list[Scope] = []
    waiting: Scope | None = None
    for number, piece in enumerate(pieces):
        if waiting:
            if piece.link & _STOPS and not waiting.times:
                scopes.append(waiting)
            else:
                piece = Scope(waiting.words + piece.words, piece.sentence, waiting.link)
            waiting = None
        more = number + 1 < len(pieces)
        only_opens = all(word.mention or word.low in _OPENERS for word in piece.words)
        if piece.verbs:
            scopes.append(piece)
        elif more and (
            not scopes
            or _is_subject(piece, pieces[number + 1 :])
            or (only_opens and _opens_next(piece, scopes[-1], pieces[number + 1]))
        ):
            waiting = piece
        elif not scopes or piece.link & {";"} or (piece.times and scopes[-1].times and not only_opens):
            scopes.append(piece)
        elif more and piece.link & (_STOPS | {"but", "while"}) and not piece.times:
            waiting = piece
        else:
            scopes[-1].words += piece.words
    return scopes


def _is_subject(piece: Scope, later: Sequence[Scope]) -> bool:
    """Whether it is the subject of a verb that an apposition holds off: "and a new body, the Board, was formed"."""
    clause = next((other for other in later if other.verbs or other.link != {","}), None)
    if clause is None or clause.link != {","} or (clause is later[0] and "," not in piece.lows):
        return False
    return bool(piece.link & {"and", "but"}) and clause.words[1].low in lexicon.AUXILIARIES


def _opens_next(piece: Scope, before: Scope, after: Scope) -> bool:
    """Whether a piece such as ", and in 2018," goes with what follows it."""
    if not piece.times:
        return True
    if piece.link == {"and"} and piece.words[1].mention and before.words[-1].mention:
        return False
    return bool(piece.link - {","}) or (bool(before.times) and bool(after.verbs) and not after.times)
