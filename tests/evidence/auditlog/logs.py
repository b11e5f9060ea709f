"""Audit events as the API server writes them, and reviews with them."""

import json
from itertools import count

from bot.github.audit_logs import with_logs
from bot.review.flow import Options, audit, review
from tests.charts import tree

_identifiers = count()


def event(verb, resource=None, *, account="default:op", code=200, decision="allow", time="10:00:00", **more):
    """`resource` is as in `pods/log`. Of `more`, `name`, `namespace` and `apiGroup` describe the object."""
    target = {key: more.pop(key) for key in ("name", "namespace", "apiGroup") if key in more}
    written = {
        "kind": "Event",
        "apiVersion": "audit.k8s.io/v1",
        "auditID": str(next(_identifiers)),
        "stage": "ResponseComplete",
        "requestURI": "/",
        "verb": verb,
        "user": {"username": f"system:serviceaccount:{account}"},
        "responseStatus": {"code": code},
        "requestReceivedTimestamp": f"2026-01-05T{time}.000000Z",
        "annotations": {"authorization.k8s.io/decision": decision} if decision else {},
    }
    if resource:
        plural, _, subresource = resource.partition("/")
        written["objectRef"] = {"resource": plural, **({"subresource": subresource} if subresource else {}), **target}
    return written | more


def refused(verb, resource=None, **more):
    return event(verb, resource, code=403, decision="forbid", **more)


def lines(events):
    return "".join(json.dumps(one) + "\n" for one in events)


def options_with(folder, events, trees, evidence=False):
    (folder / "audit.log").write_text(lines(events))
    return with_logs(Options(evidence=evidence), [folder / "audit.log"], trees)


def audited_with(folder, files, events, evidence=False):
    whole = tree(files)
    return audit(whole, options_with(folder, events, [whole], evidence))


def reviewed_with(folder, base, head, events):
    trees = [tree(base), tree(head)]
    return review(*trees, options_with(folder, events, trees))
