import pytest

from bot.inputs.context import Values
from bot.review.flow import Options, audit
from tests.charts import audited, chart, findings, reviewed, tree
from tests.checks.releases import NAMESPACE, Helm, account, binding, role, workload
from tests.risks.manifests import when

CHECK = "wrong-subject"
HELPERS = """\
{{- define "fullname" -}}
{{- if contains .Chart.Name .Release.Name }}{{ .Release.Name }}{{ else }}{{ .Release.Name }}-{{ .Chart.Name }}{{ end }}
{{- end }}
{{- define "account" -}}
{{- if .Values.create }}{{ default (include "fullname" .) .Values.name }}
{{- else }}{{ default "default" .Values.name }}{{ end }}
{{- end }}
"""
FULLNAME, ACCOUNT = '{{ include "fullname" . }}', '{{ template "account" . }}'
EXISTING = '{{ .Values.existing | default "op" }}'
OWN_NAMESPACE = "{{ .Values.namespace | default .Release.Namespace }}"


def files(template, values="create: true\nname: ''"):
    return chart(role() + template, values, helpers=HELPERS)


def titles(template, *values):
    found = findings(audited(files(template, *values)), CHECK)
    return [finding.title.removeprefix("RoleBinding `op` misses its ServiceAccount") for finding in found]


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (account() + binding(home="default"), " in another namespace"),
        (account(namespace="default") + binding(), " in another namespace"),
        (workload() + binding(home="default"), " in another namespace"),
        (account() + binding(home="kube-system"), ""),
        (account(FULLNAME) + binding(to="release-demo"), " under another release name"),
        (account(FULLNAME) + binding(to="{{ .Release.Name }}"), ""),
        (account(ACCOUNT) + binding(to=FULLNAME), " when `.Values.name` is set"),
        (account(ACCOUNT) + binding(to=ACCOUNT) + workload(runs_as=FULLNAME), " when `.Values.name` is set"),
        (
            '{{ $name := include "account" . }}\n' + account("{{ $name }}") + binding(to=FULLNAME),
            " when `.Values.name` is set",
        ),
        (account() + binding() + workload(runs_as=EXISTING), " when `.Values.existing` is set"),
        (account(namespace=OWN_NAMESPACE) + binding(), " when `.Values.namespace` is set"),
        (account() + when("extra", binding(home="default")), " in another namespace"),
    ],
)
def test_a_subject_that_reads_other_inputs_than_its_account(template, expected):
    assert titles(template) == [expected]


@pytest.mark.parametrize(
    "template",
    [
        account() + binding(),
        account(namespace="default") + binding(home="default"),
        when("create", account(ACCOUNT)) + binding(to=ACCOUNT) + workload(runs_as=ACCOUNT),
        account(namespace=OWN_NAMESPACE) + binding(home=OWN_NAMESPACE),
        account() + binding(to="prometheus", home="monitoring"),
        account() + binding() + "- {kind: ServiceAccount, name: op, namespace: kube-system}\n",
        account() + binding(to=EXISTING),
        account() + binding() + workload() + workload("more", runs_as=EXISTING),
        when("existing", "", account() + binding()) + workload(runs_as=EXISTING),
        account('{{ .Values.name | default "op" }}') + when("name", binding(to="{{ .Values.name }}"), binding()),
    ],
)
def test_a_subject_that_follows_its_account_or_means_another(template):
    assert titles(template) == []


def test_a_value_that_is_in_force():
    assert titles(account(ACCOUNT) + binding(to=FULLNAME), "create: true\nname: agent") == [""]


def test_it_holds_whichever_namespace_the_chart_is_read_in():
    whole = tree(files(account() + binding(home="default")))
    (finding,) = findings(audit(whole, Options(values=Values(namespace="team"))), CHECK)
    assert "It names `op` in `default`, but the chart makes `op` in `team`" in finding.detail


def test_a_review_reports_an_edit_that_renders_the_same_and_no_old_fault():
    right, wrong = (files(account() + binding(home=home)) for home in (NAMESPACE, "default"))
    assert len(findings(reviewed(right, wrong), CHECK)) == 1
    assert findings(reviewed(wrong, files(account() + binding(home="default") + role("more"))), CHECK) == []


@pytest.mark.parametrize(
    ("to", "home", "works"), [(ACCOUNT, NAMESPACE, True), (ACCOUNT, "default", False), (FULLNAME, NAMESPACE, False)]
)
def test_it_fires_where_the_installed_account_has_no_access(tmp_path, to, home, works):
    template = account(ACCOUNT) + binding(to=to, home=home)
    assert bool(titles(template)) != works
    helm = Helm(tmp_path)
    assert helm.run("install", files(template), "--set", "name=agent") is None
    assert helm.can_read_pods("agent") == works
