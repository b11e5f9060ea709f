"""What a fix says of itself: the table for the pull request's description, and what is left for a person."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from bot.base.grouping import grouped
from bot.base.prose import code, count
from bot.fix.built import FROM_MARKERS, how_built
from bot.fix.plan import Fix, Left
from bot.model.wording import summary
from bot.report import data
from bot.report.page import Aside, Block, Bullets, Conclusion, Findings, Heading, Prose
from bot.report.summary import also_in_copies, role_tables, unread_files

_HEADINGS = {"remove": "Not removed", "comment": "Needs a comment from a person", "split": "Not moved"}


def describe(fix: Fix) -> Iterator[Block]:
    if fix.refusal:
        yield Conclusion("RBAC fix: nothing is changed", "", "error")
        yield Prose(fix.refusal)
        return
    yield _conclusion(fix)
    for path, build in fix.regenerate.items():
        if build == FROM_MARKERS:
            yield Prose(f"Regenerate {code(path)} from the `+kubebuilder:rbac` markers, as with `make manifests`.")
        else:
            yield Prose(f"Regenerate {code(path)}, which is not edited: {how_built(build)}.")
    yield from role_tables(fix.review)
    yield from also_in_copies(fix.review)
    if fix.moves:
        yield Heading(Prose("Moved"))
        yield Bullets([Prose(f"{code(m.role.name)}, from {code(m.source)} to {code(m.target)}.") for m in fix.moves])
    for step, entries in grouped(fix.left, lambda entry: entry.step).items():
        yield Heading(Prose(_HEADINGS[step]))
        yield Bullets([_bullet(same) for same in grouped(entries, _cause).values()])
    if fix.findings:
        yield Heading(Prose("Also for a person"))
        yield Findings(fix.findings)
    yield from unread_files(fix.unread, linked=False)
    yield from map(Aside, fix.notices)


def _conclusion(fix: Fix) -> Conclusion:
    kinds = Counter[str]()
    for comparison in fix.review.installs:
        kinds.update(change.kind for change in comparison.changes)
    done = [
        (kinds["removed"], "permission", "removed"),
        (kinds["added"], "`bind` permission", "added"),
        (fix.commented, "rule", "commented"),
        (len(fix.moves), "role", "moved"),
    ]
    facts = ", ".join(f"{count(number, noun)} {what}" for number, noun, what in done if number)
    outcome = f"{facts or 'edits'}, in {count(len(fix.files), 'file')}" if fix.files else "nothing to change"
    left = {(entry.place, entry.role.written) for entry in fix.left}
    rest = f"{count(len(left), 'item')} left for a person." if left else ""
    return Conclusion(f"RBAC fix: {outcome}", rest, "error" if fix.unread else "note" if fix.left else None)


def _cause(entry: Left) -> tuple[str, str, str]:
    """A rule is left once, under however many names its role is installed."""
    is_marker = entry.place.path.endswith(".go")
    return "" if is_marker else entry.role.written.name, entry.place.path, entry.reason


def _bullet(entries: list[Left]) -> Prose:
    """Rules of one role that are left for one reason give that reason once."""
    first = entries[0]
    rules = (f"{summary(entry.grants)} (line {entry.place.line})" for entry in entries if entry.grants)
    listed = "; ".join(dict.fromkeys(rules)) or f"line {first.place.line}"
    return Prose(f"{code(first.role.written.name)} in {code(first.place.path)}: {listed}. {first.reason}")


def as_data(fix: Fix) -> data.Json:
    """The JSON of the review of the edits, and more."""
    left = [
        {
            "step": entry.step,
            "role": entry.role._asdict(),
            "permissions": [grant._asdict() for grant in entry.grants],
            **entry.place._asdict(),
            "reason": entry.reason,
        }
        for entry in fix.left
    ]
    built = fix.regenerate.items()
    told = replace(
        fix.review, findings=fix.findings, accepted=(), unread=fix.unread, notices=fix.notices, settings_notices=()
    )
    return data.report(told) | {
        "files": sorted(fix.files),
        "diff": fix.diff,
        "refusal": fix.refusal,
        "left": left,
        "moves": [{"role": move.role._asdict(), "from": move.source, "to": move.target} for move in fix.moves],
        "regenerate": list(fix.regenerate),
        "built": [{"path": path, "by": by or None, "from": list(sources)} for path, (by, sources) in built],
    }
