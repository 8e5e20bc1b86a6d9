"""A service that needs keys, and a browser in which a test visits it under any role."""

import shutil
from contextlib import ExitStack

import pytest

from tests.support.browser import Visitor
from tests.support.servers import require
from tests.support.service import customers, ok, serving

# Chromium would otherwise call its makers' services in the background.
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Like `service`, with `keys` by role. Each key is named after its role."""
    home = tmp_path_factory.mktemp("site") / "home"
    with serving(home, api_key="a-key-that-is-long-enough") as running:
        running.keys = {
            role: ok(running.http.post("/v1/keys", json={"name": role, "role": role}), 201)["key"]
            for role in ("predict", "train", "admin")
        }
        yield running


@pytest.fixture(scope="session")
def site_customers(site):
    return site.upload(customers())


@pytest.fixture(scope="session")
def site_churn(site, site_customers):
    """The name of a forest that reads `age`, `visits` and `plan`. Leave its aliases alone."""
    return site.train(site_customers, "churn", exclude=["spend"])["model"]


@pytest.fixture(scope="module")
def playwright():
    """It keeps an event loop running in this thread, so it must not outlive a module."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="module")
def browser(playwright):
    path = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    return playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def visit(browser, site):
    """`visit("jobs", role="train")` gives a `Visitor` there. An error that it meets fails the test.

    Other keywords are Playwright's, for a context. With `clock`, `page.clock` can skip time.
    """
    visitors = []
    with ExitStack() as contexts:

        def open_page(route="", role="admin", *, service=site, clock=False, **options):
            context = contexts.enter_context(browser.new_context(**options))
            if clock:
                context.clock.install()
            visitors.append(Visitor(context.new_page(), service.url, site.keys.get(role)))
            visitors[-1].open(route)
            return visitors[-1]

        yield open_page
    assert [error for visitor in visitors for error in visitor.errors] == []
