"""A binding's role and subjects, from its merged YAML."""

from collections.abc import Callable, Iterator
from itertools import product

from bot.base.conditions import Switch, both, possible
from bot.inputs.objects.refs import Variant, choices, fixed, variants
from bot.inputs.objects.roles import comment_on
from bot.inputs.objects.rules import entries
from bot.inputs.yaml.commentary import Commentary
from bot.inputs.yaml.merged import Slot
from bot.model.rbac import Binding, Placeholder, Ref


def read_bindings(
    document: Slot, binding: Variant, namespace: str | None, commentary: Callable[[str], Commentary]
) -> Iterator[Binding]:
    """Yield a binding for each subject and role that can be rendered together. `namespace` is the install's."""
    role_ref, subjects = document.at("roleRef"), document.at("subjects")
    roles = _refs(role_ref, binding.ref.namespace, names_its_namespace=False)
    yield from _supplied_subjects(subjects, binding, roles)
    for slot in entries(subjects, "subjects"):
        commented = [slot, role_ref, subjects, document, document.at("apiVersion")]
        for subject, role in product(_refs(slot, binding.ref.namespace or namespace, names_its_namespace=True), roles):
            condition = both(binding.condition, role.condition, subject.condition)
            active = binding.active and role.active and subject.active
            if active or possible(condition):
                comments = (comment_on(part, commentary, str(role.ref), str(subject.ref)) for part in commented)
                yield Binding(
                    ref=binding.ref,
                    role=role.ref,
                    subject=subject.ref,
                    place=subject.place,
                    role_place=role.place,
                    condition=condition,
                    active=active,
                    comment=next(filter(None, comments), None),
                    document=document.spot.place,
                    timings=binding.timings,
                )


def _refs(slot: Slot, namespace: str | None, names_its_namespace: bool) -> list[Variant]:
    """Return what a `roleRef` or a subject can name."""
    namespaces = choices(slot.at("namespace"), slot, namespace) if names_its_namespace else fixed(namespace, slot)
    return variants(slot, choices(slot.at("kind"), slot), choices(slot.at("name"), slot), namespaces)


def _supplied_subjects(subjects: Slot, binding: Variant, roles: list[Variant]) -> Iterator[Binding]:
    """Subjects that users supply are their own affair, unless the chart makes them cluster-admin."""
    for gap, role in product(subjects.own_gaps, roles):
        if role.ref.name == "cluster-admin":
            condition = both(binding.condition, role.condition, (Switch(gap.text),))
            anyone = Ref("Subject", Placeholder(f"<{gap.text}>"))
            yield Binding(binding.ref, role.ref, anyone, gap.place, role.place, condition, active=False)
