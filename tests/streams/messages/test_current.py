from factmill.schemas import Claim, Entity, Extraction
from tests.support.memory import claim, entity, extraction, known, letter, tombstone


def test_only_the_latest_revision_of_a_fragment_stands():
    current = known(
        extraction("old"),
        extraction("new", revision=2),
        extraction("same id, elsewhere", conversation_id="other"),
        extraction("secret", "gone"),
        extraction("", "gone", revision=2, status="RETRACTED"),
    )
    assert [item.content for item in current.all(Extraction)] == ["new", "same id, elsewhere"]


def test_tombstones_and_resolved_letters_leave_nothing():
    job = claim("Ines", "WORKS_AT", "Orbel")
    current = known(job, tombstone(job), letter("bad"), letter("bad", status="resolved"), letter("open", id="m"))
    assert (current.claims, [item.id for item in current.dead_letters]) == ([], ["m"])


def test_a_claim_is_left_out_as_soon_as_its_fragment_is_retracted():
    job, retracted = claim("Ines", "WORKS_AT", "Orbel"), extraction("", revision=2, status="RETRACTED")
    assert known(job, retracted).claims == []
    assert known(job, retracted, extraction("Sent again.", revision=3)).claims == [job]


def test_a_cap_keeps_the_newest_of_one_group_and_counts_them_all():
    claims = [claim(f"p{n}", "KNOWS", "Ines") for n in range(20)]
    others = [claim("Uma", "KNOWS", "Ines", group_id="other"), *(entity(f"p{n}") for n in range(20))]
    current = known(*claims, claims[0], tombstone(claims[19]), *others, group_id="g", most=3)
    assert {item.subject for item in current.claims} == {"p0", "p17", "p18"}
    assert (current.count(Claim), len(current.all(Entity))) == (19, 20)
