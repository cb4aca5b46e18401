import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which('chromium') or shutil.which('chromium-browser')
OFFLINE = ['--disable-background-networking', '--host-resolver-rules=MAP * ~NOTFOUND']


@pytest.fixture(scope='module')
def browser():
    if CHROMIUM is None:
        pytest.skip('needs chromium on the PATH')
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=OFFLINE, chromium_sandbox=os.geteuid() != 0
        )


@pytest.fixture
def open_page(browser):
    """No script may fail, and nothing but the page may be fetched."""
    page, errors, requests = browser.new_page(offline=True), [], []
    page.set_default_timeout(15_000)
    page.on('pageerror', lambda error: errors.append(error))
    page.on('request', lambda request: requests.append(request.url))

    def opened(path, width=1200):
        page.set_viewport_size(dict(width=width, height=800))
        page.goto(Path(path).absolute().as_uri())
        return page

    yield opened
    page.close()
    assert errors == []
    assert len([url for url in requests if not url.startswith(('data:', 'blob:'))]) == 1
