"""What pull requests to a large Go repository cost the real server: processor time, memory and requests.

Run from the repository's root: python -m benchmarks.large_repository CLONE FILE [--beside SOURCE]
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from tests.github.fake.hub import Hub
from tests.server.process import ROOT, Server

SAMPLE_SECONDS = 0.05
DEADLINE_SECONDS = 1800
WORKFLOW = {".github/workflows/greet.yaml": "on: push\njobs: {greet: {runs-on: ubuntu-latest, steps: [{run: date}]}}\n"}

_FUNCTION_HEAD = re.compile(r"^func .*\{\n", re.MULTILINE)


class Cost(NamedTuple):
    cpu_seconds: float
    megabytes: float  # the peak of all the processes' resident sets together, so a shared page counts in each
    requests: int
    verdict: str


def _processes(server: Any) -> list[psutil.Process]:
    process = psutil.Process(server.process.pid)
    return [process, *process.children(recursive=True)]


def _cpu_seconds(server: Any) -> float:
    """Those that have ended count in their parents."""
    total = 0.0
    for process in _processes(server):
        times = process.cpu_times()
        total += times.user + times.system + times.children_user + times.children_system
    return total


def _megabytes(server: Any) -> float:
    total = 0
    for process in _processes(server):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total / 1e6


def measure(server: Any, events: Sequence[Any], pulls: Sequence[Any]) -> Cost:
    """Send the events, and watch the server until each pull request's check is complete."""

    def requests() -> int:
        return sum(len(repo.requests) for repo in server.hub.repos.values())

    cpu_before, requests_before = _cpu_seconds(server), requests()
    deadline, peak = time.monotonic() + DEADLINE_SECONDS, 0.0
    for event in events:
        event.send()
    while not all(pull.checks and pull.check["status"] == "completed" for pull in pulls):
        if time.monotonic() > deadline:
            sys.exit(f"The review did not finish.\n{server.log}")
        peak = max(peak, _megabytes(server))
        time.sleep(SAMPLE_SECONDS)
    server.settle()
    for pull in pulls:
        if pull.check["output"]["title"] == "The review did not finish":
            sys.exit(f"{pull.check['output']['summary']}\n{server.log}")
    verdict = ", ".join(sorted({pull.check["output"]["title"] for pull in pulls}))
    return Cost(_cpu_seconds(server) - cpu_before, peak, requests() - requests_before, verdict)


def _borrow(hub: Any, clone: str, revision: str) -> Any:
    """Return a repository on the fake GitHub that reads the clone's objects, and writes none there."""

    def ask(*arguments: str) -> str:
        return subprocess.check_output(["git", "-C", clone, "rev-parse", *arguments], text=True).strip()

    repo = hub.repo({"README.md": ""})
    store = ask("--path-format=absolute", "--git-path", "objects")
    (repo.git.folder / "objects/info/alternates").write_text(store + "\n")
    tree = ask(f"{revision}^{{tree}}")
    objects = repo.git.word("rev-list", "--objects", "--missing=print", tree)
    absent = set(re.findall(r"^\?(\w+)", objects, re.MULTILINE))
    files = [row.partition("\t") for row in repo.git.word("ls-tree", "-rz", tree).split("\0")[:-1]]
    left_out = [("", None, path) for about, _, path in files if about.split()[2] in absent]
    if left_out:
        print(f"The clone lacks the content of {len(left_out)} files, which are left out.")
    repo.branches["main"] = repo.git.word("commit-tree", repo.git.write_tree(tree, left_out), "-m", "Start")
    return repo


def _edited(repo: Any, path: str, statement: str) -> dict[str, str]:
    """Return the file with one more statement at the top of its first function."""
    text, found = _FUNCTION_HEAD.subn(rf"\g<0>\t{statement}\n", repo.git.text(repo.branches["main"], path), count=1)
    if not found:
        sys.exit(f"{path} has no function whose signature is on one line")
    return {path: text}


def scenarios(hub: Any, source: Path, given: argparse.Namespace) -> Iterator[tuple[str, Cost]]:
    """Each but the later push meets a server that has just started."""
    repo = _borrow(hub, given.clone, given.revision)

    def server(name: str) -> Server:
        return Server(hub, hub.folder / f"{name}-{repo.id}", PYTHONPATH=str(source))

    with server("pushes") as running:
        pull = repo.pull(_edited(repo, given.file, 'println("first")'))
        yield "first push", measure(running, [pull.event()], [pull])
        push = pull.push(_edited(repo, given.file, 'println("later", len("push"))'))
        yield "later push", measure(running, [push], [pull])
    if given.pushes_only:
        return
    with server("together") as running:
        others = [hub.repo(like=repo) for _ in range(4)]
        pulls = [other.pull(_edited(repo, given.file, 'println("first")')) for other in others]
        yield "four first pushes at once", measure(running, [pull.event() for pull in pulls], pulls)
    with server("workflow") as running:
        repo.commit({".gitattributes": "/test export-ignore\n"})
        pull = repo.pull(WORKFLOW)
        yield "one new workflow file", measure(running, [pull.event()], [pull])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone")
    parser.add_argument("file", help="the Go file whose first function the pushes edit")
    parser.add_argument("--revision", default="HEAD")
    parser.add_argument("--beside", type=Path, metavar="SOURCE", help="the source folder of another rbac-bot")
    parser.add_argument("--pushes-only", action="store_true")
    given = parser.parse_args()
    print(f"{'':34} {'CPU s':>6} {'MB':>5} {'Requests':>8} {'CPU of other':>12}  Check")
    with tempfile.TemporaryDirectory() as folder, Hub(Path(folder), validate=False) as hub:
        theirs: dict[str, Cost] = {}
        for name, cost in scenarios(hub, given.beside.resolve(), given) if given.beside else ():
            theirs[name] = cost
            _print(f"other: {name}", cost, "")
        for name, cost in scenarios(hub, ROOT, given):
            _print(name, cost, f"{cost.cpu_seconds / theirs[name].cpu_seconds:.2f}" if theirs else "")


def _print(name: str, cost: Cost, share: str) -> None:
    figures = f"{cost.cpu_seconds:6.1f} {cost.megabytes:5.0f} {cost.requests:8} {share:>12}"
    print(f"{name:34} {figures}  {cost.verdict}", flush=True)


if __name__ == "__main__":
    main()
