"""Ways of writing a chart, each compared with helm."""

import io
import tarfile

import pytest

from tests.charts import Link, chart, role, rule
from tests.inputs.helm.real import active_grants, helm_grants, install

PODS = rule("pods", "get")
VALUES = """
on: true
flag: false
number: 3
name: Some-Name
words: [b, a, b]
nested: {inner: {key: deep}, other: 1}
text: "{{ .Release.Name }}-x"
"""
EXPRESSIONS = [
    '.Values.name | lower | trunc 6 | trimSuffix "-"',
    'printf "%s-%d-%v" .Values.name (int .Values.number) .Values.number',
    '.Values.missing | default "fallback"',
    '.Values.name | trunc -4 | replace "a" "" | contains "Nme"',
    "quote .Values.name .Values.missing .Values.number",
    'coalesce .Values.missing "" "third"',
    'ternary "yes" "no" (empty .Values.flag)',
    '.Values.words | uniq | sortAlpha | join "+"',
    'without .Values.words "b" | first',
    'concat .Values.words (list "c") | len',
    'has "a" .Values.words',
    "gt (len .Values.words) 0",
    "eq (len .Values.words) 0",
    "add (len .Values.words) 1",
    'dig "inner" "key" "none" .Values.nested',
    'dig "inner" "absent" "none" .Values.nested',
    'index .Values "nested" "inner" "key"',
    'keys .Values.nested | sortAlpha | join ","',
    'hasKey .Values.nested "other"',
    '(merge (dict "other" 2) .Values.nested).other',
    '(mergeOverwrite (dict "other" 2) .Values.nested).other',
    '(omit .Values.nested "inner" | toJson)',
    "(.Values.nested | toYaml | fromYaml).inner.key",
    ".Values.words | toJson | mustFromJson | last",
    ".Values.words | toJson | fromJsonArray | first",
    "tpl .Values.text .",
    'regexReplaceAll "[A-Z]" .Values.name "_"',
    'splitList "-" .Values.name | last',
    '(split "-" .Values.name)._0',
    'semverCompare ">=1.25-0" .Capabilities.KubeVersion.Version',
    '.Capabilities.APIVersions.Has "policy/v1"',
    '.Capabilities.APIVersions.Has "security.openshift.io/v1"',
    'kindIs "map" .Values.nested',
    "kindOf .Values.number",
    "typeOf .Values.name",
    "kindOf .Values.words",
    ".Values.name | b64enc | b64dec",
    ".Values.name | sha256sum | trunc 8",
    'and .Values.name (or .Values.flag "last")',
    '.Files.Get "files/word.txt" | trim',
    '.Files.Glob "files/*.txt" | len',
    'printf "%s/%s/%s" .Chart.Name .Chart.Version .Release.Namespace',
    "base .Template.Name",
    'slice .Values.words 1 | join ""',
    'required "needed" .Values.name',
]


def test_functions_give_what_helms_give(tmp_path):
    names = "".join(f'  - {{{{ print "{n}: " ({text}) | quote }}}}\n' for n, text in enumerate(EXPRESSIONS))
    files = chart(role(f"{PODS}  resourceNames:\n{names}"), VALUES) | {"chart/files/word.txt": "word\n"}
    assert active_grants(install(files)) == helm_grants(tmp_path, files)


def packed(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def subchart(folder):
    return {
        f"{folder}/Chart.yaml": "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
        f"{folder}/values.yaml": "verb: get\nglobal: {resource: pods}\n",
        f"{folder}/templates/role.yaml": role(
            rule("{{ .Values.global.resource }}", "{{ .Values.verb }}"), "{{ .Chart.Name }}"
        ),
    }


def depending(*entries):
    listed = "".join(f"- {{name: sub, version: 1.0.0, {entry}}}\n" for entry in entries)
    return {"chart/Chart.yaml": f"apiVersion: v2\nname: demo\nversion: 1.0.0\ndependencies:\n{listed}"}


BASE = chart(role(PODS), "sub: {verb: list}\nglobal: {resource: secrets}\none: {enabled: true}\ntwo: {enabled: false}")
CHARTS = {
    "subchart in a folder": BASE | subchart("chart/charts/sub"),
    "subchart in an archive": BASE | {"chart/charts/sub-1.0.0.tgz": packed(subchart("sub"))},
    "aliases and conditions": BASE
    | subchart("chart/charts/sub")
    | depending("alias: one, condition: one.enabled", "alias: two, condition: two.enabled"),
    "tags": chart(role(PODS), "tags: {extra: false}") | subchart("chart/charts/sub") | depending("tags: [extra]"),
    "library chart": chart(role('{{ include "lib.rules" . | nindent 2 }}'))
    | {
        "chart/charts/lib/Chart.yaml": "apiVersion: v2\nname: lib\nversion: 1.0.0\ntype: library\n",
        "chart/charts/lib/templates/_rules.tpl": f'{{{{ define "lib.rules" }}}}\n{PODS}{{{{ end }}}}',
    },
    "symlinked template": chart(Link("../../shared/role.tpl")) | {"shared/role.tpl": role(PODS)},
    "ignored template": chart(role(PODS), old=role(rule("secrets", "get"), "old")) | {"chart/.helmignore": "old.*\n"},
    "whole objects from values": chart(
        "{{ range .Values.objects }}\n---\n{{ tpl (toYaml .) $ }}\n{{ end }}",
        "objects:\n- kind: Role\n  metadata: {name: '{{ .Release.Name }}'}\n"
        "  rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]",
    ),
    "a role from a file": chart('{{ .Files.Get "role.txt" }}') | {"chart/role.txt": role(PODS)},
    "a dict built step by step": chart(
        """
        {{- $rule := dict "apiGroups" (list "") "resources" (list "pods") }}
        {{- $_ := set $rule "verbs" (list "get") }}
        {{ toYaml (dict "kind" "Role" "metadata" (dict "name" "op") "rules" (list $rule)) }}
        """
    ),
    "break and continue": chart(
        role(
            '{{- range list "a" "b" "c" "d" }}{{ if eq . "b" }}{{ continue }}{{ end }}'
            + '{{ if eq . "d" }}{{ break }}{{ end }}\n'
            + rule("{{ . }}", "get")
            + "{{- end }}"
        )
    ),
    "a role for each namespace": chart(
        '{{ range include "spaces" . | mustFromJson }}\n---\n' + role(PODS, "op-{{ . }}", "Role") + "{{ end }}",
        "spaces: [one, two]",
        helpers='{{ define "spaces" }}{{ toJson .Values.spaces }}{{ end }}',
    ),
    "the names of the chart's CRDs": chart(
        role(PODS + '  resourceNames: [{{ (.Files.Get "crds/a.yaml" | fromYaml).metadata.name }}]')
    )
    | {
        "chart/crds/a.yaml": "kind: CustomResourceDefinition\nspec:\n  openAPIV3Schema:\n    properties:\n"
        + "".join(f"      field{n}: {{type: string, description: {'word ' * 20}}}\n" for n in range(30_000))
        + "metadata:\n  name: as.example.com\n"
    },
}


@pytest.mark.parametrize("name", CHARTS)
def test_chart_gives_what_helm_gives(tmp_path, name):
    found = install(CHARTS[name])
    assert not found.unread
    assert active_grants(found) == helm_grants(tmp_path, CHARTS[name]) != set()


@pytest.mark.parametrize(
    "sets", [["verbs={list,watch}"], ["verbs[1]=list", "verbs[0]=get"], [r"name=a\,b"], ["name=null"]]
)
def test_set_works_as_in_helm(tmp_path, sets):
    template = role("- {apiGroups: [''], resources: [pods], verbs: {{ toJson .Values.verbs }}}", "x{{ .Values.name }}")
    files = chart(template, "verbs: [get]\nname: one")
    assert active_grants(install(files, sets)) == helm_grants(tmp_path, files, sets)
