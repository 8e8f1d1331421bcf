"""Gives each referent one of the ontology's entity types."""

import re
from collections.abc import Mapping, Sequence

from factmill.agents.builtin.english import lexicon
from factmill.agents.builtin.english.words import Referent
from factmill.agents.builtin.entailment import Entailment
from factmill.schemas import EntityType, Ontology

# How a type without `ner_label` is recognised: by the last word of its name, else a word of its description.
_NOUNS = {
    "PER": lexicon.word_set(
        "per person people human individual employee customer author patient doctor user actor player artist contact "
        "character student researcher engineer member friend"
    ),
    "ORG": lexicon.word_set(
        "org organization organisation company business institution employer team school university vendor supplier "
        "agency firm band club party hospital bank manufacturer"
    ),
    "LOC": lexicon.word_set("loc gpe location place city country region town state area site venue"),
    "MISC": lexicon.word_set(
        "misc thing artifact artefact product work book film movie song album event project technology tool software"
    ),
    "TIME": lexicon.word_set("time date year period day"),
    "NUM": lexicon.word_set("num number quantity amount money price"),
}
_ASSISTANTS = lexicon.word_set("assistant ai bot chatbot agent system model tool")
_LETTERS = "ABCDEFGHIJ"


class EntityTypes:
    def __init__(self, ontology: Ontology) -> None:
        self._by_label: dict[str | None, list[EntityType]] = {}
        for kind in ontology.entity_types:
            self._by_label.setdefault(_label(kind), []).append(kind)
        kinds = ontology.entity_types
        self._by_label["NORP"] = [kind for kind in kinds if "nationalit" in f"{kind.name} {kind.description}".lower()]
        self._agent = next((kind.name for kind in kinds if kind.name.lower() in _ASSISTANTS), None)

    def assign(self, sentences: Mapping[Referent, str], model: Entailment) -> dict[Referent, str]:
        """`sentences` has a sentence about each referent. One that fits no type is left out."""
        types = {}
        for referent, sentence in sentences.items():
            kinds = self._by_label.get(referent.label, [])
            if self._agent and referent.label == "PER" and referent.name.lower() in _ASSISTANTS:
                types[referent] = self._agent
            elif len(kinds) == 1:
                types[referent] = kinds[0].name
            elif kinds:
                types[referent] = _likeliest(referent.name, sentence, kinds, model)
        return types


def _label(kind: EntityType) -> str | None:
    for words in (_words(kind.ner_label or ""), _words(kind.name)[-1:]):
        for word in words:
            if label := next(
                (label for label, nouns in _NOUNS.items() if lexicon.lemma(word) in nouns or word in nouns), None
            ):
                return label
    return None


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _likeliest(name: str, sentence: str, kinds: Sequence[EntityType], model: Entailment) -> str:
    kinds = kinds[: len(_LETTERS)]
    options = "\n".join(
        f"({letter}) {' '.join(_words(kind.name))}" for letter, kind in zip(_LETTERS, kinds, strict=False)
    )
    [chances] = model.choose([f"{sentence}\n\nWhat is {name}?\n{options}\nAnswer:"], _LETTERS[: len(kinds)])
    return kinds[chances.index(max(chances))].name
