"""What runs under each ServiceAccount."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from bot.model import cluster
from bot.model.needs import Program
from bot.model.rbac import Container, Install, Ref, Workload, is_unknown
from bot.usage import reasons
from bot.usage.patches import patched_workloads
from bot.usage.programs import Run, container_runs, executable

_ACCOUNT_SETTING = re.compile(r"service.?account|(?:^|[_-])sa(?:$|[_=-])", re.IGNORECASE)


@dataclass(eq=False)
class AccountUse:
    """All that runs under one account."""

    account: Ref
    runs: list[Run] = field(default_factory=list)
    unread_reasons: list[str] = field(default_factory=list)  # why code that was not read may use the account too
    container_values: list[str] = field(default_factory=list)  # values through which users can add containers

    @property
    def runs_own_program(self) -> bool:
        return any(run.own for run in self.runs)


def account_uses(install: Install, programs: Sequence[Program]) -> dict[str, AccountUse]:
    """Return them by account name. Kustomize rewrites namespaces, so accounts of one name count as one."""
    uses: dict[str, AccountUse] = {}
    for workload in patched_workloads(install):
        if workload.account is None:
            continue
        use = uses.setdefault(workload.account.name, AccountUse(workload.account._replace(namespace=None)))
        for container in workload.containers:
            _add_container(use, container, workload, install, programs)
    _add_started_pods(uses.values())
    return uses


def programs_of(uses: Iterable[AccountUse]) -> list[Program]:
    """Return the program of each run under these accounts."""
    programs: list[Program] = []
    for use in uses:
        programs += (run.program for run in use.runs)
    return programs


def _add_container(
    use: AccountUse, container: Container, workload: Workload, install: Install, programs: Sequence[Program]
) -> None:
    if _is_left_to_users(container) and len(workload.containers) > 1:
        use.container_values.append(container.image.strip("<>"))
        return
    runs = container_runs(container, workload, use.account, install, programs)
    use.runs += runs
    if not runs or executable(container) in cluster.SHELLS:
        use.unread_reasons.append(reasons.unread_container(container, workload))
    elif _is_told_its_account(container, use.account) and any(_starts_pods(run.program) for run in runs):
        use.unread_reasons.append(reasons.told_its_account(container, workload))


def _add_started_pods(uses: Collection[AccountUse]) -> None:
    """Note the accounts that a program gives to pods. In the install, their names may have a prefix."""
    by_entry = {program.entry: program for program in programs_of(uses)}
    for program in by_entry.values():
        for name, site in program.pod_accounts:
            for use in uses:
                if f"-{use.account.name}".endswith(f"-{name}"):
                    use.unread_reasons.append(reasons.account_given_to_pods(site))


def _is_left_to_users(container: Container) -> bool:
    """Return whether the container is off by default, and users choose its image and not merely the tag."""
    return not container.active and is_unknown(container.image) and container.image.startswith("<")


def _is_told_its_account(container: Container, account: Ref) -> bool:
    """Return whether a variable or an argument is about an account, and may hold the name of this one."""
    settings = [f"{name}={value}" for name, value in container.env.items()] + list(container.command)
    # `valueFrom` leaves no value. In a command, a `<fill-in>` is no `Placeholder`, so only its spelling tells.
    endings = (f"={account.name}", "serviceAccountName", "=", ">")
    return any(_ACCOUNT_SETTING.search(setting) and setting.endswith(endings) for setting in settings)


def _starts_pods(program: Program) -> bool:
    return any(need.verb == "create" and need.resource in cluster.WORKLOAD_RESOURCES for need in program.needs)
