"""What helm does not render, and the line that a person would edit."""

import pytest
import yaml

from bot.base import limits
from bot.base.conditions import describe
from tests.charts import FIRST_RULE_LINE, TEMPLATE, audited, chart, reviewed, role, rule
from tests.inputs.helm.real import install
from tests.inputs.helm.test_against_helm import depending, subchart

PODS = rule("pods", "get")


def listed(files):
    return {(held.resource, held.verb, describe(held.condition), held.active) for held in install(files).permissions}


def test_each_arm_has_its_condition():
    arms = f'{{{{ if .Values.a }}}}\n{PODS}{{{{ else if eq .Values.mode "x" }}}}\n{rule("nodes", "get")}'
    assert listed(chart(role(f"{arms}{{{{ else }}}}\n{rule('secrets', 'get')}{{{{ end }}}}"), "a: false\nmode: y")) == {
        ("pods", "get", ".Values.a", False),
        ("nodes", "get", 'not .Values.a and .Values.mode == "x"', False),
        ("secrets", "get", 'not .Values.a and .Values.mode != "x"', True),
    }


def test_arms_of_one_if_are_never_combined():
    arm = "  resources: [{}]\n  verbs: [{}]\n".format
    rules = f"- apiGroups: ['']\n{{{{ if .Values.a }}}}\n{arm('pods', 'delete')}{{{{ else }}}}\n{arm('secrets', 'get')}"
    assert {row[:2] for row in listed(chart(role(rules + "{{ end }}")))} == {("pods", "delete"), ("secrets", "get")}


def test_a_kind_behind_a_switch_gives_both_roles():
    found = install(chart(role(PODS, kind="{{ if not .Values.namespaced }}Cluster{{ end }}Role"), "namespaced: false"))
    assert {(r.ref.kind, describe(r.condition), r.active) for r in found.roles} == {
        ("ClusterRole", "not .Values.namespaced", True),
        ("Role", ".Values.namespaced", False),
    }


def test_a_default_list_is_an_arm():
    rules = "- {apiGroups: [''], resources: [pods], verbs: {{ .Values.v | default (list \"delete\") | toJson }}}"
    assert listed(chart(role(rules), "v: [get]")) == {
        ("pods", "get", None, True),
        ("pods", "delete", "not .Values.v", False),
    }


def test_each_preset_that_a_value_can_pick_is_an_arm():
    values = yaml.safe_dump(
        {"p": "a", "presets": {"a": yaml.safe_load(PODS), "b": yaml.safe_load(rule("nodes", "get"))}}
    )
    assert listed(chart(role("{{ toYaml (index .Values.presets .Values.p) | nindent 2 }}"), values)) == {
        ("pods", "get", '.Values.p == "a"', True),
        ("nodes", "get", '.Values.p == "b"', False),
    }


def test_a_value_cannot_hide_a_role_in_another_kind_of_template():
    files = chart("kind: ConfigMap\ndata:\n  a: {{ .Values.a }}", yaml.safe_dump({"a": f"x\n---\n{role(PODS)}"}))
    assert listed(files) == {("pods", "get", None, True)}


@pytest.mark.parametrize("name", ['{{ include "outer" . }}', '{{ .Values.role | default "cluster-admin" }}'])
def test_cluster_admin_behind_a_name_is_found(name):
    helpers = '{{ define "outer" }}{{ include "inner" . }}{{ end }}'
    helpers += '{{ define "inner" }}{{ if .Values.admin }}cluster-admin{{ else }}view{{ end }}{{ end }}'
    binding = "kind: ClusterRoleBinding\nmetadata: {name: b}\nsubjects: [{kind: User, name: a}]\n"
    found = install(chart(f"{binding}roleRef:\n  kind: ClusterRole\n  name: {name}", "role: view", helpers=helpers))
    assert {(binding.role.name, binding.active) for binding in found.bindings} == {
        ("view", True),
        ("cluster-admin", False),
    }


@pytest.mark.parametrize("names", ["{{ toJson . }}", "{{ toYaml . | nindent 6 }}"])
def test_a_rule_that_exists_only_with_names_has_them(names):
    rules = f"{{{{ with .Values.users }}}}\n{rule('users', 'impersonate')}  resourceNames: {names}\n{{{{ end }}}}"
    assert [held.names for held in install(chart(role(rules), "users: []")).permissions] == [("<.Values.users>",)]


def test_cluster_admin_for_subjects_that_users_supply_is_found():
    binding = "kind: ClusterRoleBinding\nmetadata: {name: b}\nroleRef: {kind: ClusterRole, name: cluster-admin}\n"
    result = audited(chart(binding + "subjects: {{ toYaml .Values.admins | nindent 2 }}", "admins: []"))
    assert [finding.check for finding in result.findings] == ["admin-binding"]


def test_a_name_override_makes_no_second_role():
    helper = '{{ define "name" }}{{ if .Values.override }}{{ .Values.override }}{{ else }}op{{ end }}{{ end }}'
    found = install(chart(role(PODS, '{{ include "name" . }}'), helpers=helper))
    assert [(r.ref.name, r.condition) for r in found.roles] == [("op", ())]


@pytest.mark.parametrize(
    ("test", "condition"),
    [
        ('.Capabilities.APIVersions.Has "x/v1"', '.Capabilities.APIVersions.Has "x/v1"'),
        ('semverCompare "<1.20" .Capabilities.KubeVersion.Version', None),
        ('lookup "v1" "Secret" "a" "b"', 'lookup "v1" "Secret" "a" "b"'),
        (".Values.absent.deep.er", ".Values.absent.deep.er"),
        ("gt (len .Values.list) 0", ".Values.list"),
    ],
)
def test_what_the_cluster_or_a_user_decides_is_a_switch(test, condition):
    ((_, _, found, active),) = listed(chart(role(f"{{{{ if {test} }}}}\n{PODS}{{{{ end }}}}"), "list: []"))
    assert (found, active) == (condition or test, False)


def test_a_looked_up_name_is_no_trouble_but_looked_up_rules_are():
    found = '(lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" "view")'
    assert not install(chart(role(PODS, f"op-{{{{ {found}.metadata.name }}}}"))).unread
    (entry,) = install(chart(role(f"{{{{ toYaml {found}.rules }}}}"))).unread
    assert "known only at install time" in entry.reason


def test_required_and_fail_do_not_end_the_review():
    found = install(chart('{{ fail "no" }}\n' + role(PODS, '{{ required "name it" .Values.name }}')))
    assert ([held.resource for held in found.permissions], found.unread) == (["pods"], ())


def test_a_rule_from_values_has_its_line_and_comment_there():
    values = "rules:\n  # Report readiness.\n  - apiGroups: ['']\n    resources: [pods]\n    verbs:\n      - get\n"
    (held,) = install(chart(role("{{- toYaml .Values.rules | nindent 2 }}"), values)).permissions
    assert (held.place, held.rule.line, held.comment) == (("chart/values.yaml", 6), 3, "Report readiness.")


def test_a_rule_from_a_helper_has_its_line_and_comment_there():
    helper = f'{{{{ define "rules" }}}}\n{{{{/* Report readiness. */}}}}\n{PODS}{{{{ end }}}}'
    (held,) = install(chart(role('{{- include "rules" . | nindent 2 }}'), helpers=helper)).permissions
    assert (held.place, held.comment) == (("chart/templates/_helpers.tpl", 5), "Report readiness.")


@pytest.mark.parametrize(
    "hook",
    [
        "{{- with .Values.extraRules }}\n{{- toYaml . | nindent 2 }}\n{{- end }}",
        "{{- if gt (len .Values.extraRules) 0 }}\n{{- toYaml .Values.extraRules | nindent 2 }}\n{{- end }}",
        "{{- if .Values.extra }}\n{{- toYaml .Values.extraRules | nindent 2 }}\n{{- end }}",
        "{{- range .Values.extraRules }}\n- {{ toYaml . | nindent 4 }}\n{{- end }}",
        '{{- include "extra" . | nindent 2 }}',
    ],
)
def test_an_open_hook_is_shown_and_is_no_finding(hook):
    helper = '{{ define "extra" }}\n{{ with .Values.extraRules }}\n{{ toYaml . }}\n{{ end }}{{ end }}'
    result = audited(chart(role(f"# Report readiness.\n{PODS}{hook}"), "extraRules: []", helpers=helper))
    assert (result.findings, result.unread) == ((), ())
    assert [hook.value for hook in result.installs[0].head.roles[0].hooks] == [".Values.extraRules"]


@pytest.mark.parametrize("image", ['{{ printf "%s/op" .Values.registry }}', '{{ required "image" .Values.image }}'])
def test_a_workload_is_read_though_its_image_comes_at_packaging(image):
    deployment = f"""
        kind: Deployment
        metadata:
          name: op
          labels:
            {{{{ include "absent" . }}}}: [
        spec:
          template:
            spec:
              serviceAccountName: op
              containers:
                - name: manager
                  image: {image}
        """
    (workload,) = install(chart(role(PODS), deployment=deployment)).workloads
    assert (workload.account.name, [container.name for container in workload.containers]) == ("op", ["manager"])


def test_a_disabled_subchart_is_listed_under_its_condition():
    files = chart("", "sub: {enabled: false}") | subchart("chart/charts/sub") | depending("condition: sub.enabled")
    assert listed(files) == {("pods", "get", ".Values.sub.enabled", False)}


def test_a_local_dependency_is_read_where_it_lies():
    (held,) = (
        audited(chart("") | subchart("sub") | depending("repository: 'file://../sub'"), paths=["chart"])
        .installs[0]
        .head.permissions
    )
    assert held.place == ("sub/values.yaml", 1)


def test_an_absent_dependency_is_named():
    found = install(chart(role(PODS)) | depending("repository: 'https://charts.example.com'"))
    assert len(list(found.permissions)) == 1
    assert [(entry.place, "`sub 1.0.0` is not in the repository" in entry.reason) for entry in found.unread] == [
        (("chart/Chart.yaml", 5), True)
    ]


def test_an_absent_library_costs_a_name_and_not_a_review():
    library = depending("repository: 'https://charts.example.com'")
    base, head = (chart(role(rule("pods", verb), '{{ include "lib.name" . }}')) | library for verb in ("get", "list"))
    assert not reviewed(base, head).unread
    (entry,) = reviewed(base, chart(role('{{ include "lib.rules" . }}')) | library).unread
    assert entry.reason == "the helper `lib.rules` is not defined in this repository"


def test_a_chart_whose_description_is_generated_is_read():
    files = chart(role(PODS))
    del files["chart/Chart.yaml"]
    assert [held.place for held in install(files).permissions] == [(TEMPLATE, FIRST_RULE_LINE + 2)]


def test_a_test_of_a_collected_list_does_not_ask_for_each_combination_of_its_items(monkeypatch):
    monkeypatch.setattr(limits, "RENDERINGS", 12)
    verbs = ["get", "list", "watch", "create", "patch", "delete"]
    either = "{{ if .other }}{{ $verbs = append $verbs .other }}{{ else }}{{ $verbs = append $verbs .verb }}{{ end }}"
    collect = "".join(f"{{{{ with .Values.{verb} }}}}{either}{{{{ end }}}}" for verb in verbs)
    printed = "{{ with $verbs }}{{ toYaml . }}{{ end }}"
    helper = '{{ define "verbs" }}{{ $verbs := list }}' + collect + printed + "{{ end }}\n"
    rules = """- apiGroups: ['']\n  resources: [pods]\n  verbs: {{ include "verbs" . | nindent 6 }}\n"""
    more = "      {{ if .Values.more }}- update{{ end }}\n"  # It is indented further, and so prolongs the last word.
    read = install(chart(role(helper + rules + more), "".join(f"{verb}: {{verb: {verb}}}\n" for verb in verbs)))
    assert {held.verb for held in read.permissions} >= {*verbs, "delete - update"}
    assert not read.unread
