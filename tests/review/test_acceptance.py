"""An acceptance lasts until a grant, its scope or its holders widen."""

import pytest

from bot.report import markdown
from bot.review.acceptance import Acceptance, digests_of, with_acceptances
from tests.charts import chart, reviewed, role, rule, tree

NOTHING = chart("")


def binding(kind="RoleBinding", accounts=("op",), role_name="op", namespace="tools"):
    subjects = [{"kind": "ServiceAccount", "name": name, "namespace": "tools"} for name in accounts]
    return (
        f"apiVersion: rbac.authorization.k8s.io/v1\nkind: {kind}\nmetadata: {{name: op, namespace: {namespace}}}\n"
        f"roleRef: {{kind: ClusterRole, name: {role_name}}}\nsubjects: {subjects}\n"
    )


def files(rules=None, **how):
    return chart(role(rules or rule("users", "impersonate") + "  resourceNames: [ada, grace]"), binding=binding(**how))


def after(accepted, later, check="impersonation"):
    digests = digests_of(reviewed(NOTHING, accepted), check, tree(accepted))
    assert digests
    acceptance = Acceptance(check, "lead", "a" * 40, "Support needs it", digests)
    return with_acceptances(reviewed(NOTHING, later), [acceptance], tree(later))


def holds(accepted, later, check="impersonation"):
    result = after(accepted, later, check)
    assert check in {finding.check for finding in (*result.findings, *result.accepted)}
    return check not in {finding.check for finding in result.findings}


SWITCHED_OFF = files("{{- if .Values.debug }}\n" + rule("users", "impersonate") + "{{- end }}")
DEBUG_POD = files() | {
    "chart/templates/pod.yaml": "{{- if .Values.debug }}\nkind: Pod\nmetadata: {name: debug, namespace: tools}\n"
    "spec: {serviceAccountName: op, containers: [{name: a, image: a}]}\n{{- end }}\n"
}
NARROW_AND_WIDE = {
    "workloads": (DEBUG_POD, DEBUG_POD | {"chart/values.yaml": "debug: true\n"}),
    "subjects of other installs": (files(), files() | {"deploy/binding.yaml": binding(accounts=["other"])}),
    "names": (files(rule("users", "impersonate") + "  resourceNames: [ada]"), files()),
    "no names": (files(), files(rule("users", "impersonate"))),
    "resources": (
        files(rule("users", "impersonate")),
        files(rule("users", "impersonate") + rule("groups", "impersonate")),
    ),
    "scope": (files(), files(kind="ClusterRoleBinding")),
    "subjects": (files(), files(accounts=("op", "other"))),
    "default": (SWITCHED_OFF, SWITCHED_OFF | {"chart/values.yaml": "debug: true\n"}),
}


@pytest.mark.parametrize("what", NARROW_AND_WIDE)
def test_it_survives_narrowing_and_not_widening(what):
    narrow, wide = NARROW_AND_WIDE[what]
    assert (holds(wide, narrow), holds(narrow, narrow), holds(narrow, wide)) == (True, True, False)


def test_it_does_not_follow_a_binding_to_another_namespace():
    assert not holds(files(), files(namespace="kube-system"))


def test_it_survives_a_move_and_unrelated_rules():
    assert holds(files(rule("users", "impersonate")), files(rule("pods", "get") + rule("users", "impersonate")))


def test_a_binding_is_accepted_for_its_subject_and_scope():
    accepted = files(role_name="cluster-admin", kind="ClusterRoleBinding")
    assert holds(accepted, accepted, "admin-binding")
    assert not holds(
        accepted, files(role_name="cluster-admin", kind="ClusterRoleBinding", accounts=["x"]), "admin-binding"
    )


def test_it_leaves_other_checks_and_says_who_accepted_what_and_why():
    result = after(files(), files())
    assert "undocumented-rule" in {finding.check for finding in result.findings}
    said = '`lead` accepted `impersonation` at `aaaaaaa`: "Support needs it". That covers: `impersonate` on `users`'
    assert said in markdown.summary(result)


def test_an_unread_file_is_accepted_until_its_inputs_change():
    broken = chart("{{ if }}" + role(rule("pods", "get")))
    same = after(broken, broken | {"README.md": "New."}, "unread")
    assert (same.fails("warning"), len(same.not_checked)) == (False, 1)
    assert "No change to access" not in markdown.verdict(same)
    assert after(broken, chart("{{ if }}" + role(rule("secrets", "get"))), "unread").fails("warning")


def test_it_ends_when_another_install_binds_a_lesser_risk():
    accepted = files(rule("secrets", "list"), kind="ClusterRoleBinding")
    later = after(accepted, accepted | {"deploy/binding.yaml": binding(accounts=["other"])}, "sensitive-access")
    assert "warning" in {finding.severity for finding in later.findings if finding.check == "sensitive-access"}


def test_it_ends_when_the_second_rule_of_a_risk_widens():
    def approving(names):
        group = "certificates.k8s.io"
        rules = rule("certificatesigningrequests/approval", "update", group=group)
        return files(rules + rule("signers", "approve", group=group) + names, kind="ClusterRoleBinding")

    one, every = approving("  resourceNames: [kubernetes.io/kube-apiserver-client]"), approving("")
    assert (holds(every, one, "escalation"), holds(one, every, "escalation")) == (True, False)


def test_it_ends_when_the_role_that_may_be_bound_makes_an_error_of_it():
    def binds(rules):
        own = rule("clusterroles", "bind", group="rbac.authorization.k8s.io") + "  resourceNames: [helper]"
        return files(own, kind="ClusterRoleBinding") | {"chart/templates/helper.yaml": role(rules, "helper")}

    mild, grave = binds(rule("secrets", "list")), binds(rule("users", "impersonate"))
    assert (holds(grave, mild, "escalation"), holds(mild, grave, "escalation")) == (True, False)


def test_an_absent_dependency_is_accepted_at_its_locked_version_and_with_its_values():
    def locked(version, values=""):
        entry = "dependencies:\n  - {name: widget, repository: 'https://charts.example.com', version: '%s'}\n"
        metadata = "apiVersion: v2\nname: demo\nversion: 1.0.0\n" + entry % "^1"
        return chart("", values) | {"chart/Chart.yaml": metadata, "chart/Chart.lock": entry % version}

    accepted = locked("1.0.0")
    assert not after(accepted, locked("1.0.0", "replicas: 2"), "unread").unread
    assert after(accepted, locked("1.5.0"), "unread").unread
    assert after(accepted, locked("1.0.0", "widget: {admin: true}"), "unread").unread
