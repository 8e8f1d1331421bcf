"""What a passage's own words support, with its speaker and the earlier turns that it points to."""

import re
from collections.abc import Sequence
from functools import cached_property

from factmill.agents.extraction.passages import Passage
from factmill.agents.extraction.quotes import SearchableText, remembered, words_of
from factmill.agents.extraction.roles import NAME, Role, find_roles, same_person
from factmill.agents.extraction.status import is_plainly_english
from factmill.agents.temporal.phrases import find_time_phrases
from factmill.schemas import Evidence

# Words that can stand for a name from an earlier turn.
_POINTERS = words_of(
    "he him his she her hers they them their theirs it its there here that this those these both too same "
    "er sie ihn ihm ihr dort il elle ils elles lui leur là él ella ellos ellas allí ele ela lei loro hij zij daar "
    "он она они его её ее там 他 她 它 那 彼 그"
)
_SECOND_PERSON = words_of("you your yours du dich dir dein deine tu te toi vous tú usted você ты тебя вы вас 你 您")
_FIRST_PERSON = words_of("i me my mine myself we us our ours")
# What models call the writer.
_WRITER = {"i", "me", "speaker", "the speaker", "user", "the user", "writer", "the writer"}
_UNNAMED_SPEAKER = "user"
I_OR_ME = re.compile(r"\b(?:I|me)\b")
_SPEAKS_OF_SELF = re.compile(r"\b(?:I|we|me|us|myself|my|our)\b", re.IGNORECASE)
_OPENS_WITH_ANOTHER = re.compile(r"(?:he|she)\b", re.IGNORECASE)
_OPENS_WITH_A_NAME = re.compile(rf"({NAME}) [a-z]{{2,}}ed (?:for|at|in|to|with|from) ")
_NO_NAMES = words_of("just also then later once first never always even still have had was got been already often")
_FILLERS = (
    _POINTERS
    | _FIRST_PERSON
    | words_of("a an the is are was were be has have had of in on at to for and or with by from not s user speaker")
)
_LETTERS = re.compile(r"[^\W\d_]{2,}")
_NAME_FOLLOWS = re.compile(r" [A-ZÀ-ÞА-Я]\w")
_NAME_PRECEDES = re.compile(r"[A-ZÀ-ÞА-Я]\w{2,} $")
_MONTHS = words_of("january february march april may june july august september october november december")
# Two words that begin with the same letters are taken for forms of one.
_STEM = 6

OTHER_WAY_ROUND = "the source says this the other way round"


class Unsupported(Exception):
    """Its message is the reason in `rejected`."""


class Support:
    def __init__(self, passage: Passage) -> None:
        self._passage = passage
        self.source = SearchableText(passage.turn.text)
        self.speaker = passage.turn.speaker or _UNNAMED_SPEAKER
        self._speaker = SearchableText(self.speaker)

    @cached_property
    def roles(self) -> list[Role]:
        return find_roles(self.source.text, self.speaker)

    @cached_property
    def question(self) -> str:
        """The turn before, if it ends in a question."""
        before = self._passage.context[-1].text.rstrip() if self._passage.context else ""
        return before if before.endswith(("?", "？")) else ""

    @property
    def stands_alone(self) -> bool:
        """Whether it can be understood without the turns before it."""
        return is_plainly_english(self.source.text) and not self._points_back(None)

    @cached_property
    def earlier(self) -> SearchableText:
        return SearchableText("\n".join(f"{turn.speaker or ''}: {turn.text}" for turn in self._passage.context))

    def quote(self, quote: str) -> Evidence | None:
        """None if no quote was given."""
        if not quote:
            return None
        if found := self.source.quote(quote):
            return found
        raise Unsupported("the quote is not in the source")

    def who(self, name: str) -> str:
        """The speaker's own name, if this is a word for the speaker."""
        speaker = self._passage.turn.speaker
        if not speaker:
            return self.speaker if name.casefold().endswith("writer") and self.is_speaker(name) else name
        if (role := name.casefold()) not in _WRITER:
            return speaker if name == speaker.split()[0] and not self.source.name(name) else self.as_written(name)
        # In "the user clicked it", the user is someone else.
        return speaker if role in _FIRST_PERSON or not self.source.name(name) else name

    def as_written(self, name: str) -> str:
        """The text's "Lena" for a model's "Lena Voigt". Which Lena that is, the claims agent decides."""
        found = self.mention(name) if " " in name and not self.is_speaker(name) else None
        return found.quote if found and found.quote in name.split() else name

    def mention(self, name: str) -> Evidence | None:
        """Where the text has the name, or "Lena" for a "Lena Voigt" who is speaking or was named earlier."""
        if found := self.source.name(name):
            return found
        parts = name.split()
        if len(parts) < 2 or not (self.is_speaker(name) or self.is_known(name)):
            return None
        text = self.source.text
        first, last = (
            None if part.casefold() in _FILLERS else self.source.name(part) for part in (parts[0], parts[-1])
        )
        # "Oskar Ilves" is not short for "Marta Ilves".
        if first and _NAME_FOLLOWS.match(text, first.end):
            first = None
        if last and _NAME_PRECEDES.search(text, max(0, last.start - 40), last.start):
            last = None
        # "The college" stands for a "Dunmore College" that was named earlier.
        described = self.source.name(f"the {parts[-1].lower()}")
        return next((part for part in (first, last) if part and not part.quote.islower()), described)

    def names(self, names: Sequence[str], quote: Evidence | None, *, alone: bool = False) -> list[Evidence]:
        """Where the text has these names. The others must be the speaker, or earlier names that it points to.

        `alone` lets a statement stand on no name of the text's own, because its wording is checked too.
        """
        named, borrowed = [], False
        for name in names:
            if found := self.mention(name):
                named.append(found)
            elif self.is_speaker(name):
                continue
            elif self._is_only_a_listener(name, quote):
                raise Unsupported("a name is not in the source, and is only that of an earlier speaker")
            elif self.is_known(name):
                borrowed = True
            else:
                raise Unsupported("a name is not in the source")
        if not (named or quote or alone):
            raise Unsupported("a name is not in the source, and there is no quote")
        # Many languages drop the pronoun, so a quote with one name of its own, or its own wording, is enough.
        if borrowed and not (quote and (named or alone)) and not self._points_back(quote):
            raise Unsupported("a name is not in the source, only in an earlier turn")
        return named

    def check_subject(self, subject: str, statement: str, quote: Evidence | None) -> None:
        """Refuses to give the speaker what the quote says of someone else, as in "My sister lives in Leeds".

        `statement` is a claim's sentence, or a relation's object.
        """
        if not (quote and self.is_speaker(subject)) or self.mention(subject):
            return
        words = SearchableText(statement)
        role = next((role for role in self.roles if role.start == quote.start and role.is_presupposed), None)
        if role and not (words.name(role.noun) or any(map(words.name, role.holder.split()))):
            rest = self.source.text[role.end : quote.end]
        elif self._opens_with_another(quote.quote, words):
            rest = quote.quote
        else:
            return
        # In "My sister teaches at Holm, and we live in Cork", the speaker comes in too late for Holm.
        target = SearchableText(rest).name(statement)
        if not _SPEAKS_OF_SELF.search(rest[: target.start] if target else rest):
            raise Unsupported("the source says this of someone else")

    def _opens_with_another(self, clause: str, statement: SearchableText) -> bool:
        """Whether its subject is "he", "she" or a name, and the statement leaves that person out."""
        if _OPENS_WITH_ANOTHER.match(clause):
            return not any(statement.name(role.noun) for role in self.roles)
        if not (actor := _OPENS_WITH_A_NAME.match(clause)):
            return False
        word = actor[1]
        is_name = word.lower() not in _NO_NAMES and not find_time_phrases(word) and not word.endswith("ly")
        return is_name and not statement.name(word) and not self.is_speaker(word)

    def check_roles(self, sentence: str) -> None:
        """Refuses "Ann is the manager of Bea" where the source has Bea for Ann's manager."""
        for said in find_roles(sentence, self.speaker) if self.roles else ():
            alike = [role for role in self.roles if role.noun == said.noun and role.links(said.owner, said.holder)]
            if alike and not said.is_mutual and not any(same_person(role.owner, said.owner) for role in alike):
                raise Unsupported(OTHER_WAY_ROUND)

    def check_wording(self, said: str, names: Sequence[str], quote: Evidence | None, *, is_triple: bool) -> None:
        """A claim may reword its source, but not lean on an earlier turn alone, or on nothing."""
        if not (quote and is_triple):
            # With nothing else to go by, every word with a capital is taken for a name.
            capitalised = [word for word in _LETTERS.findall(said) if word[0].isupper() and word.lower() not in _MONTHS]
            self.names([word for word in capitalised if _stems(word) - self._stems], quote, alone=True)
            names = [*names, *capitalised]
        stated = _stems(said) - _stems(" ".join(names)) or _stems(said)
        if not stated.isdisjoint(self._stems) or (quote and self.question):
            return
        if not quote and len(_stems(said) & self._stems) > 1:
            return
        if stated and stated <= _stems(self.earlier.text) and not (quote and self._points_back(quote)):
            raise Unsupported("the claim is not in the source, only in an earlier turn")
        if not quote:
            raise Unsupported("the claim is not in the source")

    def overlap(self, words: str) -> int:
        """How many of these words the text or its speaker's name has."""
        return len(_stems(words) & (self._stems | _stems(self._passage.turn.speaker or "")))

    def nearest_sentence(self, said: str) -> list[Evidence]:
        """The sentence around the longest word that a claim has in common with the text."""
        stems = _stems(said)
        shared = sorted((word for word in self.source.words if word[:_STEM] in stems), key=lambda w: (-len(w), w))
        if not shared or not (found := self.source.name(shared[0])):
            return []
        start, end = self.source.sentence(found.start, found.end)
        return [Evidence(start=start, end=end, quote=self.source.text[start:end])]

    def is_speaker(self, name: str) -> bool:
        if speaker := self._passage.turn.speaker:
            return name == speaker or bool(self._speaker.name(name))
        return name.casefold() in _WRITER and not _FIRST_PERSON.isdisjoint(self.source.words)

    def is_known(self, name: str) -> bool:
        """Whether an earlier turn has the name, or the fragment's `participants` do."""
        return bool(self.earlier.name(name) or self._participants.name(name))

    def is_alias(self, alias: str) -> bool:
        is_pronoun = alias.casefold() in _POINTERS or alias.casefold() in _FIRST_PERSON
        return not is_pronoun and bool(self.source.name(alias) or self.earlier.name(alias))

    @cached_property
    def _stems(self) -> frozenset[str]:
        return _stems(self.source.text)

    @cached_property
    def _participants(self) -> SearchableText:
        given = (one.get("name") if isinstance(one, dict) else one for one in self._passage.fragment.participants)
        return SearchableText("\n".join(name for name in given if isinstance(name, str)))

    def _is_only_a_listener(self, name: str, quote: Evidence | None) -> bool:
        """Whether it names someone who spoke earlier, and whom nothing in the text points to."""
        context = self._passage.context
        if not any(same_person(name, turn.speaker or "") for turn in context):
            return False
        return not self._points_back(quote) and _SECOND_PERSON.isdisjoint(self.source.words)

    def _points_back(self, quote: Evidence | None) -> bool:
        start, end = self.source.sentence(quote.start, quote.end) if quote else (0, len(self.source.text))
        return bool(self.question) or not _POINTERS.isdisjoint(words_of(self.source.text[start:end]))


@remembered
def _stems(text: str) -> frozenset[str]:
    return frozenset(word[:_STEM] for word in words_of(text) - _FILLERS)
