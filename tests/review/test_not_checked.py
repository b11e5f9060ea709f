"""What may affect access and is not judged is named, where the pull request touches it."""

from dataclasses import replace

import pytest

from bot.base import limits
from bot.report import data, markdown
from bot.review.flow import Options, review
from tests.charts import audited, chart, findings, reviewed, role, rule, tree

PODS = "# Report readiness.\n" + rule("pods", "get")
ADMIN = (
    "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBinding\nmetadata: {name: boot}\n"
    "roleRef: {kind: ClusterRole, name: cluster-admin}\nsubjects: [{kind: ServiceAccount, name: ci, namespace: n}]\n"
)
SETTINGS = ".github/rbac-bot.yml"


def named(result):
    return [(entry.path, entry.line) for entry in result.not_checked]


def test_it_stands_in_the_headline_and_the_json_and_fails_only_on_request():
    added = {"tests/role.yaml": role(rule("pods", "get") + rule("users", "impersonate"))}
    result = reviewed({}, added)
    assert "RBAC review: 1 file not checked" in markdown.summary(result)
    assert "No change to access" not in markdown.summary(result)
    [entry] = data.report(result)["not_checked"]
    assert (entry["path"], entry["line"], entry["what"]) == ("tests/role.yaml", 9, "RBAC in a test folder")
    assert "`impersonate` on `users`" in entry["reason"]
    assert (result.findings, result.quiet, result.fails("note")) == ((), True, False)
    strict = {SETTINGS: "fail-on-unchecked: true"}
    assert reviewed(strict, strict | added).fails("never")
    assert not reviewed(strict | added, strict | added | {"README.md": "words"}).fails("note")


def test_cluster_admin_in_a_test_folder_is_worth_a_comment():
    result = reviewed({}, {"clusters/test/boot.yaml": ADMIN})
    assert (result.quiet, result.fails("note")) == (False, False)
    assert "`ci` is bound to `cluster-admin`" in markdown.summary(result)
    assert reviewed({}, {"clusters/test/boot.yaml": ADMIN.replace("cluster-admin", "view")}).quiet


def test_a_test_folder_is_checked_when_it_is_asked_for():
    files = {"tests/e2e/role.yaml": role(rule("*", "*"))}
    assert (audited(files).findings, len(audited(files).not_checked)) == ((), 1)
    asked = audited(files, paths=["tests/e2e"])
    assert findings(asked, "wildcard")
    assert not asked.not_checked


def test_a_role_that_moves_out_of_a_test_folder_is_new():
    text = role(rule("users", "impersonate"))
    assert findings(reviewed({"tests/role.yaml": text}, {"deploy/role.yaml": text}), "impersonation")


def test_what_a_fixture_takes_from_a_real_install_is_checked_there():
    overlays = {
        "deploy/kustomization.yaml": "resources: [role.yaml]",
        "tests/kustomization.yaml": "namePrefix: test-\nresources: [../deploy]",
    }
    base, head = (overlays | {"deploy/role.yaml": role(rules)} for rules in (PODS, PODS + rule("users", "impersonate")))
    result = reviewed(base, head)
    assert (len(findings(result, "impersonation")), result.not_checked) == (1, ())


def test_a_broken_fixture_is_named_only_when_it_is_touched():
    broken = {"tests/broken.yaml": role("- verbs: [get")}
    result = reviewed({}, broken)
    assert (result.unread, [path for path, _ in named(result)]) == ((), ["tests/broken.yaml"])
    assert not reviewed(broken, broken | {"tests/pod.yaml": "kind: Pod"}).not_checked


def umbrella(values, locked="1.0.0"):
    dependency = "{name: db, version: '%s', repository: 'https://charts.example.com', condition: db.enabled}"
    return chart(role(PODS), values) | {
        "chart/Chart.yaml": f"apiVersion: v2\nname: demo\nversion: 1.0.0\ndependencies: [{dependency % '^1.0.0'}]\n",
        "chart/Chart.lock": f"dependencies: [{dependency % locked}]\n",
    }


@pytest.mark.parametrize(
    ("before", "after", "places"),
    [
        ("db:\n  admin: false", "db:\n  admin: true", [("chart/values.yaml", 2)]),
        ("db: {admin: false}", "", [("chart/values.yaml", None)]),
        ("", "a: 1\nglobal: {rbac: true}", [("chart/values.yaml", 2)]),
        ("db: {enabled: true}", "db: {enabled: false}", [("chart/Chart.yaml", None)]),
        ("db: {a: 1, b: 2}", "replicas: 3\ndb: {b: 2, a: 1} # moved", []),
    ],
)
def test_values_for_an_absent_dependency(before, after, places):
    result = reviewed(umbrella(before), umbrella(after))
    assert (named(result), result.unread) == (places, ())


@pytest.mark.parametrize("head", [umbrella("db: {enabled: true}"), umbrella("db: {enabled: false}", locked="1.1.0")])
def test_to_switch_on_or_relock_an_absent_dependency_is_like_adding_it(head):
    base = umbrella("db: {enabled: false}")
    assert [entry.place.path for entry in reviewed(base, head).unread] == ["chart/Chart.yaml"]
    ignored = {SETTINGS: 'ignore: ["**/Chart.yaml"]'}
    result = reviewed(base | ignored, head | ignored)
    assert (result.unread, result.not_checked) == ((), ())


def test_a_submodule_is_named_when_it_moves():
    def at(commit):
        return replace(tree({}), submodules={"deploy/shared": commit * 40})

    [entry] = review(at("a"), at("b"), Options()).not_checked
    assert (entry.path, entry.what) == ("deploy/shared", "the submodule's move from `aaaaaaaa` to `bbbbbbbb`")
    assert not review(at("a"), at("a"), Options()).not_checked


@pytest.mark.parametrize(
    "document",
    [
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: db}\nspec: {version: V}\n",
        "apiVersion: argoproj.io/v1alpha1\r\nkind: Application\r\nmetadata: {name: db}\r\nspec: {version: V}\r\n",
        '{"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "spec": {"version": "V"}}\n',
    ],
)
def test_what_flux_or_argo_cd_installs(document):
    old = "kind: Namespace\n---\n" + document
    assert [
        path for path, _ in named(reviewed({"a.yaml": old}, {"a.yaml": old.replace("V}", "W}").replace('"V"', "2")}))
    ] == ["a.yaml"]
    assert named(reviewed({"a.yaml": old}, {})) == [("a.yaml", None)]
    assert not reviewed({"a.yaml": old}, {"b.yaml": old.replace("Namespace", "Secret") + "# A remark.\n"}).not_checked


def test_another_kind_of_argo_is_not_named():
    assert not reviewed({}, {"a.yaml": "apiVersion: argoproj.io/v1alpha1\nkind: AnalysisTemplate\n"}).not_checked


@pytest.mark.parametrize(
    ("path", "text", "language"),
    [
        ("lib/op.libsonnet", "{ role: { kind: 'ClusterRole', rules: [{ verbs: ['*'] }] } }", "jsonnet"),
        ("roles/op/templates/role.yml.j2", role(rule("pods", "get"), "{{ name }}"), "a Jinja template"),
        ("deploy/role.yaml", role("{% if admin %}\n" + rule("*", "*") + "{% endif %}"), "a Jinja template"),
        ("deploy/role.yaml", role(PODS, "{{ name }}-reader"), "a template"),
        ("deploy/role.yaml", role(PODS).replace("['get']", "[${VERBS}]"), "an envsubst template"),
        ("deploy/role.yaml", role(PODS).replace("['get']", "$VERBS"), "an envsubst template"),
        ("deploy/role.yaml", role(PODS) + "${MORE_RULES}\n", "an envsubst template"),
        ("deploy/admin.yaml", ADMIN.replace("cluster-admin", "'${ROLE}'"), "an envsubst template"),
        ("deploy/role.yaml.tmpl", role(PODS, "${NAME}"), "an envsubst template"),
    ],
)
def test_rbac_in_another_tools_template(path, text, language):
    result = reviewed({}, {path: text})
    assert [(entry.path, entry.what) for entry in result.not_checked] == [(path, f"RBAC in {language}")]
    assert not result.unread
    assert not reviewed({path: text}, {path: text, "deploy/other.yaml": role(PODS, "other")}).not_checked


@pytest.mark.parametrize(
    "files",
    [
        {"lib/dashboard.jsonnet": "{ title: 'Latency' }"},
        {"deploy/role.yaml": role(PODS + "# Render with {{ care }} or ${CARE}.", "${NAME}")},
        chart("{{ include 'role' . }}".replace("'", '"'), helpers='{{ define "role" }}\n' + role(PODS) + "{{ end }}"),
    ],
)
def test_what_is_read_or_holds_no_rbac_is_not_named(files):
    result = reviewed({}, files)
    assert (result.not_checked, result.unread) == ((), ())


def test_a_list_that_holds_itself_ends():
    text = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nitems: &all [{items: *all}]\n"
    assert named(reviewed({}, {"a.yaml": text})) == [("a.yaml", 2)]


def test_a_template_that_an_overlay_switches_on_is_named():
    files = {
        "deploy/role.yaml": role(PODS).replace("['get']", "[${VERBS}]"),
        "deploy/kustomization.yaml": "resources: []",
    }
    result = reviewed(files, files | {"deploy/kustomization.yaml": "resources: [role.yaml]"})
    assert ([path for path, _ in named(result)], result.unread) == (["deploy/role.yaml"], ())


def test_a_variable_does_not_excuse_broken_yaml():
    assert reviewed({}, {"deploy/role.yaml": role("- verbs: [get", "${NAME}")}).unread


def test_a_changed_values_file_is_another_set_of_values():
    files = chart("{{ if .Values.admin }}\n" + ADMIN + "{{ end }}", "admin: false")
    [finding] = reviewed(files, files | {"chart/values-prod.yaml": "admin: true"}).findings
    assert finding.check == "admin-binding"
    assert finding.detail.endswith("This is with `chart/values-prod.yaml`.")
    on = files | {"chart/values-prod.yaml": "admin: true"}
    assert reviewed(on, files | {"chart/values-prod.yaml": "admin: true\nreplicas: 2"}).quiet
    assert reviewed(files, files | {"chart/ci/admin-values.yaml": "admin: true"}).quiet


def test_a_template_that_changes_with_a_values_file_is_reported_once():
    head = chart(role(PODS + rule("nodes", "get"))) | {"chart/values-prod.yaml": "replicas: 2"}
    result = reviewed(chart(role(PODS)), head)
    assert len(result.findings) == 1
    assert "1 permission added" in markdown.summary(result)
    assert "copy" not in markdown.summary(result)


@pytest.mark.parametrize("size", [2**20, limits.FILE_BYTES + 1])
def test_a_large_file_fails_only_if_it_holds_rbac(size):
    schema = (
        '{"kind": "ClusterRole", "verbs": {}, "apiVersion": {"type": "string"}, "of": [' + "1," * (size // 2) + "1]}"
    )
    result = reviewed({}, {"api/swagger.json": schema})
    assert (result.unread, result.not_checked) == ((), ())
    real = schema.replace('{"type": "string"}', '"rbac.authorization.k8s.io/v1"')
    assert reviewed({}, {"api/all.json": real}).unread
