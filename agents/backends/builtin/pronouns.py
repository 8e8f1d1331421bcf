"""Points each pronoun at who or what it stands for."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, takewhile

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.verbs import find_verb
from factmill.agents.backends.builtin.english.words import Referent, Word, is_possessive
from factmill.agents.backends.builtin.mention_resolver import MentionResolver
from factmill.agents.backends.builtin.noun_phrases import EMPTY_NOUNS, Topic, is_living_group, noun_phrase, topic_of

_I = lexicon.word_set("i me my mine myself")
_WE = lexicon.word_set("we us our ours ourselves")
_YOU = lexicon.word_set("you your yours yourself")
_GENDERS = {"he": "he", "him": "he", "his": "he", "she": "she", "her": "she"}
_KINDS = {
    "ORG": lexicon.word_set("company firm startup band group club team party school university college bank"),
    "MISC": lexicon.word_set("film movie novel book album song series episode play game story"),
}
# What "there" can be after these verbs.
_PLACES_OF: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("work", "intern", "start", "teach", "study"), ("ORG",)),
    **dict.fromkeys(("live", "move", "fly", "head"), ("LOC",)),
}
_IMPERSONAL_VERBS = lexicon.word_set("seems looks feels sounds turns rains rained took takes")
_SENTENCES_BACK = 6
_NAMING = lexicon.word_set("name named call called")
# After these, "it" may be a firm that the other speaker named.
_TOWARDS_A_FIRM = lexicon.word_set("love like hate join leave quit visit know use try found")


class Pronouns:
    """Give it a conversation's sentences in order."""

    def __init__(self, resolver: MentionResolver) -> None:
        self._resolver = resolver
        # For each recent sentence, what it mentioned, as words in order.
        self._recent: deque[list[Word]] = deque(maxlen=_SENTENCES_BACK)
        self._pair: tuple[Referent, ...] = ()
        self._topic_nouns: set[str] = set()
        self._last_plural = ""
        self._turn_sentences = 0
        self._speaker: Referent | None = None
        # Whom the speaker most likely addresses. An assistant, a system prompt and a tool address the user.
        self.listener: Referent | None = None
        self._is_listener_known = False
        self._spoken: list[Referent] = []
        # What the last question of this turn, and of the turn before, was about.
        self._question: Topic | None = None
        self._asked_about: Topic | None = None

    def begin_turn(self, speaker: Referent) -> None:
        self._speaker = speaker
        self._spoken = [*(other for other in self._spoken if other is not speaker), speaker]
        others = [other for other in self._spoken[:-1] if other.role in ("user", "assistant")]
        if speaker.role == "user":
            self.listener = others[-1] if others else None
        else:
            users = [other for other in others if other.role == "user"]
            self.listener = users[-1] if users else self._resolver.speaker(None, "user")
        self._is_listener_known = len(others) == 1 or speaker.role != "user"
        self._turn_sentences = 0
        self._asked_about, self._question = self._question, None

    def resolve(self, words: list[Word]) -> None:
        """Marks the pronouns in place. "The film" becomes one word where it stands for a name."""
        mentions: list[Word] = []
        index = 0
        while index < len(words):
            word = words[index]
            if word.kind == "word" and (referents := self._referents(words, index, mentions)) is not None:
                word.kind, word.referents = "pronoun", referents
            elif word.low == "the" and (described := self._described(words, index)):
                low = "he" if described.label == "PER" else "it"
                word = Word(described.name, word.start, words[index + 1].end, word.spaced, "pronoun", (described,), low)
                words[index : index + 2] = [word]
            if word.is_thing:
                mentions.append(word)
                self._note_pair(words, index)
            if lexicon.is_plural(word.low) and lexicon.is_noun(word.low) and not lexicon.verb_forms(word.low) - {"VBZ"}:
                noun = lexicon.singular(word.low)
                self._last_plural = self._last_plural if noun in EMPTY_NOUNS else noun
            if unnamed := noun_phrase(words, index):
                mentions.append(unnamed)
            index += 1
        if not self._turn_sentences and self._resolver.topic:
            self._topic_nouns = {word.low for word in words[:30] if lexicon.is_noun(word.low)}
        if words and words[-1].low == "?":
            self._question = topic_of(words)
        if any(not mention.referents[0].speaks for mention in mentions):
            self._asked_about = None
        self._turn_sentences += 1
        self._recent.append(mentions)

    def _referents(self, words: Sequence[Word], index: int, mentions: list[Word]) -> tuple[Referent, ...] | None:
        """None when the word is no pronoun."""
        word = words[index]
        assert self._speaker
        if word.low in _I | _WE | _YOU and word.quoted:
            return ()
        if word.low == "mine" and _ends_noun_phrase(words[:index]):
            return None
        if word.low in _I:
            return (self._speaker,)
        if word.low in _WE:
            return self._we(mentions)
        if word.low in _YOU:
            return (self.listener,) if self.listener and self._is_listener_known else ()
        if word.low in _GENDERS:
            return self._person(words, index, mentions)
        if word.low in ("it", "its"):
            following = words[index + 1 : index + 6]
            # "Gave it my all" and "made it to the top" are about no thing.
            if following and (
                following[0].low in ("my", "our", "a", "all") or (index and words[index - 1].low == "made")
            ):
                return ()
            is_empty = bool(following) and following[0].low in lexicon.AUXILIARIES and _is_empty_it(following)
            return (not is_empty and self._in_question(words, index, mentions)) or self._thing(words, index, mentions)
        if word.low in ("they", "them", "their"):
            return self._in_question(words, index, mentions) or self._several(word, mentions)
        if word.low == "there" and index and not _is_existential(words, index):
            labels = _PLACES_OF.get(lexicon.lemma(words[index - 1].low), ("LOC", "ORG"))
            places = self._search(mentions, lambda w: w.label in labels, back=2, last_first=True)
            return next((place.referents for place in places), None)
        return None

    def _in_question(self, words: Sequence[Word], index: int, mentions: list[Word]) -> tuple[Referent, ...]:
        """An answer's first "it" keeps its place from the question: "How was the flight?" "It was late."."""
        if not (topic := self._asked_about) or bool(topic.thing.low) == words[index].low.startswith("it"):
            return ()
        is_first = self._turn_sentences < 3 and all(mention.referents[0].speaks for mention in mentions)
        if topic.verb:
            fits = index > 0 and lexicon.lemma(words[index - 1].low) == topic.verb
        else:
            fits = not mentions and find_verb(words[index : index + 4]) is not None
        is_repeated = topic.thing.text.split()[-1] in (word.low for word in words)
        return topic.thing.referents if is_first and fits and not is_repeated else ()

    def _search(
        self, mentions: list[Word], fits: Callable[[Word], bool], *, back: int, last_first: bool = False
    ) -> Iterator[Word]:
        """This sentence, then those before it. Within one, the first mention is likeliest: it is the subject."""
        for sentence in [mentions, *reversed(self._recent)][: back + 1]:
            yield from filter(fits, reversed(sentence) if last_first else sentence)

    def _we(self, mentions: list[Word]) -> tuple[Referent, ...]:
        """The speaker, with a second person only when the two were just spoken of together."""
        assert self._speaker
        partners = set(self._pair) - {self._speaker}
        # In "Paul loves us", Paul is not one of "us".
        if mentions and mentions[0].referents[0] in partners and self._speaker not in mentions[-1].referents:
            return (self._speaker,)
        if self._speaker in self._pair and any(self._search(mentions, lambda w: w.referents[0] in partners, back=2)):
            return self._pair
        for sentence in [mentions, *reversed(self._recent)][: 1 + min(1, self._turn_sentences)]:
            others = [w.referents[0] for w in sentence if w.label == "PER" and w.kind == "name"]
            if len(others) == 1 and sentence[0].low == "i" and not others[0].speaks:
                return self._speaker, others[0]
        return (self._speaker,)

    def _person(self, words: Sequence[Word], index: int, mentions: list[Word]) -> tuple[Referent, ...]:
        word, topic = words[index], self._resolver.topic
        gender = _GENDERS[word.low]
        is_object = word.low in ("him", "her") and not is_possessive(word, words[index + 1 : index + 2])

        def fits(mention: Word) -> bool:
            referent = mention.referents[0]
            if is_object and mentions and referent is mentions[0].referents[0]:
                return False
            if is_object and referent.named and words[index - 1].low in _NAMING and _names_follow(words, index):
                return False
            is_third = not referent.speaks and len(mention.referents) == 1
            return referent.label == "PER" and is_third and referent.gender in (None, gender)

        if not topic and not is_object and word.low in ("his", "her"):
            # "Her" is the nearest subject's: "Ann has a desk, and Bea has her sofa".
            subjects = [one for one, following in pairwise(words[:index]) if one.is_thing and _is_finite(following)]
            if subjects and fits(subjects[-1]):
                subjects[-1].referents[0].gender = gender
                return subjects[-1].referents
        found = next(self._search(mentions, fits, back=_SENTENCES_BACK), None)
        if found and not topic and self._recent and found in self._recent[-1]:
            # After "Kim visited my brother Paul", only Paul is known to be a "he".
            found = next((w for w in self._recent[-1] if fits(w) and w.referents[0].gender), found)
        is_joint = (
            index > 1 and words[index - 1].low == "and" and words[index - 2] in mentions and fits(words[index - 2])
        )
        found = words[index - 2] if is_joint else found
        referent = found.referents[0] if found else None
        is_own = (
            is_joint
            or found in mentions[:1]
            or any(found is mention for mention in mentions if mention.kind == "pronoun")
        )
        # An article about someone keeps returning to them, whoever else it names on the way.
        if topic and topic.label == "PER" and topic.gender in (None, gender) and not is_own:
            referent = topic
        if referent is None:
            return ()
        referent.gender = gender
        return (referent,)

    def _thing(self, words: Sequence[Word], index: int, mentions: list[Word]) -> tuple[Referent, ...]:
        topic = self._resolver.topic
        before = words[index - 1].low if index else ""
        is_object = bool(lexicon.verb_forms(before)) and lexicon.lemma(before) not in ("think", "say", "hear", "guess")
        is_subject = words[index].low == "it" and not is_object and find_verb(words[index : index + 4]) is not None
        if is_subject and _is_empty_it(words[index + 1 : index + 6]):
            return ()
        if topic and topic.label != "PER" and (is_subject or not mentions):
            return (topic,)

        def fits(mention: Word) -> bool:
            if not is_subject and words[index].low == "it" and mentions and mention.referents == mentions[0].referents:
                return False
            return mention.label in ("ORG", "MISC", "TERM") and mention.low != "they"

        found = next(self._search(mentions, fits, back=1), None)
        is_others = not self._turn_sentences and found not in mentions
        if found and found.label == "ORG" and is_others and is_object and lexicon.lemma(before) not in _TOWARDS_A_FIRM:
            return ()
        if found is None or found.referents[0].named:
            return found.referents if found else ()
        # "It" is a whole event as often as the last noun, unless something was just done to that noun.
        is_rivalled = any(lexicon.is_noun(word.low) and not lexicon.verb_forms(word.low) for word in words[:index])
        is_near = found in mentions or (self._turn_sentences > 0 and found in self._recent[-1] and not is_rivalled)
        is_acted_on = is_object and "VBD" in lexicon.verb_forms(before) and before not in ("did", "made", "got")
        others = [one for one in (self._recent or [[]])[-1] if not one.referents[0].speaks]
        return found.referents if is_near and (is_acted_on or (is_subject and others == [found])) else ()

    def _several(self, word: Word, mentions: list[Word]) -> tuple[Referent, ...]:
        def fits(mention: Word) -> bool:
            if word.low == "them" and mentions and mention.referents == mentions[0].referents:
                return False
            is_paired = mention.referents[0] in self._pair and not any(one.speaks for one in self._pair)
            return is_paired or (mention.label == "TERM" and mention.low == "they") or mention.label == "ORG"

        nearest = next(self._search(mentions, fits, back=2), None)
        if nearest and nearest.label == "PER":
            return self._pair
        if nearest and nearest.label == "ORG":
            return nearest.referents if word.low != "them" or nearest in mentions else ()
        # "They" is most often people or animals, and for things the last plural is too poor a guess.
        living = next(self._search(mentions, is_living_group, back=_SENTENCES_BACK), None)
        if living and living not in mentions and self._last_plural not in lexicon.PEOPLE | lexicon.COMPANIONS:
            return ()
        is_rivalled = nearest and nearest is not living and (word.low != "them" or nearest in mentions[:1])
        return living.referents if living and not is_rivalled and fits(living) else ()

    def _note_pair(self, words: Sequence[Word], index: int) -> None:
        """Two people whom "we" or "they" may mean: "Ines and I", "Ines married Paul"."""
        if words[index].label != "PER" or len(words[index].referents) > 1:
            return
        for before in range(max(0, index - 5), index - 1):
            between = {word.low for word in words[before + 1 : index]}
            is_couple = (between == {"and"} and not _is_object(words, before)) or between & {
                "married",
                "wife",
                "husband",
                "partner",
            }
            if (
                is_couple
                and words[before].label == "PER"
                and words[before].referents[0] is not words[index].referents[0]
            ):
                self._pair = (words[before].referents[0], words[index].referents[0])

    def _described(self, words: Sequence[Word], index: int) -> Referent | None:
        """What "the company" or "the film" is, when a name was given."""
        noun, following = [*words[index + 1 : index + 3], words[index], words[index]][:2]
        if (
            following.kind == "name"
            or following.low in ("of", '"')
            or (lexicon.is_noun(following.low) and not lexicon.verb_forms(following.low))
        ):
            return None
        if noun.low == "user" and self._speaker and self._speaker.role != "user":
            return self.listener
        topic = self._resolver.topic
        label = next((label for label, nouns in _KINDS.items() if noun.low in nouns), None)
        if topic and topic.label != "PER" and self._turn_sentences:
            is_synonym = noun.low in ("film", "movie", "novel", "book", "story") and topic.label == "MISC"
            if noun.low in self._topic_nouns or is_synonym:
                return topic
        if label == "ORG" and noun.low not in ("team", "group", "party") and not _ends_a_compound(words, index + 2):
            return next((w.referents[0] for w in self._search([], lambda w: w.label == label, back=1)), None)
        return None


def _ends_a_compound(words: Sequence[Word], index: int) -> bool:
    """As "run" does in "does the school run", where the sentence has its verb already."""
    return index < len(words) and lexicon.is_noun(words[index].low) and find_verb(words[: index - 2]) is not None


def _names_follow(words: Sequence[Word], index: int) -> bool:
    return any(word.kind == "name" or word.low in "'\"“‘" for word in words[index + 1 : index + 2])


def _is_finite(word: Word) -> bool:
    return word.low in ("always", "also", "just", "still") or bool(lexicon.verb_forms(word.low) & {"VBZ", "VBD"})


def _is_object(words: Sequence[Word], index: int) -> bool:
    return index > 0 and words[index - 1].low in lexicon.PREPOSITIONS - {"with"}


def _is_existential(words: Sequence[Word], index: int) -> bool:
    following = words[index + 1].low if index + 1 < len(words) else ""
    return following in lexicon.AUXILIARIES or words[index - 1].low in ("out", "hi", "hey", "hello", "in", "is", "are")


def _is_empty_it(following: Sequence[Word]) -> bool:
    """As in "it is hard to say" and "it seems that"."""
    lows = [word.low for word in following] or [""]
    if lows[1:2] in (["like"], ["such"]) or lows[0] in _IMPERSONAL_VERBS:
        return True
    return any(lexicon.is_adjective(a) and (b in ("to", "that", "how") or b.endswith("ing")) for a, b in pairwise(lows))


def _ends_noun_phrase(before: Sequence[Word]) -> bool:
    """Whether the next word is a noun, as in "an old salt mine" and not in "the dog ate mine"."""
    phrase = [*takewhile(lambda word: word.low.isalpha() and word.low not in lexicon.FUNCTION_WORDS, reversed(before))]
    has_verb = any(lexicon.verb_forms(word.low) & {"VBD", "VBZ"} for word in phrase[:-1])
    return len(phrase) < len(before) and before[-len(phrase) - 1].low in lexicon.ARTICLES and not has_verb
