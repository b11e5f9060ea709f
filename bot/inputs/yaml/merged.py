"""The renderings of one file, united by source position into one tree of everything that it can hold."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import yaml

from bot.base.conditions import ALWAYS, Condition, both, either, opposite, without
from bot.inputs.yaml.nodes import NULL, pairs
from bot.inputs.yaml.traced import Gap, Spot, Text

_DECISIVE = frozenset({"kind", "apiGroups", "resources", "verbs", "nonResourceURLs"})
_FREE = frozenset({"labels", "matchLabels"})
_KEYS = (
    _DECISIVE
    | _FREE
    | {"apiVersion", "metadata", "name", "namespace", "rules", "resourceNames", "subjects", "roleRef"}
    | {"aggregationRule", "clusterRoleSelectors", "matchExpressions", "key", "operator", "values"}
    | {"spec", "template", "jobTemplate", "serviceAccountName", "serviceAccount"}
    | {"install", "permissions", "clusterPermissions"}
    | {"containers", "initContainers", "image", "command", "args", "env", "value"}
    | {"lifecycle", "postStart", "preStop", "exec"}
)


@dataclass(eq=False)
class Sighted:
    spot: Spot
    conditions: dict[Condition, None] = field(default_factory=dict)
    active: bool = False

    @cached_property
    def condition(self) -> Condition:
        return either(self.conditions)


@dataclass(eq=False)
class Scalar(Sighted):
    value: str = ""
    gap: Gap | None = None
    bent: bool = True  # only ever seen with a naming helper forced off its usual way


@dataclass(eq=False)
class Slot(Sighted):
    """A document, a key's value or a list's entry. `spot` is that of the key, or the entry's start."""

    scalars: dict[Hashable, Scalar] = field(default_factory=dict)
    fields: dict[str, "Slot"] = field(default_factory=dict)
    entries: list["Slot"] = field(default_factory=list)
    gaps: dict[Gap, None] = field(default_factory=dict)
    is_list: bool = False
    is_mapping: bool = False
    known: dict[Hashable, "Slot"] = field(default_factory=dict)  # entries, by the source of any of their parts
    rendering: int = -1

    def at(self, *keys: str) -> "Slot":
        """The slot below these keys, or an empty one."""
        slot = self
        for key in keys:
            slot = slot.fields.get(key) or Slot(slot.spot)
        return slot

    @property
    def text(self) -> str:
        return next((scalar.value for scalar in self.scalars.values()), "")

    def all_gaps(self) -> Iterator[Gap]:
        yield from self.gaps
        yield from (scalar.gap for scalar in self.scalars.values() if scalar.gap)
        for slot in (*self.fields.values(), *self.entries):
            yield from slot.all_gaps()


class Merger:
    """Adds the documents of one rendering to `documents.entries`, and notes what other renderings should try."""

    def __init__(self, documents: Slot, rendering: int, active: bool) -> None:
        self.documents, self.rendering, self.active = documents, rendering, active
        self.wishes: dict[Condition, None] = {}
        self.text: Text
        self.gaps: dict[int, list[Gap]] = {}

    def add(self, text: Text, root: yaml.MappingNode, gaps: list[tuple[int, int, Gap]]) -> None:
        """`gaps` stood on lines of their own, at an index and a column."""
        self.text, self.gaps = text, {}
        for index, column, gap in gaps:
            self.gaps.setdefault(id(_owner(root, index, column)), []).append(gap)
        self._document(root)

    def note_account(self, kind: str, account: str, spot: Spot) -> None:
        """An object that we do not read names this account. These gather in `documents.fields`, by kind."""
        users = self.documents.fields.setdefault(kind, Slot(spot))
        users.scalars.setdefault(account, Scalar(spot, value=account))

    def _document(self, node: yaml.Node) -> None:
        keys = pairs(node) if isinstance(node, yaml.MappingNode) else {}
        _, items = keys.get("items") or keys.get("objects") or (None, None)  # of a List, or an OpenShift Template
        if "kind" in keys and isinstance(items, yaml.SequenceNode):
            for item in items.value:
                self._document(item)
        elif "kind" in keys:
            wishes = self.wishes
            self.wishes = {} if "spec" in keys else wishes  # Of a workload, each arm once is enough.
            self._entry(self.documents, node, keys["kind"][0], ALWAYS, "")
            self.wishes = wishes

    def _identity(self, node: yaml.Node) -> Hashable:
        at, spot, stamp = self.text.span_at(node.start_mark.index)
        return spot.path, spot.line, spot.column + node.start_mark.index - at, stamp.trail, node.value

    def _entry(self, parent: Slot, node: yaml.Node, first: yaml.Node, above: Condition, key: str) -> None:
        """The same entry may open differently in two arms, so any key that it shares identifies it."""
        parts = [pair[0] for pair in pairs(node).values()] if isinstance(node, yaml.MappingNode) else [node]
        marks = [self._identity(part) for part in parts if isinstance(part, yaml.ScalarNode)]
        known = (parent.known[mark] for mark in marks if mark in parent.known)
        slot = next((slot for slot in known if slot.rendering != self.rendering), None)
        if slot is None:
            slot = Slot(self._spot(first))
            parent.entries.append(slot)
        slot.rendering = self.rendering
        parent.known.update(dict.fromkeys(marks, slot))
        self._fill(slot, node, self._sight(slot, first, above), key)

    def _spot(self, node: yaml.Node, key: str = "") -> Spot:
        """A word that a helper yields, or that has a value as one part, is edited where it is put together."""
        start = node.start_mark.index + bool(getattr(node, "style", None) in ("'", '"') and node.value)
        if not isinstance(node, yaml.ScalarNode):
            return self.text.span_at(start)[1]
        spans = self.text.spans_in(start, start + len(node.value))
        spots = [stamp.call if stamp.call and key != "verbs" else spot for _, spot, stamp in spans]
        return next((spot for spot in spots if not spot.value), spots[0])

    def _sight(self, slot: Sighted, node: yaml.Node, above: Condition) -> Condition:
        own = self.text.span_at(node.start_mark.index)[2].condition
        if own != above:
            # What lies outside its parent's arm joins another parent when that arm is off.
            self.wishes.update((both(own, opposite((term,))), None) for term in without(above, own))
            own = both(above, own)
        slot.conditions[own] = None
        slot.active |= self.active
        return own

    def _fill(self, slot: Slot, node: yaml.Node, condition: Condition, key: str) -> None:
        if self.gaps:
            slot.gaps.update(dict.fromkeys(self.gaps.get(id(node), ())))
        if isinstance(node, yaml.MappingNode):
            slot.is_mapping = True
            for name, (key_node, value) in pairs(node).items():
                if name in _KEYS or key in _FREE or key == "rules":
                    inner = slot.fields.get(name) or slot.fields.setdefault(name, Slot(self._spot(key_node)))
                    self._fill(inner, value, self._sight(inner, key_node, condition), "" if key in _FREE else name)
        elif isinstance(node, yaml.SequenceNode):
            slot.is_list = True
            for item in node.value:
                self._entry(slot, item, item, condition, key)
        if not node.value or node.tag == NULL:
            spans = self.text.spans_in(node.start_mark.index, node.end_mark.index)
            slot.gaps.update((stamp.gap, None) for _, _, stamp in spans if stamp.gap and stamp.gap.kind == "empty")
        if isinstance(node, yaml.ScalarNode) and node.tag != NULL:
            self._scalar(slot, node, condition, key)

    def _scalar(self, slot: Slot, node: yaml.ScalarNode, condition: Condition, key: str) -> None:
        decisive = key in _DECISIVE
        stamps = [span[2] for span in self.text.spans_in(node.start_mark.index, node.end_mark.index)]
        parts = [both(stamp.condition, stamp.naming) if decisive else stamp.condition for stamp in stamps]
        own = both(condition, *parts)
        if len(stamps) > 1 or stamps[0].naming:
            # A word built from several switches needs each of them tried beside the others.
            for term in without(own, condition if len(stamps) == 1 else min(*parts, condition, key=len)):
                self.wishes[both(without(own, (term,)), opposite((term,)))] = None
        bent = without(both(*(stamp.bent for stamp in stamps)), own)
        if bent:
            self.wishes[both(own, *(opposite((term,)) for term in bent))] = None
        scalar = slot.scalars.get(node.value)
        if scalar is None:
            gap = next((stamp.gap for stamp in stamps if stamp.gap and stamp.gap.kind != "empty"), None)
            scalar = slot.scalars[node.value] = Scalar(self._spot(node, key), value=node.value, gap=gap)
        scalar.conditions[own] = None
        scalar.active |= self.active
        scalar.bent &= bool(bent)


def _owner(root: yaml.Node, index: int, column: int) -> yaml.Node:
    """The innermost value that a line at this index and column would continue."""
    node = root
    while isinstance(node, yaml.CollectionNode):
        mapping = isinstance(node, yaml.MappingNode)
        before = bisect_left(node.value, index, key=lambda part: (part[0] if mapping else part).start_mark.index)
        if not before:
            break
        start, inner = node.value[before - 1] if mapping else (node.value[before - 1],) * 2
        level = column == start.start_mark.column and (not mapping or not isinstance(inner, yaml.MappingNode))
        scalar = isinstance(inner, yaml.ScalarNode) and inner.tag != NULL
        if scalar or (node is not root and column <= start.start_mark.column and not level):
            break
        node = inner
    return node
