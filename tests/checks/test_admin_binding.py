import pytest

from tests.risks.manifests import account, binding, findings, line, severities, tree, when

CHECK = "admin-binding"
ADMIN = binding("cluster-admin")
SCAFFOLD = binding(to="{{ if .Values.create }}op{{ else }}default{{ end }}")


@pytest.mark.parametrize(
    ("severity", "hit", "near_miss"),
    [
        ("error", ADMIN, binding("view")),
        ("error", binding("cluster-admin", within="a"), binding("cluster-admin", within="a", role_kind="Role")),
        ("error", binding("admin"), binding("admin", within="apps")),
        ("error", binding("edit"), binding("edit", within="apps")),
        ("error", when("off", ADMIN), when("off", binding("cluster-admin-viewer"))),
        ("error", binding("cluster-admin", why="A restore writes every kind."), binding("op", why="Runs it.")),
        ("error", binding(to="system:anonymous", kind="User"), binding(to="anonymous", kind="User")),
        ("error", binding(to="system:unauthenticated", kind="Group"), binding(to="system:nodes", kind="Group")),
        ("error", binding(to="system:authenticated", kind="Group"), binding(to="authenticated", kind="Group")),
        (
            "error",
            binding(to="system:serviceaccounts", kind="Group"),
            binding(to="system:serviceaccounts:a", kind="Group"),
        ),
        ("warning", binding(to="default"), binding(to="default", kind="User")),
        ("warning", when("off", binding(to="default")), when("off", binding())),
    ],
)
def test_hit_and_near_miss(severity, hit, near_miss):
    assert severities(CHECK, hit) == [severity]
    assert severities(CHECK, near_miss) == []


def test_the_fallback_to_default_counts_only_when_it_is_in_force():
    assert severities(CHECK, tree(SCAFFOLD, "create: true")) == []
    assert severities(CHECK, tree(SCAFFOLD, "create: false")) == ["warning"]


@pytest.mark.parametrize(
    ("base", "head", "lines"),
    [
        (ADMIN, ADMIN + account("web"), []),
        (ADMIN, binding("cluster-admin", name="renamed"), []),
        (ADMIN, binding("cluster-admin", within="apps"), []),
        (ADMIN, binding("cluster-admin", to="op,web"), ['name: "web"']),
        (binding("view", name="b"), binding("cluster-admin", name="b"), ["name: cluster-admin # role"]),
        (when("admin", ADMIN), ADMIN, ["name: cluster-admin # role"]),
    ],
)
def test_a_review_reports_only_what_is_new_on_the_line_that_is(base, head, lines):
    assert [line(head, finding) for finding in findings(CHECK, head, base)] == lines
