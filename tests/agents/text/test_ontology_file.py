import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.agents.text.ontology_file import load_ontology
from factmill.schemas import Ontology, SetupError, default_ontology

MEANT = {
    "entity_types": [{"name": "Person"}, {"name": "Café", "description": "No"}],
    "relation_types": [{"name": "ON", "domain": "Person", "range": ["Café"], "exclusive": True}],
}
YAML = """\
entity_types:
  - name: Person
  - name: Café
    description: No
relation_types:
  - name: ON
    domain: Person
    range: [Café]
    exclusive: yes
"""
TOML = """\
entity_types = ["Person", {name = "Café", description = "No"}]
[[relation_types]]
name = "ON"
domain = "Person"
range = "Café"
exclusive = true
"""
SHORT = """\
version: 2
Entities: {Person: , Café: No}
relationTypes:
  ON: {Domain: person, Range: " CAFÉ", exclusive: True}
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, name="types", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return load_ontology((tmp_path / name).relative_to(tmp_path))

    return load


@pytest.mark.parametrize("text", [json.dumps(MEANT, ensure_ascii=False), YAML, TOML, SHORT], ids=range(4))
@pytest.mark.parametrize(("name", "encoding"), [("types", "utf-8-sig"), ("types.txt", "utf-16"), ("t.JSON", "cp1252")])
def test_an_ontology_is_read_however_it_was_written_or_saved(load, text, name, encoding):
    meant = Ontology.model_validate(MEANT)
    assert load(text.replace("\n", "\r\n"), name, encoding).fingerprint == meant.fingerprint
    assert load(f"```\n{text}\n```\n", name, encoding) == meant


def test_the_default_ontology_can_be_written_out_and_read_again(load):
    assert load(default_ontology().model_dump_json()).fingerprint == load_ontology(None).fingerprint


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("exclusive", "exclusiv", "types:9: .* unknown key 'exclusiv'; did you mean 'exclusive'"),
        ("domain: Person", "domain: Persn", "types:7: .*'Persn', which is not defined; did you mean 'Person'"),
        ("yes", "perhaps", "types:6: .*in 'ON', exclusive: "),
        ("name: Café", "name: person", "types:3: .*entity_types has 'person' twice"),
        ("range", "domain", "types:8: .*'domain' is given twice"),
        ("exclusive: yes", "phrase: 'at {to}'", "types:9: .*must hold both"),
        ("exclusive: yes", "phrase: {from} is at {to}", "types:9: .*in quotes"),
        ("    domain", "\tdomain", "types:7: .*indent with spaces"),
        ("No", "!!python/object:os.x {}", "types:4: .*not valid YAML"),
        ("No", "[" * 2000, "nested too deeply"),
        (YAML, "", "must be a mapping with entity_types"),
    ],
    ids=range(11),
)
def test_a_mistake_is_named_with_its_line(load, old, new, message):
    with pytest.raises(SetupError, match=message):
        load(YAML.replace(old, new))


def test_aliases_of_aliases_are_not_multiplied_out(load):
    levels = "".join(f"  m{n}: &m{n} {{<<: [*m{n - 1}, *m{n - 1}], k: [*m{n - 1}, *m{n - 1}]}}\n" for n in range(1, 50))
    with pytest.raises(SetupError, match="must be a name or a list of names"):
        load(f"title:\n  m0: &m0 {{k: a}}\n{levels}{YAML.replace('[Café]', '*m49')}")


keys = st.sampled_from(["entity_types", "relation_types", "claim_types", "name", "domain", "phrase", "symmetric", "A"])
shapes = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(["", "A"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(keys, shapes, max_size=2).map(lambda more: json.dumps(MEANT | more)) | st.text())
def test_any_file_gives_an_ontology_or_an_error_that_names_it(load, text):
    try:
        assert load(text).entity_types
    except SetupError as error:
        assert str(error).startswith("types")
