"""`rbac-bot init`."""

import json

import pytest
import yaml

from bot.settings.file import SETTINGS_PATH, read_settings
from tests.charts import TEMPLATE, Link, chart, role, rule, tree, write
from tests.evidence.operators import binding, call, operator
from tests.fetch.widget import dependency, flux
from tests.repositories import commit, git
from tests.usage.test_programs import FILES as TWO_PROGRAMS

PODS = rule("pods", "get")
OPERATOR = operator(PODS, call("Pod", "get"))
EXAMPLE = {"docs/examples/shell/role.yaml": role(rule("pods/exec", "create"), "shell")}


@pytest.fixture
def init(run, tmp_path):
    """Returns what is in force, the file's text and what was printed. The file must be valid."""

    def initialize(files):
        write(tmp_path, files)
        status, out, err = run("init")
        assert (status, err) == (0, "")
        text = (tmp_path / SETTINGS_PATH).read_text()
        assert read_settings(tree(files | {SETTINGS_PATH: text})).problems == ()
        return yaml.safe_load(text), text, " ".join(out.split())

    return initialize


@pytest.mark.parametrize(
    ("files", "chosen", "why"),
    [
        (OPERATOR, "unless-used", "Comments explain 0 of 1 rule"),
        (operator(f"# Report readiness.\n{PODS}", call("Pod", "get")), "required", "Comments explain 1 of 1 rule"),
        (chart(role(PODS)), "required", "only a comment can"),
        ({}, "required", "no rules yet"),
    ],
)
def test_explanations_fit_the_source_and_the_habit(init, files, chosen, why):
    settings, _, out = init(files)
    assert settings == {"explanations": chosen, "fail-on": "warning", "comments": "inline"}
    assert f"`explanations: {chosen}`" in out
    assert why in out


def test_examples_are_left_out(init, run):
    settings, _, out = init(OPERATOR | EXAMPLE)
    assert settings["ignore"] == ["docs/examples"]
    assert "`docs/examples` looks like examples" in out
    audit = json.loads(run("audit", "--format", "json").out)
    assert [held["resource"] for held in audit["permissions"]] == ["pods"]


@pytest.mark.parametrize(
    "files",
    [
        EXAMPLE,
        OPERATOR | {"exampled/role.yaml": role(PODS)},
        OPERATOR | EXAMPLE | {"deploy/kustomization.yaml": "resources: [../docs/examples/shell/role.yaml]"},
        {path.replace("chart/", "examples/"): text for path, text in OPERATOR.items()} | {"a/role.yaml": role(PODS)},
    ],
    ids=["nothing else", "another word", "part of an overlay", "runs the program"],
)
def test_what_may_be_shipped_is_not_left_out(init, files):
    assert "ignore" not in init(files)[0]


def test_chart_sources_are_listed_and_not_asked(init, monkeypatch):
    monkeypatch.setattr("bot.fetch.fetcher.Fetcher.fetch", lambda *_: pytest.fail("it fetched"))
    in_an_example = {f"examples/{path}": text for path, text in dependency("https://other.example", "1.0.0").items()}
    files = dependency("https://charts.example/stable/", "1.0.0") | flux("oci://registry.example/team", "1.0.0")
    settings, _, out = init(files | in_an_example)
    assert settings["chart-sources"] == ["https://charts.example/stable", "oci://registry.example/team"]
    assert "could not be read" not in out


def test_an_address_with_a_login_is_not_copied(init):
    _, text, out = init(dependency("https://me:secret@charts.example", "1.0.0"))
    assert "secret" not in text + out


def test_what_needs_a_person_is_only_suggested(init):
    files = chart(role(PODS), admin=binding("cluster-admin")) | {"chart/values-prod.yaml": "a: 1"}
    settings, text, out = init(files)
    assert not {"values", "exceptions", "accept"} & settings.keys()
    assert "# values:\n# - chart/values-prod.yaml\n" in text
    assert "# - check: admin-binding\n#   role: cluster-admin\n#   subject: op\n#   reason: ''\n" in text
    assert "`exceptions`" in out.partition("Left to you")[2]


@pytest.mark.parametrize("files", [chart(role(rule("users", "impersonate"))), chart(binding("cluster-admin"))])
def test_a_suggested_exception_works_once_it_has_a_reason(init, run, tmp_path, files):
    _, text, _ = init(files)
    before, key, suggestion = text.partition("# exceptions:")
    accepted = (key + suggestion).replace("# ", "").replace("reason: ''", "reason: Restores all.")
    (tmp_path / SETTINGS_PATH).write_text(before + accepted)
    report = json.loads(run("audit", "--format", "json").out)
    assert [finding["severity"] for finding in report["accepted"]] == ["error"]
    assert "error" not in [finding["severity"] for finding in report["findings"]]


def test_an_undecided_program_is_asked_for(init):
    settings, text, out = init(TWO_PROGRAMS)
    assert "programs" not in settings
    assert "# programs:\n#   manager: FOLDER\n" in text
    assert "`manager` may run `cmd/op` or `cmd/viewer`" in out


def test_a_file_that_cannot_be_read_is_named_and_not_ignored(init):
    settings, _, out = init(chart(role(PODS) + "{{ end }}"))
    assert "ignore" not in settings
    assert f"1 file could not be read: `{TEMPLATE}`" in out


@pytest.mark.parametrize("name", ["[x]*", "a: b #c", "é"])
def test_a_folders_name_stays_a_name(init, run, name):
    settings, _, _ = init(OPERATOR | {f"{name}/examples/role.yaml": role(PODS, "other")})
    assert (len(settings["ignore"]), settings["fail-on"]) == (1, "warning")
    assert len(json.loads(run("audit", "--format", "json").out)["permissions"]) == 1


@pytest.mark.parametrize("name", ["a\nfail-on: never\n#", "\u2028\ufffe", "!a", "a  b", "a\\b"])
def test_a_path_that_the_settings_cannot_spell_is_not_set(init, name):
    files = OPERATOR | {f"{name}/examples/role.yaml": role(PODS, "other"), f"chart/values-{name}.yaml": ""}
    assert init(files)[0] == {"explanations": "unless-used", "fail-on": "warning", "comments": "inline"}


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({SETTINGS_PATH: "fail-on: error\n"}, "never overwrites"),
        ({SETTINGS_PATH: Link("../absent")}, "never overwrites"),
        ({".github/rbac-bot.yaml": ""}, "rename it"),
        ({".github": "a file"}, "not a folder"),
        ({".github": Link("other"), "other/file": ""}, "not a folder"),
    ],
)
def test_nothing_is_overwritten(run, tmp_path, files, said):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    write(tmp_path, files)
    before = contents()
    status, _, err = run("init")
    assert (status, contents()) == (2, before)
    assert said in err


def test_it_writes_at_the_top_of_the_checkout(run, tmp_path, monkeypatch):
    commit(tmp_path, OPERATOR)
    monkeypatch.chdir(tmp_path / "src")
    assert run("init").status == 0
    assert git(tmp_path, "status", "--porcelain", "-uall") == f"?? {SETTINGS_PATH}"


def test_a_bare_repository_is_refused(run, tmp_path):
    git(tmp_path, "init", "-q", "--bare")
    status, _, err = run("init", "--repo", tmp_path)
    assert (status, "bare repository" in err) == (2, True)
