"""Send five deliveries for each of many pull requests to the real server on loopback, and check every review.

Run from the repository's root: python -m benchmarks.deliveries [--postgres]
"""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import aiohttp
import psutil

from tests.github.chart import CHART, ROLE, rule, with_rules
from tests.github.fake.hub import Hub
from tests.server.postgres import Postgres
from tests.server.process import Server

PULLS_PER_REPOSITORY = 10
DEADLINE_SECONDS = 900

Delivery = tuple[bytes, dict[str, str]]


def role(pull: Any, *rules: str) -> dict[str, str]:
    """No two pull requests share a blob, so none profits from another's."""
    return {ROLE: with_rules(*rules)[ROLE] + f"---\n# {pull}\n"}


async def _send_all(url: str, deliveries: Sequence[Delivery], rate: float) -> list[tuple[int, float]]:
    async def send(session: aiohttp.ClientSession, delivery: Delivery, due: float) -> tuple[int, float]:
        await asyncio.sleep(due - time.monotonic())
        async with session.post(url, data=delivery[0], headers=delivery[1]) as reply:
            return reply.status, time.monotonic() - due

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0, force_close=True)) as session:
        start = time.monotonic() + 0.1
        return await asyncio.gather(*(send(session, one, start + n / rate) for n, one in enumerate(deliveries)))


def send_all(url: str, deliveries: Sequence[Delivery], rate: float) -> list[tuple[int, float]]:
    """Each status, and the time from when the delivery was due. The rate holds whether or not the server keeps up."""
    return asyncio.run(_send_all(url, deliveries, rate))


class Run:
    """The sender is a process of its own, so that the fake GitHub's work is not timed as the server's."""

    def __init__(self, server: Any, sender: Executor, rate: float) -> None:
        self.server, self.sender, self.rate = server, sender, rate
        self.process = psutil.Process(server.process.pid)
        self.answers: list[float] = []
        self.refused = 0
        self.server_peak = self.child_peak = 0

    def wave(self, name: str, events: Sequence[Any]) -> None:
        """Send the events, and wait until the queue is empty."""
        deliveries = [(event.body, event.headers()) for event in events]
        before, started = self._counters(), time.monotonic()
        sending = self.sender.submit(send_all, self.server.hub.webhook, deliveries, self.rate)
        while not sending.done() or self.server.metric("rbac_bot_queue_depth"):
            if time.monotonic() > started + DEADLINE_SECONDS:
                break
            self._sample_memory()
            time.sleep(0.25)
        self.answers += [seconds for _, seconds in sending.result()]
        self.refused += sum(status not in (200, 202) for status, _ in sending.result())
        seconds = time.monotonic() - started
        reviews, requests = (now - then for now, then in zip(self._counters(), before, strict=True))
        rates = f"{reviews / seconds:9.1f} {requests / reviews:15.1f}" if reviews else f"{'-':>9} {'-':>15}"
        print(f"{name:24} {reviews:7.0f} {rates} {self.process.memory_info().rss / 1e6:9.0f}", flush=True)

    def _counters(self) -> tuple[float, float]:
        metric = self.server.metric
        return metric("rbac_bot_review_seconds_count"), metric("rbac_bot_github_requests_total")

    def _sample_memory(self) -> None:
        self.server_peak = max(self.server_peak, self.process.memory_info().rss)
        for child in self.process.children(recursive=True):
            with suppress(psutil.Error):
                self.child_peak = max(self.child_peak, child.memory_info().rss)


def measure(hub: Any, run: Run, number: int) -> bool:
    repos = [hub.repo(CHART) for _ in range(0, number, PULLS_PER_REPOSITORY)]
    pulls = [repos[index % len(repos)].pull(role(index, rule())) for index in range(number)]

    def pushes(*rules: str) -> list[Any]:
        return [pull.push(role(index, *rules)) for index, pull in enumerate(pulls)]

    print(f"{'Wave':24} {'Reviews':>7} {'Reviews/s':>9} {'Requests/review':>15} {'Server MB':>9}")
    run.wave("opened", opened := [pull.event() for pull in pulls])
    run.wave("the same again", opened)
    run.wave("push: lines shift", pushes("\n", rule()))
    run.wave("push: a new finding", pushes(rule(), rule("services")))
    run.wave("push: a finding fixed", pushes(rule(comment="Load the settings that users mount."), rule("services")))

    def how_many(fault: Callable[[Any], bool]) -> int:
        return sum(map(fault, pulls))

    doubled = how_many(lambda pull: len(pull.comments) > 1 or len(pull.inline) > 2 or len(pull.checks) > 1)
    lost = how_many(
        lambda pull: (
            not any(pull.head[:7] in comment["body"] for comment in pull.comments)
            or ["**Fixed**" in comment["body"] for comment in pull.inline[:2]] != [True, False]
            or not any(check["conclusion"] == "failure" for check in pull.checks)
        )
    )
    cuts = statistics.quantiles(run.answers, n=100, method="inclusive")
    sent = f"{len(run.answers)} deliveries for {number} pull requests"
    print(f"\n{sent}: {run.refused} refused, {lost} lost, {doubled} doubled")
    print(f"Answer: median {cuts[49] * 1e3:.0f} ms, 99th percentile {cuts[98] * 1e3:.0f} ms")
    print(f"Peak memory: server {run.server_peak / 1e6:.0f} MB, largest other process {run.child_peak / 1e6:.0f} MB")
    return not (run.refused or lost or doubled or hub.violations)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pulls", type=int, default=200)
    parser.add_argument("--rate", type=float, default=25, help="deliveries a second")
    parser.add_argument("--postgres", action="store_true", help="start a Postgres and use it in place of SQLite")
    options = parser.parse_args()
    if options.pulls < 1 or not options.rate > 0:
        parser.error("--pulls and --rate must be above zero")
    with ExitStack() as stack:
        sender = stack.enter_context(ProcessPoolExecutor(1))
        sender.submit(int).result()  # Forks now, while this process has no threads.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        store = {"DATABASE_URL": stack.enter_context(Postgres()).database()} if options.postgres else {}
        hub = stack.enter_context(Hub(folder, validate=False))
        server = stack.enter_context(Server(hub, folder / "server", **store))
        return 0 if measure(hub, Run(server, sender, options.rate), options.pulls) else 1


if __name__ == "__main__":
    sys.exit(main())
