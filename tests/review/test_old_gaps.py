"""When only the source changes, the base is analysed for a note only if the change touches the way to its request."""

import pytest

from bot.evidence.go import programs
from bot.inputs.helm import format as helm
from tests.charts import reviewed
from tests.evidence.go.module import chart, go_mod

HEAD = 'package main\nimport ("flag"; "sigs.k8s.io/controller-runtime/pkg/client"; corev1 "k8s.io/api/core/v1")\n'


def file(name, code):
    return {f"cmd/{name}.go": HEAD + code}


def kinds(*names):
    objects = ", ".join(f"&corev1.{name}{{}}" for name in names)
    return file("kinds", f"func kinds() []client.Object {{ return []client.Object{{{objects}}} }}")


def main(more=""):
    body = (
        f'var c client.Client; c.Create(nil, &corev1.Pod{{}}); greet(); if *flag.Bool("tidy", false, "") {{ {more} }}'
    )
    return file("main", f"func main() {{ {body} }}")


START = (
    {"go.mod": go_mod()}
    | chart("pods create")
    | main("tidy(c)")
    | file("tidy", "func tidy(c client.Client) { sweep(c) }")
    | file("sweep", "func sweep(c client.Client) { for _, it := range kinds() { c.Delete(nil, it) } }")
    | file("unused", "func forget(c client.Client) { c.Delete(nil, &corev1.Node{}) }")
    | file("greet", "func greet() {}")
    | kinds("Secret")
)
ELSEWHERE = file("greet", "func greet() { println() }")


@pytest.fixture
def analyses(monkeypatch):
    mains, graph = [], programs.CallGraph
    monkeypatch.setattr(programs, "CallGraph", lambda main, *rest: mains.append(main) or graph(main, *rest))
    return mains


def noted(base, edit):
    findings = reviewed(base, base | edit, evidence=True).findings
    return [(finding.check, finding.grants[0].resource) for finding in findings]


@pytest.mark.parametrize(
    ("edit", "resource"),
    [
        (main("tidy(c); forget(c)"), "nodes"),
        (file("tidy", "func tidy(c client.Client) { sweep(c); forget(c) }"), "nodes"),
        (kinds("Secret", "Service"), "services"),
    ],
    ids=["main", "a caller", "where the object is made"],
)
def test_a_new_way_to_an_unchanged_call_is_noted(edit, resource):
    assert noted(START, edit) == [("optional-permission", resource)]


@pytest.mark.parametrize(
    ("settings", "sides"), [("", 1), ("fail-on: note", 2), ("checks: {optional-permission: error}", 2)]
)
def test_an_edit_elsewhere_needs_no_base_unless_notes_can_fail(analyses, settings, sides):
    assert noted(START | {".github/rbac-bot.yml": settings}, ELSEWHERE) == []
    assert len(analyses) == sides


def test_a_chart_with_no_role_is_not_rendered_for_a_change_to_the_source(monkeypatch):
    roots, read = [], helm.read_chart
    monkeypatch.setattr(helm, "read_chart", lambda tree, it, *rest: roots.append(it.root) or read(tree, it, *rest))
    policies = {"policies/Chart.yaml": "name: policies\nversion: 1.0.0\n", "policies/templates/a.yaml": "kind: Policy"}
    assert noted(START | policies, ELSEWHERE) == []
    assert roots == ["chart"]
