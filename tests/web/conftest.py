"""One Chromium for all the tests of pages."""

import shutil

import pytest

from tools.benchmark.page import QUIET_CHROMIUM


@pytest.fixture(scope="package")
def browser():
    """Not for the session: while Playwright runs, no other test could start an event loop."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET_CHROMIUM)


@pytest.fixture(scope="package")
def context(browser):
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    return browser.new_context(viewport={"width": 1280, "height": 900})


@pytest.fixture
def page(context):
    """A tab. The test fails if a script does, or if the page breaks its own security policy."""
    tab, faults = context.new_page(), []
    tab.on("pageerror", lambda error: faults.append(error.stack))
    tab.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    yield tab
    tab.close()
    assert not faults
