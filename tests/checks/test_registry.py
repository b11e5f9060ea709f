import pkgutil
from importlib import import_module

import bot.checks
from bot.checks.registry import CHECKS


def test_every_declared_check_is_listed_once_and_named_after_its_file():
    declared = {}
    for module in pkgutil.iter_modules(bot.checks.__path__):
        if check := getattr(import_module(f"bot.checks.{module.name}"), "CHECK", None):
            declared[module.name.replace("_", "-")] = check
    assert "wildcard" in declared
    assert declared == {check.name: check for check in CHECKS}
    assert len(CHECKS) == len(declared)
