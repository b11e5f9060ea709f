from dataclasses import replace

import pytest

from bot.checks.impersonation import impersonation
from bot.model.needs import Impersonation, Site
from bot.model.rbac import Ref
from bot.model.usage import Usage
from tests.risks.manifests import audited, binding, findings, role, rule, severities, when

CHECK = "impersonation"
USERS = rule("impersonate", "users")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (role(rule("*", "*")), ["error"]),
        (role(rule("*", "*", "apps")), []),
        (role(rule("*", "serviceaccounts")), ["error"]),
        (role(rule("*", "serviceaccounts", names="web")), ["warning"]),
        (role(rule("impersonate", "*", "*")), ["error"]),
        (role(rule("get,list", "*", "*")), []),
        (role(rule("*", "*"), kind="Role"), ["error"]),
        (role(USERS, kind="Role"), []),
        (role(when("off", USERS)), ["error"]),
        (role(rule("impersonate", "users", why="Applies each tenant's objects as that tenant.")), ["error"]),
        (role(rule("impersonate", "users", names="jo", why="Applies objects as the deployer.")), ["warning"]),
        (role(rule("impersonate", "users", names="jo,cluster-admin")), ["error"]),
        (role(rule("impersonate", "groups", names="ops")) + binding("cluster-admin", "ops", kind="Group"), ["error"]),
        (role(rule("impersonate", "users", names="ops")) + binding("cluster-admin", "ops", kind="Group"), ["warning"]),
    ],
)
def test_severity(text, expected):
    assert severities(CHECK, text) == expected


@pytest.mark.parametrize(
    ("grant", "phrases"),
    [
        (USERS, ["act as any user", "equals binding it", "audit log keeps both", "aggregated role", "resourceNames"]),
        (
            rule("impersonate", "users", names="cluster-admin"),
            ["the user `cluster-admin`", "no power", "makes it real"],
        ),
        (rule("impersonate", "groups", names="system:masters"), ["together with a user or an account", "full admin"]),
        (rule("impersonate", "serviceaccounts", names="web"), ["the ServiceAccount `web`", "named identities"]),
    ],
)
def test_the_message_says_who_why_and_what_is_narrower(grant, phrases):
    (finding,) = findings(CHECK, role(grant) + binding())
    assert [phrase for phrase in phrases if phrase not in finding.message] == []


def test_the_call_site_and_its_identity_are_cited():
    site = Site("internal/apply.go", 88, "config.Impersonate = tenant")
    usage = Usage(impersonations={Ref("ClusterRole", "op"): (Impersonation(site, "tenant.Name"),)})
    (finding,) = impersonation(replace(audited(role(USERS)), usage=usage))
    assert "The source impersonates `tenant.Name` in `apply.go:88`." in finding.detail
    assert finding.sites == (site,)


def test_a_named_identity_is_as_strong_as_its_roles():
    text = role(rule("impersonate", "serviceaccounts", names="web")) + binding()
    assert "That gives it ClusterRole `view`." in findings(CHECK, text + binding("view", to="web"))[0].detail
    assert "whatever the cluster binds" in findings(CHECK, text)[0].detail


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        (role(rule("*", "*")), role(rule("*", "*"), USERS), ["error"]),
        (role(rule("*", "*")), role(USERS, rule("get", "pods")), ["error"]),
        (role(USERS), role(USERS, rule("get", "pods")), []),
        (role(USERS), role(rule("impersonate", "users", names="jo")), []),
    ],
)
def test_spelling_it_out_is_reported_even_where_a_wildcard_held_it(base, head, expected):
    assert severities(CHECK, head + binding(), base + binding()) == expected


def test_under_a_role_binding_the_title_says_that_it_is_not_in_force():
    (finding,) = findings(CHECK, role(USERS) + binding(within="apps"))
    assert finding.title == "`impersonate` on `users` could act as any user, if it were bound across the cluster"


@pytest.mark.parametrize(("bound", "severity"), [("cluster-admin", "error"), ("view", "warning")])
def test_an_account_named_as_a_user_is_judged_by_its_intent(bound, severity):
    text = role(rule("impersonate", "users", names="system:serviceaccount:default:job")) + binding(bound, "job")
    (finding,) = findings(CHECK, text + binding())
    assert finding.severity == severity
    assert "as written this has no effect" in finding.detail
