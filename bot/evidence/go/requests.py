"""Applies the rows of the tables to the calls and settings that they describe."""

import re
from collections import defaultdict
from collections.abc import Iterator

from bot.evidence.go import nodes as go
from bot.evidence.go.flow import Origin
from bot.evidence.go.generated import Handle
from bot.evidence.go.ledger import Ledger, Spot
from bot.evidence.go.libraries import RECEIVER, Row
from bot.evidence.go.objects import UNKNOWN, Objects, merged
from bot.evidence.go.packages import Func, Named
from bot.evidence.go.reads import Reads
from bot.evidence.go.resources import Resource
from bot.evidence.go.statics import LibraryMember, argument
from bot.model.purpose import Purpose

_RESOURCE_PATH = re.compile(r"/?(?:api|apis/[^/]+)/[^/]+/.")  # anything shorter is discovery
_STREAMS: dict[str | None, Purpose] = {
    "exec": Purpose.EXEC,
    "attach": Purpose.ATTACH,
    "portforward": Purpose.PORTFORWARD,
}
_WATCH = ("list", "watch")
_REQUEST_VERBS = ("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")


class Requests:
    def __init__(self, objects: Objects, ledger: Ledger) -> None:
        self.objects, self.ledger = objects, ledger
        self.constants, self.statics, self._reads = objects.constants, objects.statics, Reads(objects)
        self._waiting: list[tuple[Spot, Resource, Row]] = []
        self._reconciled: set[tuple[str | None, str | None]] = set()

    def call(self, spot: Spot, call: go.Call, target: LibraryMember) -> None:
        for row in target.rows:
            if row.doubt:
                self.ledger.doubt(spot, row.doubt, row.may or None)
            elif row.sends:
                self._send(spot, call, target, row)

    def setting(self, spot: Spot, row: Row, value: go.Expr) -> None:
        """A field of a library's struct is given a value."""
        texts = self.constants.texts(spot.value(value)) if row.sends else []
        if texts == ["false"] or (isinstance(value, go.Name) and value.name == "nil") or not row.sends:
            return
        if row.doubt:
            self.ledger.doubt(spot, row.doubt, row.may or None)
        for resource in self.objects.of(spot.value(value)) if row.object is not None else ():
            self.ledger.need(spot, resource, row.purpose, row.needs, row.may)
        for name in row.resources:
            resource = Resource(None if name.startswith("*") else row.group, name, texts == [row.sure_if])
            self.ledger.need(spot, resource, row.purpose, row.needs, row.may)

    def adoptions(self, func: Func) -> None:
        """The objects that a function gives owners by hand."""
        (row,) = self.statics.libraries.rows("object", "SetOwnerReferences")
        for owned, span in _given_owners(func.function.body):
            spot = Spot(func, span, False)
            self._waiting += [(spot, resource, row) for resource in self.objects.of(spot.value(owned))]

    def finish(self) -> None:
        """The rows that depend on what else the program does."""
        sent: dict[str, dict[Resource, None]] = defaultdict(dict)
        for need in self.ledger.needs:
            sent[need.verb][Resource(need.group, need.resource)] = None
        for doubt in self.ledger.doubts:
            for verb in doubt.verbs or ():
                sent[verb][Resource(doubt.group, doubt.resource, False, doubt.custom)] = None
        for spot, resource, row in self._waiting:
            if row.upsert:
                # The object that is being reconciled exists already.
                sure = spot.sure and resource[:2] not in self._reconciled
                self.ledger.need(spot._replace(sure=sure), resource, row.purpose, row.needs)
            for other in (other for verb in row.only_with for other in sent[verb] if "/" not in (other.name or "")):
                if resource.name is None:
                    self.ledger.doubt(spot, f"the kind is not known for {row.purpose.words}", row.may, other)
                elif other.name in (None, resource.name) and other.group in (None, resource.group):
                    self.ledger.need(spot, resource, row.purpose, row.needs, row.may)

    def _send(self, spot: Spot, call: go.Call, target: LibraryMember, row: Row) -> None:
        receiver = spot.value(argument(call, RECEIVER, target))
        if isinstance(target.owner, Handle) and target.owner.name == "rest":
            self._send_by_hand(spot, receiver, target.owner, row)
            return
        resources = self._resources(spot, call, target, row)
        subresources = self._subresources(spot, call, receiver, row)
        # Where several kinds share a helper, each may take another branch of it.
        is_shared = len({resource[:2] for resource in resources}) > 1 and not row.resources
        sure = len(subresources) == 1 and not (is_shared and call.span.branch.choice)
        if row.sure_if:
            sure &= self.objects.words(receiver, row.sure_if) == ["yes"]
        if row.mutates is not None:
            sure &= self._changes_more_than_owners(spot.func, argument(call, row.mutates))
        if target.name == "For":
            self._reconciled.update(resource[:2] for resource in resources)
        for whole in resources:
            needs, may, purpose = self._verbs(spot, call, target, row, whole)
            for below in subresources:
                resource = _below(whole, below)._replace(exact=whole.exact and sure)
                if row.only_with or row.upsert:
                    self._waiting.append((spot, resource, row))
                else:
                    self.ledger.need(spot, resource, purpose, needs, may)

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

    def _resources(self, spot: Spot, call: go.Call, target: LibraryMember, row: Row) -> list[Resource]:
        owner = target.owner
        if row.resources:
            return [Resource(row.group, name) for name in row.resources]
        if row.object is not None:
            return self.objects.of(spot.value(argument(call, row.object, target)))
        if isinstance(owner, Handle) and owner.resource:
            return [self.objects.resources.of_client(owner.group, owner.resource)]
        if row.named is not None:
            client = self.statics.type_of(argument(call, 0), spot.func.source)
            word = client.group if isinstance(client, Handle) else ""
            names = self.constants.texts(spot.value(argument(call, row.named)))
            return [self.objects.resources.of_word(word, name) if name else UNKNOWN for name in names]
        if row.gvr is not None:
            return merged(self.objects.of_gvr(spot.value(argument(call, row.gvr))))
        given = self.objects.settings(spot.value(argument(call, RECEIVER, target)), "gvr")
        return merged([resource for gvr in given for resource in self.objects.of_gvr(gvr)])

    def _subresources(self, spot: Spot, call: go.Call, receiver: Origin, row: Row) -> list[str | None]:
        if row.subresource == RECEIVER:
            # A writer that was not seen being made is nearly always the one for the status.
            found = self.objects.words(receiver, "subresource")
            return found if None not in found else list(dict.fromkeys([*found, "status"]))
        if isinstance(row.subresource, int):
            given = argument(call, row.subresource)
            return self.constants.texts(spot.value(given)) if given else [""]
        return [row.subresource or ""]

    def _verbs(
        self, spot: Spot, call: go.Call, target: LibraryMember, row: Row, resource: Resource
    ) -> tuple[tuple[str, ...], tuple[str, ...], Purpose]:
        if row.applies is not None:
            patches = self.objects.flow.origins(spot.value(argument(call, row.applies)))
            kinds = {kind for patch in patches for kind in self._patch_kinds(patch)}
            if kinds != {"merge"}:
                return row.needs, ("create",), Purpose.SERVER_SIDE_APPLY if kinds == {"apply"} else row.purpose
        if row.reads is None:
            return row.needs, row.may, row.purpose
        client, given = (spot.value(argument(call, position, target)) for position in (row.reads, row.object or 0))
        mode = self._reads.mode(client, given, resource)
        if mode == "direct":
            return row.needs, (), row.purpose
        if mode == "cache":
            return _WATCH, row.needs, row.purpose.through_cache
        return tuple(verb for verb in row.needs if verb == "list"), (*row.needs, *_WATCH), row.purpose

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

    def _send_by_hand(self, spot: Spot, request: Origin, handle: Handle, row: Row) -> None:
        """A request that was built step by step, as `Post().Resource("pods").SubResource("exec")`."""
        words = {name: self.objects.words(request, name) for name in ("method", "resource")}
        methods = [str(method) for method in words["method"]]
        verbs = _REQUEST_VERBS if None in words["method"] else [verb for it in methods for verb in it.split()]
        if None in words["resource"]:
            paths = self.objects.words(request, "path")
            if any(not path or _RESOURCE_PATH.match(path) for path in paths):
                self.ledger.doubt(spot, "a request is built by hand, for a path that is not known", verbs)
            return
        given = [it for it in self.objects.settings(request, "subresource") if it is not None]
        below = [text for it in given if isinstance(it, Origin) for text in self.constants.texts(it)] or [""]
        for name in words["resource"]:
            whole = self.objects.resources.of_word(handle.group, str(name))
            for subresource in below:
                streams = subresource in _STREAMS
                sure = verbs if verbs == ["create"] and len(below) == len(words["resource"]) == 1 else ()
                may = (*verbs, "get", "create") if streams else verbs
                self.ledger.need(spot, _below(whole, subresource), _STREAMS.get(subresource, row.purpose), sure, may)


def _below(resource: Resource, subresource: str | None) -> Resource:
    if subresource is None:
        return Resource(resource.group, None, False, resource.custom)
    return resource._replace(name=f"{resource.name or '*'}/{subresource}") if subresource else resource


def _given_owners(body: go.Body) -> Iterator[tuple[go.Expr, go.Span]]:
    for call in body.calls:
        if isinstance(call.callee, go.Select) and call.callee.name in ("SetOwnerReferences", "WithOwnerReferences"):
            yield _without_metadata(call.callee.operand), call.span
    for target, _, span in body.assignments:
        if isinstance(target, go.Select) and target.name == "OwnerReferences":
            yield _without_metadata(target.operand), span
    for literal in body.literals:
        if isinstance(inner := literal.field("ObjectMeta"), go.Literal) and inner.field("OwnerReferences"):
            yield literal, literal.span


def _without_metadata(expr: go.Expr) -> go.Expr:
    return expr.operand if isinstance(expr, go.Select) and expr.name == "ObjectMeta" else expr
