"""Back, reload, shared addresses, the keyboard and a phone."""

import pytest
from playwright.sync_api import expect

from tests.support.memory import claim, extraction

PHONE = {"width": 390, "height": 800}
LONG = "a very long walk along the river, past the mill and the orchard, and back over the hill by the old road " * 2
TEXTS = {f"t{n:02}": f"Ines likes thing{n:02}." for n in range(90)}
MEMORY = [
    *(
        claim("Ines", "LIKES", f"thing{name[1:]}", f"{1930 + int(name[1:])}-01-01", text=text, fragment_id=name)
        for name, text in TEXTS.items()
    ),
    *(extraction(text, name) for name, text in TEXTS.items()),
    *(claim(f"P{n}", "KNOWS", f"Q{n}") for n in range(30)),
]


def test_back_returns_to_each_search(show):
    page = show(*MEMORY)
    page.locator("#search").press_sequentially("thing01", delay=170)
    expect(page.locator(".fact")).to_have_count(1)
    page.fill("#search", "thing02")
    expect(page.locator(".fact")).to_contain_text("thing02")
    page.press("#search", "Enter")
    page.locator("#search").press_sequentially(" likes")
    page.wait_for_url("**+likes")
    for earlier in ("thing02", "thing01", ""):
        page.go_back()
        expect(page.locator("#search")).to_have_value(earlier)


def test_back_returns_to_each_date(show):
    page = show(*MEMORY)
    dates, box = [], page.locator("#slider").bounding_box()
    for move in (
        lambda: page.fill("#date", "1990-01-01"),
        lambda: page.fill("#date", "1995-01-01"),
        lambda: page.mouse.click(box["x"] + box["width"] / 4, box["y"] + 5),
        lambda: page.mouse.click(box["x"] + box["width"] / 2, box["y"] + 5),
        lambda: page.press("#slider", "PageUp"),
    ):
        dates.append(page.input_value("#date"))
        move()
    assert len(set(dates)) == 5
    for earlier in reversed(dates):
        page.go_back()
        expect(page.locator("#date")).to_have_value(earlier)


def arrive(page, how):
    if how == "reload":
        page.reload()
    else:
        address = page.url
        page.goto("about:blank")
        page.goto(address)


@pytest.mark.parametrize("size", [{"width": 1280, "height": 720}, PHONE], ids=["desk", "phone"])
@pytest.mark.parametrize("how", ["reload", "link"])
def test_a_choice_under_show_more_returns(show, how, size):
    page = show(*MEMORY)
    page.set_viewport_size(size)
    for more, words in ((".entity .more", "thing50"), ("#timelines > .more", "Q29")):
        page.locator(more).dispatch_event("click")
        page.locator(".fact", has_text=words).click()
        arrive(page, how)
        expect(page.locator(".fact.picked")).to_contain_text(words)
        expect(page.locator(".fact.picked")).to_be_in_viewport()


@pytest.mark.parametrize("how", ["reload", "link"])
def test_the_chosen_one_of_a_claims_highlights_returns(show, how):
    twice = claim("Uma", "LIVES_IN", "Porto", text="In Porto.", fragment_id="a")
    twice.provenance.append(twice.provenance[0].model_copy(update={"fragment_id": "z"}))
    page = show(twice, extraction("In Porto.", "a"), *MEMORY, extraction("In Porto.", "z"))
    page.click("#sources .more")
    page.locator("mark", has_text="Porto").last.click()
    arrive(page, how)
    expect(page.locator("mark.picked")).to_have_count(2)
    expect(page.locator("mark.picked").last).to_be_in_viewport()


def test_on_a_phone_back_from_a_quote_returns_to_the_list(show):
    page = show(*MEMORY)
    page.set_viewport_size(PHONE)
    (row := page.locator(".fact", has_text="thing05")).click()
    page.click("blockquote a")
    expect(row).not_to_be_in_viewport()
    page.go_back()
    expect(row).to_be_in_viewport()
    page.go_forward()
    expect(page.locator("mark.picked")).to_be_in_viewport()


def test_on_a_phone_every_claim_is_whole_and_has_its_own_row(show):
    page = show(claim("Ines", "took", LONG, "2020-01-01", "2021-01-01"), claim("Ines", "LIKES", "tea"))
    page.set_viewport_size(PHONE)
    assert page.locator(".words").evaluate_all("all => all.every((one) => one.scrollHeight <= one.clientHeight + 1)")
    assert min(one.bounding_box()["width"] for one in page.locator(".words").all()) > 300
    expect(page.locator(".fact").last).to_have_css("border-top-width", "1px")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_focus_follows_each_choice_and_a_claim_is_two_keys_away(show):
    page = show(*MEMORY)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(first := page.locator(".fact").first).to_be_focused()
    for key, then in (("Enter", page.locator("#detail")), ("Escape", first)):
        page.keyboard.press(key)
        expect(then).to_be_focused()

    page.press(".entity .more", "Enter")
    expect(page.locator(".fact", has_text="thing12")).to_be_focused()
    page.locator(".entity h3 button", has_text="P3").press("Enter")
    expect(page.locator(".entity h3 button")).to_be_focused()
    page.press("#clear", "Enter")
    expect(page.locator("#timelines")).to_be_focused()


def test_the_graph_is_one_stop_and_the_arrows_move_through_it(show):
    page = show(*MEMORY)
    assert page.locator("#graph [tabindex='0']").count() == 1
    page.locator(".node").first.press("ArrowRight")
    expect(page.locator(".node").nth(1)).to_be_focused()
    page.locator(".node").first.press("ArrowLeft")
    page.keyboard.press("Enter")
    expect(page.locator("#detail")).to_be_focused()
