"""The word lists of cues.toml."""

import re
import tomllib
from importlib.resources import files

from factmill.agents.backends.builtin.english.lexicon import word_set

SOURCE = files(__package__).joinpath("cues.toml").read_text(encoding="utf-8")
_LISTS = tomllib.loads(SOURCE)

LASTING = word_set(_LISTS["lasting"])
OVER_WHEN_PAST = word_set(_LISTS["over_when_past"])
FEELINGS = word_set(_LISTS["feelings"])
ONE_OFF = word_set(_LISTS["one_off"])
STARTING = word_set(_LISTS["starting"])
STARTING_NOUNS = word_set(_LISTS["starting_nouns"])
ENDING = word_set(_LISTS["ending"])
ENDING_NOUNS = word_set(_LISTS["ending_nouns"])
ENDING_PHRASES = frozenset(tuple(phrase.split()) for phrase in _LISTS["ending_phrases"].split("|"))
PASSING = word_set(_LISTS["passing"])
GIVES_UP_OBJECT = word_set(_LISTS["gives_up_object"])
TAKEN_OVER = word_set(_LISTS["taken_over"])
ENDS_MARRIAGE = word_set(_LISTS["ends_marriage"])
SPOUSES = word_set("wife husband spouse")
POSITIONS = word_set(_LISTS["positions"])
TIES = word_set(_LISTS["ties"])
OVER = re.compile(_LISTS["over"], re.IGNORECASE)
BROUGHT_ABOUT_BY = [(word_set(states), word_set(verbs)) for states, verbs in _LISTS["brought_about_by"].items()]
BEGINS_ANYTHING = word_set("start begin commence become")
