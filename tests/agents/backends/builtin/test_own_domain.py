import pytest

from factmill.schemas import Ontology


def ontology(entities, relations):
    return Ontology(
        entity_types=[dict(zip(("name", "description", "ner_label"), each, strict=False)) for each in entities],
        relation_types=[dict(zip(("name", "domain", "range", "phrase"), each, strict=True)) for each in relations],
    )


SUPPORT = ontology(
    [
        ("Contact", "", "PER"),
        ("Company", "", "ORG"),
        ("Ticket", "A ticket id such as T-1"),
        ("Plan", "A subscription plan: Starter, Pro or Enterprise"),
        ("Priority", "P1, P2 or P3"),
        ("Seats", "", "NUM"),
    ],
    [
        ("ON_PLAN", "Company", "Plan", "{from} is on the {to} plan."),
        ("ASSIGNED_TO", "Ticket", "Contact", "{from} is assigned to {to}."),
        ("OPENED", "Contact", "Ticket", "{from} opened {to}."),
        ("HAS_PRIORITY", "Ticket", "Priority", "{from} has priority {to}."),
        ("HAS_SEATS", "Company", "Seats", "{from} has {to} seats."),
    ],
)
FREIGHT = ontology(
    [
        ("Driver", "", "PER"),
        ("Shipment", "A shipment number, e.g. SH-20391"),
        ("Status", "One of packed, dispatched, delayed or delivered"),
        ("Depot", "A warehouse (North Hub, South Hub)"),
        ("Load", "", "NUM"),
    ],
    [
        ("HAS_STATUS", "Shipment", "Status", "{from} has the status {to}."),
        ("STORED_AT", "Shipment", "Depot", "{from} is stored at {to}."),
        ("CARRIED_BY", "Shipment", "Driver", "{from} is carried by {to}."),
        ("HAS_PALLETS", "Shipment", "Load", "{from} has {to} pallets."),
    ],
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Orbel Labs is on the Pro plan and has 12 seats.", {"Orbel Labs ON_PLAN Pro", "Orbel Labs HAS_SEATS 12"}),
        (
            "Orbel Labs downgraded from Pro to Starter.",
            {"Orbel Labs ON_PLAN Pro ended", "Orbel Labs ON_PLAN Starter"},
        ),
        (
            "I escalated T-77 to P1 and reassigned it to Paul Berg.",
            {"T-77 HAS_PRIORITY P1", "T-77 ASSIGNED_TO Paul Berg"},
        ),
        ("T-77 is no longer assigned to Paul Berg.", {"T-77 ASSIGNED_TO Paul Berg ended"}),
        ("Orbel Labs wants to upgrade to Enterprise.", set()),
        ("Orbel Labs asked about the Enterprise plan.", set()),
        ("Orbel Labs added 10 seats.", set()),
        ("Paul Berg opened T-77.", {"Paul Berg OPENED T-77"}),
        ("Orbel Labs has 3 offices.", set()),
    ],
)
async def test_a_support_desks_relations_follow_from_its_ontology(relations, text, expected):
    assert await relations(text, ontology=SUPPORT) == expected


async def test_we_is_the_company_where_only_a_company_fits(relations):
    earlier = [("Ines", "I work at Orbel Labs.")]
    assert await relations("We now have 75 seats.", earlier=earlier, ontology=SUPPORT) == {"Orbel Labs HAS_SEATS 75"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SH-555 is delayed.", {"SH-555 HAS_STATUS delayed"}),
        ("I marked SH-555 as delivered.", {"SH-555 HAS_STATUS delivered"}),
        ("SH-555 has not been dispatched.", {"SH-555 HAS_STATUS dispatched negated"}),
        ("SH-555 has 14 pallets.", {"SH-555 HAS_PALLETS 14"}),
        ("SH-555 is carried by Paul Berg.", {"SH-555 CARRIED_BY Paul Berg"}),
        (
            "We moved SH-555 from North Hub to South Hub.",
            {"SH-555 STORED_AT North Hub ended", "SH-555 STORED_AT South Hub"},
        ),
    ],
)
async def test_so_do_a_hauliers(relations, text, expected):
    assert await relations(text, ontology=FREIGHT) == expected
