"""Gives each referent one of the ontology's entity types."""

import re
from collections.abc import Mapping, Sequence

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.words import Referent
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
_LEAST_CHOSEN, _LEAST_AGREED = 0.5, 0.35


class EntityTypes:
    def __init__(self, ontology: Ontology) -> None:
        kinds = ontology.entity_types
        self._by_label = {label: [kind for kind in kinds if _label(kind) == label] for label in _NOUNS}
        self._by_label["NORP"] = [kind for kind in kinds if "nationalit" in f"{kind.name} {kind.description}".lower()]
        self._agent = next((kind.name for kind in kinds if kind.name.lower() in _ASSISTANTS), None)
        related = {name for relation in ontology.relation_types for name in (*relation.domain, *relation.range)}
        # The types that the tagger knows nothing of.
        self.open = [
            kind
            for kind in kinds
            if not _label(kind)
            and kind.name != self._agent
            and (kind.name in related or kind.name.lower() not in _CATCH_ALLS)
        ]

    def assign(self, sentences: Mapping[Referent, str], model: Entailment) -> dict[Referent, str]:
        """`sentences` has a sentence about each referent. One that fits no type is left out."""
        types = {referent: self._type(referent, sentence, model) for referent, sentence in sentences.items()}
        return {referent: kind for referent, kind in types.items() if kind}

    def _type(self, referent: Referent, sentence: str, model: Entailment) -> str | None:
        kinds = self._by_label.get(referent.label, [])
        if self._agent and referent.label == "PER" and referent.name.lower() in _ASSISTANTS:
            return self._agent
        # The tagger takes most products for the firms behind them.
        is_doubtful = referent.label == "MISC" or (referent.label == "ORG" and " " not in referent.name)
        is_doubtful = is_doubtful or (not kinds and referent.label in ("PER", "ORG", "LOC"))
        if is_doubtful and self.open and (kind := self.open_type(referent.name, sentence, model)):
            return kind
        if len(kinds) < 2:
            return kinds[0].name if kinds else None
        chances = _chances(referent.name, sentence, [_noun(kind) for kind in kinds], model)
        return kinds[chances.index(max(chances))].name

    def open_type(self, name: str, sentence: str, model: Entailment) -> str | None:
        nouns = [_noun(kind) for kind in self.open]
        chances = _chances(name, sentence, [*nouns, *(noun for noun in _DECOYS if noun not in nouns)], model)
        chances = chances[: len(nouns)]
        if sum(chances) < _LEAST_CHOSEN:
            return None
        best = chances.index(max(chances))
        [[agreed, _]] = model.choose([f"Is {name} a {nouns[best]}? Answer yes or no."], ("yes", "no"))
        return (
            self.open[best].name if agreed >= _LEAST_AGREED or not lexicon.is_common(name.lower().split()[-1]) else None
        )


def _label(kind: EntityType) -> str | None:
    words = _words(kind.ner_label or kind.name)[-1:]
    return next((_LABELS.get(word) or _LABELS.get(lexicon.lemma(word)) for word in words), None)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _noun(kind: EntityType) -> str:
    return " ".join(_words(kind.name)) or kind.name


def _chances(name: str, sentence: str, nouns: Sequence[str], model: Entailment) -> list[float]:
    options = "".join(f"\n- {noun}" for noun in nouns)
    return model.pick(f'{sentence}\n\nWhat kind of thing is "{name}"?\nOPTIONS:{options}', nouns)
