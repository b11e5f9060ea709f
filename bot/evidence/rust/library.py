"""The call tables in `libraries/`, for the versions that a package uses."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bot.evidence.rust import ir
from bot.evidence.rust.cargo import Version, version_of
from bot.evidence.rust.types import TUPLE, Named, Ty, Unknown
from bot.model.kinds import Kind
from bot.model.purpose import Purpose

KIND = "kind "  # starts the head of a type that is a known kind, as in "kind apps:deployments"

_CALL = re.compile(r"(?:(\w+(?:<K>)?)(\.|::))?(\w+)\((.*?)\)(?: -> (.+))?")
_NEED = re.compile(r"(\()?(\w+)(?: (?!if )(\S+?))?\)?(?: if (\w+))?")


class Wanted(NamedTuple):
    verb: str
    target: str  # as in `K`, `K/status`, `pods/log`, `apps:deployments` or `/metrics`
    optional: bool
    given: str | None


@dataclass(frozen=True, eq=False)
class Row:
    wanted: tuple[Wanted, ...]
    purpose: Purpose
    test: tuple[int, str, bool] | None  # an argument, a value, and whether the row applies when they are equal
    kinds_of: str | None
    firm_with: str | None  # its needs are optional unless the program also makes this call
    binds: str | None
    opens: bool
    raw: bool


@dataclass(eq=False)
class Signature:
    crate: str
    owner: str  # "" for a free function
    method: bool
    name: str
    parameters: tuple[str, ...]
    returns: str
    rows: list[Row]


class Libraries:
    def __init__(self, dependencies: set[str], versions: dict[str, Version], kinds: Sequence[Kind]) -> None:
        tables = _tables()
        used = {name for name, table in tables.items() if dependencies.intersection(table["crates"])}
        used |= {other for name in used for other in tables[name].get("brings", ())}
        self.tables = {name: table for name, table in tables.items() if name in used}
        self.newer = tuple(
            f"{name.replace('_', '-')} {'.'.join(map(str, versions[name]))}"
            for name, table in self.tables.items()
            if _release(versions.get(name, ())) > _release(version_of(table["newest"]))
        )
        self.complete = not self.newer and all(table.get("complete") for table in self.tables.values())
        self.texts: dict[str, str] = {k: v for table in self.tables.values() for k, v in table.get("texts", {}).items()}
        self.handles = self._listed("handles")
        self.wrappers = self._listed("wrappers")
        self.crates = {crate: name for name, table in self.tables.items() for crate in table["crates"]}
        self._kinds: dict[str, list[Kind]] = {}
        for kind in kinds:
            self._kinds.setdefault(kind.kind, []).append(kind)
        self.builders = {
            f"{name}::{builder}": self._head(name, built)
            for name, table in self.tables.items()
            for builder, built in table.get("builders", {}).items()
        }
        self.by_name: dict[str, list[Signature]] = {}
        for name, table in self.tables.items():
            for signature in _signatures(name, table, versions.get(name, ())):
                self.by_name.setdefault(signature.name, []).append(signature)

    def crate_of(self, path: ir.Path) -> str:
        """The innermost library of a path, since one may re-export another."""
        if "k8s_openapi" in path[:-1]:
            return "k8s_openapi"
        return next((self.crates[part] for part in reversed(path[:-1]) if part in self.crates), path[0])

    def head(self, path: ir.Path) -> str:
        """The name by which a type of another crate is known here."""
        crate, name = self.crate_of(path), path[-1]
        if crate == "k8s_openapi":
            module = path[-3] if len(path) > 3 else ""
            kinds = [kind for kind in self._kinds.get(name, ()) if _is_in(kind, module)]
            if kinds:
                return f"{KIND}{kinds[0].group}:{kinds[0].resource}"
        elif name in (declared := self.tables.get(crate, {}).get("kinds", {})):
            return KIND + str(declared[name])
        return f"{crate}::{name}"

    def recognises(self, path: ir.Path) -> bool:
        head, crate = self.head(path), self.crate_of(path)
        if head.startswith(KIND) or head in self.handles or head in self.wrappers:
            return True
        signatures = (one for named in self.by_name.values() for one in named if one.crate == crate)
        return any(path[-1] == (one.owner.removesuffix("<K>") or one.name) for one in signatures)

    def functions(self, path: ir.Path) -> list[Signature]:
        crate = self.crate_of(path)
        owner = path[-2] if len(path) > 1 and path[-2][:1].isupper() else ""
        named = self.by_name.get(path[-1], ())
        return [one for one in named if not one.method and (one.crate, one.owner.removesuffix("<K>")) == (crate, owner)]

    def type(self, signature: Signature, written: str, kind: Ty) -> Ty:
        """A type of the table, with `kind` for its K."""
        if written in ("_", "", "K"):
            return kind if written == "K" else Unknown()
        if written.startswith("("):
            return Named(TUPLE, tuple(self.type(signature, part, kind) for part in written[1:-1].split(", ")))
        name = written.removesuffix("<K>")
        return Named(self._head(signature.crate, name), (kind,) if name != written else ())

    def kinds_named(self, name: str) -> list[Kind]:
        return self._kinds.get(name, [])

    def _head(self, crate: str, name: str) -> str:
        if "::" in name:
            return name
        own = self.head((crate, name))
        kinds = [] if own.startswith(KIND) else [kind for kind in self.kinds_named(name) if _is_in(kind, "")]
        return f"{KIND}{kinds[0].group}:{kinds[0].resource}" if kinds else own

    def _listed(self, key: str) -> frozenset[str]:
        return frozenset(f"{name}::{item}" for name, table in self.tables.items() for item in table.get(key, ()))


def _is_in(kind: Kind, module: str) -> bool:
    """k8s-openapi names a module after the first word of its group. With no module, a group that is still served."""
    if not module:
        return kind.group in ("", "apps", "batch", "policy") or kind.group.endswith(".k8s.io")
    word = kind.group.partition(".")[0] or "core"
    return module == word or (module, word) == ("apiserverinternal", "internal")


def _release(version: Version) -> Version:
    """What may bring new calls: the major and minor numbers."""
    return (*version, 0, 0)[:2]


@cache
def _tables() -> dict[str, dict[str, Any]]:
    files = sorted(Path(__file__).with_name("libraries").glob("*.toml"))
    return {file.stem: tomllib.loads(file.read_text(encoding="utf-8")) for file in files}


def _signatures(crate: str, table: dict[str, Any], version: Version) -> Iterator[Signature]:
    found: dict[str, Signature] = {}
    for row in table["row"]:
        if version and version < version_of(row.get("since", "0")):
            continue
        for word, value in row.get("each", {"": ""}).items():
            made = _row(row, value)
            for call in row["calls"]:
                if call.replace("$", word) not in found:
                    found[call.replace("$", word)] = _signature(crate, call.replace("$", word))
                found[call.replace("$", word)].rows.append(made)
    return iter(found.values())


def _signature(crate: str, call: str) -> Signature:
    match = _CALL.fullmatch(call)
    if match is None:
        raise ValueError(f"{crate}.toml: {call!r} is not a call")
    owner, joint, name, parameters, returns = (part or "" for part in match.groups())
    return Signature(crate, owner, joint == ".", name, tuple(filter(None, parameters.split(", "))), returns, [])


def _row(row: dict[str, Any], value: str) -> Row:
    wanted = []
    for need in row.get("needs", ()):
        match = _NEED.fullmatch(need.replace("$", value))
        if match is None:
            raise ValueError(f"{need!r} is not a need")
        wanted.append(Wanted(match[2], match[3] or "K", bool(match[1]), match[4]))
    test = row.get("when") or row.get("unless")
    return Row(
        tuple(wanted),
        Purpose.named(row.get("purpose", "none").replace("$", value)),
        (test["argument"], test["is"], "when" in row) if test else None,
        row.get("kinds_of"),
        row.get("firm_with"),
        row.get("binds"),
        row.get("opens", False),
        row.get("raw", False),
    )
