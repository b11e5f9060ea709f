import pytest

from tests.charts import role, rule
from tests.evidence.operators import RBAC, binds, may_bind, operator, raised

CHECK = "missing-bind"
BINDER, NODES = rule("rolebindings", "create", group=RBAC), rule("nodes", "list")


def binder(rules, product=NODES):
    return operator(BINDER + rules, binds('"product"'), product=role(product, "product"))


def test_a_name_is_taken_from_bind():
    (finding,) = raised(CHECK, binder(may_bind("other")), binder(may_bind("other", "product")))
    assert finding.severity == "error"
    assert finding.message == (
        "The operator binds `product`, but may not. It binds this role (`main.rs:4`) but does not hold its grants on "
        "`nodes`, so the API server refuses the binding. A binding that already exists is not checked again, so only "
        "fresh installs fail. Grant `bind` on `clusterroles` with `product` in `resourceNames`."
    )


@pytest.mark.parametrize(
    "head",
    [binder(""), binder(NODES, NODES + rule("pods", "get"))],
    ids=["the operator loses a grant", "the product gains one"],
)
def test_the_operator_no_longer_holds_all_of_the_role(head):
    assert len(raised(CHECK, head, binder(NODES))) == 1


@pytest.mark.parametrize(
    "rules", [may_bind("product"), rule("clusterroles", "bind", group=RBAC), NODES, rule("*", "list")]
)
def test_bind_or_every_grant_is_enough(rules):
    assert raised(CHECK, binder(rules)) == []


def test_an_old_fault_is_for_the_audit():
    head = binder(rule("pods", "get"))
    assert (raised(CHECK, head, binder("")), len(raised(CHECK, head))) == ([], 1)


def test_an_account_that_may_write_no_binding_lacks_that_first():
    files = operator(rule("pods", "get"), binds('"product"'), product=role(NODES, "product"))
    assert (raised(CHECK, files), len(raised("missing-permission", files))) == ([], 1)
