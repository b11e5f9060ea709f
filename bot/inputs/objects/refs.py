"""The kinds, names and namespaces that one object can have."""

from itertools import product
from typing import NamedTuple

from bot.base.conditions import ALWAYS, Condition, both, either, opposite, possible, without
from bot.inputs.yaml.merged import Scalar, Slot
from bot.model.rbac import Place, Ref

_CLUSTER_SCOPED = frozenset({"ClusterRole", "ClusterRoleBinding", "User", "Group"})


class Variant(NamedTuple):
    ref: Ref
    place: Place  # of the name
    condition: Condition
    active: bool


class Choice(NamedTuple):
    value: str | None
    scalar: Scalar
    condition: Condition


def choices(slot: Slot, owner: Slot, absent: str | None = None) -> list[Choice]:
    """The values of a field, which exclude each other. Where the field is left out or empty, it is `absent`."""
    best: dict[Condition, Scalar] = {}
    for scalar in sorted(slot.scalars.values(), key=lambda scalar: (not scalar.active, scalar.overridden)):
        if not (scalar.overridden and best and any(possible(scalar.condition, other) for other in best)):
            best.setdefault(scalar.condition, scalar)
    found = []
    for condition, scalar in best.items():
        narrower = [without(other, condition) for other in best if set(other) > set(condition)]
        found.append(Choice(scalar.value or absent, scalar, both(condition, *map(opposite, narrower))))
    rest = opposite(either(without(condition, owner.condition) for condition in best)) if best else ALWAYS
    left_out = owner.active and not any(scalar.active for scalar in best.values())
    if left_out or (slot.condition != owner.condition and possible(owner.condition, rest)):
        found.append(Choice(absent, Scalar(slot.spot, active=left_out), rest))
    return found


def variants(owner: Slot, kinds: list[Choice], names: list[Choice], namespaces: list[Choice]) -> list[Variant]:
    """A name that users supply counts only where the chart has none of its own."""
    found: dict[Ref, list[tuple[Choice, ...]]] = {}
    for kind, name, namespace in product(kinds, names, namespaces):
        if kind.value and name.value:
            parts = (kind, name) if kind.value in _CLUSTER_SCOPED else (kind, name, namespace)
            if all(part.scalar.active for part in parts) or possible(*(part.condition for part in parts)):
                ref = Ref(kind.value, name.value, None if kind.value in _CLUSTER_SCOPED else namespace.value)
                found.setdefault(ref, []).append(parts)
    active = {ref for ref, ways in found.items() if any(all(part.scalar.active for part in way) for way in ways)}
    known = {ref for ref, ways in found.items() if not any(part.scalar.gap for part in ways[0])} | active
    kept = [ref for ref in found if ref in known or not any(other.kind == ref.kind for other in known)]
    result = []
    for ref in kept:
        # The switches that only choose its name are no condition of an object that has one name.
        sole = sum(other.kind == ref.kind for other in kept) == 1
        ways = [both(*(part.condition for part in (way[:1] if sole else way))) for way in found[ref]]
        condition = owner.condition if len(kept) == 1 else both(owner.condition, either(ways))
        result.append(Variant(ref, found[ref][0][1].scalar.spot.place, condition, owner.active and ref in active))
    return result


def fixed(value: str | None, owner: Slot) -> list[Choice]:
    return [Choice(value, Scalar(owner.spot, active=True), ALWAYS)]
