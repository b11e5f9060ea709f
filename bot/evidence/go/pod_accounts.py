"""Whether a program may give its pods an account whose name it learns at start-up, and so perhaps its own.

Many operators are told their account's name only to review their own access. The name of each pod's account is
followed back. It is not that one if it is made from constants, the names of objects and the fields of custom resources.
"""

import re
from collections.abc import Iterator

from bot.evidence.effects import RECEIVER
from bot.evidence.go import nodes as go
from bot.evidence.go.flow import Flow, Origin
from bot.evidence.go.generated import VERSION
from bot.evidence.go.packages import Named
from bot.evidence.go.statics import AbstractMethod, Field, LibraryMember, argument

ACCOUNT_FIELDS = ("ServiceAccountName", "DeprecatedServiceAccount")

_RESHAPES = re.compile(
    r"strings|bytes|strconv|regexp|unicode|fmt|encoding/(?:hex|base32)|k8s\.io/utils/(?:ptr|pointer)"
)
_METADATA = ("Name", "Namespace", "UID", "GetName", "GetNamespace", "GetUID")
_API_PACKAGE = re.compile(rf"/{VERSION}$")


def may_give_own_account(flow: Flow) -> bool:
    """Return whether the name of any pod's account may come from somewhere else than those three."""
    todo = list(_account_names(flow))
    seen = set(todo)
    for name in todo:
        for end in flow.origins(name):
            parts = _parts(end, flow)
            if parts is None:
                return True
            unseen = {end.at(part) for part in parts} - seen
            seen |= unseen
            todo += unseen
    return False


def _account_names(flow: Flow) -> Iterator[Origin]:
    for func, summary, _ in flow.graph.bodies():
        for _, name, value, _ in summary.library_writes:
            if name in ACCOUNT_FIELDS:
                yield Origin(value, func.source)
    for func, summary, _ in flow.graph.bodies_calling(_sets_account):
        for call, target in summary.library_calls:
            if _sets_account(target.name):
                yield Origin(call, func.source).at(argument(call, 0))


def _sets_account(method: str) -> bool:
    return method.removeprefix("With") in ACCOUNT_FIELDS  # of an apply configuration


def _parts(end: Origin, flow: Flow) -> tuple[go.Expr | None, ...] | None:
    """Return the values that an origin is made from, or None if it may be anything."""
    expr = end.expr
    if isinstance(expr, go.Sum):
        return expr.parts
    if isinstance(expr, go.Call):
        return _parts_of_call(expr, end, flow)
    if isinstance(expr, go.Select):
        return () if _is_of_an_object(expr, end, flow) else None
    if isinstance(expr, go.Local):  # a zero value, unless it is a parameter whose callers were not seen
        return () if end.source.file.variables[expr.index].function is None else None
    is_arithmetic = type(expr) in (go.Expr, go.Arithmetic) and not end.is_lost
    return () if is_arithmetic or isinstance(expr, go.Text | go.Number | go.Character) else None


def _parts_of_call(call: go.Call, end: Origin, flow: Flow) -> tuple[go.Expr | None, ...] | None:
    target = flow.statics.target(call, end.source)
    if isinstance(target, Named):  # a built-in function, such as `len`
        return call.arguments
    if isinstance(target, LibraryMember | AbstractMethod) and target.name in _METADATA and not call.arguments:
        return ()
    if isinstance(target, LibraryMember) and _RESHAPES.fullmatch(getattr(target.owner, "package", "")):
        return (*call.arguments, argument(call, RECEIVER)) if target.is_method else call.arguments
    return None


def _is_of_an_object(expr: go.Select, end: Origin, flow: Flow) -> bool:
    """Return whether a field is an object's name, lies in a custom resource, or is copied from a pod's template."""
    statics = flow.statics
    owner = statics.type_of(expr.operand, end.source)
    member = statics.member(owner, expr.name)
    if isinstance(member, Field):
        return expr.name in member.struct.tagged and bool(_API_PACKAGE.search(member.source.package.path))
    if statics.workspace.symbol(expr, end.source):
        return False
    if expr.name in ACCOUNT_FIELDS and isinstance(expr.operand, go.Select):  # a running pod may be the program's own
        return getattr(statics.type_of(expr.operand.operand, end.source), "name", "") != "Pod"
    return expr.name in _METADATA and bool(_API_PACKAGE.search(getattr(owner, "package", "")))
