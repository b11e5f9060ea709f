"""Joins Kustomize patches to the workloads that they amend, in manifests that no tool has assembled."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.base.grouping import grouped
from bot.model.rbac import Container, Install, Workload
from bot.usage.programs import executable


def patched_workloads(install: Install) -> Iterator[Workload]:
    """Yield each workload with the containers of its patches, once for each account that it can run under."""
    if install.format.assembled:
        yield from install.workloads
        return
    for parts in _with_their_patches(install.workloads):
        containers = _joined_containers(parts)
        with_account = [part for part in parts if part.account and part.account.name != "default"]
        first_by_account = {part.account: part for part in reversed(with_account or parts)}
        for part in first_by_account.values():
            yield replace(part, containers=containers or part.containers)


def _with_their_patches(workloads: Sequence[Workload]) -> list[list[Workload]]:
    """Return the parts of each workload. A second workload of one kind and name is a patch of the first."""
    by_name = grouped(workloads, lambda workload: (workload.ref.kind, workload.ref.name))
    for key, parts in list(by_name.items()):
        # A patch may spell the name as it is before or after `namePrefix`. The container that it amends tells.
        amended = {container.name for container in _containers(parts) if not container.image} - _with_image(parts)
        targets = [others for others in by_name.values() if amended & _with_image(others)]
        for target in targets:
            target.extend(parts)
        if targets:
            del by_name[key]
    return list(by_name.values())


def _joined_containers(parts: Sequence[Workload]) -> tuple[Container, ...]:
    """Return the containers of all parts, less those for which another part tells better what runs."""
    containers = _containers(parts)
    with_image = _with_image(parts)
    with_command = {container.name for container in containers if executable(container)}
    kept = []
    for container in containers:
        image_is_elsewhere = not container.image and container.name in with_image
        command_is_elsewhere = len(parts) > 1 and not executable(container) and container.name in with_command
        if not image_is_elsewhere and not command_is_elsewhere:
            kept.append(container)
    return tuple(kept)


def _containers(parts: Sequence[Workload]) -> list[Container]:
    containers: list[Container] = []
    for part in parts:
        containers += part.containers
    return containers


def _with_image(parts: Sequence[Workload]) -> set[str]:
    """Return the names of the containers that have an image in some part."""
    return {container.name for container in _containers(parts) if container.image}
