from datetime import date
from enum import Enum
from typing import ClassVar, Literal

import pytest
from pydantic import BaseModel, Field

from factmill.agents.text.ontology_file import load_ontology
from factmill.schemas import Attribute, EntityType, Ontology, SetupError

YAML = """\
entity_types:
  Company:
    description: A customer
    ner_label: ORG
    attributes:
      seats: {type: int, description: Paid seats}
      plan: [Starter, Pro]
      renewal: date
      note:
relation_types:
  BUYS_FROM: {domain: Company, range: Company, exclusive: true, attributes: {prepaid: [true, false]}}
"""


class Plan(Enum):
    STARTER = "Starter"
    PRO = "Pro"


class Company(BaseModel):
    """A customer"""

    ner_label: ClassVar = "ORG"
    seats: int | None = Field(None, description="Paid seats")
    plan: Plan
    renewal: date
    note: str = ""


class BuysFrom(BaseModel):
    domain: ClassVar = Company
    range: ClassVar = [Company]
    exclusive: ClassVar = True
    prepaid: bool


@pytest.mark.parametrize(
    ("kind", "given", "read"),
    [
        ("number", "1,200", 1200),
        ("number", 2.0, 2),
        ("number", "-0.5", -0.5),
        ("date", "2024-03", "2024-03"),
        ("date", 2024, "2024"),
        ("date", "2024-03-09T23:30:00-05:00", "2024-03-09"),
        ("text", 7, "7"),
    ],
)
def test_a_value_gets_its_normal_form(kind, given, read):
    assert Attribute(name="a", type=kind).read(given) == read


@pytest.mark.parametrize(
    ("kind", "given"),
    [("number", "1,5"), ("number", True), ("number", "nan"), ("date", "2023-02-29"), ("date", "3/4/24"), ("text", [])],
)
def test_a_value_of_another_type_is_refused(kind, given):
    with pytest.raises(ValueError, match=r"is not a|must be"):
        Attribute(name="a", type=kind).read(given)


def test_each_bad_property_is_named_and_the_rest_are_kept():
    given = {"Seats": "12", "plan": "pro", "renewal": "soon", "seets": 1, "note": None}
    valid, problems = EntityType.from_model(Company).check_properties(given)
    assert valid == {"seats": 12, "plan": "Pro"}
    assert problems == [
        "renewal: 'soon' is not a date such as 2024-03-09, 2024-03 or 2024",
        "seets: is not an attribute of Company; did you mean 'seats'?",
    ]


def test_a_file_and_classes_give_the_same_ontology(tmp_path):
    (tmp_path / "o.yaml").write_text(YAML)
    (tmp_path / "o.py").write_text(
        f"from {__name__} import *\nontology = Ontology.from_models([Company], [BuysFrom])\n"
    )
    assert load_ontology(tmp_path / "o.yaml") == load_ontology(tmp_path / "o.py")
    assert load_ontology(tmp_path / "o.py").relations["BUYS_FROM"].domain == ("Company",)


def test_a_field_that_no_attribute_can_hold_is_named():
    class Ticket(BaseModel):
        priority: Literal["P1", "P2"]
        tags: list[str]

    with pytest.raises(ValueError, match=r"Ticket\.tags must be"):
        Ontology.from_models([Ticket])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("o.yaml", "entities:\n  A:\n    attributes: {size: big}", r"o.yaml:3.*'size', type"),
        ("o.yaml", "entities:\n  A:\n    attributes: {size: enum}", "an enum needs values"),
        ("o.yaml", "entities:\n  A:\n    attributes: [size, Size]", "'size' twice"),
        ("o.yaml", "entities:\n  A:\n    attributes: size", "must be a list or a mapping"),
        ("o.py", "\nimport nothing_at_all", r"o.py:2.*nothing_at_all"),
        ("o.py", "x = 1", "must set `ontology"),
    ],
)
def test_a_bad_file_says_where_and_why(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(SetupError, match=cause):
        load_ontology(tmp_path / name)
