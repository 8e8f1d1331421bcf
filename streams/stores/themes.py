"""What a profile looks for. A sink stores the vectors of these sentences, so that a profile needs no model."""

import json
from typing import NamedTuple

import numpy as np

from factmill.schemas import digest
from factmill.streams.stores.contract import Store, Vector
from factmill.streams.stores.items import Scope
from factmill.streams.stores.terms import terms_of


class Theme(NamedTuple):
    """A claim is of the theme if its cosine with one of the examples is at least this, in any language."""

    examples: tuple[str, ...]
    least_cosine: float


HEALTH = Theme(
    (
        "allergic",
        "has a bad reaction to a food",
        "has a chronic illness",
        "takes medication",
        "does not eat certain food, is vegetarian",
    ),
    0.37,
)
IDENTITY = Theme(
    (
        "is called by the name",
        "is 40 years old",
        "works in a profession",
        "lives in a city",
        "has a partner and children",
    ),
    0.35,
)
PROJECTS = Theme(("is working on a project", "is training for a goal", "is learning and studying"), 0.4)
EXAMPLES = [example for theme in (HEALTH, IDENTITY, PROJECTS) for example in theme.examples]


def has_vectors(store: Store, embedder: str) -> bool:
    return store.setting(_setting(embedder)) is not None


def put_vectors(store: Store, embedder: str, vectors: list[Vector]) -> None:
    store.setting(_setting(embedder), json.dumps([vector.tolist() for vector in vectors]))


def claims_about(store: Store, scope: Scope, theme: Theme, limit: int) -> dict[str, float]:
    """Their keys and cosines. One that has all of an example's words counts even before it has a vector."""
    stored = json.loads(store.setting(_setting(store.setting("embedder"))) or "[]")
    vectors, found = dict(zip(EXAMPLES, stored, strict=False)), dict[str, float]()
    for example in theme.examples:
        terms = set(terms_of(example))
        worded = store.get(store.by_words(scope, terms, limit)).values()
        near = store.by_meaning(scope, np.array(vectors[example], np.int8), limit) if stored else {}
        for key, cosine in (near | {item.key: 1.0 for item in worded if terms <= item.terms.keys()}).items():
            if cosine >= max(theme.least_cosine, found.get(key, 0)):
                found[key] = cosine
    return found


def _setting(embedder: str | None) -> str:
    return f"themes_{digest(embedder, EXAMPLES)[:12]}"
