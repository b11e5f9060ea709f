"""What a step proposes, and what it leaves for a person."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.base.conditions import Condition
from bot.fix.reading import Reading
from bot.fix.template import Line, Splice, Template
from bot.model.rbac import Grant, Permission, Place, Ref, Role
from bot.model.wording import grants_of

_VALUES = re.compile(r"(?:^|/)values[^/]*$")
_BARE_KEY = re.compile(r"( *[^\s#-][^#]*?:)\s*(?:#.*\s*)?")
_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*\])')


class Left(NamedTuple):
    """Something that a person has to do."""

    step: str
    role: Ref
    grants: tuple[Grant, ...]  # none, when it is about the role as a whole
    place: Place
    reason: str


class Addition(NamedTuple):
    """A grant that an edit adds to a role."""

    install: str
    role: Ref
    grant: Grant
    condition: Condition
    active: bool


@dataclass(frozen=True, eq=False)
class Edit:
    """Splices that stand or fall together, and all that they are meant to change."""

    subject: Left  # with no reason yet
    splices: Mapping[str, list[Splice]]
    created: Mapping[str, bytes] = field(default_factory=dict)
    removes: tuple[Permission, ...] = ()
    adds: tuple[Addition, ...] = ()
    documents: tuple[Permission, ...] = ()
    leaves: tuple[Left, ...] = ()  # what a person still has to do once it is made


def about(step: str, subject: Role | Iterable[Permission], reason: str = "") -> Left:
    """Return the entry that leaves this role, or these permissions, for a person."""
    if isinstance(subject, Role):
        return Left(step, subject.ref, (), subject.place, reason)
    first, *rest = subject
    return Left(step, first.role, grants_of([first, *rest]), first.marker or first.rule, reason)


def removed_by(edits: Iterable[Edit]) -> Iterator[Permission]:
    for edit in edits:
        yield from edit.removes


def added_by(edits: Iterable[Edit]) -> Iterator[Addition]:
    for edit in edits:
        yield from edit.adds


def files_after(reading: Reading, edits: Iterable[Edit]) -> dict[str, bytes]:
    """Return the new content of each file that the edits change or create."""
    splices: dict[str, list[Splice]] = {}
    files: dict[str, bytes] = {}
    for edit in edits:
        files.update(edit.created)
        for path, more in edit.splices.items():
            splices.setdefault(path, []).extend(more)
    for path, its_splices in splices.items():
        file = reading.file(Place(path, 1))
        # A key with nothing under it is null, which Helm takes for the deletion of a value.
        text = file.edited([*its_splices, *(_empty_lists(file, its_splices) if _VALUES.search(path) else ())])
        # Edits that each remove a rule can together leave a comma at the end, which YAML allows and JSON does not.
        files[path] = file.encode(_LAST_COMMA.sub(r"\1", text) if path.lower().endswith(".json") else text)
    return files


def _empty_lists(file: Template, splices: Sequence[Splice]) -> Iterator[Splice]:
    """Yield a `[]` for each key that loses all of its entries."""
    deleted = _deleted_lines(file, splices)
    content = [(index, line) for index, line in enumerate(file.lines) if line.kind == "content"]
    for position, (index, key) in enumerate(content[:-1]):
        bare_key = _BARE_KEY.fullmatch(file.text, key.start, key.end)
        next_index, _ = content[position + 1]
        if not bare_key or index in deleted or next_index not in deleted:
            continue
        below = next((line for at, line in content[position + 1 :] if at not in deleted), None)
        if below is None or not _is_under(file, below, key):
            yield Splice(bare_key.end(1), bare_key.end(1), " []")


def _deleted_lines(file: Template, splices: Sequence[Splice]) -> set[int]:
    """Return the indexes of the lines that the splices delete whole."""
    deleted: set[int] = set()
    for splice in splices:
        if not splice.text and file.whole_lines(splice.start, splice.end) == splice:
            deleted.update(range(file.index(splice.start), file.index(splice.end - 1) + 1))
    return deleted


def _is_under(file: Template, line: Line, key: Line) -> bool:
    """Return whether the line is part of the key's value. A list may stand at the indentation of its key."""
    if file.masked[line.start + line.indent] == "-":
        return line.indent >= key.indent
    return line.indent > key.indent
