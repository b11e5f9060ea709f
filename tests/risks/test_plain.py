import pytest

from bot.model.rbac import Grant
from bot.risks.plain import allows


@pytest.mark.parametrize(
    ("grant", "words"),
    [
        (Grant("", "configmaps", "get"), "Read ConfigMaps one at a time."),
        (Grant("", "configmaps", "get", "ca"), "Read ConfigMaps named `ca`."),
        (Grant("networking.k8s.io", "networkpolicies", "delete"), "Delete NetworkPolicies one at a time."),
        (Grant("networking.k8s.io", "ingresses", "list"), "List Ingresses, with their full contents."),
        (Grant("", "endpoints", "get"), "Read Endpoints one at a time."),
        (Grant("", "pods/log", "get"), "Read the logs of Pods."),
        (Grant("apps", "*/scale", "update"), "Replace the replica count of resources of any kind in `apps`."),
        (Grant("example.com", "widgets/status", "patch"), "Change parts of the status of `widgets` in `example.com`."),
        (Grant("example.com", "widgets", "spin"), "Pass a check for `spin` on `widgets` in `example.com`."),
        (Grant("", "users", "impersonate", "jo"), "Act as `users` named `jo`."),
        (Grant("", "secrets", "*"), "Do anything with Secrets. That lets it read, write and delete Secrets."),
        (Grant("*", "*", "*"), "Do anything, as cluster-admin can."),
        (Grant(None, None, "get", url="/metrics"), "Send GET requests to `/metrics` on the API server."),
        (Grant("", "pods", "read"), "Nothing: `read` is not a verb that Kubernetes asks about. Did you mean `get`?"),
        (
            Grant("", "pods/exec", "get"),
            "Run commands in Pods. A way into a pod yields its tokens and data."
            " Either of `get` and `create` is enough.",
        ),
    ],
)
def test_allows(grant, words):
    assert allows(grant) == words
