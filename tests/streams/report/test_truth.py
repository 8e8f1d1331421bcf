"""The page says no more than the memory does."""

import pytest
from playwright.sync_api import expect

from tests.support.memory import claim, entity, extraction, letter

GRAZ, LINZ = "I live in Graz.", "I have moved to Linz."


def moved(**fields):
    new = claim("Ines", "LIVES_IN", "Linz", "2025-02-01", text=LINZ, fragment_id="new", **fields)
    old = claim("Ines", "LIVES_IN", "Graz", "2020-01-01", "2025-02-01", text=GRAZ, superseded_by=new.id)
    old.status = "superseded"
    return [old, new, extraction(GRAZ, speaker="Ines"), extraction(LINZ, "new", speaker="Ines")]


def test_an_arrow_is_drawn_only_where_the_object_is_that_entity(show):
    caroline = {"object_id": "e-Caroline", "entity_ids": ["e-Melanie", "e-Caroline"]}
    page = show(
        entity("Melanie"),
        entity("Caroline", aliases=["Caro"]),
        claim("Melanie", "is", "proud of Caroline", **caroline),
        claim("Melanie", "met", "Caroline's sister", **caroline),
        claim("Melanie", "admires", "Caro", **caroline),
        claim("Melanie", "KNOWS", "Caroline"),
        claim("Melanie", "visits", "Caroline", modality="planned", hedged=True),
    )
    titles = page.locator(".edge title").all_text_contents()
    assert sorted(titles) == ["Melanie admires Caro", "Melanie knows Caroline", "Melanie visits (planned) Caroline"]
    page.locator(".node", has_text="Caroline").click()
    expect(page.locator(".fact")).to_have_count(5)


@pytest.mark.parametrize(
    ("verdict", "why", "did"),
    [
        ("replaces", "Replaced by a newer value", "Replaces"),
        ("ends", "Ended by a later statement", "Ends"),
        ("fulfils", "This plan was carried out", "Carries out the plan"),
        ("cancels", "Cancelled by a later statement", "Cancels"),
        ("contradicts", "Contradicted by a later statement", "Contradicts"),
        (None, "Replaced by a newer value", "Replaces"),
    ],
)
def test_a_closed_claim_shows_what_closed_it_and_why_with_both_quotes(show, verdict, why, did):
    old, *others = moved()
    page = show(old.model_copy(update={"verdict": verdict}), *others)
    page.locator(".fact", has_text="Graz").click()
    expect(page.locator(".rival")).to_contain_text(f"{why}: Ines lives in Linz")
    assert page.locator("#detail blockquote a").all_text_contents() == ["Graz", "Linz"]
    expect(page.locator("#detail blockquote").last).to_be_in_viewport(ratio=1)
    page.click(".rival .link")
    expect(page.locator(".rival")).to_contain_text(f"{did}: Ines lives in Graz")
    page.go_back()
    expect(page.locator("#detail h2")).to_have_text("Ines lives in Graz")


def test_a_plan_never_holds_and_ends_nothing(show):
    old, *others = moved(modality="planned")
    page = show(old.model_copy(update={"status": "active", "ended": False}), *others)
    assert page.locator(".fact .when").all_text_contents() == [
        "from 2020-01-01, planned to end 2025-02-01",
        "planned for 2025-02-01",
    ]
    assert (page.locator(".fact.held").count(), page.locator(".fact.possible").count()) == (0, 2)
    page.locator(".fact", has_text="Graz").click()
    expect(page.locator(".rival")).to_contain_text("Would be replaced by a plan")


def test_a_plan_that_was_given_up_says_so(show):
    page = show(claim("Ines", "LIVES_IN", "Wels", "2025-06-01", modality="planned", status="ended", ended=True))
    assert page.text_content(".when") == "planned for 2025-06-01, no longer planned"


def test_a_contested_claim_shows_its_rival_and_one_that_is_missing_is_said_to_be(show):
    old, new, *turns = moved()
    page = show(old.model_copy(update={"superseded_by": "gone"}), claim("Ines", "LIVES_IN", "Wels"), *turns)
    page.locator(".fact", has_text="Graz").click()
    expect(page.locator(".rival")).to_contain_text("not on this page")
    page = show(claim("Ines", "LIVES_IN", "Wels", status="contested", contradicts=[new.id]), new)
    page.locator(".fact", has_text="Wels").click()
    expect(page.locator(".rival")).to_contain_text("Contested by: Ines lives in Linz")


def test_times_are_the_speakers_own_and_say_their_zone(show):
    late = "2025-03-02T04:30:00Z"
    flight = claim("Ines", "flies to", "Graz", text=GRAZ, said_at=late, valid_at="2025-03-02T06:00:00Z")
    page = show(flight.model_copy(update={"precision": "exact"}), extraction(GRAZ, said_at=late, utc_offset=-480))
    page.click(".fact")
    assert page.text_content(".source .meta").endswith("2025-03-01 20:30 UTC-08:00")
    assert page.text_content("blockquote small") == "said 2025-03-01 20:30 UTC-08:00"
    assert page.text_content(".when") == "from 2025-03-01 22:00 UTC-08:00"
    assert (page.input_value("#date"), page.text_content("#holding")) == ("2025-03-01", "1 of 1 held")


def test_a_documents_text_has_its_page(show):
    page = show(extraction(GRAZ, document={"doc_id": "a.pdf", "page": 7, "section": "Home", "start": 0, "end": 9}))
    assert page.text_content(".source .meta b") == "a.pdf · page 7 · Home"


def test_a_letter_of_a_pipeline_that_has_gone_offers_no_command(show):
    page = show(letter("content: Field required"), flags=None)
    assert "dlq" not in page.inner_text("#letters") and "run the file again" in page.inner_text("#letters")


@pytest.mark.parametrize(
    ("query", "marked"),
    [
        ("art", ["art"]),
        ('"art"', ["art"]),
        ("art,", ["art"]),
        ("Lodz", ["Łódź"]),
        ("strasse ORSTED", ["Ørsted", "Straße"]),
        ("“modern art”", ["modern art"]),
        ("東京", ["東京"]),
        ("КАЗАНИ", ["Казани"]),
        ('"art modern"', []),
        ("par", []),
    ],
)
def test_search_finds_whole_words_and_marks_them(show, query, marked):
    text = "In Łódź, modern art, Ørsted Straße; 私は東京に, в Казани."
    page = show(claim("Ines", "saw", text, text=text), extraction(text), extraction("A part of a party.", "f2"))
    page.fill("#search", query)
    page.press("#search", "Enter")
    assert page.locator(".source").count() == page.locator(".fact").count() == bool(marked)
    assert page.locator(".source .match").all_text_contents() == marked
    assert page.locator(".fact .match").all_text_contents() == marked


def test_a_persons_matching_turns_are_shown_though_no_claim_came_of_them(show):
    turns = {"Ines": "Pottery is fun.", "Olaf": "Ines, how is pottery?", "Uma": "I hate pottery."}
    page = show(entity("Ines"), *moved(), *(extraction(text, name, speaker=name) for name, text in turns.items()))
    page.locator(".node", has_text="Ines").click()
    page.fill("#search", "pottery")
    expect(page.locator(".source .text")).to_have_text([turns["Ines"], turns["Olaf"]])
