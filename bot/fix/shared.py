"""Lists of verbs that are written outside their rule: in a values file, in a helper, or under a YAML anchor."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain

from bot.fix.edits import Edit, about
from bot.fix.lists import Entry, Listing, without
from bot.fix.reading import Reading
from bot.fix.template import Template, Unsafe
from bot.model.rbac import Permission, Place, Rule

_VERB = r"""(?P<entry>(?P<quote>["']?)(?P<verb>[a-z*]+)(?P=quote))"""
_IN_BLOCK = re.compile(rf" *- +{_VERB}\s*(?:#.*\s*)?")
_FLOW = re.compile(r"""\[[a-z*"', ]+\]""")


def shared_verbs(reading: Reading, rules: Sequence[Rule], unwanted: Collection[Permission]) -> Iterator[Edit]:
    """Yield an edit for each such list. A verb leaves it only if it is unused in every rule that takes it."""
    for (path, found), gone in _unused_entries(reading, rules, unwanted).items():
        if len(gone) < len(found.entries):
            removed = tuple(chain.from_iterable(gone.values()))
            splices = without(reading.file(removed[0].place), found, gone, runs=True)
            yield Edit(about("remove", removed), {path: splices}, removes=removed)


def _unused_entries(
    reading: Reading, rules: Sequence[Rule], unwanted: Collection[Permission]
) -> dict[tuple[str, Listing], dict[Entry, list[Permission]]]:
    """Return, by path and list, the entries that yield only unwanted permissions, with those permissions."""
    users: dict[tuple[Place, str], list[Permission]] = {}
    outside: set[Place] = set()
    for rule in rules:
        rule_end = Place(rule.place.path, rule.last_line)
        for held in rule.permissions:
            users.setdefault((held.place, held.verb), []).append(held)
            if held in unwanted and not rule.place <= held.place <= rule_end:
                outside.add(held.place)
    lists: dict[tuple[str, Listing], dict[Entry, list[Permission]]] = {}
    for (place, verb), permissions in users.items():
        if place in outside and all(held in unwanted for held in permissions):
            with suppress(Unsafe):
                file = reading.file(place)
                found = _listing(file, place.line - 1)
                for entry in found.entries:
                    if entry.value == verb and file.index(entry.start) == place.line - 1:
                        lists.setdefault((place.path, found), {})[entry] = permissions
    return lists


def _listing(file: Template, index: int) -> Listing:
    """Return the plain verbs around this line, up to any action. Empty if the line holds no such list."""
    line = file.lines[index]
    if len(flows := list(_FLOW.finditer(file.text, line.start, line.end))) == 1:
        return Listing(tuple(map(_entry, re.compile(_VERB).finditer(file.text, *flows[0].span()))), flow=True)
    entries = []
    for lines in file.lines[index::-1], file.lines[index + 1 :]:
        for one in (one for one in lines if one.kind not in ("comment", "blank")):
            found = _IN_BLOCK.fullmatch(file.text, one.start, one.end)
            if not found or one.indent != line.indent:
                break
            entries.append(_entry(found))
    return Listing(tuple(sorted(entries)), flow=False)


def _entry(found: re.Match[str]) -> Entry:
    return Entry(*found.span("entry"), found["verb"])
