"""The grants of one file as they are written, without rendering it. Good enough to follow them through history."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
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
    """Return the grants of each document that has rules. None if one cannot be parsed."""
    masked = _ACTION_LINE.sub("", _ACTION.sub(ACTION, text))
    roles = []
    for document in _SEPARATOR.split(masked):
        if "verbs" in document:
            try:
                roles.append(frozenset(islice(_grants(document), limits.PERMISSIONS)))
            except yaml.YAMLError:
                return None
    return roles


def spelling(role: frozenset[Written], permission: Permission) -> Written | None:
    """Return how the role writes this permission, if it does."""
    plain = (permission.group or "", permission.resource or permission.url or "", permission.verb)
    if plain in role:
        return plain
    templated = (grant for grant in sorted(role) if ACTION in "".join(grant))
    return next((grant for grant in templated if all(map(_may_render_as, grant, plain))), None)


def _may_render_as(written: str, value: str) -> bool:
    if ACTION not in written:
        return written == value
    return value.startswith(written.partition(ACTION)[0]) and value.endswith(written.rpartition(ACTION)[2])


@dataclass
class _OpenMapping:
    """A mapping that the parser is inside. Only the scalars of its lists are kept."""

    lists: dict[str, list[str]] = field(default_factory=dict)
    key: str | None = None  # the one that awaits its value

    def take(self, scalar: str | None, in_list: bool) -> None:
        """Note a finished node. `scalar` is None for a collection or an alias."""
        if not in_list:  # Keys and values take turns.
            self.key = (scalar or "") if self.key is None else None
        elif self.key is not None and scalar is not None:
            self.lists.setdefault(self.key, []).append(scalar)

    def grants(self) -> Iterator[Written]:
        verbs = self.lists.get("verbs", ())
        yield from product(self.lists.get("apiGroups", ()), self.lists.get("resources", ()), verbs)
        yield from product([""], self.lists.get("nonResourceURLs", ()), verbs)


def _grants(document: str) -> Iterator[Written]:
    """Yield the grants of every mapping that looks like a rule.

    They are read from the parser's events, which no depth of nesting can overflow and no alias can multiply.
    """
    mappings: list[_OpenMapping] = []
    is_mapping: list[bool] = []  # for each open collection
    for event in yaml.parse(document, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
        if isinstance(event, yaml.CollectionStartEvent):
            if len(is_mapping) > limits.YAML_DEPTH:
                raise yaml.YAMLError("nested too deeply")
            is_mapping.append(isinstance(event, yaml.MappingStartEvent))
            if is_mapping[-1]:
                mappings.append(_OpenMapping())
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            closes_mapping = is_mapping.pop()
            if closes_mapping:
                yield from mappings.pop().grants()
        if mappings and isinstance(event, yaml.NodeEvent | yaml.CollectionEndEvent):
            scalar = event.value if isinstance(event, yaml.ScalarEvent) else None
            mappings[-1].take(scalar, in_list=not is_mapping[-1])
