"""Score rbac-bot on public repositories: print each miss, then the totals of each suite."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.accuracy import evidence, noise, reading
from benchmarks.accuracy.clone import Clone, NoReport, find_clone
from benchmarks.accuracy.tally import Case, Tally
from benchmarks.measure import RBAC_BOT

SUITES: dict[str, Callable[[Case, Clone, Tally], None]] = {
    "charts": reading.charts,
    "changes": reading.changes,
    "overlays": reading.overlays,
    "audits": evidence.audits,
    "missing": evidence.missing,
    "unused": evidence.unused,
    "operators": evidence.operators,
    "pulls": noise.pulls,
}
CASES = Path(__file__).with_name("cases")


def main() -> int:
    """Return 1 if a clone is lacking or the command gave no report, since the totals are then not the whole."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("clones", type=Path, help="a folder with a clone at OWNER+NAME or OWNER+NAME/repo")
    parser.add_argument("suites", nargs="*", metavar="suite", help=f"{', '.join(SUITES)}; default: all")
    parser.add_argument("--only", default="", metavar="TEXT", help="only repositories with this in their name")
    parser.add_argument("--command", default=RBAC_BOT, help="the rbac-bot to score")
    parser.add_argument("--jobs", type=int, default=2, help="cases to run at once; default: 2")
    given = parser.parse_args()
    for suite in given.suites:
        if suite not in SUITES:
            parser.error(f"no suite is called {suite}; choose from {', '.join(SUITES)}")
    whole = [run_suite(suite, given) for suite in given.suites or SUITES]
    return 0 if all(whole) else 1


def run_suite(suite: str, given: argparse.Namespace) -> bool:
    """Print the suite's misses and totals. Return whether every case was scored."""
    cases = [case for case in json.loads((CASES / f"{suite}.json").read_bytes()) if given.only in case["repo"]]
    folders = {case["repo"]: find_clone(given.clones, case["repo"]) for case in cases}
    clones = {}
    for repository, folder in folders.items():
        if folder:
            clones[repository] = Clone(folder, given.command)
        else:
            print(f"{suite}: no clone of {repository} at {given.clones / repository.replace('/', '+')}")

    def score(case: Case) -> Tally:
        tally = Tally(case)
        try:
            SUITES[suite](case, clones[case["repo"]], tally)
        except NoReport as error:
            tally.fault("crashed", {str(error)})
        return tally

    present = [case for case in cases if case["repo"] in clones]
    totals: Counter[str] = Counter()
    with ThreadPoolExecutor(given.jobs) as pool:
        for tally in pool.map(score, present):
            totals.update(tally.counts)
            for miss in tally.misses:
                print(miss, flush=True)
    print(f"{suite}, {len(present)} of {len(cases)} cases: {json.dumps(totals, sort_keys=True)}")
    return len(present) == len(cases) and not totals["crashed"]


if __name__ == "__main__":
    sys.exit(main())
