import json
import pickle
import re

import jsonschema
import pytest
import yaml

from bot.model.findings import Finding
from bot.model.rbac import Grant, Place, Ref
from bot.settings.exemption import Exemption
from bot.settings.file import SETTINGS_PATH, read_settings
from bot.settings.keys import EXCEPTION_KEYS, KEYS
from bot.settings.policy import Settings
from bot.trees.tree import Tree
from scripts.settings_schema import schema_text
from tests.repositories import PROJECT

SCHEMA = json.loads((PROJECT / "bot/settings.schema.json").read_text())
DOCS = PROJECT / "docs/settings.md"
VALUES = "deploy/helm/widget-operator/values-openshift.yaml"
FULL = f"""\
checks:
  wildcard: error
  mixed-roles: off
ignore: [examples/]
values: ./{VALUES}
fail-on: error
comments: summary
exceptions:
  - check: impersonation
    role: "*-operator"
    verb: impersonate
    reason: >
      Acts as
      each tenant.
"""


def read(text):
    content = text if isinstance(text, bytes) else text.encode()
    return read_settings(Tree().edited({SETTINGS_PATH: content, VALUES: b"", "cmd/operator/main.go": b""}))


def found(check="sensitive-access", role="op", verbs=("get",), subject=None, path="rbac.yaml"):
    grants = tuple(Grant("", "secrets", verb) for verb in verbs)
    subject = subject and Ref("ServiceAccount", subject)
    return Finding(check, "warning", Place(path, 1), "Title", "Detail.", Ref("ClusterRole", role), grants, subject)


def fits_schema(text):
    """Editors read YAML 1.2, where `off` is text."""
    return jsonschema.Draft7Validator(SCHEMA).is_valid(yaml.safe_load(re.sub(r"\boff\b", '"off"', text)))


def test_no_file_is_needed():
    assert read_settings(Tree()) == Settings(fail_on="warning", comments="inline")


@pytest.mark.parametrize("text", ["", "# later\n", "---\n", "checks:\nignore:\nexceptions:\n"])
def test_an_empty_file_or_key_is_the_default(text):
    assert read(text) == Settings()
    assert fits_schema(text)


@pytest.mark.parametrize(
    "content",
    [
        FULL.encode(),
        FULL.replace("\n", "\r\n").encode(),
        FULL.encode("utf-8-sig"),
        FULL.encode("utf-16"),
        FULL.replace(": ", ":\xa0").encode(),
        f"---\n{FULL}...\n".encode(),
    ],
)
def test_every_key_is_read(content):
    settings = read(content)
    assert settings == Settings(
        levels=(("wildcard", "error"), ("mixed-roles", "off")),
        ignore=("examples",),
        values=(VALUES,),
        fail_on="error",
        comments="summary",
        exceptions=(Exemption("impersonation", "*-operator", "Acts as each tenant.", verbs=("impersonate",)),),
    )
    assert pickle.loads(pickle.dumps(settings)) == settings


def test_exceptions_can_share_a_reason_through_an_anchor():
    settings = read("exceptions:\n- &a {check: wildcard, role: one, reason: Backs up all.}\n- {<<: *a, role: two}\n")
    assert settings.exceptions == tuple(Exemption("wildcard", role, "Backs up all.") for role in ("one", "two"))


EXCEPTION = "exceptions:\n  - check: wildcard\n    role: op\n"
MISTAKES = [
    ("comments: none\nfail_on: error\n", 2, "`fail_on` is not a setting. Did you mean `fail-on`?"),
    ("zzz: 1\n", 1, "Use `checks`, `ignore`, `values`, "),
    ("checks:\n  wildcards: note\n", 2, "Did you mean `wildcard`?"),
    ("checks:\n  wildcard: warn\n", 2, "Did you mean `warning`?"),
    ("checks:\n  wildcard: false\n", 2, "Use `error`, `warning`, `note` or `off`."),
    ("checks:\n  wildcard:\n", 2, "needs one value"),
    ("checks:\n  impersonation: off\n", 2, "Name the role and a reason under `exceptions`."),
    ("checks:\n  admin-binding: note\n", 2, "cannot be changed"),
    ("checks: [wildcard]\n", 1, "must hold `key: value` lines"),
    ("- checks\n", 1, "The file must hold"),
    ("comments: Summary\n", 1, "Did you mean `summary`?"),
    ("fail-on: [error]\n", 1, "needs one value"),
    ("ignore: [../other]\n", 1, "not a path below the repository's root"),
    ("ignore: ['!keep']\n", 1, "not a path below the repository's root"),
    ("ignore: [/]\n", 1, "not a path below the repository's root"),
    ("ignore:\n  - path: x\n", 2, "needs text"),
    (EXCEPTION, 2, "must give its `reason`"),
    (EXCEPTION + "    reason: ' '\n", 4, "`reason` is empty"),
    (EXCEPTION + "    reasn: Needed.\n", 4, "Did you mean `reason`?"),
    (EXCEPTION + "    reason: x\n    verbs: [get]\n", 5, "Did you mean `verb`?"),
    (EXCEPTION + "    reason: x\n    verb: []\n", 5, "`verb` is empty"),
    (EXCEPTION.replace("op", "'*'") + "    reason: x\n", 3, "accepts every role"),
    (EXCEPTION.replace("wildcard", "escalate") + "    reason: x\n", 2, "Did you mean `escalation`?"),
]
BEYOND_A_SCHEMA = [
    ("values: [values-openshift.yaml]\n", 1, f"does not exist. Did you mean `{VALUES}`?"),
    ("comments: none\ncomments: inline\n", 2, "given twice"),
    ("comments: none\n---\nfail-on: note\n", 3, "second YAML document"),
    ("checks:\n\twildcard: note\n", 2, "cannot be read"),
    ("comments: none\nignore:\n  - *.yaml\n", 3, "quote"),
    ("ignore: " + "[" * 500, 1, "cannot be read"),
]


@pytest.mark.parametrize(("text", "line", "words"), MISTAKES + BEYOND_A_SCHEMA)
def test_a_mistake_gets_its_line_and_a_suggestion_and_the_defaults_apply(text, line, words):
    settings = read(text)
    problem, notice = settings.problems
    assert problem.startswith(f"`{SETTINGS_PATH}:{line}`: ")
    assert words in problem
    assert "default settings apply" in notice
    assert settings == Settings(problems=settings.problems)


def test_the_other_spelling_of_the_file_is_pointed_out():
    settings = read_settings(Tree().edited({".github/rbac-bot.yaml": b"comments: none\n"}))
    assert settings == Settings(problems=(f"`.github/rbac-bot.yaml` is not read. Rename it to `{SETTINGS_PATH}`.",))


@pytest.mark.parametrize("text", [text for text, _, _ in MISTAKES])
def test_the_schema_refuses_what_the_reader_refuses(text):
    assert not fits_schema(text)


@pytest.mark.parametrize("text", [FULL, *re.findall(r"```yaml\n(.*?)```", DOCS.read_text(), re.DOTALL)])
def test_the_schema_and_the_reader_accept_the_documented_files(text):
    assert fits_schema(text)
    assert read(text).problems == ()


def test_the_schema_lists_the_words_of_the_reader():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    keys, exception = SCHEMA["properties"], SCHEMA["definitions"]["exception"]["properties"]
    assert tuple(keys) == KEYS
    assert tuple(exception) == EXCEPTION_KEYS


def test_the_schema_is_up_to_date():
    assert json.loads(schema_text()) == SCHEMA, "Run `python scripts/settings_schema.py`."


@pytest.mark.parametrize(
    ("pattern", "ignored", "kept"),
    [
        ("examples", "examples/a/role.yaml", "docs/examples/role.yaml"),
        ("/examples/", "examples/role.yaml", "examples2/role.yaml"),
        ("examples/**", "examples/role.yaml", "role.yaml"),
        ("**/testdata", "testdata/role.yaml", "pkg/mytestdata/role.yaml"),
        ("**/testdata", "pkg/a/testdata/role.yaml", "pkg/testdata.yaml"),
        ("*.gen.yaml", "config/role.gen.yaml", "config/role.yaml"),
        ("charts/*/ci", "charts/a/ci/x.yaml", "charts/a/templates/ci.yaml"),
        ("deploy\\old", "deploy/old/role.yaml", "deploy/new/role.yaml"),
    ],
)
def test_ignored_paths(pattern, ignored, kept):
    settings = read(f"ignore: ['{pattern}']")
    assert settings.ignores(ignored)
    assert not settings.ignores(kept)
    assert settings.apply([found(path=ignored), found(path=kept)]) == ([found(path=kept)], [])


def test_a_check_takes_its_severity_or_goes():
    kept, accepted = read(FULL).apply([found("wildcard"), found("mixed-roles"), found("escalation")])
    assert [(finding.check, finding.severity) for finding in kept] == [("wildcard", "error"), ("escalation", "warning")]
    assert accepted == []


@pytest.mark.parametrize(
    ("fields", "hit", "near_miss"),
    [
        ("role: op", found(), found(role="op2")),
        ("role: op", found(verbs=()), found("escalation")),
        ("role: '*-op'", found(role="release-op"), found(role="release-op-view")),
        ("role: op", found(role="release-op"), found(role="prerelease-op")),
        ("role: op, verb: get", found(), found(verbs=("list",))),
        ("role: op, verb: [get, list]", found(verbs=("get", "list")), found(verbs=("watch",))),
        ("role: op, verb: '*'", found(verbs=("*",)), found()),
        ("role: op, resource: secrets", found(), found(verbs=())),
        ("role: op, subject: backup", found(subject="backup"), found(subject="web")),
        ("role: op, subject: backup", found(subject="backup"), found()),
    ],
)
def test_an_exception_accepts_only_what_it_names(fields, hit, near_miss):
    settings = read(f"exceptions: [{{check: sensitive-access, reason: Copies them., {fields}}}]")
    kept, accepted = settings.apply([hit, near_miss])
    assert kept == [near_miss]
    assert [(finding.grants, finding.accepted) for finding in accepted] == [(hit.grants, "Copies them.")]


def test_a_new_verb_is_not_accepted_with_an_old_one():
    settings = Settings(exceptions=(Exemption("sensitive-access", "op", "Reads one.", verbs=("get",)),))
    (kept,), (accepted,) = settings.apply([found(verbs=("get", "list"))])
    assert ([g.verb for g in kept.grants], [g.verb for g in accepted.grants]) == (["list"], ["get"])
    assert kept.detail == "Detail. An exception accepts `get` on `secrets`, but not `list` on `secrets`."


def test_two_exceptions_accept_one_finding_together():
    exceptions = tuple(Exemption("sensitive-access", "op", f"For {verb}.", verbs=(verb,)) for verb in ("get", "list"))
    _, (accepted,) = Settings(exceptions=exceptions).apply([found(verbs=("get", "list"))])
    assert accepted.accepted == "For get. For list."
