"""Rewriting one rule so that it grants less, as one rule, as several, or as none.

A rule grants every combination of its groups, resources and verbs: a grid, with a cell for each. The unwanted cells are
struck out, and the rest is covered with parts that are whole grids again. Each part is the rule's own text with some
entries deleted. `[pods, services]` with `[get, list]`, less `list` on services, becomes two parts: `[pods]` with
`[get, list]`, and `[services]` with `[get]`.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import TypeAlias

from bot.fix.guards import EntryOffsets, guarded
from bot.fix.lists import Entry, without
from bot.fix.parts import parts_of
from bot.fix.template import Splice, Unsafe
from bot.fix.written import WrittenRule
from bot.inputs.yaml.comments import names
from bot.model.rbac import Permission

_AXES = ("apiGroups", "resources", "verbs")
_ANCHOR = re.compile(r"[:-]\s+&\w")

_Key: TypeAlias = Entry | None
"""None stands for all that comes from elsewhere: a value, a helper or an alias."""
_Cell: TypeAlias = tuple[_Key, ...]
_Part: TypeAlias = tuple[frozenset[_Key], ...]


def narrow(
    rule: WrittenRule, permissions: Sequence[Permission], unwanted: Collection[Permission]
) -> tuple[list[Splice], list[Permission]]:
    """Return the splices, and what they remove. `permissions` are all that this text yields, in any role."""
    if any(held.url for held in permissions):
        raise Unsafe("it names both resources and URLs")
    cells = {held: _cell(rule, held) for held in permissions}
    kept = {cell for held, cell in cells.items() if held not in unwanted}
    parts = _covering_parts(rule, cells.values(), kept)
    removed = [held for held, cell in cells.items() if not _is_covered(cell, parts)]
    if not removed:
        shared = any(cells[held] in kept and None not in cells[held] for held in unwanted)
        raise Unsafe(
            "the same text also grants it where it has to stay"
            if shared
            else "part of the rule comes from a value, a helper or a YAML anchor"
        )
    if not parts:
        return rule.deletion(), removed
    heading = rule.file.text[rule.file.comment_start(rule.start) : rule.start]
    parts.sort(key=lambda part: _rank(part, heading))
    return [Splice(rule.start, rule.end, rule.joined([_text(rule, part) for part in parts]))], removed


def _cell(rule: WrittenRule, held: Permission) -> _Cell:
    return tuple(rule.entry(item) for item in held.items[:3])


def _covering_parts(rule: WrittenRule, cells: Collection[_Cell], wanted: set[_Cell]) -> list[_Part]:
    """Return parts that grant the wanted cells, and those that were not judged."""
    axes: list[set[_Key]] = []
    unseen: list[set[_Key]] = []
    for axis, field in enumerate(_AXES):
        judged = {cell[axis] for cell in cells}
        unseen.append(_unseen(rule, field, judged))
        axes.append(judged | unseen[axis])
    kept = set(wanted)
    for cell in product(*axes):
        if any(key in keys for key, keys in zip(cell, unseen, strict=True)):
            kept.add(cell)

    parts = parts_of(kept)
    # What comes from elsewhere cannot be deleted from a part, and an anchor cannot be written twice.
    divisible = all(part == _with_outside_entries(part, axes) for part in parts)
    if len(parts) > 1 and (not divisible or _ANCHOR.search(rule.source.masked)):
        parts = [tuple(frozenset(keys) for keys in zip(*kept, strict=True))]
    return [_with_outside_entries(part, axes) for part in parts]


def _with_outside_entries(part: _Part, axes: Sequence[set[_Key]]) -> _Part:
    """Return the part with None on each axis where the rule takes entries from elsewhere."""
    return tuple(keys | (whole & {None}) for keys, whole in zip(part, axes, strict=True))


def _unseen(rule: WrittenRule, field: str, keys: set[_Key]) -> set[_Key]:
    """Return what may grant more than was judged, once users set their own values. All of that has to stay."""
    written: set[_Key] = {rule.originals[entry] for entry in rule.entries(field)}
    silent = written - keys
    elsewhere = None in keys
    if field == "verbs":
        return silent | ({None} if field in rule.open_fields and not elsewhere else set())
    return silent | ({None} if field in rule.open_fields or elsewhere else set())


def _is_covered(cell: _Cell, parts: Sequence[_Part]) -> bool:
    return any(all(key in keys for key, keys in zip(cell, part, strict=True)) for part in parts)


def _rank(part: _Part, heading: str) -> tuple[bool, list[int]]:
    """The rule's comment stays above the first part, so a part that it names goes first."""
    named = any(names(heading, entry.value or "") for entry in part[1] if entry)
    return not named, [min((entry.start for entry in part[axis] if entry), default=0) for axis in (1, 0, 2)]


def _text(rule: WrittenRule, part: _Part) -> str:
    """Return the rule's text with only the entries of this part."""
    lists = []
    for field, keys in zip(_AXES, part, strict=True):
        entries = [rule.originals[entry] for entry in rule.entries(field)]
        before = [entry.start for entry in entries]
        after = [entry.start for entry in entries if entry in keys]
        lists.append(EntryOffsets(before, after))
        if before and not after and None in keys:
            raise Unsafe("only entries that come from elsewhere would be left in one of its lists")
    return guarded(rule, list(_deletions(rule, part)), lists)


def _deletions(rule: WrittenRule, part: _Part) -> Iterator[Splice]:
    for field, keys in zip(_AXES, part, strict=True):
        for found in rule.fields.get(field, ()):
            gone = {entry for entry in found.entries if rule.originals[entry] not in keys}
            yield from without(rule.source, found, gone, runs=field == "verbs")
