"""Two changes are one only if they give the same grants, at the same scope, to the same holder."""

from textwrap import indent

import pytest

from bot.report import data, markdown
from bot.report.explain import answer
from tests.charts import TEMPLATE, audited, chart, findings, reviewed, role, rule
from tests.evidence.go import module as go

BEFORE, AFTER = rule("pods", "get", "list"), rule("pods", "get", "list", "delete")
RELEASED = "{{ .Release.Name }}-op"


def binding(role_name, account, namespace="apps", within=None):
    kind, place = ("RoleBinding", f", namespace: {within}") if within else ("ClusterRoleBinding", "")
    return (
        f"kind: {kind}\nmetadata: {{name: '{account}'{place}}}\nroleRef: {{kind: ClusterRole, name: '{role_name}'}}\n"
        f"subjects: [{{kind: ServiceAccount, name: '{account}', namespace: '{namespace}'}}]\n"
    )


def bound(rules, name="op", namespace="apps", within=None):
    """A role, bound to an account of the same name."""
    account = f"kind: ServiceAccount\nmetadata: {{name: '{name}', namespace: '{namespace}'}}\n"
    return "---\n".join([role(rules, name), account, binding(name, name, namespace, within)])


def released(rules):
    return chart(bound(rules, RELEASED, "{{ .Release.Namespace }}"))


def pod(account, image, *command):
    spec = f"{{serviceAccountName: {account}, containers: [{{name: c, image: '{image}', command: {list(command)}}}]}}"
    return f"---\nkind: Pod\nmetadata: {{name: {account}, namespace: apps}}\nspec: {spec}\n"


def flagged(files):
    """The files with a finding, when the rules in `files(rules)` gain a verb."""
    return [finding.place.path for finding in reviewed(files(BEFORE), files(AFTER)).findings]


def test_a_finding_on_a_chart_names_its_renderings():
    base, head = (
        released(rules) | {"deploy/all.yaml": bound(rules, "demo-op"), "other/role.yaml": bound(rules)}
        for rules in (BEFORE, AFTER)
    )
    result = reviewed(base, head)
    [finding] = data.report(result)["findings"]
    assert finding["path"] == TEMPLATE
    assert finding["also"] == [{"path": "deploy/all.yaml", "line": 8}, {"path": "other/role.yaml", "line": 8}]
    assert finding["message"].endswith("The same holds in `deploy/all.yaml:8` and `other/role.yaml:8`.")
    assert "also in 2 copies" in markdown.summary(result)


@pytest.mark.parametrize(
    ("other", "is_copy"),
    [
        ({}, True),
        ({"name": "web-op"}, False),
        ({"namespace": "web"}, False),
        ({"within": "apps"}, False),
    ],
)
def test_only_the_same_account_at_the_same_scope_has_a_copy(other, is_copy):
    paths = flagged(lambda rules: {"deploy/a.yaml": bound(rules), "release/example/bundle.yaml": bound(rules, **other)})
    assert len(paths) == (1 if is_copy else 2)


def test_a_prefix_is_allowed_only_where_the_chart_applies_one():
    assert len(flagged(lambda rules: chart(bound(rules)) | {"deploy/a.yaml": bound(rules, "demo-op")})) == 2


@pytest.mark.parametrize(
    ("helpers", "name", "is_copy"),
    [(["account"], "chart", True), (["account"], "web", False), (["account", "cleaner"], "chart", False)],
)
def test_a_charts_only_account_from_an_absent_library_is_named_after_the_chart(helpers, name, is_copy):
    accounts = (f'{{{{ include "common.{helper}" . }}}}' for helper in helpers)
    bindings = [binding("op", account, "{{ .Release.Namespace }}") for account in accounts]
    others = "".join(f"---\n{text.replace('name: ' + repr('op'), 'name: view')}" for text in bindings[1:])

    def files(rules):
        return chart(f"{role(rules)}---\n{bindings[0]}{others}") | {"deploy/a.yaml": bound(rules, name)}

    assert len(flagged(files)) == (1 if is_copy else 2)


def test_the_releases_namespace_is_not_one_that_lies_beside_the_account():
    def files(within):
        own = "{{ .Release.Namespace }}"
        return lambda rules: chart(bound(rules, "op", own, f"'{own}'")) | {"deploy/a.yaml": bound(rules, within=within)}

    assert (len(flagged(files("apps"))), len(flagged(files("kube-system")))) == (1, 2)


@pytest.mark.parametrize(
    ("one", "other", "is_copy"),
    [
        (["acme.io/db:1"], ["acme.io/db:2"], True),
        (["acme.io/db:1"], ["acme.io/web:1"], False),
        (["acme.io/db:1", "/backup"], ["acme.io/db:1", "/serve"], False),
        (["bitnami/kubectl"], ["bitnami/kubectl"], False),
        (["controller"], ["controller"], False),
    ],
)
def test_accounts_that_run_one_program_are_one_holder(one, other, is_copy):
    paths = flagged(
        lambda rules: {"a/a.yaml": bound(rules, "a") + pod("a", *one), "b/b.yaml": bound(rules, "b") + pod("b", *other)}
    )
    assert len(paths) == (1 if is_copy else 2)


def test_a_copy_that_gains_something_else_is_flagged():
    base = chart(role(BEFORE)) | {"deploy/role.yaml": role(BEFORE)}
    head = chart(role(AFTER)) | {"deploy/role.yaml": role(rule("pods", "get", "list", "delete", "patch"))}
    found = findings(reviewed(base, head), "unexplained-addition")
    assert [finding.place.path for finding in found] == [TEMPLATE, "deploy/role.yaml"]


def test_a_grant_on_another_name_is_no_copy():
    def files(name):
        def named(secret):
            return rule("secrets", "get") + f"  resourceNames: ['{secret}']\n"

        return released(named("{{ .Release.Name }}-tls")) | {"deploy/a.yaml": bound(named(name), "demo-op")}

    counts = [len(findings(audited(files(name)), "undocumented-rule")) for name in ("demo-tls", "root-ca")]
    assert counts == [1, 2]


def test_two_charts_are_each_judged():
    def files(rules):
        return released(rules) | {f"other/{path}": text for path, text in released(rules).items()}

    assert len(flagged(files)) == 2


def test_two_roles_that_gain_the_same_verb_are_each_judged():
    assert len(flagged(lambda rules: {f"deploy/{name}.yaml": role(rules, name) for name in "ab"})) == 2


@pytest.mark.parametrize(("account", "warnings"), [("demo-op", 0), ("backup", 1)])
def test_an_explanation_is_shared_with_the_same_holder_alone(account, warnings):
    secrets = rule("secrets", "list")
    base = released(BEFORE) | {"deploy/a.yaml": bound(BEFORE, account)}
    head = released(f"{BEFORE}# Find the certificates to renew.\n{secrets}")
    result = reviewed(base, head | {"deploy/a.yaml": bound(BEFORE + secrets, account)})
    assert len(findings(result, "undocumented-rule")) == warnings
    assert result.fails("warning") == bool(warnings)


def test_a_line_that_serves_both_arms_of_a_switch_is_merged_and_explained_once():
    def files(rules, comment=""):
        kind = "kind: {{ if .Values.narrow }}Role{{ else }}ClusterRole{{ end }}"
        switched = chart(bound(rules).replace("kind: ClusterRole\n", kind + "\n", 1))
        return switched | {"deploy/a.yaml": bound(rules.replace("'delete']", "'delete']" + comment))}

    assert flagged(files) == [TEMPLATE]
    assert not reviewed(files(BEFORE), files(AFTER, " # Delete to restart them.")).findings


def test_a_marker_belongs_to_its_program_and_the_chart_keeps_its_verdicts():
    marker = "// +kubebuilder:rbac:groups=example.com,resources=widgets,verbs=get;list;watch\n"
    rules = "example.com/widgets get,list,watch"
    files = go.operator("r.Get(ctx, key, widget)\n", marker) | go.chart(rules)
    result = audited(files | {"config/rbac/role.yaml": go.role([rules], "generated")}, evidence=True)
    [finding] = result.findings
    assert [place.path for place in (finding.place, *finding.also)] == [
        "cmd/main.go",
        TEMPLATE,
        "config/rbac/role.yaml",
    ]
    assert "3 permissions in 1 role: 3 used" in markdown.summary(result)


def test_an_exception_for_one_install_leaves_the_finding_of_the_other():
    settings = "exceptions: [{check: impersonation, role: op, reason: It acts for its users.}]"
    rules = rule("users", "impersonate")
    files = released(rules) | {"deploy/a.yaml": bound(rules, "demo-op"), ".github/rbac-bot.yml": settings}
    result = audited(files)
    assert [finding.place.path for finding in result.accepted] == [TEMPLATE]
    assert [finding.place.path for finding in findings(result, "impersonation")] == ["deploy/a.yaml"]


def test_an_ignored_original_hides_nothing():
    assert flagged(
        lambda rules: (
            released(rules) | {"deploy/a.yaml": bound(rules), ".github/rbac-bot.yml": "ignore: chart/templates"}
        )
    ) == ["deploy/a.yaml"]


def test_explain_lists_every_install():
    result = audited(released(AFTER) | {"deploy/a.yaml": bound(AFTER, "demo-op")})
    assert result.copies
    text = markdown.render(answer(result, ["pods", "delete"]), markdown.Links())
    assert "`release-op`" in text
    assert "`demo-op`" in text


def bundle(rules):
    head = "kind: ClusterServiceVersion\nmetadata: {name: op.v1}\nspec:\n  install:\n    spec:\n"
    entry = "clusterPermissions:\n- serviceAccountName: op\n  rules:\n" + indent(rules, "  ")
    return {"bundle/manifests/op.clusterserviceversion.yaml": head + indent(entry, " " * 6)}


def test_a_bundle_that_repeats_the_chart_is_a_copy():
    result = reviewed(released(BEFORE) | bundle(BEFORE), released(AFTER) | bundle(AFTER))
    assert [finding.place.path for finding in findings(result, "unexplained-addition")] == [TEMPLATE]
    assert "also in 1 copy" in markdown.summary(result)


def test_a_danger_that_only_the_bundle_has_is_found():
    result = reviewed(bundle(BEFORE), bundle(BEFORE + rule("users", "impersonate")))
    assert [(finding.check, finding.place.line) for finding in result.findings] == [("impersonation", 12)]


def test_a_small_role_that_a_large_one_covers_is_no_copy():
    probe = {"deploy/probe.yaml": role(rule("pods", "get"), "probe")}
    assert not audited(chart(role(AFTER + rule("nodes", "get", "list"))) | probe).copies


@pytest.mark.parametrize(("other", "errors"), [("backup", 2), ("web-op", 2), ("op", 1)])
def test_a_binding_is_a_copy_only_for_the_same_account(other, errors):
    files = {"a/a.yaml": binding("cluster-admin", "op"), "b/b.yaml": binding("cluster-admin", other)}
    assert len(findings(reviewed({}, files), "admin-binding")) == errors


def test_a_finding_on_a_marker_names_the_rule_of_each_role_that_is_generated_from_it():
    def project(*rows):
        markers = [f'// +kubebuilder:rbac:groups="",resources={row},verbs=get\n\n' for row in rows]
        generated = go.role([f"{row} get" for row in rows])
        source = {"go.mod": go.go_mod(), "main.go": "package main\n\n" + "".join(markers)}
        return source | {"config/rbac/role.yaml": generated} | chart(generated)

    [finding] = reviewed(project("configmaps"), project("configmaps", "endpoints")).findings
    assert sorted(finding.also) == [("chart/templates/role.yaml", 13), ("config/rbac/role.yaml", 13)]
