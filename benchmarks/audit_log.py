"""An audit of the Python example with logs of growing size, as JSON lines and as one EventList."""

import argparse
import json
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from benchmarks.measure import RBAC_BOT, interleaved

EXAMPLE = Path(__file__).parent.parent / "examples/greeter-operator"
VERBS = ("get", "list", "watch", "create", "patch")


def events() -> Iterator[str]:
    """Yield events of the size that the API server writes. Each has a name and a namespace of its own."""
    account = "system:serviceaccount:default:release-greeter"
    groups = ["system:serviceaccounts", "system:serviceaccounts:default", "system:authenticated"]
    reason = 'RBAC: allowed by ClusterRoleBinding "release-greeter" of ClusterRole "release-greeter" to ServiceAccount'
    for number in count():
        name, namespace = f"greeting-{number}", f"test-{number}"
        event = {
            "kind": "Event",
            "apiVersion": "audit.k8s.io/v1",
            "level": "Metadata",
            "auditID": f"{number:036}",
            "stage": "ResponseComplete",
            "requestURI": f"/apis/example.com/v1/namespaces/{namespace}/greetings/{name}",
            "verb": VERBS[number % len(VERBS)],
            "user": {"username": account, "uid": "0" * 36, "groups": groups},
            "sourceIPs": ["10.244.0.5"],
            "userAgent": "kopf/1.45.2",
            "objectRef": {"resource": "greetings", "namespace": namespace, "name": name, "apiGroup": "example.com"},
            "responseStatus": {"metadata": {}, "code": 200},
            "requestReceivedTimestamp": "2026-01-05T10:00:00.000000Z",
            "stageTimestamp": "2026-01-05T10:00:00.001000Z",
            "annotations": {"authorization.k8s.io/decision": "allow", "authorization.k8s.io/reason": reason},
        }
        yield json.dumps(event, separators=(",", ":"))


def write(path: Path, megabytes: int, as_list: bool) -> None:
    opening, separator, closing = ('{"kind":"EventList","items":[', ",", "]}") if as_list else ("", "\n", "\n")
    source = events()
    with path.open("w") as file:
        written = file.write(opening + next(source))
        while written < megabytes * 10**6:
            written += file.write(separator + next(source))
        file.write(closing)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", type=int, nargs="*", default=[100, 1000])
    sizes = parser.parse_args().megabytes
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "audit.log"
        for layout, as_list in ("JSON lines", False), ("EventList", True):
            for size in sizes:
                write(log, size, as_list)
                command = [RBAC_BOT, "audit", "--repo", str(EXAMPLE), "--audit-log", str(log)]
                cost = interleaved({layout: command}, rounds=1)[layout]
                print(f"{layout:12}{size:6} MB {cost}  {size / cost.seconds:4.0f} MB/s")


if __name__ == "__main__":
    main()
