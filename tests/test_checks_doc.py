"""docs/checks.md has a section for each check, and its examples behave as it shows."""

import re
from pathlib import Path

import pytest

from bot.checks.registry import CHECKS
from bot.risks.table import risks
from tests import charts
from tests.risks.manifests import RBAC, binding, role, rule
from tests.risks.program import binds, operator

TEXT = (Path(__file__).parent.parent / "docs/checks.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^### `([\w-]+)`\n(.*?)(?=^##|\Z)", TEXT, re.DOTALL | re.MULTILINE))
NAMES = [check.name for check in CHECKS]
WORKERS = role(rule("get", "pods", why="Finds peers."), name="widget-pods") + role(
    rule("get", "nodes", why="Finds its zone."), name="widget-nodes"
)
# The operator that each section describes, and the rules that its role has beside those shown.
PROGRAMS = {
    "mixed-roles": (binds("widget-pods"), ""),
    "unused-permission": ('Api::<ConfigMap>::all(client).patch("a", &params, &Patch::Apply(body)).await?;', ""),
    "missing-permission": (
        "Api::<Job>::all(client.clone()).create(&params, &job).await?;"
        "Controller::new(Api::<Pod>::all(client.clone()), config).owns(Api::<Job>::all(client), config);",
        rule("list,watch", "pods"),
    ),
    "conditional-permission": (
        "let crds = Api::<CustomResourceDefinition>::all(client); watcher(crds, config);",
        "",
    ),
    "optional-permission": (
        'if std::env::var("ZONES").is_ok() { Api::<Node>::all(client).list(&params).await?; }',
        "",
    ),
    "missing-bind": (binds("widget-pods") + binds("widget-nodes"), rule("create", "rolebindings", RBAC)),
}


def repository(check, example):
    program, more = PROGRAMS.get(check, (None, ""))
    _, *parts = re.split(r"^# Source: (\S+)\n", example, flags=re.MULTILINE)
    if parts:
        files = charts.chart(binding()) | {
            f"chart/{path}": text for path, text in zip(parts[::2], parts[1::2], strict=True)
        }
    else:
        files = charts.chart(example if "kind:" in example else role(example, more) + binding(), workers=WORKERS)
    return files | (operator(program) if program else {})


def outcome(check, language, example):
    if language == "yaml":
        return charts.audited(repository(check, example), evidence=True)
    sides = ("".join(line[1:] for line in example.splitlines(True) if line[0] != other) for other in "+-")
    return charts.reviewed(*(repository(check, side) for side in sides))


def test_each_check_has_a_section_and_a_line_in_the_index():
    assert sorted(SECTIONS) == sorted(NAMES)
    assert re.findall(r"^\| \[`([\w-]+)`\]\(#\1\)", TEXT, re.MULTILINE) == list(SECTIONS)


@pytest.mark.parametrize("check", CHECKS, ids=NAMES)
def test_the_index_gives_the_declared_severity_first(check):
    assert f"(#{check.name}) | {check.severity or 'by risk'} " in TEXT


@pytest.mark.parametrize("check", NAMES)
def test_the_before_raises_the_quoted_finding_and_the_after_mends_it(check):
    section = SECTIONS[check]
    before, after = (outcome(check, *block) for block in re.findall(r"```(yaml|diff)\n(.*?)```", section, re.DOTALL))
    assert not before.unread and not after.unread
    quoted = re.findall(r"^> (.*)", section, re.MULTILINE)
    assert quoted
    assert [finding.title for finding in charts.findings(before, check)] == quoted
    left = ["note"] if "After, which leaves a note" in section else []
    assert [finding.severity for finding in charts.findings(after, check)] == left
    assert check in PROGRAMS or not after.fails("warning")


def row(risk):
    def words(items):
        return ", ".join(f"`{item}`" for item in items)

    grant = f"{words(risk.verbs)} on {'any resource' if '*' in risk.resources else words(risk.resources)}"
    if risk.names:
        grant += f" named {words(risk.names)}" + ("" if risk.by_name else ", or with no names")
    elif risk.by_name:
        grant += " with other names"
    if risk.home:
        grant += f", or with no names in `{risk.home}`"
    if risk.together:
        grant += f", together with `{risk.together[2]}` on `{risk.together[1]}`"
    milder = {"with names": risk.named, "in a namespace": risk.namespaced}
    severity = "; ".join([risk.severity, *(f"{level} {when}" for when, level in milder.items() if level)])
    return f"| {grant} | {risk.allows} | {severity} |"


@pytest.mark.parametrize("check", sorted({risk.check for risk in risks()}))
def test_the_tables_list_the_rows_of_the_code(check):
    listed = [line for line in SECTIONS[check].splitlines() if line.startswith("| `")]
    assert listed == [row(risk) for risk in risks() if risk.check == check]
