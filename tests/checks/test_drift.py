"""Markers, the generated role, the chart and the bundle of one operator."""

import pytest

from tests import charts
from tests.evidence.go import module
from tests.evidence.go.module import chart, config

READS = "r.Get(ctx, key, widget)\nkubekit.Sync(ctx, r.Client)\n"
WIDGETS, ROUTES, JOBS = "example.com/widgets get,list,watch", "example.net/routes create", "batch/jobs create"
CSV = "bundle/manifests/widget.clusterserviceversion.yaml"


def markers(*rows, body=READS):
    lines = ""
    for row in rows:
        target, verbs = row.split()
        group, _, resource = target.partition("/")
        lines += f"// +kubebuilder:rbac:groups={group},resources={resource},verbs={verbs.replace(',', ';')}\n"
    return module.operator(body, lines)


def bundle(*rows):
    rules = "".join(f"          {line}\n" for line in module.role(rows).partition("rules:\n")[2].splitlines())
    return {
        CSV: "apiVersion: operators.coreos.com/v1alpha1\nkind: ClusterServiceVersion\nmetadata: {name: widget.v1}\n"
        "spec:\n  install:\n    spec:\n      clusterPermissions:\n        - serviceAccountName: manager\n"
        f"          rules:\n{rules}"
    }


def everywhere(*rows):
    return markers(*rows) | config(*rows) | chart(*rows)


def switched(row, on):
    rules = module.role([row]).partition("rules:\n")[2]
    files = chart(WIDGETS) | {"chart/values.yaml": f"extra: {on}"}
    files["chart/templates/role.yaml"] += f"{{{{- if .Values.extra }}}}\n{rules}{{{{- end }}}}\n"
    return files


def drift(base, head):
    found = charts.findings(charts.reviewed(base, head, evidence=True), "drift")
    return [(finding.severity, finding.place.path, finding.title) for finding in found]


BASE = everywhere(WIDGETS)


def test_a_marker_that_was_not_regenerated():
    result = charts.reviewed(BASE, BASE | markers(WIDGETS, "*/* *"), evidence=True)
    (finding,) = result.findings
    assert (finding.check, finding.severity, finding.place.path) == ("drift", "warning", "cmd/main.go")
    assert finding.title == (
        "`*` on `*/*` is added to the markers, but not `config/rbac/role.yaml` or the chart `chart`"
    )
    assert [(entry.path, entry.line) for entry in result.not_checked] == [finding.place]
    assert "make manifests" in finding.detail
    assert "chart/templates/role.yaml" in finding.detail


def test_a_marker_in_a_new_package_counts_and_one_in_a_test_folder_does_not():
    text = "package mesh\n\n// +kubebuilder:rbac:groups=example.net,resources=routes,verbs=create\n"
    assert [path for _, path, _ in drift(BASE, BASE | {"internal/mesh/a.go": text})] == ["internal/mesh/a.go"]
    assert drift(BASE, BASE | {"test/mesh/a.go": text}) == []


def test_a_marker_that_moves_or_repeats_a_grant_changes_nothing():
    text = "package mesh\n\n// +kubebuilder:rbac:groups=example.com,resources=widgets,verbs=get;list;watch\n"
    assert drift(BASE, BASE | {"internal/mesh/a.go": text}) == []
    assert drift(BASE, BASE | markers() | {"internal/mesh/a.go": text}) == []


def test_the_chart_lags():
    head = BASE | markers(WIDGETS, ROUTES) | config(WIDGETS, ROUTES)
    title = "`create` on `example.net/routes` is added to the markers, but not the chart `chart`"
    assert drift(BASE, head) == [("warning", "cmd/main.go", title)]
    assert drift(BASE, everywhere(WIDGETS, ROUTES)) == []
    assert not charts.reviewed(BASE, head, evidence=True).not_checked


@pytest.mark.parametrize(
    ("edit", "path"), [(config, "config/rbac/role.yaml"), (chart, "chart/templates/role.yaml")], ids=["role", "chart"]
)
def test_the_markers_lag_behind_an_edit_by_hand(edit, path):
    ((severity, place, title),) = drift(BASE, BASE | edit(WIDGETS, ROUTES))
    assert (severity, place) == ("warning", path)
    assert "but not the markers" in title


def test_a_removal_that_the_chart_does_not_follow():
    base = everywhere(WIDGETS, ROUTES)
    title = "`create` on `example.net/routes` is removed from the markers, but not the chart `chart`"
    assert drift(base, base | markers(WIDGETS) | config(WIDGETS)) == [("warning", "chart/templates/role.yaml", title)]
    assert drift(base, BASE) == []


def test_the_chart_of_another_program_does_not_lag():
    other = chart(WIDGETS)
    workload = other["chart/templates/manager.yaml"].replace("example.com/widget-operator:1", "example.net/other:1")
    other["chart/templates/manager.yaml"] = workload.replace("/manager]", "/other]").replace(": manager,", ": other,")
    other["chart/templates/manager.yaml"] = other["chart/templates/manager.yaml"].replace(
        "Name: manager", "Name: other"
    )
    assert drift(BASE | other, everywhere(WIDGETS, ROUTES) | other) == []


def test_it_does_not_repeat_a_missing_permission():
    head = BASE | markers(WIDGETS, JOBS, body=READS + "r.Create(ctx, &batchv1.Job{})") | config(WIDGETS, JOBS)
    result = charts.reviewed(BASE, head, evidence=True)
    assert charts.findings(result, "missing-permission")
    assert not charts.findings(result, "drift")


def test_the_lag_of_a_bundle_is_a_note():
    base = BASE | bundle(WIDGETS)
    assert [found[:2] for found in drift(base, base | everywhere(WIDGETS, ROUTES))] == [("note", CSV)]
    assert drift(base, everywhere(WIDGETS, ROUTES) | bundle(WIDGETS, ROUTES)) == []


def test_a_bundle_lags_behind_a_chart_where_there_are_no_markers():
    base = chart(WIDGETS) | bundle(WIDGETS)
    assert [found[:2] for found in drift(base, base | chart(WIDGETS, ROUTES))] == [("note", CSV)]


def test_an_old_difference_is_a_note_in_an_audit_and_nothing_in_a_review():
    base = everywhere(WIDGETS, ROUTES) | chart(WIDGETS)
    (note,) = charts.findings(charts.audited(base, evidence=True), "drift")
    assert (note.severity, note.title) == ("note", "The chart `chart` differs from the markers")
    assert drift(base, everywhere(WIDGETS, ROUTES, JOBS) | chart(WIDGETS, JOBS)) == []
    assert drift(base, base | chart(WIDGETS, ROUTES)) == []
    assert not charts.findings(charts.audited(BASE, evidence=True), "drift")


def test_a_grant_that_the_chart_gives_only_behind_a_switch_that_is_off():
    head = everywhere(WIDGETS, ROUTES)
    ((severity, _, title),) = drift(BASE, head | switched(ROUTES, "false"))
    assert (severity, title.endswith("only behind a switch that is off")) == ("warning", True)
    assert drift(BASE, head | switched(ROUTES, "true")) == []


def test_an_audit_warns_of_a_switched_grant_that_the_source_always_needs():
    files = markers(WIDGETS, JOBS, body=READS + "r.Create(ctx, &batchv1.Job{})") | config(WIDGETS, JOBS)
    result = charts.audited(files | switched(JOBS, "false"), evidence=True)
    checks = ("drift", "conditional-permission", "missing-permission")
    assert [(found.check, found.severity) for found in result.findings if found.check in checks] == [
        ("drift", "warning")
    ]


def test_a_chart_may_keep_what_the_source_still_uses():
    body = READS + "r.Create(ctx, &batchv1.Job{})"
    base = everywhere(WIDGETS, JOBS) | markers(WIDGETS, JOBS, body=body)
    assert drift(base, base | markers(WIDGETS, body=body) | config(WIDGETS)) == []


def test_a_chart_need_not_follow_a_marker_that_nothing_uses():
    body = "r.Get(ctx, key, widget)"
    base = BASE | markers(WIDGETS, body=body)
    assert drift(base, base | markers(WIDGETS, JOBS, body=body) | config(WIDGETS, JOBS)) == []


def test_a_role_that_catches_up_with_its_markers_leaves_an_old_difference():
    base = BASE | markers(WIDGETS, ROUTES)
    assert drift(base, base | config(WIDGETS, ROUTES)) == []


def test_a_chart_need_not_follow_a_rule_that_grants_nothing():
    misplaced = "batch/deployments get"
    assert drift(BASE, BASE | markers(WIDGETS, misplaced) | config(WIDGETS, misplaced)) == []


def test_a_second_generated_file_lags_unless_it_is_an_excerpt():
    base, head = everywhere(WIDGETS, ROUTES), everywhere(WIDGETS, ROUTES, JOBS)
    whole, excerpt = ({"deploy/role.yaml": module.role(rows)} for rows in ([WIDGETS, ROUTES], [WIDGETS]))
    ((_, _, title),) = drift(base | whole, head | whole)
    assert title.endswith("but not `deploy/role.yaml`")
    assert drift(base | excerpt, head | excerpt) == []
