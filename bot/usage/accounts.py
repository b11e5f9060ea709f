"""What runs under each ServiceAccount."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from bot.base.conditions import both
from bot.evidence.source import Codebase
from bot.model.needs import Program
from bot.model.rbac import Container, Install, Ref, Workload, starts_unknown
from bot.model.usage import Unjudged
from bot.usage import reasons
from bot.usage.own_account import may_lend_account
from bot.usage.programs import Choice, ProgramFinder, Run, assigned_programs, known_sidecar
from bot.usage.scripts import script_runs


@dataclass(eq=False)
class AccountUse:
    """All that runs under one account."""

    account: Ref
    runs: list[Run] = field(default_factory=list)
    unread_reasons: list[str] = field(default_factory=list)  # why code that was not read may use the account too
    lent_reasons: list[str] = field(default_factory=list)  # the same, for pods that a program starts
    foreign_reasons: list[str] = field(default_factory=list)  # the same, for containers of other projects
    container_values: list[str] = field(default_factory=list)  # values through which users can add containers
    undecided: list[Unjudged] = field(default_factory=list)  # containers that may run a program of the repository

    @property
    def runs_own_program(self) -> bool:
        return any(run.own for run in self.runs)


def account_uses(install: Install, source: Codebase) -> dict[str, AccountUse]:
    """Return them by account name. Kustomize rewrites namespaces, so accounts of one name count as one."""
    uses: dict[str, AccountUse] = {}
    for workload in install.workloads:
        if workload.account is None:
            continue
        use = uses.setdefault(workload.account.name, AccountUse(workload.account._replace(namespace=None)))
        for container in workload.containers:
            _add_container(use, container, workload, install, source)
    _add_started_pods(uses.values())
    return uses


def programs_of(uses: Iterable[AccountUse]) -> list[Program]:
    """Return the program of each run under these accounts."""
    programs: list[Program] = []
    for use in uses:
        programs += (run.program for run in use.runs)
    return programs


def _add_container(
    use: AccountUse, container: Container, workload: Workload, install: Install, source: Codebase
) -> None:
    condition = both(workload.condition, container.condition)
    scripted = script_runs(container, workload, install, source.kinds)
    use.runs += scripted.runs
    if scripted.complete:
        return
    if container.name in source.assigned:
        folder = source.assigned[container.name]
        if folder is None:
            return
        choice = Choice(assigned_programs(folder, container, source))
        if not choice.programs:
            use.undecided.append(Unjudged(workload.place, reasons.no_program_in(folder, container), use.account))
            return
    elif _is_left_to_users(container) and len(workload.containers) > 1:
        use.container_values.append(container.image.strip("<>"))
        return
    elif sidecar := known_sidecar(container, workload):
        use.runs.append(Run(sidecar, workload, condition, own=False))
        return
    else:
        finder = ProgramFinder(container, workload, install, source)
        choice = finder.choice()
        if not choice.programs and finder.is_foreign():
            use.foreign_reasons.append(reasons.unread_container(container, workload))
            return

    if len(choice.programs) > 1:
        reason = reasons.undecided_program(container, workload, choice.programs)
        entries = tuple(program.entry for program in choice.programs)
        folders = tuple(program.folder or "." for program in choice.programs)
        use.undecided.append(Unjudged(workload.place, reason, use.account, entries, container.name, folders))
        return
    if not choice.programs or choice.runs_more:
        use.unread_reasons.append(reasons.unread_container(container, workload))
    for program in choice.programs:
        use.runs.append(Run(program, workload, condition, container=container))
        if may_lend_account(container, use.account, program, source.tree):
            use.lent_reasons.append(reasons.told_its_account(container, workload))


def _add_started_pods(uses: Collection[AccountUse]) -> None:
    """Note the accounts that a program gives to pods. In the install, their names may have a prefix."""
    by_entry = {program.entry: program for program in programs_of(uses)}
    for program in by_entry.values():
        for name, site in program.pod_accounts:
            for use in uses:
                if f"-{use.account.name}".endswith(f"-{name}"):
                    use.lent_reasons.append(reasons.account_given_to_pods(site))


def _is_left_to_users(container: Container) -> bool:
    """Return whether the container is off by default, and users choose its image and not merely the tag."""
    return not container.active and starts_unknown(container.image)
