import pytest

from bot.fix.suggest import suggestions
from tests.charts import TEMPLATE, reviewed, role, rule, tree
from tests.fix import test_markers
from tests.fix.program import DEPLOYMENT, operator
from tests.fix.test_binds import BINDINGS, WORKER

OLD = "# Finds its peers.\n- apiGroups: ['']\n  resources: [pods]\n  verbs:\n    - list\n"


def offered(base, head):
    found = suggestions(tree(head), reviewed(base, head, evidence=True))
    return {finding.check: suggestion for finding, suggestion in found.items()}


def accepted(files, suggestion):
    lines = tree(files).text(suggestion.path).split("\n")
    lines[suggestion.first_line - 1 : suggestion.last_line] = suggestion.text.split("\n") if suggestion.text else []
    return files | {suggestion.path: "\n".join(lines).encode()}


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    ("added", "check", "lines", "text"),
    [
        ("    - patch\n", "unused-permission", (11, 11), ""),
        ("# For old clusters.\n" + rule("nodes", "get"), "unused-permission", (11, 14), ""),
        ("# Its tuning.\n" + rule("configmaps", "get", "list"), "unused-permission", (14, 14), "    verbs: ['get']"),
        (
            rule("configmaps", "get"),
            "undocumented-rule",
            (11, 11),
            "  # Read ConfigMaps to load settings.\n  - apiGroups: ['']",
        ),
        (
            "    - get\n",
            "unexplained-addition",
            (11, 11),
            "      # Read Pods to find peers (`get`).\n      - get",
        ),
    ],
)
def test_accepting_a_suggestion_settles_the_review(added, check, lines, text, newline):
    base, head = (operator(role(rules).encode().replace(b"\n", newline)) for rules in (OLD, OLD + added))
    assert offered(base, head) == {check: (TEMPLATE, *lines, text)}
    assert not reviewed(base, accepted(head, offered(base, head)[check]), evidence=True).findings


def test_only_what_the_pull_request_adds_is_removed():
    base, head = (operator(role(f"{OLD}    - watch\n{added}")) for added in ("", "    - patch\n"))
    assert offered(base, head) == {"unused-permission": (TEMPLATE, 12, 12, "")}


def test_one_suggestion_removes_the_adjacent_rules_of_a_folded_finding():
    added = "# For old clusters.\n" + rule("nodes", "get") + rule("nodes/status", "get")
    base, head = operator(role(OLD)), operator(role(OLD + added))
    assert offered(base, head) == {"unused-permission": (TEMPLATE, 11, 17, "")}
    assert not reviewed(base, accepted(head, offered(base, head)["unused-permission"]), evidence=True).findings


def test_rules_that_lie_apart_are_removed_one_at_a_time():
    between = OLD + "# Its tuning.\n" + rule("configmaps", "get")
    rules = "# For old clusters.\n" + rule("nodes", "get") + between + rule("nodes/status", "get")
    base, head = operator(role(between)), operator(role(rules))
    assert offered(base, head) == {"unused-permission": (TEMPLATE, 6, 9, "")}
    head = accepted(head, offered(base, head)["unused-permission"])
    assert not reviewed(base, accepted(head, offered(base, head)["unused-permission"]), evidence=True).findings


def test_one_suggested_comment_settles_a_verb_in_several_rules():
    def rules(*verbs):
        return "# Finds its peers.\n" + rule("pods", *verbs) + "# Finds their ports.\n" + rule("services", *verbs)

    base, head = operator(role(rules("list"))), operator(role(rules("list", "get")))
    [finding] = reviewed(base, head, evidence=True).findings
    assert len(finding.parts) == 2
    assert not reviewed(base, accepted(head, offered(base, head)[finding.check]), evidence=True).findings


def test_one_suggestion_narrows_the_markers_of_a_folded_finding():
    def project(verbs):
        markers = "\n".join(test_markers.marker(resource, verbs) for resource in ("configmaps", "services"))
        return test_markers.project(markers, configmaps=verbs.replace(";", " "), services=verbs.replace(";", " "))

    base, head = project("create"), project("create;patch")
    assert accepted(head, offered(base, head)["unused-permission"])[test_markers.GO] == base[test_markers.GO]


def test_a_deletion_marks_its_own_rule_and_not_the_like_lines_below():
    base, head = (operator(role(added + OLD.partition("\n")[2])) for added in ("", rule("nodes", "get")))
    assert offered(base, head) == {"unused-permission": (TEMPLATE, 6, 8, "")}


def test_none_without_evidence_or_where_bind_has_to_come_too():
    base, head = (operator(role(BINDINGS + added), binds=True, worker=WORKER) for added in ("", rule("nodes", "get")))
    assert offered(base, head) == {}
    assert offered(operator(role(OLD)), operator(role(OLD + rule("securitycontextconstraints", "use")))) == {}


def test_a_marker_gets_its_suggestion():
    base, head = (
        test_markers.project(test_markers.marker("configmaps", verbs), configmaps=verbs.replace(";", " "))
        for verbs in ("create", "create;patch")
    )
    assert offered(base, head) == {
        "unused-permission": (test_markers.GO, 10, 10, test_markers.marker("configmaps", "create"))
    }


@pytest.mark.parametrize(
    ("makefile", "checks"), [("", []), ("all:\n\thelm template chart > all.yaml\n", ["unused-permission"])]
)
def test_no_removal_where_a_hand_kept_copy_would_stay_behind(makefile, checks):
    base, head = (
        operator(role(rules)) | {"all.yaml": f"{DEPLOYMENT}---\n{role(rules)}", "Makefile": makefile}
        for rules in (OLD, OLD + "    - patch\n")
    )
    assert list(offered(base, head)) == checks
