"""Roles, bindings and accounts that the code hands out, and identities that it takes on."""

import pytest

from tests.evidence.go.module import operator
from tests.evidence.repository import doubts_of, program_of

RULE = 'rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get", watch}}'


def test_the_rules_of_a_written_role_are_passed_on():
    body = f"r.Create(ctx, &rbacv1.Role{{Rules: []rbacv1.PolicyRule{{{RULE}}}}})"
    program = program_of(operator(body, 'const watch = "watch"'))
    assert [(need.resource, need.verb) for need in program.passes_on] == [("pods", "get"), ("pods", "watch")]
    assert not program.doubts


def test_a_rule_is_not_passed_on_by_a_program_that_writes_no_role():
    program = program_of(operator(f"_ = {RULE}; r.Create(ctx, widget)", 'const watch = "watch"'))
    assert [(need.resource, need.verb) for need in program.needs] == [("widgets", "create")]
    assert not program.passes_on


def test_rules_from_elsewhere_may_be_anything():
    assert doubts_of(program_of(operator("r.Create(ctx, &rbacv1.Role{Rules: kit.Rules()})"))) == "* *"


@pytest.mark.parametrize(("name", "expected"), [('prefix + "-reader"', "widget-reader"), ("widget.Name", None)])
def test_a_binding_names_its_role(name, expected):
    body = f'r.Create(ctx, &rbacv1.RoleBinding{{RoleRef: rbacv1.RoleRef{{Kind: "ClusterRole", Name: {name}}}}})'
    (use,) = program_of(operator(body, 'const prefix = "widget"')).binds
    assert (use.kind, use.name) == ("ClusterRole", expected)


def test_the_account_of_a_pod():
    program = program_of(operator('r.Create(ctx, &corev1.Pod{Spec: corev1.PodSpec{ServiceAccountName: "manager"}})'))
    assert [name for name, _ in program.pod_accounts] == ["manager"]


@pytest.mark.parametrize(
    ("statement", "identities"),
    [
        ('cfg.Impersonate = rest.ImpersonationConfig{UserName: "cluster-admin"}', ["cluster-admin"]),
        ('cfg.Impersonate.Groups = []string{"system:masters", "ops"}', ["system:masters", "ops"]),
        ("cfg.Impersonate.UserName = widget.Name", ["an identity chosen at run time"]),
        ('cfg.UserAgent = "cluster-admin"', []),
    ],
)
def test_impersonation(statement, identities):
    program = program_of(operator(f"cfg := ctrl.GetConfigOrDie(); {statement}"))
    assert [found.identity for found in program.impersonations] == identities


def applying(body):
    files = operator(body)
    builders = 'import (ac "k8s.io/client-go/applyconfigurations/rbac/v1"'
    files["cmd/main.go"] = files["cmd/main.go"].replace("import (", builders)
    return program_of(files)


BUILT = 'ac.PolicyRule().WithAPIGroups("").WithResources("pods").WithVerbs("get").WithVerbs("list")'


@pytest.mark.parametrize(
    ("rule", "passed_on", "doubts"),
    [
        (f"rule := {BUILT}", {"get", "list"}, ""),
        (f'rule := {BUILT}; rule.WithResources("secrets")', {"get", "list"}, "* *; * secrets"),
        ("rule := kit.Rule()", set(), "* *"),
    ],
)
def test_the_rules_of_an_applied_role_are_passed_on(rule, passed_on, doubts):
    program = applying(f'{rule}; r.Apply(ctx, ac.Role("a", "b").WithRules(rule))')
    assert {need.verb for need in program.passes_on if need.resource == "pods"} == passed_on
    assert doubts_of(program) == doubts


@pytest.mark.parametrize(("name", "expected"), [('"reader"', "reader"), ("widget.Name", None)])
def test_an_applied_binding_names_its_role(name, expected):
    reference = f'ac.RoleRef().WithKind("ClusterRole").WithName({name})'
    (use,) = applying(f'r.Apply(ctx, ac.RoleBinding("a", "b").WithRoleRef({reference}))').binds
    assert (use.kind, use.name) == ("ClusterRole", expected)


def test_the_account_of_an_applied_pod():
    program = applying('r.Apply(ctx, corev1ac.Pod("a", "b").WithSpec(corev1ac.PodSpec().WithServiceAccountName("x")))')
    assert [name for name, _ in program.pod_accounts] == ["x"]
