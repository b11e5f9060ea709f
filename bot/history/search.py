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

A role is taken as the set of grants that its file spells out, since old versions are not rendered. If the file's oldest
version lacks a permission, bisection over the file's log finds the commit that added it. If it has the permission, the
role may have moved: the search looks for a similar role in the other files that this oldest commit changed, and goes
on from there. Where there is none, or it lacks the permission, that commit is the origin.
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
_LEAST_LIKENESS = 0.2  # of a role to the one that it is taken to have moved from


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
    """A question got no answer, or the budget of questions is spent."""


def unused(review: Review) -> list[Permission]:
    """Return the permissions whose history is worth telling."""
    found = []
    for comparison in review.installs:
        found += [held for held in comparison.head.permissions if comparison.usage.of(held).usage == "unused"]
    return found


def origins(
    commit: str, permissions: Iterable[Permission], questions: int = QUESTIONS
) -> Asking[dict[Permission, Origin]]:
    """Return the origin of each permission for which it is found within this many questions."""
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
        self._questions_left = questions
        self._answers: dict[tuple[type, Question], Any] = {}  # Tuples of equal fields are equal, hence the type.
        self._parsed: dict[Show, list[_Role] | None] = {}

    def trace(self, commit: str, path: str, permissions: list[Permission]) -> Asking[None]:
        """Add to `found` the origins of these permissions of one role."""
        roles = yield from self._roles(commit, path)
        role = max(roles, key=lambda role: len(_spelt_in(role, permissions)), default=frozenset())
        pending = _spelt_in(role, permissions)
        while pending:
            log: list[Origin] = (yield from self._ask(Log(commit, path)))[::-1]
            if not log:
                return
            oldest = yield from self._version(log[0].commit, path, role)
            for held in pending:
                if not spelling(oldest, held):
                    self.found[held] = yield from self._bisect(log, path, role, held)
            pending = _spelt_in(oldest, pending)
            if not pending:
                return
            commit, path, role = yield from self._predecessor(log[0].commit, path, oldest)
            self.found.update((held, log[0]) for held in pending if not spelling(role, held))
            pending = _spelt_in(role, pending)

    def _bisect(self, log: list[Origin], path: str, role: _Role, held: Permission) -> Asking[Origin]:
        """Return the commit that added the permission. The oldest version lacks it, and the newest has it.

        Every search reads the same midpoints, so a role's permissions share most answers.
        """
        lacks, has = 0, len(log) - 1
        while has - lacks > 1:
            middle = (lacks + has) // 2
            version = yield from self._version(log[middle].commit, path, role)
            if spelling(version, held):
                has = middle
            else:
                lacks = middle
        return log[has]

    def _predecessor(self, commit: str, path: str, role: _Role) -> Asking[tuple[str, str, _Role]]:
        """Return the commit, path and content of the role before this commit. The role is empty if it was new."""
        parent, paths = yield from self._ask(Touched(commit))
        manifests = [other for other in paths if other.endswith((".yaml", ".yml", ".tpl", ".j2"))]
        for other in sorted(manifests, key=lambda other: _distance(path, other))[:_CANDIDATES]:
            text = yield from self._ask(Show(parent, other))
            earlier = _most_like(role, written_roles(text) or ())
            shares_most = 2 * len(earlier & role) > min(len(earlier), len(role))
            if shares_most and _likeness(earlier, role) > _LEAST_LIKENESS:
                return parent, other, earlier
        return commit, path, frozenset()

    def _version(self, commit: str, path: str, role: _Role) -> Asking[_Role]:
        """Return the file's role at that commit that is most like this one. Names are templates, and tell little."""
        roles = yield from self._roles(commit, path)
        return _most_like(role, roles)

    def _roles(self, commit: str, path: str) -> Asking[list[_Role]]:
        question = Show(commit, path)
        if question not in self._parsed:
            text = yield from self._ask(question)
            self._parsed[question] = written_roles(text)
        roles = self._parsed[question]
        if roles is None:
            raise _Unanswered
        return roles

    def _ask(self, question: Question) -> Asking[Any]:
        key = (type(question), question)
        if key not in self._answers and self._questions_left:
            self._questions_left -= 1
            self._answers[key] = yield question
        if self._answers.get(key) is None:
            raise _Unanswered
        return self._answers[key]


def _spelt_in(role: _Role, permissions: Iterable[Permission]) -> list[Permission]:
    return [held for held in permissions if spelling(role, held)]


def _most_like(role: _Role, candidates: Iterable[_Role]) -> _Role:
    return max(candidates, key=lambda other: _likeness(other, role), default=frozenset())


def _likeness(one: _Role, other: _Role) -> float:
    """Return the Jaccard index: the share of all their grants that both have."""
    return len(one & other) / (len(one | other) or 1)


def _distance(path: str, other: str) -> tuple[bool, bool, bool, str]:
    """Return a key that sorts the same file first, then files named like roles, then neighbours."""
    folder, _, name = other.rpartition("/")
    named_like_roles = "role" in name.lower() or "rbac" in other.lower()
    return other != path, not named_like_roles, folder != path.rpartition("/")[0], other
