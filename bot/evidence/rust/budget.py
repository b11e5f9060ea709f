"""Limits on the Rust that is read. They count bytes and steps, so a result never depends on the machine."""

from bot.limits import PastLimit

FILE_BYTES = 2 * 2**20
PROGRAM_BYTES = 12 * 2**20
STEPS = 2_000_000
NODES_PER_STEP = 2


class Budget:
    """The steps left for all the programs of one repository."""

    def __init__(self) -> None:
        self._left = STEPS

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise PastLimit(f"it takes more than the limit of {STEPS:,} steps")
