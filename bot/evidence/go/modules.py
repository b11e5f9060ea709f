"""What a go.mod says: the module's path, and the version of each library."""

import re
from typing import NamedTuple, TypeAlias

Version: TypeAlias = tuple[int, ...]

_MODULE = re.compile(r'^\s*module\s+\(?\s*"?([^\s"]+)', re.MULTILINE)
_REQUIRE = re.compile(r"^\s*(?:require\s+)?(\S+)\s+(v\d\S*)\s*(?://.*)?$", re.MULTILINE)
_REPLACE = re.compile(r"^\s*(?:replace\s+)?(\S+)(?:\s+v\S+)?\s+=>\s+\S+\s+(v\d\S*)", re.MULTILINE)
_EXCLUDE = re.compile(r"^exclude\s*(?:\([^)]*\)|.*)", re.MULTILINE)


class Module(NamedTuple):
    path: str
    folder: str
    versions: dict[str, str]


def read_module(folder: str, text: str) -> Module | None:
    """Return the module that this go.mod declares, if any. A `replace` wins over a `require`."""
    found, text = _MODULE.search(text), _EXCLUDE.sub("", text)
    return Module(found[1], folder, dict(_REQUIRE.findall(text) + _REPLACE.findall(text))) if found else None


def minor_version(text: str) -> Version | None:
    """Return the major and minor version. None for a bare commit, and for client-go's tags from before modules."""
    if text.startswith("v0.0.0") or text.endswith("+incompatible"):
        return None
    return tuple(int(number) for number in re.findall(r"\d{1,9}", text)[:2])
