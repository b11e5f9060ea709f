"""Requests that are built step by step on a REST client, as `Post().Resource("pods").SubResource("exec")`."""

from itertools import islice, product

from bot.evidence.effects import RECEIVER, effects_of
from bot.evidence.go import nodes as go
from bot.evidence.go.api_paths import HOLE, group_at, resource_at, segments
from bot.evidence.go.constants import MOST
from bot.evidence.go.flow import Goal, Origin
from bot.evidence.go.generated import Handle
from bot.evidence.go.ledger import GoLedger, Spot
from bot.evidence.go.objects import Objects
from bot.evidence.go.resources import Resource, below
from bot.evidence.go.statics import argument
from bot.model.purpose import Purpose

_STREAMS = {"exec": Purpose.EXEC, "attach": Purpose.ATTACH, "portforward": Purpose.PORTFORWARD}
_REQUEST_VERBS = ("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")


class RequestsByHand:
    """client-go joins the path as base, resource, name, subresource and suffix, whatever the order of the calls."""

    def __init__(self, objects: Objects, ledger: GoLedger) -> None:
        self.objects, self.ledger = objects, ledger

    def send(self, spot: Spot, request: Origin, client: Handle, sent_by: str) -> None:
        """Note what the request may be for. `sent_by` is the method that ends the chain."""
        verbs = self._verbs(request)
        if "" not in self._parts(request, "resource") and None not in self.objects.words(request, "method"):
            excluded = self._excluded_verbs(request, sent_by)
            verbs = [verb for verb in verbs if verb not in excluded] or verbs
        resources = list(dict.fromkeys(self._resources(request, client)))
        sure = verbs if verbs == ["create"] and len(resources) == 1 else []
        for resource in resources:
            if resource.name is None:
                self.ledger.doubt(spot, "a request is built by hand, for a path that is not known", verbs, resource)
            elif stream := _STREAMS.get(resource.name.partition("/")[2]):
                self.ledger.need(spot, resource, effects_of(stream, sure, [*verbs, "get", "create"]))
            else:
                self.ledger.need(spot, resource, effects_of(Purpose.REQUEST_BY_HAND, sure, verbs))

    def _verbs(self, request: Origin) -> list[str]:
        """Return the verbs that the request's HTTP method can mean."""
        verbs: list[str] = []
        for meanings in self.objects.words(request, "method"):
            if meanings is None:
                return list(_REQUEST_VERBS)
            verbs += meanings.split()
        return verbs

    def _excluded_verbs(self, request: Origin, sent_by: str) -> set[str]:
        """Return the verbs that a request for a named resource cannot be, by whether it is for one object."""
        excluded = {"Watch": {"get", "list"}, "Do": {"watch"}, "DoRaw": {"watch"}}.get(sent_by, set())
        names_an_object = {bool(tail) for tail in self._tails(request)}
        if names_an_object == {True}:
            excluded |= {"list", "deletecollection"}
        elif names_an_object == {False}:
            excluded |= {"get", "delete"}
        return excluded

    def _resources(self, request: Origin, client: Handle) -> list[Resource]:
        bases, names = self._parts(request, "path"), self._parts(request, "resource")
        tails = self._tails(request)
        found = []
        for base, name, tail in islice(product(bases, names, tails), MOST + 1):
            if not name or len(segments(base)) > (3 if group_at(base) else 2):
                found.append(resource_at(f"{base}/{name}/{tail}") if base else Resource())
                continue
            subresource = "".join(segments(tail)[1:2])
            found.append(below(self._named(name, base, client), None if HOLE in subresource else subresource))
        return [Resource()] if len(found) > MOST else list(filter(None, found))

    def _named(self, name: str, base: str, client: Handle) -> Resource:
        """Return the resource that `Resource(name)` means: in the client's group, unless a base path replaces it."""
        group = group_at(base)
        if HOLE in name:
            return Resource(group)
        if base:
            return Resource(group, name)
        return self.objects.resources.of_word(client.group, name)

    def _tails(self, request: Origin) -> list[str]:
        """Return what may follow the resource in the path: the name, the subresource and the rest."""
        names, subresources = self._parts(request, "name"), self._parts(request, "subresource")
        tails = [f"{HOLE}/{subresource}" for subresource in subresources if subresource]
        if "" in subresources:
            for name, suffix in product(names, self._parts(request, "suffix", adds_up=True)):
                if name:
                    tails.append(f"name/{suffix}")
                else:  # a suffix that is not known may hold both a name and a subresource
                    tails.append(f"{HOLE}/{HOLE}" if suffix == HOLE else suffix)
        return list(dict.fromkeys(tails))

    def _parts(self, request: Origin, part: str, adds_up: bool = False) -> list[str]:
        """Return what the calls that made the request give for a part of its path. It is empty if none did."""
        found: list[str] = []
        for end in self.objects.flow.origins(request, Goal(sets=(part,))):
            call = end.expr
            if not isinstance(call, go.Call) or part not in dict(self.objects.set_by(call, end.source)):
                found.append("")
                continue
            own = self.objects.constants.paths([end.at(given) for given in call.arguments])
            receiver = argument(call, RECEIVER)
            is_chained = adds_up and isinstance(receiver, go.Call)
            earlier = self._parts(end.at(receiver), part, adds_up) if is_chained else [""]
            found += [f"{first}/{second}" if first else second for first, second in product(earlier, own)]
        return list(dict.fromkeys(found)) if len(found) <= MOST else [HOLE]
