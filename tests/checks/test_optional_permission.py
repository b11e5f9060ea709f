"""A request with no grant is reported by when it is sent."""

import pytest

from bot.checks.registry import run_checks
from bot.evidence.source import Codebase
from bot.model.comparison import Comparison
from bot.model.needs import Need, Program, Site
from bot.model.purpose import Purpose
from bot.model.sending import Sending, When
from bot.usage.judge import judge
from tests.charts import audited, rule
from tests.evidence.operators import operator

SITE = Site("main.go", 1, "")
READ = Need("", "pods", "get", SITE, Purpose.RAW_REQUEST)


def found(when, before=None, auditing=False, rules=""):
    install = audited(operator(rule("pods", "get") + rules, ""), evidence=True).installs[0].head

    def usage(when):
        lists = Need("", "nodes", "list", SITE, Purpose.RAW_REQUEST, sending=Sending(when, "on Sundays"))
        needs = (READ,) if when is None else (READ, lists)
        return judge(install, Codebase((Program(("widget-operator",), "Go", SITE, needs),)))

    comparison = Comparison(install, install, auditing, usage=usage(when), base_usage=usage(before))
    return [(each.check, each.severity) for each in run_checks(comparison) if each.check.endswith("-permission")]


ERROR, WARNING = ("missing-permission", "error"), ("missing-permission", "warning")
NOTE = ("optional-permission", "note")


@pytest.mark.parametrize(
    ("when", "in_review", "in_audit"),
    [
        (When.ALWAYS, ERROR, ERROR),
        (When.SOME_RESOURCES, WARNING, WARNING),
        (When.TARGET_PLATFORM, WARNING, WARNING),
        (When.OTHER_VALUES, WARNING, WARNING),
        (When.UNTRACED, WARNING, NOTE),
        (When.SOME_CLUSTERS, NOTE, NOTE),
        (When.NOT_PASSED, NOTE, NOTE),
    ],
)
def test_the_finding_for_each_answer(when, in_review, in_audit):
    assert found(when) == [in_review]
    assert found(when, auditing=True) == [in_audit]
    assert found(when, rules=rule("nodes", "list")) == []


def test_an_old_gap_is_new_once_its_request_is_surer_to_be_sent():
    assert found(When.ALWAYS, before=When.NOT_PASSED) == [ERROR]
    assert found(When.NOT_PASSED, before=When.NOT_PASSED) == []
    assert found(When.NOT_PASSED, before=When.ALWAYS) == []
