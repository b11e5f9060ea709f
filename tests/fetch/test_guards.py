"""What is asked, of whom, and what happens when a source misbehaves. Every server is the test's own, on loopback."""

import gzip
import hashlib
import json
import threading
import tracemalloc

import pytest
from yarl import URL

from bot.base import limits
from bot.fetch.failure import Failure
from bot.fetch.guard import Guard, parse_hosts
from bot.fetch.index import read_index
from tests.fetch.widget import allowing, dependency

ARCHIVE = "/stable/widget-1.0.0.tgz"
INDEX = "/stable/index.yaml"


@pytest.fixture
def audit(command):
    """Returns why the chart was not read, or None if it was."""

    def audit(url, *sources, version="1.0.0"):
        report = command("audit", "--repo", dependency(url, version) | allowing(*(sources or [url])))
        assert bool(report["unread"]) != bool(report["permissions"])
        return report["unread"][0]["reason"] if report["unread"] else None

    return audit


def edit_index(site, old, new):
    index = site.folder / "stable/index.yaml"
    assert old in index.read_text()
    index.write_text(index.read_text().replace(old, new))


def redirect(url):
    return 302, {"Location": url}, b""


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://charts.example/team", True),
        ("https://CHARTS.example:443/team/a/index.yaml?x=1", True),
        ("https://charts.example/team-b/index.yaml", False),
        ("https://charts.example/team/../b", False),
        ("https://charts.example/team/%2e%2e/b", False),
        ("https://charts.example/team/..%2fb", False),
        ("https://charts.example/team/..;/b", False),
        ("https://charts.example.net/team", False),
        ("https://charts.example@other.example/team", False),
        ("https://user@charts.example/team", False),
        ("https://charts.example:8443/team", False),
        ("http://charts.example/team", False),
        ("file:///team", False),
        ("https://registry.example/v2/team/a/tags/list", True),
        ("https://registry.example/v2/teams/a/tags/list", False),
        ("http://registry.example/v2/team/a/tags/list", False),
    ],
)
@pytest.mark.parametrize("encoded", [False, True])
def test_addresses_are_compared_in_parts(url, allowed, encoded):
    """This only asks the guard. Nothing is sent."""
    guard = Guard(["https://charts.example/team/", "oci://registry.example/team"])
    try:
        guard.check(URL(url, encoded=encoded))
    except Failure:
        assert not allowed
    else:
        assert allowed


def test_the_servers_hosts():
    guard = Guard(None, parse_hosts("A.example, b.example:8443"))
    for url in "https://a.example:1", "https://b.example:8443":
        guard.check(URL(url))
    for url in "https://b.example", "https://x.a.example":
        with pytest.raises(Failure, match="CHART_HOSTS"):
            guard.check(URL(url))
    with pytest.raises(ValueError):
        parse_hosts("https://a.example")


def test_a_source_beside_the_listed_one_is_not_asked(audit, site):
    assert "chart-sources" in audit(site.stable, f"{site.url}/stab")
    assert site.requests == []


@pytest.mark.parametrize("by", ["index", "redirect"])
def test_a_link_to_another_source_needs_its_own_entry(audit, site, other_site, by):
    if by == "index":
        edit_index(site, "- widget-1.0.0.tgz", f"- {other_site.url}{ARCHIVE}?signature=a%2Fb")
    else:
        site.replies[ARCHIVE] = redirect(f"{other_site.url}{ARCHIVE}?signature=a%2Fb")
    reason = audit(site.stable)
    assert f"`- {other_site.url}/stable`" in reason
    assert "signature" not in reason
    assert other_site.requests == []
    assert audit(site.stable, site.stable, other_site.url) is None
    assert other_site.paths == [f"{ARCHIVE}?signature=a%2Fb"]


@pytest.mark.parametrize("target", ["/private/a.tgz", "../private/a.tgz", "%2e%2e/private/a.tgz", "http://[bad"])
def test_a_redirect_cannot_leave_the_path(audit, site, target):
    site.replies[ARCHIVE] = redirect(target)
    assert audit(site.stable)
    assert site.paths == [INDEX, ARCHIVE]


def test_no_credential_is_sent(audit, site, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login user password swordfish\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("GITHUB_TOKEN", "swordfish")
    site.replies[INDEX] = 200, {"Set-Cookie": "a=b"}, (site.folder / INDEX[1:]).read_bytes()
    assert audit(site.stable) is None
    assert [{"Authorization", "Cookie"} & set(headers) for _, headers in site.requests] == [set(), set()]


def test_an_address_with_a_login_is_neither_asked_nor_shown(command, site):
    report = command("audit", "--repo", dependency(f"http://user:swordfish@{site.host}/stable", "1.0.0"), "--fetch")
    assert "no credential" in report["unread"][0]["reason"]
    assert "swordfish" not in json.dumps(report)
    assert site.requests == []


@pytest.mark.parametrize(
    ("path", "reply", "cause"),
    [
        (INDEX, (404, {}, b""), "status 404"),
        (INDEX, (401, {"WWW-Authenticate": "Basic"}, b""), "asks for a login"),
        (INDEX, (200, {}, b"<html>Sign in</html>"), "no chart index"),
        (INDEX, (200, {}, b"entries: {widget: [{"), "not valid YAML"),
        (INDEX, (200, {}, b"entries: {other: []}"), "does not list it"),
        (INDEX, (200, {}, b"entries: {widget: [{version: 1.0.0, urls: [a.tgz]}]}"), "no digest"),
        (INDEX, redirect(INDEX), "redirects more often"),
        (ARCHIVE, (200, {}, b"something else"), "does not match the index's digest"),
        (ARCHIVE, (200, {"Content-Length": str(2**40)}, b""), "larger than the limit of 8 MiB"),
        (ARCHIVE, lambda _: (200, {}, bytes(9 * 2**20)), "larger than the limit of 8 MiB"),
        (ARCHIVE, (200, {"Content-Length": "100"}, b"cut short"), "connection"),
    ],
)
def test_what_goes_wrong_is_unread_with_its_cause(audit, site, path, reply, cause):
    site.replies[path] = reply
    assert cause in audit(site.stable)


@pytest.mark.parametrize("limit", ["FETCH_REQUEST_SECONDS", "FETCH_SECONDS"])
def test_a_source_that_does_not_answer(audit, site, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 0.05)
    done = threading.Event()
    site.replies[INDEX] = lambda _: done.wait(60) and None
    reason = audit(site.stable)
    done.set()
    assert "timed out" in reason or "took longer" in reason


def test_an_index_counts_as_it_is_unpacked(audit, site, monkeypatch):
    monkeypatch.setattr(limits, "FETCH_INDEX_BYTES", 2**20)
    index = (site.folder / INDEX[1:]).read_bytes()
    site.replies[INDEX] = 200, {"Content-Encoding": "gzip"}, gzip.compress(index + b"#" * 2**21)
    assert "larger than the limit" in audit(site.stable)
    site.replies[INDEX] = 200, {"Content-Encoding": "gzip"}, gzip.compress(index)
    assert audit(site.stable) is None


def test_the_number_of_charts_is_limited(command, site, monkeypatch):
    monkeypatch.setattr(limits, "FETCH_CHARTS", 1)
    files = dependency(site.stable, "1.0.0")
    files["app/Chart.yaml"] += f"  - {{name: common, version: 1.0.0, repository: '{site.stable}'}}\n"
    report = command("audit", "--repo", files, "--fetch")
    assert report["permissions"]
    assert ["limit of 1 charts" in entry["reason"] for entry in report["unread"]] == [True]


def test_an_index_is_not_held_in_memory(tmp_path):
    entry = "  - {version: 1.0.0, digest: abc, urls: [a.tgz], description: %s}\n" % ("word " * 100)
    (tmp_path / "index.yaml").write_text(f"entries:\n  other:\n{entry * 10_000}  widget:\n{entry}")
    tracemalloc.start()
    with (tmp_path / "index.yaml").open("rb") as file:
        assert read_index(file, ["widget"]) == {"widget": [("1.0.0", "abc", "a.tgz")]}
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**20


def test_a_warm_run_needs_no_network(audit, site):
    assert audit(site.stable) is audit(site.stable, version="^2") is None
    site.requests.clear()
    assert audit(site.stable) is None
    assert site.requests == []
    site.stop()
    assert audit(site.stable, version="^2") is None
    assert "chart-sources" in audit(site.stable, f"{site.url}/other")


def test_a_damaged_cache_is_filled_again(audit, site, tmp_path):
    assert audit(site.stable) is None
    kept = list((tmp_path / "cache/rbac-bot/charts").iterdir())
    assert kept
    for file in kept:
        file.write_bytes(file.read_bytes()[:-1] if file.stat().st_size > 200 else file.read_bytes())
    assert audit(site.stable) is None
    assert site.paths.count(ARCHIVE) == 2


def test_an_index_may_point_into_a_registry(audit, site, registry):
    edit_index(site, "- widget-1.0.0.tgz", f"- {registry.url}/widget:1.0.0")
    assert "not allowed" in audit(site.stable)
    assert audit(site.stable, site.stable, registry.url) is None


@pytest.fixture
def gated(site):
    """A registry that wants a token, as the public ones do, and lists its tags on two pages."""
    archive = (site.folder / ARCHIVE[1:]).read_bytes()
    digest = f"sha256:{hashlib.sha256(archive).hexdigest()}"
    layer = {"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "digest": digest}
    site.realm, site.oci, site.blob = (
        f"{site.url}/token",
        f"oci://{site.host}/charts",
        f"/v2/charts/widget/blobs/{digest}",
    )

    def with_token(reply):
        def answer(request):
            if request.headers["Authorization"] != "Bearer anonymous":
                return 401, {"WWW-Authenticate": f'Bearer realm="{site.realm}",service="registry"'}, b""
            return reply(request) if callable(reply) else reply

        return answer

    def tags(request):
        if "last" in request.path:
            return 200, {}, b'{"tags": ["1.0.0", "latest"]}'
        return 200, {"Link": '</v2/charts/widget/tags/list?last=0.9.0>; rel="next"'}, b'{"tags": ["0.9.0"]}'

    site.with_token = with_token
    site.replies |= {
        "/token": (200, {}, b'{"access_token": "anonymous"}'),
        "/v2/charts/widget/tags/list": with_token(tags),
        "/v2/charts/widget/manifests/1.0.0": with_token((200, {}, json.dumps({"layers": [layer]}).encode())),
        site.blob: with_token((200, {}, archive)),
    }
    return site


def test_an_anonymous_token(audit, gated):
    assert audit(gated.oci, version="<2") is None
    (asked,) = [URL(path).query for path in gated.paths if path.startswith("/token")]
    assert dict(asked) == {"service": "registry", "scope": "repository:charts/widget:pull"}


def test_a_realm_elsewhere_needs_its_own_entry(audit, gated, other_site):
    gated.realm, other_site.replies = f"{other_site.url}/token", gated.replies
    assert "not allowed" in audit(gated.oci)
    assert other_site.requests == []
    assert audit(gated.oci, gated.oci, other_site.url) is None


def test_the_token_does_not_follow_a_redirect(audit, gated, other_site):
    gated.replies[gated.blob] = gated.with_token(redirect(other_site.url + ARCHIVE))
    assert audit(gated.oci, gated.oci, other_site.url) is None
    assert ["Authorization" in headers for _, headers in other_site.requests] == [False]


def test_a_private_chart(audit, gated):
    gated.replies["/token"] = 200, {}, b'{"token": "useless"}'
    assert "asks for a login" in audit(gated.oci)


def test_a_registrys_digests_are_verified(audit, gated):
    gated.replies[gated.blob] = 200, {}, b"something else"
    assert "does not match the manifest's digest" in audit(gated.oci)
    gated.replies["/v2/charts/widget/manifests/1.0.0"] = 200, {"Docker-Content-Digest": f"sha256:{'0' * 64}"}, b"{}"
    assert "manifest" in audit(gated.oci)
