"""The call tables in `libraries/`, for the versions that a package uses."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.evidence.rust import ir
from bot.evidence.rust.cargo import Version
from bot.evidence.rust.types import TUPLE, Named, Ty, Unknown
from bot.evidence.tables import CallRow, CallTable, load_tables
from bot.model.kinds import Kind

KIND = "kind "  # starts the head of a type that is a known kind, as in "kind apps:deployments"

_CALL = re.compile(r"(?:(\w+(?:<K>)?)(\.|::))?(\w+)\((.*?)\)(?: -> (.+))?")
_TABLES = Path(__file__).with_name("libraries")


@dataclass(eq=False)
class Signature:
    crate: str
    owner: str  # "" for a free function
    method: bool
    name: str
    parameters: tuple[str, ...]
    returns: str
    rows: list[CallRow]


class Libraries:
    def __init__(self, dependencies: set[str], versions: dict[str, Version], kinds: Sequence[Kind]) -> None:
        self.tables = _used_tables(dependencies)
        self.newer = tuple(
            f"{name.replace('_', '-')} {'.'.join(map(str, versions[name]))}"
            for name, table in self.tables.items()
            if table.is_older_than(versions.get(name))
        )
        self.complete = not self.newer and all(table.facts.get("complete") for table in self.tables.values())
        self._kinds: dict[str, list[Kind]] = {}
        for kind in kinds:
            self._kinds.setdefault(kind.kind, []).append(kind)
        self.crates: dict[str, str] = {}  # the library of each crate
        for name, table in self.tables.items():
            self.crates.update(dict.fromkeys(table.facts["crates"], name))

        self.texts: dict[str, str] = {}
        self.optional_with: dict[str, str] = {}
        self.handles: set[str] = set()
        self.wrappers: set[str] = set()
        self.builders: dict[str, str] = {}
        self.by_name: dict[str, list[Signature]] = {}
        for name, table in self.tables.items():
            self._add(table, versions.get(name, ()))

    def _add(self, table: CallTable, version: Version) -> None:
        library, facts = table.library, table.facts
        self.texts.update(facts.get("texts", {}))
        self.optional_with.update(facts.get("optional_with", {}))
        self.handles.update(f"{library}::{name}" for name in facts.get("handles", ()))
        self.wrappers.update(f"{library}::{name}" for name in facts.get("wrappers", ()))
        for builder, built in facts.get("builders", {}).items():
            self.builders[f"{library}::{builder}"] = self._head(library, built)
        for signature in _signatures(table, version):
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
        elif crate in self.tables and name in (declared := self.tables[crate].facts.get("kinds", {})):
            return KIND + str(declared[name])
        return f"{crate}::{name}"

    def recognises(self, path: ir.Path) -> bool:
        head, crate = self.head(path), self.crate_of(path)
        if head.startswith(KIND) or head in self.handles or head in self.wrappers:
            return True
        for signatures in self.by_name.values():
            for one in signatures:
                if one.crate == crate and path[-1] == (one.owner.removesuffix("<K>") or one.name):
                    return True
        return False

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


def _is_in(kind: Kind, module: str) -> bool:
    """k8s-openapi names a module after the first word of its group. With no module, a group that is still served."""
    if not module:
        return kind.group in ("", "apps", "batch", "policy") or kind.group.endswith(".k8s.io")
    word = kind.group.partition(".")[0] or "core"
    return module == word or (module, word) == ("apiserverinternal", "internal")


def _used_tables(dependencies: set[str]) -> dict[str, CallTable]:
    """Return, by library, the tables for these crates and for the libraries that they re-export."""
    tables = load_tables(_TABLES)
    used = set()
    for table in tables:
        if dependencies.intersection(table.facts["crates"]):
            used.update([table.library, *table.facts.get("brings", ())])
    return {table.library: table for table in tables if table.library in used}


def _signatures(table: CallTable, version: Version) -> Iterable[Signature]:
    """Return each function that this version of the library has, with all its rows."""
    found: dict[str, Signature] = {}
    for row in table.rows:
        if not row.holds_for(version):
            continue
        for call in row.calls:
            if call not in found:
                found[call] = _signature(table.library, call)
            found[call].rows.append(row)
    return found.values()


def _signature(crate: str, call: str) -> Signature:
    match = _CALL.fullmatch(call)
    if match is None:
        raise ValueError(f"The table of {crate}: {call!r} is not a call")
    owner, joint, name, parameters, returns = (part or "" for part in match.groups())
    return Signature(crate, owner, joint == ".", name, tuple(filter(None, parameters.split(", "))), returns, [])
