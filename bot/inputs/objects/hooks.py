"""An object's Helm hook annotations, from its merged YAML."""

import re
from itertools import islice, product

from bot.base.conditions import both, possible
from bot.inputs.objects.refs import choices
from bot.inputs.yaml.merged import HELM_ANNOTATIONS, Slot
from bot.model.hooks import NO_HOOK, Timing, Timings
from bot.model.rbac import is_unknown

_MOST_WAYS = 256
_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")


def read_timings(document: Slot) -> Timings:
    """Return each combination of the annotations that can be rendered."""
    annotations = document.at("metadata", "annotations")
    if not annotations.fields:
        return NO_HOOK
    ways = product(*(choices(annotations.at(key), document, "") for key in HELM_ANNOTATIONS))
    found = []
    for way in islice(ways, _MOST_WAYS):
        condition = both(*(choice.condition for choice in way))
        active = all(choice.scalar.active for choice in way)
        if not (active or possible(condition)):
            continue
        phases, weight, policies, resource_policy = (choice.value or "" for choice in way)
        timing = Timing(
            phases=frozenset("test" if word == "test-success" else word for word in _words(phases)),
            weight=int(weight) if _INTEGER.fullmatch(weight) else 0,  # Helm takes anything else as 0.
            delete_policies=_words(policies),
            kept=_words(resource_policy) == {"keep"},
            known=not is_unknown(phases, weight, policies),
            condition=condition,
            active=active,
        )
        found.append(timing)
    return tuple(found) or NO_HOOK


def _words(listed: str) -> frozenset[str]:
    return frozenset(word.strip().lower() for word in listed.split(",")) - {""}
