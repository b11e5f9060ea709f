"""From the library calls that a program can make, to the requests that it needs."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product

from bot.base.prose import code
from bot.evidence.effects import OWN_KIND, RECEIVER, Certainty, Effect, Target, TargetPattern
from bot.evidence.ledger import ANYTHING, Ledger
from bot.evidence.rust import targets
from bot.evidence.rust.constants import Record, Value, field_name, values_of, whole_text
from bot.evidence.rust.gates import Gates
from bot.evidence.rust.modules import Routine, site_of
from bot.evidence.rust.reach import Reach
from bot.evidence.rust.trace import Call, Trace
from bot.evidence.tables import CallRow
from bot.model.gates import TRUE
from bot.model.needs import Site
from bot.model.purpose import Purpose

_ARGUMENT = re.compile(r"\{(\d)(?:\.(\w+))?\}")
_LEASES = ("coordination.k8s.io", "leases")
_OPEN_URLS = ("/version", "/healthz", "/livez", "/readyz", "/openapi", "/.well-known", "/openid")


class Needs:
    """Applies the rows of the tables to the calls that can be reached."""

    def __init__(self, reach: Reach, gated: bool = True) -> None:
        self._world = reach.world
        self._reach = reach
        self._ledger = Ledger()
        self._gates = Gates(reach) if gated else None
        self._calls: list[Call] = []
        methods: set[str] = set()
        for trace in reach.traces.values():
            self._calls += trace.calls
            methods |= trace.methods
        self._made = {f"{call.signature.owner}::{call.signature.name}" for call in self._calls}
        self._spared = {verb for name, verb in self._world.libraries.optional_with.items() if name in methods}

    def read(self) -> Ledger:
        """Return a ledger with the needs, doubts and bindings of all the calls."""
        for routine, trace in self._reach.traces.items():
            for call in trace.calls:
                for row in call.signature.rows:
                    self._apply(call, row)
            self._escapes(routine, trace)
        self._idle_apis()
        if self._gates:
            self._gates.finish()
        return self._ledger

    def _escapes(self, routine: Routine, trace: Trace) -> None:
        for at, why, kind in trace.escapes:
            kinds = [targets.of_type(ty, self._world) for ty in self._reach.types(kind)] if kind else [Target()]
            for target in kinds:
                self._ledger.add_doubt(site_of(at, routine.module.file), why, about=target)

    def _idle_apis(self) -> None:
        why = "an `Api` is made for this kind, and what is done with it was not found"
        touched = {(need.group, str(need.resource).partition("/")[0]) for need in self._ledger.needs}
        for call in self._calls:
            if not any(row.opens for row in call.signature.rows):
                continue
            for target in self._targets(call):
                if target.known and (target.group, target.resource) not in touched:
                    self._ledger.add_doubt(_site(call), why, about=Target(target.group, target.resource))

    def _is_sure(self, call: Call) -> bool:
        return call.sure and call.at.routine in self._reach.sure

    def _apply(self, call: Call, row: CallRow) -> None:
        if row.binds:
            for name in self._filled(row.binds, call):
                self._ledger.add_binding(_site(call), "ClusterRole", name)
        if row.raw:
            self._raw(call, row)
        if row.effects:
            self._send(call, row)

    def _send(self, call: Call, row: CallRow) -> None:
        applies = self._applies(call, row)
        if applies is False:
            return
        sources = [one for one in self._calls if one.signature.name == row.kinds_of] if row.kinds_of else [call]
        self._world.budget.spend(len(sources))
        for effect in row.effects:
            if effect.target.url:
                self._need(call, row, effect)
                continue
            is_spared = effect.verb in self._spared and "watch" in row.verbs
            for target, is_sure in self._resolved(effect.target, sources).items():
                if applies and _is_understood(call, target):
                    self._need(call, row, effect.sure_only_if(is_sure and not is_spared), target)
                else:
                    self._ledger.add_doubt(_site(call), _unresolved(call, applies), [effect.verb], target)

    def _need(self, call: Call, row: CallRow, effect: Effect, target: Target = ANYTHING) -> None:
        is_firm = self._is_sure(call) and (row.firm_with is None or row.firm_with in self._made)
        function, effect = call.at.routine.function.name, effect.sure_only_if(is_firm)
        gate = self._gates.of_request(call, target) if self._gates and effect.is_sure else TRUE
        is_expected = bool(self._gates and self._gates.expects_refusal(call))
        self._ledger.add_need(_site(call), function, effect, target, gate, row.given, expects_refusal=is_expected)
        if effect.purpose is Purpose.UPDATE and (target.group, target.resource) == _LEASES:
            # The API server makes a Lease that a PUT does not find, and asks for `create` as well.
            creates = Effect("create", effect.target, Certainty.POSSIBLE, Purpose.CREATE_BY_UPDATE)
            self._ledger.add_need(_site(call), function, creates, target, gate, row.given)

    def _resolved(self, pattern: TargetPattern, sources: Sequence[Call]) -> dict[Target, bool]:
        """Return what the pattern stands for in these calls, and for each target whether a sure call has it."""
        sure: set[Target] = set()
        for source in filter(self._is_sure, sources):
            sure.update(self._matching(pattern, source, surely=True))
        found = {}
        for source in sources:
            for target in self._matching(pattern, source):
                found[target] = target in sure
        return found

    def _matching(self, pattern: TargetPattern, call: Call, surely: bool = False) -> Iterator[Target]:
        if pattern.fixed:
            yield pattern.fixed
            return
        kinds = [Target(pattern.group, pattern.resource)] if pattern.resource else self._targets(call, surely)
        below = pattern.subresource
        subresources = self._texts(call, below) if isinstance(below, int) else [below]
        for target, subresource in product(kinds, subresources):
            if subresource is None:
                yield target._replace(resource=None)
            elif subresource:
                yield target._replace(resource=f"{target.resource or '*'}/{subresource}")
            else:
                yield target

    def _targets(self, call: Call, surely: bool = False) -> Iterator[Target]:
        """Yield the kinds that the call's `K` can be. That of a dynamic object comes from the `Api`'s value."""
        parameters = (call.signature.owner if call.signature.method else "", *call.signature.parameters)
        dynamic = partial(targets.of_api_resource, world=self._world)
        for ty in self._reach.types(call.kind, surely):
            self._world.budget.spend(1)
            found = targets.of_type(ty, self._world)
            if found.known or (ty and ty.head not in targets.DYNAMIC) or "Api<K>" not in parameters:
                yield found
            else:
                position = RECEIVER + parameters.index("Api<K>")
                yield from map(dynamic, self._arguments(call, position, lambda api: surely or dynamic(api).known))

    def _applies(self, call: Call, row: CallRow) -> bool | None:
        """Return whether the row's `when` or `unless` holds, or None if that rests on a value that is not known."""
        test = row.when or row.unless
        if test is None:
            return True
        value = self._argument(call, test.argument)
        found = value.name.rpartition(":")[2] if isinstance(value, Record) else whole_text(value)
        if found is None or not (found[:1].isupper() or isinstance(value, str)):
            return None if row.when else True
        return found == test.equals if row.when else found != test.equals

    def _raw(self, call: Call, row: CallRow) -> None:
        verb, target = targets.of_request(self._argument(call, 0))
        if isinstance(target, str):
            if not target.startswith(_OPEN_URLS):
                self._need(call, row, Effect(verb or "get", TargetPattern(url=target), Certainty.POSSIBLE, row.purpose))
        elif verb and target.known:
            self._need(call, row, Effect(verb, OWN_KIND, Certainty.SURE, row.purpose), target)
            if verb == "patch":
                self._ledger.add_doubt(_site(call), "a raw patch may be a server-side apply", ["create"], target)
        elif call.sure or call.signature.name.startswith("request"):
            why = "a raw request is sent, whose verb or URL is not a constant"
            self._ledger.add_doubt(_site(call), why, about=target)

    def _argument(self, call: Call, position: int) -> Value:
        return self._arguments(call, position, lambda _: True)[0]

    def _arguments(self, call: Call, position: int, enough: Callable[[Value], object]) -> list[Value]:
        """Return the values that an argument, or the receiver, can have."""
        parts, index = call.at.expr.parts, position + 1  # the receiver is the first part
        if index >= len(parts):
            return [None]
        return values_of(call.at._replace(expr=parts[index]), self._reach, enough)

    def _texts(self, call: Call, position: int, field: str | None = None) -> list[str | None]:
        """Return the texts that an argument, or a field of it, can be. One that is not a constant is None."""

        def text_of(value: Value) -> str | None:
            if field:
                value = value.fields.get(field_name(field)) if isinstance(value, Record) else None
            return whole_text(value)

        return list(dict.fromkeys(map(text_of, self._arguments(call, position, text_of))))

    def _filled(self, template: str, call: Call) -> list[str | None]:
        """Return what a template such as `{1}-clusterrole` or `{1.name}` can spell for this call."""
        match = _ARGUMENT.search(template)
        if match is None:
            return [template]
        texts = self._texts(call, int(match[1]), match[2])
        return [None if text is None else template.replace(match[0], text) for text in texts]


def doubt_uncalled(everything: Reach, ledger: Ledger) -> None:
    """The call that leads to a request may have been missed, so one in code that seems dead is a doubt."""
    sent = {(need.group, need.resource, need.verb) for need in ledger.needs}
    for need in Needs(everything, gated=False).read().needs:
        if need.resource and (need.group, need.resource, need.verb) not in sent:
            why = "code needs it that nothing was found to call"
            ledger.add_doubt(need.site, why, [need.verb], Target(need.group, need.resource))


def _site(call: Call) -> Site:
    return site_of(call.at.expr, call.at.routine.module.file)


def _is_understood(call: Call, target: Target) -> bool:
    return target.known and "*" not in str(target.resource) and call.at.expr.op != "opaque"


def _unresolved(call: Call, applies: bool | None) -> str:
    name = code(call.signature.name)
    if call.at.expr.op == "opaque":
        return f"{name} is called in a macro, or in other code that was not understood"
    if not applies:
        return f"what {name} needs depends on an argument that is not a constant"
    if not call.sure:
        return f"{name} is called on a value of unknown type, which may be a client"
    return f"{name} is called for a kind that was not resolved"
