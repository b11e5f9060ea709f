"""Rewriting one rule so that it grants less, as one rule, as several, or as none."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import TypeAlias

from bot.fix.guards import guarded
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
    """The edit, and what it removes. `permissions` are all that this text yields, in any role."""
    if any(held.url for held in permissions):
        raise Unsafe("it names both resources and URLs")
    cells = {held: tuple(rule.entry(item) for item in held.items[:3]) for held in permissions}
    axes = [{cell[axis] for cell in cells.values()} for axis in range(3)]
    kept = {cell for held, cell in cells.items() if held not in unwanted}
    shared = any(cells[held] in kept and None not in cells[held] for held in unwanted)
    unseen = [_unseen(rule, field, keys) for field, keys in zip(_AXES, axes, strict=True)]
    axes = [keys | more for keys, more in zip(axes, unseen, strict=True)]
    kept |= {cell for cell in product(*axes) if any(key in more for key, more in zip(cell, unseen, strict=True))}

    parts = parts_of(kept)
    divisible = all(None in keys for part in parts for keys, whole in zip(part, axes, strict=True) if None in whole)
    if len(parts) > 1 and (not divisible or _ANCHOR.search(rule.source.masked)):
        parts = [tuple(frozenset(cell[axis] for cell in kept) for axis in range(3))]
    parts = [tuple(keys | (whole & {None}) for keys, whole in zip(part, axes, strict=True)) for part in parts]
    removed = [held for held, cell in cells.items() if not any(_holds(part, cell) for part in parts)]
    if not removed:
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


def _unseen(rule: WrittenRule, field: str, keys: set[_Key]) -> set[_Key]:
    """What may grant more than was judged, once users set their own values. All of that has to stay."""
    written: set[_Key] = {rule.originals[entry] for entry in rule.entries(field)}
    silent = written - keys
    elsewhere = None in keys
    if field == "verbs":
        return silent | ({None} if field in rule.open_fields and not elsewhere else set())
    return silent | ({None} if field in rule.open_fields or elsewhere else set())


def _holds(part: _Part, cell: _Cell) -> bool:
    return all(key in keys for key, keys in zip(cell, part, strict=True))


def _rank(part: _Part, heading: str) -> tuple[bool, list[int]]:
    """The rule's comment stays above the first part, so a part that it names goes first."""
    named = any(names(heading, entry.value or "") for entry in part[1] if entry)
    return not named, [min((entry.start for entry in part[axis] if entry), default=0) for axis in (1, 0, 2)]


def _text(rule: WrittenRule, part: _Part) -> str:
    lists = [([rule.originals[e] for e in rule.entries(field)], keys) for field, keys in zip(_AXES, part, strict=True)]
    thinned = [([e.start for e in entries], [e.start for e in entries if e in keys]) for entries, keys in lists]
    for (before, after), keys in zip(thinned, part, strict=True):
        if before and not after and None in keys:
            raise Unsafe("only entries that come from elsewhere would be left in one of its lists")
    return guarded(rule, list(_deletions(rule, part)), thinned)


def _deletions(rule: WrittenRule, part: _Part) -> Iterator[Splice]:
    for field, keys in zip(_AXES, part, strict=True):
        for found in rule.fields.get(field, ()):
            gone = {entry for entry in found.entries if rule.originals[entry] not in keys}
            yield from without(rule.source, found, gone, runs=field == "verbs")
