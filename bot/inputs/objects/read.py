"""Roles, bindings, accounts and workloads, from merged documents."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache

from bot.base import limits
from bot.base.conditions import Switch, both, possible
from bot.base.limits import PastLimit, Unreadable
from bot.base.prose import code, series
from bot.inputs.objects.refs import Variant, choices, fixed, variants
from bot.inputs.objects.rules import RuleReader, entries
from bot.inputs.objects.workloads import other_users, workloads
from bot.inputs.yaml.commentary import Commentary
from bot.inputs.yaml.comments import explanation
from bot.inputs.yaml.documents import BINDINGS, ROLES, WORKLOADS
from bot.inputs.yaml.merged import Slot
from bot.model.rbac import (
    Account,
    Binding,
    Hook,
    Install,
    InstallId,
    Label,
    Place,
    Placeholder,
    Ref,
    Role,
    Selector,
    Unread,
    Workload,
)

_RBAC_GROUPS = ("", "rbac.authorization.k8s.io", "authorization.openshift.io")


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
        self.permissions = 0
        self._problems: list[Unreadable] = []

    def install(self, install_id: InstallId) -> Install:
        found = self.roles, self.bindings, self.accounts, self.workloads, self.unread.values()
        return Install(*install_id, *map(tuple, found))  # type: ignore[arg-type]

    def refuse(self, path: str, problem: Unreadable, inputs: Iterable[str] = ()) -> None:
        place, reason = Place(problem.path or path, problem.line), str(problem)
        earlier = self.unread[place, reason].inputs if (place, reason) in self.unread else frozenset()
        self.unread[place, reason] = Unread(place, reason, earlier | {path, place.path, *inputs})

    def lose_workload(self, path: str, problem: Unreadable) -> None:
        """A workload that cannot be read is no finding, but it might be any program under any account."""
        self.workloads.append(Workload(Ref("Workload", path), Place(problem.path or path, problem.line), None))

    def read(self, path: str, documents: Slot, inputs: Iterable[str] = ()) -> None:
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
        kinds, metadata = choices(document.at("kind"), document), document.at("metadata")
        if any(kind.scalar.gap for kind in kinds) and ("rules" in document.fields or "roleRef" in document.fields):
            gap = next(kind.scalar.gap for kind in kinds if kind.scalar.gap)
            if gap.kind == "trouble" or (all(kind.scalar.gap for kind in kinds) and any(document.at("rules").entries)):
                cause = gap.text if gap.kind == "trouble" else f"its kind is `{gap.text}`, which has no value"
                raise Unreadable(cause, gap.place.line, gap.place.path)
        groups = {version.value.rpartition("/")[0] for version in document.at("apiVersion").scalars.values()}
        for kind in (kind.scalar for kind in kinds if groups == {"rbac.authorization.k8s.io"}):
            if kind.value and kind.active and not kind.gap and kind.value not in ROLES | BINDINGS:
                cause = f"{code(kind.value)} is no RBAC kind; write {series(map(code, sorted(ROLES | BINDINGS)), 'or')}"
                raise Unreadable(cause, kind.spot.line, kind.spot.path)
        if not metadata.conditions:
            return
        names = choices(metadata.at("name"), document, "(unnamed)")
        named = variants(document, kinds, names, choices(metadata.at("namespace"), document, self.namespace))
        rbac = not groups or not groups.isdisjoint(_RBAC_GROUPS)
        if rbac and any(variant.ref.kind in ROLES | BINDINGS for variant in named):
            parts = [slot for key, slot in document.fields.items() if key not in ("metadata", "apiVersion")]
            # A name that only the install decides is as good as any other. Such rules are not known.
            gaps = [gap for slot in (metadata.at("name"), *parts) for gap in slot.all_gaps() if not gap.late]
            narrowing = {gap for rule in document.at("rules").entries for gap in rule.at("resourceNames").all_gaps()}
            gaps += [*document.gaps, *(gap for gap in document.at("rules").all_gaps() if gap not in narrowing)]
            self._problems += [Unreadable(gap.text, *gap.place[::-1]) for gap in gaps if gap.kind == "trouble"]
            self._roles(document, [variant for variant in named if variant.ref.kind in ROLES])
        for variant in named:
            if variant.ref.kind in BINDINGS and rbac:
                self.bindings += self._bindings(document, variant)
            elif variant.ref.kind == "ServiceAccount" and groups <= {""}:
                self.accounts.append(Account(*variant))
            elif variant.ref.kind in WORKLOADS:
                self.workloads += workloads(document, variant)
            elif variant.ref.kind == "ClusterServiceVersion":
                self._bundle(document.at("spec", "install", "spec"), variant)

    def _bundle(self, install: Slot, bundle: Variant) -> None:
        """Operator Lifecycle Manager makes a role and a binding of each entry. We name them after the account."""
        for key, kind in ("clusterPermissions", "ClusterRole"), ("permissions", "Role"):
            for entry in entries(install.at(key), key):
                name = entry.at("serviceAccountName")
                role = Ref(kind, name.text, self.namespace if kind == "Role" else None)
                binding, account = (
                    role._replace(kind=f"{kind}Binding"),
                    Ref("ServiceAccount", name.text, self.namespace),
                )
                self._roles(entry, [bundle._replace(ref=role)])
                self.bindings.append(Binding(binding, role, account, name.spot.place, name.spot.place, *bundle[2:]))

    def _roles(self, document: Slot, named: list[Variant]) -> None:
        readers = []
        for entry in entries(document.at("rules"), "rules") if named else ():
            try:
                if any(not scalar.gap for scalar in entry.scalars.values()) or entry.is_list:
                    raise Unreadable("each entry of `rules` must be a mapping", entry.spot.line, entry.spot.path)
                readers.append(RuleReader(entry, self.commentary))
                if entry.fields and (complaint := readers[-1].complaint()):
                    raise complaint
            except Unreadable as problem:
                self._problems.append(problem)
        size = sum(reader.size for reader in readers) * len(named)
        if self.permissions + size > limits.PERMISSIONS:
            reason = f"it takes its install past the limit of {limits.PERMISSIONS:,} permissions"
            raise PastLimit(reason, document.spot.line, document.spot.path)
        self.permissions += size
        gaps = [*document.gaps, *document.at("rules").all_gaps()]
        narrowing = {gap for reader in readers for gap in reader.slot.at("resourceNames").all_gaps()}
        hooks = {_list_of(gap.text): gap.place for gap in gaps[::-1] if gap.kind != "trouble" and gap not in narrowing}
        labels = [
            Label(key, scalar.value, scalar.spot.place, scalar.condition, scalar.active, comment)
            for key, slot in document.at("metadata", "labels").fields.items()
            for comment in [self._said(slot, key) if "aggregate" in key else None]
            for scalar in slot.scalars.values()
        ]
        written = document.at("aggregationRule", "clusterRoleSelectors").entries
        # An entry that users fill in is not the empty selector, which matches every role.
        selectors = [found for slot in written if (found := _selector(slot)).requirements or not any(slot.all_gaps())]
        for ref, _, condition, active in named:
            rules = (reader.rule(ref, condition, active) for reader in readers)
            self.roles.append(
                Role(
                    ref,
                    document.spot.place,
                    tuple(rule for rule in rules if rule),
                    tuple(label for label in labels if possible(label.condition, condition)),
                    tuple(selectors),
                    tuple(Hook(*hook) for hook in reversed(hooks.items())),
                    condition,
                    active,
                )
            )

    def _bindings(self, document: Slot, binding: Variant) -> Iterator[Binding]:
        target = document.at("roleRef")
        kinds, names = (choices(target.at(key), target) for key in ("kind", "name"))
        roles = variants(target, kinds, names, fixed(binding.ref.namespace, target))
        subjects = document.at("subjects")
        for gap in [*subjects.gaps, *(scalar.gap for scalar in subjects.scalars.values() if scalar.gap)]:
            # Subjects that users supply are a hook, but it must be known what the chart makes of them.
            for role in (role for role in roles if role.ref.name == "cluster-admin"):
                condition = both(binding.condition, role.condition, (Switch(gap.text),))
                anyone = Ref("Subject", Placeholder(f"<{gap.text}>"))
                yield Binding(binding.ref, role.ref, anyone, gap.place, role.place, condition, active=False)
        for slot in entries(subjects, "subjects"):
            kinds, names = (choices(slot.at(key), slot) for key in ("kind", "name"))
            namespaces = choices(slot.at("namespace"), slot, binding.ref.namespace or self.namespace)
            for subject in variants(slot, kinds, names, namespaces):
                for role in roles:
                    condition = both(binding.condition, role.condition, subject.condition)
                    active = binding.active and role.active and subject.active
                    if active or possible(condition):
                        comment = self._comment([slot, target, subjects, document], role.ref, subject.ref)
                        refs = binding.ref, role.ref, subject.ref
                        yield Binding(*refs, subject.place, role.place, condition, active, comment)

    def _comment(self, slots: list[Slot], *refs: Ref) -> str | None:
        first = slots[-1].at("apiVersion")
        return next(filter(None, (self._said(slot, *map(str, refs)) for slot in (*slots, first))), None)

    def _said(self, slot: Slot, *words: str) -> str | None:
        source, line = self.commentary(slot.spot.path), slot.spot.line
        return explanation(source.text([*source.above(line), line]), words)


def _list_of(value: str) -> str:
    return value.partition(".item")[0]


def _selector(slot: Slot) -> Selector:
    exact = [(key, "In", (value.text,)) for key, value in slot.at("matchLabels").fields.items()]
    expressions = [
        (entry.at("key").text, entry.at("operator").text, tuple(value.text for value in entry.at("values").entries))
        for entry in slot.at("matchExpressions").entries
    ]
    return Selector((*exact, *expressions), slot.spot.place)
