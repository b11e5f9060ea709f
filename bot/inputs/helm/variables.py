"""Template variables, which remember the arms that assign them.

`$kind := "Role"`, later reassigned behind a switch, is "Role" only while that switch is off. And a value that is
built behind one switch and printed behind another shows only when both are on.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from bot.base.conditions import ALWAYS, Condition, both, opposite, without
from bot.inputs.helm.data import Symbol


class Assignment(NamedTuple):
    condition: Condition
    slot: str | None  # as in `syntax.Write`
    done: bool  # false if this rendering skipped the arm


class Variable:
    def __init__(self, value: Any, symbol: Symbol, guard: Condition) -> None:
        self.value = value
        self.symbol = symbol
        self.guard = guard  # where it was declared
        self.history: list[Assignment] = []
        self._asked: set[Condition] = set()

    def note(self, guard: Condition, slot: str | None, done: bool) -> None:
        """Record an assignment under `guard`. One that always replaces the whole value ends the history."""
        condition = without(guard, self.guard)
        if condition:
            self.history.append(Assignment(condition, slot, done))
        elif slot == "" and done:
            self.history.clear()
        self._asked.clear()

    def condition(self) -> Condition:
        """When the variable has the value that it has now."""
        conditions = []
        for condition, slot, done in reversed(self.history):
            if slot == "":
                conditions.append(condition if done else opposite(condition))
                if done:
                    break
        return both(*reversed(conditions))

    def alternatives(self, guard: Condition) -> Iterator[Condition]:
        """For each assignment, what makes it reach a reader under `guard`."""
        if guard in self._asked:
            return
        self._asked.add(guard)
        not_overwritten: dict[str | None, Condition] = {}  # for each slot, when no later assignment replaces it
        for condition, slot, _ in reversed(self.history):
            yield both(guard, condition, not_overwritten.get(slot, ALWAYS), not_overwritten.get("", ALWAYS))
            if slot is not None:
                not_overwritten[slot] = both(not_overwritten.get(slot, ALWAYS), opposite(condition))
        yield from (both(guard, condition) for condition in not_overwritten.values())
