"""Which roles and bindings, in any install, give access to the same holders at the same scope."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import combinations
from typing import NamedTuple

from bot.base.memo import memoized
from bot.compare.holders import Tenure, holder_of, name_in, same_name, same_tenures, tenure_of, tenures_of
from bot.model.comparison import Comparison
from bot.model.coverage import access
from bot.model.modes import exclude_each_other
from bot.model.rbac import Binding, Grant, Install, Ref, Role

_TRIED = 100  # holders with a word or a program in common, that a new one is compared with
_ARMS = 20  # roles of one holder behind switches, that are compared with each other


class _Authorship(IntEnum):
    """How a file comes to be. The lower, the likelier that a person edits it."""

    MARKERS = 0
    TEMPLATE = 1
    ASSEMBLED = 2
    MANIFEST = 3


class Rank(NamedTuple):
    """Lowest for the file that a person edits. It only chooses which of several places is shown first."""

    authorship: _Authorship
    objects: int  # in the file: a tool writes them all into one
    length: int
    path: str


class Source(NamedTuple):
    """The install and the file in which something is written."""

    install: Install
    path: str
    role: Role | None = None  # given where the same role in another mode counts as a copy

    def may_repeat(self, other: "Source") -> bool:
        """What a tool builds as a whole holds no copy of itself, and neither does one file, but for another mode."""
        if self.install.id != other.install.id or not (self.install.format.assembled or self.path == other.path):
            return True
        if self.role is None or other.role is None or self.install is not other.install:
            return False
        return self.role is not other.role and exclude_each_other(self.install, self.role, other.role)

    @property
    def rank(self) -> Rank:
        if self.path in _generated_files(self.install):
            authorship = _Authorship.MARKERS
        elif self.install.format.templated:
            authorship = _Authorship.TEMPLATE
        else:
            authorship = _Authorship.ASSEMBLED if self.install.format.assembled else _Authorship.MANIFEST
        return Rank(authorship, _objects_by_file(self.install)[self.path], len(self.path), self.path)

    def same_names(self, names: Sequence[str], other: "Source", other_names: Sequence[str]) -> bool:
        """Return whether each of these `resourceNames` is among the other's, allowing for a release's name."""
        if not names or not other_names:
            return not names and not other_names
        theirs = [name_in(other.install, name) for name in other_names[:_TRIED]]
        for name in set(names).difference(other_names):
            if not any(same_name(name_in(self.install, name), their) for their in theirs):
                return False
        return True


class Twins:
    """Gives each set of holders a number. What has the same number gives access to the same holders."""

    def __init__(self, comparisons: Iterable[Comparison]) -> None:
        self._numbers: dict[tuple[Tenure, ...], int] = {}
        self._by_key: dict[Hashable, list[tuple[Tenure, ...]]] = {}
        self._of_roles: dict[Role, int] = {}
        roles: list[tuple[Rank, Comparison, Role]] = []
        for comparison in comparisons:
            roles += [(Source(comparison.head, r.place.path).rank, comparison, r) for r in comparison.head.roles]
        # A chart's names fit those of its renderings, which need not fit each other. So originals come first.
        for _, comparison, role in sorted(roles, key=lambda entry: entry[0]):
            self._of_roles[role] = self._number(tenures_of(comparison.head, comparison.usage, role))
        self._other_modes: dict[int, int] = {}  # to a lower number
        for install in dict.fromkeys(comparison.head for _, comparison, _ in roles):
            for one, other in _alternatives(install):
                low, high = sorted(self.in_any_mode(self._of_roles[role]) for role in (one, other))
                if low != high:
                    self._other_modes[high] = low

    def in_any_mode(self, number: int) -> int:
        """Return a number that these holders share with themselves at the scope of a chart's other modes."""
        while number in self._other_modes:
            number = self._other_modes[number]
        return number

    def of_role(self, comparison: Comparison, role: Role) -> int:
        """A role of the base counts as the one that it became, if it is still there."""
        role = _successors(comparison).get(role, role)
        if role not in self._of_roles:
            self._of_roles[role] = self._number(tenures_of(comparison.base, comparison.base_usage, role))
        return self._of_roles[role]

    def of_binding(self, comparison: Comparison, binding: Binding, removed: bool = False) -> int:
        install, usage = (comparison.base, comparison.base_usage) if removed else (comparison.head, comparison.usage)
        return self._number([tenure_of(install, usage, binding)])

    def of_subject(self, comparison: Comparison, subject: Ref) -> int:
        return self._number([Tenure(holder_of(comparison.head, comparison.usage, subject), cluster_wide=True)])

    def _number(self, given: Sequence[Tenure]) -> int:
        tenures = tuple(given)
        if tenures in self._numbers:
            return self._numbers[tenures]
        candidates: list[tuple[Tenure, ...]] = []
        for key in tenures[0].holder.keys:
            candidates += self._by_key.get(key, [])[:_TRIED]
        twins = [self._numbers[other] for other in set(candidates) if same_tenures(tenures, other)]
        self._numbers[tenures] = min(twins, default=len(self._numbers))
        for tenure in tenures:
            for key in tenure.holder.keys:
                self._by_key.setdefault(key, []).append(tenures)
        return self._numbers[tenures]


def _alternatives(install: Install) -> Iterator[tuple[Role, Role]]:
    """Yield the pairs of roles that have the same subjects, or else one name, and that a switch chooses between."""
    by_holders: dict[Hashable, list[Role]] = {}
    for role in install.roles:
        bindings = access(install).reach(role)
        if role.condition or any(binding.condition for binding in bindings):
            holders = frozenset(binding.subject for binding in bindings) or role.ref.name
            by_holders.setdefault(holders, []).append(role)
    for roles in by_holders.values():
        for one, other in combinations(roles[:_ARMS], 2):
            if exclude_each_other(install, one, other):
                yield one, other


def nameless(grant: Grant) -> Grant:
    return grant._replace(name=None)


@memoized
def _successors(comparison: Comparison) -> dict[Role, Role]:
    return {old: new for new, old in comparison.paired.items()}


@memoized
def _generated_files(install: Install) -> set[str]:
    """A file with other objects beside a generated role was built from several, and nobody edits it."""
    generated = Counter(role.place.path for role in install.roles if any(held.marker for held in role.permissions))
    return {path for path, count in generated.items() if count == _objects_by_file(install)[path]}


@memoized
def _objects_by_file(install: Install) -> Counter[str]:
    paths = Counter(role.place.path for role in install.roles)
    paths.update(binding.role_place.path for binding in install.bindings)
    paths.update(workload.place.path for workload in install.workloads)
    return paths
