"""The page in a real browser: the system's Chromium or Chrome, or else one from `playwright install chromium`."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from factmill.streams.report import write_report
from tests.support.memory import claim, entity, extraction, known, letter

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


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=next(filter(None, map(shutil.which, names)), None))
        yield launched
        launched.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, and fails the test if it asks for anything or logs an error."""
    page, path, trouble = browser.new_page(), tmp_path / "report.html", []
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: trouble.append(message.text))

    def opened(*items, **options):
        write_report(known(*items, **options), path)
        page.goto(path.as_uri())
        return page

    opened.trouble = trouble
    yield opened
    page.close()
    assert trouble == []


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
