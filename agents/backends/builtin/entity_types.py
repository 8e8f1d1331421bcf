"""Gives each referent one of the ontology's entity types."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause
from factmill.agents.backends.builtin.english.patterns import WordPattern
from factmill.agents.backends.builtin.english.words import Referent
from factmill.agents.backends.builtin.vocabulary import Vocabulary
from factmill.agents.backends.local.entailment import Entailment
from factmill.schemas import EntityType, Ontology

# A type without `ner_label` is known by the last word of its name.
_NOUNS = {
    "PER": "per person people human individual employee customer author patient doctor user actor player artist "
    "contact character student researcher engineer member friend",
    "ORG": "org organization organisation company business institution employer team school university vendor "
    "supplier agency firm band club party hospital bank manufacturer",
    "LOC": "loc gpe location place city country region town state area site venue",
    "MISC": "misc thing artifact artefact product work book film movie song album event project",
    "TIME": "time date year period day",
    "NUM": "num number quantity amount money price",
}
_LABELS = {noun: label for label, nouns in _NOUNS.items() for noun in nouns.split()}
_ASSISTANTS = lexicon.word_set("assistant ai bot chatbot agent")
# Nearly any noun is one, so that finding them says nothing unless a relation asks for them.
_CATCH_ALLS = lexicon.word_set("concept topic idea other entity")
# Offered beside the open types, because the model would sooner pick a wrong answer than "other".
_DECOYS = ("person", "company", "group", "time", "place", "activity", "object")
_LEAST_CHOSEN, _LEAST_AGREED, _LEAST_PLACE = 0.5, 0.35, 0.5
_GOES_TO = WordPattern(
    r"(?:(?:mov|relocat|fl[eiy]|dr[io]v|travel)\w* (?:back |over )?(?:from _ )?(?:to|from)|visit\w*|"
    r"(?:am|is|are) from|(?:been|trip) to|(?:staying|stay|was|am|is|lives?) in) (?P<name>ORG) (?!'s )"
)


class EntityTypes:
    def __init__(self, ontology: Ontology) -> None:
        kinds = ontology.entity_types
        self._by_label = {label: [kind for kind in kinds if _label(kind) == label] for label in _NOUNS}
        self._by_label["NORP"] = [kind for kind in kinds if "nationalit" in f"{kind.name} {kind.description}".lower()]
        self._agent = next((kind.name for kind in kinds if kind.name.lower() in _ASSISTANTS), None)
        related = {name for relation in ontology.relation_types for name in (*relation.domain, *relation.range)}
        # The types that the tagger knows nothing of.
        unknown = [
            kind
            for kind in kinds
            if not _label(kind)
            and kind.name != self._agent
            and (kind.name in related or kind.name.lower() not in _CATCH_ALLS)
        ]
        self.vocabulary = Vocabulary({kind: noun_of(kind) for kind in (*unknown, *self._by_label["MISC"])})
        self.open = [kind for kind in unknown if kind.name not in self.vocabulary.closed]
        self.values = self.vocabulary.closed | {kind.name for kind in self._by_label["NUM"]}
        # What a number of each type counts, if a phrase such as "{from} has {to} seats" says so.
        self._units: dict[str, set[str]] = defaultdict(set)
        for relation in ontology.relation_types:
            if unit := re.search(r"\{to\} ([a-z]+)", relation.phrase or ""):
                for name in relation.range:
                    self._units[name].add(lexicon.lemma(unit[1]))

    def assign(self, sentences: Mapping[Referent, str], model: Entailment) -> dict[Referent, str]:
        """`sentences` has a sentence about each referent. One that fits no type is left out."""
        types = {referent: self._type(referent, sentence, model) for referent, sentence in sentences.items()}
        return {referent: kind for referent, kind in types.items() if kind}

    def _type(self, referent: Referent, sentence: str, model: Entailment) -> str | None:
        if referent.type:
            return referent.type
        kinds = self._by_label.get(referent.label, [])
        if referent.label == "NUM":
            counted = [kind for kind in kinds if _counts(referent.name, sentence, self._units[kind.name])]
            kinds = counted or [kind for kind in kinds if not self._units[kind.name]]
        is_assistant = referent.role == "assistant" or (
            referent.label == "PER" and referent.name.lower() in _ASSISTANTS
        )
        if self._agent and is_assistant:
            return self._agent
        # The tagger takes most products for the firms behind them.
        is_doubtful = referent.label == "MISC" or (referent.label == "ORG" and " " not in referent.name)
        is_doubtful = is_doubtful or (not kinds and referent.label in ("PER", "ORG", "LOC"))
        if is_doubtful and self.open and (kind := self.open_type(referent.name, sentence, model)):
            return kind
        if len(kinds) < 2:
            return kinds[0].name if kinds else None
        chances = _chances(referent.name, sentence, [noun_of(kind) for kind in kinds], model)
        return kinds[chances.index(max(chances))].name

    def open_type(self, name: str, sentence: str, model: Entailment) -> str | None:
        nouns = [noun_of(kind) for kind in self.open]
        chances = _chances(name, sentence, [*nouns, *(noun for noun in _DECOYS if noun not in nouns)], model)
        chances = chances[: len(nouns)]
        if sum(chances) < _LEAST_CHOSEN:
            return None
        best = chances.index(max(chances))
        [[agreed, _]] = model.choose([f"Is {name} a {nouns[best]}? Answer yes or no."], ("yes", "no"))
        return (
            self.open[best].name if agreed >= _LEAST_AGREED or not lexicon.is_common(name.lower().split()[-1]) else None
        )


def tell_places_from_firms(clauses: Sequence[Clause], model: Entailment) -> None:
    """The tagger learnt from sports news, so it takes a town for its club. One can move to a town or to a firm."""
    for clause in clauses:
        if (found := _GOES_TO.search(clause.words)) and " " not in (name := found["name"][0].referents[0]).name:
            [[place, _]] = model.choose([f"Is {name.name} a city or a company?"], ("city", "company"))
            if place > _LEAST_PLACE:
                name.votes["LOC"] = name.votes.total() + 1


def _counts(number: str, sentence: str, units: Collection[str]) -> bool:
    """As in "40 seats", "from 40 to 75 seats" and "raised the seats to 75"."""
    figure = re.escape(number)
    return any(
        re.search(
            rf"(?i)(?<![\w$€£]){figure} (?:to \d\S* )?(?:\w+ )?{unit}|\b{unit}\w* (?:\w+ ){{0,4}}{figure}\b(?! \w+s\b)",
            sentence,
        )
        for unit in units
    )


def _label(kind: EntityType) -> str | None:
    words = _words(kind.ner_label or kind.name)[-1:]
    return next((_LABELS.get(word) or _LABELS.get(lexicon.lemma(word)) for word in words), None)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def noun_of(kind: EntityType) -> str:
    return " ".join(_words(kind.name)) or kind.name


def _chances(name: str, sentence: str, nouns: Sequence[str], model: Entailment) -> list[float]:
    options = "".join(f"\n- {noun}" for noun in nouns)
    return model.pick(f'{sentence}\n\nWhat kind of thing is "{name}"?\nOPTIONS:{options}', nouns)
