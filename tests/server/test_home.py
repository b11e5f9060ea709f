"""The set-up and status pages in headless Chromium. `SCREENSHOTS=DIR` keeps a picture of each page."""

import json
import os
import re
import stat

import pytest
from playwright.sync_api import sync_playwright

from tests import oracles
from tests.github.chart import CHART, UNDOCUMENTED, assert_one_review
from tests.github.fake.hub import fetch
from tests.server.process import Server, until


@pytest.fixture
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=oracles.program("chromium"), args=["--disable-quic"])


@pytest.fixture
def server(hub, tmp_path):
    with Server(hub, tmp_path / "server", app=False) as server:
        yield server


def setup_link(server):
    return until(lambda: re.search(r"http\S+\?key=\S+", server.log))[0]


def heading(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)
    return page.inner_text("h1")


def test_from_no_app_to_the_first_review(hub, server, browser):
    owner, stranger = browser.new_page(), browser.new_page()
    owner.goto(setup_link(server))
    stranger.goto(setup_link(server))
    assert heading(stranger, "welcome") == "No GitHub App is configured"
    assert "GITHUB_WEBHOOK_SECRET" in stranger.content()
    assert heading(owner, "setup") == "Create the GitHub App"

    owner.get_by_label("Public address").fill(server.url + "/")
    owner.get_by_label("Organization").fill('"><b>team')
    owner.get_by_role("button").click()
    assert "organization's name" in owner.get_by_role("alert").inner_text()
    assert owner.get_by_label("Organization").input_value() == '"><b>team'
    owner.get_by_label("Organization").fill("team")
    owner.get_by_role("button").click()
    assert heading(owner, "confirm") == "The App will ask for this"
    owner.get_by_role("button").click()
    owner.wait_for_url("**/installations/new")

    ((organization, manifest),) = hub.created_apps
    assert (organization, manifest["hook_attributes"]["url"], manifest["public"]) == ("team", hub.webhook, False)
    saved = server.folder / ".rbac-bot/app.json"
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert json.loads(saved.read_text())["GITHUB_WEBHOOK_SECRET"] == hub.secret

    for _ in range(2):  # before and after a restart
        pull = hub.repo(CHART).pull(UNDOCUMENTED)
        pull.repo.permissions = manifest["default_permissions"]
        server.deliver(pull.event())
        assert_one_review(pull)
        owner.goto(setup_link(server))
        assert heading(owner, "status") == "Running"
        assert owner.request.post(f"{server.url}/setup").status == 403
        server.kill()
        server.start()
    assert manifest["default_permissions"]["contents"] == "read"
    assert hub.secret not in server.log


def test_only_the_browser_that_followed_the_link_can_finish(hub, server, browser):
    owner = browser.new_page(viewport={"width": 360, "height": 700}, color_scheme="dark")
    assert "No GitHub App" in server.get("/?key=%C3%A9")[1]
    owner.goto(setup_link(server))
    state = owner.input_value("[name=state]")
    hub.manifests["code"] = {}
    assert fetch(f"{server.url}/setup", f"state={state}&address={server.url}".encode())[0] == 403
    assert server.get(f"/setup/done?code=code&state={state}")[0] == 403
    assert owner.request.get(f"{server.url}/setup/done?code=code&state=wrong").status == 403
    assert owner.request.get(f"{server.url}/setup/done?code=spent&state={state}").status == 502
    assert not (server.folder / ".rbac-bot/app.json").exists()

    owner.get_by_label("Public address").fill(server.url)
    owner.get_by_role("checkbox").check()
    owner.get_by_role("button").click()
    assert heading(owner, "confirm-phone") == "The App will ask for this"
    assert json.loads(owner.input_value("[name=manifest]"))["default_permissions"]["contents"] == "write"
    assert owner.evaluate("document.documentElement.scrollWidth") <= 360
