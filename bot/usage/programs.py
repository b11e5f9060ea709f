"""Which program a container runs.

The command or the image names it: `/bin/db-operator`, or `acme/db-operator:1`. Where the name could be any project's,
such as `manager`, or there is none, the account must also allow most of the program's requests.
"""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bot.base.conditions import Condition, both
from bot.model import cluster
from bot.model.coverage import access
from bot.model.kinds import builtin_kinds
from bot.model.needs import Need, Program, Site
from bot.model.rbac import Container, Install, Ref, Workload, is_unknown
from bot.usage.requests import grant_of


@dataclass(frozen=True, eq=False)
class Run:
    """A program in a container."""

    program: Program
    workload: Workload
    condition: Condition
    sure: bool = True  # False when the container could be running another program
    own: bool = True  # False for a well-known sidecar


class _NameMatch(NamedTuple):
    programs: list[Program]
    conclusive: bool  # the name is this project's alone


def container_runs(
    container: Container, workload: Workload, account: Ref, install: Install, programs: Sequence[Program]
) -> list[Run]:
    """Return a run for each program that the container may be running: none when its code was not read."""
    condition = both(workload.condition, container.condition)
    if sidecar := _known_sidecar(container, workload):
        return [Run(sidecar, workload, condition, own=False)]
    if executable(container) in cluster.TOOLS:
        return []
    matched, conclusive = _match_by_name(container, programs)
    own_image = _has_own_image(container, install)
    if not matched and not executable(container) and own_image:
        matched = [program for program in programs if _fits(program, account, install, needs_custom_kind=True)]
    elif not conclusive:
        in_subchart = "/charts/" in "/" + workload.place.path.removeprefix(install.root)
        may_be_foreign = in_subchart or not own_image
        matched = [program for program in matched if _fits(program, account, install, needs_custom_kind=may_be_foreign)]
    return [Run(program, workload, condition, sure=len(matched) == 1) for program in matched]


def executable(container: Container) -> str:
    """Return the file that the command starts, or "" when it holds only arguments for the image's entry point."""
    for word in container.command:
        name = posixpath.basename(word)
        if name in cluster.LAUNCHERS or word == "--":
            continue
        is_path = word.startswith(("/", "./"))
        return name if is_path or name in cluster.SHELLS or name in cluster.TOOLS else ""
    return ""


def _known_sidecar(container: Container, workload: Workload) -> Program | None:
    """Return a program that stands for a well-known image, with the needs that the table gives it."""
    image = _image_name(container)
    for name, (purpose, grants) in cluster.SIDECARS.items():
        if image.endswith(name):
            site = Site(workload.place.path, workload.place.line, f"image: {container.image}")
            needs = (Need(grant.group, grant.resource, grant.verb, site, purpose, optional=True) for grant in grants)
            return Program((name,), "", site, tuple(needs))
    return None


def _match_by_name(container: Container, programs: Sequence[Program]) -> _NameMatch:
    """Return the programs that the command or the image names."""
    image = _image_name(container)
    has_executable = bool(executable(container))
    words = _command_words(container)
    by_command = _named_by(words, programs)
    by_image = _match_by_image(image, programs)
    distinctive_image = bool(by_image) and image not in cluster.COMMON_NAMES
    if by_command and (has_executable or not by_image):
        distinctive_command = bool(_named_by(words - cluster.COMMON_NAMES, by_command))
        by_both = [program for program in by_command if program in by_image]
        return _NameMatch(by_both or by_command, distinctive_image or (distinctive_command and has_executable))
    # A build may rename its binary, but an unknown command may as well be another tool in the same image.
    by_either = by_image + [program for program in by_command if program not in by_image]
    return _NameMatch(by_either, distinctive_image and not has_executable)


def _command_words(container: Container) -> set[str]:
    """Return the words of the command that could name a program."""
    started = executable(container)
    if started in cluster.SHELLS:
        return {posixpath.basename(word) for word in re.split(r"[\s;&|\"']+", " ".join(container.command))}
    if not started and container.command:
        return {container.command[0]}
    return {started}


def _named_by(words: set[str], programs: Sequence[Program]) -> list[Program]:
    return [program for program in programs if words.intersection(program.names)]


def _match_by_image(image: str, programs: Sequence[Program]) -> list[Program]:
    exact = _named_by({image}, programs)
    return exact or [program for program in programs if any(_ends_alike(image, name) for name in program.names)]


def _image_name(container: Container) -> str:
    """Return the image without its registry, folders, tag and digest."""
    return container.image.partition("@")[0].rpartition("/")[2].partition(":")[0]


def _ends_alike(image: str, name: str) -> bool:
    """As `acme-db-operator` and `db-operator`, or `db-operator` and `dboperator`."""
    short, long = sorted((image.replace("_", "-"), name.replace("_", "-")), key=len)
    alike = f"-{long}".endswith(f"-{short}") or long.replace("-", "") == short.replace("-", "")
    return bool(short) and short not in cluster.COMMON_NAMES and alike


def _has_own_image(container: Container, install: Install) -> bool:
    """Return whether the image is left for the build or the user to fill in, or is named after the chart."""
    name = _image_name(container)
    # An unknown registry or tag leaves the name known, so it matters which part of the image is the placeholder.
    is_supplied = is_unknown(container.image) and name.startswith("<")
    is_stand_in = not name or name.startswith("$") or name in cluster.COMMON_NAMES
    return is_supplied or is_stand_in or _ends_alike(name, posixpath.basename(install.root))


def _fits(program: Program, account: Ref, install: Install, *, needs_custom_kind: bool) -> bool:
    """Return whether the account looks made for the program: it allows half of the requests that are always sent."""
    required = [need for need in program.needs if not need.optional]
    always_sent = {grant_of(need) for need in required if not need.gates}
    allowed = {grant for grant in set(map(grant_of, required)) if access(install).covering(account, grant)}
    if not allowed:
        return False
    if needs_custom_kind or not always_sent:
        builtin_groups = {kind.group for kind in builtin_kinds()}
        if {grant.group for grant in allowed} <= builtin_groups:
            return False
    return 2 * len(allowed & always_sent) >= len(always_sent)
