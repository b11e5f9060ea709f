"""The examples of docs/surprises.md behave as it shows."""

import re

import pytest

from tests import charts
from tests.evidence.go.module import config, operator
from tests.repositories import PROJECT
from tests.risks.manifests import binding, role

TEXT = (PROJECT / "docs/surprises.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^### (.*?)\n(.*?)(?=^##|\Z)", TEXT, re.DOTALL | re.MULTILINE))
CRD = "kind: CustomResourceDefinition\nspec: {group: widgets.example.org, names: {kind: Widget, plural: widgets}}\n"
OWNS = "r.Get(ctx, key, widget)\ncontrollerutil.SetControllerReference(widget, &corev1.Pod{}, nil)\n"


def repository(section, example):
    if "SetControllerReference" in section:
        resources = re.findall(r"apiGroups: \[(.*?)\], resources: \[(.*?)\], verbs: \[(.*?)\]", example)
        return operator(OWNS) | config(
            *(f"{group}/{name} {verbs.replace(' ', '')}" for group, name, verbs in resources)
        )
    text = role(example) if example.startswith(("-", "#")) else example
    files = charts.chart(text + binding() + binding("cluster-admin", "restore"))
    return files | {"chart/crds/widgets.yaml": CRD}


def outcome(section, language, example):
    if language == "yaml":
        return charts.audited(repository(section, example), evidence=True)
    sides = ("".join(line[1:] for line in example.splitlines(True) if line[0] != other) for other in "+-")
    return charts.reviewed(*(repository(section, side) for side in sides))


@pytest.mark.parametrize("title", SECTIONS)
def test_the_before_raises_the_quoted_finding_and_the_after_mends_it(title):
    section = SECTIONS[title]
    (check,) = re.findall(r"he check is\s`([\w-]+)`", section)
    examples = re.findall(r"```(yaml|diff)\n(.*?)```", section, re.DOTALL)
    before, after = (outcome(section, *example) for example in examples)
    assert not before.unread and not after.unread
    quoted = re.findall(r"^> (.*)", section, re.MULTILINE)
    assert [finding.title for finding in charts.findings(before, check)] == quoted
    left = ["note"] if "After, which leaves a note" in section else []
    assert [finding.severity for finding in charts.findings(after, check)] == left
