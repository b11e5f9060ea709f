"""Every branch of a template, in a few renderings.

A *switch* is something that users or the cluster decide and that a template tests, such as `.Values.metrics`. An *arm*
is one side of a branch on it. Trying every setting would take 2^n renderings, so the search aims at arms instead. The
first rendering uses the values in force, and reports the arms that it came past. Each arm that was not taken becomes a
goal. Every later rendering forces the switches of as many goals as can hold together, and may find arms nested in them.
So the number of renderings follows the depth of the nesting, and not the number of switches.

    {{ if .Values.a }} A: 1 {{ if .Values.b }} B: 1 {{ end }}{{ end }}
    {{ if .Values.c }} C: 1 {{ end }}

With all three false, the first rendering finds the arms A and C. The second forces `a` and `c` together, and finds B.
The third forces `a` and `b`.

A goal can also be a combination of switches, asked for because two arms affect each other: one assigns a variable that
the other prints, say. If a rendering for several goals cannot be read, they are halved and tried again, so that only an
arm that fails by itself is reported.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import filterfalse
from typing import Any

from bot.base import limits
from bot.base.conditions import Condition, Setting, Switch, Term, conflicts, holds, satisfy, size
from bot.base.limits import Budget, PastLimit, Unreadable
from bot.inputs.helm.switches import Passed, Switches

Read = Callable[[Switches], tuple[Iterable[Condition], list[Unreadable]]]
"""Renders and reads once. Returns further combinations worth seeing, and what could not be read."""


@dataclass
class _Goal:
    key: Hashable
    condition: Condition
    found_in: Setting  # the switches that were forced when it was first met
    is_arm: bool  # or else a combination of switches
    tries: int = 0


def explore(
    read: Read, budget: Budget, always: Condition, in_force: dict[tuple[str, str | None], bool]
) -> list[Unreadable]:
    """Call `read` until every arm has been seen, and return what could not be read.

    `always` is the condition of the whole template. `in_force` gets the usual position of each switch.
    """
    search = _Search(read, budget, always)
    problems = search.run()
    in_force.update(search.usual)
    return problems


class _Search:
    def __init__(self, read: Read, budget: Budget, always: Condition) -> None:
        self.read, self.budget, self.always = read, budget, always
        self.usual: dict[tuple[str, str | None], bool] = {}
        self.constants: dict[tuple[str, str], Any] = {}
        self.pending: dict[Hashable, _Goal] = {}
        self.settled: set[Hashable] = set()  # goals that were reached or given up
        self.seen: list[Setting] = []  # the positions of the switches in each rendering so far
        self.problems: dict[tuple[str | None, int, str], Unreadable] = {}

    def run(self) -> list[Unreadable]:
        self._attempt([], {})
        while self.pending:
            goals, setting = self._plan(list(self.pending.values()))
            if goals:
                self._attempt(goals, setting)
        return list(self.problems.values())

    def _plan(self, goals: list[_Goal]) -> tuple[list[_Goal], Setting]:
        """Return as many of the goals as can hold together, and the switches to force for them."""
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
        origins = {id(goal.found_in): goal.found_in for goal in chosen if goal.tries}
        for found_in in origins.values():
            _force(_switches_of(found_in), setting)
        return chosen, setting

    def _attempt(self, goals: list[_Goal], setting: Setting) -> None:
        """Render once for these goals, and bring the pending ones up to date."""
        if len(self.seen) >= limits.RENDERINGS:
            raise PastLimit(f"its branches need more than the limit of {limits.RENDERINGS} renderings")
        switches = Switches(setting, self.usual, self.constants)
        _force(satisfy(self.always, setting) or [], switches.positions)
        combinations, problems = self.read(switches)
        new_problems = {}
        for problem in problems:
            key = problem.path, problem.line, str(problem)
            if key not in self.problems:
                new_problems[key] = problem
        if new_problems and len(goals) > 1:
            self.seen.append({})  # It counts toward the limit, but shows no combination.
            self._attempt_in_halves(goals)
            return
        self.seen.append(switches.positions)
        self.problems.update(new_problems)
        self._settle_reached(goals, switches.passed)
        self._add_goals(switches.passed, setting)
        self._add_goals((Passed(None, condition) for condition in combinations), setting)

    def _attempt_in_halves(self, goals: list[_Goal]) -> None:
        """The arms may only clash with each other, in a way that no real values allow."""
        middle = len(goals) // 2
        for half in (goals[:middle], goals[middle:]):
            chosen, setting = self._plan([goal for goal in half if goal.key in self.pending])
            if chosen:
                self._attempt(chosen, setting)

    def _settle_reached(self, goals: list[_Goal], passed: list[Passed]) -> None:
        """Settle each arm that was taken, and each goal that has had its tries: two for an arm, or else one."""
        for arm in passed:
            if arm.taken and arm.key:
                self._settle(arm.key)
        for goal in goals:
            goal.tries += 1
            if goal.tries > 1 or not goal.is_arm:
                self._settle(goal.key)

    def _add_goals(self, passed: Iterable[Passed], found_in: Setting) -> None:
        for arm in passed:
            condition = arm.condition if arm.key else tuple(filterfalse(_cannot_fail, arm.condition))
            key = arm.key or condition
            if key not in self.settled and key not in self.pending:
                self.pending[key] = _Goal(key, condition, found_in, is_arm=arm.key is not None)

    def _settle(self, key: Hashable) -> None:
        self.settled.add(key)
        self.pending.pop(key, None)


def _cannot_fail(term: Term) -> bool:
    """A list that was appended to is never empty. Its switch names its items, so each rendering makes a new one."""
    return isinstance(term, Switch) and term.holds and term.equals is None and term.subject.startswith("append ")


def _switches_of(setting: Setting) -> Iterator[Switch]:
    for subject, positions in setting.items():
        for equals, position in positions.items():
            yield Switch(subject, equals, position)


def _force(switches: Iterable[Switch], setting: Setting) -> None:
    """Add to the setting each switch that does not contradict it."""
    for switch in switches:
        if not conflicts(switch, setting):
            setting.setdefault(switch.subject, {})[switch.equals] = switch.holds
