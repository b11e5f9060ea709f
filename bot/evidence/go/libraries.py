"""The tables in data/: what the libraries outside the repository do. docs/evidence-go.md explains each column."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from bot.evidence.go.modules import minor_version
from bot.model.purpose import Purpose

_DATA = Path(__file__).with_name("data")
RECEIVER = -1


@dataclass(frozen=True, eq=False)
class Row:
    """One effect of a call, or of setting a field. A number stands for that argument."""

    purpose: Purpose = Purpose.NONE
    needs: tuple[str, ...] = ()
    may: tuple[str, ...] = ()
    object: int | None = None
    group: str = ""
    resources: tuple[str, ...] = ()
    subresource: str | int | None = None
    named: int | None = None
    gvr: int | None = None
    reads: int | None = None
    applies: int | None = None
    mutates: int | None = None
    upsert: bool = False
    only_with: tuple[str, ...] = ()
    sure_if: str | None = None
    doubt: str | None = None
    returns: str | None = None
    same: int | None = None
    sets: Mapping[str, str | int] = field(default_factory=dict)

    @property
    def sends(self) -> bool:
        return bool(self.needs or self.may or self.doubt)


@dataclass(frozen=True)
class General:
    """What holds for no one library."""

    harmless: re.Pattern[str]
    near_kubernetes: re.Pattern[str]
    self_connecting: re.Pattern[str]
    callbacks: frozenset[str]
    harmless_commands: frozenset[str]
    passive: frozenset[str]
    groups: Mapping[str, str]
    plurals: Mapping[str, str]
    constants: Mapping[str, str]


def _load(path: Path) -> Any:
    return yaml.load(path.read_bytes(), yaml.CSafeLoader)


@cache
def general() -> General:
    table = _load(_DATA / "general.yaml")
    return General(
        re.compile("(?:{})(?:/|$)".format("|".join(table["harmless"]))),
        re.compile("|".join(table["near_kubernetes"])),
        re.compile("(?:{})(?:/|$)".format("|".join(table["self_connecting"]))),
        frozenset(table["callbacks"]),
        frozenset(table["harmless_commands"]),
        frozenset(table["passive"]),
        table["groups"],
        table["plurals"],
        table["constants"],
    )


@cache
def _tables() -> list[dict[str, Any]]:
    return [table for path in sorted((_DATA / "libraries").glob("*.yaml")) for table in _load(path)]


def _listed(value: str | list[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


class Libraries:
    """The rows that hold for the versions in one go.mod. An owner is a handle, a package, or `package.Type`."""

    def __init__(self, versions: Mapping[str, str]) -> None:
        self.handles: dict[str, str] = {}
        self.calls: dict[tuple[str, str], list[Row]] = {}
        self.fields: dict[tuple[str, str], list[Row]] = {}
        self.newer: dict[str, str] = {}
        self.modules = tuple(table["module"] for table in _tables())
        for table in _tables():
            self._add(table, versions.get(table["module"], ""))
        self.sending = frozenset(name for (_, name), rows in self.calls.items() if any(row.sends for row in rows))

    def _add(self, table: dict[str, Any], written: str) -> None:
        module, version = table["module"], minor_version(written)
        if version and version > (minor_version(table.get("newest", written)) or ()):
            self.newer[module] = written

        def owners(names: str | list[str]) -> Iterator[str]:
            return (module + name.removeprefix("~") if name.startswith("~") else name for name in _listed(names))

        for handle, types in table.get("handles", {}).items():
            self.handles.update(dict.fromkeys(owners(types), handle))
        for written_row in table.get("rows", ()):
            columns = dict(written_row)
            since, before = (minor_version(columns.pop(end, "")) for end in ("since", "before"))
            if version and ((since and version < since) or (before and version >= before)):
                continue
            if not version and (since or before):
                columns["may"] = [*columns.pop("needs", ()), *columns.get("may", ())]
            index, names = (self.calls, "call") if "call" in columns else (self.fields, "field")
            keys = [(owner, name) for owner in owners(columns.pop("of")) for name in _listed(columns[names])]
            del columns[names]
            if columns.get("returns", "").startswith("~"):
                columns["returns"] = next(owners(columns["returns"]))
            columns = {name: RECEIVER if value == "receiver" else value for name, value in columns.items()}
            frozen: dict[str, Any] = {name: tuple(it) if isinstance(it, list) else it for name, it in columns.items()}
            frozen["purpose"] = Purpose.named(columns.get("purpose", "none"))
            row = Row(**frozen)
            for key in keys:
                index.setdefault(key, []).append(row)

    def rows(self, owner: str, name: str) -> list[Row]:
        return self.calls.get((owner, name)) or self.calls.get((owner, "*"), [])

    def covers(self, package: str) -> bool:
        return any(f"{package}/".startswith(f"{module}/") for module in self.modules)
