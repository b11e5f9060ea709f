"""What a step proposes, and what it leaves for a person."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.conditions import Condition
from bot.fix.reading import Reading
from bot.fix.template import Splice
from bot.rbac.model import Grant, Permission, Place, Ref, Role
from bot.rbac.wording import grants_of

_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*\])')


class Left(NamedTuple):
    """Something that a person has to do."""

    step: str
    role: Ref
    grants: tuple[Grant, ...]  # none, when it is about the role as a whole
    place: Place
    reason: str


class Addition(NamedTuple):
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
    if isinstance(subject, Role):
        return Left(step, subject.ref, (), subject.place, reason)
    first, *rest = subject
    return Left(step, first.role, grants_of([first, *rest]), first.marker or first.rule, reason)


def files_after(reading: Reading, edits: Iterable[Edit]) -> dict[str, bytes]:
    splices: dict[str, list[Splice]] = {}
    files: dict[str, bytes] = {}
    for edit in edits:
        files.update(edit.created)
        for path, more in edit.splices.items():
            splices.setdefault(path, []).extend(more)
    for path, its_splices in splices.items():
        file = reading.file(Place(path, 1))
        text = file.edited(its_splices)
        # Edits that each remove a rule can together leave a comma at the end, which YAML allows and JSON does not.
        files[path] = file.encode(_LAST_COMMA.sub(r"\1", text) if path.lower().endswith(".json") else text)
    return files
