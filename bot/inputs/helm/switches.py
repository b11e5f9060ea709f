"""The position of each switch in one rendering, and the arms that the rendering came past."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from bot.base.conditions import ALWAYS, NEVER, Condition, Setting, Switch, conflicts, opposite
from bot.inputs.helm.data import Logic, Symbol, Value, truthy, unknown
from bot.inputs.helm.printing import to_string
from bot.inputs.yaml.traced import Spot, Text


class Passed(NamedTuple):
    """An arm, or with no `key`, a combination of switches, that some rendering should see."""

    key: Hashable | None
    condition: Condition
    taken: bool = False
    structural: bool = True  # it prints more than a word
    text: str = ""  # the source of an arm


class Switches:
    """`forced` positions win over the values in force. `usual` and `constants` are shared by all renderings."""

    def __init__(
        self, forced: Setting, usual: dict[tuple[str, str | None], bool], constants: dict[tuple[str, str], Any]
    ) -> None:
        self.forced = forced
        self.usual = usual  # the position of each switch under the values in force
        self.constants = constants  # what each symbol is compared with, by its text
        self.positions: Setting = {}  # of the switches that this rendering tested
        self.passed: list[Passed] = []
        self.overridden: list[Switch] = []  # read so far in another position than the values in force give

    def read(self, value: Any, symbol: Symbol, guard: Condition, spot: Spot) -> Value:
        """A value as it would be if users had set the forced switches."""
        if not isinstance(symbol, str) or symbol not in self.forced or symbol.startswith(".Release.Name"):
            return value, symbol
        for equals, holds in self.forced[symbol].items():
            if equals is not None and holds and to_string(value) != equals:
                constant = self.constants[symbol, equals]
                self.overridden.append(Switch(symbol, equals))
                return (constant.under((Switch(symbol, equals),)) if isinstance(constant, Text) else constant), symbol
        holds = self.forced[symbol].get(None, truthy(value))
        if holds == truthy(value):
            return value, symbol
        if isinstance(value, bool):
            self.usual.setdefault((symbol, None), value)
            self.overridden.append(Switch(symbol, None, holds))
            return holds, symbol
        if holds and Switch(symbol) in guard and not hasattr(value, "gap"):
            return unknown(symbol, spot, blank=False), symbol
        return value, symbol

    def test(self, value: Any, symbol: Symbol) -> Logic:
        """Whether the value counts as true, and when."""
        if isinstance(symbol, Logic):
            return symbol
        # What a list entry holds is data: nobody switches off one rule's `resourceNames` and keeps the rule.
        if not symbol or (truthy(value) and not isinstance(value, bool) and _in_list(symbol)):
            return Logic(ALWAYS, True) if truthy(value) else Logic(NEVER, False)
        return self._decide(Switch(symbol), truthy(value))

    def equal(self, left: Value, right: Value) -> Logic | None:
        """A comparison of something variable with a constant. None for any other comparison."""
        variable, fixed = (left, right) if right[1] is None else (right, left)
        value, symbol = variable
        constant, constant_symbol = fixed
        if symbol is None or constant_symbol is not None or not isinstance(constant, str | int | float):
            return None
        if _is_truth_test(value, constant):
            found = self.test(value, symbol)
            return found if constant else Logic(opposite(found.condition), not found.holds)
        if isinstance(symbol, Logic) or not constant:
            return None
        if isinstance(value, str) and _in_list(symbol) and truthy(value):
            return None  # As in `test`, what a list entry holds is data.
        self.constants.setdefault((symbol, to_string(constant)), constant)
        return self._decide(Switch(symbol, to_string(constant)), value == constant)

    def _decide(self, switch: Switch, usual: bool) -> Logic:
        """Return the position of a switch in this rendering: the usual one, unless a forced switch contradicts it."""
        self.usual.setdefault(switch[:2], usual)
        holds = usual != conflicts(switch._replace(holds=usual), self.forced)
        if holds != usual:
            self.overridden.append(switch._replace(holds=holds))
        self.positions.setdefault(switch.subject, {})[switch.equals] = holds
        return Logic((switch,), holds)


def _is_truth_test(value: Any, constant: Any) -> bool:
    """Whether comparing with this constant only asks if the value is set, as `eq .x true` and `eq .x ""` do."""
    if isinstance(constant, bool):
        return constant or isinstance(value, bool)
    return constant == "" and isinstance(value, str)


def _in_list(symbol: str) -> bool:
    """Whether the symbol names something inside a list, as `.Values.rules.0.verbs` does."""
    return " " not in symbol and any(part.isdigit() for part in symbol.split("."))
