"""The first screen of an audit, and the folding below it."""

import pytest

from bot.report import markdown
from bot.report.summary import summary
from bot.report.terminal import Terminal
from tests.charts import audited, chart, reviewed, role, rule
from tests.evidence.operators import OWN, binding, binds, call, may_bind, operator, workload

KINDS = ("pods", "services", "configmaps", "endpoints", "limitranges", "resourcequotas")
READS = "".join(rule(kind, "get") for kind in KINDS)
READ = call("Pod", "get")
TOLD_ITS_ACCOUNT = OWN.removesuffix("}") + ", env: [{name: SERVICE_ACCOUNT, value: op}]}"


def text(result):
    return Terminal(lambda place: "", 120).render(summary(result))


def first_screen(files, evidence=True):
    return " ".join(" ".join(text(audited(files, evidence)).split("\n")[:30]).split())


def test_a_risk_on_the_last_line_is_on_the_first_screen():
    many = "".join(rule(f"kinds{number}", "get", group="acme.io") for number in range(60))
    shown = first_screen(operator(many + rule("pods", "get") + rule("pods/exec", "create"), READ))
    assert "unknown. sensitive-access 1 warning" in shown
    assert "unused-permission 61 warnings undocumented-rule 62 warnings" in shown
    assert "Of the permissions, 2% are used and 98% unused." in shown
    assert "Start with these warning[sensitive-access] chart/templates/role.yaml:189 create on pods/exec" in shown
    assert "warning[undocumented-rule]" not in shown
    assert "main cause" not in shown


def test_few_findings_are_not_listed_twice():
    assert text(audited(chart(role(rule("pods", "get"))))).count("has no explanation") == 1


def test_a_review_has_no_overview_and_folds_nothing():
    shown = text(reviewed({}, chart(role(READS))))
    assert shown.count("has no explanation") == len(KINDS)
    assert "Start with these" not in shown


@pytest.mark.parametrize(
    ("files", "cause", "remedy"),
    [
        (chart(role(READS)), "(6 of 6, in `op`): the repository has no program", "`--audit-log`"),
        (
            operator(READS, "mystery.get_opt(n).await;"),
            "a call that was not resolved may need them. Cannot tell: `get_opt`",
            "a concrete kind",
        ),
        (
            operator(READS, READ, deployment=workload(f"{OWN}, {{name: side, image: 'other/agent:1'}}")),
            "(5 of 5, in `op`): their account also runs code that was not read. The role also serves container `side`",
            "`none` under `programs`",
        ),
        (
            operator(READS, READ, deployment=workload("{name: main, image: 'other/agent:1'}")),
            "no workload of their install runs a program of this repository",
            "`programs`",
        ),
        (
            operator(rule("users", "impersonate"), READ, people=role(READS, "viewer")),
            "(6 of 7, in `viewer`): their role serves people",
            "who needs each role",
        ),
        (
            operator(may_bind("worker"), binds('"worker"'), worker=role(READS, "worker")),
            "the operator binds their role for other pods",
            "`--audit-log`",
        ),
        (
            operator(READS, call("Pod", "create"), deployment=workload(TOLD_ITS_ACCOUNT)),
            "the operator may start other pods under its own account. The container",
            "Give those pods an account of their own",
        ),
        (operator(READS, READ, other=binding(subject="x") + "{{ end }}"), "could not be read", "Mend that file"),
        (operator(rule("nodes/metrics", "get"), READ), "no call can show their use", "in a comment"),
    ],
)
def test_the_main_cause_of_unknown_has_a_remedy(files, cause, remedy):
    said = first_screen(files).partition("The main cause of `unknown`")[2]
    assert cause in said
    assert remedy in said


def test_without_evidence_the_option_is_the_cause():
    assert "Leave out `--no-evidence`" in first_screen(operator(READS, READ), evidence=False)


def test_like_findings_fold_and_keep_their_places():
    shown = text(audited(operator(READS, READ), evidence=True)).partition("All findings")[2]
    assert "warning[undocumented-rule]: 6 findings" in shown
    assert "  - chart/templates/role.yaml:6, 9, 12, 15, 18 and 21\n" in shown
    assert "warning[unused-permission]: 5 findings" in shown
    assert "  - chart/templates/role.yaml:9: get on services\n" in shown


def test_what_folded_findings_share_is_said_once():
    roles = {f"role{number}": role(rule("*", "get", group="acme.io"), f"r{number}") for number in range(4)}
    shown = text(audited(chart("", **roles))).partition("All findings")[2]
    assert shown.count("also covers whatever is added later") == 1
    assert [f"binds ClusterRole `r{number}`" in shown for number in range(4)] == [True] * 4


def test_errors_never_fold():
    bindings = {f"b{number}": binding("cluster-admin", f"user{number}", "User") for number in range(4)}
    assert text(audited(chart("", **bindings))).count("error[admin-binding]: User") == 4


def test_markdown_folds_each_finding_whole():
    shown = markdown.summary(audited(chart(role(READS))))
    assert "| `undocumented-rule` | 6 warnings |" in shown
    hidden = shown.partition("6 findings of <code>undocumented-rule</code></summary>")[2].partition("</details>")[0]
    assert hidden.count("Say why `op` needs it") == 6
