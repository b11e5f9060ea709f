"""What runs under each account, from merged documents."""

import posixpath
import re
from collections.abc import Callable, Iterator

from bot.base.conditions import both
from bot.inputs.objects.refs import Variant, choices, fixed, variants
from bot.inputs.objects.roles import comment_on
from bot.inputs.objects.scripts import launch
from bot.inputs.objects.words import told
from bot.inputs.yaml.commentary import Commentary
from bot.inputs.yaml.merged import Slot
from bot.model.rbac import Container, Place, Placeholder, Ref, Workload

_CLIENT = re.compile(r"\b(?:kubectl|oc|helm)\b")


def other_users(path: str, documents: Slot, namespace: str | None) -> Iterator[Workload]:
    """Objects of other kinds that name an account. What they run is not known."""
    for kind, users in documents.fields.items():
        for name in users.scalars.values():
            account = Ref("ServiceAccount", name.value, namespace)
            yield Workload(Ref(kind, posixpath.basename(path)), name.spot.place, account, (Container("any", kind),))


def workloads(document: Slot, workload: Variant, commentary: Callable[[str], Commentary]) -> Iterator[Workload]:
    """Yield the workload once for each account that it can run under."""
    pod = pod_spec(document)
    containers = [*_containers(pod.at("containers"), pod), *_containers(pod.at("initContainers"), pod)]
    account = account_of(pod)
    gaps = [*pod.gaps, *pod.at("containers").gaps, *pod.at("initContainers").gaps, *account.all_gaps()]
    if any(gap.kind == "trouble" for gap in gaps) or (not containers and any(document.all_gaps())):
        yield Workload(workload.ref, document.spot.place, None, (), workload.condition, workload.active)
    elif containers:
        kind, namespace = fixed("ServiceAccount", pod), fixed(workload.ref.namespace, pod)
        for variant in variants(pod, kind, choices(account, pod, "default"), namespace):
            yield Workload(
                ref=workload.ref,
                place=document.spot.place,
                account=variant.ref,
                containers=tuple(containers),
                condition=both(workload.condition, variant.condition),
                active=workload.active and variant.active,
                timings=workload.timings,
                account_place=_place_of(account, variant.ref.name),
                comment=comment_on(account, commentary, str(variant.ref)) if account.conditions else None,
            )


def _place_of(account: Slot, name: str) -> Place | None:
    """Return where the name is written, which may be in a patch. For one from a chart's values, that is its key."""
    for scalar in account.scalars.values():
        if scalar.value == name and scalar.spot.value is None and scalar.spot.path:
            return scalar.spot.place
    return account.spot.place if account.conditions else None


def account_of(pod: Slot) -> Slot:
    return pod.at("serviceAccountName" if "serviceAccountName" in pod.fields else "serviceAccount")


def pod_spec(document: Slot) -> Slot:
    pod = document.at("spec")
    while inner := next((key for key in ("jobTemplate", "template") if key in pod.fields), None):
        pod = pod.at(inner, "spec")
    return pod


def _containers(slot: Slot, pod: Slot) -> list[Container]:
    """Return those that users can supply, those that are written, and the lifecycle hooks that count as one."""
    containers = []
    for gap in slot.own_gaps:
        if gap.kind == "value":
            containers.append(Container(gap.text, Placeholder(f"<{gap.text}>"), active=False))
    containers += [_container(entry, pod) for entry in slot.entries if entry.fields]
    for entry in slot.entries:
        containers += _hooks(entry, pod)
    return containers


def _hooks(container: Slot, pod: Slot) -> Iterator[Container]:
    """A lifecycle hook that runs a Kubernetes client is a program of its own."""
    for name, hook in container.at("lifecycle").fields.items():
        if client := _CLIENT.search(" ".join(word.text for word in hook.at("exec", "command").entries)):
            started = launch(container, pod, [hook.at("exec", "command")])
            label = f"{container.at('name').text} {name}"
            yield Container(label, client[0], (client[0],), has_command=True, launch=started)


def _container(slot: Slot, pod: Slot) -> Container:
    command = tuple(word.text for word in [*slot.at("command").entries, *slot.at("args").entries])
    env = {entry.at("name").text: entry.at("value").text for entry in slot.at("env").entries if entry.active}
    return Container(
        slot.at("name").text,
        slot.at("image").text,
        command,
        env,
        slot.condition,
        slot.active,
        told=told(slot),
        has_command=bool(slot.at("command").entries),
        launch=launch(slot, pod, [slot.at("command"), slot.at("args")]),
    )
