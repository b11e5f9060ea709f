"""A new binding hands out its role's risks, though the role is in another install."""

import pytest

from bot.report import markdown
from tests.charts import chart, reviewed, role, rule
from tests.review.test_acceptance import binding

ADMIN = rule("users", "impersonate")
BINDING = {"team/binding.yaml": binding("ClusterRoleBinding")}


def said(result):
    return [(finding.check, finding.severity, finding.place.path) for finding in result.findings]


@pytest.mark.parametrize("home", [lambda text: {"roles/op.yaml": text}, chart])
@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (ADMIN, [("impersonation", "error", "team/binding.yaml")]),
        (rule("secrets", "list"), [("sensitive-access", "note", "team/binding.yaml")]),
        (rule("pods", "get"), []),
    ],
)
def test_an_error_stays_one_and_a_lesser_risk_is_a_note(home, rules, expected):
    base = home(role(rules))
    assert said(reviewed(base, base | BINDING)) == expected


def test_it_says_where_the_role_is():
    base = {"roles/op.yaml": role(ADMIN)}
    assert reviewed(base, base | BINDING).findings[0].detail.endswith("The role is in `roles/op.yaml`.")


@pytest.mark.parametrize(
    "base",
    [
        {"roles/op.yaml": role(ADMIN, "operator")},
        {"roles/op.yaml": role(ADMIN, kind="Role")},
        {"testdata/op.yaml": role(ADMIN)},
        {"roles/op.yaml": role(ADMIN), "team/op.yaml": role(rule("pods", "get"))},
    ],
)
def test_only_the_role_that_it_names_counts_and_its_own_install_comes_first(base):
    assert not reviewed(base, base | BINDING).findings


def test_a_binding_that_only_moves_is_no_news():
    roles = {"roles/op.yaml": role(ADMIN)}
    assert not reviewed(roles | {"roles/binding.yaml": BINDING["team/binding.yaml"]}, roles | BINDING).findings


def test_accounts_of_one_name_are_told_apart_by_their_namespaces():
    def bound(namespace):
        return chart(role(rule("pods", "get")), binding=binding("ClusterRoleBinding").replace("'tools'", namespace))

    text = markdown.summary(reviewed(bound("tools"), bound("kube-system")))
    assert "ServiceAccount `op` of `kube-system`, cluster-wide | Bind" in text
    assert "ServiceAccount `op` of `tools`, cluster-wide | Unbind" in text
