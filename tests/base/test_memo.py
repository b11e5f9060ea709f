import pickle
from dataclasses import replace

from bot.base.memo import memoized
from tests.risks.manifests import audited, role, rule


@memoized
def verbs(comparison):
    return [permission.verb for permission in comparison.head.permissions]


def test_each_owner_keeps_its_own_result():
    reader, writer = audited(role(rule("get", "pods"))), audited(role(rule("patch", "pods")))
    first = verbs(reader)
    assert (first, verbs(writer)) == (["get"], ["patch"])
    assert verbs(reader) is first


def test_a_changed_copy_computes_anew():
    reader, writer = audited(role(rule("get", "pods"))), audited(role(rule("patch", "pods")))
    assert verbs(reader) == ["get"]
    assert verbs(replace(reader, head=writer.head)) == ["patch"]


def test_results_are_not_sent_to_another_process():
    comparison = audited(role(rule("get", "pods")))
    assert verbs(comparison) == ["get"]
    received = pickle.loads(pickle.dumps(comparison))
    assert not received.memo
    assert verbs(received) == ["get"]
