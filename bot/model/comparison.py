"""How one install differs between two revisions. This is all that a check sees."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from bot.base.memo import Memo, memoized
from bot.model.kinds import Kind
from bot.model.rbac import Binding, Grant, Install, Label, Permission, Place, Ref, Role, Rule, Selector, Workload
from bot.model.usage import Usage

Explained: TypeAlias = Permission | Binding | Label


class Installed(NamedTuple):
    """An overlay that builds a permission, and what it calls the role."""

    install: str
    role: Ref


class Repeat(NamedTuple):
    """How a new role repeats an existing one for another mode, such as a Role in place of a ClusterRole."""

    original: Ref
    wider: bool  # It reaches further than the original did, so its risks are news.


@dataclass(frozen=True, slots=True, eq=False)
class Change:
    """A removed permission is the base's; any other is the head's. `grants` are its names that changed."""

    kind: Literal["added", "removed", "condition"]
    permission: Permission
    grants: tuple[Grant, ...]
    before: Permission | None = None  # the same grant in the base, for a changed condition
    reason: str | None = None  # the author's comment, if it covers this change
    installed: tuple[Installed, ...] = ()  # filled in by the review
    new_items: frozenset[tuple[str, str]] = frozenset()  # what an existing rule's lists gained for it: field and value
    repeat: Repeat | None = None  # for an addition that the role's holders had in another mode

    @property
    def names(self) -> list[str]:
        return [grant.name for grant in self.grants if grant.name is not None]


@dataclass(frozen=True, slots=True, eq=False)
class BindingChange:
    """A renamed binding, role or account is no change. A new subject or a wider scope is an addition."""

    kind: Literal["added", "removed", "condition"]
    binding: Binding
    before: Binding | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Reuse:
    """A binding that is no change itself. A workload is added on its account, moves to it or leaves it, or it was a
    hook's and is now permanent. For `left` it is the base's.
    """

    kind: Literal["added", "moved", "left", "permanent"]
    binding: Binding
    place: Place  # the line that causes it
    workload: Workload | None = None
    before: Ref | None = None  # the account that the workload had

    @property
    def comment(self) -> str | None:
        """A binding's comment was written for the hook, so it does not say why it should stay."""
        return self.workload.comment if self.workload else None

    @property
    def active(self) -> bool:
        return self.binding.active and (self.workload is None or self.workload.active)


@dataclass(frozen=True, eq=False)
class Comparison:
    """In an audit the base is empty, so every rule is new and every permission and binding is added."""

    base: Install
    head: Install
    auditing: bool = False
    changes: tuple[Change, ...] = ()
    bindings: tuple[BindingChange, ...] = ()
    paired: Mapping[Role, Role] = field(default_factory=dict)  # head role to base role, renames included
    earlier: Mapping[Rule, tuple[Rule, ...]] = field(default_factory=dict)  # head rule to those it shares grants with
    renamed_accounts: Mapping[Ref, Ref] = field(default_factory=dict)  # base to head
    usage: Usage = field(default_factory=Usage)
    base_usage: Usage = field(default_factory=Usage)
    kinds: tuple[Kind, ...] = ()  # the head's CRDs, where it adds permissions
    declared_groups: frozenset[str] = frozenset()  # those of the head's Go types, where a role may be for people
    shared_comments: Mapping[Explained, str] = field(default_factory=dict)  # those that only a copy has
    reuses: tuple[Reuse, ...] = ()
    causes: Mapping[Place, Place] = field(default_factory=dict)  # a fetched chart's line, to the repository's
    roles_elsewhere: tuple[Role, ...] = ()  # those of other installs that its new bindings name
    memo: Memo = field(default_factory=Memo, init=False, repr=False)  # work that checks share: see `memoized`

    @property
    def added(self) -> list[Change]:
        return [change for change in self.changes if change.kind == "added"]

    @property
    def new_grants(self) -> list[Change]:
        """The additions, less those that only repeat a role for another mode."""
        return [change for change in self.added if not change.repeat]

    @property
    def changed_files(self) -> set[str]:
        """The files that have a changed permission or binding."""
        paths = {change.permission.place.path for change in self.changes}
        return paths | {change.binding.role_place.path for change in self.bindings}

    def comment_on(self, item: Explained) -> str | None:
        """Return its own explanation, or else that of the same thing in another install."""
        return item.comment or self.shared_comments.get(item)

    def new_labels(self, role: Role) -> list[Label]:
        """Return the labels that the role gains, or that the values now turn on."""
        old = self.paired.get(role)
        before = old.labels if old and old.ref.kind == role.ref.kind else ()
        written = {(label.key, label.value) for label in before}
        in_force = {(label.key, label.value) for label in before if label.active}
        return [
            label for label in role.labels if (label.key, label.value) not in (in_force if label.active else written)
        ]

    def aggregating(self, labels: Iterable[Label]) -> list[Label]:
        """Return those that hand a role's rules to others: a selector here names their key, or the key says so."""
        selected = _selected_keys(self)
        return [label for label in labels if "aggregate" in label.key or label.key in selected]

    def lost_aggregations(self, role: Role) -> list[Label]:
        """Return the labels by which the role handed its rules to others, and no longer does."""
        kept = {(label.key, label.value) for label in role.labels}
        keys = {label.key for label in self.aggregating(self.new_labels(role))}
        old = self.aggregating(self.paired[role].labels) if role.ref.kind == "ClusterRole" else []
        return [label for label in old if (label.key, label.value) not in kept and label.key not in keys]

    def gained_selectors(self, role: Role) -> list[Selector]:
        """Return the selectors that the role gains, or that the values now turn on."""
        before = self.paired[role].selectors if role in self.paired else ()
        written = {selector.requirements for selector in before}
        in_force = {selector.requirements for selector in before if selector.active}
        return [one for one in role.selectors if one.requirements not in (in_force if one.active else written)]

    def lost_selectors(self, role: Role) -> list[Selector]:
        kept = {selector.requirements for selector in role.selectors}
        return [selector for selector in self.paired[role].selectors if selector.requirements not in kept]

    @property
    def aggregations(self) -> list[tuple[Role, Label]]:
        """The labels by which existing roles newly hand their rules to others."""
        found = []
        for role in self.paired:
            found += [(role, label) for label in self.aggregating(self.new_labels(role))]
        return found

    @property
    def new_selectors(self) -> list[tuple[Role, Selector]]:
        """The selectors by which existing roles newly take in the rules of others."""
        found = []
        for role in self.paired:
            found += [(role, selector) for selector in self.gained_selectors(role)]
        return found

    @property
    def changes_access(self) -> bool:
        if self.changes or self.bindings or self.aggregations or self.new_selectors or self.reuses:
            return True
        return any(self.lost_aggregations(role) or self.lost_selectors(role) for role in self.paired)

    @property
    def new_rules(self) -> list[Rule]:
        return [rule for rule in self.head.rules if rule not in self.earlier]


@memoized
def _selected_keys(comparison: Comparison) -> set[str]:
    """Return the labels' keys that by themselves decide a selector of either side.

    A longer selector may also name labels that all of a chart's objects have, such as its version.
    """
    keys = set()
    for role in (*comparison.base.roles, *comparison.head.roles):
        for selector in role.selectors:
            if len(selector.requirements) == 1:
                keys.add(selector.requirements[0][0])
    return keys
