"""Loads the call tables, which say what libraries outside the repository do. docs/call-tables.md explains them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import yaml

from bot.evidence.effects import RECEIVER, Effect, TargetPattern, effects_of
from bot.model.needs import Relation
from bot.model.purpose import Purpose

_Version: TypeAlias = tuple[int, ...]


class ArgumentTest(NamedTuple):
    argument: int
    equals: str


@dataclass(frozen=True, eq=False)
class CallRow:
    """What some calls do, or setting some fields. A number is the position of an argument, or `RECEIVER`."""

    calls: tuple[str, ...] = ()
    effects: tuple[Effect, ...] = ()
    purpose: Purpose = Purpose.NONE
    since: _Version = ()
    before: _Version = ()
    when: ArgumentTest | None = None
    unless: ArgumentTest | None = None

    # Read for Go
    of: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    object: int | None = None
    named: int | None = None
    gvr: int | None = None
    reconciler: int | None = None
    reads: int | None = None
    applies: int | None = None
    mutates: int | None = None
    upsert: bool = False
    visits: bool = False
    only_with: tuple[str, ...] = ()
    sure_if: str | None = None
    doubt: str | None = None
    returns: str | None = None
    same: int | None = None
    sets: Mapping[str, str | int] = field(default_factory=dict)

    # Read for Rust
    given: str | None = None
    kinds_of: str | None = None
    firm_with: str | None = None
    binds: str | None = None
    opens: bool = False
    raw: bool = False

    @property
    def sends(self) -> bool:
        return bool(self.effects or self.doubt or self.raw)

    @property
    def verbs(self) -> list[str]:
        return list(dict.fromkeys(effect.verb for effect in self.effects))

    def effects_by_target(self) -> dict[TargetPattern, list[Effect]]:
        grouped: dict[TargetPattern, list[Effect]] = {}
        for effect in self.effects:
            grouped.setdefault(effect.target, []).append(effect)
        return grouped

    def holds_for(self, version: _Version | None) -> bool:
        """Return whether this version of the library has the row. One that is not known may have any."""
        if not version:
            return True
        return version >= self.since and (not self.before or version < self.before)


@dataclass(frozen=True)
class CallTable:
    library: str
    newest: _Version  # the last major and minor version that was checked; empty if any will do
    rows: tuple[CallRow, ...]
    facts: Mapping[str, Any]  # the other keys, such as `handles`: each language resolves its own type names

    def is_older_than(self, version: _Version | None) -> bool:
        """Return whether this version may have calls that the table lacks. A patch release brings none."""
        if not version or not self.newest:
            return False
        return (*version, 0)[:2] > (*self.newest, 0)[:2]


@cache
def load_tables(folder: Path) -> tuple[CallTable, ...]:
    """Return the tables of every YAML file in the folder, in the order of the files' names."""
    tables = []
    for path in sorted(folder.glob("*.yaml")):
        for written in yaml.load(path.read_bytes(), yaml.CSafeLoader):
            try:
                tables.append(_table(written))
            except (KeyError, TypeError, ValueError) as error:
                raise ValueError(f"{path.name} has a faulty table: {error}") from error
    return tuple(tables)


def _table(written: Mapping[str, Any]) -> CallTable:
    facts = dict(written)
    library, newest = facts.pop("library"), _version(facts.pop("newest", ""))
    rows: list[CallRow] = []
    for columns in facts.pop("rows"):
        rows += map(_row, _repeated(columns))
    return CallTable(library, newest, tuple(rows), facts)


def _repeated(written: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield a copy of a row's columns, or with `each`, one for each of its entries with `$` filled in."""
    if "each" not in written:
        yield dict(written)
        return
    for key, value in written["each"].items():
        columns = dict(written)
        del columns["each"]
        columns["call"] = [call.replace("$", key) for call in _listed(columns["call"])]
        for name in columns.keys() & {"needs", "may", "target"}:
            columns[name] = [text.replace("$", value) for text in _listed(columns[name])]
        if "purpose" in columns:
            columns["purpose"] = columns["purpose"].replace("$", value)
        yield columns


def _row(columns: dict[str, Any]) -> CallRow:
    purpose = Purpose.named(columns.pop("purpose", "none"))
    needs, may = _listed(columns.pop("needs", [])), _listed(columns.pop("may", []))
    effects: list[Effect] = []
    for target in _listed(columns.pop("target", "K")):
        effects += effects_of(purpose, needs, may, TargetPattern.parse(target))
    if "relation" in columns:
        relation = Relation(columns.pop("relation"))
        effects = [effect._replace(relation=relation) for effect in effects]
    calls, fields = _listed(columns.pop("call", [])), _listed(columns.pop("field", []))
    others = {name: _cell(name, value) for name, value in columns.items()}
    return CallRow(calls, tuple(effects), purpose, fields=fields, **others)


def _cell(column: str, value: Any) -> Any:
    if column in ("of", "only_with"):
        return _listed(value)
    if column in ("since", "before"):
        return _version(value)
    if column in ("when", "unless"):
        return ArgumentTest(_cell("argument", value["argument"]), value["equals"])
    return RECEIVER if value == "receiver" else value


def _listed(value: str | list[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def _version(text: str) -> _Version:
    return tuple(map(int, re.findall(r"\d+", text)))
