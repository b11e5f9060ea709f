"""The command, as a person or a script calls it."""

import json

import jsonschema
import pytest

from tests import oracles
from tests.charts import TEMPLATE, chart, role, rule, write
from tests.repositories import EXAMPLE, commit, example_head, git
from tests.snapshot import assert_snapshot

BEFORE = chart(role("# Report readiness.\n" + rule("pods", "get")))
AFTER = chart(role("# Report readiness.\n" + rule("pods", "get", "list")))


def verbs(ran, key="changes"):
    return [row["verb"] for row in json.loads(ran.out)[key]]


@pytest.mark.parametrize(("form", "ending"), [("text", "txt"), ("markdown", "md")])
def test_what_people_read(run, tmp_path, form, ending):
    head = example_head(tmp_path / "head")
    for name, arguments in {
        "review": ("review", EXAMPLE, head),
        "audit": ("audit", "--repo", EXAMPLE),
        "explain": ("explain", "--repo", head, "Pod"),
        "explain-account": ("explain", "--repo", EXAMPLE, "cache-operator", "delete"),
    }.items():
        assert_snapshot(f"report/{name}.{ending}", run(*arguments, "--format", form).out)


def test_json_has_the_fixed_keys(run, tmp_path):
    ran = run("review", write(tmp_path / "a", BEFORE), write(tmp_path / "b", AFTER), "--format", "json")
    report = json.loads(ran.out)
    expected = {
        "role": {"kind": "ClusterRole", "name": "op", "namespace": None},
        "group": "",
        "resource": "pods",
        "verb": "list",
        "names": [],
        "url": None,
        "chart": "chart",
        "path": TEMPLATE,
        "line": 9,
        "condition": None,
        "active": True,
        "comment": "Report readiness.",
        "usage": "unknown",
        "evidence": [],
        "change": "added",
        "reason": None,
    }
    assert [{key: change[key] for key in expected} for change in report["changes"]] == [expected]
    (finding,) = report["findings"]
    assert [finding[key] for key in ("check", "severity", "path", "line", "permissions")] == [
        *("unexplained-addition", "warning", TEMPLATE, 9),
        [{"group": "", "resource": "pods", "verb": "list"}],
    ]
    assert (report["version"], report["bindings"], report["unread"]) == (1, [], [])


def test_sarif_fits_its_schema(run, tmp_path):
    head = write(example_head(tmp_path / "head"), {"chart/templates/bro ken.yaml": "{{ if }}" + role("")})
    report = json.loads(run("review", EXAMPLE, head, "--format", "sarif").out)
    jsonschema.validate(report, json.loads(oracles.file("sarif.json").read_text()))
    assert {"impersonation", "unread"} <= {result["ruleId"] for result in report["runs"][0]["results"]}


def test_revisions_are_compared_from_their_merge_base(run, tmp_path):
    commit(tmp_path, BEFORE)
    git(tmp_path, "branch", "topic")
    commit(tmp_path, {"chart/templates/later.yaml": role(rule("nodes", "watch"), "later")})
    git(tmp_path, "switch", "topic")
    commit(tmp_path, AFTER)
    assert verbs(run("review", "main", "topic", "--format", "json")) == ["list"]
    git(tmp_path, "clone", "--bare", ".", ".git/bare")
    assert verbs(run("review", "--repo", ".git/bare", "main", "topic", "--format", "json")) == ["list"]


def test_the_head_is_the_working_tree_from_any_folder_of_it(run, tmp_path, monkeypatch):
    commit(tmp_path, BEFORE | {".gitignore": "out/\n"})
    write(tmp_path, AFTER | {"out/role.yaml": role(rule("nodes", "watch"))})
    monkeypatch.chdir(tmp_path / "chart")
    assert verbs(run("review", "HEAD", "--format", "json")) == ["list"]
    assert verbs(run("audit", "templates", "--format", "json"), "permissions") == ["get", "list"]


def test_a_checkout_with_crlf_is_no_change(run, tmp_path):
    commit(tmp_path, BEFORE)
    write(tmp_path, {TEMPLATE: BEFORE[TEMPLATE].replace("\n", "\r\n").encode()})
    assert run("review", "HEAD") == (0, "RBAC review: no findings. No change to access.\n", "")


def test_values_are_given_as_to_helm(run, tmp_path):
    guarded = '{{ if .Capabilities.APIVersions.Has "x/v1" }}\n' + rule("pods", "{{ .Values.verb }}") + "{{ end }}"
    write(tmp_path, chart(role(guarded), "verb: get") | {"more.yaml": "verb: list"})

    def active(*options):
        rows = json.loads(run("audit", "--format", "json", *options).out)["permissions"]
        return [row["verb"] for row in rows if row["active"]]

    assert active() == []
    assert active("--api-versions", "x/v1", "--values", "more.yaml") == ["list"]
    assert active("--api-versions", "x/v1", "--values", "more.yaml", "--set", "verb=watch") == ["watch"]


def test_the_release_and_its_namespace_are_given_as_to_helm(run, tmp_path):
    template = role(rule("pods", "get")).replace("ClusterRole", "Role").replace("op", "{{ .Release.Name }}-op")
    write(tmp_path, chart(template))

    def named(*options):
        (row,) = json.loads(run("audit", "--format", "json", *options).out)["permissions"]
        return row["role"]["name"], row["role"]["namespace"]

    assert named() == ("release-op", "default")
    assert named("--release", "blue", "--namespace", "team") == ("blue-op", "team")


@pytest.mark.parametrize("name", ["op", "release-op", "blue-op"])
def test_an_exception_holds_under_another_release_name(run, tmp_path, name):
    settings = f"exceptions: [{{check: undocumented-rule, role: {name}, reason: Old debt.}}]"
    write(tmp_path, chart(role(rule("pods", "get"), "{{ .Release.Name }}-op")) | {".github/rbac-bot.yml": settings})
    assert run("audit", "--release", "blue")[0] == 0
    assert run("audit", "--release", "green")[0] == (name == "blue-op")


@pytest.mark.parametrize("option", [("--release", "Blue"), ("--release", "a" * 54), ("--namespace", "a.b"), ("-n", "")])
def test_a_name_that_helm_or_kubernetes_would_refuse_is_refused(run, option):
    status, _, error = run("audit", *option)
    assert status == 2 and "takes up to" in error


@pytest.mark.parametrize(("level", "status"), [("note", 1), ("warning", 1), ("error", 0)])
def test_the_status_follows_fail_on(run, tmp_path, level, status):
    folders = write(tmp_path / "a", BEFORE), write(tmp_path / "b", AFTER)
    assert run("review", *folders, "--fail-on", level).status == status


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["review", "absent"], "absent"),
        (["review", "HEAD", "--repo", "absent"], "absent"),
        (["review", "chart", "absent"], "absent"),
        (["audit", "--rev", "absent"], "absent"),
        (["audit", "--rev=--output=x"], "--output=x"),
        (["audit", "absent"], "absent"),
        (["audit", "--values", "absent.yaml"], "absent.yaml"),
        (["audit", "--values", TEMPLATE.replace("role", "list")], "mapping"),
        (["audit", "--set", "nonsense"], "NAME=VALUE"),
        (["audit", "--format", "pdf"], "pdf"),
        ([], "COMMAND"),
    ],
)
def test_a_wrong_call_exits_2_with_one_line(run, tmp_path, arguments, named):
    commit(tmp_path, BEFORE | {"chart/templates/list.yaml": "[]"})
    status, out, err = run(*arguments)
    assert (status, out, err.count("\n"), named in err) == (2, "", 1, True)


def test_a_pull_request_cannot_steer_the_terminal(run, tmp_path):
    write(tmp_path, {"ro\x1b[2Jle.yaml": role("# \u202eWhy.\n" + rule("pods", "get"), '"a\\e[2Jb"')})
    out = run("audit").out
    assert ("\x1b" in out, "\u202e" in out, "a\\x1b[2Jb" in out) == (False, False, True)


@pytest.mark.parametrize("word", ["statefulsets", "StatefulSet", "apps/statefulsets", "statefulsets.apps"])
def test_explain_takes_a_resource_as_people_write_it(run, word):
    assert verbs(run("explain", "--repo", EXAMPLE, word, "watch", "--format", "json"), "permissions") == ["watch"]


def test_explain_suggests_what_was_meant(run):
    assert "Did you mean `configmaps`?" in run("explain", "--repo", EXAMPLE, "confgmaps").out
    assert "Did you mean `list`?" in run("explain", "--repo", EXAMPLE, "pods", "lst").out
    assert "No role grants `secrets`." in run("explain", "--repo", EXAMPLE, "secrets").out
    assert "is not the full name" in run("explain", "--repo", EXAMPLE, "sts").out
