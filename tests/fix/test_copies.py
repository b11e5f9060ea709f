"""A marker and every hand-kept copy of it change together, or none does."""

import pytest

from bot.fix.plan import fix
from bot.report import markdown
from bot.review.flow import Options
from tests.charts import TEMPLATE, chart, reviewed, role, rule, tree
from tests.fix.program import DEPLOYMENT, fixed, operator, text
from tests.fix.test_markers import GO, ROLE, generated, marker, project

MANAGER, MANIFEST = "config/manager/manager.yaml", "deploy/operator.yaml"
MARKERS = "\n".join([marker("configmaps", "create;patch"), marker("services", "create;delete;update")])
SERVICES = rule("services", "create", "delete", "update")
RULES = rule("configmaps", "create", "patch") + SERVICES
SIDECAR = DEPLOYMENT.replace("---", "        - {name: agent, image: example.org/agent:2}\n---", 1)


def repository(rules=RULES, values="", deployment=DEPLOYMENT):
    files = project(MARKERS, configmaps="create patch", services="create delete update")
    return files | chart(role(rules), values, operator=deployment)


def holding(files, result, verb):
    """The hand-kept files that still have the verb."""
    after = tree(files).edited(result.files)
    return [path for path in (GO, TEMPLATE, MANIFEST) if path in files and verb in after.text(path)]


@pytest.mark.parametrize("copy", [role(RULES), generated(configmaps="create patch", services="create delete update")])
def test_the_marker_the_chart_and_a_manifest_change_together(copy):
    files = repository() | {MANIFEST: f"{DEPLOYMENT}---\n{copy}"}
    result = fixed(files, ["remove"])
    assert (sorted(result.files), list(result.regenerate)) == ([TEMPLATE, MANIFEST, GO], [ROLE])
    assert holding(files, result, "patch") == holding(files, result, "update") == []
    assert not result.findings


def test_a_generated_role_that_nothing_binds_follows_the_chart():
    files = repository()
    del files[MANAGER]
    assert sorted(fixed(files, ["remove"]).files) == [TEMPLATE, GO]


@pytest.mark.parametrize(("path", "other"), [(MANAGER, ROLE), ("chart/templates/operator.yaml", TEMPLATE)])
def test_none_changes_where_one_is_not_proved_unused(path, other):
    result = fixed(repository() | {path: SIDECAR}, ["remove"])
    assert not result.files
    (reason,) = {entry.reason.partition(". ")[0] for entry in result.left}
    assert reason == f"It stays in step with `op` in `{other}`, where it is not proved unused"


def test_what_one_copy_cannot_lose_stays_in_all_and_the_rest_goes():
    from_values = "- apiGroups: ['']\n  resources: {{ toJson .Values.kinds }}\n  verbs: [create, patch]\n"
    files = repository(from_values + SERVICES, "kinds: [configmaps]\n")
    result = fixed(files, ["remove"])
    assert (holding(files, result, "patch"), holding(files, result, "update")) == ([GO, TEMPLATE], [])
    reasons = {entry.place.path: entry.reason for entry in result.left}
    assert reasons[GO] == f"It stays in step with `op` in `{TEMPLATE}`, where it cannot be removed."
    assert reasons[TEMPLATE].startswith("Remove it by hand: ")


def test_an_exception_for_one_copy_keeps_all():
    files = repository() | {TEMPLATE: role(RULES, "charted")}
    files["chart/templates/operator.yaml"] = DEPLOYMENT.replace("ClusterRole, name: op", "ClusterRole, name: charted")
    files[".github/rbac-bot.yml"] = "exceptions: [{check: unused-permission, role: charted, reason: For plug-ins.}]\n"
    result = fixed(files, ["remove"])
    assert not result.files
    assert result.left[0].reason.endswith("where the settings keep it.")


def test_a_path_does_not_tear_copies_apart():
    files = repository()
    result = fixed(files, ["remove"], ["chart"])
    assert not result.files
    assert result.left[0].reason == f"It stays in step with `op` in `{ROLE}`. Name that file too, or give no path."
    assert sorted(fixed(files, ["remove"], ["chart", ROLE]).files) == [TEMPLATE, GO]
    assert sorted(fix(tree(files), Options(), ["remove"], ["chart"], copies_follow=True).files) == [TEMPLATE, GO]


def test_what_only_the_chart_has_goes_from_it_alone():
    result = fixed(repository(RULES + rule("nodes", "get")), ["remove"], ["chart"])
    assert (list(result.files), text(result)) == ([TEMPLATE], role(RULES))


def test_a_copy_at_another_scope_counts():
    in_namespace = SIDECAR.replace("ClusterRole", "Role")
    files = repository(deployment=in_namespace) | {TEMPLATE: role(RULES).replace("ClusterRole", "Role")}
    assert not fixed(files, ["remove"]).files


def test_a_chart_that_cannot_be_read_keeps_what_it_names():
    files = repository(rule("configmaps", "create", "patch") + "{{ if }}")
    result = fixed(files, ["remove"])
    assert ("patch" in text(result, GO), "update" in text(result, GO)) == (True, False)
    assert result.left[0].reason == f"`{TEMPLATE}` cannot be read, and may hold a copy of it."


def test_an_old_release_and_another_holders_role_are_no_copies():
    others = {
        "releases/v1.2.0.yaml": f"{DEPLOYMENT}---\n{role(RULES)}",
        "examples/rbac.yaml": role(RULES, "tenant"),
    }
    assert sorted(fixed(repository() | others, ["remove"]).files) == [TEMPLATE, GO]


def test_copies_without_markers_keep_in_step_too():
    rules = role(rule("configmaps", "get", "patch"))
    assert sorted(fixed(operator(rules) | {MANIFEST: f"{DEPLOYMENT}---\n{rules}"}, ["remove"]).files) == [
        TEMPLATE,
        MANIFEST,
    ]
    assert not fixed(operator(rules) | {MANIFEST: f"{SIDECAR}---\n{rules}"}, ["remove"]).files


def overlays(extra=""):
    workload, _, binding = DEPLOYMENT.partition("---\n")
    return repository() | {
        MANAGER: workload,
        "config/manager/kustomization.yaml": "resources: [manager.yaml]\n",
        "config/rbac/binding.yaml": binding,
        "config/rbac/kustomization.yaml": "resources: [role.yaml, binding.yaml]\n",
        "config/default/kustomization.yaml": "resources: [../rbac, ../manager]\n",
        "config/laptop/kustomization.yaml": f"resources: [../rbac{extra}]\n",
    }


def test_an_overlay_with_no_workload_follows_the_one_that_runs_the_operator():
    assert sorted(fixed(overlays(), ["remove"]).files) == [TEMPLATE, GO]


@pytest.mark.parametrize(
    "more",
    [
        DEPLOYMENT.partition("---\n")[2].replace("  name: op", "  name: team").replace("ServiceAccount", "Group"),
        SIDECAR.partition("---\n")[0],
    ],
)
def test_an_overlay_with_another_holder_or_workload_keeps_the_role(more):
    assert not fixed(overlays(", more.yaml") | {"config/laptop/more.yaml": more}, ["remove"]).files


def test_the_charts_table_quotes_the_comment_that_goes_with_a_marker():
    kept, rules = marker("services", "create;delete"), rule("services", "create", "delete")
    markers = f"{kept}\n// Kept for older releases.\n{marker('nodes', 'get')}"
    base = project(markers, services="create delete", nodes="get") | chart(role(rules + rule("nodes", "get")))
    head = project(kept, services="create delete") | chart(role(rules))
    workloads = {MANAGER: SIDECAR, "chart/templates/operator.yaml": DEPLOYMENT}
    shown = markdown.summary(reviewed(base | workloads, head | workloads, evidence=True))
    assert 'No code touches Nodes. Its marker said: "Kept for older releases."' in shown
