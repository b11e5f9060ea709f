"""The flags and variables that clap fills a struct's fields from."""

import re

from bot.base.spelling import kebab_case
from bot.evidence.rust import ir
from bot.model.gates import FALSE, SOMETHING, ZERO, Constant, Input, Value, negation

_SETTING = re.compile(r"""(\w+)(?:\s*[=(]\s*(?:"((?:[^"\\]|\\.)*+)"|'(.)'|([\w:.]+)))?""")


def option(owner: ir.Struct, name: str) -> Value | None:
    """Return what fills a field. None if that is not known, as for a positional argument."""
    _, _, written = dict(owner.options).get(name, "").partition("(")
    settings = {found[1]: found for found in _SETTING.finditer(written)}
    if "flatten" in settings or "subcommand" in settings:
        return SOMETHING
    type_ = dict(owner.fields).get(name, ir.Type())
    is_boolean = type_.path == ("bool",)
    value, names = _default(settings, is_boolean), _names(settings, name)
    action = settings["action"][0] if "action" in settings else ""
    if value is None or not names:
        return None
    if action.endswith("SetFalse"):
        return None if "env" in names else negation(Input("flag", tuple(names.values()), FALSE, is_boolean=True))
    if variable := names.pop("env", None):
        value = Input("variable", (variable,), value, is_boolean)
    takes_no_word, is_list = is_boolean and not action.endswith("Set"), type_.path == ("Vec",)
    return Input("flag", tuple(names.values()), value, takes_no_word, is_list=is_list) if names else value


def _names(settings: dict[str, re.Match[str]], field: str) -> dict[str, str]:
    """Return the names of a field's flags and variable, or nothing if a constant gives one."""
    names = {}
    defaults = {"long": kebab_case(field), "short": field[:1], "env": field.upper(), "alias": "", "visible_alias": ""}
    for key, by_default in defaults.items():
        if found := settings.get(key):
            if found[4]:
                return {}
            names[key] = found[2] or found[3] or by_default
    return names


def _default(settings: dict[str, re.Match[str]], is_boolean: bool) -> Value | None:
    found = settings.get("default_value") or settings.get("default_value_t")
    if found is None:
        return FALSE if is_boolean else ZERO
    if found[2] is not None:
        return Constant(found[2])
    code = found[4] or ""
    if code in ("true", "false") or code.isdecimal():
        return Constant(code)
    variant = code.rpartition("::")[2]
    return Constant(kebab_case(variant)) if variant[:1].isupper() and not variant.isupper() else None
