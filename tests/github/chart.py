"""A small chart, and changes to it."""

ROLE = "chart/templates/role.yaml"
ROLE_TEXT = """\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-operator
rules:
  # Report each cluster's readiness.
  - apiGroups: [""]
    resources: [pods]
    verbs:
      - get
      - list
"""
BINDING_TEXT = """\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name }}-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ .Release.Name }}-operator
subjects:
  - kind: ServiceAccount
    name: operator
    namespace: {{ .Release.Namespace }}
"""
CHART = {
    "README.md": "An operator.\n",
    "chart/Chart.yaml": "apiVersion: v2\nname: operator\nversion: 1.0.0\n",
    "chart/values.yaml": "leases: false\n",
    "chart/templates/binding.yaml": BINDING_TEXT,
    ROLE: ROLE_TEXT,
}


def rule(resource="configmaps", verbs="get", comment=None, group=""):
    above = f"  # {comment}\n" if comment else ""
    return f'{above}  - apiGroups: ["{group}"]\n    resources: [{resource}]\n    verbs: [{verbs}]\n'


def with_rules(*rules):
    return {ROLE: ROLE_TEXT + "".join(rules)}


UNDOCUMENTED = with_rules(rule())
DOCUMENTED = with_rules(rule(comment="Load the settings that users mount."))


def assert_one_review(pull):
    """All that a pull request with `UNDOCUMENTED` should get, and each part once."""
    assert len(pull.reviews) == 1
    assert [(comment["path"], comment["line"]) for comment in pull.inline] == [(ROLE, 12)]
    assert "undocumented-rule" in pull.inline[0]["body"]
    assert len(pull.comments) == 1
    assert "configmaps" in pull.summary
    assert (pull.check["status"], pull.check["conclusion"]) == ("completed", "failure")
    assert pull.check["output"]["title"] == "1 warning"
