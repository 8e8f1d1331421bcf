"""The names that one fragment uses."""

from collections.abc import Sequence

from factmill.agents.claims import names
from factmill.agents.claims.entities import NameUse, name_key
from factmill.agents.claims.words import FIRST_PERSON, WORD, fold
from factmill.schemas import ExtractedEntity, Extraction, Ontology, digest

LONGEST_NAME = 500
_MOST_ALIASES = 10
_UNNAMED_SPEAKER = "user"


class FragmentNames:
    def __init__(self, extraction: Extraction, ontology: Ontology) -> None:
        self._extraction = extraction
        self._ontology = ontology
        self._speaker = (extraction.speaker or _UNNAMED_SPEAKER)[:LONGEST_NAME]
        self._normal_speaker = names.normal(self._speaker)
        self._by_name: dict[str, list[NameUse]] = {}
        self._known: dict[tuple[str, ...], str] | None = None
        self.mentions: dict[str, NameUse] = {}
        for entity in extraction.entities:
            if _is_usable(entity.name):
                self._list(entity)

    def _list(self, entity: ExtractedEntity) -> NameUse:
        given = [" ".join(text.split()) for text in (entity.name, *entity.aliases[:_MOST_ALIASES]) if _is_usable(text)]
        # The fullest name leads, whichever of them the model put first.
        fullest = max([given[0], *filter(names.is_proper, given[1:])], key=len)
        mention = self._mention(fullest, entity.type, given)
        mention = self.mentions.setdefault(mention.key, mention)
        aliases = (text for text in given if text != mention.spelling and fold(text) not in FIRST_PERSON)
        mention.aliases = list(dict.fromkeys([*mention.aliases, *aliases]))[:_MOST_ALIASES]
        for text in given:
            self._by_name.setdefault(names.normal(text), []).append(mention)
        return mention

    def _mention(self, spelling: str, type_name: str, given: Sequence[str]) -> NameUse:
        if fold(spelling) in FIRST_PERSON:
            spelling, given = self._speaker, [self._speaker]
        kind, plain = names.kind_of(type_name, self._ontology), names.normal(spelling)
        speaker_id = self._extraction.speaker_id
        if speaker_id and not names.is_role(speaker_id) and self._normal_speaker in map(names.normal, given):
            key = digest("speaker", speaker_id)
        elif names.is_role(spelling):
            key = digest("role", plain, self._extraction.conversation_id)
        else:
            key = name_key(type_name, plain)
        return NameUse(key=key, type=type_name, kind=kind, spelling=spelling)

    def find(self, name: str, types: Sequence[str] = ()) -> NameUse | None:
        """The entity that the fragment calls so. The speaker and the conversation's roles need not be listed."""
        plain = names.normal(name)
        if plain in FIRST_PERSON:
            name, plain = self._speaker, self._normal_speaker
        if listed := self._by_name.get(plain):
            return next((mention for mention in listed if mention.type in types), listed[0])
        if plain == self._normal_speaker or names.is_role(name):
            return self._list(ExtractedEntity(name=name, type=self._person_type(types)))
        return None

    def require(self, name: str, types: Sequence[str]) -> NameUse | None:
        """A relation's end, which is an entity even where the model did not list it. None if it is no name."""
        if not _is_usable(name):
            return None
        type_name = types[0] if types else self._ontology.entity_types[-1].name
        return self.find(name, types) or self._list(ExtractedEntity(name=name, type=type_name))

    def _person_type(self, types: Sequence[str]) -> str:
        choices = types or [kind.name for kind in self._ontology.entity_types]
        return next((name for name in choices if names.kind_of(name, self._ontology) == "person"), choices[0])

    def spotted_in(self, sentence: str) -> dict[tuple[str, ...], str]:
        """Every name's folded words with its key, the speaker's too if the sentence speaks of them."""
        if self._known is None:
            listed = reversed(self.mentions.values())
            self._known = {_folded(text): one.key for one in listed for text in (*one.aliases, one.spelling)}
        present, own = _folded(sentence), _folded(self._speaker)
        # "World War I" is nobody's self.
        first_person = present[:1] in (("i",), ("my",)) or not {"me", "my", "myself"}.isdisjoint(present)
        if (first_person or (own and set(own) <= set(present))) and (speaker := self.find(self._speaker)):
            selves = [(word,) for word in FIRST_PERSON] if first_person else []
            return self._known | dict.fromkeys([own, *selves], speaker.key)
        return self._known

    def keep_apart(self, a: NameUse, b: NameUse) -> None:
        """Notes that two names are related to each other, so that "Norvik owns Norvik Freight" keeps both."""
        shorter, longer = sorted((a, b), key=lambda mention: len(mention.spelling))
        could_join = a.type == b.type and names.normal(shorter.spelling) in names.short_forms(longer.spelling, a.kind)
        if could_join and longer.key not in shorter.apart:
            shorter.apart.append(longer.key)


def _is_usable(name: str) -> bool:
    return 0 < len(name.strip()) <= LONGEST_NAME


def _folded(text: str) -> tuple[str, ...]:
    return tuple(map(fold, WORD.findall(text)))
