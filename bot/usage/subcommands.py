"""The code of a program that belongs to subcommands which no container of an account runs."""

from collections.abc import Sequence

from bot.base.grouping import grouped
from bot.model.needs import Site
from bot.model.rbac import is_unknown
from bot.usage.programs import Run


def not_run(runs: Sequence[Run]) -> dict[Site, frozenset[str]]:
    """Return each place that only such subcommands reach, with their names."""
    found: dict[Site, frozenset[str]] = {}
    by_entry = grouped(runs, lambda run: run.program.entry)
    for same in by_entry.values():
        places = same[0].program.subcommands
        known = frozenset[str]().union(*places.values())
        named = [_named_subcommands(run, known) for run in same]
        if all(named):
            chosen = frozenset[str]().union(*named)
            found.update({site: names for site, names in places.items() if names.isdisjoint(chosen)})
    # Programs share code, and it counts if any of them runs it.
    for run in runs if found and len(by_entry) > 1 else ():
        for site in _sites(run) - run.program.subcommands.keys():
            found.pop(site, None)
    return found


def _named_subcommands(run: Run, known: frozenset[str]) -> frozenset[str]:
    """Return those that the container's arguments name, on any branch. None, if an argument could name another."""
    words = [word.text for word in run.container.told.arguments] if run.container else []
    if any(not word.startswith("-") and (is_unknown(word) or "$" in word or " " in word) for word in words):
        return frozenset()
    return known.intersection(words)


def _sites(run: Run) -> set[Site]:
    return {need.site for need in run.program.needs} | {doubt.site for doubt in run.program.doubts}
