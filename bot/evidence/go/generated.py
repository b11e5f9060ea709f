"""The shape that client-gen and informer-gen give to every clientset, whoever generates it."""

import re
from typing import NamedTuple

from bot.evidence.go.packages import Named

VERSION = r"v\d+(?:(?:alpha|beta)\d+)?"

_GROUP_ACCESSOR = re.compile(r"([A-Z]\w*?)V\d+(?:(?:alpha|beta)\d+)?")
_TYPED = re.compile(rf"/typed/([\w.-]+)/{VERSION}$")
_CLIENTSET = re.compile(r"/(?:kubernetes|versioned|\w*clientset)$")
_INFORMERS = re.compile(rf"/(?:informers(?:/externalversions)?|externalversions)(?:/([\w.-]+)(/{VERSION})?)?$")


class Handle(NamedTuple):
    """A value through which requests can be sent. `group` is the word in the code, such as `core` or `rbac`."""

    name: str
    group: str = ""
    resource: str = ""


def plural(kind: str) -> str:
    word = kind.lower()
    if word.endswith(("s", "x", "z", "ch", "sh")):
        return word + "es"
    return word[:-1] + "ies" if re.search(r"[^aeiou]y$", word) else word + "s"


def handle_of(name: Named) -> Handle | None:
    """The handle that a generated type is, or that a generated constructor returns."""
    is_constructor = name.name.startswith("New")
    if found := _TYPED.search(name.package):
        kind = name.name.removesuffix("Interface")
        if is_constructor or name.name.endswith(("Getter", "Client")) or _GROUP_ACCESSOR.fullmatch(kind):
            only = name.name.removesuffix("Getter").lower() if name.name.endswith("Getter") else ""
            return Handle("group", found[1], only)
        if kind != name.name:
            return Handle("typed", found[1], plural(kind))
    elif _CLIENTSET.search(name.package):
        if is_constructor or name.name in ("Interface", "Clientset"):
            return Handle("clientset")
    elif (found := _INFORMERS.search(name.package)) and found[1] != "internalinterfaces":
        if not found[1]:
            return Handle("factory") if "SharedInformerFactory" in name.name else None
        if name.name in ("Interface", "New"):
            return Handle("informer-version" if found[2] else "informer-group", found[1])
        if kind_of := re.fullmatch(r"(?:New(?:Filtered)?)?(\w+)Informer(?:WithOptions)?", name.name):
            return Handle("informer", found[1], plural(kind_of[1]))
    return None


def group_accessor(method: str) -> Handle | None:
    """`AppsV1()` gives itself away, whatever it is called on."""
    found = _GROUP_ACCESSOR.fullmatch(method)
    return Handle("group", found[1].lower()) if found else None


def step(handle: Handle, method: str) -> Handle | None:
    """What an accessor leads to, as from `CoreV1()` to `Pods()`."""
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
