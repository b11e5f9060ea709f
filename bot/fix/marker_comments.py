"""A comment above a marker also explains some of the markers below it. New comments have to allow for that."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from bot.fix.edits import Edit, Left
from bot.fix.markers import markers_from
from bot.fix.reading import Reading
from bot.fix.template import Splice, Template
from bot.inputs.markers import Marker
from bot.model.rbac import Place


def fitted_to_markers(reading: Reading, proposals: Mapping[Place, Edit | Left]) -> Iterator[Edit | Left]:
    """Yield the proposals, less the comments that the one above makes needless.

    Where a comment would seem to explain a marker that it was not written for, an empty comment line ends it.
    """
    covered: set[Place] = set()
    for place, proposal in proposals.items():
        if not place.path.endswith(".go"):
            yield proposal
    for place in sorted(place for place in proposals if place.path.endswith(".go")):
        proposal = proposals[place]
        if isinstance(proposal, Left):
            yield proposal
        elif place not in covered:
            file = reading.file(place)
            own, *below = markers_from(file, place, _text(proposal))
            while below and below[0].comment and _goes_with(below[0], own, proposals):
                covered.add(below.pop(0).place)
            splices = [*proposal.splices[place.path], *_end(file, below, proposals)]
            yield replace(proposal, splices={place.path: splices})


def _text(proposal: Edit | Left | None) -> str:
    """Return the comment lines that a proposal inserts."""
    return proposal.splices[proposal.subject.place.path][0].text if isinstance(proposal, Edit) else ""


def _goes_with(marker: Marker, first: Marker, proposals: Mapping[Place, Edit | Left]) -> bool:
    """Return whether the first one's comment will do: it would get the same, or is for a status or finalizers."""
    wholes = {re.sub(r"/(?:status|finalizers)$", "", resource) for resource in marker.resources}
    is_part = wholes.isdisjoint(marker.resources) and wholes <= set(first.resources)
    return is_part or _text(proposals.get(marker.place)) == _text(proposals[first.place])


def _end(file: Template, below: list[Marker], proposals: Mapping[Place, Edit | Left]) -> list[Splice]:
    """Return an empty comment line above these markers, unless the first gets a comment of its own."""
    if not below or isinstance(proposals.get(below[0].place), Edit):
        return []
    line = file.lines[below[0].place.line - 1]
    indent = file.text[line.start : line.end].partition("//")[0]
    return [Splice(line.start, line.start, f"{indent}//{file.newline}")]
