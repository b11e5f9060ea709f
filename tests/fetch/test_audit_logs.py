"""An audit log speaks for another project's chart as it does for the repository's own."""

import os
import threading

import pytest

from tests.evidence.auditlog.logs import event, lines, refused
from tests.fetch.widget import WAYS, allowing, dependency

ACCOUNT = "team:shop-widget"
AS_INSTALLED = ("--release", "shop", "--namespace", "team")
READS_PODS = event("get", "pods", account=ACCOUNT, namespace="team", name="a")
READS_ENDPOINTS = event("get", "endpoints", account=ACCOUNT, namespace="team", name="a")


@pytest.fixture
def logged(tmp_path):
    def logged(*events):
        (tmp_path / "audit.log").write_text(lines(events))
        return "--audit-log", tmp_path / "audit.log"

    return logged


def missing(report):
    return [finding for finding in report["findings"] if finding["check"] == "missing-permission"]


def used(report):
    return {held["resource"] for held in report["permissions"] if held["usage"] == "used"}


@pytest.mark.parametrize("way", WAYS)
def test_a_bump_that_drops_what_the_log_shows_is_an_error_on_the_version(command, site, logged, way):
    sides = [way(site.stable, version) | allowing(site.stable) for version in ("1.0.0", "2.0.0")]
    assert not missing(command("review", *sides, *logged(READS_PODS), *AS_INSTALLED))
    [finding] = missing(command("review", *sides, *logged(READS_ENDPOINTS), *AS_INSTALLED))
    assert (finding["severity"], finding["path"], finding["line"]) == ("error", *WAYS[way])
    assert finding["message"].startswith("The test run still needs `get` on `endpoints`.")


@pytest.mark.parametrize("way", WAYS)
def test_an_audit_has_what_was_seen_and_what_was_refused(command, site, logged, way):
    log = logged(READS_PODS, refused("list", "services", account=ACCOUNT))
    report = command("audit", "--repo", way(site.stable, "2.0.0") | allowing(site.stable), *log, *AS_INSTALLED)
    assert used(report) == {"pods"}
    [finding] = missing(report)
    assert "through the chart's values, or in a role of your own" in finding["message"]


def test_the_options_that_would_match_are_found_in_a_dependency(command, site, logged):
    files = dependency(site.stable, "2.0.0") | allowing(site.stable)
    assert "`--release shop --namespace team`" in command(
        "audit", "--repo", files, *logged(READS_PODS), form="markdown"
    )


def test_packages_take_a_log(command, packages, logged):
    old, new = packages / "widget-1.0.0.tgz", packages / "widget-2.0.0.tgz"
    assert used(command("audit", new, *logged(READS_PODS), *AS_INSTALLED)) == {"pods"}
    assert len(missing(command("review", old, new, *logged(READS_ENDPOINTS), *AS_INSTALLED))) == 1


def test_a_log_from_a_pipe_is_read_once(command, site, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_text, args=(lines([READS_PODS]),), daemon=True).start()
    files = dependency(site.stable, "2.0.0") | allowing(site.stable)
    assert used(command("audit", "--repo", files, "--audit-log", pipe, *AS_INSTALLED)) == {"pods"}


def test_an_audit_with_a_log_does_not_ask_for_one(command, packages, logged):
    said = command("audit", packages / "widget-2.0.0.tgz", *logged(READS_PODS), *AS_INSTALLED, form="markdown")
    assert "the audit log does not show them" in said
    assert "--audit-log" not in said
