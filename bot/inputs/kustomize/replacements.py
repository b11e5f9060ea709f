"""`replacements`: a field of one object, copied into fields of others."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bot.base.limits import PastLimit, Unreadable
from bot.base.prose import code
from bot.inputs.kustomize.nodes import (
    Fields,
    Node,
    Word,
    at,
    check_depth,
    fault,
    is_true,
    items,
    mappings,
    text,
    word,
    words,
)
from bot.inputs.kustomize.resources import ACCESS_KINDS, Id, Resource
from bot.inputs.kustomize.selectors import equals_id, has_labels, matches, names_id
from bot.inputs.kustomize.state import State
from bot.model.rbac import NotChecked, Place

_PART = re.compile(r"\[[^\]]*+\]|(?:\\\.|[^.])++")
_NUMBER = re.compile(r"-?\d{1,9}")
_NAME = "metadata.name"


@dataclass(frozen=True)
class Replacements:
    entry: Fields  # one replacement, or the entry that names their file
    path: str | None = None

    def apply(self, state: State) -> None:
        documents = state.files.documents(self.path) if self.path else [self.entry]
        for document in documents:
            for replacement in items(document) or [document]:
                if isinstance(replacement, Fields):
                    _replace(state, replacement)


def _replace(state: State, replacement: Fields) -> None:
    value: Node | Unreadable
    try:
        value = word(replacement, "sourceValue") or _source(state, replacement)
    except PastLimit:
        raise
    except Unreadable as problem:
        value = problem  # It matters only if a target does.
    for target in mappings(replacement, "targets"):
        _apply_to(state, target, value)


def _apply_to(state: State, target: Fields, value: Node | Unreadable) -> None:
    def note_unread_part(reason: str) -> None:
        inputs = frozenset({target.place.path})
        state.not_checked[NotChecked(*target.place, "this replacement", reason, inputs)] = None

    def change(resource: Resource) -> Resource:
        if not _is_target(target, resource):
            return resource
        if not isinstance(value, Unreadable):
            return resource.edited(_copied(state, resource.document, target, value))
        if not (state.incomplete and resource.decides_access):
            raise value
        note_unread_part("its source may be an object that was not read")
        return resource

    state.change_each(change)
    kind = word(target, "select", "kind")
    if state.incomplete and kind and any(matches(kind, name) for name in ACCESS_KINDS):
        note_unread_part("it may apply to an object that was not read")


def _source(state: State, replacement: Fields) -> Node:
    source = replacement.get("source")
    state.budget.spend(len(state.resources))
    found = [one for one in state.resources if any(equals_id(source, name) for name in one.ids)]
    if len(found) != 1:
        raise fault(f"the source of this replacement fits {len(found)} objects, and must fit one", replacement.place)
    path = text(source, "fieldPath") or _NAME
    value = look_up(found[0].document, path, replacement.place)
    if value is None:
        raise fault(f"the source of this replacement has no {code(path)}", replacement.place)
    delimiter = text(source, "options", "delimiter")
    if not delimiter:
        return value
    index = _index(at(source, "options"))
    if not isinstance(value, Word) or not 0 <= index <= value.count(delimiter):
        raise fault(f"the source of this replacement has no part {index}", replacement.place)
    return value.renamed(value.split(delimiter)[index])


def _index(options: Node) -> int:
    index = text(options, "index")
    return int(index) if _NUMBER.fullmatch(index) else 0


def _split(path: str, place: Place) -> list[str]:
    """Split `a.[name=b].[c.d/e]` into `a`, `[name=b]` and `c.d/e`."""
    parts = [part.replace("\\.", ".") for part in _PART.findall(path)]
    check_depth(parts, place)
    return [part[1:-1] if part.startswith("[") and "=" not in part else part for part in parts]


def look_up(node: Node, path: str, place: Place) -> Node:
    """Return the field at a path such as `spec.containers.[name=app].image`, or None."""
    for part in _split(path, place):
        if not isinstance(node, list):
            node = at(node, part)
        elif part.startswith("["):
            key, _, wanted = part[1:-1].partition("=")
            node = next((entry for entry in node if (text(entry, key) if key else entry) == wanted), None)
        elif part == "-" or _NUMBER.fullmatch(part):
            node = next(iter(node[-1 if part == "-" else int(part) :]), None)
        else:
            return None
    return node


def _is_target(target: Fields, resource: Resource) -> bool:
    select = target.get("select")
    if not isinstance(select, Fields) or not has_labels(select, resource):
        return False
    for reject in mappings(target, "reject"):
        by_label = text(reject, "labelSelector") or text(reject, "annotationSelector")
        by_id = any(text(reject, key) for key in Id._fields)
        if by_label and has_labels(reject, resource):
            return False
        if by_id and any(names_id(reject, one) for one in resource.ids):
            return False
    return any(names_id(select, one) for one in resource.ids)


def _copied(state: State, document: Node, target: Fields, value: Node) -> Node:
    options = target.get("options")
    for path in words(target, "fieldPaths") or [Word(_NAME, target.place)]:
        walk = _Walk(state, path.place, is_true(options, "create"), lambda old: _put(state, old, value, options))
        document = walk.edit(document, _split(path, path.place))
        if not walk.found:
            raise fault(f"the target of this replacement has no {code(path)}", path.place)
    return document


def _put(state: State, old: Node, value: Node, options: Node) -> Node:
    """Return a field's new value. A whole value is edited at its source, and a part of one where the rest is."""
    if not isinstance(value, Word):
        state.budget.spend_on_copy(value)
        return value
    written = old.written if isinstance(old, Word) else None
    delimiter = text(options, "delimiter")
    if not delimiter:
        return Word(value, value.place, written)
    parts, index = text(old).split(delimiter), _index(options)
    if index < 0:
        parts.insert(0, value)
    else:
        parts[index : index + 1] = [value]
    state.budget.spend(sum(map(len, parts)) // 16)
    return Word(delimiter.join(parts), old.place if isinstance(old, Word) else value.place, written)


@dataclass
class _Walk:
    """Changes each field that a path fits."""

    state: State
    place: Place
    create: bool
    change: Callable[[Node], Node]
    found: bool = False

    def edit(self, node: Node, path: Sequence[str]) -> Node:
        self.state.budget.spend(1)
        if not path:
            self.found = True
            return self.change(node)
        part = path[0]
        if isinstance(node, Word):  # Kustomize edits YAML inside a string. No field that is read here holds any.
            self.found = True
            return node
        is_entry = part == "*" or part.startswith("[") or part.isdecimal()
        if node is None and self.create:
            node = [] if is_entry else Fields(self.place)
        if isinstance(node, list) and is_entry:
            return self._entries(node, part, path[1:])
        if isinstance(node, Fields) and (part in node or self.create):
            return node.with_field(Word(part, self.place, part), self.edit(node.get(part), path[1:]))
        return node

    def _entries(self, node: list[Node], part: str, rest: Sequence[str]) -> Node:
        entries = list(node)
        self.state.budget.spend(len(entries))
        if part == "*":
            chosen = list(range(len(entries)))
        elif part.startswith("["):
            chosen = self._matching(entries, part)
        else:
            index = int(part[:10])
            if self.create and index == len(entries):
                entries.append(None)
            chosen = [index] if index < len(entries) else []
        for index in chosen:
            entries[index] = self.edit(entries[index], rest)
        return entries

    def _matching(self, entries: list[Node], part: str) -> list[int]:
        """Return the entries that `[key=pattern]` fits anywhere in their value. With `create`, add one if none does."""
        key, _, wanted = part[1:-1].partition("=")
        pattern = Word(f"(?s:.*)(?:{wanted})(?s:.*)", self.place)
        values = [word(entry, key) if key else word(entry) for entry in entries]
        chosen = [index for index, value in enumerate(values) if value and matches(pattern, value)]
        if chosen or not self.create:
            return chosen
        made = Word(wanted, self.place, wanted)
        entries.append(Fields(self.place, [(key, made)]) if key else made)
        return [len(entries) - 1]
