"""Headless Chromium from the PATH."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_QUIET)
        yield browser
        browser.close()
