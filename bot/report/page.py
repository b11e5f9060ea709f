"""What a report says, before it is laid out as Markdown or for a terminal."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple, TypeAlias

from bot.base.prose import code
from bot.model.findings import Finding, Severity
from bot.model.needs import Site
from bot.model.rbac import Place


class Prose(NamedTuple):
    """Sentences with code spans. A span that reads like one of the `sites` links to it."""

    text: str
    sites: Sequence[Site] = ()
    old: bool = False  # the sites are in the base revision


class Conclusion(NamedTuple):
    """The line that opens a report."""

    headline: str  # with no full stop
    detail: str  # whole sentences, or empty
    worst: Severity | None

    @property
    def text(self) -> str:
        return f"{self.headline}. {self.detail}".rstrip()


class Heading(NamedTuple):
    text: Prose


class Bullets(NamedTuple):
    items: Sequence[Prose]


class RowKind(Enum):
    """What a row of a role's table reports. Rows of equal risk are listed in this order."""

    # In a review
    RENAME = "Rename"
    ADD = "Add"
    BIND = "Bind"
    ON = "On"
    CONDITION = "Condition"
    OFF = "Off"
    REMOVE = "Remove"
    UNBIND = "Unbind"
    DOCUMENT = "Document"
    # In an audit
    BOUND = "Bound"
    UNUSED = "Unused"
    UNKNOWN = "Unknown"
    USED = "Used"


class RowStatus(NamedTuple):
    """The middle cell of a row: the word for its kind, then any conditions and findings."""

    kind: RowKind
    suffix: str = ""  # with the space or punctuation that joins it to the word

    @property
    def text(self) -> str:
        return self.kind.value + self.suffix

    def followed_by(self, words: str) -> "RowStatus":
        return RowStatus(self.kind, self.suffix + words)


class TableRow(NamedTuple):
    rule: str
    status: RowStatus
    reason: Prose


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[TableRow]


class Grid(NamedTuple):
    """Resources by verbs. Each cell is a usage, or empty."""

    verbs: Sequence[str]
    rows: Sequence[tuple[str, Sequence[str]]]


class Findings(NamedTuple):
    findings: Sequence[Finding]


class FoldedItem(NamedTuple):
    text: str
    detail: Prose = Prose("")


class Folded(NamedTuple):
    """Findings of one check and severity. Markdown can hide them whole, and a terminal shows the short form."""

    findings: Sequence[Finding]
    shared: Prose  # what holds for them all
    items: Sequence[FoldedItem]  # what is left to say


class Worst(NamedTuple):
    """Findings by title and place alone."""

    findings: Sequence[Finding]


class Tally(NamedTuple):
    rows: Sequence[tuple[str, str]]  # a check, and how many findings it has of each severity


class Picture(NamedTuple):
    """Arrows from an account through a binding to a role."""

    chains: Sequence[Sequence[str]]


class Aside(NamedTuple):
    text: str


Block: TypeAlias = (
    Prose | Conclusion | Heading | Bullets | Table | Grid | Findings | Folded | Worst | Tally | Picture | Aside
)

MARKS = {"used": "✓", "unused": "✗", "unknown": "?", "": ""}
LEGEND = "✓ used, ✗ unused, ? unknown"


def site_of(place: Place) -> Site:
    return Site(place.path, place.line, "")


def at(before: str, place: Place, after: str = "") -> Prose:
    """Return a sentence around a link to this place."""
    return Prose(f"{before}{code(site_of(place).short)}{after}", [site_of(place)])
