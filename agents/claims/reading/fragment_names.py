"""The names that one fragment uses."""

from collections.abc import Collection, Sequence
from operator import itemgetter

from factmill.agents.claims.books.words import FIRST_PERSON, stored_form, vocabulary
from factmill.agents.claims.identity import descriptions, names
from factmill.agents.claims.identity.descriptions import SPEAKER, Person
from factmill.agents.claims.identity.records import NameUse, name_key, placeholders
from factmill.agents.claims.identity.references import entity_meant
from factmill.agents.claims.reading import clues
from factmill.schemas import ExtractedEntity, Extraction, Ontology, Statement, digest
from factmill.schemas.curation import Curation

LONGEST_NAME = 500
_MOST_ALIASES = 10
_MOST_LINKS = 20
# Types that are not always people, but whose ids a chat's `speaker_id` is likely to share.
_MAY_SPEAK = vocabulary("customer client member subscriber")


class FragmentNames:
    def __init__(self, extraction: Extraction, ontology: Ontology, trusted: Collection[str] = ("user",)) -> None:
        """What an untrusted role says joins no two people, and changes no person's properties."""
        self._is_trusted = extraction.role in trusted
        self._extraction = extraction
        self._ontology = ontology
        self._speaker = (extraction.speaker or extraction.role)[:LONGEST_NAME]
        self._normal_speaker = names.normal(self._speaker)
        self._curation = Curation.carried_by(extraction.content, extraction.extra)
        self._person = self._speaker_as_person()
        self._by_name: dict[str, list[NameUse]] = {}
        self._by_id: dict[str, list[NameUse]] = {}
        self._known: dict[tuple[str, ...], str] | None = None
        # For a name that two people bear in this fragment: where each is written, and who is meant just now.
        self._namesakes: list[tuple[int, NameUse]] = []
        self._meant: dict[str, NameUse] = {}
        self.mentions: dict[str, NameUse] = {}
        usable = (entity for entity in extraction.entities if _is_usable(entity.name))
        listed = [(entity, self._list(entity)) for entity in sorted(usable, key=lambda one: not one.external_id)]
        self._read_other_names(listed)
        self._read_descriptions(listed)

    def _speaker_as_person(self) -> Person:
        # A correction has the id of the speaker whom it corrects, so that it is forgotten with them.
        speaker_id = None if self._curation else self._extraction.speaker_id
        own_id = digest(speaker_id) if speaker_id and not names.is_role(speaker_id) else ""
        if names.is_role(self._speaker):
            return Person(name=own_id or digest(self._normal_speaker, self._extraction.conversation_id), id=own_id)
        return Person(name=Person.called(self._speaker).name, id=own_id)

    def _list(self, entity: ExtractedEntity) -> NameUse:
        given = [" ".join(text.split()) for text in (entity.name, *entity.aliases[:_MOST_ALIASES]) if _is_usable(text)]
        if not self._is_trusted and names.kind_of(entity.type, self._ontology) == "person":
            given, entity = given[:1], entity.model_copy(update={"properties": {}})
        if entity.external_id:
            mention = self._identified(given[0], entity.type, entity.external_id)
        else:
            # The fullest name leads, whichever of them the model put first.
            fullest = max([given[0], *filter(names.is_proper, given[1:])], key=len)
            mention = self._mention(fullest, entity.type, given)
        mention = self.mentions.setdefault(mention.key, mention)
        aliases = (text for text in given if text != mention.spelling and stored_form(text) not in FIRST_PERSON)
        mention.aliases = list(dict.fromkeys([*mention.aliases, *aliases]))[:_MOST_ALIASES]
        mention.properties |= entity.properties
        if self._curation and self._curation.claim:
            mention.entity_id = entity_meant(self._curation.claim, mention.spelling)
        for text in given:
            self._by_name.setdefault(names.normal(text), []).append(mention)
        if entity.external_id:
            self._by_id.setdefault(entity.external_id, []).append(mention)
        return mention

    def _identified(self, spelling: str, type_name: str, external_id: str) -> NameUse:
        """People share their ids with speakers. Other ids count within a type, so order 7 is not customer 7."""
        speaking = [
            kind.name
            for kind in self._ontology.entity_types
            if names.kind_of(kind.name, self._ontology) == "person" or kind.name.lower() in _MAY_SPEAK
        ] or [self._person_type(())]
        may_speak = type_name in speaking
        return NameUse(
            key=digest("speaker", external_id) if may_speak else digest("external", type_name, external_id),
            type=type_name,
            kind=names.kind_of(type_name, self._ontology),
            spelling=spelling,
            external_id=external_id,
            is_official=spelling not in placeholders(type_name, external_id),
            same=[name_key(other, names.normal(spelling)) for other in speaking if may_speak and other != type_name],
        )

    def _mention(self, spelling: str, type_name: str, given: Sequence[str]) -> NameUse:
        if stored_form(spelling) in FIRST_PERSON:
            spelling, given = self._speaker, [self._speaker]
        kind, plain = names.kind_of(type_name, self._ontology), names.normal(spelling)
        mention = NameUse(key=name_key(type_name, plain), type=type_name, kind=kind, spelling=spelling)
        is_speaker = any(
            names.normal(text) == self._normal_speaker and names.accents_agree(text, self._speaker) for text in given
        )
        identified = [one for one in self._by_name.get(plain, ()) if one.is_official and one.type == type_name]
        if is_speaker and self._person.id:
            mention.key, mention.external_id = (
                digest("speaker", self._extraction.speaker_id),
                self._extraction.speaker_id,
            )
        elif len(identified) == 1:
            return identified[0]
        elif names.is_role(spelling):
            mention.key = digest("role", plain, self._extraction.conversation_id)
        elif names.is_partial(spelling, kind):
            mention.speaker, mention.descriptions = self._person, [SPEAKER] if is_speaker else []
        if (first := self.mentions.get(mention.key)) and not (
            mention.external_id or names.accents_agree(first.spelling, spelling)
        ):
            mention.base, mention.key = mention.key, digest("namesake", mention.key, names.with_accents(spelling))
        return mention

    def _read_other_names(self, listed: Sequence[tuple[ExtractedEntity, NameUse]]) -> None:
        """Notes which names are one entity's, and which are not."""
        text = f" {' '.join(clues.folded(self._extraction.content))} "
        for mention in self.mentions.values():
            short = names.short_forms(mention.spelling, mention.kind)
            elsewhere = text.replace(f" {' '.join(clues.folded(mention.spelling))} ", "  ")
            for alias in filter(names.is_proper, mention.aliases):
                # That Anna Kowal is also called Anna says nothing of any other Anna.
                is_used = mention.kind != "person" and f" {' '.join(clues.folded(alias))} " in elsewhere
                if names.normal(alias) not in short or is_used or mention.is_official:
                    mention.same.append(name_key(mention.type, names.normal(alias)))
        for entity, mention in listed if self._is_trusted else ():
            for other in filter(None, map(self.find, entity.distinct_from[:_MOST_ALIASES])):
                lesser, fuller = _by_fullness(mention, other)
                if other is not mention and other.type == mention.type and not (lesser.external_id or lesser.base):
                    lesser.apart.extend({fuller.key} - set(lesser.apart))

    def _read_descriptions(self, listed: Sequence[tuple[ExtractedEntity, NameUse]]) -> None:
        """Notes who each person is to whom. A name that is listed twice, as two different people, gets two mentions."""
        places: list[tuple[int, NameUse]] = []
        for entity, mention in listed:
            if mention.kind != "person" or mention is self._own():
                continue
            given = descriptions.from_context(entity.disambiguating_context or "", self._person)
            if (
                mention.speaker
                and given
                and mention.descriptions
                and not descriptions.agree(mention.descriptions, given)
            ):
                namesake = clues.namesake(mention, given)
                mention = self.mentions.setdefault(namesake.key, namesake)
            clues.describe(mention, given)
            places += ((evidence.start, mention) for evidence in entity.evidence)
        shared = {mention.base for _, mention in places}
        self._namesakes = sorted(
            ((at, one) for at, one in places if (one.base or one.key) in shared), key=itemgetter(0)
        )
        for relation in self._extraction.relations:
            if not (relation.negated or relation.hedged):
                self._read_end(relation.relation_type, relation.from_entity, relation.to_entity, is_subject=True)
                self._read_end(relation.relation_type, relation.to_entity, relation.from_entity, is_subject=False)

    def _read_end(self, relation: str, name: str, other_name: str, *, is_subject: bool) -> None:
        """Notes what a relation says about who one of its ends is."""
        kind = self._ontology.relations.get(relation)
        sides = (kind.domain, kind.range) if kind else ((), ())
        end, other = self.require(name, sides[not is_subject]), self.require(other_name, sides[is_subject])
        if not (end and other and other.kind == "person"):
            return
        if end.kind == "organization":
            end.links = list(dict.fromkeys([*end.links, *clues.links(relation, other)]))[:_MOST_LINKS]
        elif other is self._own() and not (end.descriptions or self._namesakes):
            clues.describe(end, descriptions.from_relation(relation, self._person, is_subject=is_subject))

    def _own(self) -> NameUse | None:
        return next(iter(self._by_name.get(self._normal_speaker, ())), None)

    def focus(self, statement: Statement) -> None:
        """Says which statement is being read, so that a name with two bearers means the one in its evidence."""
        if not self._namesakes:
            return
        start, end = (statement.evidence[0].start, statement.evidence[-1].end) if statement.evidence else (0, 0)
        before = [one for at, one in self._namesakes if at < start]
        within = [one for at, one in self._namesakes if start <= at < end]
        self._meant = {one.base or one.key: one for one in (*before, *reversed(within))}

    def find(self, name: str, types: Sequence[str] = ()) -> NameUse | None:
        """The entity that the fragment calls so. The speaker and the conversation's roles need not be listed."""
        plain = names.normal(name)
        if plain in FIRST_PERSON and name not in self._by_id:
            name, plain = self._speaker, self._normal_speaker
        if listed := self._by_id.get(name) or self._by_name.get(plain):
            listed = [one for one in listed if names.accents_agree(one.spelling, name)] or listed
            found = next((mention for mention in listed if mention.type in types), listed[0])
            return self._meant.get(found.key, found)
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
            self._known = {clues.folded(text): one.key for one in listed for text in (*one.aliases, one.spelling)}
        known = self._known
        if self._meant:
            known = known | {clues.folded(one.spelling): one.key for one in self._meant.values()}
        present, own = clues.folded(sentence), clues.folded(self._speaker)
        # "World War I" is nobody's self.
        first_person = present[:1] in (("i",), ("my",)) or not {"me", "my", "myself"}.isdisjoint(present)
        if (first_person or (own and set(own) <= set(present))) and (speaker := self.find(self._speaker)):
            selves = [(word,) for word in FIRST_PERSON] if first_person else []
            return known | dict.fromkeys([own, *selves], speaker.key)
        return known

    def keep_apart(self, a: NameUse, b: NameUse) -> None:
        """Notes that two names are related to each other, so that "Norvik owns Norvik Freight" keeps both."""
        lesser, fuller = _by_fullness(a, b)
        is_short = names.normal(lesser.spelling) in names.short_forms(fuller.spelling, a.kind)
        is_alike = a is not b and names.loose(a.spelling, a.kind) == names.loose(b.spelling, a.kind)
        if a.type == b.type and (is_short or is_alike) and fuller.key not in lesser.apart:
            lesser.apart.append(fuller.key)


def _by_fullness(a: NameUse, b: NameUse) -> list[NameUse]:
    """In the order in which one could join the other."""
    return sorted((a, b), key=lambda one: (bool(one.external_id), len(plain := names.normal(one.spelling)), plain))


def _is_usable(name: str) -> bool:
    return 0 < len(name.strip()) <= LONGEST_NAME
