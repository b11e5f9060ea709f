import pytest

from bot.model import coverage
from bot.model.coverage import Index, access, covers
from bot.model.rbac import Grant, Ref
from tests.risks.manifests import RBAC, binding, install, role, rule, when

OP = Ref("ServiceAccount", "op", "default")
PODS = Grant("", "pods", "get")
READ = rule("get", "pods")


def url(path, verb="get"):
    return Grant(None, None, verb, url=path)


@pytest.mark.parametrize(
    ("text", "covered", "not_covered"),
    [
        (READ, PODS._replace(name="a"), Grant("", "pods/log", "get")),
        (READ, PODS, Grant("", "pods", "*")),
        (rule("*", "*"), Grant("", "pods/exec", "create"), Grant("apps", "deployments", "get")),
        (rule("*", "*", "*"), Grant("*", "*", "*"), url("/healthz")),
        (rule("get", "*/scale", "*"), Grant("apps", "deployments/scale", "get"), Grant("apps", "scale", "get")),
        (rule("get", "pods/*"), Grant("", "pods/*", "get"), Grant("", "pods/log", "get")),
        (rule("get", "pods", names="a,b"), PODS._replace(name="b"), PODS),
        (rule("get", "pods", names="*"), PODS._replace(name="*"), PODS._replace(name="a")),
        (rule("get", "/logs/*"), url("/logs/a/b"), url("/logs")),
        (rule("get", "*", None), url("/any"), PODS),
    ],
)
def test_covers_and_the_index_agree(text, covered, not_covered):
    (permission,) = install(role(text)).permissions
    index = Index([(permission, "found")])
    assert covers(permission, covered)
    assert list(index.covering(covered)) == ["found"]
    assert not covers(permission, not_covered)
    assert list(index.covering(not_covered)) == []


def selected_by(expression):
    selector = f"aggregationRule:\n  clusterRoleSelectors:\n  - matchExpressions: [{expression}]\n"
    return role(READ, label="a") + role(name="all") + selector + binding("all")


@pytest.mark.parametrize(
    ("holds", "lacks"),
    [
        (role(READ) + binding(), role(READ) + binding(home="other")),
        (role(READ) + binding(to="system:serviceaccount:default:op", kind="User"), role(READ) + binding(kind="User")),
        (
            role(READ) + binding(to="system:serviceaccounts:default", kind="Group"),
            role(READ) + binding(to="system:serviceaccounts:other", kind="Group"),
        ),
        (
            role(READ, kind="Role") + binding(within="default", role_kind="Role"),
            role(READ, kind="Role") + binding(within="other", role_kind="Role"),
        ),
        (when("a", role(READ) + binding()), when("a", role(READ), binding())),
        (role(when("a", READ)) + when("b", binding()), role(when("a", READ)) + when("a", "", binding())),
        (
            role(READ, label="a")
            + role(name="mid", label="b", selects="a")
            + role(name="top", selects="b")
            + binding("top"),
            role(READ, label="a")
            + role(name="mid", label="b", selects="b")
            + role(name="top", selects="b")
            + binding("top"),
        ),
        (
            role(READ, label=f"{RBAC}/aggregate-to-view") + binding("admin"),
            role(READ, label=f"{RBAC}/aggregate-to-admin") + binding("view"),
        ),
        (selected_by("{key: a, operator: Exists}"), selected_by("{key: a, operator: DoesNotExist}")),
        (selected_by("{key: a, operator: NotIn, values: [x]}"), selected_by("{key: a, operator: In, values: [x]}")),
    ],
)
def test_who_holds_a_grant_and_how_far_its_role_reaches(holds, lacks):
    for text, expected in (holds, True), (lacks, False):
        found = install(text)
        (permission,) = found.permissions
        (owner,) = (candidate for candidate in found.roles if candidate.rules)
        reach = access(found).reach(owner, permission.condition)
        assert bool(access(found).covering(OP, PODS)) is expected
        assert any(binding in reach for binding in access(found).bindings(OP)) is expected


def test_a_role_binding_confers_in_its_namespace_alone_and_no_url():
    pods, metrics = access(install(role(READ, rule("get", "/metrics")) + binding(within="apps"))).held(OP)
    assert [pods.applies_in(namespace) for namespace in ("apps", "other", None)] == [True, False, False]
    assert not metrics.applies_in("apps")


def test_a_lookup_does_not_read_every_rule(monkeypatch):
    found = install(role(*(rule("get", f"things{number}") for number in range(300))) + binding())
    asked = []
    monkeypatch.setattr(coverage, "covers", lambda permission, grant: asked.append(grant) or covers(permission, grant))
    assert all(access(found).covering(OP, permission.grants[0]) for permission in found.permissions)
    assert len(asked) == 300
