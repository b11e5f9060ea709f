"""Formulas over switches, against their truth tables."""

from itertools import product
from random import Random

import pytest

from bot.base.conditions import Switch, both, either, holds, implies, opposite, possible

SETTINGS = [
    {name: {None: on} for name, on in zip("abc", positions, strict=True)} | {"m": {x: x == mode for x in "xy"}}
    for positions in product((True, False), repeat=3)
    for mode in "xyz"
]


def formula(random, depth=3):
    """A condition, and the settings in which it should hold."""
    if not depth or random.random() < 0.2:
        switch = random.choice([*map(Switch, "abc"), Switch("m", "x"), Switch("m", "y")])
        return (switch,), {n for n, setting in enumerate(SETTINGS) if setting[switch.subject][switch.equals]}
    (one, ones), (other, others) = formula(random, depth - 1), formula(random, depth - 1)
    rest = set(range(len(SETTINGS))) - ones
    return random.choice(
        [(both(one, other), ones & others), (either([one, other]), ones | others), (opposite(one), rest)]
    )


@pytest.mark.parametrize("seed", range(200))
def test_formulas_agree_with_their_truth_tables(seed):
    random = Random(seed)
    (one, ones), (other, others) = formula(random), formula(random)
    assert {n for n, setting in enumerate(SETTINGS) if holds(one, setting)} == ones
    assert possible(one, other) == bool(ones & others)
    assert implies(one, other) == (ones <= others)
