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
    structural: bool = True


class Switches:
    """`forced` positions win over the values in force. `usual` and `constants` are shared by all renderings."""

    def __init__(
        self, forced: Setting, usual: dict[tuple[str, str | None], bool], constants: dict[tuple[str, str], Any]
    ) -> None:
        self.forced = forced
        self.usual = usual
        self.constants = constants
        self.positions: Setting = {}
        self.passed: list[Passed] = []
        self.bent: list[Switch] = []

    def read(self, value: Any, symbol: Symbol, guard: Condition, spot: Spot) -> Value:
        """A value as it would be if users had set the forced switches."""
        if not isinstance(symbol, str) or symbol not in self.forced or symbol.startswith(".Release.Name"):
            return value, symbol
        for equals, holds in self.forced[symbol].items():
            if equals is not None and holds and to_string(value) != equals:
                constant = self.constants[symbol, equals]
                self.bent.append(Switch(symbol, equals))
                return (constant.under((Switch(symbol, equals),)) if isinstance(constant, Text) else constant), symbol
        holds = self.forced[symbol].get(None, truthy(value))
        if holds == truthy(value):
            return value, symbol
        if isinstance(value, bool):
            self.usual.setdefault((symbol, None), value)
            self.bent.append(Switch(symbol, None, holds))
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
        (value, symbol), (constant, other) = (left, right) if right[1] is None else (right, left)
        if symbol is None or other is not None or not isinstance(constant, str | int | float):
            return None
        if (isinstance(constant, bool) and (constant or isinstance(value, bool))) or (
            constant == "" and isinstance(value, str)
        ):
            found = self.test(value, symbol)
            return found if constant else Logic(opposite(found.condition), not found.holds)
        if isinstance(symbol, Logic) or not constant or (isinstance(value, str) and _in_list(symbol) and truthy(value)):
            return None
        self.constants.setdefault((symbol, to_string(constant)), constant)
        return self._decide(Switch(symbol, to_string(constant)), value == constant)

    def _decide(self, switch: Switch, usual: bool) -> Logic:
        self.usual.setdefault(switch[:2], usual)
        holds = usual != conflicts(switch._replace(holds=usual), self.forced)
        if holds != usual:
            self.bent.append(switch._replace(holds=holds))
        self.positions.setdefault(switch.subject, {})[switch.equals] = holds
        return Logic((switch,), holds)


def _in_list(symbol: str) -> bool:
    return " " not in symbol and any(part.isdigit() for part in symbol.split("."))
