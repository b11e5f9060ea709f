"""What a condition seems to ask about, going by its words. A wrong guess can only keep a request from being missing."""

import re
from collections.abc import Callable

_ERROR = re.compile(r"[eE]rr")
_OBJECT = re.compile(r"\b(?:[sS]pec|Status|DeletionTimestamp)\b")
_SETTING = re.compile(
    r"enabl|disabl|feature|openshift|ocp\b|getenv|lookupenv|flag|config(?!map)|cfg|\bconf\b|opts\b|options\b|settings"
    r"|support|availab|installed|capabilit|crd|served|discover|platform|provider|mode\b|viper|namespaced|clusterscope",
    re.IGNORECASE,
)
_TRUTH = re.compile(r"[\s!(*]*([\w.]+)[\s)]*")
_LEAVES = re.compile(r"(?:\breturn\b[^\n]*|\bcontinue)\s*\}$")
_FAILURE = re.compile(r"\berr\b|Errorf|errors\.")
_WIDTH = 400


def is_choice(condition: str) -> bool:
    """False for the handling of an error."""
    return not _ERROR.search(condition[:_WIDTH])


def is_setting(text: str) -> bool:
    """About how the program was started or what the cluster offers, and not about the object at hand."""
    return bool(_SETTING.search(text, 0, _WIDTH)) and not _OBJECT.search(text, 0, _WIDTH)


def is_switch(condition: str, holds_setting: Callable[[str], bool]) -> bool:
    """As `is_setting`. A field that is true or false by itself counts too."""
    names = (found[1] for part in re.split(r"&&|\|\|", condition[:_WIDTH]) if (found := _TRUTH.fullmatch(part)))
    plain = any(not _OBJECT.search(name) if "." in name else holds_setting(name) for name in names)
    return plain or is_setting(condition)


def skips_the_rest(block: str) -> bool:
    """The block ends by leaving, and not with an error."""
    found = _LEAVES.search(block[-_WIDTH:])
    return found is not None and not _FAILURE.search(found[0])
