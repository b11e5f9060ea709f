"""An audit log's evidence on a chart."""

import json
from dataclasses import replace

import pytest

from bot.cli import main
from bot.fix.plan import fix
from bot.report import data, markdown
from bot.review.flow import audit
from bot.settings.file import read_settings
from tests.charts import audited, chart, findings, role, rule, tree, write
from tests.evidence.auditlog.logs import audited_with, event, lines, options_with, refused, reviewed_with
from tests.evidence.go import module as go
from tests.evidence.operators import call, operator, workload


def bound(rules, kind="ClusterRole", account="op", namespace="{{ .Release.Namespace }}"):
    binding = f"""\
apiVersion: rbac.authorization.k8s.io/v1
kind: {kind}Binding
metadata:
  name: op
roleRef: {{kind: {kind}, name: op}}
subjects:
  - kind: ServiceAccount
    name: {account}
    namespace: {namespace}
"""
    return chart(role(rules, kind=kind), binding=binding, workload=workload(account=account))


def permissions(result):
    report = data.report(result)
    return {f"{held['verb']} {held['resource'] or held['url']}": held for held in report["permissions"]}


def usages(result):
    return {name: held["usage"] for name, held in permissions(result).items()}


def messages(result):
    return [f"{found.severity}: {found.message}" for found in findings(result, "missing-permission")]


def test_what_was_seen_is_used_and_the_rest_stays_unknown(tmp_path):
    events = [
        event("get", "pods"),
        event("get", "pods", code=404, time="10:10:00"),
        event("get", "nodes", account="x:y"),
    ]
    result = audited_with(tmp_path, bound(rule("pods", "get", "delete")), events)
    seen, unseen = permissions(result).values()
    assert (seen["usage"], seen["usage_reason"]) == ("used", "Seen 2 times in the audit log.")
    assert seen["observed"] == {"count": 2, "last": "2026-01-05T10:10:00Z"}
    assert (unseen["usage"], unseen["observed"]) == ("unknown", None)
    assert unseen["usage_reason"] == "It was not seen in 2 requests over 10 minutes."
    candidates = markdown.summary(result).partition("Candidates to try removing")[2]
    assert "- `delete` on `pods` in `op` (`role.yaml:6`): not seen in 2 requests over 10 minutes." in candidates


@pytest.mark.parametrize(
    ("rules", "hit", "miss"),
    [
        (rule("pods/log", "get"), event("get", "pods/log", name="a"), event("get", "pods", name="a")),
        (rule("pods", "get"), event("get", "pods"), event("get", "pods", apiGroup="metrics.k8s.io")),
        (rule("pods", "get"), event("get", "pods"), event("get", "pods", account="other:op")),
        (rule("pods", "get"), event("get", "pods", decision=None), event("get", "pods", decision=None, code=429)),
        (rule("pods", "get") + "  resourceNames: [a]", event("get", "pods", name="a"), event("get", "pods", name="b")),
        (rule("pods/exec", "create"), event("get", "pods/exec", code=101), event("get", "pods/log")),
        (rule("pods", "create"), event("update", "pods", code=201), event("update", "pods")),
        (rule("pods", "create"), event("patch", "pods", requestURI="/?force=true"), event("patch", "pods")),
        (
            rule("roles", "escalate", group="rbac.authorization.k8s.io"),
            event("create", "roles", apiGroup="rbac.authorization.k8s.io", code=201),
            event("delete", "roles", apiGroup="rbac.authorization.k8s.io"),
        ),
        (
            "- {nonResourceURLs: [/metrics], verbs: [get]}",
            event("get", requestURI="/metrics?x=1"),
            event("get", requestURI="/healthz"),
        ),
        (
            rule("pods", "get"),
            event("get", "pods", user={"username": "ada"}, impersonatedUser=event("get")["user"]),
            event("get", "pods", impersonatedUser={"username": "ada"}),
        ),
    ],
)
def test_a_request_uses_just_the_rule_that_allows_it(tmp_path, rules, hit, miss):
    assert list(usages(audited_with(tmp_path, bound(rules), [hit])).values()) == ["used"]
    assert list(usages(audited_with(tmp_path, bound(rules), [miss])).values()) == ["unknown"]


def test_a_role_holds_in_its_namespace_alone(tmp_path):
    files = bound(rule("pods", "get", "list"), kind="Role")
    result = audited_with(tmp_path, files, [event("get", "pods", namespace="default"), refused("list", "pods")])
    assert usages(result) == {"get pods": "used", "list pods": "unknown"}
    assert messages(result) == [
        "error: The API server refused `list` on `pods`. In the audit log, `op` was refused once, across the cluster. "
        "The Role `op` cannot grant it there: add it to a ClusterRole."
    ]


def test_a_refusal_names_the_role_to_change(tmp_path):
    events = [refused(verb, "secrets", namespace="default") for verb in ("get", "get", "list")]
    assert messages(audited_with(tmp_path, bound(rule("pods", "get")), events)) == [
        "error: The API server refused `get` and `list` on `secrets`. In the audit log, `op` was refused 3 times, "
        "in the namespace `default`. Add it to `op` in `chart/templates/role.yaml`."
    ]


@pytest.mark.parametrize(
    "events",
    [
        [event("create", "pods", responseStatus={"code": 403, "message": 'pods "a" is forbidden: exceeded quota'})],
        [refused("get", "pods")],
        [refused("get", "nodes", account="default:another")],
        [refused("get", "nodes"), event("get", "nodes", time="10:00:01")],
    ],
    ids=["quota", "granted since", "another account", "allowed afterwards"],
)
def test_some_refusals_are_no_finding(tmp_path, events):
    files = bound(rule("pods", "get", "create"))
    assert messages(audited_with(tmp_path, files, events)) == []
    assert len(messages(audited_with(tmp_path, files, [*events, refused("get", "nodes", time="11:00:00")]))) == 1


def test_a_grant_that_is_switched_off_does_not_excuse_a_refusal(tmp_path):
    files = bound(rule("pods", "get") + "{{- if .Values.nodes }}\n" + rule("nodes", "get") + "{{- end }}")
    (message,) = messages(audited_with(tmp_path, files, [refused("get", "nodes")]))
    assert "grants it only under other values" in message


def test_a_wildcard_shows_the_narrow_rules(tmp_path):
    events = [event("get", "pods", name="a"), event("list", "pods"), event("patch", "pods/status")]
    (held,) = permissions(audited_with(tmp_path, bound(rule("*", "*")), events)).values()
    assert held["usage_reason"].endswith("what was seen: `get` and `list` on `pods`; `patch` on `pods/status`.")


def test_what_only_the_test_cluster_granted_is_named(tmp_path):
    def through(name):
        reason = f'RBAC: allowed by ClusterRoleBinding "b" of ClusterRole "{name}" to ServiceAccount "op/default"'
        return {"authorization.k8s.io/decision": "allow", "authorization.k8s.io/reason": reason}

    events = [
        event("get", "secrets", annotations=through("cluster-admin")),
        event("get", requestURI="/apis", annotations=through("system:discovery")),
    ]
    notices = data.report(audited_with(tmp_path, bound(rule("pods", "get")), events))["notices"]
    assert notices[0].startswith("The test cluster allowed `get` on `secrets` through a role that is not here.")


def test_a_log_overrules_the_source_and_keeps_fix_off_the_grant(tmp_path):
    files = operator(rule("pods", "get", "list", "delete"), call("Pod", "get"))
    events = [event("delete", "pods"), event("get", "pods")]
    result = audited_with(tmp_path, files, events, evidence=True)
    assert usages(result) == {"get pods": "used", "list pods": "unused", "delete pods": "used"}
    assert "The audit log overrules the source: `delete` on `pods` of `op`" in markdown.summary(result)
    fixed = fix(tree(files), options_with(tmp_path, events, [tree(files)], evidence=True), only=["remove"])
    assert [change.permission.verb for change in fixed.review.installs[0].changes] == ["list"]


def test_fix_removes_nothing_that_was_only_not_seen(tmp_path):
    whole = tree(bound("# Watch the servers.\n" + rule("pods", "get", "delete")))
    assert fix(whole, options_with(tmp_path, [event("get", "pods")], [whole], evidence=True)).files == {}


def test_a_gap_that_the_source_and_the_log_both_show_is_one_finding(tmp_path):
    files = operator(rule("pods", "get"), call("Pod", "get") + call("Secret", "get"))
    assert len(messages(audited_with(tmp_path, files, [event("get", "pods")], evidence=True))) == 1
    (message,) = messages(audited_with(tmp_path, files, [refused("get", "secrets")], evidence=True))
    assert "The API server refused" in message


@pytest.mark.parametrize(("test", "reported"), [("errors.IsForbidden(err)", 0), ("err != nil", 1)])
def test_a_refusal_that_the_source_expects_is_no_finding(tmp_path, test, reported):
    body = f"r.Get(ctx, key, widget)\nif err := r.Create(ctx, &batchv1.Job{{}}); {test} {{ print() }}"
    files = go.operator(body) | go.config("example.com/widgets get,list,watch")
    (account,) = {binding.subject.name for binding in audited(files).installs[0].head.bindings}
    events = [refused("create", "jobs", apiGroup="batch", account=f"system:{account}")]
    found = messages(audited_with(tmp_path, files, events, evidence=True))
    assert ["The API server refused" in message for message in found] == [True] * reported


def test_an_overlays_account_has_its_installed_name(tmp_path):
    manifests = {
        path.replace("chart/templates", "k"): text
        for path, text in bound(rule("pods", "get"), namespace="default").items()
    }
    manifests = {path: text for path, text in manifests.items() if path.startswith("k/")}
    manifests["k/account.yaml"] = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: op}\n"
    listed = [path.removeprefix("k/") for path in manifests]
    files = manifests | {"k/kustomization.yaml": f"namePrefix: demo-\nnamespace: tools\nresources: {listed}\n"}
    for account, usage in ("tools:demo-op", "used"), ("default:op", "unknown"):
        assert usages(audited_with(tmp_path, files, [event("get", "pods", account=account)])) == {"get pods": usage}


def test_a_review_fails_a_removal_that_was_seen_and_vouches_for_no_other(tmp_path):
    base, head = bound(rule("pods", "get", "list", "delete")), bound(rule("pods", "get"))
    result = reviewed_with(tmp_path, base, head, [event("list", "pods")])
    assert [message.partition(".")[0] for message in messages(result)] == [
        "error: The test run still needs `list` on `pods`"
    ]
    report = markdown.summary(result)
    assert "| `delete` on `pods` | Remove | It was not seen in 1 request over 0 seconds. |" in report
    assert "needs a test on a cluster" not in report


def test_a_removal_that_another_rule_covers_is_no_error(tmp_path):
    base, head = bound(rule("pods", "get", "list")), bound(rule("pods", "*"))
    assert messages(reviewed_with(tmp_path, base, head, [event("list", "pods")])) == []


def test_a_removed_binding_takes_away_what_was_seen(tmp_path):
    base = bound(rule("pods", "get"))
    head = {path: text for path, text in base.items() if "binding" not in path}
    assert len(messages(reviewed_with(tmp_path, base, head, [event("get", "pods")]))) == 1


def test_a_refusal_counts_when_only_code_in_another_language_changed(tmp_path):
    base = bound(rule("pods", "get"))
    assert len(messages(reviewed_with(tmp_path, base, base | {"op.py": "pass"}, [refused("get", "nodes")]))) == 1


@pytest.mark.parametrize(
    ("written", "logged", "options"),
    [
        ("{{ .Release.Name }}-op", "ops:prod-op", "--release prod --namespace ops"),
        ("op", "ops:op", "--release release --namespace ops"),
        (
            '{{ ternary .Release.Name (print .Release.Name "-demo") (contains "demo" .Release.Name) }}-op',
            "ops:demo-op",
            "--release demo --namespace ops",
        ),
    ],
)
def test_a_log_of_another_release_names_the_options_that_match(tmp_path, written, logged, options):
    events = [event("get", "pods", account=logged), event("get", "pods", account="kube-system:scheduler")]
    result = audited_with(tmp_path, bound(rule("pods", "get"), account=written), events)
    notice = data.report(result)["notices"][0]
    assert f"With `{options}`, it would. The log holds `system:serviceaccount:{logged}` and" in notice
    assert permissions(result)["get pods"]["usage_reason"] is None


@pytest.mark.parametrize("command", [["audit"], ["explain"], ["review", ".", "."], ["fix", "--dry-run"]])
def test_each_command_takes_a_log_and_prints_no_body(tmp_path, capsys, command):
    write(tmp_path, bound(rule("secrets", "get")))
    body = {"requestObject": {"data": {"key": "hunter2"}}, "responseObject": {"data": {"key": "hunter2"}}}
    log = lines([event("get", "secrets", **body), refused("update", "secrets", **body)])
    (tmp_path / "audit.log").write_text(log + json.dumps(body)[:-3])
    arguments = [str(tmp_path) if word == "." else word for word in command]
    main([*arguments, "--repo", str(tmp_path), "--audit-log", str(tmp_path / "audit.log"), "--format", "markdown"])
    printed = capsys.readouterr().out
    assert "holds 2 requests over 0 seconds. Passed over: 1 line" in printed
    assert "hunter2" not in printed

    assert main([*arguments, "--repo", str(tmp_path), "--audit-log", str(tmp_path / "chart/Chart.yaml")]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n"), "Chart.yaml: this is no audit log" in err) == ("", 1, True)


def test_a_removal_is_not_blamed_on_a_source_that_is_not_there(tmp_path):
    kept = rule("pods", "list")
    result = reviewed_with(tmp_path, bound(kept + rule("nodes", "list")), bound(kept), [event("list", "nodes")])
    assert "| Remove | The test run still uses it. Seen once" in markdown.summary(result)


def test_an_exception_for_a_refusal_is_not_shown_as_the_reason_of_the_binding(tmp_path):
    settings = "exceptions: [{check: missing-permission, role: op, resource: nodes, reason: Only a probe}]"
    whole = tree(bound(rule("pods", "list")) | {".github/rbac-bot.yml": settings})
    options = replace(options_with(tmp_path, [refused("list", "nodes")], [whole]), settings=read_settings(whole))
    result = audit(whole, options)
    assert [finding.check for finding in result.accepted] == ["missing-permission"]
    assert "| Bound | Accepted" not in markdown.summary(result)
