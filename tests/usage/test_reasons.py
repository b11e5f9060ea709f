"""The sentences that people read."""

import pytest

from bot.model.needs import Site
from tests.charts import rule
from tests.evidence.operators import applies, call, operator, verdicts

CONTROLLER = "Controller::new(Api::<Job>::all(client.clone()), config);"
STATUS = call("Pod", "patch_status(n, &pp, &patch)")
EVENTS = "kube::runtime::events::Recorder::new(client, me).publish(event, about).await;"

REASONS = [
    ("list pods", "count().await;", "`count` lists them (`main.rs:6`)."),
    ("create pods", applies("Pod"), "Needed for server-side apply (`main.rs:4`)."),
    (
        "list pods",
        f"watcher(Api::<Pod>::all(client), c);\n{call('Pod', 'list')}\n{call('Pod', 'list')}",
        "`main` lists them (`main.rs:5`). Also needed for a watcher (`main.rs:4`, and 1 more call).",
    ),
    (
        "update pods",
        applies("Pod"),
        "Writes go through server-side apply (`main.rs:4`), which takes `create` and `patch`. Nothing sends a PUT.",
    ),
    (
        "watch pods",
        f"{call('Pod', 'list')}\n{CONTROLLER}",
        "Pods are listed (`main.rs:4`), but no controller owns or watches them.",
    ),
    ("get networkpolicies networking.k8s.io", CONTROLLER, "No code touches NetworkPolicies."),
    ("get widgets acme.io", CONTROLLER, "No code touches `acme.io/widgets`."),
    (
        "get jobs batch",
        CONTROLLER,
        "The code gets Jobs from a watch (`main.rs:4`), which takes `list` and `watch`. Nothing fetches one by name.",
    ),
    ("delete *", call("Secret", "get"), "`*` are only fetched by name (`main.rs:4`)."),
    ("delete secrets", call("Secret", "get"), "Secrets are only fetched by name (`main.rs:4`)."),
    (
        "patch secrets",
        "".join(call("Secret", method) for method in ("get", "list", "create", "replace")),
        "Secrets are only fetched by name, listed, created and replaced (`main.rs:4`).",
    ),
    ("patch pods", STATUS, "Only the status is changed (`main.rs:4`), and that is a subresource with its own rule."),
    ("update pods/status", STATUS, "`pods/status` is only patched (`main.rs:4`). Nothing sends a PUT."),
    ("create events", EVENTS, "The code uses `events` in `events.k8s.io` (`main.rs:4`), not in the core group."),
    (
        "update pods/finalizers",
        STATUS,
        "No owner reference blocks its deletion, and editing a finalizer takes only the object itself.",
    ),
    (
        "get secrets",
        "mystery.get_opt(n).await;",
        "Cannot tell: `get_opt` is called on a value of unknown type, which may be a client (`main.rs:4`).",
    ),
]


@pytest.mark.parametrize(("permission", "body", "reason"), REASONS)
def test_reason(permission, body, reason):
    verb, resource, group = f"{permission} ".split(" ")[:3]
    items = f"async fn count() {{ {call('Pod', 'list')} }}" if "count" in body else ""
    (verdict,) = verdicts(operator(rule(resource, verb, group=group), body, items)).values()
    assert verdict.reason == reason


def test_each_kind_cites_its_own_apply_and_shares_a_reason_for_tables():
    rules = rule("pods", "update") + rule("secrets", "update")
    pods, secrets = verdicts(operator(rules, f"{applies('Pod')}\n{applies('Secret')}")).values()
    assert ("main.rs:5" in secrets.reason, secrets.sites[0].line) == (True, 5)
    assert pods.shared_reason == secrets.shared_reason == pods.reason


def test_a_module_file_is_cited_with_its_folder():
    assert [Site(path, 7, "").short for path in ("src/crd/mod.rs", "src/crd.rs")] == ["crd/mod.rs:7", "crd.rs:7"]
