"""Which account a request is charged to, when one binary plays several parts."""

import pytest

from bot.evidence.source import Codebase
from bot.model.needs import Need, Program, Site
from bot.model.purpose import Purpose
from bot.usage.judge import judge
from tests.charts import audited, rule
from tests.evidence.operators import operator

SITE = Site("main.go", 1, "")


def need(verb, resource, *gates, optional=False):
    return Need("", resource, verb, SITE, Purpose.RAW_REQUEST, optional=optional, gates=frozenset(gates))


WEBHOOK = (need("get", "secrets", "webhook"), need("update", "secrets", "webhook"))


@pytest.mark.parametrize(
    ("rules", "needs", "missing"),
    [
        ("", WEBHOOK, []),
        (rule("secrets", "get"), WEBHOOK, ["update secrets"]),
        (rule("secrets", "get"), (*WEBHOOK, need("get", "secrets", optional=True)), []),
        (rule("secrets", "get"), (need("get", "secrets", "a"), need("list", "nodes", "a", "b")), ["list nodes"]),
    ],
    ids=["switch is off", "switch is on", "grant has another use", "shared by two subcommands"],
)
def test_a_gated_request_counts_where_the_account_looks_made_for_it(rules, needs, missing):
    install = audited(operator(rule("pods", "get") + rules, ""), evidence=True).installs[0].head
    program = Program(("widget-operator",), "Go", SITE, (need("get", "pods"), *needs))
    assert [f"{gap.grant.verb} {gap.grant.resource}" for gap in judge(install, Codebase((program,))).missing] == missing
