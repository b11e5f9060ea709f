"""The reading back, tried with edits that do not do what they say."""

from dataclasses import replace

import pytest

from bot.fix import plan
from bot.fix.edits import Edit
from bot.fix.reading import read
from bot.fix.template import Splice
from bot.fix.verify import faults
from bot.review.flow import Options
from bot.review.scope import Scope
from bot.settings.file import read_settings
from tests.charts import TEMPLATE, role, rule, tree
from tests.fix.program import operator

OPTIONAL = "{{- if .Values.a }}\n" + rule("services", "list") + "{{- end }}\n"
TEXT = role(rule("pods", "get", "patch") + rule("nodes", "get") + OPTIONAL)


def spoil(monkeypatch, old, new):
    """Makes the edit of the rule for pods replace `old` as well."""
    removals = plan.removals

    def spoilt(reading):
        at = reading.tree.text(TEMPLATE).index(old)
        for edit in removals(reading):
            hit = isinstance(edit, Edit) and edit.removes[0].resource == "pods"
            more = {TEMPLATE: [*edit.splices[TEMPLATE], Splice(at, at + len(old), new)]}
            yield replace(edit, splices=more) if hit else edit

    monkeypatch.setattr(plan, "removals", spoilt)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("'list'", "'list', 'get'", "`op` then has `get` on `services`"),
        ("'services'", "", "`op` then loses `list` on `services`"),
        (".Values.a", ".Values.b", "`op` then has another condition on `list` on `services`"),
        ("{{- end }}", "", "the result cannot be read"),
        ("name: op", "name: op\n  labels: {a: b}", "it changes a role"),
    ],
)
def test_an_edit_that_does_more_is_left_out_and_the_others_are_made(old, new, fault, monkeypatch):
    spoil(monkeypatch, old, new)
    result = plan.fix(tree(operator(TEXT)), Options(), ["remove"])
    assert result.files == {TEMPLATE: role(rule("pods", "get", "patch") + OPTIONAL).encode()}
    (left,) = result.left
    assert left.reason.startswith(f"The edit was tried, but {fault}")


def test_a_fault_that_only_the_whole_shows_refuses_everything(monkeypatch):
    spoil(monkeypatch, "'list'", "'list', 'get'")
    monkeypatch.setattr("bot.fix.verify.faults", lambda *_: iter(()))
    result = plan.fix(tree(operator(TEXT)), Options())
    assert (result.files, result.diff) == ({}, "")
    assert result.refusal == "Read back as a whole, the edits also change `get` on `services` in `op`."


def test_settings_that_cannot_be_read_refuse_everything():
    files = tree(operator(TEXT) | {".github/rbac-bot.yml": "exceptions: ["})
    result = plan.fix(files, Options(read_settings(files)))
    assert not result.files
    assert result.refusal.startswith("The settings cannot be read")


def test_nothing_is_removed_beside_a_template_that_cannot_be_read():
    result = plan.fix(tree(operator(TEXT, broken=role("{{ if }}", "other"))), Options(), ["remove"])
    assert not result.files
    assert [entry.place.path for entry in result.unread] == ["chart/templates/broken.yaml"]
    assert "`chart/templates/broken.yaml` cannot be read" in result.left[0].reason


def test_a_list_in_the_values_stays_whole_for_a_role_that_cannot_be_read():
    verbs = "  verbs:\n  {{- range .Values.verbs }}\n  - {{ . }}\n  {{- end }}\n"
    shared = "- apiGroups: ['']\n  resources: [pods]\n" + verbs
    files = operator(role(shared), "verbs: [get, patch]\n")
    assert plan.fix(tree(files), Options(), ["remove"]).files == {"chart/values.yaml": b"verbs: [get]\n"}
    files["chart/templates/broken.yaml"] = role(shared + "{{ if }}", "other")
    assert plan.fix(tree(files), Options(), ["remove"]).files == {}


def test_an_edit_that_only_moves_what_cannot_be_read_is_made():
    files = operator(role(rule("configmaps", "get")) + "---\nkind: Role\nrules: 7\nmetadata: [\n")
    before = read(tree(files), Options(), Scope(), {})
    after = before.edited({TEMPLATE: b"# Moved down.\n" + before.tree.read(TEMPLATE)})
    (old,), (new,) = (next(iter(reading.installs.values())).unread for reading in (before, after))
    assert (new.place.line - old.place.line, list(faults(before, after, []))) == (1, [])
