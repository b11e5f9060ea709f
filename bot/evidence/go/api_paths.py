"""Which resource a path on the API server is about, where some parts of the path are not known."""

import re
from functools import cache

from bot.evidence.go.generated import VERSION
from bot.evidence.go.resources import Resource
from bot.model.kinds import builtin_kinds

HOLE = "%s"
"""Stands for a part of a string that the source does not fix."""

_SERVER = re.compile(r"^(?:https?://[^/]*|%[sv](?=/apis?/))")
_FORMAT_VERB = re.compile(r"%[-+#\d.\[\]]*[a-zA-Z]")
_NAMESPACE_SUBRESOURCES = ("status", "finalize")


def with_holes(template: str) -> str:
    """Return a format string with a hole for each of its verbs."""
    return _FORMAT_VERB.sub(HOLE, template)


def segments(path: str) -> list[str]:
    """Return the parts of a URL's path."""
    return [part for part in _SERVER.sub("", path).partition("?")[0].split("/") if part]


def group_at(path: str) -> str | None:
    """Return the API group that a path such as `/apis/apps/v1` is in, if it says."""
    parts = segments(path)
    if parts[:1] == ["api"]:
        return ""
    return parts[1] if parts[:1] == ["apis"] and len(parts) > 1 and HOLE not in parts[1] else None


def resource_at(path: str, *, may_go_on: bool = False) -> Resource | None:
    """Return the resource that a request for this path is about. None for discovery, and for a URL such as `/metrics`.

    With `may_go_on`, the path is a piece of text to which the code may add more.
    """
    parts = segments(path)
    if parts[:1] not in (["api"], ["apis"]):
        return Resource() if parts and HOLE in parts[0] else None
    group = group_at(path)
    version, *below = parts[1 if parts[0] == "api" else 2 :] or [HOLE]
    if (group is None and len(parts) > 1) or not (HOLE in version or re.fullmatch(VERSION, version)):
        return Resource(group)  # one hole may stand for both the group and the version
    is_open = may_go_on or HOLE in parts[-1]
    if not below:
        return Resource(group) if is_open else None
    return _resource_below_version(group, below, is_open)


def _resource_below_version(group: str | None, parts: list[str], is_open: bool) -> Resource:
    if parts[0] == "namespaces":
        if len(parts) <= 2 and is_open:
            return Resource(group)
        if len(parts) > 2 and parts[2] not in _NAMESPACE_SUBRESOURCES:
            parts = parts[2:]
    resource, subresource = parts[0], "".join(parts[2:3])
    if HOLE in resource + subresource or resource == "watch":
        return Resource(group)
    return Resource(group, f"{resource}/{subresource}" if subresource else resource)


def spelt_resource(text: str) -> Resource | None:
    """Return what a string in the source may be the start of a request for. None if it is no path of Kubernetes.

    Many servers have an `/api/v1`, so there the next part must be one of Kubernetes' resources.
    """
    path = with_holes(text)
    parts = segments(path)
    is_core = parts[:2] == ["api", "v1"] and len(parts) > 2 and parts[2] in _core_resources()
    return resource_at(path, may_go_on=True) if is_core or parts[:1] == ["apis"] else None


@cache
def _core_resources() -> frozenset[str]:
    return frozenset(kind.resource for kind in builtin_kinds() if not kind.group)
