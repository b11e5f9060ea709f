import json

import pytest
import yaml

from bot.inputs.objects.crds import custom_kinds
from bot.model.kinds import Kind
from tests.charts import tree

CRD = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mice.acme.io
spec:
  group: acme.io
  names:
    kind: Mouse
    plural: "mice"  # irregular
  scope: Cluster
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
          scale:
            kind: Other
    subresources:
      status: {}
"""
FLOW = CRD.replace('\n    kind: Mouse\n    plural: "mice"  # irregular', ' {kind: Mouse, plural: "mice"}')
SAVED = {
    "plain": CRD,
    "CRLF and BOM": "\ufeff" + CRD.replace("\n", "\r\n"),
    "flow style": FLOW,
    "all in flow style": yaml.safe_dump(yaml.safe_load(CRD), default_flow_style=True),
    "a spec in flow style": CRD.partition("spec:")[0] + "spec: " + json.dumps(yaml.safe_load(CRD)["spec"]),
    "JSON": json.dumps(yaml.safe_load(CRD), indent="\t"),
    "in a template, twice": "{{- if .Values.crds }}\nkind: ConfigMap\n---\n" + CRD + "---\n" + CRD + "{{- end }}",
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_kind_is_read_from_its_definition(text):
    assert custom_kinds(tree({"crds.yaml": text.encode()})) == [Kind("acme.io", "Mouse", "mice", False, ("status",))]


def test_a_definition_in_a_json_file():
    assert [kind.kind for kind in custom_kinds(tree({"crds/mice.json": SAVED["JSON"]}))] == ["Mouse"]


@pytest.mark.parametrize(
    "files",
    [
        {"crds.yaml": CRD.replace("group: acme.io", "group: {{ .Values.group }}")},
        {"vendor/other/crds.yaml": CRD},
        {"patch.yaml": "kind: CustomResourceDefinition\nspec:\n  conversion: {}\n"},
    ],
    ids=["templated group", "vendored", "patch"],
)
def test_what_declares_no_kind(files):
    assert custom_kinds(tree(files)) == []
