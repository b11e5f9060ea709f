"""A review of both sides of a change, beside Trivy's scan of one side's chart."""

import argparse
import io
import subprocess
import tarfile
import tempfile

from benchmarks.measure import RBAC_BOT, interleaved


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("clone", "base", "head", "chart"):
        parser.add_argument(name)
    parser.add_argument("--trivy", default="trivy")
    parser.add_argument("--rounds", type=int, default=11)
    given = parser.parse_args()
    review = [RBAC_BOT, "review", "--repo", given.clone, given.base, given.head]
    scan = [given.trivy, "config", "--skip-check-update", "--skip-version-check", "--disable-telemetry"]
    with tempfile.TemporaryDirectory() as folder:
        packed = subprocess.check_output(["git", "-C", given.clone, "archive", f"{given.head}:{given.chart}"])
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(folder, filter="data")
        commands = {"trivy": [*scan, folder], "review --no-evidence": [*review, "--no-evidence"], "review": review}
        costs = interleaved(commands, given.rounds)
    for name, cost in costs.items():
        print(f"{name:22}{cost}  {cost.seconds / costs['trivy'].seconds:.2f} of Trivy's time")


if __name__ == "__main__":
    main()
