"""From the library calls that a program can make, to the requests that it needs."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from bot.base.prose import code
from bot.evidence.rust import targets
from bot.evidence.rust.constants import Record, Value, field_name, values_of, whole_text
from bot.evidence.rust.library import Row, Wanted
from bot.evidence.rust.modules import Routine, site_of
from bot.evidence.rust.reach import Reach
from bot.evidence.rust.targets import Target
from bot.evidence.rust.trace import Call, Trace
from bot.model.needs import Doubt, Need, RoleUse, Site

_ARGUMENT = re.compile(r"\{(\d)(?:\.(\w+))?\}")
_OPEN_URLS = ("/version", "/healthz", "/livez", "/readyz", "/openapi", "/.well-known", "/openid")


class Needs:
    def __init__(self, reach: Reach) -> None:
        self._world = world = reach.world
        self._reach = reach
        self._calls = [call for trace in reach.traces.values() for call in trace.calls]
        methods = {name for trace in reach.traces.values() for name in trace.methods}
        self._made = {f"{call.signature.owner}::{call.signature.name}" for call in self._calls}
        tables = world.libraries.tables.values()
        self._spared = {verb for t in tables for name, verb in t.get("optional_with", {}).items() if name in methods}

    def all(self) -> list[Need | Doubt | RoleUse]:
        found = [fact for routine, trace in self._reach.traces.items() for fact in self._of(routine, trace)]
        touched = {(fact.group, str(fact.resource).partition("/")[0]) for fact in found if isinstance(fact, Need)}
        for call in self._calls:
            for target in self._targets(call) if any(row.opens for row in call.signature.rows) else ():
                if target.known and target[:2] not in touched:
                    why = "an `Api` is made for this kind, and what is done with it was not found"
                    found.append(Doubt(_site(call), why, None, target.group, target.resource))
        return found

    def _of(self, routine: Routine, trace: Trace) -> Iterator[Need | Doubt | RoleUse]:
        for call in trace.calls:
            for row in call.signature.rows:
                firm = self._is_sure(call) and (row.firm_with is None or row.firm_with in self._made)
                for fact in self._row(call, row):
                    if isinstance(fact, Need):
                        yield replace(fact, optional=fact.optional or not firm, gates=self._reach.gates(call.at))
                    else:
                        yield fact
        for at, why, kind in trace.escapes:
            kinds = [targets.of_type(ty, self._world) for ty in self._reach.types(kind)] if kind else [Target()]
            yield from (Doubt(site_of(at, routine.module.file), why, None, *target) for target in kinds)

    def _is_sure(self, call: Call) -> bool:
        return call.sure and call.at.routine in self._reach.sure

    def _row(self, call: Call, row: Row) -> Iterator[Need | Doubt | RoleUse]:
        if row.binds:
            yield from (RoleUse("ClusterRole", name, _site(call)) for name in self._filled(row.binds, call))
        if row.raw:
            yield from self._raw(call, row)
        applies = self._applies(call, row) if row.wanted else False
        if applies is False:
            return
        sources = [one for one in self._calls if one.signature.name == row.kinds_of] if row.kinds_of else [call]
        self._world.budget.spend(len(sources))
        for wanted in row.wanted:
            if wanted.target.startswith("/"):
                yield Need(
                    None, None, wanted.verb, _site(call), row.purpose, _function(call), wanted.optional, wanted.target
                )
                continue
            firm = {found for one in sources if self._is_sure(one) for found in self._wanted(wanted, one, surely=True)}
            for target in dict.fromkeys(found for source in sources for found in self._wanted(wanted, source)):
                if target.known and applies and "*" not in str(target.resource) and call.at.expr.op != "opaque":
                    spared = wanted.verb in self._spared and any(other.verb == "watch" for other in row.wanted)
                    optional = wanted.optional or spared or target not in firm
                    site, function = _site(call), _function(call)
                    yield Need(*target[:2], wanted.verb, site, row.purpose, function, optional, given=wanted.given)
                else:
                    yield Doubt(_site(call), _unresolved(call, applies), frozenset({wanted.verb}), *target)

    def _wanted(self, wanted: Wanted, call: Call, surely: bool = False) -> Iterator[Target]:
        kind, _, below = wanted.target.partition("/")
        if kind != "K":
            yield targets.written(wanted.target)
            return
        for target, subresource in product(self._targets(call, surely), self._filled(below, call)):
            if subresource is None:
                yield target._replace(resource=None)
            else:
                yield target._replace(resource=f"{target.resource or '*'}/{subresource}") if subresource else target

    def _targets(self, call: Call, surely: bool = False) -> Iterator[Target]:
        parameters = (call.signature.owner if call.signature.method else "", *call.signature.parameters)
        dynamic = partial(targets.of_api_resource, world=self._world)
        for ty in self._reach.types(call.kind, surely):
            self._world.budget.spend(1)
            found = targets.of_type(ty, self._world)
            if found.known or (ty and ty.head not in targets.DYNAMIC) or "Api<K>" not in parameters:
                yield found
            else:
                position = parameters.index("Api<K>")
                yield from map(dynamic, self._arguments(call, position, lambda api: surely or dynamic(api).known))

    def _applies(self, call: Call, row: Row) -> bool | None:
        """None when that depends on an argument whose value is not known."""
        if row.test is None:
            return True
        position, expected, when_equal = row.test
        value = self._argument(call, position)
        found = value.name.rpartition(":")[2] if isinstance(value, Record) else whole_text(value)
        if found is None or not (found[:1].isupper() or isinstance(value, str)):
            return None if when_equal else True
        return (found == expected) == when_equal

    def _raw(self, call: Call, row: Row) -> Iterator[Need | Doubt]:
        verb, target = targets.of_request(self._argument(call, 1))
        if isinstance(target, str):
            if not target.startswith(_OPEN_URLS):
                yield Need(None, None, verb or "get", _site(call), row.purpose, _function(call), True, target)
        elif verb and target.known:
            yield Need(target.group, target.resource, verb, _site(call), row.purpose, _function(call))
            if verb == "patch":
                yield Doubt(_site(call), "a raw patch may be a server-side apply", frozenset({"create"}), *target)
        elif call.sure or call.signature.name.startswith("request"):
            yield Doubt(_site(call), "a raw request is sent, whose verb or URL is not a constant", None, *target)

    def _argument(self, call: Call, position: int) -> Value:
        return self._arguments(call, position, lambda _: True)[0]

    def _arguments(self, call: Call, position: int, enough: Callable[[Value], object]) -> list[Value]:
        """Arguments count from 1, and 0 is the receiver."""
        parts = call.at.expr.parts
        if position >= len(parts):
            return [None]
        return values_of(call.at._replace(expr=parts[position]), self._reach, enough)

    def _filled(self, template: str, call: Call) -> list[str | None]:
        match = _ARGUMENT.search(template)
        if match is None:
            return [template]

        def text_of(value: Value) -> str | None:
            if match[2]:
                value = value.fields.get(field_name(match[2])) if isinstance(value, Record) else None
            return whole_text(value)

        texts = dict.fromkeys(map(text_of, self._arguments(call, int(match[1]), text_of)))
        return [None if text is None else template.replace(match[0], text) for text in texts]


def uncalled(everything: Reach, known: Sequence[Need]) -> Iterator[Doubt]:
    """The call that leads to a request may have been missed, so one in code that seems dead is a doubt."""
    sent = {(need.group, need.resource, need.verb) for need in known}
    for need in Needs(everything).all():
        if isinstance(need, Need) and need.resource and (need.group, need.resource, need.verb) not in sent:
            why = "code needs it that nothing was found to call"
            yield Doubt(need.site, why, frozenset({need.verb}), need.group, need.resource)


def _site(call: Call) -> Site:
    return site_of(call.at.expr, call.at.routine.module.file)


def _function(call: Call) -> str:
    return call.at.routine.function.name


def _unresolved(call: Call, applies: bool | None) -> str:
    name = code(call.signature.name)
    if call.at.expr.op == "opaque":
        return f"{name} is called in a macro, or in other code that was not understood"
    if not applies:
        return f"what {name} needs depends on an argument that is not a constant"
    if not call.sure:
        return f"{name} is called on a value of unknown type, which may be a client"
    return f"{name} is called for a kind that was not resolved"
