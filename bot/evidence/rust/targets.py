"""The resource that a call is about: from its type, from a constant `ApiResource`, or from a URL."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bot.evidence.rust import ir
from bot.evidence.rust.attributes import default_plural
from bot.evidence.rust.constants import HOLE, Record, Value, whole_text
from bot.evidence.rust.library import KIND
from bot.evidence.rust.modules import Declared
from bot.evidence.rust.types import Named, head_of, settled
from bot.evidence.rust.world import World
from bot.model.kinds import builtin_kinds

DYNAMIC = ("kube::DynamicObject", "kube::Object")

_RESOURCE_URL = re.compile(
    r"/(?:api|apis/([^/\0]+))/[^/]+/(?:namespaces/[^/]+/(?=.))?([a-z0-9]+)(?:/([^/]+)(/[a-z]+)?)?"
)
_MAKERS = ("Api::", "ApiResource", "GroupVersionKind")
_REQUEST_MAKERS = ("Request::", ".uri", ".method", ".header", ".body")
_VERBS = {"get": "get", "post": "create", "put": "update", "patch": "patch", "delete": "delete"}


class Target(NamedTuple):
    """`group` or `resource` is None where it is not known."""

    group: str | None = None
    resource: str | None = None
    custom: bool = False  # it is not built into Kubernetes

    @property
    def known(self) -> bool:
        return self.group is not None and self.resource is not None


def written(target: str) -> Target:
    """As in `apps:deployments`, or `pods` for the core group."""
    group, _, resource = target.rpartition(":")
    return Target(group, resource)


def of_type(ty: Named | None, world: World) -> Target:
    head = ty.head if ty else None
    if isinstance(head, Declared) and isinstance(head.item, ir.Struct):
        if head.item.resource:
            return Target(*head.item.resource)
        head = head_of(world.type(head.item.inherits, head.module, {})) if head.item.inherits else None
    if not isinstance(head, str):
        return Target()
    if head.startswith(KIND):
        return written(head.removeprefix(KIND))
    crate, _, name = head.partition("::")
    if crate in ("kube", "k8s_openapi") or not name[:1].isupper() or (ty and ty.arguments):
        return Target()
    # Another crate's type. It may only be a built-in kind under another path.
    kinds = world.libraries.kinds_named(name)
    if any(kind in builtin_kinds() for kind in kinds):
        return Target()
    return Target(kinds[0].group, kinds[0].resource) if len(kinds) == 1 else Target(custom=True)


def of_api_resource(api: Value, world: World) -> Target:
    """The kind of an `Api<DynamicObject>`, from the arguments that it was made with."""
    plural = None
    for record in _records(api, _MAKERS):
        texts = {name: whole_text(value) for name, value in record.fields.items()}
        if record.name == "ApiResource":
            return Target(texts.get("group"), texts.get("plural"))
        if record.name == "ApiResource::erase" and record.types:
            erased = settled(record.types[0])
            return of_type(erased if isinstance(erased, Named) else None, world)
        if record.name == "ApiResource::from_gvk_with_plural":
            plural = texts.get("2") or HOLE
        elif record.name in ("GroupVersionKind::gvk", "GroupVersionKind"):
            kind = texts.get("3") or texts.get("kind")
            guessed = kind and ("endpoints" if kind == "Endpoints" else default_plural(kind))
            return Target(texts.get("1", texts.get("group")), whole_text(plural or guessed))
    return Target()


def of_request(request: Value) -> tuple[str | None, Target | str]:
    """The verb of an `http::Request`, and its resource or its plain URL. None and `Target()` where not known."""
    url, verb = None, None
    for record in _records(request, _REQUEST_MAKERS):
        method = record.name.rpartition(":")[2].lstrip(".")
        if record.name.startswith("Request::") and method in _VERBS:
            url, verb = record.fields.get("1"), _VERBS[method]
        elif method == "uri":
            url = record.fields.get("1")
    if not isinstance(url, str) or not url.startswith("/"):
        return None, Target()
    path, _, query = url.partition("?")
    match = _RESOURCE_URL.match(path)
    if match is None:
        return verb, Target() if HOLE in path or path.startswith("/api") else path
    if path[match.end() : match.end() + 1] not in ("", "/") or (path[match.end() :] and not match[4]):
        return None, Target()
    if match[3] is None and verb in ("get", "delete"):
        verb = (
            None if HOLE in query else "watch" if "watch=" in query else "list" if verb == "get" else "deletecollection"
        )
    return verb, Target(match[1] or "", match[2] + (match[4] or ""))


def _records(value: Value, makers: tuple[str, ...]) -> Iterator[Record]:
    """Any call but those of the `makers` may give something other than what it was given."""
    todo = [value]
    for part in todo:
        if isinstance(part, Record) and part.name.startswith(makers):
            yield part
            todo += part.fields.values()
