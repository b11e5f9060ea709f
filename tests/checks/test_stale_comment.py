import pytest

from tests.risks.manifests import findings, role, rule

CHECK = "stale-comment"


@pytest.mark.parametrize(
    ("comment", "before", "after", "fault"),
    [
        ("Pods are watched for readiness.", ("get,watch", "pods"), ("get", "pods"), "names `watch`"),
        ("Pods are watched for readiness.", ("get,list,watch", "pods"), ("get,watch", "pods"), None),
        ("Mounts each Secret and ConfigMap.", ("get", "secrets,configmaps"), ("get", "secrets"), "names `configmaps`"),
        ("Mounts each Secret by name.", ("get", "secrets,configmaps"), ("get", "secrets"), None),
        ("Read by name, so no list is needed.", ("get", "pods"), ("get,list", "pods"), "denies `list`"),
        ("Read by name, so no list is needed.", ("get", "pods"), ("get,watch", "pods"), None),
        ("Read by name, so no list is needed.", ("get,list", "pods"), ("get", "pods"), None),
    ],
)
def test_an_untouched_comment(comment, before, after, fault):
    found = findings(CHECK, role(rule(*after, why=comment)), role(rule(*before, why=comment)))
    assert [(finding.severity, fault in finding.title) for finding in found] == ([("note", True)] if fault else [])


def test_a_rewritten_comment_may_say_what_went():
    base = role(rule("patch,update", "pods", why="Labels are set by update."))
    assert findings(CHECK, role(rule("patch", "pods", why="Apply has replaced update.")), base) == []
