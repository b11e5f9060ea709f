"""The facts of `language.toml`."""

import re
import tomllib
from pathlib import Path
from typing import NamedTuple

_FACTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


class Telltale(NamedTuple):
    pattern: re.Pattern[str]
    why: str
    verbs: frozenset[str] | None
    resource: str | None
    writes: tuple[str, ...]
    in_templates: bool


WRAPPERS = frozenset[str](_FACTS["wrappers"])
MAPS = frozenset[str](_FACTS["maps"])
WRAPPING = frozenset[str](_FACTS["wrapping"])
WRAPPING_CRATES = frozenset[str](_FACTS["wrapping_crates"])
SPAWNERS = frozenset[str](_FACTS["spawners"])
CLIENTLESS = frozenset[str](_FACTS["clientless"])
MUTATING = frozenset[str](_FACTS["mutating"])
CONSTRUCTORS = frozenset[str](_FACTS["constructors"])
KEEPING = frozenset[str](_FACTS["keeping"])
MERGING = frozenset[str](_FACTS["merging"])
FILTERING = frozenset[str](_FACTS["filtering"])
MAPPING = frozenset[str](_FACTS["mapping"])
MAP_VALUES = frozenset[str](_FACTS["map_values"])
HARMLESS = frozenset[str](_FACTS["harmless"])
TEXTUAL = frozenset[str](_FACTS["textual"])
COMMON = frozenset[str](_FACTS["common"])
AWAITING = frozenset[str](_FACTS["awaiting"])
TEMPLATES = tuple[str, ...](_FACTS["templates"])
ESCAPES: dict[str, str] = _FACTS["escapes"]
TELLTALES = [
    Telltale(
        re.compile(row["pattern"]),
        row["why"],
        frozenset(row["verbs"]) if "verbs" in row else None,
        row.get("resource"),
        tuple(row.get("writes", ())),
        row.get("in_templates", False),
    )
    for row in _FACTS["telltale"]
]
