"""Signs that an account was made for another program than the one that it is tied to."""

from bot.base.prose import code
from bot.evidence.source import Codebase
from bot.inputs.markers import Marker
from bot.model.coverage import access
from bot.model.kinds import builtin_kinds
from bot.model.needs import Program
from bot.model.rbac import Grant, Install
from bot.usage.accounts import AccountUse


def mismatch(use: AccountUse, running: set[str], install: Install, source: Codebase) -> str | None:
    """Return a sentence that says why, if so. `running` has the `main` of each program that the install runs."""
    own = [run.program for run in use.runs if run.own and run.program.language]
    if not own:
        return None
    others = [program for program in source.programs if program.entry.path not in running and not program.inert]
    sign = _lacks_watches(use, own, install, source) or _markers_elsewhere(use, own, others, install, source)
    if not sign:
        return None
    return (
        f"But {code(own[0].folder or '.')} may not be what runs under {code(use.account.name)}: {sign}. "
        "Check the build files and the setting `programs`."
    )


def _lacks_watches(use: AccountUse, own: list[Program], install: Install, source: Codebase) -> str | None:
    """An operator watches its custom resources. These programs watch none, though another of the repository does."""
    if any(_watched(program) for program in own):
        return None
    for program in source.programs:
        for group, resource in sorted(_watched(program)):
            if access(install).covering(use.account, Grant(group, resource, "watch")):
                return f"the account may watch {code(resource)}, which only {code(program.folder or '.')} does"
    return None


def _watched(program: Program) -> set[tuple[str, str]]:
    """Return the custom resources that it watches."""
    builtin = {kind.group for kind in builtin_kinds()}
    watches = [need for need in program.needs if need.verb == "watch" and need.group not in builtin]
    return {(need.group or "", need.resource or "") for need in watches}


def _markers_elsewhere(
    use: AccountUse, own: list[Program], others: list[Program], install: Install, source: Codebase
) -> str | None:
    """Another program has all the account's markers that these have, and more."""
    if not others:
        return None
    marked = {marker.place.path for marker in source.markers if _is_behind_a_grant(marker, use, install)}
    here = {path for path in marked if any(path in program.files for program in own)}
    is_generated = any(permission.marker for permission in install.permissions)
    for program in others:
        if here < (there := marked & program.files) and (is_generated or _could_run(program, use, install)):
            return f"the markers of its role lie in {code(min(there - here))}, a file of {code(program.folder or '.')}"
    return None


def _could_run(program: Program, use: AccountUse, install: Install) -> bool:
    """A tool's role shares grants with the operator's, but no operator runs if it may watch none of its kinds."""
    watches = [Grant(group, resource, "watch") for group, resource in _watched(program)]
    return not watches or any(access(install).covering(use.account, watch) for watch in watches)


def _is_behind_a_grant(marker: Marker, use: AccountUse, install: Install) -> bool:
    """A role that is kept by hand follows a marker if it has that marker's grant on a custom resource."""
    builtin = {kind.group for kind in builtin_kinds()}
    for grant in marker.grants:
        for held in access(install).covering(use.account, grant):
            if held.permission.marker == marker.place or (grant.group and grant.group not in builtin):
                return True
    return False
