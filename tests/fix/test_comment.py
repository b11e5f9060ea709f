import pytest

from bot.fix.wording import comment_lines
from tests.charts import role, rule
from tests.fix.program import fixed, operator, rules_after, text
from tests.inputs.helm.real import helm_grants

COMMENT = ("comment",)
SETTINGS = rule("configmaps", "get")
SAID = "# Read ConfigMaps to load settings.\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (SETTINGS, SAID + SETTINGS),
        ("# TODO\n" + SETTINGS, "# TODO\n" + SAID + SETTINGS),
        ("# kics-scan ignore-line\n" + SETTINGS, SAID + "# kics-scan ignore-line\n" + SETTINGS),
        (
            "{{- if .Values.a }}\n" + SETTINGS + "{{- end }}\n",
            "{{- if .Values.a }}\n" + SAID + SETTINGS + "{{- end }}\n",
        ),
        (
            "{{ if .Values.a -}}\n" + SETTINGS + "{{- end }}\n",
            "{{ if .Values.a -}}\n" + SAID + SETTINGS + "{{- end }}\n",
        ),
    ],
)
def test_the_comment_stands_directly_above_the_rule(before, after):
    assert rules_after(before, COMMENT) == after


@pytest.mark.parametrize("own", ["# Holds the tuning.\n", "{{- /* Holds the tuning. */}}\n"])
def test_a_persons_comment_is_enough(own):
    assert fixed(operator(role(own + SETTINGS))).files == {}


def test_a_rule_in_values_gets_its_comment_there():
    result = fixed(operator(role("{{- toYaml .Values.rules | nindent 2 }}"), "rules:\n" + SETTINGS))
    assert text(result, "chart/values.yaml") == "rules:\n" + SAID + SETTINGS


@pytest.mark.parametrize(
    ("bare", "reason"),
    [
        (rule("securitycontextconstraints", "use"), "No call shows `use`"),
        (rule("nodes", "get"), "No code touches Nodes."),
        (
            rule("deployments", "delete", group="apps"),
            "The source makes these calls, but does not show what they are for.",
        ),
        (rule("pods", "*"), "Only a person can say why it needs a wildcard."),
    ],
)
def test_with_no_evidence_the_rule_is_listed(bare, reason):
    result = fixed(operator(role(SETTINGS + bare)), COMMENT)
    assert text(result) == role(SAID + SETTINGS + bare)
    ((step, _, _, place, said),) = result.left
    assert (step, place.line) == ("comment", 10)
    assert said.startswith(reason)


def test_a_comment_on_part_of_a_rule_names_its_verbs():
    result = fixed(operator(role(rule("pods", "get", "approve"))))
    assert "# Read Pods to find peers (`get`).\n" in text(result)
    assert [grant.verb for entry in result.left for grant in entry.grants] == ["approve"]


@pytest.mark.parametrize(
    "name",
    ['{{ fail "x" }}', "a\n- verbs: ['*']", "a\r---", "a\u2028kind: x", "a\x85b", "{\u200b{ .x }}", "a\udcff\x1b"],
)
def test_text_from_the_source_stays_a_comment(name, tmp_path):
    written = comment_lines(f"Run each {name}'s servers.", "# ")
    assert written[0].startswith("# Run each ")
    assert all(line.startswith("# ") and line.isprintable() and "{" not in line for line in written)
    files = operator(role("\n".join([*written, SETTINGS])))
    assert helm_grants(tmp_path, files) == {("ClusterRole", "op", "", "configmaps", "get", None)}
