"""What a pull request does to a dependency that is absent, short of installing it anew."""

from collections.abc import Iterator

from bot.base.grouping import grouped
from bot.base.prose import code, series
from bot.model.comparison import Comparison
from bot.model.rbac import Dependency, Install, NotChecked


def dependency_changes(comparison: Comparison) -> Iterator[NotChecked]:
    """Yield the values that changed for each, and each that is gone. One that is new or newly on is unread instead."""
    before, after = _absent(comparison.base), _absent(comparison.head)
    keys = {dependency.key for dependency in after}
    for old, (_, path) in before.items():
        name = code(old.key)
        if old.key not in keys:
            reason = "it was not in the repository, so the access that goes with it is not known"
            yield NotChecked(path, None, f"the former dependency {name}", reason)
        elif old in after:
            new, _ = after[old]
            if old.active and not new.active:
                reason = "it is not in the repository, so the access that goes with it is not known"
                yield NotChecked(path, None, f"the dependency {name}, now switched off", reason)
            elif old.active == new.active:
                yield from _changed_values(old, new)


def _absent(install: Install) -> dict[Dependency, tuple[Dependency, str]]:
    """Return each with the file that declares it. Two that are equal may still differ in their values."""
    return {entry.dependency: (entry.dependency, entry.place.path) for entry in install.unread if entry.dependency}


def _changed_values(old: Dependency, new: Dependency) -> Iterator[NotChecked]:
    changed = []
    for name, value in (dict(old.values) | dict(new.values)).items():
        if name not in old.values or name not in new.values or old.values[name].text != value.text:
            changed.append((name, value.place))
    for path, its_values in grouped(changed, lambda entry: entry[1].path).items():
        line = min((place.line for name, place in its_values if name in new.values), default=None)
        names = series((code(name) for name, _ in its_values), most=3)
        what = f"the change to {names}"
        yield NotChecked(path, line, what, f"the dependency {code(new.key)} gets it, and is not in the repository")
