import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

WIDTHS = (390, 768, 1000, 1400)
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOODBAG_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)("There is no chromium on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="session")
def clipped():
    """clipped(page) lists the texts that are cut off or out of sight, from a phone's width to a desktop's."""
    script = Path(__file__).with_name("clipped.js").read_text()

    def at_each_width(page, widths=WIDTHS):
        size, found = page.viewport_size, []
        for width in widths:
            page.set_viewport_size(size | {"width": width})
            found += [f"{width} px: {fault}" for fault in page.evaluate(script)]
        page.set_viewport_size(size)
        return found

    return at_each_width
