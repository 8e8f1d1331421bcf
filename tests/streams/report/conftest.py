"""A real browser: the system's Chromium or Chrome, or else one from `playwright install chromium`."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from factmill.streams.report import write_report
from tests.support.memory import known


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
    page.on("request", lambda request: request.url.startswith(tmp_path.as_uri()) or trouble.append(request.url))
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: trouble.append(message.text))

    def opened(*items, flags="", **options):
        write_report(known(*items, **options), path, flags)
        page.goto(path.as_uri())
        return page

    opened.trouble = trouble
    yield opened
    page.close()
    assert trouble == []
