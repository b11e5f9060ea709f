"""Values that are built for server-side apply, as in `rbacv1ac.PolicyRule().WithVerbs("get").WithResources("pods")`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from bot.evidence.effects import RECEIVER
from bot.evidence.go import nodes as go
from bot.evidence.go.packages import Named
from bot.evidence.go.statics import LibraryMember, argument
from bot.evidence.go.summaries import FunctionSummary

RBAC_BUILDERS = "k8s.io/client-go/applyconfigurations/rbac/"


class Chain(NamedTuple):
    """Calls of a builder, one on the result of the other. One that goes on from a variable may lack any field."""

    kind: str
    fields: dict[str, list[go.Expr]]
    span: go.Span
    is_whole: bool


def rbac_chains(summary: FunctionSummary) -> Iterator[Chain]:
    """Yield each chain in a function that builds a part of a role or a binding."""
    steps: dict[go.Expr | None, LibraryMember] = {}
    constructors: set[go.Expr | None] = set()
    for call, target in summary.library_calls:
        if not target.owner.package.startswith(RBAC_BUILDERS):
            continue
        if not target.is_method:
            constructors.add(call)
        elif target.name.startswith("With"):
            steps[call] = target
    continued = {argument(call, RECEIVER) for call in steps if isinstance(call, go.Call)}
    for last, target in steps.items():
        if last in continued or not isinstance(last, go.Call) or not isinstance(target.owner, Named):
            continue
        fields: dict[str, list[go.Expr]] = defaultdict(list)
        step: go.Expr | None = last
        while step in steps and isinstance(step, go.Call):
            fields[steps[step].name.removeprefix("With")] += step.arguments
            step = argument(step, RECEIVER)
        yield Chain(target.owner.name.removesuffix("ApplyConfiguration"), fields, last.span, step in constructors)
