"""A service that needs keys, and a browser in which a test visits it under any role."""

import shutil

import pytest

from tests.support.browser import DESKTOP, Visitor
from tests.support.servers import require
from tests.support.service import customers, ok, serving

# Chromium would otherwise call its makers' services in the background.
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    """Like `service`, with `keys` by role. Each key is named after its role."""
    home = tmp_path_factory.mktemp("site") / "home"
    with serving(home, api_key="a-key-that-is-long-enough") as running:
        running.keys = {
            role: ok(running.http.post("/v1/keys", json={"name": role, "role": role}), 201)["key"]
            for role in ("predict", "train", "admin")
        }
        yield running


@pytest.fixture(scope="package")
def site_customers(site):
    return site.upload(customers())


@pytest.fixture(scope="package")
def site_churn(site, site_customers):
    """The name of a forest that reads `age`, `visits` and `plan`. Leave its aliases alone."""
    return site.train(site_customers, "churn", exclude=["spend"])["model"]


@pytest.fixture(scope="package")
def tab():
    """One for all tests: a new tab costs more processor time than most of them do.

    Playwright keeps an event loop running in this thread, so it must not outlive this package.
    """
    from playwright.sync_api import sync_playwright

    path = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path, args=[*OFFLINE, "--disable-gpu"])
        yield Visitor(browser.new_page())


@pytest.fixture
def visit(tab, site):
    """`visit("jobs", role="train")` loads the dashboard afresh. An error there fails the test."""

    def load(route="", role="admin", *, service=site, viewport=DESKTOP):
        tab.page.set_viewport_size(viewport)
        tab.load(service.url, route, site.keys.get(role))
        return tab

    yield load
    assert tab.leave() == []
