"""`name-collision`: a new object takes a name that Kubernetes, or a second release of the chart, has too."""

from collections.abc import Iterator

from bot.base.grouping import grouped
from bot.checks.check import Check
from bot.model.bootstrap import is_built_in
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.rbac import Binding, Install, Ref, Role, is_unknown
from bot.model.wording import named
from bot.risks.reach import switched_off


def name_collision(comparison: Comparison) -> Iterator[Finding]:
    yield from _built_in_names(comparison)
    head = comparison.head
    if head.once_per_cluster:
        return
    known = {binding.ref for binding in _shared_by_releases(comparison.base)}
    for binding in _shared_by_releases(head):
        # A program that binds a role must know its name, so there the name is fixed on purpose.
        if binding.ref not in known and binding.role not in comparison.usage.workload_roles:
            known.add(binding.ref)
            yield _fixed_name(binding)


def _built_in_names(comparison: Comparison) -> Iterator[Finding]:
    known = {one.ref for one in _objects(comparison.base)}
    for one in _objects(comparison.head):
        if is_built_in(one.ref) and one.ref not in known:
            known.add(one.ref)
            yield _built_in_name(one)


def _objects(install: Install) -> list[Role | Binding]:
    return [*install.roles, *install.bindings]


def _built_in_name(one: Role | Binding) -> Finding:
    if isinstance(one, Role):
        place, role, effect = one.place, one.ref, "changes what everyone who is bound to it may do"
    else:
        place, role, effect = one.document or one.place, one.role, "replaces the subjects that depend on it"
    detail = (
        f"Every cluster has a {one.ref.kind} of this name. Helm refuses to take it over. `kubectl apply` {effect}, "
        f"and an uninstall deletes it. Give it a name of your own. {switched_off(one.condition, one.active)}"
    )
    title = f"{named(one.ref)} has the name of one of Kubernetes' own"
    return CHECK.finding(place, title, detail.rstrip(), severity="error", role=role, rule=place)


def _shared_by_releases(install: Install) -> Iterator[Binding]:
    """Yield the ClusterRoleBindings that keep their name in another release, and there have another subject."""
    trials = [trial for trial in install.trials if trial.of_release]
    others = [grouped(trial.install.bindings, lambda binding: (binding.document, binding.ref)) for trial in trials]
    if len({trial.changed for trial in trials}) < 2:
        return  # Both are tried wherever a name seems to be fixed.
    for binding in sorted(install.bindings, key=lambda binding: not binding.active):
        if not _can_clash(binding):
            continue
        namesakes = [other.get((binding.document, binding.ref), []) for other in others]
        if all(namesakes) and any(binding.subject not in _subjects(arms) for arms in namesakes):
            yield binding


def _can_clash(binding: Binding) -> bool:
    """Helm does not ask who owns a hook, and one that is made anew serves each release in turn."""
    is_passing = all(timing.recreated or timing.transient for timing in binding.timings)
    return binding.cluster_wide and not is_passing and not is_unknown(binding.ref.name)


def _subjects(bindings: list[Binding]) -> set[Ref]:
    return {binding.subject for binding in bindings}


def _fixed_name(binding: Binding) -> Finding:
    place = binding.document or binding.place
    detail = (
        f"Its subject, {named(binding.subject)}, depends on the release, so each release needs a binding of its own. "
        "Helm refuses to install a second one, and a tool that applies it takes the role away from the first. "
        "Put `.Release.Name` into the name, and into that of any ClusterRole that the chart makes for it. "
        f"{switched_off(binding.condition, binding.active)}"
    )
    title = f"{named(binding.ref)} has the same name in every release"
    return CHECK.finding(place, title, detail.rstrip(), role=binding.role, subject=binding.subject, rule=place)


CHECK = Check("name-collision", name_collision, severity="warning")
