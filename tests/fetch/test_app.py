"""A bump, from a signed webhook to the posted review, through the real server."""

import pytest

from tests.fetch.widget import SETTINGS, WAYS, allowing, argo, dependency, flux
from tests.github.fake.repo import person
from tests.server.process import Server


@pytest.fixture
def server(hub, site, tmp_path):
    with Server(hub, tmp_path / "server", CHART_HOSTS=site.host) as server:
        yield server


def bump(hub, way, url, *sources):
    return hub.repo(way(url, "1.0.0") | allowing(url, *sources)).pull(way(url, "2.0.0"))


def test_each_kind_of_bump_gets_its_table(hub, server, site):
    for way in dependency, flux, argo:
        pull = bump(hub, way, site.stable)
        server.deliver(pull.event())
        rows = [line for line in pull.summary.split("\n") if line.startswith("| `")]
        assert [row.split(" | ")[0] for row in rows] == ["| `list` on `secrets`", "| `get` on `endpoints`"], (
            pull.summary
        )
        assert "Add" in rows[0]
        assert "Remove" in rows[1]
        assert [(comment["path"], comment["line"]) for comment in pull.inline] == [WAYS[way]]
        assert pull.check["output"]["title"] == "1 warning"
    assert [headers for _, headers in site.requests if "Authorization" in headers] == []

    site.requests.clear()
    server.deliver(pull.say("/rbac explain secrets"))
    assert "`shop-widget`" in pull.replies[0]
    assert site.requests == []


def test_the_server_asks_only_its_own_hosts(hub, server, site, other_site):
    pull = bump(hub, dependency, f"{other_site.url}/stable")
    server.deliver(pull.event())
    assert "`CHART_HOSTS` does not list" in pull.summary

    site.replies["/stable/index.yaml"] = 302, {"Location": f"{other_site.url}/stable/index.yaml"}, b""
    pull = bump(hub, flux, site.stable, other_site.url)
    server.deliver(pull.event())
    assert "`CHART_HOSTS` does not list" in pull.summary
    assert (pull.check["conclusion"], other_site.requests) == ("failure", [])


def test_a_failure_that_may_pass_is_retried_and_another_is_not(hub, server, site):
    failures = [(503, {}, b"")]
    site.replies["/stable/widget-2.0.0.tgz"] = lambda _: failures.pop() if failures else None
    pull = bump(hub, flux, site.stable)
    server.deliver(pull.event())
    assert (failures, pull.check["output"]["title"]) == ([], "1 warning")

    site.requests.clear()
    site.replies["/stable/widget-2.0.0.tgz"] = 404, {}, b""
    pull = bump(hub, flux, site.stable)
    server.deliver(pull.event())
    assert "status 404" in pull.summary
    assert site.paths.count("/stable/widget-2.0.0.tgz") == 1


def test_a_bump_is_accepted_until_its_values_grant_more(hub, server, site):
    settings = {SETTINGS: allowing(site.stable)[SETTINGS] + "accept: [sensitive-access]\n"}
    repo = hub.repo(flux(site.stable, "1.0.0") | settings)
    repo.roles["lead"] = "write"
    pull = repo.pull(flux(site.stable, "2.0.0"))
    server.deliver(pull.event())
    server.deliver(pull.say(f"/rbac accept sensitive-access {pull.head[:7]} It syncs certificates", person("lead")))
    assert pull.check["conclusion"] == "success"
    server.deliver(pull.push(flux(site.stable, "2.0.0", "  values: {exec: true}\n")))
    assert pull.check["output"]["title"] == "1 warning"
