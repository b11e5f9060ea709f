"""The argument or variable by which a pull request switches on a request that the source had before."""

from collections.abc import Iterator

from bot.model.gates import Input
from bot.model.rbac import Container, Install, Ref
from bot.model.usage import Gap
from bot.model.words import Word
from bot.usage.deciding import values_behind
from bot.usage.startup import Startup


def switched_on_by(gap: Gap, base: Install, head: Install) -> tuple[Input, Word] | None:
    """Return an input on the way to the request, with the word for it that the base did not pass in that way."""
    before = [Startup(container) for container in _containers(base, gap.account)]
    now = [Startup(container) for container in _containers(head, gap.account)]
    for wanted in values_behind(need.gate for need in gap.needs):
        if not isinstance(wanted, Input):
            continue
        known: set[Word] = set()
        for startup in before:
            known.update(startup.told(wanted))
        for startup in now:
            for word in startup.told(wanted):
                if word not in known and word.line:
                    return wanted, word
    return None


def _containers(install: Install, account: Ref) -> Iterator[Container]:
    for workload in install.workloads:
        if workload.account and workload.account.name == account.name:
            yield from workload.containers
