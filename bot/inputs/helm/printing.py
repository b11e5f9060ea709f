"""Values as text, laid out as Helm lays them out, with each string's origin kept."""

import json
import re
from collections.abc import Iterator
from typing import Any

from bot.base.limits import Budget
from bot.inputs.helm.data import Unknown
from bot.inputs.helm.library import sprintf
from bot.inputs.yaml.traced import Spot, Stamp, Text, join, realign

_PLAIN = re.compile(r"(?:[A-Za-z/_$<]|-[-A-Za-z])(?:[\w./@=+*<>$-]|:(?=[^\s])| (?=\w))*")
_KEYWORD = re.compile(r"y|n|yes|no|on|off|true|false|null|<<", re.IGNORECASE)
_NUMBER = re.compile(r"\d+")
_VERB = re.compile(r"%(?:%|[-+# 0]*(?:\[\d+\])?\d*(?:\.\d*)?(?:\[\d+\])?[A-Za-z])")


def to_string(value: Any) -> str:
    """Return a value as a template prints it. Helm prints nil as nothing."""
    return value if isinstance(value, str) else "" if value is None else sprintf("%v", value)


def printf(layout: str, arguments: list[Any], origin: tuple[Spot, Stamp], budget: Budget) -> Text:
    """Return Go's `Sprintf`. Each argument keeps its exact origin if the verbs take the arguments in order."""
    verbs = list(_VERB.finditer(layout))
    widths = 0.0
    for verb in verbs:
        widths += sum(map(float, _NUMBER.findall(verb[0])))
    budget.allow_text(widths)
    traced = layout if isinstance(layout, Text) else join([layout], origin)
    if any("[" in verb[0] for verb in verbs) or sum(verb[0] != "%%" for verb in verbs) != len(arguments):
        budget.allow_text(len(verbs) * max((len(a) for a in arguments if isinstance(a, str)), default=0))
        return realign(sprintf(layout, *arguments), [a for a in arguments if isinstance(a, Text)], origin)
    parts: list[str] = []
    position, given = 0, iter(arguments)
    for verb in verbs:
        if verb.start() > position:
            parts.append(traced.cut(position, verb.start()))
        position = verb.end()
        parts.append(_format(verb[0], "%" if verb[0] == "%%" else next(given), origin))
    if position < len(layout):
        parts.append(traced.cut(position, len(layout)))
    return join(parts, origin)


def _format(verb: str, value: Any, origin: tuple[Spot, Stamp]) -> str:
    """Return one argument of `printf` as its verb prints it. An unknown value stays as it is."""
    if isinstance(value, Unknown) or (isinstance(value, str) and verb in ("%s", "%v", "%%")):
        return value
    return realign(sprintf(verb, value), [value] if isinstance(value, Text) else [], origin)


def indent(width: int, text: Text, lead: str = "") -> Text:
    """Return `lead`, then the text with each line indented."""
    pad, shift, position = " " * width, len(lead) + width, 0
    spans = []
    for at, spot, stamp in text.spans:
        shift += width * text.count("\n", position, at)
        spans.append((at + shift, spot, stamp))
        position = at
    start = (0, text.spans[0][1], text.spans[0][2]._replace(gap=None))
    return Text(lead + pad + text.replace("\n", "\n" + pad), [start, *spans] if spans[0][0] else spans)


def to_yaml(value: Any, origin: tuple[Spot, Stamp], pretty: bool = False) -> Text:
    """Keys are sorted, and unless `pretty`, a list is not indented under its key."""

    def scalar(item: Any) -> str:
        if isinstance(item, str) and _PLAIN.fullmatch(item) and not _KEYWORD.fullmatch(item):
            return item if isinstance(item, Text) else Text(item, [(0, *origin)])
        return _json_scalar(item, origin)

    def block(item: Any, pad: str) -> Iterator[str]:
        if not item or not isinstance(item, dict | list):
            yield scalar(item)
            return
        if isinstance(item, list):
            for index, element in enumerate(item):
                yield f"\n{pad}- " if index else "- "
                yield from block(element, pad + "  ")
            return
        for index, key in enumerate(sorted(item)):
            yield f"\n{pad}" if index else ""
            inner = pad if isinstance(item[key], list) and not pretty else pad + "  "
            yield scalar(key)
            yield f":\n{inner}" if item[key] and isinstance(item[key], dict | list) else ": "
            yield from block(item[key], inner)

    return join(block(value, ""), origin)


def to_json(value: Any, origin: tuple[Spot, Stamp]) -> Text:
    def flow(item: Any) -> Iterator[str]:
        if not item or not isinstance(item, dict | list):
            yield _json_scalar(item, origin)
        elif isinstance(item, list):
            for index, element in enumerate(item):
                yield "," if index else "["
                yield from flow(element)
            yield "]"
        else:
            for index, key in enumerate(sorted(item)):
                yield "," if index else "{"
                yield from flow(key)
                yield ":"
                yield from flow(item[key])
            yield "}"

    return join(flow(value), origin)


def _json_scalar(item: Any, origin: tuple[Spot, Stamp]) -> Text:
    whole = isinstance(item, float) and item.is_integer()
    text = json.dumps(int(item) if whole else item, ensure_ascii=False, default=str)
    return realign(text, [item] if isinstance(item, Text) else [], origin)
