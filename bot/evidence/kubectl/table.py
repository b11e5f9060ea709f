"""The facts of `commands.yaml`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml


class Request(NamedTuple):
    verb: str
    on: str  # "" for the command's target, `/scale` for a subresource of it, or else `resource.group`
    optional: bool


@dataclass(frozen=True)
class Row:
    sends: tuple[Request, ...] = ()
    named: tuple[Request, ...] = ()
    selected: tuple[Request, ...] = ()
    owner: tuple[Request, ...] = ()
    kind: str | None = None
    doubt: frozenset[str] = frozenset()
    when: Mapping[str, "Row"] = field(default_factory=dict)


def _request(text: str) -> Request:
    verb, _, on = text.removesuffix("?").partition(" ")
    return Request(verb, on, optional=text.endswith("?"))


def _row(written: Mapping[str, Any], kind: str | None = None) -> Row:
    kind = written.get("kind", kind)
    sends, named, selected, owner = (
        tuple(map(_request, written.get(key, ()))) for key in ("sends", "named", "selected", "owner")
    )
    when = {flag: _row(row, kind) for flag, row in written.get("when", {}).items()}
    return Row(sends, named, selected, owner, kind, frozenset(written.get("doubt", ())), when)


_FACTS = yaml.load(Path(__file__).with_name("commands.yaml").read_bytes(), yaml.CSafeLoader)

COMMANDS = {name: _row(row) for name, row in _FACTS["commands"].items()}
OTHER_IDENTITY = frozenset[str](_FACTS["other_identity"])
LINGERING = frozenset[str](_FACTS["lingering"])
SHORT_FLAGS: dict[str, str] = _FACTS["short_flags"]
SHORT_FLAGS_OF_LOGS: dict[str, str] = SHORT_FLAGS | _FACTS["short_flags_of_logs"]
VALUED_FLAGS = frozenset[str](_FACTS["valued_flags"])
SHORT_NAMES: dict[str, str] = _FACTS["short_names"]
HARMLESS = frozenset[str](_FACTS["harmless"])
WRAPPERS = frozenset[str](_FACTS["wrappers"])
