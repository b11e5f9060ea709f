"""What attributes say about an item: that it is test code, that it may not be built, what it derives."""

import re
from collections.abc import Iterable

from bot.model.kinds import default_plural

_TEST = re.compile(r"#!?\[\s*(?:(?:\w+::)*(?:test|rstest|bench)\b|cfg\(\s*(?:all\((?:[^()]*,)?\s*)?test\s*[,)])")
_CFG = re.compile(r"#!?\[\s*cfg\((?!\s*(?:not\(test\)|unix)\s*\))" + r'(?:\s*feature\s*=\s*"([\w-]+)"\s*\))?')
_COMMAND = re.compile(r"\b(?:Subcommand|Parser|StructOpt|FromArgs)\s*[,)]")
_OPTION = re.compile(r"#\[\s*(?:arg|clap|command|structopt)\s*\(")
_CUSTOM_RESOURCE = re.compile(r"\b(?:kube|crd)\s*\(")
_STRING_OR_SETTING = re.compile(r'r(#+)".*?(?:"\1|\Z)|"(?:[^"\\]|\\.)*+"|\b(\w+)\s*=\s*"((?:[^"\\]|\\.)*+)"', re.DOTALL)
_INHERIT = re.compile(r'\bresource\s*\(\s*inherit\s*=\s*"?([\w:]+)')


def is_test(attributes: Iterable[str]) -> bool:
    return any(_TEST.match(attribute) for attribute in attributes)


def features(attributes: Iterable[str]) -> tuple[str, ...]:
    """Return the features that the item is built with. Any other `cfg` stands for itself, and is never on."""
    required = []
    for attribute in attributes:
        if cfg := _CFG.match(attribute):
            required.append(cfg[1] or attribute)
    return tuple(required)


def is_command(attributes: Iterable[str]) -> bool:
    """Return whether the item derives a parser of the command line."""
    return any(_COMMAND.search(attribute) for attribute in attributes)


def is_option(attribute: str) -> bool:
    """Return whether a field's attribute is clap's."""
    return bool(_OPTION.match(attribute))


def is_decoded(attributes: Iterable[str]) -> bool:
    return any("Deserialize" in attribute for attribute in attributes)


def settings(attributes: Iterable[str]) -> dict[str, str]:
    """Return each `key = "value"` that is not itself inside a string."""
    found = {}
    for attribute in attributes:
        for _, key, value in _STRING_OR_SETTING.findall(attribute):
            if key:
                found[key] = value
    return found


def custom_resource(spec: str, attributes: Iterable[str]) -> tuple[str, str, str] | None:
    """Return the type's name, group and plural, from `#[kube(..)]` or `#[versioned(crd(..))]` on a spec struct."""
    found = settings(attribute for attribute in attributes if _CUSTOM_RESOURCE.search(attribute))
    if "group" not in found:
        return None
    kind = found.get("kind", spec.removesuffix("Spec"))
    plural = found.get("plural") or default_plural(found.get("singular", kind))
    return found.get("root") or found.get("struct") or kind, found["group"], plural


def inherited(attributes: Iterable[str]) -> tuple[str, ...]:
    """Return the path in `#[resource(inherit = ..)]`, or an empty one."""
    for attribute in attributes:
        if match := _INHERIT.search(attribute):
            return tuple(match[1].split("::"))
    return ()
