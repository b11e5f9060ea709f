"""The `remove` step: permissions that the source proves unused."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain

from bot.base.grouping import grouped
from bot.base.prose import code, series
from bot.fix.edits import Edit, Left, about
from bot.fix.narrow import narrow
from bot.fix.reading import Reading, written
from bot.fix.shared import shared_verbs
from bot.fix.template import Unsafe
from bot.fix.written import written_rule
from bot.model.rbac import Permission, Place, Rule
from bot.model.usage import Verdict


def unused(reading: Reading) -> dict[Permission, Verdict]:
    """Return the verdict on each unused permission that the paths and the settings let a fix touch."""
    verdicts = {}
    for comparison, role in reading.roles:
        for held in role.permissions:
            verdict = reading.verdict(comparison, held)
            if verdict.usage == "unused" and reading.asks_for("unused-permission", role, held):
                verdicts[held] = verdict
    return verdicts


def removals(reading: Reading) -> Iterator[Edit | Left]:
    """Yield the edits that remove unused permissions, and the reasons why some have to stay."""
    verdicts = unused(reading)
    held_back = _held_back(reading, verdicts)
    for (*_, reason), permissions in grouped(held_back, lambda held: (held.role, held.rule, held_back[held])).items():
        yield about("remove", permissions, reason)
    removable = {held for held in verdicts if held not in held_back}

    rules: list[Rule] = []
    for install in reading.installs.values():
        rules.extend(install.rules)
    # What is left of these rules waits for the next round: an anchored list lies inside one of them.
    waiting: set[Place] = set()
    for edit in shared_verbs(reading, rules, removable):
        waiting.update(held.rule for held in edit.removes)
        yield edit

    all_permissions = chain.from_iterable(rule.permissions for rule in rules)
    for place, permissions in grouped(all_permissions, lambda held: held.rule).items():
        unwanted = [held for held in permissions if held in removable]
        if unwanted and place not in waiting:
            yield removal(reading, permissions, unwanted)


def _held_back(reading: Reading, verdicts: Mapping[Permission, Verdict]) -> dict[Permission, str]:
    """Return the unused permissions that a fix must not remove, each with the reason."""
    reasons = {held: reading.kept[written(held)] for held in verdicts if written(held) in reading.kept}
    for install in reading.installs.values():
        # Even a file that holds only roles may take its verbs from the list that an edit shortens.
        if unread := next((entry for entry in install.unread if not entry.dependency), None):
            reason = f"{code(unread.place.path)} cannot be read, so nothing shows what an edit would do to it."
            reasons.update((held, reason) for held in install.permissions if held in verdicts)
    for held, verdict in verdicts.items():
        if not verdict.certain:
            reasons[held] = f"It is probably unused, but that is not proved. {verdict.reason}"
        elif verdict.bind_instead and held not in reasons:
            roles = series(map(code, verdict.bind_instead))
            reasons[held] = f"Remove it by hand, and in the same change grant `bind` on {roles}."
    return reasons


def removal(reading: Reading, permissions: Sequence[Permission], unwanted: Collection[Permission]) -> Edit | Left:
    """Return the edit that removes all or some of the `unwanted`, or why there is none.

    `permissions` are all that one rule's text yields.
    """
    place = permissions[0].rule
    try:
        splices, removed = narrow(written_rule(reading.file(place), place), permissions, set(unwanted))
    except Unsafe as cause:
        return about("remove", unwanted, f"Remove it by hand: {cause}.")
    return Edit(about("remove", removed), {place.path: splices}, removes=tuple(removed))
