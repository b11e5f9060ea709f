"""What an aggregated role grants, in the model and with the control plane's own controller."""

import pytest
import yaml

from bot.model.coverage import access
from bot.model.rbac import Grant, Ref
from tests import apiserver
from tests.charts import audited, chart, findings, read_installs
from tests.risks.manifests import RBAC, binding, role, rule, tree, when
from tests.risks.program import operator

PODS, NODES = rule("get", "pods"), rule("get", "nodes")
SELECTS = "aggregationRule:\n  clusterRoleSelectors:\n  - matchLabels: {mine: 'true'}\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with apiserver.running() as running, apiserver.aggregating(running, tmp_path_factory.mktemp("controller")):
        yield running


def install(server, text):
    for document in filter(None, yaml.safe_load_all(text)):
        server.create(apiserver.collection(f"{document['kind'].lower()}s"), document)


def holds(text, subject, verb, resource):
    (read,) = read_installs(tree(text))
    return bool(access(read).covering(subject, Grant("", resource, verb)))


def test_the_selected_rules_replace_a_roles_own(server):
    text = role(PODS, selects="mine") + role(NODES, name="part", label="mine") + binding()
    install(server, text)
    user, account = "system:serviceaccount:default:op", Ref("ServiceAccount", "op", "default")
    apiserver.wait_for(lambda: server.allows(user, verb="get", resource="nodes"), "the controller")
    assert not server.allows(user, verb="get", resource="pods")
    assert holds(text, account, "get", "nodes")
    assert not holds(text, account, "get", "pods")


def test_a_write_verb_that_is_aggregated_into_view_reaches_its_holders(server):
    text = role(rule("delete", "pods"), name="extra", label=f"{RBAC}/aggregate-to-view")
    text += binding("view", "reader", kind="User")
    install(server, text)
    apiserver.wait_for(lambda: server.allows("reader", verb="delete", resource="pods"), "the controller")
    assert holds(text, Ref("User", "reader"), "delete", "pods")


@pytest.mark.parametrize(
    ("text", "is_missing"),
    [
        (role(PODS, selects="mine") + role(NODES, name="part", label="mine"), True),
        (role(PODS, selects="mine") + role(PODS, name="part", label="mine"), False),
        (role() + when("aggregate", SELECTS, "rules:\n" + PODS) + role(NODES, name="part", label="mine"), False),
    ],
)
def test_a_replaced_rule_meets_no_need(text, is_missing):
    source = operator('Api::<Pod>::all(client).get("a").await?;')
    found = findings(audited(chart(text + binding()) | source, evidence=True), "missing-permission")
    assert any(finding.severity == "error" for finding in found) == is_missing
