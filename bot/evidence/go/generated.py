"""The shape that client-gen and informer-gen give to every clientset, whoever generates it."""

import re
from functools import lru_cache
from typing import NamedTuple

from bot.evidence.go.packages import Named
from bot.model.kinds import default_plural

VERSION = r"v\d+(?:(?:alpha|beta)\d+)?"

_REMEMBERED = 4096
_GROUP_ACCESSOR = re.compile(r"([A-Z]\w*?)V\d+(?:(?:alpha|beta)\d+)?")
_TYPED = re.compile(rf"/typed/([\w.-]+)/{VERSION}$")
_CLIENTSET = re.compile(r"/(?:kubernetes|versioned|\w*clientset)$")
_INFORMERS = re.compile(rf"/(?:informers(?:/externalversions)?|externalversions)(?:/([\w.-]+)(/{VERSION})?)?$")


class Handle(NamedTuple):
    """A value through which requests can be sent. `group` is the word in the code, such as `core` or `rbac`."""

    name: str
    group: str = ""
    resource: str = ""
    package: str = ""  # of the generated client that it comes from


@lru_cache(_REMEMBERED)
def handle_of(name: Named) -> Handle | None:
    """Return the handle that a generated type is, or that a generated constructor returns."""
    handle = _handle_of(name)
    return handle and handle._replace(package=name.package)


def _handle_of(name: Named) -> Handle | None:
    if found := _TYPED.search(name.package):
        return _typed_handle(name.name, group=found[1])
    if _CLIENTSET.search(name.package):
        is_clientset = name.name.startswith("New") or name.name in ("Interface", "Clientset")
        return Handle("clientset") if is_clientset else None
    if (found := _INFORMERS.search(name.package)) and found[1] != "internalinterfaces":
        return _informer_handle(name.name, group=found[1], has_version=bool(found[2]))
    return None


def _typed_handle(name: str, group: str) -> Handle | None:
    """Return the handle for a name in a package such as `typed/apps/v1`."""
    if name.endswith("Getter"):  # `DeploymentsGetter` leads to one resource of the group
        return Handle("group", group, name.removesuffix("Getter").lower())
    kind = name.removesuffix("Interface")
    if name.startswith("New") or name.endswith("Client") or _GROUP_ACCESSOR.fullmatch(kind):
        return Handle("group", group)
    return Handle("typed", group, default_plural(kind)) if name.endswith("Interface") else None


def _informer_handle(name: str, group: str | None, has_version: bool) -> Handle | None:
    """Return the handle for a name in a package such as `informers`, `informers/apps` or `informers/apps/v1`."""
    if not group:
        return Handle("factory") if "SharedInformerFactory" in name else None
    if name in ("Interface", "New"):
        return Handle("informer-version" if has_version else "informer-group", group)
    if found := re.fullmatch(r"(?:New(?:Filtered)?)?(\w+)Informer(?:WithOptions)?", name):
        return Handle("informer", group, default_plural(found[1]))
    return None


@lru_cache(_REMEMBERED)
def group_accessor(method: str) -> Handle | None:
    """Return the group's handle for a method named like `AppsV1`, whatever it is called on."""
    found = _GROUP_ACCESSOR.fullmatch(method)
    return Handle("group", found[1].lower()) if found else None


@lru_cache(_REMEMBERED)
def step(handle: Handle, method: str) -> Handle | None:
    """Return the handle that an accessor leads to, as from `CoreV1()` to `Pods()`."""
    accessed = _step(handle, method)
    return accessed and accessed._replace(package=handle.package)


def _step(handle: Handle, method: str) -> Handle | None:
    match handle.name:
        case "clientset":
            return group_accessor(method)
        case "group" if handle.resource in ("", method.lower()):
            return Handle("typed", handle.group, method.lower())
        case "factory":
            return Handle("informer-group", method.lower())
        case "informer-group":
            return Handle("informer-version", handle.group)
        case "informer-version":
            return Handle("informer", handle.group, method.lower())
    return None
