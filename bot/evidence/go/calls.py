"""Goes through every call of a program. What the tables do not explain, yet could send a request, is a doubt."""

import re
from collections.abc import Iterator
from functools import cached_property

from bot.base.prose import code
from bot.evidence.effects import RECEIVER
from bot.evidence.go import nodes as go
from bot.evidence.go.bypasses import Bypasses, starts_program
from bot.evidence.go.flow import Goal, Origin
from bot.evidence.go.generated import VERSION, Handle, handle_of, step
from bot.evidence.go.ledger import Spot
from bot.evidence.go.libraries import general
from bot.evidence.go.objects import UNKNOWN
from bot.evidence.go.packages import Func, Named, SourceFile
from bot.evidence.go.recovery import LOST_WITH_EFFECTS
from bot.evidence.go.requests import Requests
from bot.evidence.go.resources import Resource
from bot.evidence.go.statics import (
    AbstractMethod,
    LibraryMember,
    LibraryValue,
    Type,
    TypeLiteral,
    argument,
    innermost,
    owner_key,
)
from bot.evidence.go.summaries import FunctionSummary
from bot.evidence.tables import CallRow

_CONTEXT = re.compile(r"(?i)ctx|context")
_CONNECTS = re.compile(
    r"Client|Manager|Main|Kube(?:r?netes)?Config|RESTConfig|^(?:Run|Start|Execute)(?![a-z])|Command$"
)
_API_TYPES = re.compile(rf"/{VERSION}$|/applyconfigurations?/|/listers/|/scheme$")
_GRPC_STUB = re.compile(r"New\w+Client")
_OPTIONS = re.compile(r"(?:Get|List|Create|Update|Patch|Apply|Delete)Options")
_OWNS = re.compile(r"(?<!Field)Owner|ControllerRef")


class Calls:
    def __init__(self, requests: Requests) -> None:
        self.requests, self.ledger, self.objects = requests, requests.ledger, requests.objects
        self.flow, self.statics, self.libraries = self.objects.flow, requests.statics, requests.statics.libraries
        self._bypasses = Bypasses(self.objects.constants, self.ledger)
        self._goals: dict[str, Goal] = {}
        self._called: set[Func] = set()  # by name, or on a value that is known to have the method

    def read_all(self) -> None:
        """A wrapper of a generated client is mostly called as the library's interface, and counts at that call."""
        wrappers = []
        for func, summary, sure in self.flow.graph.bodies():
            for _, called in (*summary.static_calls, *summary.function_values):
                self._called.add(called)
            if summary.is_wrapper:
                wrappers.append((func, summary, sure))
            else:
                self._read(func, summary, sure)
        for func, summary, sure in wrappers:
            if func in self._called:
                self._read(func, summary, sure)
        self.requests.finish()

    def _read(self, func: Func, summary: FunctionSummary, sure: bool) -> None:
        for call, target in summary.library_calls:
            self._outside(Spot(func, call.span, sure), call, target)
        for made, method in summary.abstract_calls:
            if made:
                self._abstract(Spot(func, made.span, False), made, method)
        for call in summary.dynamic_calls:
            if any(self._handle(given, func.source) for given in call.arguments):
                self._dynamic(Spot(func, call.span, False), call)
        for owner, name, value, span in summary.library_writes:
            spot, rows = Spot(func, span, sure), self.libraries.fields.get((owner_key(owner), name), ())
            for row in rows:
                self.requests.setting(spot, row, value)
            if not rows and not isinstance(owner, Handle) and not general().harmless.match(owner.package):
                self._hand_over(spot, value, _short(owner))
        for call in summary.lost:
            if self._may_hide_a_request(call, func.source):
                self.ledger.doubt(Spot(func, call.span, False), "an expression has syntax that is not known")
        self.requests.adoptions(func)
        self._bypasses.paths(func)

    def _may_hide_a_request(self, lost: go.Call, source: SourceFile) -> bool:
        """Return whether code that was not parsed, and is known only by its names, uses a client or a library."""
        if isinstance(lost.callee, go.Name) and lost.callee.name == LOST_WITH_EFFECTS:
            return True
        for name in lost.arguments:
            symbol = self.statics.workspace.symbol(name, source)
            if isinstance(symbol, Named) and symbol.package and not self.statics.declaration(symbol):
                is_harmless = general().harmless.match(symbol.package) or _API_TYPES.search(symbol.package)
                if not is_harmless or starts_program(*symbol):
                    return True
            elif self._handle(name, source) or (isinstance(name, go.Select) and name.name in self.libraries.sending):
                return True
        return False

    def _outside(self, spot: Spot, call: go.Call, target: LibraryMember) -> None:
        owner = target.owner
        if target.rows and any(row.raw for row in target.rows):
            self._bypasses.transport(spot)
        elif target.rows:
            self.requests.call(spot, call, target)
        elif isinstance(owner, Handle):
            if call.span == getattr(call.callee, "span", None):
                self._bypasses.field(spot, owner, target.name)
            elif not step(owner, target.name):
                about = self.objects.resources.of_client(owner) if owner.resource else None
                self.ledger.doubt(spot, f"the tables do not know the client's {code(target.name)}", about=about)
        elif starts_program(owner.package, target.name):
            self._bypasses.command(spot, call, target.name)
        elif general().self_connecting.match(f"{owner.package}/{target.name}"):
            self.ledger.doubt(spot, f"{code(_short(owner))}, outside the repository, sends requests of its own")
        else:
            self._without_row(spot, call, target, owner)

    def _without_row(self, spot: Spot, call: go.Call, target: LibraryMember, owner: Named | LibraryValue) -> None:
        if target.is_method and target.name in self.libraries.sending:
            self._api_like(spot._replace(sure=False), call, target.name, unknown=False)
        made = None if target.is_method else handle_of(Named(owner.package, target.name))
        if made and made.name == "informer":
            self.requests.call(spot, call, LibraryMember(made, "Informer", self.libraries.rows("informer", "Informer")))
        elif not made and not general().harmless.match(owner.package):
            self._foreign(spot, call, target, owner)

    def _foreign(self, spot: Spot, call: go.Call, target: LibraryMember, owner: Named | LibraryValue) -> None:
        name = f"{_short(owner)}.{target.name}".lstrip(".")
        if sum(self._hand_over(spot, given, name) for given in call.arguments):
            return
        package = owner.package
        if (
            not general().near_kubernetes.search(package)
            or _API_TYPES.search(package)
            or self.libraries.covers(package)
        ):
            return
        if package.endswith("/fake") or package in self._grpc_packages:
            return
        if _OWNS.search(target.name):
            self.ledger.doubt(spot, f"{code(name)} may set an owner", ["update"], Resource(None, "*/finalizers"))
        if self._is_set_up_by_its_sdk(call, package, spot.func.source):
            return
        if self._takes_context(call, spot.func.source) or _CONNECTS.search(target.name):
            self.ledger.doubt(spot, f"{code(name)}, which is outside the repository, may make a client of its own")

    @cached_property
    def _grpc_packages(self) -> set[str]:
        """Return the generated packages whose clients are made from a gRPC connection, and talk over that alone."""
        found = set()
        for func, summary, _ in self.flow.graph.bodies_calling(_GRPC_STUB.fullmatch):
            for call, target in summary.library_calls:
                if len(call.arguments) == 1 and _GRPC_STUB.fullmatch(target.name) and not target.is_method:
                    parts = self.statics.embedded(self.statics.type_of(call.arguments[0], func.source))
                    if any(getattr(part, "package", "") == "google.golang.org/grpc" for part, _ in parts):
                        found.add(target.owner.package)
        return found

    def _is_set_up_by_its_sdk(self, call: go.Call, package: str, source: SourceFile) -> bool:
        """Return whether a call is given nothing but a value of a package above its own, which is far from Kubernetes.

        A vendor's SDK has a package for each of its services, one of which may be about Kubernetes.
        """
        given = self.statics.type_of(call.arguments[0], source) if len(call.arguments) == 1 else None
        if not isinstance(given, Named | LibraryValue) or not package.startswith(f"{given.package}/"):
            return False
        return not general().near_kubernetes.search(given.package)

    def _hand_over(self, spot: Spot, value: go.Expr, taker: str) -> bool:
        handle = self._handle(value, spot.func.source)
        if handle is None:
            return False
        if all(map(self._is_fake, self.flow.origins(spot.value(value)))):
            return True
        what = {"config": "the REST config", "manager": "the manager"}.get(handle.name, "a client")
        verbs = ("list", "watch") if handle.name.startswith(("informer", "factory")) else None
        for about in self._reach_of(handle, spot.value(value)):
            self.ledger.doubt(spot, f"{what} is handed to {code(taker)}, outside the repository", verbs, about)
        return True

    def _is_fake(self, end: Origin) -> bool:
        """Return whether a client is one of those that are generated for tests, which keep their objects in memory."""
        target = self.statics.target(end.expr, end.source) if isinstance(end.expr, go.Call) else None
        if not isinstance(target, LibraryMember) or not isinstance(target.owner, LibraryValue):
            return False
        return target.owner.package.endswith("/fake") and target.name.endswith("Clientset")

    def _reach_of(self, handle: Handle, client: Origin) -> list[Resource]:
        """Return the resources that a client is limited to."""
        if handle.group == "rbac" and not handle.name.startswith("informer"):
            return [UNKNOWN]  # whoever writes a role or a binding must hold what that grants
        if handle.resource:
            return [self.objects.resources.of_client(handle)]
        if handle.name == "group" and handle.package.startswith("k8s.io/client-go/"):
            return [Resource(self.objects.resources.group_of(f"k8s.io/api/{handle.group}"))]
        if handle.name != "dynamic-resource":
            return [UNKNOWN]
        resources = []
        for gvr in self.objects.settings(client, "gvr"):
            resources += self.objects.of_gvr(gvr)
        return resources

    def _handle(self, value: go.Expr, source: SourceFile) -> Handle | None:
        """The handle that a value is, holds as an element, embeds, returns, or hides behind an interface."""
        parts: list[Type | None] = [
            part for part, _ in self.statics.embedded(innermost(self._given_type(value, source)))
        ]
        results: list[Type | None] = []
        for part in filter(None, parts):
            results += self._exported_results(part)
        for candidate in parts + results:
            if isinstance(candidate, Handle) and candidate.name not in general().passive:
                return candidate
        return None

    def _given_type(self, value: go.Expr, source: SourceFile) -> Type | None:
        """Return a value's type: for a function its first result's, and for an interface the handle behind it."""
        whole = self.statics.type_of(value, source)
        shape = self.statics.underlying(whole)
        if not isinstance(shape, TypeLiteral):
            return whole
        if isinstance(shape.node, go.FunctionType):
            return self.statics.type_of(shape.node.results[0], shape.source) if shape.node.results else None
        if isinstance(shape.node, go.InterfaceType) and (sending := shape.node.methods.keys() & self.libraries.sending):
            for end in self.flow.origins(Origin(value, source), self._supplying(min(sending))):
                if isinstance(behind := self.statics.type_of(end.expr, end.source), Handle):
                    whole = behind
        return whole

    def _exported_results(self, whole: Type) -> Iterator[Type | None]:
        """Yield the type of the first result of each exported method."""
        for funcs in self.statics.methods(whole).values():
            for function, source in funcs:
                if function.results and function.name[0].isupper():
                    yield self.statics.type_of(function.results[0], source)

    def _dynamic(self, spot: Spot, call: go.Call) -> None:
        """A function value is given a client. That is safe while the function is the repository's."""
        for end in self.flow.origins(spot.value(call.callee)):
            symbol = self.statics.workspace.symbol(end.expr, end.source)
            if isinstance(symbol, Named) and symbol.package:
                rows = self.libraries.rows(*symbol)
                self._outside(spot, call, LibraryMember(LibraryValue(symbol.package), symbol.name, rows, False))
            made = self.statics.target(end.expr, end.source) if isinstance(end.expr, go.Call) else None
            if isinstance(made, LibraryMember) and not made.rows and not isinstance(made.owner, Handle):
                self._foreign(spot, call, made, made.owner)

    def _abstract(self, spot: Spot, call: go.Call, method: AbstractMethod) -> None:
        """The repository's own interface may be no more than a narrow view of a client."""
        source = spot.func.source
        is_supplied = bool(self.flow.graph.implementers.get(method))
        if method.name in self.libraries.sending:
            resolved = True
            for end in self.flow.origins(spot.value(argument(call, RECEIVER)), self._supplying(method.name)):
                member = self.statics.member(innermost(self.statics.type_of(end.expr, end.source)), method.name)
                if isinstance(member, LibraryMember) and isinstance(member.owner, Handle):
                    self.requests.call(spot, call, member._replace(through=()))
                elif isinstance(member, list):
                    self._called.update(member)
                else:
                    resolved = False
            if not resolved:
                self._api_like(spot, call, method.name, unknown=not is_supplied)
        elif not is_supplied and any(self._handle(given, source) for given in call.arguments):
            self._foreign(spot, call, LibraryMember(LibraryValue(""), method.name, ()), LibraryValue(""))

    def _supplying(self, name: str) -> Goal:
        def supplies(whole: Type) -> bool:
            member = self.statics.member(whole, name)
            return isinstance(member, list) or (isinstance(member, LibraryMember) and isinstance(member.owner, Handle))

        return self._goals.setdefault(name, Goal(supplies))

    def _api_like(self, spot: Spot, call: go.Call, name: str, unknown: bool) -> None:
        """A call that looks like a client's, on something that is not known to be one."""
        source, why = spot.func.source, f"{code(name)} is called on something that may be a client"
        types = [self.statics.type_of(given, source) for given in call.arguments]
        if any(isinstance(it, Named) and _OPTIONS.fullmatch(it.name) and "k8s.io" in it.package for it in types):
            verbs = ["create"] if name == "Patch" else []
            for row in self.libraries.rows("typed", name):
                verbs += row.verbs
            self.ledger.doubt(spot, why, verbs or None)
        for handle in ("client", "builder", "resource-reconciler"):
            for row in self.libraries.calls.get((handle, name), ()):
                self._doubt_row(spot, call, row, why, unknown)

    def _doubt_row(self, spot: Spot, call: go.Call, row: CallRow, why: str, unknown: bool) -> None:
        """Note a doubt about what the row would send, if the call's arguments fit it."""
        source = spot.func.source
        given = argument(call, row.object) if row.object is not None else None
        if given is None or (row.object and not self._takes_context(call, source)):
            return
        if self.statics.underlying(self.statics.type_of(given, source)) == Named("", "string"):
            return
        verbs = row.verbs
        if row.reads:
            verbs += ["list", "watch"]
        if row.applies:
            verbs.append("create")
        for resource in self.objects.of(spot.value(given)):
            if resource != UNKNOWN or (unknown and row.object) or self._is_any_object(given, source):
                self.ledger.doubt(spot, why, verbs, resource)
                if resource.name:
                    self.ledger.doubt(spot, why, verbs, resource._replace(name=f"{resource.name}/status"))

    def _is_any_object(self, expr: go.Expr, source: SourceFile) -> bool:
        whole = self.statics.type_of(expr, source)
        return isinstance(whole, Named) and "k8s.io/" in whole.package and whole.name.startswith(("Object", "Unstr"))

    def _takes_context(self, call: go.Call, source: SourceFile) -> bool:
        first = argument(call, 0)
        whole = self.statics.type_of(first, source)
        if isinstance(first, go.Local) and _CONTEXT.search(source.file.variables[first.index].name):
            return True
        return isinstance(whole, Named | LibraryValue) and whole.package == "context"


def _short(owner: Named | LibraryValue) -> str:
    package = re.sub(r"/v\d+$", "", owner.package).rpartition("/")[2]
    return f"{package}.{owner.name}" if isinstance(owner, Named) else package
