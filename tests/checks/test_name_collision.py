import pytest

from bot.model.bootstrap import is_built_in
from scripts.builtin_roles import discover
from tests.apiserver import cluster, unique
from tests.charts import audited, chart, findings, reviewed
from tests.checks.releases import Helm, binding, hook, role
from tests.risks.manifests import RBAC, rule, when
from tests.risks.manifests import role as cluster_role
from tests.risks.program import binds, operator

CHECK = "name-collision"
FIXED = binding("reader", role="view", wide=True)
CRD = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: widgets.example.org}\n"


def severities(files, evidence=False):
    return [finding.severity for finding in findings(audited(files, evidence), CHECK)]


@pytest.mark.parametrize(
    ("suffix", "annotations", "clashes"),
    [
        ("", None, True),
        ("-{{ .Chart.Name }}", None, True),
        ("-{{ .Release.Name }}", None, False),
        ("-{{ .Release.Namespace }}", None, False),
        ("", hook("pre-install"), False),
    ],
)
def test_it_fires_where_helm_refuses_a_second_release(tmp_path, suffix, annotations, clashes):
    files = chart(binding(unique("reader") + suffix, annotations, role="view", wide=True))
    assert severities(files) == ["warning"] * clashes
    assert Helm(tmp_path / "first").run("install", files) is None
    failure = Helm(tmp_path / "second").run("install", files)
    assert "invalid ownership metadata" in failure if clashes else failure is None


def test_a_name_that_users_supply_is_not_fixed():
    assert severities(chart(when("name", binding("{{ .Values.name }}", role="view", wide=True)))) == []
    assert severities(chart(binding('{{ include "absent.fullname" . }}', role="view", wide=True))) == []


def test_a_fixed_subject_or_a_binding_in_the_namespace_does_not_depend_on_the_release():
    assert severities(chart(binding("reader", role="view", wide=True, home="monitoring"))) == []
    assert severities(chart(role() + binding())) == []


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({"chart/templates/crd.yaml": CRD}, []),
        ({"chart/templates/api.yaml": "kind: APIService\nmetadata: {name: v1.example.org}\n"}, []),
        ({"chart/templates/crd.yaml": '{{ .Files.Get "files/crd.yaml" }}', "chart/files/crd.yaml": CRD}, []),
        ({"chart/crds/crd.yaml": CRD}, ["warning"]),
    ],
)
def test_a_chart_that_can_be_installed_only_once(more, expected):
    assert severities(chart(FIXED) | more) == expected


@pytest.mark.parametrize(("bound", "expected"), [("widget-pods", []), ("another", ["warning"])])
def test_a_role_that_the_source_binds(bound, expected):
    own = cluster_role(rule("create", "rolebindings", RBAC)) + binding("{{ .Release.Name }}", wide=True)
    shared = role("widget-pods", kind="ClusterRole") + binding("pods", role="widget-pods", to="server", wide=True)
    assert severities(chart(own + shared) | operator(binds(bound)), evidence=True) == expected


def test_an_old_name_is_for_the_audit():
    base = chart(FIXED + role("view", kind="ClusterRole"))
    assert findings(reviewed(base, base | {"chart/templates/more.yaml": role("more")}), CHECK) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (role("view", kind="ClusterRole"), ["error"]),
        (role("system:discovery", kind="ClusterRole"), ["error"]),
        (binding("cluster-admin", role="view", home="ops", wide=True), ["error"]),
        (role("view"), []),
        (role("system:metrics-server", kind="ClusterRole"), []),
    ],
)
def test_a_name_of_kubernetes_own(text, expected):
    assert severities(chart(text)) == severities({"deploy/rbac.yaml": text}) == expected


def test_the_table_has_all_that_the_api_server_creates():
    created = list(discover(lambda path: cluster().call("GET", path).body))
    assert len(created) > 100
    assert [ref for ref in created if not is_built_in(ref)] == []


@pytest.mark.parametrize(("prefix", "expected"), [("", ["error"]), ("namePrefix: widget-\n", [])])
def test_an_overlay_is_judged_by_the_name_that_it_installs(prefix, expected):
    files = {
        "app/role.yaml": role("view", kind="ClusterRole"),
        "app/kustomization.yaml": f"{prefix}resources: [role.yaml]",
    }
    assert severities(files) == expected
