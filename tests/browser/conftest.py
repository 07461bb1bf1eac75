"""The lab's fixtures, and a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.integration.cleanup.conftest import tenants  # noqa: F401
from tests.integration.conftest import *  # noqa: F403


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "the browser tests need chromium on PATH: apt-get install chromium"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_page(viewport={"width": 1280, "height": 900})
        browser.close()
