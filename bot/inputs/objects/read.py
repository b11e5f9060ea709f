"""One install's roles, bindings, accounts and workloads, collected from merged documents."""

from collections.abc import Callable, Iterable
from functools import cache

from bot.base import limits
from bot.base.limits import PastLimit, Unreadable
from bot.base.prose import code, series
from bot.inputs.objects.bindings import read_bindings
from bot.inputs.objects.hooks import read_timings
from bot.inputs.objects.refs import Choice, Variant, choices, variants
from bot.inputs.objects.roles import read_roles
from bot.inputs.objects.rules import RuleReader, entries, name_gaps
from bot.inputs.objects.scripts import config_files
from bot.inputs.objects.workloads import other_users, workloads
from bot.inputs.yaml.commentary import Commentary
from bot.inputs.yaml.documents import BINDINGS, ROLES, WORKLOADS
from bot.inputs.yaml.merged import Slot
from bot.inputs.yaml.traced import Gap
from bot.model.charts import ForeignChart
from bot.model.rbac import Account, Binding, Install, InstallId, NotChecked, Place, Ref, Role, Unread, Workload
from bot.model.scripts import ConfigFile

_RBAC_GROUP = "rbac.authorization.k8s.io"
_GROUPS_WITH_ROLES = ("", _RBAC_GROUP, "authorization.openshift.io")
_RBAC_KINDS = ROLES | BINDINGS


class Reader:
    """Collects one install. `namespace` is where an object that names none goes."""

    def __init__(self, source: Callable[[str], str], namespace: str | None) -> None:
        self.commentary = cache(lambda path: Commentary(source(path)))
        self.namespace = namespace
        self.roles: list[Role] = []
        self.bindings: list[Binding] = []
        self.accounts: list[Account] = []
        self.workloads: list[Workload] = []
        self.unread: dict[tuple[Place, str], Unread] = {}
        self.not_checked: list[NotChecked] = []
        self.config_files: list[ConfigFile] = []
        self.foreign: list[ForeignChart] = []
        self.permissions = 0
        self._problems: list[Unreadable] = []

    def install(self, install_id: InstallId) -> Install:
        """Return what was read so far."""
        return Install(
            root=install_id.root,
            format=install_id.format,
            roles=tuple(self.roles),
            bindings=tuple(self.bindings),
            accounts=tuple(self.accounts),
            workloads=tuple(self.workloads),
            config_files=tuple(self.config_files),
            unread=tuple(self.unread.values()),
            not_checked=tuple(self.not_checked),
            foreign=tuple(self.foreign),
        )

    def refuse(self, path: str, problem: Unreadable, inputs: Iterable[str] = ()) -> None:
        """Record something that should hold RBAC as unread."""
        place, reason = Place(problem.path or path, problem.line), str(problem)
        earlier = self.unread[place, reason].inputs if (place, reason) in self.unread else frozenset()
        self.unread[place, reason] = Unread(place, reason, earlier | {path, place.path, *inputs})

    def lose_workload(self, path: str, problem: Unreadable) -> None:
        """A workload that cannot be read is no finding, but it might be any program under any account."""
        self.workloads.append(Workload(Ref("Workload", path), Place(problem.path or path, problem.line), None))

    def read(self, path: str, documents: Slot, inputs: Iterable[str] = ()) -> None:
        """Add the objects of one file. A document that cannot be read costs the others nothing."""
        self._problems = []
        for document in documents.entries:
            try:
                self._document(document)
            except Unreadable as problem:
                self._problems.append(problem)
        for found in self._problems:
            self.refuse(path, found, inputs)
        self.workloads += other_users(path, documents, self.namespace)

    def _document(self, document: Slot) -> None:
        kinds = choices(document.at("kind"), document)
        groups = {version.value.rpartition("/")[0] for version in document.at("apiVersion").scalars.values()}
        _require_known_kind(document, kinds)
        if groups == {_RBAC_GROUP}:
            _require_rbac_kind(kinds)
        metadata = document.at("metadata")
        if not metadata.conditions:
            return
        names = choices(metadata.at("name"), document, "(unnamed)")
        namespaces = choices(metadata.at("namespace"), document, self.namespace)
        timings = read_timings(document)
        named = [variant._replace(timings=timings) for variant in variants(document, kinds, names, namespaces)]
        if not groups or not groups.isdisjoint(_GROUPS_WITH_ROLES):
            self._rbac(document, [variant for variant in named if variant.ref.kind in _RBAC_KINDS])
        for variant in named:
            if variant.ref.kind == "ServiceAccount" and groups <= {""}:
                ref, place, condition, active, _ = variant
                self.accounts.append(Account(ref, place, condition, active, document.spot.place, timings))
            elif variant.ref.kind in WORKLOADS:
                self.workloads += workloads(document, variant, self.commentary)
            elif variant.ref.kind == "ConfigMap":
                self.config_files += config_files(document, variant.ref.name)
            elif variant.ref.kind == "ClusterServiceVersion":
                self._bundle(document.at("spec", "install", "spec"), variant)

    def _rbac(self, document: Slot, named: list[Variant]) -> None:
        if not named:
            return
        for gap in _gaps_that_hide_access(document):
            if gap.kind == "trouble":
                self._problems.append(Unreadable(gap.text, line=gap.place.line, path=gap.place.path))
        self._roles(document, [variant for variant in named if variant.ref.kind in ROLES])
        for variant in named:
            if variant.ref.kind in BINDINGS:
                self.bindings += read_bindings(document, variant, self.namespace, self.commentary)

    def _bundle(self, install: Slot, bundle: Variant) -> None:
        """Operator Lifecycle Manager makes a role and a binding of each entry. We name them after the account."""
        for key, kind in ("clusterPermissions", "ClusterRole"), ("permissions", "Role"):
            for entry in entries(install.at(key), key):
                name = entry.at("serviceAccountName")
                role = Ref(kind, name.text, self.namespace if kind == "Role" else None)
                self._roles(entry, [bundle._replace(ref=role)])
                binding = Binding(
                    ref=role._replace(kind=f"{kind}Binding"),
                    role=role,
                    subject=Ref("ServiceAccount", name.text, self.namespace),
                    place=name.spot.place,
                    role_place=name.spot.place,
                    condition=bundle.condition,
                    active=bundle.active,
                )
                self.bindings.append(binding)
        for entry in install.at("deployments").entries:
            deployment = bundle._replace(ref=Ref("Deployment", entry.at("name").text, self.namespace))
            self.workloads += workloads(entry, deployment, self.commentary)

    def _roles(self, document: Slot, named: list[Variant]) -> None:
        if not named:
            return
        rules = self._rules(document)
        size = sum(rule.size for rule in rules) * len(named)
        if self.permissions + size > limits.PERMISSIONS:
            reason = f"it takes its install past the limit of {limits.PERMISSIONS:,} permissions"
            raise PastLimit(reason, document.spot.line, document.spot.path)
        self.permissions += size
        self.roles += read_roles(document, named, rules, self.commentary)

    def _rules(self, role: Slot) -> list[RuleReader]:
        """Return the role's rules. One that the API server would refuse is reported, and kept if it can be read."""
        rules = []
        for entry in entries(role.at("rules"), "rules"):
            try:
                if entry.is_list or any(not scalar.gap for scalar in entry.scalars.values()):
                    raise Unreadable("each entry of `rules` must be a mapping", entry.spot.line, entry.spot.path)
                rule = RuleReader(entry, self.commentary)
            except Unreadable as problem:
                self._problems.append(problem)
                continue
            rules.append(rule)
            if entry.fields and (complaint := rule.complaint()):
                self._problems.append(complaint)
        return rules


def _require_known_kind(document: Slot, kinds: list[Choice]) -> None:
    """Raise `Unreadable` if the document looks like a role or a binding, and its kind could not be worked out."""
    gaps = [kind.scalar.gap for kind in kinds if kind.scalar.gap]
    if not gaps or not ("rules" in document.fields or "roleRef" in document.fields):
        return
    gap = gaps[0]
    if gap.kind == "trouble":
        raise Unreadable(gap.text, gap.place.line, gap.place.path)
    if len(gaps) == len(kinds) and document.at("rules").entries:
        raise Unreadable(f"its kind is `{gap.text}`, which has no value", gap.place.line, gap.place.path)


def _require_rbac_kind(kinds: list[Choice]) -> None:
    """Raise `Unreadable` for a kind that the RBAC group does not have."""
    for choice in kinds:
        kind = choice.scalar
        if kind.value and kind.active and not kind.gap and kind.value not in _RBAC_KINDS:
            cause = f"{code(kind.value)} is no RBAC kind; write {series(map(code, sorted(_RBAC_KINDS)), 'or')}"
            raise Unreadable(cause, kind.spot.line, kind.spot.path)


def _gaps_that_hide_access(document: Slot) -> list[Gap]:
    """Return the unknown parts of a role or a binding that matter.

    A name that only the install decides is as good as any other. Rules that it decides are not known.
    """
    parts = [document.at("metadata", "name")]
    parts += [slot for key, slot in document.fields.items() if key not in ("metadata", "apiVersion")]
    gaps: list[Gap] = []
    for part in parts:
        gaps += [gap for gap in part.all_gaps() if not gap.late]
    rules = document.at("rules")
    narrowing = name_gaps(rules.entries)
    return [*gaps, *document.gaps, *(gap for gap in rules.all_gaps() if gap not in narrowing)]
