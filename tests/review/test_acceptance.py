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
NARROW_AND_WIDE = {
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
