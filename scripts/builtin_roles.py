"""Add the roles and bindings that an API server creates for itself to bot/model/bootstrap.json.

    kubectl proxy &
    python scripts/builtin_roles.py http://127.0.0.1:8001

Start the server with `--feature-gates=AllAlpha=true,AllBeta=true`. Nothing is ever dropped from the table, because a
chart also runs on older and newer clusters.
"""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.request import urlopen

from bot.model.bootstrap import TABLE
from bot.model.rbac import Ref

_DEFAULTS = "labelSelector=kubernetes.io/bootstrapping%3Drbac-defaults"


def discover(get: Callable[[str], Any]) -> Iterator[Ref]:
    """`get` returns the JSON at a path of the server."""
    for kind in "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding":
        for item in get(f"/apis/rbac.authorization.k8s.io/v1/{kind.lower()}s?{_DEFAULTS}")["items"]:
            yield Ref(kind, item["metadata"]["name"], item["metadata"].get("namespace"))


def table(refs: Iterable[Ref]) -> str:
    return "[\n" + ",\n".join(sorted({json.dumps(ref) for ref in refs})) + "\n]\n"


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)

    def get(path: str) -> Any:
        with urlopen(sys.argv[1].rstrip("/") + path, timeout=60) as response:
            return json.load(response)

    known = [Ref(*row) for row in json.loads(TABLE.read_text(encoding="utf-8"))]
    TABLE.write_text(table([*known, *discover(get)]), encoding="utf-8")


if __name__ == "__main__":
    main()
