"""Which programs run under which account: from container, to workload, to ServiceAccount."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from bot.base.conditions import Condition, both
from bot.base.prose import code
from bot.model import cluster
from bot.model.coverage import access
from bot.model.kinds import builtin_kinds
from bot.model.needs import Need, Program, Site
from bot.model.rbac import Container, Install, Ref, Workload
from bot.model.wording import named
from bot.usage.requests import grant_of

_ACCOUNT_SETTING = re.compile(r"service.?account|(?:^|[_-])sa(?:$|[_=-])", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Run:
    """A program in a container. When the container could be one of several, none of them is `sure`."""

    program: Program
    workload: Workload
    condition: Condition
    sure: bool = True
    own: bool = True  # False for a well-known sidecar


@dataclass(eq=False)
class Tenants:
    """All that runs under one account."""

    account: Ref
    runs: list[Run] = field(default_factory=list)
    strangers: list[str] = field(default_factory=list)  # why code that was not read may hold the account too
    open_to: list[str] = field(default_factory=list)  # values through which users can add containers


def tenants(install: Install, programs: Sequence[Program]) -> dict[str, Tenants]:
    """By account name. Kustomize rewrites namespaces, so accounts of one name count as one."""
    found: dict[str, Tenants] = {}
    for workload in _patched(install):
        if workload.account is None:
            continue
        here = found.setdefault(workload.account.name, Tenants(workload.account._replace(namespace=None)))
        for container in workload.containers:
            if container.image.startswith("<") and not container.active and len(workload.containers) > 1:
                here.open_to.append(container.image.strip("<>"))
                continue
            runs = list(_runs(container, workload, here.account, install, programs))
            here.runs += runs
            where = f"container {code(container.name)} of {named(workload.ref)}"
            if not runs or _executable(container) in cluster.SHELLS:
                here.strangers.append(f"The role also serves {where}, which runs code that was not read.")
            elif _is_told_its_account(container, here.account) and any(_starts_pods(run.program) for run in runs):
                here.strangers.append(f"The {where} is told its account's name, and may start pods under it.")
    for program in {run.program.entry: run.program for here in found.values() for run in here.runs}.values():
        for name, site in program.pod_accounts:
            for here in (here for known, here in found.items() if f"-{known}".endswith(f"-{name}")):
                here.strangers.append(f"The operator gives the role's account to other pods ({code(site.short)}).")
    return found


def _patched(install: Install) -> Iterator[Workload]:
    """Among plain manifests, a second workload of one name is a Kustomize patch: its containers join the first's."""
    if install.format.assembled:
        yield from install.workloads
        return
    namesakes: dict[tuple[str, str], list[Workload]] = {}
    for workload in install.workloads:
        namesakes.setdefault((workload.ref.kind, workload.ref.name), []).append(workload)
    for key, parts in list(namesakes.items()):
        # A patch may spell the name as it is before or after `namePrefix`. The container that it amends tells.
        amended = {container.name for part in parts for container in part.containers if not container.image}
        amended -= _complete(parts)
        targets = [others for others in namesakes.values() if amended & _complete(others)]
        for others in targets:
            others += parts
        if targets:
            del namesakes[key]
    for parts in namesakes.values():
        containers = [container for part in parts for container in part.containers]
        whole = _complete(parts)
        commanded = {container.name for container in containers if _executable(container)}
        kept = tuple(
            container
            for container in containers
            if (container.image or container.name not in whole)
            and (_executable(container) or container.name not in commanded or len(parts) == 1)
        )
        named = [part for part in parts if part.account and part.account.name != "default"]
        for part in {part.account: part for part in reversed(named or parts)}.values():
            yield replace(part, containers=kept or part.containers)


def _complete(parts: Sequence[Workload]) -> set[str]:
    return {container.name for part in parts for container in part.containers if container.image}


def _runs(
    container: Container, workload: Workload, account: Ref, install: Install, programs: Sequence[Program]
) -> Iterator[Run]:
    condition = both(workload.condition, container.condition)
    image = _image_name(container.image)
    for name, (why, grants) in cluster.SIDECARS.items():
        if image.endswith(name):
            site = Site(*workload.place, f"image: {container.image}")
            needs = tuple(Need(grant.group, grant.resource, grant.verb, site, why, optional=True) for grant in grants)
            yield Run(Program((name,), "", site, needs), workload, condition, own=False)
            return
    if _executable(container) in cluster.TOOLS:
        return
    matched, telling = _named(container, image, programs)
    if not matched and not _executable(container) and _is_own_image(image, install):
        matched = [program for program in programs if _fits(program, account, install, custom=True)]
    elif not telling:
        in_subchart = "/charts/" in "/" + workload.place.path.removeprefix(install.root)
        custom = in_subchart or not _is_own_image(image, install)
        matched = [program for program in matched if _fits(program, account, install, custom)]
    for program in matched:
        yield Run(program, workload, condition, sure=len(matched) == 1)


def _named(container: Container, image: str, programs: Sequence[Program]) -> tuple[list[Program], bool]:
    """The programs that the command or the image names, and whether that name is this project's alone."""
    executable = _executable(container)
    words = {executable}
    if executable in cluster.SHELLS:
        words = {posixpath.basename(word) for word in re.split(r"[\s;&|\"']+", " ".join(container.command))}
    elif not executable and container.command:
        words = {container.command[0]}
    by_command = [program for program in programs if words & set(program.names)]
    by_image = [program for program in programs if image in program.names] or [
        program for program in programs if any(_ends_alike(image, name) for name in program.names)
    ]
    own_image = bool(by_image) and image not in cluster.COMMON_NAMES
    if by_command and (executable or not by_image):
        telling = any(words & set(program.names) - cluster.COMMON_NAMES for program in by_command)
        agreed = [program for program in by_command if program in by_image]
        return agreed or by_command, own_image or (telling and bool(executable))
    # A build may rename its binary, but an unknown command may as well be another tool in the same image.
    return by_image + [program for program in by_command if program not in by_image], own_image and not executable


def _executable(container: Container) -> str:
    """The program that the command starts. Empty when it holds only arguments for the image's entry point."""
    for word in container.command:
        name = posixpath.basename(word)
        if name not in cluster.LAUNCHERS and word != "--":
            return name if word.startswith(("/", "./")) or name in cluster.SHELLS | cluster.TOOLS else ""
    return ""


def _image_name(image: str) -> str:
    return image.partition("@")[0].rpartition("/")[2].partition(":")[0]


def _ends_alike(image: str, name: str) -> bool:
    """As `acme-db-operator` and `db-operator`, or `db-operator` and `dboperator`."""
    short, long = sorted((image.replace("_", "-"), name.replace("_", "-")), key=len)
    alike = f"-{long}".endswith(f"-{short}") or long.replace("-", "") == short.replace("-", "")
    return bool(short) and short not in cluster.COMMON_NAMES and alike


def _is_own_image(image: str, install: Install) -> bool:
    """A placeholder that the build fills in, or an image named after the chart."""
    placeholder = not image or image.startswith(("<", "$")) or image in cluster.COMMON_NAMES
    return placeholder or _ends_alike(image, posixpath.basename(install.root))


def _fits(program: Program, account: Ref, install: Install, custom: bool) -> bool:
    """Whether the account looks made for the program: it allows most requests, and if asked, one on a custom kind."""
    firm = [need for need in program.needs if not need.optional]
    always = {grant_of(need) for need in firm if not need.gates}
    allowed = {grant for grant in set(map(grant_of, firm)) if access(install).covering(account, grant)}
    builtin = {kind.group for kind in builtin_kinds()}
    telling = any(grant.group not in builtin for grant in allowed) if custom or not always else bool(allowed)
    return telling and 2 * len(allowed & always) >= len(always)


def _is_told_its_account(container: Container, account: Ref) -> bool:
    settings = [*(f"{name}={value}" for name, value in container.env.items()), *container.command]
    return any(
        _ACCOUNT_SETTING.search(setting) and setting.endswith((f"={account.name}", "=", ">", "serviceAccountName"))
        for setting in settings
    )


def _starts_pods(program: Program) -> bool:
    return any(need.verb == "create" and need.resource in cluster.WORKLOAD_RESOURCES for need in program.needs)
