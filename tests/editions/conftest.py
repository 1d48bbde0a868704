import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from built import SITE, serving


@pytest.fixture(scope="module")
def site():
    with serving(SITE) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    names = os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, "install Chromium, or give its path in CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
