"""The model of a finished build. Its names are the installed ones, and each knows how its file writes it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from bot.base import limits
from bot.base.conditions import ALWAYS
from bot.base.limits import PastLimit
from bot.inputs.kustomize.files import Files
from bot.inputs.kustomize.nodes import Fields, Node, Word, at, fault, text, updated, word
from bot.inputs.kustomize.resources import Resource
from bot.inputs.kustomize.state import Budget, State
from bot.inputs.objects.read import Reader
from bot.inputs.yaml.commentary import Commentary
from bot.inputs.yaml.documents import BINDINGS
from bot.inputs.yaml.merged import Scalar, Slot, is_fill_in
from bot.inputs.yaml.traced import Spot, Text, of_file
from bot.model.rbac import InstalledName, Permission, Place, Placeholder, Ref, Role

_ACCOUNT_KEYS = ("serviceAccountName", "serviceAccount")
_READ_KINDS = ("ClusterServiceVersion", "ConfigMap")


class _Name(Word):
    """The name of an object, or of one that it refers to."""

    ref: Ref  # as it is written


class ModelReader:
    """Reads the builds of one tree. What overlays share is converted once."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._commentary = cache(lambda path: Commentary(files.text(path)))
        self._slots: dict[tuple[int, int], tuple[Slot, int, object]] = {}  # by the ids of a key and its value

    def read(self, state: State, workloads: bool) -> Reader:
        """Return a reader that holds the build's objects. Raises `PastLimit`."""
        reader = Reader(self._files.text, None)
        reader.commentary = self._commentary
        accounts = {
            one.written.name: one.written.namespace for one in state.resources if one.id.kind == "ServiceAccount"
        }
        for resource in state.resources:
            path = resource.document.place.path
            if resource.damaged and resource.is_workload:
                reader.lose_workload(path, fault("a patch of it fails", resource.document.place))
            elif resource.decides_access or _is_read(resource, workloads):
                document = _with_written_names(resource, accounts)
                kind = next((key for key in resource.document if key == "kind"), None)
                place = kind.place if isinstance(kind, Word) else resource.document.place
                slot = self._slot(document, place, "", 0, state.budget)
                reader.read(path, Slot(Spot(path, 1), entries=[slot]))
            elif workloads:
                reader.read(path, _other_users(resource, state.budget))
        for problem in state.lost_workloads:
            reader.lose_workload(problem.path or "", problem)
        reader.roles = [_placed_at_patches(role) for role in reader.roles]
        return reader

    def _slot(self, node: Node, place: Place, key: str, depth: int, budget: Budget) -> Slot:
        """Return the node as the one rendering of a merged tree. `key` is the nearest one above it."""
        if depth > limits.YAML_DEPTH:
            raise PastLimit(
                f"patches nest it deeper than the limit of {limits.YAML_DEPTH} levels", place.line, place.path
            )
        budget.spend(1)
        slot = Slot(Spot(*place), {ALWAYS: None}, active=True)
        if isinstance(node, Word):
            value = _value(node, key)
            slot.scalars[value] = Scalar(Spot(*node.place), slot.conditions, True, value, overridden=False)
            if "\n" in node and "kubectl" in node:
                slot.scalars[value].written = _traced(node)
        elif isinstance(node, list):
            slot.is_list = True
            for entry in node:
                slot.entries.append(self._slot(entry, getattr(entry, "place", place), key, depth + 1, budget))
        elif isinstance(node, Fields):
            slot.is_mapping = True
            for name, inner in node.items():
                slot.fields[str(name)] = self._field(name, inner, node.place, depth + 1, budget)
        return slot

    def _field(self, name: str, value: Node, around: Place, depth: int, budget: Budget) -> Slot:
        if name != "rules" or not isinstance(name, Word):
            return self._slot(value, getattr(name, "place", around), name, depth, budget)
        identity = id(name), id(value)
        if identity not in self._slots:
            before = budget.left
            slot = self._slot(value, name.place, name, depth, budget)
            self._slots[identity] = slot, before - budget.left, (name, value)  # Holding them keeps their ids unique.
            return slot
        slot, cost, _ = self._slots[identity]
        budget.spend(cost)
        return slot


def _is_read(resource: Resource, workloads: bool) -> bool:
    is_rbac = resource.id.group == "rbac.authorization.k8s.io"
    return is_rbac or resource.id.kind in _READ_KINDS or (workloads and resource.is_workload)


def _value(node: Word, key: str) -> str:
    plain = str.__str__(node)
    if is_fill_in(plain, key):
        return Placeholder(plain)
    if key == "resourceNames" and node.written not in (None, plain):
        return InstalledName(plain, Ref("", node.written or ""))
    return InstalledName(plain, node.ref) if isinstance(node, _Name) else plain


def _traced(script: Word) -> Text:
    """Return the file's own text of a script, so that a command in it is cited by its line."""
    path, line = script.place
    lines = of_file(path, script.source or script)
    return Text(lines, [(at, spot._replace(line=spot.line + line - 1), stamp) for at, spot, stamp in lines.spans])


def _name(name: Node, written: Ref) -> Node:
    if not isinstance(name, Word):
        return name
    found = _Name(name, name.place)
    found.ref = written
    return found


def _written(node: Node, *keys: str) -> str | None:
    found = word(node, *keys)
    return found.written if found else None


def _with_written_names(resource: Resource, accounts: dict[str, str | None]) -> Node:
    """Return the document with each name marked. A reference that has no namespace is read as in a plain manifest."""
    own = resource.written

    def account(name: Node, namespace: str | None = None) -> Node:
        spelling = _written(name) or str(text(name))
        return _name(name, Ref("ServiceAccount", spelling, namespace or own.namespace or accounts.get(spelling)))

    def subject(entry: Node) -> Node:
        if text(entry, "kind") != "ServiceAccount":
            return entry
        return updated(entry, ["name"], lambda name: account(name, _written(entry, "namespace")))

    def role(name: Node) -> Node:
        kind = text(resource.document, "roleRef", "kind")
        return _name(name, Ref(str(kind), _written(name) or str(text(name)), own.namespace if kind == "Role" else None))

    document = updated(resource.document, ["metadata", "name"], lambda name: _name(name, own))
    if resource.id.kind in BINDINGS:
        document = updated(document, ["roleRef", "name"], role)
        subjects = at(document, "subjects")
        if isinstance(subjects, list):
            document = updated(document, ["subjects"], lambda _: [subject(entry) for entry in subjects])
    elif resource.is_workload:
        for pod in (), ("template", "spec"), ("jobTemplate", "spec", "template", "spec"):
            document = updated(document, ["spec", *pod, "serviceAccountName"], account)
    return document


def _other_users(resource: Resource, budget: Budget) -> Slot:
    """Return the accounts that an object of another kind names, as `Merger.note_account` gathers them."""
    users = Slot(Spot(*resource.document.place))
    for name in _named_accounts(resource.document, budget):
        users.scalars[str(name)] = Scalar(Spot(*name.place), value=str.__str__(name))
    return Slot(users.spot, fields={str(resource.id.kind): users})


def _named_accounts(document: Node, budget: Budget) -> Iterator[Word]:
    todo = [document]
    while todo:
        node = todo.pop()
        budget.spend(1)
        if isinstance(node, Fields):
            yield from filter(None, [word(node, key) for key in _ACCOUNT_KEYS])
            todo += node.values()
        elif isinstance(node, list):
            todo += node


def _placed_at_patches(role: Role) -> Role:
    """Where a patch adds a resource or a group to a rule, that and not the old verb is what adds the permission."""

    def placed(permission: Permission) -> Permission:
        if permission.place.path != permission.rule.path:
            return permission
        added = [item for item in permission.items if item.place.path != permission.rule.path]
        place = next((item.place for item in added if item.field != "resourceNames"), None)
        return replace(permission, place=place) if place else permission

    return replace(
        role, rules=tuple(replace(rule, permissions=tuple(map(placed, rule.permissions))) for rule in role.rules)
    )
