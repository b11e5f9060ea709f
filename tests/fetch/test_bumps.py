"""What a review says of another project's chart, for each way to install one."""

import subprocess

import pytest
import yaml

from tests import oracles
from tests.charts import role, rule, write
from tests.fetch.servers import helm, package
from tests.fetch.widget import BUMP, FIRST, WAYS, allowing, argo, dependency, flux, kustomization, widget
from tests.inputs.helm.real import granted_in
from tests.inputs.helm.test_against_helm import packed

each_way = pytest.mark.parametrize("way", WAYS)
EXEC = {("added", "pods/exec", "create")}


def changes(report):
    return {(change["change"], change["resource"], change["verb"]) for change in report["changes"]}


def places(entries):
    return [(entry["path"], entry["line"]) for entry in entries]


def granted(report):
    return {
        (held["role"]["kind"], held["role"]["name"], held["group"], held["resource"], held["verb"], None)
        for held in report["permissions"]
    }


@pytest.fixture
def review(command, site):
    allowed = allowing(site.stable)
    return lambda base, head, *more, **options: command("review", base | allowed, head | allowed, *more, **options)


@each_way
def test_a_bump_shows_what_it_grants_and_drops(command, source, way):
    report = command("review", way(source, "1.0.0") | allowing(source), way(source, "2.0.0") | allowing(source))
    assert changes(report) == BUMP
    assert (report["unread"], report["not_checked"], report["bindings"]) == ([], [], [])
    (finding,) = report["findings"]
    assert (finding["check"], finding["path"], finding["line"]) == ("sensitive-access", *WAYS[way])
    assert "`templates/role.yaml:9` of `widget 2.0.0`" in finding["message"]
    assert "comment" not in finding["message"]
    assert set(places(report["changes"])) == {WAYS[way]}
    assert report["notices"][-1] == "These values leave off 2 permissions of `widget 2.0.0`, 1 of them new."


@each_way
def test_a_bump_that_changes_no_access_is_quiet(command, source, way):
    old, new = (way(source, version) | allowing(source) for version in ("1.0.0", "1.0.1+build"))
    assert "No change to access" in command("review", old, new, form="text")


@each_way
def test_by_default_nothing_is_fetched_and_the_line_to_add_is_named(command, site, way):
    report = command("review", way(site.stable, "1.0.0"), way(site.stable, "2.0.0") | allowing(site.stable))
    (entry,) = report["unread"] if way is dependency else report["not_checked"]
    assert f"`- {site.stable}` under `chart-sources`" in entry["reason"]
    assert (site.requests, report["changes"]) == ([], [])


@each_way
def test_fetch_needs_no_settings(command, site, way):
    assert changes(command("review", way(site.stable, "1.0.0"), way(site.stable, "2.0.0"), "--fetch")) == BUMP


@each_way
def test_a_version_that_is_not_there_is_unread_and_drops_nothing(review, site, way):
    own = {"own/role.yaml": role(rule("leases", "get"))}
    report = review(way(site.stable, "1.0.0"), way(site.stable, "9.0.0") | own)
    assert changes(report) == {("added", "leases", "get")}
    assert ["has no version that fits `9.0.0`" in entry["reason"] for entry in report["unread"]] == [True]


@each_way
def test_an_old_version_that_is_gone_makes_all_new(review, site, way):
    report = review(way(site.stable, "0.1.0"), way(site.stable, "1.0.0"))
    assert changes(report) == {("added", "pods", "get"), ("added", "endpoints", "get")}
    assert not report["unread"]
    assert "counts as new" in " ".join(report["notices"])


@pytest.mark.parametrize(
    ("way", "values", "place"),
    [
        (dependency, "widget:\n  other: 1\n  exec: true\n", ("app/values.yaml", 3)),
        (flux, "  values:\n    other: 1\n    exec: true\n", ("apps/release.yaml", 12)),
        (argo, "    helm:\n      values: |\n        other: 1\n        exec: true\n", ("apps/application.yaml", 13)),
        (
            argo,
            "    helm:\n      valuesObject: {exec: true}\n      values: 'exec: no'\n",
            ("apps/application.yaml", 11),
        ),
        (argo, "    helm:\n      parameters:\n        - {name: exec, value: 'true'}\n", ("apps/application.yaml", 12)),
        (argo, "    helm: {valueFiles: [values-debug.yaml]}\n", WAYS[argo]),
        (flux, "      valuesFiles: [values.yaml, values-debug.yaml]\n", WAYS[flux]),
        (kustomization, "    valuesInline:\n      exec: true\n", ("apps/kustomization.yaml", 8)),
    ],
)
def test_a_finding_sits_on_the_value_that_causes_it(review, site, way, values, place):
    report = review(way(site.stable, "1.0.0"), way(site.stable, "1.0.0", values))
    assert changes(report) == EXEC
    assert places(report["findings"]) == [place]


def test_a_quoted_false_is_true_for_helm(review, site):
    base = flux(site.stable, "1.0.0")
    assert changes(review(base, flux(site.stable, "1.0.0", "  values: {exec: 'false'}\n"))) == EXEC
    assert not changes(review(base, flux(site.stable, "1.0.0", "  values: {exec: false}\n")))


def test_with_a_bump_and_a_value_each_finding_has_its_own_line(review, site):
    report = review(flux(site.stable, "1.0.0"), flux(site.stable, "2.0.0", "  values:\n    exec: true\n"))
    lines = {finding["permissions"][0]["resource"]: finding["line"] for finding in report["findings"]}
    assert lines == {"secrets": 8, "pods/exec": 11}


def test_a_rule_in_the_values_is_the_repositorys_own(review, site):
    values = "  values:\n    rules:\n      # Elects a leader.\n"
    values += "      - {apiGroups: [''], resources: [a], verbs: [get, list]}\n"
    report = review(flux(site.stable, "1.0.0"), flux(site.stable, "1.0.0", values))
    assert changes(report) == {("added", "a", "get"), ("added", "a", "list")}
    assert {(one["path"], one["line"], one["reason"]) for one in report["changes"]} == {
        ("apps/release.yaml", 13, "Elects a leader.")
    }


@pytest.mark.parametrize(
    ("way", "more", "name", "namespace"),
    [
        (flux, "", "shop-widget", "team"),
        (flux, "  targetNamespace: live\n", "live-shop-widget", "live"),
        (flux, "  targetNamespace: live\n  releaseName: mine\n", "mine-widget", "live"),
        (argo, "", "shop-widget", "team"),
        (argo, "    helm: {releaseName: mine}\n", "mine-widget", "team"),
    ],
)
def test_a_release_has_its_own_name_and_namespace(command, site, way, more, name, namespace):
    (binding,) = command("audit", "--repo", way(site.stable, "1.0.0", more), "--fetch")["bindings"]
    assert binding["subject"] == {"kind": "ServiceAccount", "name": name, "namespace": namespace}


def test_values_from_the_cluster_are_not_checked(review, site):
    more = "  valuesFrom:\n    - {kind: Secret, name: private}\n"
    report = review(flux(site.stable, "1.0.0", more), flux(site.stable, "2.0.0", more))
    assert changes(report) == BUMP
    assert places(report["not_checked"]) == [("apps/release.yaml", 11)]


def test_values_in_a_config_map_of_the_repository(review, site):
    base = flux(site.stable, "1.0.0", "  valuesFrom:\n    - {kind: ConfigMap, name: given}\n")
    config = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: given}\ndata:\n  values.yaml: |\n    exec: %s\n"
    report = review(base | {"apps/given.yaml": config % "false"}, base | {"apps/given.yaml": config % "true"})
    assert (places(report["findings"]), report["not_checked"]) == ([("apps/given.yaml", 6)], [])


def test_values_from_a_config_map_generator(review, site):
    base = flux(site.stable, "1.0.0", "  valuesFrom:\n    - {kind: ConfigMap, name: given}\n") | {
        "apps/kustomization.yaml": "resources: [release.yaml]\n"
        "configMapGenerator:\n  - {name: given, namespace: team, files: [values.yaml=mine.yaml]}\n"
    }
    report = review(base | {"apps/mine.yaml": "exec: false\n"}, base | {"apps/mine.yaml": "exec: true\n"})
    assert (places(report["findings"]), report["not_checked"]) == ([("apps/mine.yaml", 1)], [])


@pytest.mark.parametrize(
    "patch",
    [
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: shop}\n"
        "spec: {chart: {spec: {version: V}}}",
        "# A JSON patch.\n- op: replace\n  path: /spec/chart/spec/version\n  value: V",
    ],
)
def test_an_overlay_bumps_its_own_release(review, site, patch):
    files = flux(site.stable, "1.0.0") | {
        "apps/kustomization.yaml": "resources: [release.yaml]\n",
        "staging/kustomization.yaml": "resources: [../apps]\n",
        "live/kustomization.yaml": "resources: [../apps]\npatches: [{path: bump.yaml, target: {kind: HelmRelease}}]\n",
    }
    old, new = (files | {"live/bump.yaml": patch.replace(": V", f": {version}")} for version in ("1.0.0", "2.0.0"))
    report = review(old, new)
    assert (changes(report), len(report["changes"])) == (BUMP, 2)
    assert (places(report["findings"]), report["not_checked"]) == ([("live/bump.yaml", 4)], [])


@pytest.mark.parametrize(("old", "new"), [("tag: 1.0.0", "tag: 2.0.0"), ("semver: ~1.0", "semver: '>1', tag: 1.0.0")])
def test_an_oci_repository_is_bumped(command, registry, old, new):
    def files(reference):
        return allowing(registry.url) | {
            "release.yaml": "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: shop}\n"
            "spec: {chartRef: {kind: OCIRepository, name: widget}}\n",
            "source.yaml": "apiVersion: source.toolkit.fluxcd.io/v1\nkind: OCIRepository\nmetadata: {name: widget}\n"
            f"spec:\n  url: {registry.url}/widget\n  ref: {{{reference}}}\n",
        }

    report = command("review", files(old), files(new))
    assert (changes(report), places(report["findings"]), report["not_checked"]) == (BUMP, [("source.yaml", 6)], [])


def test_an_application_with_several_sources(review, site):
    application = (
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: shop}\nspec:\n  sources:\n"
        f"    - repoURL: {site.stable}\n      chart: widget\n      targetRevision: 1.0.0\n"
        "      helm: {valueFiles: [$own/given/shop.yaml]}\n"
        f"    - {{repoURL: '{site.url}/own.git', targetRevision: main, ref: own}}\n"
    )
    old, new = ({"app.yaml": application, "given/shop.yaml": f"exec: {on}\n"} for on in ("false", "true"))
    report = review(old, new)
    assert (changes(report), places(report["findings"]), report["not_checked"]) == (EXEC, [("given/shop.yaml", 1)], [])


def test_a_release_that_stays_as_it_is_is_not_fetched(review, site):
    old = flux(site.stable, "1.0.0")
    new = flux(site.stable, "1.0.0", "  # Not so often.\n  interval: 1h\n")
    new["moved/release.yaml"] = new.pop("apps/release.yaml")
    assert "No change to access" in review(old, new, form="text")
    assert site.requests == []


def test_a_release_that_goes(review, command, site):
    old = argo(site.stable, "1.0.0")
    assert changes(review(old, {})) == {("removed", "pods", "get"), ("removed", "endpoints", "get")}
    assert places(command("review", old, {"a.txt": ""})["not_checked"]) == [("apps/application.yaml", None)]


def test_the_lock_file_decides_and_else_the_newest_in_range(review, site):
    def locked(version):
        lock = f"dependencies:\n- name: widget\n  repository: {site.stable}\n  version: {version}\n"
        return dependency(site.stable, ">=1") | {"app/Chart.lock": lock}

    report = review(locked("1.0.0"), locked("2.0.0"))
    assert (changes(report), places(report["findings"])) == (BUMP, [("app/Chart.lock", 4)])
    assert changes(review(locked("1.0.0"), dependency(site.stable, ">=1"))) == BUMP


def test_a_bump_past_the_vendored_version_is_fetched(review, site):
    vendored = {"app/charts/widget-1.0.0.tgz": (site.folder / "stable/widget-1.0.0.tgz").read_bytes()}
    report = review(
        dependency(site.stable, "1.0.0") | vendored, dependency(site.stable, "2.0.0") | vendored, "--active-only"
    )
    assert changes(report) == BUMP


def test_dependencies_give_what_helm_builds(command, source, tmp_path):
    files = dependency(source, "^2", "widget: {nodes: true}\n")
    files["app/Chart.yaml"] += f"  - {{name: common, version: 1.x, repository: '{source}'}}\n"
    files["app/templates/role.yaml"] = role(rule("leases", "get"), '{{ include "common.name" . }}')
    built = write(tmp_path / "built", files) / "app"
    if source.startswith("http"):
        helm(tmp_path, "repo", "add", "widgets", source)
    helm(tmp_path, "dependency", "build", built, "--plain-http")
    rendered = granted_in(yaml.safe_load_all(helm(tmp_path, "template", "release", built)))

    assert granted(command("audit", "--repo", files, "--fetch")) == rendered != set()


def test_a_dependencys_own_dependency_is_fetched(command, site, tmp_path):
    outer = dependency(site.stable, "2.0.0")["app/Chart.yaml"].replace("name: app", "name: outer")
    (site.folder / "stable/outer-1.0.0.tgz").write_bytes(packed({"outer/Chart.yaml": outer}))
    helm(tmp_path, "repo", "index", site.folder / "stable")
    report = command("audit", "--repo", dependency(site.stable, "1.0.0", name="outer"), "--fetch")
    assert {held["resource"] for held in report["permissions"]} == {"pods", "secrets"}
    assert places(report["findings"]) == [WAYS[dependency]]


def test_a_chart_that_depends_on_itself_stops_at_the_limit(command, site, tmp_path):
    files = dependency(site.stable, "1.0.0", name="app")
    (site.folder / "stable/app-1.0.0.tgz").write_bytes(packed(files))
    helm(tmp_path, "repo", "index", site.folder / "stable")
    (unread,) = command("audit", "--repo", files, "--fetch")["unread"]
    assert unread["path"] == "app/Chart.yaml"
    assert "limit of 5" in unread["reason"]


def test_helm_charts_give_what_kustomize_builds(command, site, tmp_path):
    patch = "- {op: add, path: /rules/0/verbs/-, value: delete}"
    more = "    valuesFile: given.yaml\nnamePrefix: live-\n"
    more += f"patches: [{{patch: '{patch}', target: {{kind: ClusterRole}}}}]\n"
    files = kustomization(site.stable, "2.0.0", more) | {"apps/given.yaml": "nodes: true\n"}
    build = [oracles.program("kustomize"), "build", "--enable-helm", "--helm-command", oracles.program("helm")]
    built = subprocess.run([*build, write(tmp_path / "built", files) / "apps"], capture_output=True, text=True)
    assert built.returncode == 0, built.stderr

    report = command("audit", "--repo", files, "--fetch")

    for held in report["permissions"]:
        held["role"] = held["installed"][0]["role"]
    assert granted(report) == granted_in(yaml.safe_load_all(built.stdout)) != set()


def test_a_kustomizations_chart_in_the_repository_needs_no_fetch(command):
    files = {f"apps/charts/widget/{name}": text for name, text in widget("1.0.0", FIRST).items()}
    entry = "helmCharts:\n  - {name: widget, releaseName: shop, valuesInline: {exec: %s}}\n"
    old, new = (files | {"apps/kustomization.yaml": entry % on} for on in ("false", "true"))
    assert changes(command("review", old, new)) == EXEC


def test_explain_covers_fetched_roles(command, site):
    answer = command("explain", "secrets", "--repo", flux(site.stable, "2.0.0"), "--fetch", form="markdown")
    assert "`shop-widget`" in answer
    assert "`templates/role.yaml:9` of `widget 2.0.0`" in answer


def test_two_packages(command, packages, tmp_path):
    (tmp_path / "mine.yaml").write_text("nodes: true\n")
    pair = [packages / "widget-1.0.0.tgz", packages / "widget-2.0.0.tgz"]
    report = command("review", *pair, "--values", "mine.yaml", "--active-only")
    assert changes(report) == BUMP | {("added", "nodes", "get")}
    assert [finding["check"] for finding in report["findings"]] == ["sensitive-access"]
    assert changes(command("review", *pair, "--active-only")) == BUMP
    assert changes(command("review", *pair)) == BUMP | {("added", "nodes", "get")}


def test_one_package(command, packages, tmp_path):
    archive = packages / "widget-2.0.0.tgz"
    rendered = granted_in(yaml.safe_load_all(helm(tmp_path, "template", "shop", archive)))
    assert granted(command("audit", archive, "--active-only", "--release", "shop")) == rendered != set()


def test_a_package_that_is_no_chart(command, packages, tmp_path):
    (tmp_path / "broken.tgz").write_text("<html>")
    assert "not a valid gzipped tar" in command("audit", "broken.tgz", form="text")
    assert "two packaged charts" in command("review", packages / "widget-1.0.0.tgz", form="text")


def test_active_only_on_a_chart_of_the_repository(command, tmp_path):
    files = {f"chart/{name}": text for name, text in widget("1.0.0", FIRST).items()}
    archive = package(tmp_path, widget("1.0.0", FIRST))
    rendered = granted_in(yaml.safe_load_all(helm(tmp_path, "template", "release", archive)))
    assert granted(command("audit", "--repo", files, "--active-only")) == rendered
    assert granted(command("audit", "--repo", files)) > rendered
