"""Versions and ranges, as Helm reads them with Masterminds' semver.

That library differs from npm's and pip's: `1.2` is a version, `<1.25.x` is a range, and a prerelease is matched only by
a range that names one.
"""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

_LONGEST = 512
_LABEL = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_VERSION = re.compile(rf"v?([0-9]+)(?:\.([0-9]+))?(?:\.([0-9]+))?(?:-({_LABEL}))?(?:\+{_LABEL})?")
_PARTIAL = rf"v?[0-9xX*]+(?:\.[0-9xX*]+){{0,2}}(?:-{_LABEL})?(?:\+{_LABEL})?"
_HYPHEN_RANGE = re.compile(rf"({_PARTIAL})\s+-\s+({_PARTIAL})")
_BOUND = re.compile(rf"\s*(!=|>=|=>|<=|=<|~>|[=<>~^]|)\s*({_PARTIAL})(?:\s*,(?=\s*\S)|\s+|\Z)")


class Version(NamedTuple):
    """Versions sort by precedence."""

    major: int
    minor: int
    patch: int
    released: bool
    prerelease: tuple[tuple[int, int, str], ...]


def parse(text: str) -> Version | None:
    found = _VERSION.fullmatch(text) if len(text) <= _LONGEST else None
    if not found:
        return None
    labels = found[4].split(".") if found[4] else []
    prerelease = tuple((0, int(label), "") if label.isdigit() else (1, 0, label) for label in labels)
    return Version(int(found[1]), int(found[2] or 0), int(found[3] or 0), not labels, prerelease)


class _Bound(NamedTuple):
    operator: str
    version: Version
    given: int  # how many of major, minor and patch are numbers: 2 in `1.25.x` and in `1.25`


def compare(wanted: str, text: str) -> bool:
    """Sprig's `semverCompare`. Raises `ValueError` if the range or the version is not valid."""
    alternatives, version = _alternatives(wanted), parse(text)
    if version is None:
        raise ValueError("invalid semantic version")
    return any(_within(bounds, version) for bounds in alternatives)


def allows(wanted: str, text: str) -> bool:
    """Whether the range holds the version. One that is not valid holds nothing, and is in nothing."""
    try:
        return compare(wanted, text)
    except ValueError:
        return False


def newest(wanted: str, texts: Iterable[str]) -> str | None:
    """Return the version that is written exactly as wanted, or else the highest in the range."""
    allowed: dict[Version, str] = {}
    for text in texts:
        if text == wanted:
            return text
        if (version := parse(text)) and allows(wanted, text):
            allowed.setdefault(version, text)
    return allowed[max(allowed)] if allowed else None


def _alternatives(wanted: str) -> list[list[_Bound]]:
    if len(wanted) > _LONGEST:
        raise ValueError(f"the range is longer than {_LONGEST} characters")
    return [_bounds(text) for text in _HYPHEN_RANGE.sub(r">=\1, <=\2", wanted).split("||")]


def _bounds(text: str) -> list[_Bound]:
    bounds: list[_Bound] = []
    position = 0
    while position < len(text) or not bounds:
        found = _BOUND.match(text, position)
        if not found:
            raise ValueError("improper constraint")
        bounds.append(_bound(found[1], found[2]))
        position = found.end()
    return bounds


def _bound(operator: str, text: str) -> _Bound:
    core, dash, prerelease = text.removeprefix("v").partition("+")[0].partition("-")
    numbers = []
    for part in core.split("."):
        if part in ("x", "X", "*"):
            break
        numbers.append(part)
    version = parse(".".join(numbers or ["0"]) + dash + prerelease)
    if version is None:
        raise ValueError("improper constraint")
    return _Bound(operator, version, len(numbers))


def _within(bounds: list[_Bound], version: Version) -> bool:
    if not version.released and all(bound.version.released for bound in bounds):
        return False
    return all(_OPERATORS[bound.operator](version, bound.version, bound.given) for bound in bounds)


def _equal(version: Version, bound: Version, given: int) -> bool:
    return version == bound if given == 3 else _tilde(version, bound, given)


def _unequal(version: Version, bound: Version, given: int) -> bool:
    if given == 1:
        return version.major != bound.major
    if given == 2:
        return version[:2] != bound[:2] or version.prerelease != bound.prerelease
    return version != bound


def _above(version: Version, bound: Version, given: int) -> bool:
    return version[:given] > bound[:given] if given in (1, 2) else version > bound


def _at_most(version: Version, bound: Version, given: int) -> bool:
    if given == 3:
        return version <= bound
    return version.major <= bound.major if given == 1 else version[:2] <= bound[:2]


def _tilde(version: Version, bound: Version, given: int) -> bool:
    if bound[:3] == (0, 0, 0) and given in (0, 3):
        return version >= bound
    fixed = 1 if given == 1 else 2
    return version >= bound and version[:fixed] == bound[:fixed]


def _caret(version: Version, bound: Version, given: int) -> bool:
    if bound.major or given == 1:
        fixed = 1
    elif bound.minor or given == 2:
        fixed = 2
    else:
        fixed = 3
    return version >= bound and version[:fixed] == bound[:fixed]


_OPERATORS: dict[str, Callable[[Version, Version, int], bool]] = {
    **dict.fromkeys(("", "="), _equal),
    **dict.fromkeys((">=", "=>"), lambda version, bound, _: version >= bound),
    **dict.fromkeys(("<=", "=<"), _at_most),
    **dict.fromkeys(("~", "~>"), _tilde),
    "!=": _unequal,
    ">": _above,
    "<": lambda version, bound, _: version < bound,
    "^": _caret,
}
