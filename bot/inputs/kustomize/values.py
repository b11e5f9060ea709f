"""Helm's values, from the YAML of an object that Kustomize may have patched."""

from itertools import count
from typing import Any

from bot.inputs.helm.data import Items, Map
from bot.inputs.helm.values import layers, plain_scalar, scalar_text
from bot.inputs.kustomize.nodes import Fields, Node, Word, fault, parse_inline
from bot.inputs.yaml.traced import PLAIN, Spot, Text
from bot.model.rbac import Place


def as_values(node: Node) -> Map:
    """Return a mapping as values, each string with its line. Anything else gives none."""
    columns = count()  # A word has no column, and two on one line must differ.

    def traced(text: str, place: Place, name: str, entry: int) -> Text:
        return Text(str.__str__(text), [(0, Spot(*place, next(columns), name, entry), PLAIN)])

    def convert(value: Node, name: str, entry: int) -> Any:
        if isinstance(value, Fields):
            mapping = Map(path=name)
            for key, inner in value.items():
                spelled = scalar_text(_typed(key)) if isinstance(key, Word) else key
                place = key.place if isinstance(key, Word) else getattr(inner, "place", value.place)
                if isinstance(inner, Word) and inner.place.path != place.path:  # A patch has set it.
                    place = inner.place
                mapping[traced(spelled, place, name, entry)] = convert(inner, f"{name}.{spelled}", entry)
            return mapping
        if isinstance(value, list):
            lines = [item.place.line if isinstance(item, Fields) else entry for item in value]
            return Items((convert(item, f"{name}.{n}", lines[n]) for n, item in enumerate(value)), name)
        if value is None:
            return None
        typed = _typed(value)
        return traced(value, value.place, name, entry) if isinstance(typed, str) else typed

    values: Map = convert(node, ".Values", 0) if isinstance(node, Fields) else Map()
    return values


def inline_values(scalar: Word) -> Map:
    """Return the values that are written inside a string. Raises `Unreadable`."""
    documents = parse_inline(scalar)
    if not all(isinstance(document, Fields) for document in documents):
        raise fault("these values must be a mapping of names to values", scalar.place)
    return layers(map(as_values, documents))


def _typed(word: Word) -> Any:
    return word if word.source or not word else plain_scalar(word)
