"""Tells a fact from small talk: logistic regression over a clause's embedding and a few counts.

`python -m benchmarks.salience --write` fits the weights. Fit them again after any change to `features`.
"""

import json
import math
import re
from collections.abc import Container
from functools import cache
from importlib.resources import files
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.local.sentence_encoder import SentenceEncoder

_WORD = re.compile(r"[^\W_][\w+#-]*")
_WHEN = lexicon.CALENDAR | lexicon.word_set("yesterday tomorrow ago last next week weekend month year years every")
_VERDICTS = lexicon.PRAISE | lexicon.word_set("glad happy joy look looks sound sounds")
# Brings the embedding's entries to the size of the counts, so that one penalty suits both.
_EMBEDDING_SCALE = 3.0


def weights_text() -> str:
    return files(__package__).joinpath("salience.json").read_text(encoding="utf-8")


@cache
def _fitted() -> tuple[NDArray[np.float64], frozenset[str]]:
    fitted = json.loads(weights_text())
    return np.array(fitted["weights"]), frozenset(fitted["commonplace"].split())


def salience(clause: str, encoder: SentenceEncoder) -> float:
    """The log-odds that a clause, in the speaker's own words, is worth remembering."""
    weights, commonplace = _fitted()
    return float(features(clause, encoder, commonplace) @ weights)


def content_words(clause: str) -> set[str]:
    lows = (word.lower() for word in _WORD.findall(clause))
    return {lexicon.lemma(low) for low in lows if low not in lexicon.FUNCTION_WORDS and not lexicon.is_adverb(low)}


def features(clause: str, encoder: SentenceEncoder, commonplace: Container[str]) -> NDArray[np.float64]:
    """`commonplace` holds the content words of small talk."""
    words = _WORD.findall(clause)
    lows = [word.lower() for word in words]
    content = content_words(clause)
    telling = [word for word in content if word not in commonplace]
    counts = [
        1,
        any(word[0].isupper() and word != "I" for word in words[1:]),
        any(low in lexicon.NUMBERS - {"one"} or low[0].isdigit() for low in lows),
        any(low in _WHEN for low in lows),
        any(low in ("i", "my", "me") for low in lows),
        any(low in ("you", "your") for low in lows),
        math.log1p(sum(lexicon.is_noun(low) and not lexicon.is_adjective(low) for low in content)),
        math.log1p(sum(map(lexicon.is_noun, telling))),
        math.log1p(len(telling)),
        any(low in lexicon.MODALS for low in lows),
        any(low in _VERDICTS for low in lows),
        any(one in ("i", "we") and "VBD" in lexicon.verb_forms(other) for one, other in pairwise(lows)),
        math.log1p(sum(lexicon.is_adjective(low) for low in content)),
    ]
    vector = encoder.embed([clause])[0].astype(np.float64)
    return np.concatenate([counts, vector * (_EMBEDDING_SCALE / (np.linalg.norm(vector) or 1))])
