"""A role's labels, selectors and rules, from its merged YAML."""

from collections.abc import Callable
from itertools import chain

from bot.base.conditions import possible
from bot.inputs.objects.refs import Variant
from bot.inputs.objects.rules import RuleReader, name_gaps
from bot.inputs.yaml.commentary import Commentary
from bot.inputs.yaml.comments import explanation
from bot.inputs.yaml.merged import Slot
from bot.model.rbac import Hook, Label, Place, Role, Selector


def read_roles(
    document: Slot, named: list[Variant], readers: list[RuleReader], commentary: Callable[[str], Commentary]
) -> list[Role]:
    """Return one role for each kind and name that the document can have."""
    labels = _labels(document, commentary)
    selectors = _selectors(document)
    hooks = _hooks(document, readers)
    heading = _heading(document, commentary)
    words = set(chain.from_iterable(reader.words for reader in readers)) if heading else ()
    roles = []
    for ref, _, condition, active, timings in named:
        rules = [reader.rule(ref, condition, active) for reader in readers]
        role = Role(
            ref=ref,
            place=document.spot.place,
            rules=tuple(rule for rule in rules if rule),
            labels=tuple(label for label in labels if possible(label.condition, condition)),
            selectors=selectors,
            hooks=hooks,
            condition=condition,
            active=active,
            timings=timings,
            comment=explanation(heading, (ref.kind, ref.name, "role", *words)),
        )
        roles.append(role)
    return roles


def comment_on(slot: Slot, commentary: Callable[[str], Commentary], *words: str) -> str | None:
    """Return the explanation on or above the slot's line. One that only repeats `words` is none."""
    source, line = commentary(slot.spot.path), slot.spot.line
    return explanation(source.text([*source.above(line), line]), words)


def _heading(document: Slot, commentary: Callable[[str], Commentary]) -> list[str]:
    """Return the comment lines above the document's first key or its `kind`, or else above its `---`."""
    path, kind_line = document.spot.place
    source = commentary(path)
    first = min((slot.spot.line for slot in document.fields.values() if slot.spot.path == path), default=kind_line)
    return source.text(source.above(first) or source.above(kind_line) or source.above_separator(first))


def _labels(document: Slot, commentary: Callable[[str], Commentary]) -> list[Label]:
    labels = []
    for key, slot in document.at("metadata", "labels").fields.items():
        comment = comment_on(slot, commentary, key) if "aggregate" in key else None
        for scalar in slot.scalars.values():
            labels.append(Label(key, scalar.value, scalar.spot.place, scalar.condition, scalar.active, comment))
    return labels


def _selectors(document: Slot) -> tuple[Selector, ...]:
    selectors = []
    for slot in document.at("aggregationRule", "clusterRoleSelectors").entries:
        selector = _selector(slot)
        # An entry that users fill in is not the empty selector, which matches every role.
        if selector.requirements or not any(slot.all_gaps()):
            selectors.append(selector)
    return tuple(selectors)


def _selector(slot: Slot) -> Selector:
    requirements: list[tuple[str, str, tuple[str, ...]]] = []
    for key, value in slot.at("matchLabels").fields.items():
        requirements.append((key, "In", (value.text,)))
    for entry in slot.at("matchExpressions").entries:
        values = tuple(value.text for value in entry.at("values").entries)
        requirements.append((entry.at("key").text, entry.at("operator").text, values))
    return Selector(tuple(requirements), slot.spot.place, slot.condition, slot.active)


def _hooks(document: Slot, readers: list[RuleReader]) -> tuple[Hook, ...]:
    """Return the values through which users can add rules, each at the first place that prints it."""
    narrowing = name_gaps(reader.slot for reader in readers)
    places: dict[str, Place] = {}
    for gap in reversed([*document.gaps, *document.at("rules").all_gaps()]):
        if gap.kind != "trouble" and gap not in narrowing:
            values_list = gap.text.partition(".item")[0]
            places[values_list] = gap.place
    return tuple(Hook(value, place) for value, place in reversed(places.items()))
