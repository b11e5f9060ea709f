"""Permissions are compared, not lines."""

from itertools import product
from random import Random

import pytest
import yaml

from bot.report import markdown
from tests.charts import Link, chart, reviewed, role, rule

PODS = rule("pods", "get")


def changes(result):
    return [(c.kind, g.resource, g.verb, g.name) for i in result.installs for c in i.changes for g in c.grants]


def written(grants, random):
    """The same grants, merged, ordered and styled at random."""
    rules = {}
    for resource, verb in random.sample(grants, len(grants)):
        rules.setdefault((resource, random.randrange(2)), []).append(verb)
    data = [{"apiGroups": [""], "resources": [resource], "verbs": verbs} for (resource, _), verbs in rules.items()]
    text = yaml.safe_dump(data, default_flow_style=random.choice([None, False]), sort_keys=random.random() < 0.5)
    return random.choice(
        [
            chart(role(text)),
            chart("", moved=role(text)),
            chart(role("{{- toYaml .Values.rules | nindent 2 }}"), yaml.safe_dump({"rules": data})),
            chart(role('{{- include "r" . | nindent 2 }}'), helpers=f'{{{{ define "r" }}}}\n{text}{{{{ end }}}}'),
        ]
    )


@pytest.mark.parametrize("seed", range(40))
def test_moving_splitting_and_reformatting_change_nothing(seed):
    random = Random(seed)
    grants = random.sample([*product(["pods", "secrets", "nodes"], ["get", "list", "delete", "*"])], 6)
    assert reviewed(written(grants, random), written(grants, random)).quiet


def test_additions_and_removals():
    result = reviewed(chart(role(rule("pods", "get", "list"))), chart(role(rule("pods", "get", "watch"))))
    assert changes(result) == [("added", "pods", "watch", None), ("removed", "pods", "list", None)]


def test_a_further_name_is_an_addition():
    base, head = (chart(role(f"{PODS}  resourceNames: {names}")) for names in (["a"], ["a", "b"]))
    assert changes(reviewed(base, head)) == [("added", "pods", "get", "b")]


def test_a_renamed_role_is_one_row():
    result = reviewed(chart(role(PODS, "old")), chart(role(PODS, "new")))
    assert (changes(result), result.findings) == ([], ())
    assert markdown.summary(result).count("| Rename |") == 1


def test_a_moved_chart_changes_nothing():
    files = chart(role(PODS))
    assert reviewed(files, {f"deploy/{path}": text for path, text in files.items()}).quiet


def test_a_condition_written_another_way_is_no_change():
    def behind(test):
        return chart(role(f"{{{{ if {test} }}}}\n{PODS}{{{{ end }}}}"), "a: true\nb: false")

    assert reviewed(behind("not (or .Values.a .Values.b)"), behind("and (not .Values.b) (not .Values.a)")).quiet
    assert changes(reviewed(behind(".Values.a"), behind(".Values.b"))) == [("condition", "pods", "get", None)]


def test_turning_a_grant_on_in_values_says_so():
    template = role(f"{{{{ if .Values.a }}}}\n{PODS}{{{{ end }}}}")
    assert "On by default" in markdown.summary(reviewed(chart(template, "a: false"), chart(template, "a: true")))


def test_a_change_to_a_helper_alone_is_reviewed():
    base, head = (
        chart(role(rule("pods", '{{ include "verb" . }}')), helpers=f'{{{{ define "verb" }}}}{verb}{{{{ end }}}}')
        for verb in ("get", "delete")
    )
    assert changes(reviewed(base, head)) == [("added", "pods", "delete", None), ("removed", "pods", "get", None)]


def test_a_file_that_became_unreadable_removes_nothing():
    result = reviewed(chart(role(PODS)), chart("{{ if }}" + role(PODS)))
    assert (changes(result), len(result.unread), result.fails("never")) == ([], 1, True)


def test_a_file_that_became_readable_says_why_all_of_it_is_new():
    result = reviewed(chart("{{ if }}" + role(PODS)), chart(role(PODS)))
    assert not result.unread
    assert "could not be read in the base" in markdown.summary(result)


def test_an_old_unreadable_file_is_not_reported_again():
    broken = {"broken": "{{ if }}" + role(PODS, "broken")}
    result = reviewed(chart(role(PODS), **broken), chart(role(rule("pods", "list")), **broken))
    assert (len(changes(result)), result.unread) == (2, ())


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (("RoleBinding", "one", "a"), ("RoleBinding", "two", "a"), []),
        (("RoleBinding", "one", "a"), ("RoleBinding", "one", "b"), ["added", "removed"]),
        (("RoleBinding", "one", "a"), ("ClusterRoleBinding", "one", "a"), ["added", "removed"]),
    ],
)
def test_a_binding_changes_with_its_subject_or_scope_and_not_its_name(before, after, expected):
    binding = "kind: {}\nmetadata: {{name: {}}}\nsubjects: [{{kind: User, name: {}}}]\n"
    binding += "roleRef: {{kind: ClusterRole, name: op}}"
    base, head = (chart(role(PODS), binding=binding.format(*side)) for side in (before, after))
    assert [change.kind for change in reviewed(base, head).installs[0].bindings] == expected


def test_a_plain_role_that_moves_to_another_folder_changes_nothing():
    binding = "kind: ClusterRoleBinding\nmetadata: {name: b}\nroleRef: {kind: ClusterRole, name: op}\n"
    kept = {"deploy/binding.yaml": binding + "subjects: [{kind: User, name: a}]"}
    assert reviewed(kept | {"deploy/role.yaml": role(PODS)}, kept | {"deploy/cluster/role.yaml": role(PODS)}).quiet


@pytest.mark.parametrize(("comment", "severity"), [("", "warning"), ("  # Editors rotate the keys.", "note")])
def test_an_aggregation_label_is_a_change_that_needs_its_own_reason(comment, severity):
    text = role("# Mount the keys.\n" + rule("secrets", "get"))
    label = f"  labels:\n    rbac.authorization.k8s.io/aggregate-to-view: 'true'{comment}\n"
    result = reviewed(chart(text), chart(text.replace("rules:", f"{label}rules:")))
    assert markdown.verdict(result).endswith("1 aggregation label added.")
    assert result.findings[0].severity == severity


def test_an_aggregation_label_that_is_switched_on_is_a_change():
    label = "  labels:\n    {{ if .Values.a }}example.com/aggregate-to-op: 'true'{{ end }}\n"
    text = role(PODS).replace("rules:", f"{label}rules:")
    assert not reviewed(chart(text, "a: false"), chart(text, "a: true")).quiet


def test_a_template_that_moves_behind_a_link_changes_nothing():
    text = role(PODS, "{{ .Chart.Name }}")
    assert reviewed(chart(text), chart(Link("../../shared/role.yaml")) | {"shared/role.yaml": text}).quiet
