import pytest
from playwright.sync_api import expect

from tests.conftest import require
from tests.dashboard.browser import chromium, find_chromium

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    # Not for the session: Playwright holds an event loop, which other modules' tests would meet.
    require(find_chromium(), "Chromium")
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser):
    """Opens a page, which must stay under `root`, and break neither a script nor the policy."""
    contexts, faults = [], []

    def open_page(root, path="", key=None, **options):
        contexts.append(browser.new_context(locale="en-US", **options))
        page = contexts[-1].new_page()

        def keep_inside(route):
            if route.request.url.startswith(f"{root}/"):
                return route.continue_()
            faults.append(f"left the server for {route.request.url}")
            return route.abort()

        def note(message):
            # Chromium also logs every refused call, which some tests ask for.
            if message.type == "error" and "Failed to load resource" not in message.text:
                faults.append(message.text)

        page.route("**/*", keep_inside)
        page.on("console", note)
        page.on("pageerror", faults.append)
        page.goto(f"{root}/{path}")
        if key:
            page.get_by_label("Key", exact=True).fill(key)
            page.keyboard.press("Enter")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
