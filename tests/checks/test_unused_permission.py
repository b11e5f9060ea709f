from tests.charts import FIRST_RULE_LINE, role, rule
from tests.evidence.operators import RBAC, applies, binds, call, operator, raised

CHECK = "unused-permission"
WRITE = rule("configmaps", "create", "patch")
APPLY = applies("ConfigMap")


def test_an_added_verb_that_nothing_needs():
    head = operator(rule("configmaps", "create", "patch", "update"), APPLY)
    (finding,) = raised(CHECK, head, operator(WRITE, APPLY))
    assert (finding.severity, finding.place.line) == ("warning", FIRST_RULE_LINE + 2)
    assert finding.message == (
        "Nothing needs `update` on `configmaps`. Writes go through server-side apply (`main.rs:4`), which takes "
        "`create` and `patch`. Nothing sends a PUT. Remove it."
    )


def test_an_added_verb_that_comes_with_its_call():
    head = operator(rule("configmaps", "create", "patch", "update"), APPLY + call("ConfigMap", "replace"))
    assert raised(CHECK, head, operator(WRITE, APPLY)) == []


def test_old_debt_is_for_the_audit():
    old = WRITE + rule("nodes", "get")
    head = operator(old + rule("pods", "list"), APPLY + call("Pod", "list"))
    assert raised(CHECK, head, operator(old, APPLY)) == []
    assert [finding.title for finding in raised(CHECK, head)] == ["Nothing needs `get` on `nodes`"]


def test_a_grant_that_loses_its_last_call_is_reported_only_beside_a_change_to_the_role():
    rules = WRITE + rule("pods", "list")
    base = operator(rules + rule("nodes", "get"), APPLY + call("Pod", "list"))
    assert raised(CHECK, operator(rules + rule("nodes", "get"), APPLY), base) == []
    assert [finding.title for finding in raised(CHECK, operator(rules, APPLY), base)] == [
        "Nothing needs `list` on `pods`"
    ]


def test_bind_must_replace_a_grant_that_carries_a_binding():
    nodes = rule("nodes", "list")
    files = operator(rule("rolebindings", "create", group=RBAC) + nodes, binds('"product"'), its=role(nodes, "product"))
    (finding,) = raised(CHECK, files)
    assert finding.detail == (
        "No code touches Nodes. It only lets the operator bind `product` (`main.rs:4`), so `bind` on that role must "
        "replace it. Remove it, and in the same change grant `bind` on `product`."
    )


def test_a_newer_library_makes_it_a_note():
    lock = {"Cargo.lock": '[[package]]\nname = "kube"\nversion = "99.0.0"\n'}
    (finding,) = raised(CHECK, operator(WRITE + rule("nodes", "get"), APPLY) | lock)
    assert finding.severity == "note"
    assert finding.detail.endswith("Test on a cluster before you remove anything.")


def test_a_rule_that_cannot_work_is_left_to_its_own_check():
    files = operator(WRITE + rule("deployments", "get"), APPLY)
    assert (len(raised("ineffective-rule", files)), raised(CHECK, files)) == (1, [])
