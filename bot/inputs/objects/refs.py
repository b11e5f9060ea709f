"""The kinds, names and namespaces that one object can have."""

from itertools import product
from typing import NamedTuple

from bot.base.conditions import ALWAYS, Condition, both, either, opposite, possible, without
from bot.inputs.yaml.merged import Scalar, Slot
from bot.model.hooks import NO_HOOK, Timings
from bot.model.rbac import Place, Ref

_CLUSTER_SCOPED = frozenset({"ClusterRole", "ClusterRoleBinding", "User", "Group"})


class Variant(NamedTuple):
    ref: Ref
    place: Place  # of the name
    condition: Condition
    active: bool
    timings: Timings = NO_HOOK  # of a whole document


class Choice(NamedTuple):
    value: str | None
    scalar: Scalar
    condition: Condition


_Way = tuple[Choice, ...]  # a kind, a name and, unless the kind is cluster-scoped, a namespace


def choices(slot: Slot, owner: Slot, absent: str | None = None) -> list[Choice]:
    """Return the values of a field, which exclude each other. Where it is left out or empty, it is `absent`."""
    scalars = _one_for_each_condition(slot)
    found = []
    for condition, scalar in scalars.items():
        narrower = [without(other, condition) for other in scalars if set(other) > set(condition)]
        found.append(Choice(scalar.value or absent, scalar, both(condition, *map(opposite, narrower))))
    rest = opposite(either(without(condition, owner.condition) for condition in scalars)) if scalars else ALWAYS
    left_out = owner.active and not any(scalar.active for scalar in scalars.values())
    if left_out or not scalars or (slot.condition != owner.condition and possible(owner.condition, rest)):
        found.append(Choice(absent, Scalar(slot.spot, active=left_out), rest))
    return found


def fixed(value: str | None, owner: Slot) -> list[Choice]:
    """Return the one choice of a field that the owner does not write itself."""
    return [Choice(value, Scalar(owner.spot, active=True), ALWAYS)]


def variants(owner: Slot, kinds: list[Choice], names: list[Choice], namespaces: list[Choice]) -> list[Variant]:
    """Return each kind, name and namespace that can be rendered together, with its condition."""
    ways = _ways(kinds, names, namespaces)
    kept = _without_supplied_names(ways)
    found = []
    for ref in kept:
        condition = owner.condition
        if len(kept) > 1:
            # The switches that only choose its name are no condition of an object that has one name.
            has_one_name = sum(other.kind == ref.kind for other in kept) == 1
            conditions = [way[0].condition if has_one_name else _condition(way) for way in ways[ref]]
            condition = both(condition, either(conditions))
        name = ways[ref][0][1]
        active = owner.active and any(map(_is_active, ways[ref]))
        found.append(Variant(ref, name.scalar.spot.place, condition, active))
    return found


def _one_for_each_condition(slot: Slot) -> dict[Condition, Scalar]:
    """Return the field's values, preferring those in force to those that a forced naming helper gave."""
    best: dict[Condition, Scalar] = {}
    for scalar in sorted(slot.scalars.values(), key=lambda scalar: (not scalar.active, scalar.overridden)):
        if not (scalar.overridden and any(possible(scalar.condition, other) for other in best)):
            best.setdefault(scalar.condition, scalar)
    return best


def _ways(kinds: list[Choice], names: list[Choice], namespaces: list[Choice]) -> dict[Ref, list[_Way]]:
    ways: dict[Ref, list[_Way]] = {}
    for kind, name, namespace in product(kinds, names, namespaces):
        if not kind.value or not name.value:
            continue
        way: _Way = (kind, name, namespace)
        ref = Ref(kind.value, name.value, namespace.value)
        if kind.value in _CLUSTER_SCOPED:
            way, ref = (kind, name), Ref(kind.value, name.value)
        if _is_active(way) or possible(*(part.condition for part in way)):
            ways.setdefault(ref, []).append(way)
    return ways


def _without_supplied_names(ways: dict[Ref, list[_Way]]) -> list[Ref]:
    """Return the refs that count: a name that users supply does only where the chart has none of its own."""
    own = set()
    for ref, its_ways in ways.items():
        is_supplied = any(part.scalar.gap for part in its_ways[0])
        if not is_supplied or any(map(_is_active, its_ways)):
            own.add(ref)
    kinds_with_a_name = {ref.kind for ref in own}
    return [ref for ref in ways if ref in own or ref.kind not in kinds_with_a_name]


def _is_active(way: _Way) -> bool:
    return all(part.scalar.active for part in way)


def _condition(way: _Way) -> Condition:
    return both(*(part.condition for part in way))
