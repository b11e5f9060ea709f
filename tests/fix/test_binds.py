from tests.charts import role, rule
from tests.fix.program import fixed, lines, operator, rules_after

BINDINGS = rule("rolebindings", "create", group="rbac.authorization.k8s.io")
WORKER = role(rule("nodes", "get"), "worker")
COMMENT = "# Lets the operator bind `worker` without holding that role's permissions.\n"


def test_bind_replaces_what_was_held_only_to_bind_a_role():
    assert rules_after(
        BINDINGS + rule("nodes", "get", "list"), binds=True, worker=WORKER
    ) == BINDINGS + COMMENT + lines("""
        - apiGroups: ["rbac.authorization.k8s.io"]
          resources: ["clusterroles"]
          resourceNames: ["worker"]
          verbs: ["bind"]
    """)


def test_bind_takes_the_style_of_its_neighbour_and_stays_out_of_conditions():
    nodes = "- apiGroups: ['']\n  resources: [nodes]\n  verbs:\n  - get\n"
    optional = "{{- if .Values.a }}\n" + rule("pods", "get") + "{{- end }}\n"
    bind = lines("""
        - apiGroups:
          - rbac.authorization.k8s.io
          resources:
          - clusterroles
          resourceNames:
          - "worker"
          verbs:
          - bind
    """)
    assert rules_after(BINDINGS + nodes + optional, binds=True, worker=WORKER) == BINDINGS + COMMENT + bind + optional


def test_no_bind_where_the_operator_still_holds_what_the_role_grants():
    pods = rule("pods", "get")
    after = rules_after(BINDINGS + pods + rule("nodes", "get"), binds=True, worker=role(pods, "worker"))
    assert after == BINDINGS + pods


def test_no_bind_where_what_it_would_replace_cannot_be_removed():
    shared = '{{- include "common" . | indent 2 }}'
    helper = '{{- define "common" }}\n' + rule("nodes", "get") + "{{- end }}\n"
    result = fixed(
        operator(role(BINDINGS + shared), binds=True, helpers=helper, worker=role(shared, "worker")), ["remove"]
    )
    assert result.files == {}
    assert [entry.reason for entry in result.left] == [
        "Remove it by hand, and in the same change grant `bind` on `worker`."
    ]


def test_nothing_goes_where_bind_cannot_be_granted_on_every_branch():
    rules = "{{- if .Values.a }}\n" + BINDINGS + rule("nodes", "get") + "{{- end }}\n"
    assert fixed(operator(role(rules), binds=True, worker=WORKER), ["remove"]).files == {}
