"""Limits on the Rust that is read. They count bytes and steps, so a result never depends on the machine."""

from bot.base.limits import PastLimit

CODE_BYTES = 2**20  # in one file, less its comment lines: generated types are mostly those
PROGRAM_BYTES = 12 * 2**20
FRAGMENT_BYTES = 16 * 2**10  # one argument of a macro
STEPS = 1_500_000


class Budget:
    """The steps taken for all the programs of one repository."""

    def __init__(self) -> None:
        self.spent = 0

    def spend(self, steps: int) -> None:
        self.spent += steps
        if self.spent > STEPS:
            raise PastLimit(f"it takes more than the limit of {STEPS:,} steps")
