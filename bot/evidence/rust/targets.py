"""The resource that a call is about: from its type, from a constant `ApiResource`, or from a URL."""

import re
from collections.abc import Iterator

from bot.evidence.effects import Target
from bot.evidence.rust import ir
from bot.evidence.rust.constants import HOLE, Record, Value, whole_text
from bot.evidence.rust.library import KIND
from bot.evidence.rust.modules import Declared
from bot.evidence.rust.types import Named, head_of, settled
from bot.evidence.rust.world import World
from bot.model.kinds import builtin_kinds, default_plural

DYNAMIC = ("kube::DynamicObject", "kube::Object")

_RESOURCE_URL = re.compile(
    r"/(?:api|apis/([^/\0]+))/[^/]+/(?:namespaces/[^/]+/(?=.))?([a-z0-9]+)(?:/([^/]+)(/[a-z]+)?)?"
)
_MAKERS = ("Api::", "ApiResource", "GroupVersionKind")
_REQUEST_MAKERS = ("Request::", ".uri", ".method", ".header", ".body")
_VERBS = {"get": "get", "post": "create", "put": "update", "patch": "patch", "delete": "delete"}


def written(target: str) -> Target:
    """Return the target that a table spells `apps:deployments`, or `pods` for the core group."""
    group, _, resource = target.rpartition(":")
    return Target(group, resource)


def of_type(ty: Named | None, world: World) -> Target:
    """Return the resource that a Rust type stands for."""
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
    """Return the kind of an `Api<DynamicObject>`, from the arguments that it was made with."""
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
    """Return an `http::Request`'s verb, and its resource or plain URL. None and `Target()` where not known."""
    verb, url = _verb_and_url(request)
    if not isinstance(url, str) or not url.startswith("/"):
        return None, Target()
    path, _, query = url.partition("?")
    match = _RESOURCE_URL.match(path)
    if match is None:
        may_be_resource = HOLE in path or path.startswith("/api")
        return verb, Target() if may_be_resource else path
    group, resource, name, subresource = match.groups()
    rest = path[match.end() :]
    if rest and not (subresource and rest.startswith("/")):  # only a subresource, such as `proxy`, has a path below it
        return None, Target()
    if name is None:
        verb = _collection_verb(verb, query)
    return verb, Target(group or "", resource + (subresource or ""))


def _verb_and_url(request: Value) -> tuple[str | None, Value]:
    """Return what `Request::get(url)` and its like, or a builder's `.uri(url)`, were given."""
    verb, url = None, None
    for record in _records(request, _REQUEST_MAKERS):
        method = record.name.rpartition(":")[2].lstrip(".")
        if record.name.startswith("Request::") and method in _VERBS:
            verb, url = _VERBS[method], record.fields.get("1")
        elif method == "uri":
            url = record.fields.get("1")
    return verb, url


def _collection_verb(verb: str | None, query: str) -> str | None:
    """Return the RBAC verb of a request that names no object, or None when its query is not a constant."""
    if verb not in ("get", "delete"):
        return verb
    if HOLE in query:
        return None
    if "watch=" in query:
        return "watch"
    return "list" if verb == "get" else "deletecollection"


def _records(value: Value, makers: tuple[str, ...]) -> Iterator[Record]:
    """Yield the nested calls of the `makers`. Any other call may give something other than what it was given."""
    todo = [value]
    for part in todo:
        if isinstance(part, Record) and part.name.startswith(makers):
            yield part
            todo += part.fields.values()
