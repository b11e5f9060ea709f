"""A dataclass whose methods are compiled late behaves like any other."""

from dataclasses import FrozenInstanceError, dataclass, field, replace

import pytest

from bot.cli.startup import deferred_dataclass_methods


@pytest.mark.parametrize("slots", [False, True])
def test_each_method_gives_the_same_on_its_first_call_and_on_later_ones(slots):
    with deferred_dataclass_methods():

        @dataclass(frozen=True, order=True, slots=slots)
        class Grant:
            verb: str
            names: tuple = field(default_factory=tuple)
            line: int = field(default=1, compare=False, kw_only=True)

    class Inherits(Grant):
        pass

    for _ in range(2):
        assert Inherits("get").names == ()
        assert Grant("get") == Grant(verb="get", line=2) != replace(Grant("get"), names=("a",))
        assert Grant("get") < Grant("list")
        assert len({Grant("get"), Grant("get", line=2), Grant("list")}) == 2
        assert repr(Grant("get")).endswith("Grant(verb='get', names=(), line=1)")
        with pytest.raises(FrozenInstanceError):
            Grant("get").verb = "list"
        with pytest.raises(TypeError, match=r"Grant.__init__\(\) missing 1 required"):
            Grant()


def test_a_class_that_is_defined_afterwards_is_compiled_at_once():
    with deferred_dataclass_methods():
        pass

    @dataclass
    class Grant:
        verb: str

    assert Grant.__init__.__code__.co_varnames == ("self", "verb")
