"""What code scanning asks of a SARIF file."""

import pytest

from bot.checks.registry import CHECKS
from bot.report import sarif
from tests.charts import audited, chart, role, rule

SETTINGS = "exceptions:\n  - {check: undocumented-rule, role: op, resource: nodes, reason: Reviewed before.}\n"


def run(rules, **files):
    return sarif.report(audited(chart(role(rules)) | files))["runs"][0]


def test_an_accepted_finding_is_left_out():
    rules = rule("pods", "get") + rule("nodes", "get")
    assert len(run(rules)["results"]) == 2
    (result,) = run(rules, **{".github/rbac-bot.yml": SETTINGS})["results"]
    assert ("`pods`" in result["message"]["text"], "suppressions" in result) == (True, False)


def test_each_rule_has_the_texts_that_are_required():
    (described,) = run(rule("pods", "get"))["tool"]["driver"]["rules"]
    for key in "shortDescription", "fullDescription", "help":
        assert "A rule does not say why it is there." in described[key]["text"]


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.name)
def test_each_check_describes_itself_in_one_sentence(check):
    assert (check.description.endswith("."), check.description.startswith(f"`{check.name}`")) == (True, False)


def test_a_fingerprint_is_a_findings_own_and_survives_a_move():
    def fingerprints(rules):
        return [result["partialFingerprints"]["primaryLocationLineHash"] for result in run(rules)["results"]]

    pods, nodes = rule("pods", "get"), rule("nodes", "get")
    first, second = fingerprints(pods + nodes)
    assert first != second
    assert fingerprints(nodes + "\n\n" + pods) == [second, first]
