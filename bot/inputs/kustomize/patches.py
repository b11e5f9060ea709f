"""A patch of either kind, inline or in a file, and the objects that it applies to."""

import re
from dataclasses import dataclass

from bot.base.limits import Unreadable
from bot.base.prose import code
from bot.inputs.kustomize.files import objects
from bot.inputs.kustomize.json_patch import applied
from bot.inputs.kustomize.merge import merged
from bot.inputs.kustomize.nodes import Fields, Node, Word, at, fault, is_true, mappings, text, updated, word
from bot.inputs.kustomize.resources import ACCESS_KINDS, Id, Resource
from bot.inputs.kustomize.selectors import matches, selects
from bot.inputs.kustomize.state import State
from bot.model.rbac import NotChecked, Place

_ACCESS_FIELDS = re.compile(r"\b(?:rules|subjects|roleRef|aggregationRule|serviceAccountName)\b|aggregate-to|Role")


@dataclass(frozen=True)
class Patch:
    place: Place  # of its entry in the kustomization
    path: str | None = None
    inline: Word | None = None
    target: Fields | None = None
    options: Node = None
    renames: bool = True  # Under `patchesJson6902`, a new name is not followed by the references to the old one.

    def apply(self, state: State) -> None:
        try:
            documents = state.files.inline(self.inline) if self.inline else state.files.documents(self.path or "")
        except Unreadable:
            if self._may_change_access(state):
                raise
            return
        if documents and isinstance(documents[0], list):
            self._json(state, documents[0])
        else:
            for patch in objects(documents):
                self._strategic(state, patch)
        if state.incomplete and self.target is not None and self._may_change_access(state):
            self._note_unseen_targets(state)

    def _json(self, state: State, operations: list[Node]) -> None:
        target = self.target
        if target is None or not all(isinstance(operation, Fields) for operation in operations):
            if self._may_change_access(state):
                raise fault("a JSON patch needs a `target`, and a mapping for each operation", self.place)
            return

        def change(resource: Resource) -> Resource:
            if not selects(target, resource):
                return resource
            state.budget.spend(len(operations) * (1 + len(operations) // 256))
            document: Node = resource.document
            for operation in mappings(operations):
                document = applied(document, operation, state.budget)
            return (resource.remembered() if self.renames else resource).edited(document)

        state.change_each(change)

    def _strategic(self, state: State, patch: Fields) -> None:
        target, named = self.target, Id.of(patch)
        if target is not None:
            state.change_each(lambda one: self._merged(state, one, patch) if selects(target, one) else one)
            return
        found = [resource for resource in state.resources if named in resource.ids]
        if len(found) == 1:
            state.change_each(lambda one: self._merged(state, one, patch) if one is found[0] else one)
        elif named.kind not in ACCESS_KINDS:
            state.budget.spend(len(state.resources))
            if state.incomplete and _ACCESS_FIELDS.search(self._text(state)):
                self._note_unseen_targets(state)
        elif found or not state.incomplete:
            how_many = "more than one" if found else "no"
            problem = fault(f"this patch fits {how_many} {named.kind} {code(named.name)}", patch.place)
            state.unread[problem] = None
        elif text(patch, "$patch") != "delete":
            # Its target is in what was not read. Rules and subjects are replaced whole, so the patch tells them.
            state.resources.append(Resource.of(patch))
            self._note_unseen_targets(state)

    def _merged(self, state: State, resource: Resource, patch: Fields) -> Resource | None:
        """The object keeps its version and namespace, and without an option that frees them, its name and kind."""
        state.budget.spend(1 + len(self._text(state)) // 64)
        document = merged(resource.document, patch, resource.id.group)
        if document is None:
            return None
        kept: list[tuple[str, ...]] = [("apiVersion",), ("metadata", "namespace")]
        for option, path in ("allowNameChange", ("metadata", "name")), ("allowKindChange", ("kind",)):
            if is_true(self.options, option):
                resource = resource.remembered()
            else:
                kept.append(path)
        for keys in kept:
            document = _put(document, keys, at(resource.document, *keys), patch.place)
        return resource.edited(document)

    def _text(self, state: State) -> str:
        try:
            return self.inline or state.files.text(self.path or "")
        except Unreadable:
            return ""

    def _may_change_access(self, state: State) -> bool:
        kind = word(self.target, "kind")
        if kind and any(matches(kind, name) for name in ACCESS_KINDS):
            return True
        content = self._text(state)
        if kind:  # An Ingress has `rules` too.
            return "serviceAccountName" in content or "Role" in content
        return not content or bool(_ACCESS_FIELDS.search(content))

    def _note_unseen_targets(self, state: State) -> None:
        place = Place(self.path, 1) if self.path else self.place
        reason = "it may apply to an object that was not read"
        state.not_checked[NotChecked(*place, "this patch", reason, frozenset({place.path}))] = None


def _put(document: Node, keys: tuple[str, ...], value: Node, place: Place) -> Node:
    return updated(document, keys, lambda _: value, place)
