"""A container's arguments and variables, each with the condition under which it is rendered."""

from collections.abc import Iterator

from bot.base.conditions import ALWAYS, Switch
from bot.inputs.yaml.merged import Slot
from bot.model.rbac import Placeholder
from bot.model.words import Told, Word


def told(container: Slot) -> Told:
    arguments: list[Word] = []
    for entry in (*container.at("command").entries, *container.at("args").entries):
        arguments += _words(entry)
    variables: list[tuple[str, Word]] = []
    for entry in container.at("env").entries:
        variables += [(entry.at("name").text, word) for word in _values(entry)]
    has_sources = any(source.active for source in container.at("envFrom").entries)
    return Told(tuple(arguments), tuple(variables), has_sources)


def _values(variable: Slot) -> Iterator[Word]:
    yield from _words(variable.at("value"))
    if source := variable.fields.get("valueFrom"):
        yield Word(Placeholder("<valueFrom>"), source.condition, source.active)


def _words(slot: Slot) -> Iterator[Word]:
    """Yield the texts that a slot can have. The one in force comes last, as of several the last wins."""
    for scalar in sorted(slot.scalars.values(), key=lambda scalar: scalar.active):
        switch = (Switch(scalar.printed),) if scalar.printed else ALWAYS
        yield Word(scalar.value, scalar.condition, scalar.active, switch, *scalar.spot.place)
