"""The renderings of one file, merged into one tree of everything that it can hold.

A template is rendered several times, with different arms switched on. Each rendering is parsed as YAML and laid over
the tree so far. A mapping's values are matched by key. A list's entries, and documents, are matched by the place in the
source where they were written, since a switch can move an entry to another index. Each node keeps the conditions under
which it was seen, and whether the values in force render it.

    verbs:
      {{- if .Values.write }}
      - patch
      {{- end }}
      - get

With `write: false`, the two renderings are `[get]` and `[patch, get]`. Both times `get` comes from line 5, so the tree
has two entries: `get`, always, and `patch`, under `.Values.write` and not active. A plain manifest is the case of one
rendering. Only the keys that bear on access are kept.
"""

import re
from bisect import bisect_left
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import yaml

from bot.base.conditions import ALWAYS, Condition, both, either, opposite, without
from bot.inputs.yaml.nodes import NULL, pairs
from bot.inputs.yaml.traced import Gap, Spot, Stamp, Text
from bot.model.rbac import Placeholder

# Under these keys, another word means other access. Under the rest, it is mostly another name.
_DECISIVE = frozenset({"kind", "apiGroups", "resources", "verbs", "nonResourceURLs"})
_FILL_IN = re.compile(r"<[^<>\n]+>")  # as in `namespace: <your namespace>`
_SHELL_KEYS = frozenset({"command", "args", "data"})  # Here `<` and `>` redirect.
_LABEL_MAPS = frozenset({"labels", "matchLabels"})
HELM_ANNOTATIONS = ("helm.sh/hook", "helm.sh/hook-weight", "helm.sh/hook-delete-policy", "helm.sh/resource-policy")
_KEYS = (
    _DECISIVE
    | _LABEL_MAPS
    | {"annotations", *HELM_ANNOTATIONS}
    | {"apiVersion", "metadata", "name", "namespace", "rules", "resourceNames", "subjects", "roleRef"}
    | {"aggregationRule", "clusterRoleSelectors", "matchExpressions", "key", "operator", "values"}
    | {"spec", "template", "jobTemplate", "serviceAccountName", "serviceAccount"}
    | {"install", "permissions", "clusterPermissions", "deployments"}
    | {"containers", "initContainers", "image", "command", "args", "env", "value", "valueFrom", "envFrom"}
    | {"lifecycle", "postStart", "preStop", "exec"}
    | {"volumes", "volumeMounts", "configMap", "projected", "sources", "items", "path", "mountPath", "subPath", "data"}
)


class GapLine(NamedTuple):
    """An unknown or empty value that stood on a line of its own."""

    offset: int
    column: int
    gap: Gap


@dataclass(eq=False)
class MergedNode:
    """A node of the merged tree: where it is written, and when it is rendered."""

    spot: Spot
    conditions: dict[Condition, None] = field(default_factory=dict)
    active: bool = False  # the values in force render it

    @cached_property
    def condition(self) -> Condition:
        return either(self.conditions)


@dataclass(eq=False)
class Scalar(MergedNode):
    """One of the values that a slot can have."""

    value: str = ""
    gap: Gap | None = None
    printed: str | None = None  # the value of the chart that ends it, as in `.Values.backups`
    overridden: bool = True  # only ever seen with a naming helper forced off its usual way
    written: Text | None = None  # the rendered source of a command's word or a ConfigMap's file


@dataclass(eq=False)
class Slot(MergedNode):
    """A document, a key's value or a list's entry. `spot` is that of the key, or the entry's start."""

    scalars: dict[Hashable, Scalar] = field(default_factory=dict)
    fields: dict[str, "Slot"] = field(default_factory=dict)
    entries: list["Slot"] = field(default_factory=list)
    gaps: dict[Gap, None] = field(default_factory=dict)
    is_list: bool = False
    is_mapping: bool = False
    known: dict[Hashable, "Slot"] = field(default_factory=dict)  # entries, by the source of any of their parts
    rendering: int = -1  # the last one that had this entry

    def at(self, *keys: str) -> "Slot":
        """The slot below these keys, or an empty one."""
        slot = self
        for key in keys:
            slot = slot.fields.get(key) or Slot(slot.spot)
        return slot

    @property
    def text(self) -> str:
        """The first value that was seen here, or ""."""
        return next((scalar.value for scalar in self.scalars.values()), "")

    @property
    def own_gaps(self) -> list[Gap]:
        """The gaps that stand for this slot's whole value, or for more of its entries."""
        return [*self.gaps, *(scalar.gap for scalar in self.scalars.values() if scalar.gap)]

    def all_gaps(self) -> Iterator[Gap]:
        """Yield the gaps in this slot and below it."""
        yield from self.gaps
        yield from (scalar.gap for scalar in self.scalars.values() if scalar.gap)
        for slot in (*self.fields.values(), *self.entries):
            yield from slot.all_gaps()


class Merger:
    """Adds the documents of one rendering to `documents.entries`, and notes what other renderings should try."""

    def __init__(self, documents: Slot, rendering: int, active: bool) -> None:
        self.documents, self.rendering, self.active = documents, rendering, active
        self.wishes: dict[Condition, None] = {}  # combinations of switches that may render something new
        self.text: Text
        self.gaps: dict[int, list[Gap]] = {}  # by the `id` of the node that they would continue

    def add(self, text: Text, root: yaml.MappingNode, gap_lines: list[GapLine]) -> None:
        """Merge the document that was parsed from `text`."""
        self.text, self.gaps = text, {}
        for index, column, gap in gap_lines:
            self.gaps.setdefault(id(_continued_node(root, index, column)), []).append(gap)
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
            self.wishes = {} if "spec" in keys or "data" in keys else wishes  # Here each arm once is enough.
            self._entry(self.documents, node, keys["kind"][0], ALWAYS, "")
            self.wishes = wishes

    def _identity(self, node: yaml.Node) -> Hashable:
        """Return what is the same for this scalar in every rendering: its source, its call path and its value."""
        at, spot, stamp = self.text.span_at(node.start_mark.index)
        return spot.path, spot.line, spot.column + node.start_mark.index - at, stamp.call_path, node.value

    def _entry(self, parent: Slot, node: yaml.Node, first: yaml.Node, above: Condition, key: str) -> None:
        """Merge a list entry or a document. It may open differently in two arms, so any shared key identifies it."""
        parts = [pair[0] for pair in pairs(node).values()] if isinstance(node, yaml.MappingNode) else [node]
        identities = [self._identity(part) for part in parts if isinstance(part, yaml.ScalarNode)]
        known = (parent.known[identity] for identity in identities if identity in parent.known)
        slot = next((slot for slot in known if slot.rendering != self.rendering), None)
        if slot is None:
            slot = Slot(self._spot(first))
            parent.entries.append(slot)
        slot.rendering = self.rendering
        parent.known.update(dict.fromkeys(identities, slot))
        self._fill(slot, node, self._record(slot, first, above), key)

    def _spot(self, node: yaml.Node, key: str = "") -> Spot:
        """Return where a person would edit this node.

        A word that a helper yields, or that has a value as one part, is edited where it is put together.
        """
        start = node.start_mark.index
        if not isinstance(node, yaml.ScalarNode):
            return self.text.spot_at(start)
        if node.style in ("'", '"') and node.value:
            start += 1
        spans = self.text.spans_in(start, start + len(node.value))
        spots = [stamp.call if stamp.call and key != "verbs" else spot for _, spot, stamp in spans]
        return next((spot for spot in spots if not spot.value), spots[0])

    def _record(self, slot: Slot, node: yaml.Node, above: Condition) -> Condition:
        """Note that this rendering has the slot. Returns its condition here, which includes its parent's, `above`."""
        _, _, stamp = self.text.span_at(node.start_mark.index)
        own = stamp.condition
        if own != above:
            # What lies outside its parent's arm joins another parent when that arm is off.
            for term in without(above, own):
                self.wishes[both(own, opposite((term,)))] = None
            own = both(above, own)
        slot.conditions[own] = None
        slot.active |= self.active
        return own

    def _fill(self, slot: Slot, node: yaml.Node, condition: Condition, key: str) -> None:
        """Merge a node's content into its slot. `key` is the nearest key above the node."""
        if self.gaps:
            slot.gaps.update(dict.fromkeys(self.gaps.get(id(node), ())))
        if isinstance(node, yaml.MappingNode):
            self._mapping(slot, node, condition, key)
        elif isinstance(node, yaml.SequenceNode):
            slot.is_list = True
            for item in node.value:
                self._entry(slot, item, item, condition, key)
        if not node.value or node.tag == NULL:
            for _, _, stamp in self.text.spans_in(node.start_mark.index, node.end_mark.index):
                if stamp.gap and stamp.gap.kind == "empty":
                    slot.gaps[stamp.gap] = None
        if isinstance(node, yaml.ScalarNode) and node.tag != NULL:
            self._scalar(slot, node, condition, key)

    def _mapping(self, slot: Slot, node: yaml.MappingNode, condition: Condition, key: str) -> None:
        slot.is_mapping = True
        is_labels = key in _LABEL_MAPS
        keeps_every_key = is_labels or key in ("rules", "data")  # In a rule, a misspelt key is worth reporting.
        for name, (key_node, value) in pairs(node).items():
            if keeps_every_key or name in _KEYS:
                inner = slot.fields.get(name)
                if inner is None:
                    inner = slot.fields[name] = Slot(self._spot(key_node))
                inner_key = "" if is_labels else "data" if key == "data" else name
                self._fill(inner, value, self._record(inner, key_node, condition), inner_key)

    def _scalar(self, slot: Slot, node: yaml.ScalarNode, condition: Condition, key: str) -> None:
        stamps = [stamp for _, _, stamp in self.text.spans_in(node.start_mark.index, node.end_mark.index)]
        if key in _DECISIVE:
            parts = [both(stamp.condition, stamp.naming) for stamp in stamps]
        else:
            parts = [stamp.condition for stamp in stamps]
        own = both(condition, *parts)
        if len(stamps) > 1:
            self._vary_each_switch(own, fixed=min(*parts, condition, key=len))
        elif stamps[0].naming:
            self._vary_each_switch(own, fixed=condition)
        overridden = without(both(*(stamp.overridden for stamp in stamps)), own)
        if overridden:  # Ask to see the word again with its helper as the values in force leave it.
            self.wishes[both(own, *(opposite((term,)) for term in overridden))] = None
        scalar = slot.scalars.get(node.value)
        if scalar is None:
            gap = _unknown(stamps)
            value = Placeholder(node.value) if gap or is_fill_in(node.value, key) else node.value
            scalar = slot.scalars[node.value] = Scalar(self._spot(node, key), value=value, gap=gap)
            scalar.printed = next((stamp.printed for stamp in stamps if stamp.printed), None)
            if key in _SHELL_KEYS:
                scalar.written = self._content(node)
        scalar.conditions[own] = None
        scalar.active |= self.active
        scalar.overridden &= bool(overridden)

    def _content(self, node: yaml.ScalarNode) -> Text | None:
        """Return the source of a scalar, without its quotes or the first line of its block."""
        start, end = node.start_mark.index, node.end_mark.index
        if node.style in ("|", ">"):
            start = self.text.find("\n", start, end) + 1 or end
        elif node.style:
            start, end = start + 1, end - 1
        return self.text.cut(start, end) if start < end else None

    def _vary_each_switch(self, condition: Condition, fixed: Condition) -> None:
        """A word built from several switches needs each of them flipped while the others stay."""
        for term in without(condition, fixed):
            self.wishes[both(without(condition, (term,)), opposite((term,)))] = None


def is_fill_in(value: str, key: str) -> bool:
    """Return whether the value under this key is one that users are asked to replace."""
    return key not in _SHELL_KEYS and bool(_FILL_IN.search(value))


def _unknown(stamps: list[Stamp]) -> Gap | None:
    """Return the gap of a word's first piece that is not known."""
    for stamp in stamps:
        if stamp.gap and stamp.gap.kind != "empty":
            return stamp.gap
    return None


def _continued_node(root: yaml.Node, index: int, column: int) -> yaml.Node:
    """Return the innermost value that a line at this index and column would continue."""
    node = root
    while isinstance(node, yaml.CollectionNode):
        is_mapping = isinstance(node, yaml.MappingNode)
        before = bisect_left(node.value, index, key=lambda part: (part[0] if is_mapping else part).start_mark.index)
        if not before:
            break
        last = node.value[before - 1]
        opening, inner = last if is_mapping else (last, last)
        if isinstance(inner, yaml.ScalarNode) and inner.tag != NULL:
            break
        # A key's list may stand at the key's own column, but its mapping must be indented.
        needs_indent = is_mapping and isinstance(inner, yaml.MappingNode)
        if node is not root and column < opening.start_mark.column + needs_indent:
            break
        node = inner
    return node
