"""How a patch or a replacement picks its objects."""

import re
from functools import lru_cache

from bot.base.prose import code
from bot.inputs.kustomize.nodes import Fields, Node, Word, at, fault, text, word
from bot.inputs.kustomize.resources import Id, Resource

_PLAIN = re.compile(r"[\w.:/-]*")
_REQUIREMENT = re.compile(
    r"\s*+(?P<absent>!)?\s*+(?P<key>[\w./-]++)"
    r"(?:\s*+(?P<operator>==|=|!=|>|<)\s*+(?P<value>[\w.-]*+)|\s++(?P<set>in|notin)\s*+\((?P<values>[^()]*+)\))?"
    r"\s*+(?:,|\Z)"
)


def selects(target: Fields, resource: Resource) -> bool:
    """Return whether a patch's target picks the object. Its name and namespace may be the first or the present ones."""
    now, first = resource.id, resource.original
    for key, values in (
        ("kind", [now.kind]),
        ("name", [now.name, first.name]),
        ("namespace", [now.namespace, first.namespace]),
        ("group", [now.group]),
        ("version", [now.version]),
    ):
        if not any(matches(word(target, key), value) for value in values):
            return False
    return has_labels(target, resource)


def names_id(selector: Fields, one: Id) -> bool:
    """Return whether each pattern of the selector fits the id."""
    return all(matches(word(selector, key), value) for key, value in zip(one._fields, one, strict=True))


def equals_id(selector: Node, one: Id) -> bool:
    """Return whether each field that the selector gives is the id's own."""
    return all(text(selector, key) in ("", value) for key, value in zip(one._fields, one, strict=True))


def matches(pattern: Word | None, value: str) -> bool:
    """Return whether the whole value fits a regular expression of Go's. An absent one fits all."""
    if pattern is None:
        return True
    try:
        return _fits(str(pattern), str(value))
    except (ValueError, re.error):
        raise fault(f"{code(pattern)} is no regular expression", pattern.place) from None


@lru_cache(maxsize=4096)
def _fits(pattern: str, value: str) -> bool:
    if _PLAIN.fullmatch(pattern):
        return re.fullmatch(pattern, value) is not None
    # Unlike Python's, this engine takes linear time on any pattern.
    from bot.inputs.helm.library import sprig, unwrap_function_result

    return bool(unwrap_function_result(sprig()["mustRegexMatch"](f"^(?:{pattern})$", value)))


def has_labels(selector: Fields, resource: Resource) -> bool:
    """Return whether the object meets the `labelSelector` and the `annotationSelector`."""
    for key, field in ("labelSelector", "labels"), ("annotationSelector", "annotations"):
        expression = word(selector, key)
        if expression and not _meets(expression, at(resource.document, "metadata", field)):
            return False
    return True


def _meets(expression: Word, labels: Node) -> bool:
    position = 0
    while expression[position:].strip():
        requirement = _REQUIREMENT.match(expression, position)
        if requirement is None:
            raise fault(f"{code(expression)} is no label selector", expression.place)
        key = requirement["key"]
        if not _holds(requirement, text(labels, key) if isinstance(labels, Fields) and key in labels else None):
            return False
        position = requirement.end()
    return True


def _holds(requirement: re.Match[str], value: str | None) -> bool:
    operator, wanted = requirement["operator"], requirement["value"]
    if requirement["set"]:
        listed = value in [entry.strip() for entry in requirement["values"].split(",")]
        return listed == (requirement["set"] == "in")
    if operator is None:
        return (value is None) == bool(requirement["absent"])
    if operator in ("<", ">"):
        if not (value and value.isdecimal() and wanted.isdecimal()):
            return False
        return float(value) < float(wanted) if operator == "<" else float(value) > float(wanted)
    return (value == wanted) == (operator != "!=")
