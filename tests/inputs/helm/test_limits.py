"""Past a limit, one file is unread and the rest is reviewed."""

import gzip

import pytest

from bot.base import limits
from tests.charts import TEMPLATE, Link, audited, chart, permissions, role, rule

PODS = rule("pods", "get")
LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 8}]\n" for n in range(12))
MANY = ", ".join(f"w{n}" for n in range(60))
TEMPLATES = {
    "endless include": '{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}',
    "endless tpl": '{{ tpl "{{ tpl .t . }}" (dict "t" "{{ tpl .t . }}") }}',
    "long loop": "{{ range 1000000000 }}{{ end }}",
    "long list": "{{ range until 1000000000 }}{{ end }}",
    "long text": '{{ repeat 2000000000 "x" }}',
    "wide text": '{{ printf "%2000000000d" 1 }}',
    "doubling text": '{{ $t := "x" }}{{ range 60 }}{{ $t = print $t $t }}{{ end }}',
    "doubling list": "{{ $l := list 1 }}{{ range 60 }}{{ $l = concat $l $l }}{{ end }}",
    "list in itself": "{{ $l := list 1 }}{{ range 60 }}{{ $l = list $l $l }}{{ end }}{{ toYaml $l }}",
    "dict in itself": '{{ $d := dict }}{{ $_ := set $d "d" $d }}{{ toYaml $d }}',
    "costly pattern": '{{ regexFind "((a{100}){10})b" (repeat 5000 "a") }}',
    "deep YAML": "deep: " + "[" * 50_000 + "]" * 50_000,
    "alias growth": LAUGHS,
    "many actions": "{{ 1 }}" * (limits.TEMPLATE_ACTIONS + 1),
    "large file": "#" * (limits.FILE_BYTES + 1),
    "many permissions": f"  - {{apiGroups: [{MANY}], resources: [{MANY}], verbs: [{MANY}]}}",
}


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_past_a_limit_is_unread(name):
    result = audited(chart(role(rule("nodes", "get")) + TEMPLATES[name], other=role(PODS, "other")))
    assert [(entry.place.path, "limit" in entry.reason) for entry in result.unread] == [(TEMPLATE, True)]
    assert [held.resource for held in permissions(result)] == ["pods"]


def test_many_runaway_templates_share_one_allowance():
    endless = {f"t{n}": role(PODS) + "{{ range 1000000000 }}{{ end }}" for n in range(10)}
    result = audited(chart(role(PODS), **endless))
    assert [f"{limits.TEMPLATE_STEPS:,}" in entry.reason for entry in result.unread] == [True] * 3 + [False] * 7
    assert len(permissions(result)) == 1


def test_a_condition_that_doubles_in_a_loop_meets_the_step_limit():
    loop = """
        {{- $a := 0 }}{{ $b := 0 }}{{ range $i := 60 }}
        {{- if or $a (index $.Values (print "k" $i)) }}{{ $b = $.Values.x }}{{ end }}
        {{- if or $b $a }}{{ $a = $.Values.y }}{{ end }}{{ end }}
        """
    (entry,) = audited(chart(role(PODS) + loop)).unread
    assert "steps" in entry.reason


def test_an_archive_past_the_limit_is_unread():
    bomb = gzip.compress(bytes(limits.ARCHIVE_BYTES + 1), compresslevel=1)
    result = audited(chart(role(PODS)) | {"chart/charts/sub.tgz": bomb})
    assert [(entry.place.path, "limit" in entry.reason) for entry in result.unread] == [("chart/charts/sub.tgz", True)]
    assert len(permissions(result)) == 1


@pytest.mark.parametrize("call", ['env "HOME"', 'expandenv "$HOME"', '.Files.Get "../secret"', '.Files.Get "link"'])
def test_templates_reach_nothing_outside_the_tree(call, tmp_path, monkeypatch):
    (tmp_path / "secret").write_text("private")
    monkeypatch.setenv("HOME", "private")
    files = chart(role(PODS, f"x{{{{ {call} }}}}")) | {
        "secret": "private",
        "chart/link": Link(str(tmp_path / "secret")),
    }
    (held,) = permissions(audited(files))
    assert "private" not in held.role.name


def test_two_thousand_rules_behind_as_many_switches_are_read():
    rules = "".join(f"{{{{- if .Values.s{n} }}}}\n{rule(f'r{n}', 'get')}{{{{- end }}}}\n" for n in range(2000))
    result = audited(chart(role(rules), "".join(f"s{n}: {n % 2 == 0}\n" for n in range(2000))))
    assert (len(permissions(result)), sum(held.active for held in permissions(result))) == (2000, 1000)
    assert not result.unread
