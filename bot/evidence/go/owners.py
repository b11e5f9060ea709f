"""Owner references that the code writes by hand: which objects get them, and whose they are."""

from collections.abc import Iterator
from itertools import product

from bot.evidence.go import nodes as go
from bot.evidence.go.constants import group_in
from bot.evidence.go.ledger import Spot
from bot.evidence.go.objects import UNKNOWN, Objects
from bot.evidence.go.resources import Resource

_TO_METADATA = ("UID", "GetUID", "ObjectMeta", "GetObjectMeta")


def given_owners(body: go.Body) -> Iterator[tuple[go.Expr, go.Span]]:
    """Yield each object whose owners a function sets, with the place."""
    for call in body.calls:
        if isinstance(call.callee, go.Select) and call.callee.name in ("SetOwnerReferences", "WithOwnerReferences"):
            yield _object_of(call.callee.operand), call.span
    for target, _, span in body.assignments:
        if isinstance(target, go.Select) and target.name == "OwnerReferences":
            yield _object_of(target.operand), span
    for literal in body.literals:
        if isinstance(inner := literal.field("ObjectMeta"), go.Literal) and inner.field("OwnerReferences"):
            yield literal, literal.span


def owners_at(spot: Spot, objects: Objects) -> list[Resource]:
    """Return the kinds that the `OwnerReference` literal here may point at: by its words, or by whose UID it has."""
    literal = next((it for it in spot.func.function.body.literals if it.span == spot.span), None)
    if literal is None:
        return [UNKNOWN]
    versions, kinds = (objects.constants.texts(spot.value(literal.field(name))) for name in ("APIVersion", "Kind"))
    if None not in versions and all(kinds):
        pairs = product(map(group_in, versions), kinds)
        return [objects.resources.of_kind(group, str(kind)) for group, kind in pairs]
    uid = literal.field("UID")
    return objects.of_served(spot.value(_object_of(uid))) if uid and _object_of(uid) is not uid else [UNKNOWN]


def _object_of(expr: go.Expr) -> go.Expr:
    """Return `job` for `job.ObjectMeta` and for `job.GetObjectMeta().GetUID()`."""
    while True:
        selected = expr.callee if isinstance(expr, go.Call) else expr
        if not isinstance(selected, go.Select) or selected.name not in _TO_METADATA:
            return expr
        expr = selected.operand
