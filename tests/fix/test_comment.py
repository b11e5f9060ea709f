import pytest

from bot.fix.wording import comment, comment_lines
from bot.model.needs import Need, Site
from bot.model.purpose import Purpose
from bot.model.rbac import Permission, Place, Ref
from tests.charts import role, rule
from tests.fix.program import fixed, operator, rules_after, text
from tests.inputs.helm.real import helm_grants

COMMENT = ("comment",)
SETTINGS = rule("configmaps", "get")
SAID = "# ConfigMaps are read in `load_settings`.\n"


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
    assert "# Pods (get) are read in `find_peers`.\n" in text(result)
    assert [grant.verb for entry in result.left for grant in entry.grants] == ["approve"]


def worded(*calls):
    needs = {}
    for resource, verb, purpose, function in calls:
        held = Permission(Ref("Role", "op"), "", resource, verb, Place("r", 1), Place("r", 1))
        needs[held] = [Need("", resource, verb, Site("src/peers/mod.rs", 41, ""), purpose, function)]
    return comment(needs, (), whole=True)


@pytest.mark.parametrize(
    ("calls", "said"),
    [
        (
            [("secrets", "get", Purpose.GET, "keys"), ("secrets", "create", Purpose.CREATE, "keys")],
            "Secrets are created and read in `keys`.",
        ),
        (
            [
                ("services", "patch", Purpose.SERVER_SIDE_APPLY, "expose"),
                ("configmaps", "patch", Purpose.SERVER_SIDE_APPLY, "expose"),
                ("configmaps", "watch", Purpose.CONTROLLER_WATCH, "main"),
            ],
            "Services and ConfigMaps are applied server-side in `expose`. "
            "ConfigMaps are also watched by the controller.",
        ),
        ([("pods/status", "patch", Purpose.WRITE_STATUS, "new")], "The status of Pods is written in `peers/mod.rs`."),
        (
            [("pods/eviction", "create", Purpose.EVICTION, "drain")],
            "`pods/eviction` is needed for an eviction (in `drain`).",
        ),
        ([("widgets", "get", Purpose.RAW_REQUEST, "main")], "`widgets` are needed for a raw request."),
    ],
)
def test_wording(calls, said):
    assert worded(*calls) == said


@pytest.mark.parametrize(
    "name",
    ['{{ fail "x" }}', "a\n- verbs: ['*']", "a\r---", "a\u2028kind: x", "a\x85b", "{\u200b{ .x }}", "a\udcff\x1b"],
)
def test_text_from_the_source_stays_a_comment(name, tmp_path):
    written = comment_lines(worded(("pods", "get", Purpose.GET, name)), "# ")
    assert written[0].startswith("# Pods are read in ")
    assert all(line.startswith("# ") and line.isprintable() and "{" not in line for line in written)
    files = operator(role("\n".join([*written, SETTINGS])))
    assert helm_grants(tmp_path, files) == {("ClusterRole", "op", "", "configmaps", "get", None)}
