import io
import tarfile

import pytest

from tests.charts import TEMPLATE, Link, role, rule
from tests.fix.program import DEPLOYMENT, fixed, lines, operator, rules_after, source, text
from tests.inputs.helm.real import helm_grants

REMOVE = ("remove",)
KEPT = rule("configmaps", "get")
HEAD = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: op\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[get, update, list]", "[get, list]"),
        ("[update, patch, get]", "[get]"),
        ("[get, update, patch]", "[get]"),
        ("[ 'get' , \"update\" ]  # Why, and how.", "[ 'get' ]  # Why, and how."),
        ('["get","update",]', '["get",]'),
        ("[get, update, get, update]", "[get, get]"),
        ("[\n    get,\n    update,  # To write.\n    list\n  ]", "[\n    get,\n    list\n  ]"),
        ("[\n    get,  # To read.\n    update\n  ]", "[\n    get  # To read.\n  ]"),
        ("[get{{ if .Values.a }}, update, list{{ end }}]", "[get{{ if .Values.a }}, list{{ end }}]"),
        ("[get{{ if .Values.a }}, update{{ end }}]", "[get]"),
        ("\n  - get\n  - update  # To write.\n  - 'list'", "\n  - get\n  - 'list'"),
        ("\n    - get\n    # To relabel them.\n    - update", "\n    - get"),
        ("\n    # For discovery.\n    - watch\n    - list", "\n    # For discovery.\n    - list"),
        ("\n    # The watch for restarts.\n    - watch\n    - list", "\n    - list"),
        ("\n    - get\n    # - patch\n    - update", "\n    - get\n    # - patch"),
        ("\n    - get\n    {{- if .Values.a }}\n    - update\n    {{- end }}", "\n    - get"),
    ],
)
def test_a_verb_leaves_its_list(before, after):
    start = "- apiGroups: ['']\n  resources: [pods]\n  verbs: "
    assert rules_after(start + before) == f"{start}{after}\n"


def test_a_rule_goes_with_its_comment_and_its_condition():
    rules = f"{KEPT}\n# For backups.\n{rule('secrets', 'get')}\n# For sync.\n{{{{- if .Values.a }}}}\n"
    assert rules_after(f"{rules}{rule('nodes', 'get')}{{{{- end }}}}\n{KEPT}") == f"{KEPT}\n{KEPT}"


def test_a_rule_is_split_and_its_comment_stays_with_the_part_that_it_names():
    before = """
        # The settings are in a ConfigMap.
        - apiGroups: ["", apps]
          resources:
            - pods  # Its peers.
            - secrets
            - configmaps
            - services
            - deployments
          verbs: [get, list, delete]
    """
    assert rules_after(before.rstrip()) == lines("""
        # The settings are in a ConfigMap.
        - apiGroups: [""]
          resources:
            - configmaps
          verbs: [get]
        - apiGroups: [""]
          resources:
            - pods  # Its peers.
            - services
          verbs: [get, list]
        - apiGroups: [apps]
          resources:
            - deployments
          verbs: [delete]
    """)


def test_a_rule_left_with_only_conditional_verbs_moves_behind_their_condition():
    before = """
        - apiGroups: [""]
          resources: [pods]
          verbs:
            - update
            {{- if .Values.a }}
            - get
            {{- end }}
    """
    assert rules_after(before.rstrip()) == lines("""
        {{- if .Values.a }}
        - apiGroups: [""]
          resources: [pods]
          verbs:
            - get
        {{- end }}
    """)


def test_several_conditions_make_one_guard():
    verbs = "[update, {{ if .Values.a }}get, {{ end }}{{ if eq .Values.b 1.0 }}patch, {{ else }}list, {{ end }}]"
    after = rules_after(f"- apiGroups: ['']\n  resources: [pods]\n  verbs: {verbs}", values="b: 0\n")
    assert after.startswith("{{- if or .Values.a (not (eq .Values.b 1.0)) }}\n")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "rules:\n- {apiGroups: [''], resources: [pods, configmaps], verbs: [get, list]}\n",
            "rules:\n- {apiGroups: [''], resources: [pods], verbs: [get, list]}\n"
            "- {apiGroups: [''], resources: [configmaps], verbs: [get]}\n",
        ),
        (
            "rules:\n  -\n    apiGroups: ['']\n    resources: [nodes]\n    verbs: [get]\n"
            "  -\n    verbs: [get, patch]\n    apiGroups: ['']\n    resources: [pods]\n",
            "rules:\n  -\n    verbs: [get]\n    apiGroups: ['']\n    resources: [pods]\n",
        ),
        (
            "rules: [\n  {apiGroups: [''], resources: [pods, configmaps], verbs: [list, get]},\n"
            "  {apiGroups: [''], resources: [nodes], verbs: [get]}\n]\n",
            "rules: [\n  {apiGroups: [''], resources: [pods], verbs: [list, get]},\n"
            "  {apiGroups: [''], resources: [configmaps], verbs: [get]}\n]\n",
        ),
        (
            "rules:\n- apiGroups: ['']\n  resources: [pods]\n  verbs: &read [get, watch]\n"
            "- apiGroups: ['']\n  resources: [configmaps, nodes]\n  verbs: *read\n",
            "rules:\n- apiGroups: ['']\n  resources: [pods]\n  verbs: &read [get]\n"
            "- apiGroups: ['']\n  resources: [configmaps]\n  verbs: *read\n",
        ),
    ],
    ids=["flow mapping", "lone dash", "flow rules", "anchor"],
)
def test_other_ways_to_write_a_rule(before, after):
    assert text(fixed(operator(HEAD + before), REMOVE)) == HEAD + after


def test_a_plain_manifest_in_json():
    def manifest(*rules):
        listed = ",\n".join(f'\t\t{{"apiGroups": [""], "resources": {rule}}}' for rule in rules)
        return (
            f'{{\n\t"kind": "ClusterRole",\n\t"metadata": {{"name": "op"}},\n\t"rules": [\n{listed}\n\t]\n}}'.encode()
        )

    unused = '["nodes"], "verbs": ["get"]'
    before = manifest(unused, '["pods"], "verbs": ["get", "patch"]', unused, unused)
    result = fixed(source() | {"deploy/operator.yaml": DEPLOYMENT, "deploy/role.json": before})
    assert result.files == {"deploy/role.json": manifest('["pods"], "verbs": ["get"]')}
    assert [entry.reason for entry in result.left] == ["There is no place for a comment: the file is JSON."]


def test_rules_in_values_and_helpers_are_edited_there(tmp_path):
    template = HEAD + 'rules:\n{{- toYaml .Values.rules | nindent 2 }}\n{{- include "more" . | nindent 2 }}\n'
    helper = '{{- define "more" -}}\n%s{{- end }}\n'
    files = operator(
        template, "rules:\n" + rule("pods", "get", "patch"), helpers=helper % (rule("nodes", "get") + KEPT)
    )
    result = fixed(files, REMOVE)
    assert result.files == {
        "chart/values.yaml": f"rules:\n{rule('pods', 'get')}".encode(),
        "chart/templates/_helpers.tpl": (helper % KEPT).encode(),
    }
    assert {grant[3:5] for grant in helm_grants(tmp_path, files | result.files)} == {
        ("pods", "get"),
        ("configmaps", "get"),
    }


def test_a_list_of_verbs_that_rules_share_loses_only_what_none_of_them_needs():
    rules = "".join(
        f"- apiGroups: ['']\n  resources: [{r}]\n  verbs: {{{{ toJson .Values.verbs }}}}\n"
        for r in ("pods", "configmaps")
    )
    result = fixed(operator(role(rules), "verbs:\n  - get\n  - list\n  - watch\n"), REMOVE)
    assert result.files == {"chart/values.yaml": b"verbs:\n  - get\n  - list\n"}
    assert [(grant.resource, grant.verb) for entry in result.left for grant in entry.grants] == [("configmaps", "list")]


def test_text_that_also_serves_another_role_is_left_and_the_rest_is_done():
    helper = '{{- define "common" }}\n' + rule("secrets", "get") + "{{- end }}\n"
    shared = '{{- include "common" . | indent 2 }}'
    files = operator(role(rule("pods", "get", "patch") + shared), helpers=helper, other=role(shared, "viewer"))
    result = fixed(files, REMOVE)
    assert result.files == {TEMPLATE: role(rule("pods", "get") + shared).encode()}
    assert [(entry.place, entry.reason) for entry in result.left] == [
        (("chart/templates/_helpers.tpl", 2), "Remove it by hand: the same text also grants it where it has to stay.")
    ]


def test_a_loop_over_namespaces_is_edited_once():
    def roles(*verbs):
        one = role(rule("pods", *verbs), kind="Role").replace("name: op\n", "name: op\n  namespace: {{ . }}\n")
        binding = DEPLOYMENT.partition("---\n")[2].replace("ClusterRole", "Role")
        binding = binding.replace("  name: op\n", "  name: op\n  namespace: {{ . }}\n")
        return f"{{{{- range .Values.namespaces }}}}\n---\n{one}---\n{binding}{{{{- end }}}}\n"

    assert text(fixed(operator(roles("get", "patch"), "namespaces: [a, b]\n"), REMOVE)) == roles("get")


def test_a_template_that_two_charts_link_to_is_edited_only_if_both_agree():
    other = {
        "other/Chart.yaml": "name: other\nversion: 1.0.0\n",
        "other/templates/role.yaml": Link(f"../../{TEMPLATE}"),
    }
    files = operator(role(rule("pods", "get", "patch"))) | other
    assert fixed(files, REMOVE, ["chart"]).files == {}
    both = fixed(files | {"other/templates/operator.yaml": DEPLOYMENT}, REMOVE)
    assert both.files == {TEMPLATE: role(rule("pods", "get")).encode()}


@pytest.mark.parametrize("values", ["more: []\n", "more: [services]\n"])
def test_resources_that_users_can_add_keep_every_verb(values):
    extra = "    {{- range .Values.more }}\n    - {{ . }}\n    {{- end }}\n  verbs: [get, patch]\n"
    start = "- apiGroups: ['']\n  resources:\n    - pods\n"
    assert rules_after(f"{start}    - nodes\n{extra}", values=values) == start + extra


def test_rules_that_users_can_add_stay_when_the_rule_above_them_goes():
    hook = "{{- with .Values.extra }}\n    {{- toYaml . | nindent 2 }}\n{{- end }}\n"
    assert rules_after(KEPT + rule("nodes", "get") + hook) == KEPT + hook


@pytest.mark.parametrize(
    "unknown",
    [rule("securitycontextconstraints", "use"), rule("pods", "*"), "- nonResourceURLs: [/metrics]\n  verbs: [get]\n"],
)
def test_what_is_unknown_or_partly_used_is_not_touched(unknown):
    assert fixed(operator(role(unknown)), REMOVE).files == {}


def test_what_is_only_probably_unused_is_listed():
    files = operator(role(rule("nodes", "get")))
    result = fixed(files | {"Cargo.toml": files["Cargo.toml"].replace('"3.0"', '"99.0"')}, REMOVE)
    assert result.files == {}
    assert result.left[0].reason.startswith("It is probably unused")


@pytest.mark.parametrize(
    ("settings", "after"),
    [
        ("exceptions: [{check: unused-permission, role: op, verb: patch, reason: For 2.0.}]", ("get", "patch")),
        ("checks: {unused-permission: 'off'}", None),
        (f"ignore: [{TEMPLATE}]", None),
    ],
)
def test_the_settings_keep_a_permission(settings, after):
    files = operator(role(rule("pods", "get", "patch", "update"))) | {".github/rbac-bot.yml": settings}
    assert fixed(files, REMOVE).files == ({TEMPLATE: role(rule("pods", *after)).encode()} if after else {})


def test_paths_narrow_what_is_edited():
    second = (
        role(rule("nodes", "get") + KEPT, "two")
        + "---"
        + DEPLOYMENT.partition("---")[2].replace("name: op}", "name: two}")
    )
    files = operator(role(rule("pods", "get", "patch")), second=second)
    assert list(fixed(files, paths=[TEMPLATE]).files) == [TEMPLATE]
    assert len(fixed(files).files) == 2


def test_a_comment_that_names_what_went_is_pointed_out():
    result = fixed(operator(role("# Get and patch the peers.\n" + rule("pods", "get", "patch"))))
    assert "stale-comment" in [finding.check for finding in result.findings]


@pytest.mark.parametrize(
    "printed",
    [
        "{{- with .Values.rules }}\n{{- toYaml . | nindent 2 }}\n{{- end }}",
        "{{- range .Values.rules }}\n- {{ toJson . }}\n{{- end }}",
    ],
)
def test_a_list_in_values_that_loses_its_last_rule_stays_a_list(printed, tmp_path):
    files = operator(
        role(KEPT + printed), f"rules:  # More rules.\n{rule('nodes', 'get')}{rule('secrets', 'get')}a: 1\n"
    )
    result = fixed(files, REMOVE)
    assert result.files == {"chart/values.yaml": b"rules: []  # More rules.\na: 1\n"}
    assert len(helm_grants(tmp_path, files | result.files)) == 1


def test_a_rule_in_a_packed_subchart_is_listed():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in (
            ("Chart.yaml", "name: rbac\nversion: 1.0.0\n"),
            ("templates/role.yaml", role(rule("nodes", "get"))),
        ):
            entry = tarfile.TarInfo(f"rbac/{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content.encode()))
    result = fixed(operator("") | {"chart/charts/rbac-1.0.0.tgz": packed.getvalue()}, REMOVE)
    assert result.files == {}
    assert [entry.reason for entry in result.left] == [
        "Remove it by hand: it lies in an archive, or outside the repository."
    ]
