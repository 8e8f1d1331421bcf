"""The page in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.memory import claim, entity, extraction, letter

MARKUP = "</script><!--<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">&amp;$data"
TEXT = "🙂🙂 Ines left Orbel for Quill."
STORY = [
    entity("Ines"),
    entity("Orbel", "Organization"),
    entity("Quill", "Organization"),
    extraction(TEXT),
    extraction("Uma lives in Porto.", "f2"),
    claim("Ines", "WORKS_AT", "Orbel", "2019-06-01", "2024-04-01", text=TEXT),
    claim("Ines", "WORKS_AT", "Quill", "2024-04-01", text=TEXT),
    claim("Uma", "LIVES_IN", "Porto", text="Uma lives in Porto.", fragment_id="f2"),
    letter("content: Field required"),
]


def links(page, kind):
    return sorted(page.locator(f".edge.{kind} title").all_text_contents())


def test_the_date_decides_which_links_are_drawn(show):
    page = show(*STORY)
    assert links(page, "held") == ["Ines works at Quill", "Uma lives in Porto"]
    page.fill("#date", "2024-03-31")
    assert (links(page, "held"), links(page, "possible")) == (["Ines works at Orbel"], ["Uma lives in Porto"])
    page.press("#slider", "ArrowRight")
    page.press("#slider", "ArrowRight")
    assert (page.input_value("#date")[:7], links(page, "held")) == ("2024-04", ["Ines works at Quill"])
    page.press("#slider", "Home")
    assert (page.text_content("#holding"), links(page, "held")) == ("0 of 3 held", [])
    expect(page.locator(".edge.absent text").first).to_be_hidden()


def test_a_claim_leads_to_its_evidence_and_back(show):
    page = show(*STORY)
    assert page.locator("mark").all_text_contents() == ["Orbel", "Quill", "Porto"]
    assert page.locator(".fact .when").all_text_contents() == ["2019-06-01 – 2024-04-01", "from 2024-04-01", "undated"]
    page.locator(".fact", has_text="Quill").click()
    assert page.locator("mark.picked").all_text_contents() == ["Quill"]
    page.locator("mark", has_text="Porto").click()
    assert page.text_content("#detail h2") == "Uma lives in Porto"
    assert "content: Field required" in page.text_content("#letters")


def test_an_entity_a_search_or_a_group_narrows_the_page(show):
    page = show(*STORY, claim("Yan", "KNOWS", "Zoe", group_id="other"))
    page.locator(".node", has_text="Orbel").click()
    assert page.locator(".fact .words").all_text_contents() == ["Ines works at Orbel"]
    assert page.locator(".source .text").all_text_contents() == [TEXT]
    page.click("#clear")
    page.select_option("#group", index=2)
    assert (links(page, "held"), page.locator(".letter").count()) == (["Yan knows Zoe"], 0)
    page.select_option("#group", index=0)
    page.fill("#search", "PORTO")
    expect(page.locator(".fact")).to_have_count(1)


def test_markup_in_users_text_stays_text(show):
    own = {"group_id": MARKUP}
    page = show(
        entity(MARKUP, MARKUP, aliases=[MARKUP + "2"], **own),
        entity(MARKUP, id="__proto__", **own),
        extraction(MARKUP, MARKUP, speaker=MARKUP, warnings=[MARKUP], **own),
        claim(MARKUP, MARKUP, MARKUP, text=MARKUP, fragment_id=MARKUP, object_id="__proto__", **own),
        letter(MARKUP, MARKUP.encode() + b"\xff", **own),
    )
    page.click("mark")
    for selector in ("mark", ".entity h3", ".node title", ".edge title", ".warning", "pre", "blockquote", "#totals"):
        assert MARKUP in page.locator(selector).first.text_content()
    assert (page.title(), page.locator("img").count(), page.locator("script").count()) == ("factmill report", 0, 2)


def test_the_policy_blocks_a_script_that_is_not_the_pages_own(show, tmp_path):
    page, path = show(*STORY), tmp_path / "report.html"
    path.write_text(path.read_text("utf-8").replace("<main>", "<script>document.title='ran'</script><main>"), "utf-8")
    page.reload()
    assert page.title() == "factmill report"
    assert "Content Security Policy" in show.trouble.pop()


def test_an_empty_pipeline_gets_a_page_that_says_so(show):
    assert show().locator(".empty").all_text_contents() == ["No claims yet.", "Nothing yet.", "None open."]


def test_thousands_of_claims_are_shown_a_part_at_a_time(show):
    many = [claim(f"Person {n % 400}", "KNOWS", f"Person {n * n % 397}", id=str(n)) for n in range(2100)]
    page = show(*many, most=2000)
    assert "the latest 2,000 of 2,100 claims" in page.text_content("#capped")
    assert "of 400 entities, " in page.text_content("#graph-note")
    assert page.locator(".entity").count() == 25
    page.click("#timelines > .more")
    assert page.locator(".entity").count() == 75
    page.fill("#search", "Person 399 knows")
    expect(page.locator(".fact")).to_have_count(5)


def selection(page):
    boxes = [page.input_value(box) for box in ("#date", "#search")]
    return [*boxes, page.text_content("#clear"), *page.locator("#detail h2").all_text_contents()]


def test_the_address_holds_the_view_through_a_reload_a_link_and_back(show, tmp_path):
    page = show(*STORY)
    start = selection(page)
    page.fill("#date", "2020-01-01")
    page.fill("#search", "works")
    expect(page.locator(".fact")).to_have_count(2)
    page.locator(".node", has_text="Orbel").click()
    page.click(".fact")
    chosen, address = ["2020-01-01", "works", "× Orbel", "Ines works at Orbel"], page.url
    page.reload()
    assert selection(page) == chosen

    (tmp_path / "other.html").write_text("<p>Elsewhere</p>")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    assert (selection(page), page.locator(".fact").count()) == (chosen, 1)
    page.go_back()
    assert selection(page) == chosen[:3]
    for _ in range(3):
        page.go_back()
    assert (selection(page), page.locator(".fact").count()) == (start, 3)

    # A later report, in which everything has another place.
    show(claim("Abe", "KNOWS", "Bo"), *reversed(STORY)).goto(address)
    assert selection(page) == chosen
    page.goto(address.partition("#")[0] + "#entity=gone&claim=gone&on=2020-13-45&group=%")
    assert (selection(page), page.locator(".fact").count()) == (start, 4)


def test_an_entity_has_every_claim_that_involves_it(show):
    loose = {"subject_id": None, "object_id": None}
    page = show(
        *STORY,
        claim("Her favourite memory", "is", "dancing", entity_ids=["e-Ines"], **loose),
        claim("Ines and others", "went", "sailing", **loose),
        claim("Inesa", "went", "home", **loose),
    )
    page.locator(".node", has_text="Ines").click()
    words = page.locator(".fact .words").all_text_contents()
    assert words[2:] == ["Her favourite memory is dancing", "Ines and others went sailing"]


@pytest.mark.parametrize("query", ["cafe  zoe", "Zoë’s likes", "zoe's"])
def test_search_takes_words_in_any_order_and_any_apostrophe(show, query):
    page = show(*STORY, claim("Zoë's dog", "LIKES", "the café"))
    page.fill("#search", query)
    expect(page.locator(".fact")).to_have_count(1)


def crowd():
    """Enough claims and sources for the page and the source text to scroll."""
    texts = {f"p{n}": f"P{n} knows Q{n}." for n in range(70)}
    claims = [
        claim(text.split()[0], "KNOWS", text.split()[2][:-1], text=text, fragment_id=n) for n, text in texts.items()
    ]
    return [*claims, *(extraction(text, n) for n, text in texts.items())]


def repeated():
    """A claim that was said before and after all the others. Its first entry is as version 1 wrote it."""
    first, last = (claim("Uma", "LIVES_IN", "Porto", text="In Porto.", fragment_id=name) for name in ("first", "last"))
    first.provenance.append(last.provenance[0].model_copy(update={"speaker": "Olaf"}))
    early = extraction("In Porto.", "first", speaker="Uma", said_at="2020-01-01T00:00:00Z")
    return [first, early, extraction("In Porto.", "last", said_at="2025-06-01T00:00:00Z")]


@pytest.mark.parametrize("width", [1280, 390])
def test_each_quote_names_its_speaker_and_leads_to_its_place(show, width):
    page = show(*repeated(), *crowd())
    page.set_viewport_size({"width": width, "height": 800})
    page.locator(".fact", has_text="Porto").click()
    expect(page.locator("#detail")).to_be_in_viewport(ratio=1)
    assert page.locator("blockquote small").all_text_contents() == [
        f"{name}, 2025-03-01 09:00 UTC" for name in ("Uma", "Olaf")
    ]
    for number, name in ((1, "last"), (0, "first")):
        page.locator("blockquote a").nth(number).click()
        highlight = page.locator(".source", has_text=name).locator("mark")
        expect(highlight).to_be_in_viewport()
        expect(highlight).to_be_focused()


def test_a_narrow_screen_says_that_the_graph_goes_on(show):
    page = show(*STORY)
    expect(page.locator("#wider")).to_be_hidden()
    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.locator("#wider")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize("width", [1280, 390])
def test_a_second_click_in_the_same_place_gives_the_next_claim(show, width):
    page = show(*STORY, claim("Uma", "LIKES", "Porto", text="Uma lives in Porto.", fragment_id="f2"))
    page.set_viewport_size({"width": width, "height": 800})
    (highlight := page.locator("mark", has_text="Porto")).scroll_into_view_if_needed()
    box = highlight.bounding_box()
    for expected in ("Uma lives in Porto", "Uma likes Porto"):
        page.mouse.click(box["x"] + 5, box["y"] + 5)
        assert (page.text_content("#detail h2"), highlight.bounding_box()) == (expected, box)


def test_the_keyboard_reaches_everything_and_scrolls_nothing(show):
    page = show(*STORY, *crowd())
    for selector in (".edge.held", "mark"):
        page.locator(selector).first.focus()
        before = page.evaluate("scrollY")
        page.keyboard.press("Space")
        expect(page.locator(selector).first).to_have_attribute("aria-pressed", "true")
        page.keyboard.press("Escape")
        assert (page.locator("#detail h2").count(), page.evaluate("scrollY")) == (0, before)

    (title := page.locator(".entity h3 button", has_text="P20")).focus()
    far_down = page.evaluate("scrollY")
    page.keyboard.press("Escape")
    assert page.evaluate("scrollY") == far_down > 0
    page.keyboard.press("Enter")
    expect(page.locator(".fact")).to_have_count(1)
    page.keyboard.press("Escape")
    expect(title).to_be_focused()
    assert page.evaluate("scrollY") == far_down


def test_the_page_explains_its_letters_totals_and_ratings(show):
    page = show(*STORY, claim("Yan", "KNOWS", "Zoe", group_id="other", properties={"grade": "B"}))
    assert page.locator(".letter code").all_inner_texts() == [
        "factmill dlq show l --raw > corrected.json",
        "factmill dlq redrive l --payload corrected.json",
    ]
    page.select_option("#group", "other")
    totals = page.locator("#totals > span").all_text_contents()
    assert totals == ["group other", "1 claim", "0 entities", "0 fragments", "0 dead letters"]
    page.click(".fact")
    assert "F3: source of unknown reliability, not confirmed by another" in page.inner_text("#detail")
    assert "grade: B" in page.inner_text("#detail")
