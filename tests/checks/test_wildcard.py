from dataclasses import replace

import pytest

from bot.checks.wildcard import wildcard
from bot.model.needs import Need, Site
from bot.model.purpose import Purpose
from bot.model.usage import Usage, Verdict
from tests.risks.manifests import RBAC, RISK_CHECKS, audited, binding, findings, role, rule

WHY = "Backs up whatever the cluster holds."


@pytest.mark.parametrize(
    ("grant", "expected"),
    [
        (rule("*", "*", "*"), {"wildcard": "error", "impersonation": "error"}),
        (rule("*", "*", why=WHY), {"wildcard": "error", "impersonation": "error"}),
        (rule("*", "*", "apps"), {"wildcard": "warning"}),
        (rule("*", "*", "apps", why=WHY), {"wildcard": "note"}),
        (rule("*", "*", RBAC, why=WHY), {"wildcard": "error"}),
        (rule("get,list,watch", "*", "*"), {"wildcard": "warning"}),
        (rule("create", "*"), {"wildcard": "error"}),
        (rule("*,get", "secrets,pods,pods/exec"), {"wildcard": "warning"}),
        (rule("*", "serviceaccounts"), {"wildcard": "warning", "impersonation": "error"}),
    ],
)
def test_a_wildcard_is_one_finding_with_impersonation_beside_it(grant, expected):
    found = findings(RISK_CHECKS, role(grant) + binding())
    assert sorted((finding.check, finding.severity) for finding in found) == sorted(expected.items())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (role(rule("*", "*")), "can do anything across the cluster. That equals cluster-admin."),
        (role(rule("*", "*")) + binding(within="apps"), "can do anything in namespace `apps`. That equals binding"),
        (role(rule("list", "*")), "read Secrets"),
    ],
)
def test_the_message_says_what_hides_in_it(text, words):
    (finding,) = findings("wildcard", text)
    assert words in finding.message


def test_the_verbs_that_the_source_needs_are_listed():
    comparison = audited(role(rule("*", "configmaps")))
    (permission,) = comparison.head.permissions
    site = Site("src/controller.rs", 41, "api.patch(name)")
    needs = tuple(Need("", "configmaps", verb, site, Purpose.SERVER_SIDE_APPLY) for verb in ("patch", "create"))
    (with_source,) = wildcard(replace(comparison, usage=Usage({permission: Verdict("used", needs=needs)})))
    (without,) = wildcard(comparison)
    assert "The source needs `create` and `patch` on `configmaps` (`controller.rs:41`)." in with_source.detail
    assert with_source.sites == (site,)
    assert "source" not in without.detail
