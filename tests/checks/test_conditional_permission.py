import pytest

from tests.charts import TEMPLATE, role, rule
from tests.evidence.operators import binding, call, operator, raised, workload

CHECK = "conditional-permission"
PODS, NODES = rule("pods", "get"), rule("nodes", "list")
CALLS = call("Pod", "get") + call("Node", "list")


def switched(text):
    return "{{- if .Values.nodes }}\n" + text + "{{- end }}\n"


def test_a_new_call_whose_grant_is_behind_a_switch():
    rules = PODS + switched(NODES)
    (finding,) = raised(CHECK, operator(rules, CALLS), operator(rules, call("Pod", "get")))
    assert finding.severity == "note"
    assert finding.message == (
        "The source needs `list` on `nodes`, but a switch can take that away. `main` lists them (`main.rs:4`). "
        "The grant holds only if `.Values.nodes`. Unless that switch also turns the call off, move the grant out of "
        "the condition."
    )


def test_a_needed_grant_that_moves_behind_a_switch():
    assert len(raised(CHECK, operator(PODS + switched(NODES), CALLS), operator(PODS + NODES, CALLS))) == 1


def test_an_old_switch_is_for_the_audit():
    head = operator(PODS + switched(NODES) + rule("services", "get"), CALLS)
    assert raised(CHECK, head, operator(PODS + switched(NODES), CALLS)) == []
    assert raised(CHECK, head, operator(PODS + switched(NODES).replace("Values.nodes", "Values.old"), CALLS)) == []
    assert len(raised(CHECK, head)) == 1


NEAR_MISSES = {
    "role shares the switch": operator("", CALLS) | {TEMPLATE: switched(role(PODS + NODES))},
    "binding shares it": operator(PODS + switched(NODES), CALLS, binding=switched(binding())),
    "workload shares it": operator(PODS + switched(NODES), CALLS, deployment=switched(workload())),
    "both arms grant it": operator(PODS + switched(NODES + "{{- else }}\n" + rule("nodes", "*")), CALLS),
    "nothing needs it": operator(PODS + switched(NODES), call("Pod", "get")),
}


@pytest.mark.parametrize("files", NEAR_MISSES.values(), ids=NEAR_MISSES)
def test_near_miss(files):
    assert raised(CHECK, files) == []
