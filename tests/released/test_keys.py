"""Stored records are found again only while their keys come out as they did."""

import hashlib
import json

from hypothesis import given
from hypothesis import strategies as st

from factmill.agents.claims.identity.descriptions import Description, Person
from factmill.agents.claims.identity.namesakes import Clues
from factmill.agents.claims.identity.records import NameUse
from factmill.agents.claims.reading.clues import namesake
from factmill.schemas import Topic, digest

TEXTS = st.text(st.characters()) | st.sampled_from([Topic.CLAIMS, "\ud800"])
VALUES = st.recursive(
    TEXTS | st.none() | st.booleans() | st.integers() | st.floats(),
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner),
    max_leaves=5,
)


@given(st.lists(VALUES, max_size=4))
def test_a_digest_is_that_of_the_canonical_json(parts):
    written = json.dumps(parts, sort_keys=True, separators=(",", ":")).encode()
    assert digest(*parts) == hashlib.blake2b(written, digest_size=16).hexdigest()


def test_namesakes_have_the_keys_that_version_2_gave_them():
    ann, bea = Person(name="ann"), Person(name="bea", id="7")
    described = [Description(role="sibling", owner=ann), Description(role="partner", not_of=bea)]
    use = NameUse(key="k", type="Person", kind="person", spelling="Zoë", speaker=ann, descriptions=described)

    assert (Clues.of(use).key, Clues().key) == ("ebd7e76c04f1", "896d83681d17")
    assert namesake(use, described).key == "389851b410aeae94d3e853824532ac1c"
