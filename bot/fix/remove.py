"""The `remove` step: permissions that the source proves unused."""

from collections.abc import Collection, Iterator, Sequence

from bot.base.grouping import grouped
from bot.base.prose import code, series
from bot.fix.edits import Edit, Left, about
from bot.fix.markers import needed_elsewhere
from bot.fix.narrow import narrow
from bot.fix.reading import Reading
from bot.fix.shared import shared_verbs
from bot.fix.template import Unsafe
from bot.fix.written import written_rule
from bot.model.rbac import Permission
from bot.model.usage import Verdict


def unused(reading: Reading) -> dict[Permission, Verdict]:
    return {
        held: verdict
        for comparison, role in reading.roles
        for held in role.permissions
        if (verdict := comparison.usage.of(held)).usage == "unused"
        and reading.asks_for("unused-permission", role, held)
    }


def removals(reading: Reading) -> Iterator[Edit | Left]:
    verdicts = unused(reading)
    held_back = dict.fromkeys(
        needed_elsewhere(reading, verdicts), "The same marker generates another role, which keeps it."
    )
    for held, verdict in verdicts.items():
        if not verdict.certain:
            held_back[held] = f"It is probably unused, but that is not proved. {verdict.reason}"
        elif verdict.bind_instead:
            roles = series(map(code, verdict.bind_instead))
            held_back[held] = f"Remove it by hand, and in the same change grant `bind` on {roles}."
    for (*_, reason), permissions in grouped(held_back, lambda held: (held.role, held.rule, held_back[held])).items():
        yield about("remove", permissions, reason)
    rules = [rule for install in reading.installs.values() for rule in install.rules]
    doomed = {held for held in verdicts if held not in held_back}
    shared = list(shared_verbs(reading, rules, doomed))
    yield from shared
    # What is left of these rules waits for the next round: an anchored list lies inside one of them.
    waiting = {held.rule for edit in shared for held in edit.removes}
    for place, permissions in grouped((p for rule in rules for p in rule.permissions), lambda held: held.rule).items():
        if place not in waiting and (unwanted := [held for held in permissions if held in doomed]):
            yield removal(reading, permissions, unwanted)


def removal(reading: Reading, permissions: Sequence[Permission], unwanted: Collection[Permission]) -> Edit | Left:
    """`permissions` are all that one rule's text yields. The edit may remove only some of the `unwanted`."""
    place = permissions[0].rule
    try:
        splices, removed = narrow(written_rule(reading.file(place), place), permissions, set(unwanted))
    except Unsafe as cause:
        return about("remove", unwanted, f"Remove it by hand: {cause}.")
    return Edit(about("remove", removed), {place.path: splices}, removes=tuple(removed))
