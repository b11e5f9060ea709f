"""The programs that each account runs, and those that each generated role has its markers from."""

from collections.abc import Iterable, Sequence

from bot.model.needs import Program
from bot.model.rbac import Install, Ref, Role
from bot.usage.accounts import AccountUse


def programs_by_holder(
    install: Install, uses: Iterable[AccountUse], programs: Sequence[Program]
) -> dict[Ref, frozenset[str]]:
    """Return the file of each program's `main`, by role and by account. An account has no namespace here."""
    found = {}
    for use in uses:
        own = [run.program for run in use.runs if run.own and run.program.language]
        found[Ref("ServiceAccount", use.account.name)] = frozenset(program.entry.path for program in own)
    for role in install.roles:
        if owners := _owners_of_markers(role, programs):
            found[role.ref] = frozenset(program.entry.path for program in owners)
    return found


def _owners_of_markers(role: Role, programs: Sequence[Program]) -> list[Program]:
    """Return the programs that are built from files with the role's markers, less a tool that imports only some."""
    marked = {permission.marker.path for permission in role.permissions if permission.marker} | role.marker_files
    if not marked:
        return []
    clients = [program for program in programs if program.needs]
    with_some = [program for program in clients if not marked.isdisjoint(program.files)]
    if not with_some:  # The markers are in a package that nothing imports.
        return clients if len(clients) == 1 else []
    shares = [marked & program.files for program in with_some]
    return [program for program in with_some if not any(marked & program.files < share for share in shares)]
