"""Add what an API server serves to bot/model/kinds.json.

    kubectl proxy &
    python scripts/builtin_kinds.py http://127.0.0.1:8001

Use a cluster with no CRDs, started with `--runtime-config=api/all=true --feature-gates=AllAlpha=true,AllBeta=true`.
Nothing is ever dropped from the table, because a chart also runs on older and newer clusters.
"""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from bot.model.kinds import Kind, builtin_kinds

TABLE = Path(__file__).parent.parent / "bot/model/kinds.json"


def discover(get: Callable[[str], Any]) -> Iterator[Kind]:
    """`get` returns the JSON at a path of the server."""
    paths = [("", "/api/v1")]
    for described in get("/apis")["groups"]:
        paths += [(described["name"], f"/apis/{version['groupVersion']}") for version in described["versions"]]
    for group, path in paths:
        served = get(path)["resources"]
        for entry in served:
            name = entry["name"]
            if "/" not in name:
                below = (other["name"].partition("/")[2] for other in served if other["name"].startswith(f"{name}/"))
                yield Kind(group, entry["kind"], name, entry["namespaced"], tuple(below))


def table(kinds: Iterable[Kind]) -> str:
    """One row for each resource, with the subresources of all its versions."""
    rows: dict[tuple[str, str], Kind] = {}
    for kind in kinds:
        known = rows.get((kind.group, kind.resource), kind)
        united = tuple(sorted({*known.subresources, *kind.subresources}))
        rows[kind.group, kind.resource] = kind._replace(subresources=united)
    return "[\n" + ",\n".join(json.dumps(rows[key]) for key in sorted(rows)) + "\n]\n"


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)

    def get(path: str) -> Any:
        with urlopen(sys.argv[1].rstrip("/") + path, timeout=60) as response:
            return json.load(response)

    TABLE.write_text(table([*builtin_kinds(), *discover(get)]), encoding="utf-8")


if __name__ == "__main__":
    main()
