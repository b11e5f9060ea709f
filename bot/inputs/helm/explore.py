"""Every branch of a template, in a few renderings.

The first rendering uses the values in force. Each later one forces as many unseen arms as can hold together, so the
number of renderings follows the depth of the nesting and not the number of switches.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any

from bot.base import limits
from bot.base.conditions import Condition, Setting, Switch, conflicts, holds, satisfy, size
from bot.base.limits import Budget, PastLimit, Unreadable
from bot.inputs.helm.switches import Passed, Switches

Read = Callable[[Switches], tuple[Iterable[Condition], list[Unreadable]]]
"""Renders and reads once. Returns further combinations worth seeing, and what could not be read."""


@dataclass
class _Goal:
    key: Hashable
    condition: Condition
    found_in: Setting
    is_arm: bool
    tries: int = 0


def explore(read: Read, budget: Budget, always: Condition) -> list[Unreadable]:
    """Calls `read` until every arm has been seen. `always` is the condition of the whole template."""
    return _Search(read, budget, always).run()


class _Search:
    def __init__(self, read: Read, budget: Budget, always: Condition) -> None:
        self.read, self.budget, self.always = read, budget, always
        self.usual: dict[tuple[str, str | None], bool] = {}
        self.constants: dict[tuple[str, str], Any] = {}
        self.pending: dict[Hashable, _Goal] = {}
        self.settled: set[Hashable] = set()
        self.seen: list[Setting] = []
        self.problems: dict[tuple[str | None, int, str], Unreadable] = {}

    def run(self) -> list[Unreadable]:
        self._attempt([], {})
        while self.pending:
            goals, setting = self._plan(list(self.pending.values()))
            if goals:
                self._attempt(goals, setting)
        return list(self.problems.values())

    def _plan(self, goals: list[_Goal]) -> tuple[list[_Goal], Setting]:
        """As many of the goals as can hold together."""
        chosen: list[_Goal] = []
        setting: Setting = {}
        for goal in goals:
            self.budget.spend(1 + size(goal.condition))
            if not goal.is_arm and any(holds(goal.condition, positions) for positions in self.seen):
                self._settle(goal.key)
            elif (switches := satisfy(goal.condition, setting, self.usual)) is not None:
                chosen.append(goal)
                _force(switches, setting)
            elif satisfy(goal.condition, {}) is None:
                self._settle(goal.key)
        # An arm that its condition did not reach depends on something more: go back to where it was found.
        for found_in in {id(goal.found_in): goal.found_in for goal in chosen if goal.tries}.values():
            _force((Switch(name, *at) for name, known in found_in.items() for at in known.items()), setting)
        return chosen, setting

    def _attempt(self, goals: list[_Goal], setting: Setting) -> None:
        if len(self.seen) >= limits.RENDERINGS:
            raise PastLimit(f"its branches need more than the limit of {limits.RENDERINGS} renderings")
        switches = Switches(setting, self.usual, self.constants)
        _force(satisfy(self.always, setting) or [], switches.positions)
        wishes, problems = self.read(switches)
        new = {(p.path, p.line, str(p)): p for p in problems if (p.path, p.line, str(p)) not in self.problems}
        if new and len(goals) > 1:
            # The arms may only clash with each other, in a way that no real values allow.
            self.seen.append({})
            for half in (goals[: len(goals) // 2], goals[len(goals) // 2 :]):
                if (plan := self._plan([goal for goal in half if goal.key in self.pending]))[0]:
                    self._attempt(*plan)
            return
        self.seen.append(switches.positions)
        self.problems.update(new)
        for arm in switches.passed:
            if arm.taken and arm.key:
                self._settle(arm.key)
        for goal in goals:
            goal.tries += 1
            if goal.tries > 1 or not goal.is_arm:
                self._settle(goal.key)
        for arm in (*switches.passed, *(Passed(None, wish) for wish in wishes)):
            key = arm.key or arm.condition
            if key not in self.settled and key not in self.pending:
                self.pending[key] = _Goal(key, arm.condition, setting, arm.key is not None)

    def _settle(self, key: Hashable) -> None:
        self.settled.add(key)
        self.pending.pop(key, None)


def _force(switches: Iterable[Switch], setting: Setting) -> None:
    for switch in switches:
        if not conflicts(switch, setting):
            setting.setdefault(switch.subject, {})[switch.equals] = switch.holds
