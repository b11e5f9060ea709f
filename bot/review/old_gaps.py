"""Which programs of the base must be analysed to tell whether a gap is old, when only the source changed."""

from collections.abc import Collection, Sequence

from bot.evidence.languages import BUILD_FILES
from bot.model.needs import Need, Program
from bot.model.rbac import Ref
from bot.model.sending import When
from bot.model.usage import Gap, Usage
from bot.usage.deciding import values_behind


def programs_to_compare(
    usage: Usage, programs: Sequence[Program], changed: Collection[str], notes_matter: bool
) -> set[str]:
    """Return the file of the `main` of each program that a check may fault for a request, with the same grants.

    A gap that is only a note counts if the change touches the way to its request, or if notes can fail the review.
    """
    accounts = {gap.account.name for gap in (*usage.missing, *usage.conditional)}
    accounts.update(gap.account.name for gap in usage.mode_gaps)
    accounts.update(binding.account.name for binding in usage.refused)
    for gap in usage.occasional:
        if gap.account.name in accounts:
            continue
        running = [program for program in programs if program.entry.path in _mains(usage, gap.account.name)]
        if notes_matter or gap.sending.when <= When.UNTRACED or _is_touched(gap, running, changed):
            accounts.add(gap.account.name)
    mains: set[str] = set()
    for account in accounts:
        mains.update(_mains(usage, account))
    return mains


def _mains(usage: Usage, account: str) -> frozenset[str]:
    return usage.programs.get(Ref("ServiceAccount", account), frozenset())


def _is_touched(gap: Gap, programs: Sequence[Program], changed: Collection[str]) -> bool:
    """Return whether a changed file holds the call, a function that leads to it, or one that makes what it sends."""
    for program in programs:
        if not program.gate_files or any(path.endswith(BUILD_FILES) for path in changed):
            return True
        if not _files_behind(gap.needs, program).isdisjoint(changed):
            return True
    return False


def _files_behind(needs: Sequence[Need], program: Program) -> set[str]:
    files = {program.entry.path, *(need.site.path for need in needs)}
    for value in values_behind(need.gate for need in needs):
        if value in program.gate_files:
            files.add(program.gate_files[value])
    return files
