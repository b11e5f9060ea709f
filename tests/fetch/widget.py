"""Another project's chart in several versions, and the ways to install it."""

from tests.charts import role, rule

SETTINGS = ".github/rbac-bot.yml"
NAME = "{{ .Release.Name }}-widget"
BINDING = f"""\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {NAME}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{NAME}"}}
subjects:
  - kind: ServiceAccount
    name: {NAME}
    namespace: {{{{ .Release.Namespace }}}}
"""
OPTIONAL = (
    "{{- if .Values.exec }}\n" + rule("pods/exec", "create") + "{{- end }}\n"
    "{{- with .Values.rules }}\n{{- toYaml . | nindent 2 }}\n{{- end }}\n"
)


def widget(version, rules, metadata=""):
    return {
        "Chart.yaml": f"apiVersion: v2\nname: widget\nversion: {version}\n{metadata}",
        "values.yaml": "exec: false\nnodes: false\nrules: []\n",
        "values-debug.yaml": "exec: true\n",
        "templates/role.yaml": role(rules + OPTIONAL, NAME),
        "templates/binding.yaml": BINDING,
    }


FIRST = rule("pods", "get") + rule("endpoints", "get")
SECOND = (
    rule("pods", "get") + rule("secrets", "list") + "{{- if .Values.nodes }}\n" + rule("nodes", "get") + "{{- end }}\n"
)
CHARTS = [
    widget("1.0.0", FIRST),
    widget("1.0.1+build", "{{- if .Release.Name }}\n" + FIRST + "{{- end }}\n"),
    widget("2.0.0", SECOND),
    widget("3.0.0-rc.1", SECOND + rule("*", "*")),
    {
        "Chart.yaml": "apiVersion: v2\nname: common\nversion: 1.0.0\ntype: library\n",
        "templates/_names.tpl": '{{ define "common.name" }}{{ .Release.Name }}-by-common{{ end }}',
    },
]
BUMP = {("added", "secrets", "list"), ("removed", "endpoints", "get")}


def allowing(*sources):
    return {SETTINGS: "chart-sources:\n" + "".join(f"  - {source}\n" for source in sources)}


def dependency(url, version, values="", name="widget"):
    """The version is on line 7."""
    entry = f"  - name: {name}\n    repository: {url}\n    version: '{version}'\n"
    return {
        "app/Chart.yaml": f"apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies:\n{entry}",
        "app/values.yaml": values,
    }


def flux(url, version, more=""):
    """The version is on line 8."""
    kind = "\n  type: oci" if url.startswith("oci") else ""
    return {
        "sources/widgets.yaml": "apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\n"
        f"metadata: {{name: widgets, namespace: flux-system}}\nspec:\n  url: {url}{kind}\n",
        "apps/release.yaml": "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n"
        "metadata: {name: shop, namespace: team}\nspec:\n  chart:\n    spec:\n      chart: widget\n"
        f"      version: '{version}'\n"
        f"      sourceRef: {{kind: HelmRepository, name: widgets, namespace: flux-system}}\n{more}",
    }


def argo(url, version, more=""):
    """The version is on line 9."""
    return {
        "apps/application.yaml": "apiVersion: argoproj.io/v1alpha1\nkind: Application\n"
        "metadata: {name: shop, namespace: argocd}\nspec:\n  destination: {namespace: team}\n  source:\n"
        f"    repoURL: {url.removeprefix('oci://')}\n    chart: widget\n    targetRevision: '{version}'\n{more}"
    }


def kustomization(url, version, more=""):
    """The version is on line 4."""
    entry = f"  - name: widget\n    repo: {url}\n    version: '{version}'\n    releaseName: shop\n    namespace: team\n"
    return {"apps/kustomization.yaml": f"helmCharts:\n{entry}{more}"}


WAYS = {
    dependency: ("app/Chart.yaml", 7),
    flux: ("apps/release.yaml", 8),
    argo: ("apps/application.yaml", 9),
    kustomization: ("apps/kustomization.yaml", 4),
}
"""Each way to install the chart, with the place of its version."""
