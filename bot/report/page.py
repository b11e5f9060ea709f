"""What a report says, before it is laid out as Markdown or for a terminal."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from bot.base.prose import code
from bot.model.findings import Finding
from bot.model.needs import Site
from bot.model.rbac import Place


class Prose(NamedTuple):
    """Sentences with code spans. A span that reads like one of the `sites` links to it."""

    text: str
    sites: Sequence[Site] = ()
    old: bool = False  # the sites are in the base revision


class Verdict(NamedTuple):
    text: str
    worst: str | None  # a severity


class Heading(NamedTuple):
    text: Prose


class Bullets(NamedTuple):
    items: Sequence[Prose]


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[Prose]]


class Grid(NamedTuple):
    """Resources by verbs. Each cell is a usage, or empty."""

    verbs: Sequence[str]
    rows: Sequence[tuple[str, Sequence[str]]]


class Findings(NamedTuple):
    findings: Sequence[Finding]


class Picture(NamedTuple):
    """Arrows from an account through a binding to a role."""

    chains: Sequence[Sequence[str]]


class Aside(NamedTuple):
    text: str


Block: TypeAlias = Prose | Verdict | Heading | Bullets | Table | Grid | Findings | Picture | Aside

MARKS = {"used": "✓", "unused": "✗", "unknown": "?", "": ""}
LEGEND = "✓ used, ✗ unused, ? unknown"


def site_of(place: Place) -> Site:
    return Site(place.path, place.line, "")


def at(before: str, place: Place, after: str = "") -> Prose:
    """A sentence around a link to this place."""
    return Prose(f"{before}{code(site_of(place).short)}{after}", [site_of(place)])
