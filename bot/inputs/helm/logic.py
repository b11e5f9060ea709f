"""Template functions that test or pick a value. Each keeps track of the switches that decide it."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bot.base.conditions import ALWAYS, Condition, both, either, opposite
from bot.inputs.helm.data import Logic, Unknown, Value, part_of, symbol_of_call, truthy, under, weigh

if TYPE_CHECKING:
    from bot.inputs.helm.render import Renderer

_PRESETS = 10
_SETTING = re.compile(r"\.Values(?:\.[A-Za-z][\w-]*)+")


def junction(conjunction: bool) -> Callable[..., Value]:
    """Return Go's `and`, or else `or`. Each gives the argument that decides it, or the last."""

    def function(r: "Renderer", *arguments: Value) -> Value:
        tests = [r.switches.test(*argument) for argument in arguments]
        last = next((n for n, test in enumerate(tests) if test.holds != conjunction), -1)
        if all(symbol is None for _, symbol in arguments):
            return arguments[last]
        conditions = [test.condition for test in tests]
        return arguments[last][0], Logic(both(*conditions) if conjunction else either(conditions), tests[last].holds)

    return function


def negate(r: "Renderer", argument: Value) -> Value:
    test = r.switches.test(*argument)
    return not test.holds, None if argument[1] is None else Logic(opposite(test.condition), not test.holds)


class Length(int):
    """Compared with 0, a length is the same switch as its list."""

    of: Value


def length(r: "Renderer", argument: Value) -> Value:
    value, symbol = argument
    size = Length(truthy(value) if value is None or isinstance(value, Unknown) else len(value))
    size.of = argument
    return size, None if symbol is None else symbol_of_call("len", [argument])


def equal(r: "Renderer", first: Value, *others: Value) -> Value:
    """Go's `eq`: whether the first argument equals any of the others."""
    if isinstance(first[0], Length) and others == ((0, None),):
        return negate(r, first[0].of)
    tests = []
    for other in others:
        test = r.switches.equal(first, other)
        if test is None:
            weigh([first[0], other[0]], r.budget)
            variable = first[1] is not None or other[1] is not None
            test = r.switches.test(first[0] == other[0], symbol_of_call("eq", [first, other]) if variable else None)
        tests.append(test)
    holds = any(test.holds for test in tests)
    constant = all(symbol is None for _, symbol in (first, *others))
    return holds, None if constant else Logic(either(test.condition for test in tests), holds)


def ternary(r: "Renderer", yes: Value, no: Value, test: Value) -> Value:
    """Return the value that the test picks, under the condition of that arm."""
    holds, condition = r.choose(r.switches.test(*test))
    value, symbol = yes if holds else no
    if isinstance(yes[0], bool) and isinstance(no[0], bool) and test[1] is not None:
        first, second = r.switches.test(*yes), r.switches.test(*no)
        when = condition if holds else opposite(condition)
        formula = either([both(when, first.condition), both(opposite(when), second.condition)])
        return value, Logic(formula, (first if holds else second).holds)
    return under(value, condition, r.budget), symbol or (test[1] and symbol_of_call("ternary", [yes, no, test]))


def coalesce(r: "Renderer", *arguments: Value) -> Value:
    """Return the first argument that is not empty, or the last."""
    chosen = next((argument for argument in arguments if truthy(argument[0])), arguments[-1])
    if isinstance(chosen[0], bool) or chosen[0] is None:
        return junction(False)(r, *arguments)
    # The name of the value that users would set stands for the result, so that it is one switch everywhere.
    variable = next((symbol for _, symbol in arguments if isinstance(symbol, str)), None)
    if chosen[1] is None and variable and truthy(chosen[0]):
        return chosen[0], symbol_of_call("default", [chosen, (None, variable)])
    return chosen[0], chosen[1] or variable


def default(r: "Renderer", fallback: Value, given: Value = (None, None)) -> Value:
    """A list that stands in for another is an arm of its own. A word that does is nearly always a name."""
    matters = isinstance(fallback[0], list) or fallback[0] in ("cluster-admin", "*")
    if matters and fallback[0] and given[0] and isinstance(given[1], str):
        return ternary(r, given, fallback, given)
    return coalesce(r, given, fallback)


def index(r: "Renderer", argument: Value, *keys: Value) -> Value:
    for key, symbol in keys:
        if isinstance(key, Unknown):
            return part_of(key, ""), symbol
        chosen = _choose_preset(r, argument[0], (key, symbol))
        value, symbol = r.field(argument, int(key) if isinstance(key, float) else key)
        argument = under(value, chosen, r.budget), symbol
    return argument


def _choose_preset(r: "Renderer", presets: Any, key: Value) -> Condition:
    """Where a value picks one of a few lists or dicts by name, each is an arm. Returns the condition of that taken."""
    if not (isinstance(presets, dict) and len(presets) <= _PRESETS and _SETTING.fullmatch(str(key[1]))):
        return ALWAYS
    taken = []
    for name, preset in presets.items():
        if preset and isinstance(preset, dict | list) and (test := r.switches.equal(key, (name, None))):
            holds, condition = r.choose(test)
            if holds:
                taken.append(condition)
    return both(*taken)


def dig(r: "Renderer", *arguments: Value) -> Value:
    *keys, fallback, whole = arguments
    value, symbol = index(r, whole, *keys)
    return (fallback[0], symbol or fallback[1]) if value is None else (value, symbol)


def get(r: "Renderer", whole: Value, key: Value) -> Value:
    value, symbol = index(r, whole, key)
    return "" if value is None else value, symbol
