"""A plain workload on an account that another folder binds."""

import pytest

from tests.charts import reviewed, role, rule


def binding(role_name, account):
    return (
        f"apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBinding\nmetadata: {{name: {account}}}\n"
        f"roleRef: {{kind: ClusterRole, name: {role_name}}}\n"
        f"subjects: [{{kind: ServiceAccount, name: {account}, namespace: ops}}]\n"
    )


def pod(account, namespace="ops"):
    return (
        f"apiVersion: v1\nkind: Pod\nmetadata: {{name: web, namespace: {namespace}}}\n"
        f"spec:\n  serviceAccountName: {account}\n  containers: [{{name: web, image: nginx}}]\n"
    )


ACCESS = {
    "access/admins.yaml": binding("cluster-admin", "ci") + "---\n" + binding("cluster-admin", "cd"),
    "access/readers.yaml": binding("secrets", "reader"),
    "shared/secrets.yaml": role(rule("secrets", "list"), name="secrets"),
}
OWN_ACCOUNT = "---\napiVersion: v1\nkind: ServiceAccount\nmetadata: {name: ci, namespace: ops}\n"


def raised(base, head):
    return [(one.check, one.place.path) for one in reviewed(ACCESS | base, ACCESS | head).findings]


@pytest.mark.parametrize(
    ("before", "after", "checks"),
    [
        ("", pod("ci"), ["admin-binding"]),
        ("", pod("reader"), ["sensitive-access"]),
        (pod("reader"), pod("ci"), ["admin-binding"]),
        ("", pod("ci", namespace="shop"), []),
        ("", pod("ci") + OWN_ACCOUNT, []),
        (pod("cd"), pod("ci"), []),
        (pod("ci"), pod("ci").replace("nginx", "nginx:2"), []),
    ],
)
def test_it_gets_the_risks_of_what_it_names(before, after, checks):
    assert raised({"apps/web.yaml": before}, {"apps/web.yaml": after}) == [(check, "apps/web.yaml") for check in checks]


def test_a_move_to_another_folder_gains_nothing():
    assert raised({"apps/web.yaml": pod("ci")}, {"shop/web.yaml": pod("ci")}) == []


def test_what_is_lent_is_no_change():
    result = reviewed(ACCESS, ACCESS | {"apps/web.yaml": pod("reader")})
    [comparison] = result.installs
    assert (comparison.changes, comparison.bindings, len(comparison.reuses)) == ((), (), 1)


def test_a_new_binding_is_reported_once_with_its_new_workload():
    added = {"access/web.yaml": binding("cluster-admin", "web"), "apps/web.yaml": pod("web")}
    assert raised({}, added) == [("admin-binding", "access/web.yaml")]


def test_a_test_folder_lends_nothing():
    fixture = {"tests/admin.yaml": binding("cluster-admin", "web")}
    assert raised(fixture, fixture | {"apps/web.yaml": pod("web")}) == []
