"""Which analyses may run at once, going by the memory that each is expected to need."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from bot.trees.inputs import VENDORED
from bot.trees.tree import Tree

# Fitted to the runs in docs/figures.md.
PROCESS_BYTES = 60 * 2**20
_PER_BYTE_OF_SOURCE = 20
_PER_BYTE_OF_OTHER_FILES = 2


def expected_memory(arguments: Iterable[object]) -> int:
    """Return the bytes that an analysis of these trees is likely to need. They have most files in common."""
    most = PROCESS_BYTES
    for argument in arguments:
        if isinstance(argument, tuple):
            most = max(most, expected_memory(argument))
        elif isinstance(argument, Tree):
            most = max(most, PROCESS_BYTES + _memory_for(argument))
    return most


def _memory_for(tree: Tree) -> int:
    total = 0
    for path, entry in tree.entries.items():
        if entry.blob in tree.blobs and not path.endswith("_test.go"):
            is_parsed = path.endswith((".go", ".rs")) and not VENDORED.search(path)
            total += entry.size * (_PER_BYTE_OF_SOURCE if is_parsed else _PER_BYTE_OF_OTHER_FILES)
    return total


@dataclass(eq=False)
class _Ticket:
    memory: int
    admitted: asyncio.Event = field(default_factory=asyncio.Event)


class Admission:
    """Analyses start in order, as their memory becomes free. One that needs more than there is runs alone.

    A small one may pass one that waits, but only into the memory that this will leave over. So it delays nobody.
    """

    def __init__(self, memory: int) -> None:
        self._memory = memory
        self._tickets: list[_Ticket] = []  # of those that run or wait, the oldest first

    @asynccontextmanager
    async def room_for(self, memory: int) -> AsyncIterator[None]:
        ticket = _Ticket(min(memory, self._memory))
        self._tickets.append(ticket)
        try:
            self._admit()
            await ticket.admitted.wait()
            yield
        finally:
            self._tickets.remove(ticket)
            self._admit()

    def _admit(self) -> None:
        free = self._memory - _running_memory(self._tickets)
        spare = self._memory  # what those that wait further ahead will leave over
        for position, ticket in enumerate(self._tickets):
            if ticket.admitted.is_set():
                continue
            if ticket.memory <= min(free, spare):
                ticket.admitted.set()
                free -= ticket.memory
                spare -= ticket.memory
            else:
                spare = min(spare, self._memory - ticket.memory - _running_memory(self._tickets[position:]))


def _running_memory(tickets: Iterable[_Ticket]) -> int:
    return sum(ticket.memory for ticket in tickets if ticket.admitted.is_set())
