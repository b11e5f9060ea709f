"""One chart at its dearest: reviewed as wholly new, reviewed after a change to its values, and audited."""

import argparse
import shutil
import tempfile
from pathlib import Path

from benchmarks.measure import RBAC_BOT, interleaved


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chart", type=Path, help="the chart's folder")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryDirectory() as changed:
        shutil.copytree(given.chart, changed, dirs_exist_ok=True)
        with Path(changed, "values.yaml").open("a") as values:
            values.write("\nbenchmark: true\n")
        commands = {
            "review, all new": [RBAC_BOT, "review", empty, str(given.chart)],
            "review, both sides": [RBAC_BOT, "review", str(given.chart), changed],
            "audit": [RBAC_BOT, "audit", "--repo", str(given.chart)],
        }
        for name, cost in interleaved(commands, given.rounds).items():
            print(f"{name:22}{cost}")


if __name__ == "__main__":
    main()
