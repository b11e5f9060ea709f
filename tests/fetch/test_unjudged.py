"""What a new version brings that its rendering does not show."""

import pytest

from bot.inputs.context import Values
from bot.model.charts import ChartRequest, Charts, Fetched
from bot.review.flow import Options, audit, review
from tests.charts import role, rule, tree
from tests.fetch.servers import package
from tests.fetch.widget import BINDING, FIRST, NAME, WAYS, flux, widget

URL = "https://charts.example.com"
HAS = '(.Capabilities.APIVersions.Has "route.openshift.io/v1")'


@pytest.fixture
def bump(tmp_path):
    def bump(old, new, way=flux):
        answers = {}
        for version, files in ("1.0.0", old), ("2.0.0", new):
            archive = package(tmp_path, files).read_bytes()
            answers[ChartRequest(URL, "widget", version)] = Fetched(version, archive)
        sides = tree(way(URL, "1.0.0")), tree(way(URL, "2.0.0"))
        return review(*sides, Options(values=Values(charts=Charts(answers))))

    return bump


def behind(test, text):
    return f"{{{{- if {test} }}}}\n{text}{{{{- end }}}}\n"


def with_secrets(version, test):
    return widget(version, FIRST + behind(test, rule("secrets", "list")))


@pytest.mark.parametrize(
    ("test", "is_named"),
    [
        (HAS, True),
        (".Release.IsUpgrade", True),
        ('lookup "v1" "Namespace" "" "kube-system"', True),
        (f"or .Values.nodes {HAS}", True),
        (f"and .Values.nodes {HAS}", False),
        (".Values.nodes", False),
    ],
)
def test_a_grant_that_the_cluster_decides_is_named(bump, test, is_named):
    result = bump(widget("1.0.0", FIRST), with_secrets("2.0.0", test))
    assert ["`list` on `secrets`" in entry.reason for entry in result.not_checked] == [True] * is_named


@pytest.mark.parametrize("way", WAYS)
def test_so_is_a_binding(bump, way):
    admin = BINDING.replace(f'name: "{NAME}"', "name: cluster-admin").replace("  name: {{", "  name: all-{{", 1)
    result = bump(widget("1.0.0", FIRST), widget("2.0.0", FIRST) | {"templates/admin.yaml": behind(HAS, admin)}, way)
    assert ["a binding to ClusterRole `cluster-admin`" in entry.reason for entry in result.not_checked] == [True]


def test_one_that_the_old_version_had_is_no_news(bump):
    assert not bump(with_secrets("1.0.0", HAS), with_secrets("2.0.0", HAS)).not_checked
    assert not bump(with_secrets("1.0.0", "true"), with_secrets("2.0.0", HAS)).not_checked


@pytest.mark.parametrize("way", WAYS)
def test_a_role_among_the_crds_is_named_on_the_version(bump, way):
    old = widget("1.0.0", FIRST)
    result = bump(old, widget("2.0.0", FIRST) | {"crds/role.yaml": role(rule("*", "*"))}, way)
    assert [(entry.path, entry.line) for entry in result.not_checked] == [WAYS[way]]
    crd = {"crds/role.yaml": "kind: CustomResourceDefinition\nspec:\n  names:\n    kind: Role\n"}
    assert not bump(old, widget("2.0.0", FIRST) | crd, way).not_checked


@pytest.mark.parametrize("way", WAYS)
def test_a_template_that_is_unread_drops_nothing(bump, way):
    result = bump(widget("1.0.0", FIRST), widget("2.0.0", FIRST + "{{ if }}"), way)
    assert len(result.unread) == 1
    assert not any(comparison.changes for comparison in result.installs)


def test_a_broken_upgrade_has_advice_for_whoever_installs(bump):
    binding = {"templates/binding.yaml": BINDING.replace(f'name: "{NAME}"', "name: view")}
    [finding] = bump(widget("1.0.0", FIRST), widget("2.0.0", FIRST) | binding).findings
    assert "Delete the old binding just before the upgrade." in finding.detail


def test_an_audit_names_what_the_cluster_decides_and_does_not_blame_the_values(tmp_path):
    archive = package(tmp_path, with_secrets("2.0.0", HAS)).read_bytes()
    charts = Charts({ChartRequest(URL, "widget", "2.0.0"): Fetched("2.0.0", archive)})
    result = audit(tree(flux(URL, "2.0.0")), Options(values=Values(charts=charts)))
    assert ["`list` on `secrets`" in entry.reason for entry in result.not_checked] == [True]
    assert result.notices[-1] == "These values leave off 1 permission of `widget 2.0.0`."
