"""How a chart is loaded and put together, compared with helm."""

import json
import subprocess
from itertools import product
from random import Random

import pytest
import yaml

from bot.base import semver
from bot.inputs.context import Values
from tests import oracles
from tests.charts import chart, read_installs, role, rule, tree, write
from tests.inputs.helm.real import active_grants, granted_in, grants, helm_grants, install
from tests.inputs.helm.structures import generated_structure

PODS = rule("pods", "get")


def printing(expressions, values=""):
    """A chart whose role has the result of each expression as a name."""
    names = "".join(f'  - {{{{ print "{n}: " ({text}) | quote }}}}\n' for n, text in enumerate(expressions))
    return chart(role(f"{PODS}  resourceNames:\n{names}"), values)


def assert_as_helm(folder, files):
    found = install(files)
    assert not found.unread
    assert active_grants(found) == helm_grants(folder, files) != set()


@pytest.mark.parametrize("seed", [*range(40), 59, 103, 144, 176])
def test_a_generated_structure_renders_as_in_helm(tmp_path, seed):
    files, given = generated_structure(seed)
    write(tmp_path, files | {"given.yaml": given})
    command = [oracles.program("helm"), "template", "release", "chart", "--values", "given.yaml"]
    rendered = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    (found,) = read_installs(tree(files), Values(files=(("given.yaml", given),)))

    assert not found.unread
    assert active_grants(found) == granted_in(yaml.safe_load_all(rendered)) != set()


SCALARS = "y N on Off TRUE tRue ~ Null 010 08 0x1F 0o17 0b11 1_000 1e3 .5 +1 1. 1:30 2001-01-01 1.2.3 0.10 = '010' -"
VALUES = {
    "scalars": "".join(f"k{n}: [{word} ]\n" for n, word in enumerate(SCALARS.split()[:-1])),
    "tags": "a: !!str 12\nb: !!int '12'\nc: &c !!str on\nd: *c\n",
    "keys that are no strings": "on: 1\nNo: 2\n0x10: 3\n1.50: 4\n'off': 5\n",
    "a merge key after a key": "a: &a {x: 1}\nb:\n  x: 2\n  <<: *a\n",
    "a merge key before a key": "a: &a {x: 1}\nb:\n  <<: *a\n  x: 2\n",
    "two merged tables": "a: &a {x: 1}\nb: &b {x: 2, z: 3}\nc: {<<: [*a, *b]}\n",
    "several documents": "---\na: {x: 1, z: [1]}\n---\n# nothing\n---\na: {z: [2]}\n",
    "nulls": "a:\nb: {c: null, d: [null]}\n",
}


@pytest.mark.parametrize("name", VALUES)
def test_values_are_read_as_in_helm(tmp_path, name):
    assert_as_helm(tmp_path, printing(["toJson .Values"], VALUES[name]))


def test_the_methods_of_values(tmp_path):
    methods = [".Values.AsMap.a.b", '(.Values.Table "a").b', '.Values.PathValue "a.b"', "(fromYaml .Values.YAML).a.b"]
    assert_as_helm(tmp_path, printing(methods, "a: {b: word}"))


def test_toml_is_read_and_written(tmp_path):
    expressions = [
        '.Files.Get "a.toml" | fromToml | toJson',
        ".Values | toToml | fromToml | toJson",
        'hasKey (fromToml "= 1") "Error"',
    ]
    files = printing(expressions, "a: {b: [x, z], c: true}") | {"chart/a.toml": 'n = 1\n[[t]]\nv = ["a\\tb", "v"]\n'}
    assert_as_helm(tmp_path, files)


def test_a_verb_from_toml_is_on_its_line():
    toml = '[[rules]]\napiGroups = [""]\nresources = ["pods"]\nverbs = [\n  "get",\n  "list",\n]\n'
    template = role('{{ (.Files.Get "r.toml" | fromToml).rules | toYaml | nindent 2 }}')
    found = install(chart(template) | {"chart/r.toml": toml})
    assert {held.verb: held.place for held in found.permissions} == {
        "get": ("chart/r.toml", 5),
        "list": ("chart/r.toml", 6),
    }


def test_globs_match_as_in_helm(tmp_path):
    patterns = r"* ** f/* f/** **.txt f/[!_]* f/[a-b].* f/[ab].* f/[a-bA-B].* f/?.{txt,y{a,}ml}"
    patterns += r" f/[^a]* f/a,b f/\\a.txt f/[ *.yaml"
    names = ["f/a.txt", "f/b.yaml", "f/_c.yml", "f/c.yml", "f/g/a.txt", "f/a,b", "top.yaml", "values.schema.json"]
    expressions = [f'include "names" (.Files.Glob "{pattern}")' for pattern in patterns.split()]
    files = printing(expressions) | {f"chart/{name}": "{}" for name in names}
    files["chart/templates/_names.tpl"] = '{{ define "names" }}{{ range $n, $_ := . }}{{ $n }} {{ end }}{{ end }}'
    assert_as_helm(tmp_path, files)


@pytest.mark.parametrize(
    "pattern", ["f", "f/", "/a", "a", "a/", "*/a", "f/*/a", "[^f]", r"\a", "f/[a-f]", "*a*b", "!*"]
)
def test_helmignore_matches_as_in_helm(tmp_path, pattern):
    files = printing(['include "names" .Files']) | {f"chart/{name}": "x" for name in ("a", "f/a", "f/g/a", "g/aab")}
    files["chart/templates/_names.tpl"] = '{{ define "names" }}{{ range $n, $_ := . }}{{ $n }} {{ end }}{{ end }}'
    assert_as_helm(tmp_path, files | {"chart/.helmignore": f"\ufeff# Left out:\r\n {pattern} \r\n"})


@pytest.mark.parametrize("pattern", ["docs/**", "[a", "!keep.txt"])
def test_a_helmignore_that_helm_refuses_hides_nothing(tmp_path, pattern):
    files = chart(role(PODS)) | {"chart/.helmignore": f"role.yaml\n{pattern}\n"}
    with pytest.raises(AssertionError):
        helm_grants(tmp_path, files)
    found = install(files)
    assert [unread.place for unread in found.unread] == [("chart/.helmignore", 2)]
    assert active_grants(found)


def test_ranges_hold_what_they_hold_in_helm(tmp_path):
    random = Random(0)
    operators = ["", "=", "!=", ">", ">= ", "=>", "<", "<=", "~", "~>", "^"]
    bounds = [
        "*",
        "1",
        "1.x",
        "1.25",
        "1.25.x",
        "v1.25.3",
        "1.25-0",
        "1.25.x-0",
        "1.25.3-rc.2",
        "0",
        "0.0",
        "0.0.0",
        "0.2.1",
    ]
    single = ["".join(pair) for pair in product(operators, bounds)]
    joined = [random.choice([" ", ", ", " || "]).join(random.sample(single, 2)) for _ in range(60)]
    ranges = [*single, *joined, "1.2 - 1.25", "0.2.1 - 1.x || 2"]
    versions = [
        "0.0.0",
        "0.0.1",
        "0.2.5",
        "0.3.0",
        "1.24.9",
        "1.25",
        "v1.25.3+k3s1",
        "1.25.3-rc.10",
        "1.26.0-gke.1",
        "2",
    ]
    template = role(
        "{{- range $range := .Values.ranges }}{{ range $.Values.versions }}{{ if semverCompare $range . }}\n"
        "- {apiGroups: [''], resources: [{{ quote $range }}], verbs: [{{ quote . }}]}\n{{- end }}{{ end }}{{ end }}"
    )
    rendered = helm_grants(tmp_path, chart(template, json.dumps({"ranges": ranges, "versions": versions})))
    assert {pair for pair in product(ranges, versions) if semver.compare(*pair)} == {row[3:5] for row in rendered}


def test_templates_compare_with_a_wildcard_range(tmp_path):
    assert_as_helm(tmp_path, printing([f'semverCompare "<1.25.x" "{version}"' for version in ("1.24.0", "1.25.1")]))


def with_subchart(entry, values, template):
    return chart(template, values) | {
        "chart/Chart.yaml": f"apiVersion: v2\nname: demo\nversion: 1.0.0\n{entry}\n",
        "chart/charts/sub/Chart.yaml": "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
        "chart/charts/sub/values.yaml": "resource: secrets\n",
        "chart/charts/sub/templates/role.yaml": role(rule("{{ .Values.resource }}", "list"), "sub"),
    }


def test_fields_of_chart_yaml_have_any_letter_case(tmp_path):
    entry = "Dependencies: [{Name: sub, VERSION: 1.0, Condition: wanted}]"
    assert_as_helm(tmp_path, with_subchart(entry, "wanted: false", role(PODS)))


def test_what_a_disabled_subchart_would_bring_is_listed(tmp_path):
    template = role(
        PODS + "{{- if .Values.sub.enabled }}\n" + rule("{{ .Values.sub.resource }}", "watch") + "{{- end }}"
    )
    entry = "dependencies: [{name: sub, version: 1.0.0, condition: sub.enabled}]"
    files = with_subchart(entry, "sub: {enabled: false}", template)
    assert_as_helm(tmp_path, files)
    assert grants(install(files).permissions) == helm_grants(tmp_path, files, ["sub.enabled=true"])


def test_aliases_cannot_multiply_past_the_limit():
    files, folder = chart(role(PODS)), "chart"
    entries = [{"name": "sub", "version": "1.0.0", "alias": f"a{n}"} for n in range(10)]
    for _ in range(9):
        files[f"{folder}/Chart.yaml"] = json.dumps({"name": "sub", "version": "1.0.0", "dependencies": entries})
        folder += "/charts/sub"
    (unread,) = install(files).unread
    assert "limit of 500 subcharts" in unread.reason


def test_a_no_break_space_that_turns_a_table_into_a_word_is_named():
    (unread,) = install(chart(role(PODS), "rbac:\n  create:\xa0true\n")).unread
    assert unread.place == ("chart/values.yaml", 2)
    assert "no-break space" in unread.reason
