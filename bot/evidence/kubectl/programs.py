"""A container's calls of kubectl, as programs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bot.base.conditions import ALWAYS, Condition
from bot.evidence.kubectl.calls import find_calls
from bot.evidence.kubectl.requests import Resources, requests
from bot.model.kinds import Kind
from bot.model.needs import Doubt, Need, Program, Site
from bot.model.rbac import Container
from bot.model.scripts import ConfigFile


class Scripted(NamedTuple):
    programs: dict[Condition, Program]  # the calls that are rendered under each condition
    in_force: set[Condition]  # those of them that the values in force render
    complete: bool  # the container runs nothing else that could send a request


def scripted(container: Container, config_files: Iterable[ConfigFile], kinds: Sequence[Kind]) -> Scripted:
    found = find_calls(container.launch, container.image, config_files)
    resources = Resources(kinds)
    entries: dict[Condition, Site] = {}
    sent: dict[Condition, dict[Need | Doubt, None]] = {}
    for call in found.calls:
        place = call.command.words[0].origin.place
        entries.setdefault(call.condition, Site(place.path, place.line, f"{container.name}: kubectl"))
        sent.setdefault(call.condition, {}).update(dict.fromkeys(requests(call, resources, found.files)))
    programs = {}
    for condition in sorted(sent, key=lambda condition: condition != ALWAYS):
        needs = tuple(request for request in sent[condition] if isinstance(request, Need))
        doubts = tuple(request for request in sent[condition] if isinstance(request, Doubt))
        programs[condition] = Program(("kubectl",), "", entries[condition], needs, doubts)
    in_force = {call.condition for call in found.calls if call.active}
    return Scripted(programs, in_force, found.complete and bool(programs))
