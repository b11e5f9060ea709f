"""The tables in data/: what the libraries outside the repository do. docs/call-tables.md explains each column."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import yaml

from bot.evidence.go.modules import minor_version
from bot.evidence.tables import CallRow, CallTable, load_tables

_DATA = Path(__file__).with_name("data")
_MAJOR = re.compile(r"/v\d+$")  # which ends a module's path from its second major version on


@dataclass(frozen=True)
class General:
    """What holds for no one library."""

    harmless: re.Pattern[str]
    at_run_time: re.Pattern[str]
    near_kubernetes: re.Pattern[str]
    self_connecting: re.Pattern[str]
    callbacks: Mapping[str, int]
    harmless_commands: frozenset[str]
    passive: frozenset[str]
    constants: Mapping[str, str]
    created_by_update: Mapping[str, str]


@cache
def general() -> General:
    table = yaml.load((_DATA / "general.yaml").read_bytes(), yaml.CSafeLoader)
    return General(
        re.compile("(?:{})(?:/|$)".format("|".join(table["harmless"]))),
        re.compile("(?:{})(?:/|$)".format("|".join(table["at_run_time"]))),
        re.compile("|".join(table["near_kubernetes"])),
        re.compile("(?:{})(?:/|$)".format("|".join(table["self_connecting"]))),
        table["callbacks"],
        frozenset(table["harmless_commands"]),
        frozenset(table["passive"]),
        table["constants"],
        table["created_by_update"],
    )


class Libraries:
    """The rows that hold for the versions in one go.mod. An owner is a handle, a package, or `package.Type`."""

    def __init__(self, versions: Mapping[str, str]) -> None:
        self.handles: dict[str, str] = {}
        self.calls: dict[tuple[str, str], list[CallRow]] = {}
        self.fields: dict[tuple[str, str], list[CallRow]] = {}
        self.newer: dict[str, str] = {}
        tables = load_tables(_DATA / "libraries")
        self.modules = tuple(table.library for table in tables)
        majors = {_MAJOR.sub("", module): module for module in versions}
        for table in tables:
            module = majors.get(table.library, table.library)
            self._add(table, module, versions.get(module, ""))
        self.sending = frozenset(
            name for (_, name), rows in self.calls.items() if any(row.effects or row.doubt for row in rows)
        )

    def _add(self, table: CallTable, module: str, required: str) -> None:
        version = minor_version(required)
        if table.is_older_than(version):
            self.newer[module] = required
        for handle, types in table.facts.get("handles", {}).items():
            for name in types:
                self.handles[_in_module(name, module)] = handle
        for row in table.rows:
            if not row.holds_for(version):
                continue
            if not version and (row.since or row.before):
                row = replace(row, effects=tuple(effect.sure_only_if(False) for effect in row.effects))
            if row.returns and row.returns.startswith("~"):
                row = replace(row, returns=_in_module(row.returns, module))
            self._index(row, module)

    def _index(self, row: CallRow, module: str) -> None:
        for written in row.of:
            owner = _in_module(written, module)
            for name in row.calls:
                self.calls.setdefault((owner, name), []).append(row)
            for name in row.fields:
                self.fields.setdefault((owner, name), []).append(row)

    def rows(self, owner: str, name: str) -> list[CallRow]:
        return self.calls.get((owner, name)) or self.calls.get((owner, "*"), [])

    def covers(self, package: str) -> bool:
        return any(f"{package}/".startswith(f"{module}/") for module in self.modules)


def _in_module(name: str, module: str) -> str:
    """Return the name with the module's path for a leading `~`."""
    return module + name.removeprefix("~") if name.startswith("~") else name
