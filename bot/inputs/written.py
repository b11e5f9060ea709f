"""The grants of one file as they are written, without rendering it. Good enough to follow them through history."""

import re
from collections.abc import Iterator
from itertools import islice, product
from typing import TypeAlias

import yaml

from bot.base import limits
from bot.model.rbac import Permission

Written: TypeAlias = tuple[str, str, str]
"""Group, resource or URL, and verb. `ACTION` stands for a template action."""

ACTION = "§"
_ACTION = re.compile(r"\{\{(?:(?!\{\{).)*?\}\}", re.DOTALL)
_ACTION_LINE = re.compile(rf"^[ \t{ACTION}]+$", re.MULTILINE)
_SEPARATOR = re.compile(r"^---.*", re.MULTILINE)


def written_roles(text: str) -> list[frozenset[Written]] | None:
    """The grants of each document that has rules. None if one cannot be parsed."""
    roles = []
    for document in _SEPARATOR.split(_ACTION_LINE.sub("", _ACTION.sub(ACTION, text))):
        if "verbs" in document:
            try:
                roles.append(frozenset(islice(_grants(document), limits.PERMISSIONS)))
            except yaml.YAMLError:
                return None
    return roles


def spelling(role: frozenset[Written], permission: Permission) -> Written | None:
    """How the role writes this permission, if it does."""
    plain = (permission.group or "", permission.resource or permission.url or "", permission.verb)
    if plain in role:
        return plain
    templated = (grant for grant in sorted(role) if ACTION in "".join(grant))
    return next((grant for grant in templated if all(map(_may_render_as, grant, plain))), None)


def _may_render_as(written: str, value: str) -> bool:
    if ACTION not in written:
        return written == value
    return value.startswith(written.partition(ACTION)[0]) and value.endswith(written.rpartition(ACTION)[2])


def _grants(document: str) -> Iterator[Written]:
    """Read from the parser's events, which no depth of nesting can overflow and no alias can multiply."""
    mappings: list[tuple[dict[str, list[str]], list[str]]] = []  # the lists so far, and the key that awaits a value
    in_mapping: list[bool] = []
    for event in yaml.parse(document, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
        if isinstance(event, yaml.CollectionStartEvent):
            if len(in_mapping) > limits.YAML_DEPTH:
                raise yaml.YAMLError("nested too deeply")
            in_mapping.append(isinstance(event, yaml.MappingStartEvent))
            if in_mapping[-1]:
                mappings.append(({}, []))
            continue
        if isinstance(event, yaml.CollectionEndEvent) and in_mapping.pop():
            rule = mappings.pop()[0]
            yield from product(rule.get("apiGroups", ()), rule.get("resources", ()), rule.get("verbs", ()))
            yield from product([""], rule.get("nonResourceURLs", ()), rule.get("verbs", ()))
        if not mappings or not isinstance(event, yaml.NodeEvent | yaml.CollectionEndEvent):
            continue
        lists, key = mappings[-1]
        value = event.value if isinstance(event, yaml.ScalarEvent) else ""
        if in_mapping[-1]:
            key[:] = [] if key else [value]
        elif key and isinstance(event, yaml.ScalarEvent):
            lists.setdefault(key[0], []).append(value)
