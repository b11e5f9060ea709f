"""A rule's permissions and comments, from its merged YAML."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, product
from typing import NamedTuple

from bot.base.conditions import ALWAYS, Condition, Switch, both, either, opposite, possible, without
from bot.base.limits import Unreadable
from bot.base.prose import code, sentence
from bot.base.spelling import nearest
from bot.inputs.yaml.commentary import Commentary
from bot.inputs.yaml.comments import explanation
from bot.inputs.yaml.merged import Scalar, Slot
from bot.inputs.yaml.traced import Gap
from bot.model.rbac import Item, Permission, Place, Placeholder, Ref, Rule

FIELDS = ("apiGroups", "resources", "nonResourceURLs", "verbs", "resourceNames")

_possible = lru_cache(maxsize=4096)(possible)


class _Written(NamedTuple):
    item: Item
    condition: Condition
    active: bool


class _Names(NamedTuple):
    items: tuple[Item, ...]
    condition: Condition
    active: bool


class RuleReader:
    """Reads one entry of `rules` once, for every role that it can belong to."""

    def __init__(self, slot: Slot, commentary: Callable[[str], Commentary]) -> None:
        self.slot, self.commentary = slot, commentary
        self.scalars = {name: list(_scalars(slot.at(name), name)) for name in FIELDS}
        everything = list(chain.from_iterable(self.scalars.values()))
        self.words = [scalar.value for scalar in everything]
        self.sources = {scalar.spot.value for scalar in everything if scalar.spot.value}
        self.place = self._first_line()
        lines = [scalar.spot.line for scalar in everything if scalar.spot.path == self.place.path]
        self.last_line = commentary(self.place.path).end(self.place.line, max(lines, default=0))
        self.claimed: set[Place] = set()
        self.written = {name: self._written(name) for name in FIELDS}
        self.heading = self._heading()
        inside = (entry.item.comment for entry in chain.from_iterable(self.written.values()))
        self.comment = self.heading or _joined(list(dict.fromkeys(filter(None, inside))))

    @property
    def size(self) -> int:
        groups, resources, urls, verbs, names = (len(self.written[name]) for name in FIELDS)
        return (groups * resources + urls) * verbs * max(names, 1)

    def _first_line(self) -> Place:
        """A rule that a template prints for each entry of a values list is edited there."""
        spots = [self.slot.spot, *(slot.spot for slot in self.slot.fields.values())]
        resources = [scalar.spot for scalar in self.scalars["resources"]]
        spots += resources if all(spot.entry for spot in resources) else []
        entry = next((spot for spot in spots if spot.entry), None)
        return Place(entry.path, entry.entry) if entry else self.slot.spot.place

    def _written(self, name: str) -> list[_Written]:
        found: dict[tuple[str, Condition], _Written] = {}
        for scalar in self.scalars[name]:
            if scalar.gap and name not in ("resourceNames", "apiGroups"):
                continue
            place, lines = scalar.spot.place, []
            # The comment on a single value describes the setting, and not the rule that uses it.
            if place != self.place and (scalar.spot.value or "0").rpartition(".")[2].isdigit():
                source = self.commentary(place.path)
                lines = [*source.above(place.line), place.line]
                self.claimed.update(Place(place.path, line) for line in lines)
            comment = explanation(self.commentary(place.path).text(lines), self.words)
            entry = _Written(Item(name, scalar.value, place, comment), self._plain(scalar.condition), scalar.active)
            found.setdefault((scalar.value, entry.condition), entry)
        return list(found.values())

    def _plain(self, condition: Condition) -> Condition:
        """That a values list is not empty is no condition of the rules in it."""
        if not self.sources:
            return condition
        return tuple(
            term
            for term in condition
            if not (
                isinstance(term, Switch)
                and term == Switch(term.subject)
                and any(f"{source}.".startswith(f"{term.subject}.") for source in self.sources)
            )
        )

    def _heading(self) -> str | None:
        path, line = self.place
        source, printed = self.commentary(path), self.slot.spot
        inside = [number for number in range(line, self.last_line + 1) if Place(path, number) not in self.claimed]
        template = self.commentary(printed.path)
        return (
            explanation(source.text(source.above(line)), self.words)
            or explanation(source.text(inside), self.words)
            or (explanation(template.text(template.above(printed.line)), self.words) if printed.path != path else None)
        )

    def _name_sets(self) -> list[_Names]:
        """The names under each condition, and no names where all of them can be off."""
        given, rule = self.written["resourceNames"], self._plain(self.slot.condition)
        by_condition: dict[tuple[Condition, bool], list[Item]] = {}
        for item, condition, active in given:
            by_condition.setdefault((condition, active), []).append(item)
        sets = [_Names(tuple(items), *when) for when, items in by_condition.items()]
        none = opposite(either(without(names.condition, rule) for names in sets)) if sets else ALWAYS
        active = self.slot.active and not any(names.active for names in sets)
        if active or _possible(rule, none):
            sets.append(_Names((), none if _possible(rule, none) else ALWAYS, active))
        return self._not_only_supplied(sets) or sets

    def _not_only_supplied(self, sets: list[_Names]) -> list[_Names]:
        """Return the sets, without those whose every name is one that users might supply."""
        supplied = {scalar.value for scalar in self.scalars["resourceNames"] if scalar.gap and not scalar.active}
        kept = []
        for names in sets:
            values = {item.value for item in names.items}
            if not values or values - supplied:
                kept.append(names)
        return kept

    def rule(self, role: Ref, role_condition: Condition, role_active: bool) -> Rule | None:
        """Return the rule as part of this role, or None if it can grant nothing there."""
        nothing = _Written(Item("", "", self.place), ALWAYS, True)
        written, permissions = self.written, []
        targets = [
            *product(written["apiGroups"], written["resources"]),
            *product([nothing], written["nonResourceURLs"]),
        ]
        for (group, target), verb, names in product(targets, written["verbs"], self._name_sets()):
            condition = both(
                self._plain(role_condition), group.condition, target.condition, verb.condition, names.condition
            )
            active = role_active and group.active and target.active and verb.active and names.active
            if active or _possible(condition):
                url = group is nothing
                permissions.append(
                    Permission(
                        role,
                        None if url else group.item.value,
                        None if url else target.item.value,
                        verb.item.value,
                        verb.item.place,
                        self.place,
                        names=tuple(item.value for item in names.items),
                        url=target.item.value if url else None,
                        items=(group.item, target.item, verb.item, *names.items)[url:],
                        condition=condition,
                        active=active,
                        comment=verb.item.comment or target.item.comment or self.comment,
                    )
                )
        if not permissions:
            return None
        return Rule(role, self.place, self.last_line, tuple(permissions), self.comment, self.heading)

    def complaint(self) -> Unreadable | None:
        """Why the API server would refuse the rule as it is written."""
        fields = self.slot.fields
        needed = ("verbs",) if "nonResourceURLs" in fields else ("verbs", "apiGroups", "resources")
        missing = next((name for name in needed if name not in fields), None)
        if missing and not any(self.slot.all_gaps()):
            return Unreadable(f"this rule has no `{missing}`", self.place.line, self.place.path)
        for name in sorted(fields.keys() - FIELDS):
            if meant := nearest(name, FIELDS, 0.8):
                spot = fields[name].spot
                return Unreadable(f"a rule has no key {code(name)}; write `{meant}`", spot.line, spot.path)
        return None


def _joined(comments: list[str]) -> str | None:
    return " ".join([*map(sentence, comments[:-1]), *comments[-1:]]) or None


def entries(slot: Slot, name: str) -> list[Slot]:
    """The entries of what must be a list."""
    if (slot.is_mapping and slot.fields) or any(not scalar.gap for scalar in slot.scalars.values()):
        what = "a mapping" if slot.is_mapping else "a string"
        raise Unreadable(f"`{name}` must be a list, and is {what}", slot.spot.line, slot.spot.path)
    return slot.entries


def name_gaps(rules: Iterable[Slot]) -> set[Gap]:
    """Return the unknown parts of the rules' `resourceNames`. Whatever they hold, they only narrow a rule."""
    gaps: set[Gap] = set()
    for rule in rules:
        gaps.update(rule.at("resourceNames").all_gaps())
    return gaps


def _scalars(slot: Slot, name: str) -> Iterator[Scalar]:
    if name == "resourceNames":
        for gap in slot.own_gaps:
            if gap.kind == "value":  # A whole list that users supply still narrows the rule.
                yield Scalar(slot.spot, slot.conditions, value=Placeholder(f"<{gap.text}>"), gap=gap)
    for entry in entries(slot, name):
        if entry.is_list or entry.is_mapping:
            raise Unreadable(f"each entry of `{name}` must be a string", entry.spot.line, entry.spot.path)
        yield from entry.scalars.values()
        if not entry.scalars and not entry.gaps and name == "apiGroups":  # A null decodes as "", the core group.
            yield Scalar(entry.spot, entry.conditions, entry.active)
