"""Access that changes with no rule and no binding."""

import pytest

from bot.report.data import report
from bot.report.summary import conclusion
from bot.report.table import tables
from tests.charts import chart, reviewed
from tests.checks.releases import account, binding, hook, workload
from tests.risks.manifests import RBAC, role, rule, when

TRANSIENT = hook("pre-install", policy="hook-succeeded")
ACCOUNTS = (
    account("admin")
    + binding("admin", role="cluster-admin", to="admin", wide=True)
    + role(rule("list", "secrets", why="Finds certificates."), name="secrets")
    + binding("secrets", role="secrets", to="reader", wide=True)
    + role(rule("list", "secrets", why="Finds keys."), name="keys")
    + binding("keys", role="keys", to="keeper", wide=True)
    + role(rule("list", "pods", why="Finds peers."))
    + binding(wide=True)
)


def review(base, head, old_values="", new_values=""):
    return reviewed(chart(ACCOUNTS + base, old_values), chart(ACCOUNTS + head, new_values))


def raised(result):
    return [(finding.check, finding.severity) for finding in result.findings]


def rows(result):
    (comparison,) = result.installs
    return {table.ref.name: [(row.rule, row.status.text) for row in table.rows] for table in tables(result, comparison)}


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        (workload(), workload(runs_as="admin"), [("admin-binding", "error")]),
        ("", workload(runs_as="admin"), [("admin-binding", "error")]),
        (workload(), workload(runs_as="reader"), [("sensitive-access", "warning")]),
        ("", workload(runs_as="reader  # Renews the certificates."), [("sensitive-access", "note")]),
        (workload(runs_as="keeper"), workload(runs_as="reader"), []),
        (workload(runs_as="admin"), workload(), []),
        ("", workload(), []),
    ],
)
def test_a_workload_gets_the_risks_that_are_new_to_it(base, head, expected):
    result = review(base, head)
    assert raised(result) == expected
    assert not result.quiet and "workload" in conclusion(result).detail


def test_a_moved_workload_has_rows_and_its_finding_sits_on_the_account():
    result = review(workload(), workload(runs_as="admin"))
    assert rows(result) == {
        "cluster-admin": [
            (
                "Job `task`, as ServiceAccount `admin`, cluster-wide",
                "Bind: moved from ServiceAccount `op` · `admin-binding`",
            )
        ],
        "op": [("Job `task`, as ServiceAccount `op`, cluster-wide", "Unbind: it now runs as another account")],
    }
    (finding,) = result.findings
    assert (ACCOUNTS + workload(runs_as="admin")).split("\n")[
        finding.place.line - 1
    ].strip() == "serviceAccountName: admin"
    assert [entry["change"] for entry in report(result)["reuses"]] == ["moved", "left"]


@pytest.mark.parametrize(
    "head",
    [
        workload("renamed", runs_as="admin"),
        workload(runs_as="admin", kind="Deployment"),
        workload(runs_as="admin", image="example.org/other"),
        workload(runs_as="admin") + workload("more", runs_as="unbound"),
        "",
    ],
)
def test_a_workload_that_keeps_its_account_is_no_change(head):
    assert review(workload(runs_as="admin"), head).quiet


def test_a_workload_that_is_switched_on_is_new():
    switched = when("setup", workload(runs_as="admin"))
    assert raised(review(switched, switched, "setup: false", "setup: true")) == [("admin-binding", "error")]
    assert review(switched, switched, "setup: true", "setup: false").quiet


def test_a_new_binding_is_the_one_cause():
    head = workload(runs_as="setup") + binding("setup", role="cluster-admin", to="setup", home="ops", wide=True)
    assert raised(review("", head.replace("metadata:\n  name: task", "metadata:\n  namespace: ops\n  name: task"))) == [
        ("admin-binding", "error")
    ]


def test_a_workload_that_moves_to_another_folder_with_its_roles_is_no_change():
    text = binding("admin", role="cluster-admin", to="admin", home="ops", wide=True) + workload(runs_as="admin")
    others = {"one/role.yaml": role(name="one"), "two/role.yaml": role(name="two")}
    assert reviewed(others | {"one/all.yaml": text}, others | {"two/all.yaml": text}).quiet


@pytest.mark.parametrize(
    ("bound", "after", "expected"),
    [
        ("cluster-admin", None, [("admin-binding", "error")]),
        ("cluster-admin", hook("pre-install"), [("admin-binding", "error")]),
        ("secrets", None, [("sensitive-access", "warning")]),
        ("op", None, []),
    ],
)
def test_a_hooks_binding_that_becomes_permanent(bound, after, expected):
    base, head = (
        binding("setup", notes, role=bound, to="setup", home="ops", wide=True) for notes in (TRANSIENT, after)
    )
    result = review(base, head)
    assert raised(result) == expected
    assert rows(result)[bound][0][1].startswith("Bind: permanently")
    assert review(head, base).quiet


def test_a_hook_that_helm_left_behind_was_permanent_already():
    base, head = (
        binding("setup", notes, role="cluster-admin", home="ops", wide=True) for notes in (hook("pre-install"), None)
    )
    assert review(base, head).quiet


@pytest.mark.parametrize(
    ("label", "wide", "expected"),
    [
        (f"{RBAC}/aggregate-to-admin", True, [("escalation", "error")]),
        (f"{RBAC}/aggregate-to-edit", False, [("escalation", "warning")]),
        (f"{RBAC}/aggregate-to-view", True, [("escalation", "note")]),
        ("example.org/aggregate-to-admin", True, []),
    ],
)
def test_a_selector_that_takes_in_a_built_in_aggregate(label, wide, expected):
    bound = binding("all", role="all", kind="ClusterRole", wide=wide)
    result = review(role(name="all", selects="mine") + bound, role(name="all", selects=label) + bound)
    assert raised(result) == expected
    assert rows(result) == {"all": [(f"Selector on `{label}`", "Add"), ("Selector on `mine`", "Remove")]}
    assert conclusion(result).detail == "1 aggregation selector added, 1 aggregation selector removed."


def test_an_overlay_that_moves_a_workload_or_renames_everything():
    text = account("admin") + binding("admin", role="cluster-admin", to="admin", home="ops", wide=True)
    text += workload() + workload("setup", runs_as="admin")

    def overlay(more):
        return {"app/all.yaml": text, "app/kustomization.yaml": f"resources: [all.yaml]\nnamespace: ops\n{more}"}

    moves = "{op: replace, path: /spec/template/spec/serviceAccountName, value: admin}"
    result = reviewed(overlay(""), overlay(f"patches:\n- target: {{name: task}}\n  patch: |\n    - {moves}\n"))
    assert [(one.check, one.place.path) for one in result.findings] == [("admin-binding", "app/kustomization.yaml")]
    assert reviewed(overlay(""), overlay("namePrefix: a-\n")).quiet


def test_own_rules_are_a_gain_once_no_aggregation_rule_replaces_them():
    head = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\n"
    member = head + "metadata: {name: part, labels: {team: ops}}\nrules: []\n---\n"
    own = head + "metadata: {name: whole}\nrules: [{apiGroups: [''], resources: [secrets], verbs: [list]}]\n"
    selector = "aggregationRule: {clusterRoleSelectors: [{matchLabels: {team: ops}}]}\n"
    replaced, in_effect = {"a.yaml": member + own + selector}, {"a.yaml": member + own}
    assert raised(reviewed(replaced, in_effect)) == [("sensitive-access", "warning")]
    assert raised(reviewed(replaced, {"a.yaml": member + own + selector.replace("team", "'team'")})) == []


def aggregated(labels="{}", selectors="[{matchLabels: {team: ops}}]"):
    head = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\n"
    member = head + f"metadata: {{name: part, labels: {labels}}}\n"
    member += "rules: [{apiGroups: [''], resources: [pods], verbs: [list]}]\n---\n"
    whole = head + f"metadata: {{name: whole}}\naggregationRule: {{clusterRoleSelectors: {selectors}}}\n"
    return {"a.yaml": member + whole}


@pytest.mark.parametrize(
    ("base", "head", "total", "expected"),
    [
        (aggregated(), aggregated("{team: ops}"), "1 aggregation label added.", {"part": [("Label `team`", "Add")]}),
        (
            aggregated("{team: ops}"),
            aggregated(),
            "1 aggregation label removed.",
            {"part": [("Label `team`", "Remove")]},
        ),
        (
            aggregated(),
            aggregated(selectors="[]"),
            "1 aggregation selector removed.",
            {"whole": [("Selector on `team`", "Remove")]},
        ),
        (aggregated("{tier: a}"), aggregated("{owner: b}"), "No change to access.", {}),
    ],
)
def test_a_label_or_a_selector_that_comes_or_goes_is_a_change(base, head, total, expected):
    result = reviewed(base, head)
    assert (conclusion(result).detail, rows(result), raised(result)) == (total, expected, [])


@pytest.mark.parametrize(
    ("old", "new", "expected"), [("false", "true", [("escalation", "error")]), ("true", "false", [])]
)
def test_a_selector_that_the_values_turn_on(old, new, expected):
    template = (
        f"---\napiVersion: {RBAC}/v1\nkind: ClusterRole\nmetadata: {{name: all}}\n"
        "aggregationRule:\n  clusterRoleSelectors:\n  - matchLabels: {team: ops}\n{{- if .Values.wide }}\n"
        f"  - matchLabels: {{{RBAC}/aggregate-to-admin: 'true'}}\n{{{{- end }}}}\n"
    ) + binding("all", role="all", wide=True)
    assert raised(review(template, template, f"wide: {old}", f"wide: {new}")) == expected
