"""What a fetched chart grants or not as the cluster decides.

No value leaves that off, and yet it is not in the rendering that a review compares.
"""

from collections.abc import Iterator

from bot.base.prose import code, series
from bot.model.rbac import Grant, Install, NotChecked, Ref
from bot.model.wording import grants_of, named, summary


def left_to_the_cluster(base: Install, head: Install) -> Iterator[NotChecked]:
    """Yield an entry for each chart that newly has such a grant or binding."""
    for chart in head.foreign:
        had = _given_by(base, chart.key) if chart.undecided else set()
        new = [given for given in chart.undecided if given not in had]
        if not (new and chart.place):
            continue
        grants = [given for given in new if isinstance(given, Grant)]
        words = [summary(grants)] if grants else []
        words += [f"a binding to {named(role)}" for role in new if isinstance(role, Ref)]
        questions = sorted(set[str]().union(*(chart.undecided[given] for given in new)))
        what = f"what {code(f'{chart.name} {chart.version}')} adds on some clusters"
        yield NotChecked(*chart.place, what, f"{series(words)}, depending on {series(map(code, questions), most=3)}")


def _given_by(install: Install, key: str) -> set[Grant | Ref]:
    """Return the grants of this chart and the roles that it binds, on some cluster or on all."""
    found: set[Grant | Ref] = set()
    for chart in install.foreign:
        if chart.key == key:
            found.update(chart.undecided)
            found.update(grants_of(held for held in install.permissions if held.active and chart.holds(held.rule.path)))
            found.update(one.role for one in install.bindings if one.active and chart.holds(one.role_place.path))
    return found
