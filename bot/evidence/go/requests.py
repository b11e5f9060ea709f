"""Applies the rows of the tables to the calls and settings that they describe."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bot.evidence.effects import OWN_KIND, RECEIVER, Effect, TargetPattern, effects_of
from bot.evidence.go import nodes as go
from bot.evidence.go.by_hand import RequestsByHand
from bot.evidence.go.flow import Origin
from bot.evidence.go.generated import Handle
from bot.evidence.go.handovers import Handovers
from bot.evidence.go.ledger import GoLedger, Spot
from bot.evidence.go.libraries import general
from bot.evidence.go.objects import UNKNOWN, Objects, merged
from bot.evidence.go.owners import given_owners, owners_at
from bot.evidence.go.packages import Func, Named
from bot.evidence.go.places import Places
from bot.evidence.go.reads import Reads
from bot.evidence.go.resources import Resource, below
from bot.evidence.go.statics import Collection, LibraryMember, argument
from bot.evidence.tables import CallRow
from bot.model.gates import FALSE, Value, all_of, any_of
from bot.model.purpose import Purpose

_WATCH = ("list", "watch")


class Requests:
    def __init__(self, objects: Objects, ledger: GoLedger) -> None:
        self.objects, self.ledger = objects, ledger
        self.constants, self.statics, self._reads = objects.constants, objects.statics, Reads(objects)
        self._handovers, self._places = Handovers(objects), Places(objects)
        self._waiting: list[tuple[Spot, Resource, CallRow]] = []
        self._reconciled: set[tuple[str | None, str | None]] = set()

    def call(self, spot: Spot, call: go.Call, target: LibraryMember) -> None:
        if isinstance(target.owner, Handle) and any(row.sends for row in target.rows):
            is_remote = self._places.other_cluster(spot.value(argument(call, RECEIVER, target)))
            if is_remote == {True}:
                return
            spot = spot._replace(sure=spot.sure and True not in is_remote)
        elif any(row.sends for row in target.rows) and self._places.is_given_another_cluster(spot.value(call), call):
            spot = spot._replace(sure=False)
        for row in target.rows:
            if not row.sends or not self._applies(spot, row, call.arguments):
                continue
            if row.doubt:
                self._doubt(spot, row)
            else:
                self._send(spot, call, target, row)

    def _applies(self, spot: Spot, row: CallRow, arguments: Sequence[go.Expr]) -> bool:
        """Return whether the row's `when` and `unless` may hold. A value that is not known may be any."""

        def values(position: int) -> list[str | None]:
            return self.constants.texts(spot.value(arguments[position] if position < len(arguments) else None))

        if row.when and {None, row.when.equals}.isdisjoint(values(row.when.argument)):
            return False
        return not row.unless or values(row.unless.argument) != [row.unless.equals]

    def _doubt(self, spot: Spot, row: CallRow) -> None:
        """Note the row's doubt, for each of its targets if it has any."""
        for pattern in row.effects_by_target() or [OWN_KIND]:
            about = below(
                Resource(pattern.group, pattern.resource) if pattern.resource else UNKNOWN, str(pattern.subresource)
            )
            self.ledger.doubt(spot, str(row.doubt), row.verbs or None, about, subresources=not row.verbs)

    def setting(self, spot: Spot, row: CallRow, value: go.Expr) -> None:
        """A field of a library's struct is given a value."""
        if not row.sends or not self._applies(spot, row, [value]):
            return
        texts = self.constants.texts(spot.value(value))
        if texts == ["false"] or (isinstance(value, go.Name) and value.name == "nil"):
            return
        if row.doubt:
            self._doubt(spot, row)
            return
        for pattern, effects in row.effects_by_target().items():
            if pattern.resource == "*":
                self._block_owner(spot, effects, is_certain=texts == ["true"])
            elif fixed := pattern.fixed:
                resource = Resource(fixed.group, fixed.resource, texts == [row.sure_if])
                if row.sure_if == "true":  # a switch
                    gate = self.objects.gates.conditions.value(spot.value(value))
                    resource = resource._replace(exact=self._reads.locks_with_lease(), gate=gate)
                self.ledger.need(spot, resource, effects)
            elif row.object is not None:
                for resource in self.objects.of(spot.value(value)):
                    self.ledger.need(spot, resource, effects)

    def _block_owner(self, spot: Spot, effects: Sequence[Effect], is_certain: bool) -> None:
        """An owner reference is written by hand. Unless it surely blocks deletion, it is a doubt."""
        for owner in owners_at(spot, self.objects):
            finalizers = below(owner, "finalizers")
            if owner.name and not is_certain:
                self.ledger.doubt(spot, "an owner reference may block deletion", ["update"], finalizers)
            else:
                self.ledger.need(spot, finalizers, effects)

    def adoptions(self, func: Func) -> None:
        """The objects that a function gives owners by hand."""
        (row,) = self.statics.libraries.rows("object", "SetOwnerReferences")
        for owned, span in given_owners(func.function.body):
            spot = Spot(func, span, False)
            self._waiting += [(spot, resource, row) for resource in self.objects.of(spot.value(owned))]

    def finish(self) -> None:
        """Apply the rows that depend on what else the program does."""
        sent = self._sent_by_verb()
        for spot, resource, row in self._likeliest(self._waiting):
            if row.upsert:
                # The object that is being reconciled exists already.
                sure = spot.sure and resource[:2] not in self._reconciled
                self.ledger.need(spot._replace(sure=sure), resource, row.effects)
            for verb in row.only_with:
                for other in sent[verb]:
                    self._send_along_with(other, spot, resource, row)

    def _likeliest(self, waiting: list[tuple[Spot, Resource, CallRow]]) -> Iterator[tuple[Spot, Resource, CallRow]]:
        """Leave out a row that holds `only_with` a verb, where another function has both for the same resource.

        An owner that is set just before an update is the one to cite, and not one that a new object is made with.
        """
        sent = {(need.group, need.resource, need.verb, need.site.path, need.function) for need in self.ledger.needs}

        def has_both(spot: Spot, resource: Resource, row: CallRow) -> bool:
            place = spot.func.source.path, spot.func.function.name
            return any((resource.group, resource.name, verb, *place) in sent for verb in row.only_with)

        settled = {(resource[:2], row.purpose) for spot, resource, row in waiting if has_both(spot, resource, row)}
        for spot, resource, row in waiting:
            if (resource[:2], row.purpose) not in settled or has_both(spot, resource, row):
                yield spot, resource, row

    def _sent_by_verb(self) -> dict[str, dict[Resource, None]]:
        """Return the resources that each verb is, or may be, sent for."""
        sent: dict[str, dict[Resource, None]] = defaultdict(dict)
        for need in self.ledger.needs:
            sent[need.verb][Resource(need.group, need.resource)] = None
        for doubt in self.ledger.doubts:
            for verb in doubt.verbs or ():
                sent[verb][Resource(doubt.group, doubt.resource, False, doubt.custom)] = None
        return sent

    def _send_along_with(self, other: Resource, spot: Spot, resource: Resource, row: CallRow) -> None:
        """Apply an `only_with` row if its resource may be `other`, for which one of those verbs is sent."""
        if "/" in (other.name or ""):
            return
        if resource.name is None:
            self.ledger.doubt(
                spot, f"the kind is not known for {row.purpose.words}", row.verbs, other, subresources=False
            )
        elif other.name in (None, resource.name) and other.group in (None, resource.group):
            self.ledger.need(spot, resource, row.effects)

    def _send(self, spot: Spot, call: go.Call, target: LibraryMember, row: CallRow) -> None:
        receiver = spot.value(argument(call, RECEIVER, target))
        if isinstance(target.owner, Handle) and target.owner.name == "rest":
            RequestsByHand(self.objects, self.ledger).send(spot, receiver, target.owner, target.name)
            return
        for pattern, written in row.effects_by_target().items():
            resources = self._resources(spot, call, target, row, pattern)
            subresources = self._subresources(spot, call, receiver, pattern)
            # Where several kinds share a helper, each may take another branch of it.
            is_shared = len({resource[:2] for resource in resources}) > 1
            gates = {} if is_shared else self._passed_by_callers(spot, call, pattern)
            sure = len(subresources) == 1 and not (is_shared and self.objects.gates.is_choice(spot.func, call.span))
            sure |= bool(gates)
            sure &= self._meets_conditions(spot, call, receiver, row)
            if target.name == "For":
                self._reconciled.update(resource[:2] for resource in resources)
            for whole in resources:
                effects = self._effects(spot, call, target, row, whole, written)
                goes_elsewhere = self._places.elsewhere(spot.value(call), target, row, effects)
                elsewhere = self._places.cache_is_open(whole) if goes_elsewhere else FALSE
                for subresource in subresources:
                    resource = below(whole, subresource)._replace(exact=whole.exact and sure, elsewhere=elsewhere)
                    if gates:
                        resource = resource._replace(gate=all_of([resource.gate, gates.get(subresource, FALSE)]))
                    self._note(spot, call, row, resource, effects)

    def _note(self, spot: Spot, call: go.Call, row: CallRow, resource: Resource, effects: Sequence[Effect]) -> None:
        if row.only_with or row.upsert:
            self._waiting.append((spot, resource, row))
        else:
            self.ledger.need(spot, resource, effects)
        if row.purpose is Purpose.UPDATE and self._may_create(spot, call, resource):
            self.ledger.need(spot, resource, effects_of(Purpose.CREATE_BY_UPDATE, may=["create"]))

    def _passed_by_callers(self, spot: Spot, call: go.Call, pattern: TargetPattern) -> dict[str | None, Value]:
        """Return the gate of each subresource, where a helper passes on the one that its callers write out."""
        given = argument(call, pattern.subresource) if isinstance(pattern.subresource, int) else None
        variable = spot.func.source.file.variables[given.index] if isinstance(given, go.Local) else None
        if variable is None or variable.function is None or variable.position < 0 or variable.values:
            return {}
        gates, found = self.objects.gates, dict[str | None, Value]()
        if gates.is_choice(spot.func, call.span):  # It may pick its request by the subresource.
            return {}
        helper = spot.func.source.file.functions[variable.function]
        for outer, source, _ in self.objects.flow.graph.callers.get(helper, ()):
            written = argument(outer, variable.position) or go.Text("")
            if not isinstance(written, go.Text):
                return {}
            reached = gates.at(gates.around(source, outer.span.start), outer.span)
            found[written.value] = any_of([found.get(written.value, FALSE), reached])
        return found

    def _may_create(self, spot: Spot, call: go.Call, resource: Resource) -> bool:
        """Return whether an update may be of an absent object, of a kind that the API server then creates."""
        when = general().created_by_update.get(f"{resource.group}:{resource.name}")
        if when != "built":
            return when is not None
        ends = self.objects.flow.origins(spot.value(argument(call, 1)))
        return any(isinstance(end.expr, go.Literal) and end.expr.items for end in ends)

    def _meets_conditions(self, spot: Spot, call: go.Call, receiver: Origin, row: CallRow) -> bool:
        """Return whether the row's `sure_if` and `mutates` leave its needs sure."""
        if row.sure_if and "yes" not in self.objects.words(receiver, row.sure_if):
            return False
        return row.mutates is None or self._changes_more_than_owners(spot.func, argument(call, row.mutates))

    def _changes_more_than_owners(self, func: Func, mutate: go.Expr | None) -> bool:
        """Once an object has its owner, a function that only sets it leaves nothing to write."""
        if not isinstance(mutate, go.Closure):
            return not (isinstance(mutate, go.Name) and mutate.name == "nil")
        body, within = func.function.body, func.source.file.functions[mutate.index].span
        for _, _, span in body.assignments:
            if within.start < span.start < within.end and "OwnerReferences" not in func.source.site(span).text:
                return True
        called = (
            self.statics.target(it, func.source) for it in body.calls if within.start < it.span.start < within.end
        )
        return not all(isinstance(it, Named) or (isinstance(it, LibraryMember) and not it.is_method) for it in called)

    def _resources(
        self, spot: Spot, call: go.Call, target: LibraryMember, row: CallRow, pattern: TargetPattern
    ) -> list[Resource]:
        owner = target.owner
        if pattern.resource:
            return [Resource(pattern.group, pattern.resource)]
        if row.object is not None:
            return self._handovers.resources(spot.value(argument(call, row.object, target)))
        if row.reconciler is not None:
            return self.objects.reconciled_by(spot.value(call), spot.value(argument(call, row.reconciler)))
        if isinstance(owner, Handle) and owner.resource:
            return [self.objects.resources.of_client(owner)]
        if row.named is not None:
            client = self.statics.type_of(argument(call, 0), spot.func.source)
            word = client.group if isinstance(client, Handle) else ""
            names = self.constants.texts(spot.value(argument(call, row.named)))
            return [self.objects.resources.of_word(word, name) if name else UNKNOWN for name in names]
        if row.gvr is not None:
            return merged(self.objects.of_gvr(spot.value(argument(call, row.gvr))))
        resources: list[Resource] = []
        for gvr in self.objects.settings(spot.value(argument(call, RECEIVER, target)), "gvr"):
            resources += self.objects.of_gvr(gvr)
        return merged(resources)

    def _subresources(self, spot: Spot, call: go.Call, receiver: Origin, pattern: TargetPattern) -> list[str | None]:
        if pattern.subresource == RECEIVER:
            # A writer that was not seen being made is nearly always the one for the status.
            found = self.objects.words(receiver, "subresource")
            return found if None not in found else list(dict.fromkeys([*found, "status"]))
        if isinstance(pattern.subresource, int):
            given = argument(call, pattern.subresource)
            if given is None:
                return [""]
            found = self.constants.texts(spot.value(given))
            # A slice that is spread, as in `subresources...`, may also be empty.
            is_spread = isinstance(self.statics.type_of(given, spot.func.source), Collection)
            return list(dict.fromkeys([*found, ""])) if is_spread else found
        return [pattern.subresource]

    def _effects(
        self,
        spot: Spot,
        call: go.Call,
        target: LibraryMember,
        row: CallRow,
        resource: Resource,
        written: Sequence[Effect],
    ) -> Sequence[Effect]:
        """Return the written effects, as the call's kind of patch or its client's cache changes them."""
        needs = [effect.verb for effect in written if effect.is_sure]
        if row.applies is not None:
            kinds: set[str | None] = set()
            for patch in self.objects.flow.origins(spot.value(argument(call, row.applies))):
                kinds.update(self._patch_kinds(patch))
            if kinds != {"merge"}:
                purpose = Purpose.SERVER_SIDE_APPLY if kinds == {"apply"} else row.purpose
                return effects_of(purpose, needs, may=["create"])
        if row.reads is None:
            return written
        client = spot.value(argument(call, row.reads, target))
        given = None if row.object is None else spot.value(argument(call, row.object, target))
        mode = self._reads.mode(client, given, resource)
        if not needs:  # a library that reads only in some cases
            reads = [*row.verbs, *(() if mode == "direct" else _WATCH)]
            return effects_of(row.purpose, may=reads)
        if mode == "direct":
            return effects_of(row.purpose, needs)
        if mode == "cache":
            return effects_of(row.purpose.through_cache, _WATCH, may=needs)
        # With or without a cache, a listing sends `list`.
        return effects_of(row.purpose, ["list"] if "list" in needs else [], may=[*needs, *_WATCH])

    def _patch_kinds(self, patch: Origin) -> Iterator[str | None]:
        symbol = self.statics.workspace.symbol(patch.expr, patch.source)
        if isinstance(symbol, Named):
            yield "apply" if symbol.name.startswith("Apply") else "merge"
            return
        for setting in self.objects.settings(patch, "patch"):
            ends = self.objects.flow.origins(setting) if isinstance(setting, Origin) and setting != patch else None
            if ends is None:
                yield setting if isinstance(setting, str) else None
            for end in ends or ():
                name = self.statics.workspace.symbol(end.expr, end.source)
                yield None if not isinstance(name, Named) else "apply" if "Apply" in name.name else "merge"
