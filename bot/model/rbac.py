"""What an install grants, on every branch, and where each part is written."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.base.conditions import ALWAYS, Condition
from bot.base.memo import Memo
from bot.model.charts import ForeignChart
from bot.model.hooks import NO_HOOK, Timings
from bot.model.scripts import ConfigFile, Launch
from bot.model.trials import Trial
from bot.model.words import Told


class Place(NamedTuple):
    path: str
    line: int


class Placeholder(str):
    """Text of which some part is only known once users supply it, such as `<.Values.team>-reader`.

    Its spelling is for reports. Ask `is_unknown` of the value itself, or of a `piece_of` it: a slice is a plain string.
    """

    __slots__ = ()


def is_unknown(*values: str | None) -> bool:
    """Return whether any of them is a `Placeholder`."""
    return any(isinstance(value, Placeholder) for value in values)


def piece_of(whole: str, piece: str) -> str:
    """Return a piece that was cut from `whole`, as a `Placeholder` if it holds an unknown part."""
    return Placeholder(piece) if is_unknown(whole) and "<" in piece else piece


def starts_unknown(text: str) -> bool:
    """Return whether it is a `Placeholder` with no known text before its unknown part."""
    return is_unknown(piece_of(text, text[:1]))


class InstalledName(str):
    """A name as an overlay installs it. `written` is the object as its file names it."""

    written: "Ref"

    def __new__(cls, text: str, written: "Ref") -> "InstalledName":
        self = super().__new__(cls, text)
        self.written = written
        return self

    def __reduce__(self) -> tuple[type["InstalledName"], tuple[str, "Ref"]]:
        return InstalledName, (str(self), self.written)


def as_written(name: str) -> str:
    """Return the name without the prefix or suffix that an overlay gives it."""
    return name.written.name if isinstance(name, InstalledName) else name


class Ref(NamedTuple):
    """Names a role, a binding, a subject or a workload. The name and the namespace may each be a `Placeholder`."""

    kind: str
    name: str
    namespace: str | None = None

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def written(self) -> "Ref":
        """The ref as its file has it, before an overlay renamed or moved the object."""
        if not isinstance(self.name, InstalledName):
            return self
        written = self.name.written
        return written._replace(namespace=None) if self.namespace is None and self.kind == written.kind else written


class Grant(NamedTuple):
    """One verb on one thing, as written: a `*` is not expanded. For a URL, group and resource are None."""

    group: str | None
    resource: str | None
    verb: str
    name: str | None = None
    url: str | None = None

    @property
    def target(self) -> str:
        """As in `pods`, `apps/deployments` or `/metrics`."""
        return self.url or (f"{self.group}/{self.resource}" if self.group else str(self.resource))

    @property
    def written(self) -> "Grant":
        return self._replace(name=as_written(self.name)) if self.name else self


@dataclass(frozen=True, slots=True)
class Item:
    """One entry of a rule's list. `comment` is an explanation on or directly above its own line."""

    field: str  # apiGroups, resources, nonResourceURLs, verbs or resourceNames
    value: str
    place: Place
    comment: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Permission:
    """One rule's group, resource and verb. `condition` includes those of the rule and the role."""

    role: Ref
    group: str | None
    resource: str | None
    verb: str
    place: Place  # of the verb
    rule: Place  # the rule's first line
    names: tuple[str, ...] = ()
    url: str | None = None
    items: tuple[Item, ...] = ()
    condition: Condition = ALWAYS
    active: bool = True
    comment: str | None = None
    marker: Place | None = None  # the +kubebuilder:rbac marker that generates it

    @property
    def grants(self) -> tuple[Grant, ...]:
        return tuple(Grant(self.group, self.resource, self.verb, name, self.url) for name in self.names or (None,))

    @property
    def target(self) -> str:
        return Grant(self.group, self.resource, self.verb, None, self.url).target


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    """`comment` is its explanation: the `heading`, or else the comments of its items."""

    role: Ref
    place: Place
    last_line: int
    permissions: tuple[Permission, ...]
    comment: str | None = None
    heading: str | None = None  # above it, or inside it and on no item


@dataclass(frozen=True, slots=True)
class Label:
    key: str
    value: str
    place: Place
    condition: Condition = ALWAYS
    active: bool = True
    comment: str | None = None


@dataclass(frozen=True, slots=True)
class Selector:
    """One of an aggregated role's `clusterRoleSelectors`. `matchLabels` are held as `In` requirements."""

    requirements: tuple[tuple[str, str, tuple[str, ...]], ...]  # key, operator, values
    place: Place
    condition: Condition = ALWAYS
    active: bool = True


@dataclass(frozen=True, slots=True)
class Hook:
    """A place in a role where users can add rules through a value that is empty by default."""

    value: str
    place: Place


@dataclass(frozen=True, slots=True, eq=False)
class Role:
    """A role whose kind or name depends on a switch appears once for each, under its own condition."""

    ref: Ref
    place: Place  # of `kind`
    rules: tuple[Rule, ...] = ()
    labels: tuple[Label, ...] = ()
    selectors: tuple[Selector, ...] = ()
    hooks: tuple[Hook, ...] = ()
    condition: Condition = ALWAYS
    active: bool = True
    timings: Timings = NO_HOOK
    comment: str | None = None  # above the document
    marker_files: frozenset[str] = frozenset()  # where a person keeps the role: those whose markers it agrees with

    @property
    def permissions(self) -> Iterator[Permission]:
        for rule in self.rules:
            yield from rule.permissions


@dataclass(frozen=True, slots=True, eq=False)
class Binding:
    """One subject of a RoleBinding or ClusterRoleBinding. A Role's ref has the binding's namespace."""

    ref: Ref
    role: Ref
    subject: Ref
    place: Place  # of the subject's name
    role_place: Place  # of the role's name
    condition: Condition = ALWAYS
    active: bool = True
    comment: str | None = None
    document: Place | None = None  # of `kind`; None for a binding that a tool makes
    timings: Timings = NO_HOOK

    @property
    def cluster_wide(self) -> bool:
        return self.ref.kind == "ClusterRoleBinding"


@dataclass(frozen=True, slots=True)
class Account:
    ref: Ref
    place: Place  # of the name
    condition: Condition = ALWAYS
    active: bool = True
    document: Place | None = None  # of `kind`
    timings: Timings = NO_HOOK


@dataclass(frozen=True, slots=True)
class Container:
    """A container on any branch, init containers included. Where users can add more, `image` is a `Placeholder`."""

    name: str
    image: str
    command: tuple[str, ...] = ()  # command, then args
    env: Mapping[str, str] = field(default_factory=dict, hash=False)
    condition: Condition = ALWAYS
    active: bool = True
    has_command: bool = False  # `command` is set, so the image's entry point does not run
    launch: Launch = field(default_factory=Launch)  # only where it may run a script
    told: Told = field(default_factory=Told)


@dataclass(frozen=True, slots=True, eq=False)
class Workload:
    """Anything that runs pods. `account` is None when the account or the containers cannot be read."""

    ref: Ref
    place: Place
    account: Ref | None
    containers: tuple[Container, ...] = ()
    condition: Condition = ALWAYS
    active: bool = True
    timings: Timings = NO_HOOK
    account_place: Place | None = None  # of `serviceAccountName`, where it is written
    comment: str | None = None  # on or above that line


class GivenValue(NamedTuple):
    text: str
    place: Place


@dataclass(frozen=True, slots=True)
class Dependency:
    """A chart that another one asks for. It stays the same one when it is switched, or given other values."""

    name: str
    version: str
    key: str = ""  # its alias, or else its name
    repository: str = ""
    active: bool = field(default=True, compare=False)
    values: Mapping[str, GivenValue] = field(default_factory=dict, compare=False)  # by dotted name


@dataclass(frozen=True, slots=True)
class Unread:
    """`inputs` are the files whose change makes this worth reporting in a review. `reason` is only for people."""

    place: Place
    reason: str
    inputs: frozenset[str] = field(default=frozenset(), compare=False)
    dependency: Dependency | None = None  # where that is what was not read

    @property
    def identity(self) -> Dependency | Place:
        """What was not read, to find it in another revision. A dependency stays the same when its line moves."""
        return self.dependency or self.place


@dataclass(frozen=True, slots=True)
class NotChecked:
    """Something that may affect access and is not judged. A report words it as "`what`: `reason`."

    A review names it if it is new, or if one of its `inputs` changed. Both texts are Markdown, with no full stop.
    """

    path: str
    line: int | None
    what: str  # as in "the remote resource `https://example.com/base`"
    reason: str  # as in "it is not in the repository"
    inputs: frozenset[str] = field(default=frozenset(), compare=False)
    urgent: bool = False  # worth a comment on a pull request that would get none

    @property
    def identity(self) -> tuple[str, str]:
        """What was not checked, to find it in another revision, where its line may differ."""
        return self.path, self.what


@dataclass(frozen=True, slots=True)
class FormatTraits:
    """All that the layers above `inputs` know of a format. They ask for a trait, never for the name."""

    name: str
    packaged: bool  # It ships as a chart: reports name its folder, and other charts may be installed beside it.
    assembled: bool  # A tool builds it as a whole: a name means one object, and no patch is left to apply.
    templated: bool  # Its files are templates, so they are not the rendered copy of another install.
    layered: bool = False  # Its installs are overlays: they share files, and rename what those write.
    foreign: bool = False  # All of it is another project's chart, so it runs none of this source.


class InstallId(NamedTuple):
    """Names an install. Two formats can each have one at the same root."""

    root: str
    format: FormatTraits


class Release(NamedTuple):
    """What a chart was rendered as. Whoever installs it chooses both."""

    name: str
    namespace: str


@dataclass(frozen=True, eq=False)
class Install:
    """A top-level chart, or a tree of plain manifests such as `config/`. Each is judged by itself."""

    root: str
    format: FormatTraits
    roles: tuple[Role, ...] = ()
    bindings: tuple[Binding, ...] = ()
    accounts: tuple[Account, ...] = ()
    workloads: tuple[Workload, ...] = ()
    unread: tuple[Unread, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()
    manifest_roots: Mapping[str, str] = field(default_factory=dict)  # of an overlay: the tree that holds each file
    unlisted: frozenset[str] = frozenset()  # its files that lie beside a kustomization, and that none lists
    release: Release | None = None
    values_file: str | None = None  # the further values that a chart was read with, such as `values-prod.yaml`
    positions: Mapping[tuple[str, str | None], bool] = field(default_factory=dict)  # of its switches, as in force
    values_given: bool = False  # a chart that was read with more than its own defaults
    trials: tuple[Trial, ...] = ()
    once_per_cluster: bool = False  # a chart that makes a CRD or an APIService, so a cluster has one release of it
    config_files: tuple[ConfigFile, ...] = ()  # of the ConfigMaps that mention kubectl
    foreign: tuple[ForeignChart, ...] = ()
    memo: Memo = field(default_factory=Memo, init=False, repr=False)  # indexes of it: see `memoized`

    def foreign_at(self, path: str) -> ForeignChart | None:
        """Return the other project's chart that this file is in."""
        return next((chart for chart in self.foreign if chart.holds(path)), None)

    @property
    def id(self) -> InstallId:
        return InstallId(self.root, self.format)

    @property
    def rules(self) -> Iterator[Rule]:
        for role in self.roles:
            yield from role.rules

    @property
    def permissions(self) -> Iterator[Permission]:
        for rule in self.rules:
            yield from rule.permissions
