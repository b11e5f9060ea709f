"""Finds the commit that first added a permission, across renames and moves.

The search does no I/O. It is a generator that yields questions and is sent their answers:

    search = origins(commit, permissions)
    try:
        question = next(search)
        while True:
            question = search.send(answer(question))
    except StopIteration as end:
        found = end.value

Each question is one request to GitHub. Send None for one that cannot be answered.
"""

from collections.abc import Generator, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from bot.base.grouping import grouped
from bot.inputs.written import Written, spelling, written_roles
from bot.model.rbac import Permission
from bot.model.result import Origin, Review

QUESTIONS = 40
LOG_LENGTH = 100
_CANDIDATES = 4  # files in which a moved role is looked for


class Log(NamedTuple):
    """The latest `LOG_LENGTH` commits that changed the path, up to this one. Answer: a list of Origin, newest first."""

    commit: str
    path: str


class Show(NamedTuple):
    """A file at a commit. Answer: its text."""

    commit: str
    path: str


class Touched(NamedTuple):
    """What a commit changed. Answer: a `Before`."""

    commit: str


class Before(NamedTuple):
    """A commit's first parent, and the paths there of the files that it changed, renamed or removed."""

    parent: str | None
    paths: Sequence[str] = ()


Question: TypeAlias = Log | Show | Touched
T = TypeVar("T")
Asking: TypeAlias = Generator[Question, Any, T]
_Role: TypeAlias = frozenset[Written]


class _Unanswered(Exception):
    pass


def unused(review: Review) -> list[Permission]:
    """The permissions whose history is worth telling."""
    return [held for one in review.installs for held in one.head.permissions if one.usage.of(held).usage == "unused"]


def origins(
    commit: str, permissions: Iterable[Permission], questions: int = QUESTIONS
) -> Asking[dict[Permission, Origin]]:
    """A permission whose origin is not found within this many questions is left out."""
    groups = grouped(permissions, lambda held: (held.place.path, held.role))
    search = _Search(questions)
    for (path, _), group in groups.items():
        try:
            yield from search.trace(commit, path, group)
        except _Unanswered:
            continue
    return search.found


class _Search:
    def __init__(self, questions: int) -> None:
        self.found: dict[Permission, Origin] = {}
        self._left = questions
        self._answers: dict[tuple[type, Question], Any] = {}

    def trace(self, commit: str, path: str, permissions: list[Permission]) -> Asking[None]:
        roles = yield from self._roles(commit, path)
        role = max(roles, key=lambda role: sum(bool(spelling(role, held)) for held in permissions), default=frozenset())
        pending = [held for held in permissions if spelling(role, held)]
        while pending:
            log: list[Origin] = (yield from self._ask(Log(commit, path)))[::-1]
            if not log:
                return
            first = yield from self._version(log[0].commit, path, role)
            for held in pending:
                if not spelling(first, held):
                    self.found[held] = yield from self._bisect(log, path, role, held)
            pending = [held for held in pending if spelling(first, held)]
            if not pending:
                return
            commit, path, role = yield from self._predecessor(log[0].commit, path, first)
            self.found.update((held, log[0]) for held in pending if not spelling(role, held))
            pending = [held for held in pending if spelling(role, held)]

    def _bisect(self, log: list[Origin], path: str, role: _Role, held: Permission) -> Asking[Origin]:
        """The oldest version lacks the permission and the newest has it. Every search reads the same midpoints."""
        lacks, has = 0, len(log) - 1
        while has - lacks > 1:
            middle = (lacks + has) // 2
            version = yield from self._version(log[middle].commit, path, role)
            lacks, has = (lacks, middle) if spelling(version, held) else (middle, has)
        return log[has]

    def _predecessor(self, commit: str, path: str, role: _Role) -> Asking[tuple[str, str, _Role]]:
        """Where the role stood before this commit: in a file that the commit changed, and that had most of it."""
        parent, paths = yield from self._ask(Touched(commit))
        manifests = [other for other in paths if other.endswith((".yaml", ".yml", ".tpl", ".j2"))]
        for other in sorted(manifests, key=lambda other: _distance(path, other))[:_CANDIDATES]:
            text = yield from self._ask(Show(parent, other))
            for earlier in sorted(written_roles(text) or (), key=lambda earlier: -_likeness(earlier, role))[:1]:
                if 2 * len(earlier & role) > min(len(earlier), len(role)) and _likeness(earlier, role) > 0.2:
                    return parent, other, earlier
        return commit, path, frozenset()

    def _version(self, commit: str, path: str, role: _Role) -> Asking[_Role]:
        """Of the file's roles at that commit, the one most like this one. Names are templates, and tell little."""
        roles = yield from self._roles(commit, path)
        return max(roles, key=lambda other: _likeness(other, role), default=frozenset())

    def _roles(self, commit: str, path: str) -> Asking[list[_Role]]:
        question = Show(commit, path)
        if (list, question) not in self._answers:
            self._answers[list, question] = written_roles((yield from self._ask(question)))
        roles: list[_Role] | None = self._answers[list, question]
        if roles is None:
            raise _Unanswered
        return roles

    def _ask(self, question: Question) -> Asking[Any]:
        key = (type(question), question)
        if key not in self._answers and self._left:
            self._left -= 1
            self._answers[key] = yield question
        if self._answers.get(key) is None:
            raise _Unanswered
        return self._answers[key]


def _likeness(one: _Role, other: _Role) -> float:
    return len(one & other) / (len(one | other) or 1)


def _distance(path: str, other: str) -> tuple[bool, bool, bool, str]:
    """Sorts the same file first, then files named like roles, then neighbours."""
    folder, _, name = other.rpartition("/")
    named_like_roles = "role" in name.lower() or "rbac" in other.lower()
    return other != path, not named_like_roles, folder != path.rpartition("/")[0], other
