"""The `kubectl` commands of a container, as runs beside those of the repository's programs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from bot.base.conditions import both, describe, possible, without
from bot.base.prose import code
from bot.model.kinds import Kind
from bot.model.rbac import Container, Install, Workload, is_unknown
from bot.model.sending import Sending, When
from bot.usage.programs import Run


class ScriptRuns(NamedTuple):
    runs: list[Run]
    complete: bool  # the container runs nothing else that could send a request


def runs_kubectl(install: Install) -> bool:
    """Return whether any container may. This parses nothing."""
    for workload in install.workloads:
        if any(_may_run_kubectl(container, install) for container in workload.containers):
            return True
    return False


def script_runs(container: Container, workload: Workload, install: Install, kinds: Sequence[Kind]) -> ScriptRuns:
    if not _may_run_kubectl(container, install):
        return ScriptRuns([], complete=False)
    from bot.evidence.kubectl.programs import scripted  # Only now is the grammar loaded.

    found = scripted(container, install.config_files, [*kinds, *_granted_kinds(install, kinds)])
    runs = []
    for condition, program in found.programs.items():
        whole = both(workload.condition, container.condition, condition)
        own = without(condition, both(workload.condition, container.condition))
        if own and condition not in found.in_force:
            sending = Sending(When.OTHER_VALUES, f"if {code(describe(own))}", own)
            program = replace(program, needs=tuple(replace(need, sending=sending) for need in program.needs))
        if possible(whole):
            runs.append(Run(program, workload, whole))
    return ScriptRuns(runs, found.complete)


def _may_run_kubectl(container: Container, install: Install) -> bool:
    launch = container.launch
    mounted = {mount.config_map for mount in launch.mounts}
    texts = [container.image, *(file.content.text for file in install.config_files if file.config_map in mounted)]
    for line in launch.command_lines:
        texts += [word.text for word in line]
    return any("kubectl" in text for text in texts)


def _granted_kinds(install: Install, known: Sequence[Kind]) -> list[Kind]:
    """Another project's kind has no CRD here, but a rule gives its group and its plural."""
    known_groups = {kind.group for kind in known}
    found = set()
    for permission in install.permissions:
        group, resource = permission.group, permission.resource
        if group and resource and group not in known_groups and not is_unknown(group, resource):
            found.add(Kind(group, "", resource.partition("/")[0], namespaced=True))
    return sorted(kind for kind in found if "*" not in (kind.group, kind.resource))
