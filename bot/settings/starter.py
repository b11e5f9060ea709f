"""A first settings file, from an audit of the repository.

It sets only what the repository's files decide. What needs a person's knowledge, or a reason, is written as a comment.
"""

import glob
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import yaml

from bot.base.prose import code, count, printable, series
from bot.model.charts import is_source
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.result import Review
from bot.model.usage import Unjudged
from bot.settings.keys import ONLY_EXCEPTIONS
from bot.settings.policy import Settings

_WIDTH = 110
_MOST_SUGGESTIONS = 10
_EXAMPLES = re.compile(r"(?:.*/)?(?:examples?|samples?|docs?)(?=/)", re.IGNORECASE)
_HEADER = (
    "Settings of rbac-bot. A review reads them from the base branch, so a change applies after its merge. "
    "A setting that is commented out is a suggestion."
)


class Section(NamedTuple):
    """One key of the file."""

    key: str
    value: object
    meaning: str  # the comment above it
    why: str = ""  # what in this repository led to it; empty for a key that any repository would get
    chosen: bool = True  # False writes it as a comment


def example_folders(audit: Review) -> list[str]:
    """Return the folders of examples whose roles are no part of what the repository ships."""
    shipped: set[str] = set()
    folders: set[str] = set()
    for comparison in audit.unmerged:
        folder = _example_folder(f"{comparison.head.root}/")
        if folder and not comparison.usage.operator_roles:
            folders.add(folder)
        else:
            shipped |= _files(comparison)
    if not shipped:  # A repository of examples has nothing else to review.
        return []
    folders.update(filter(None, (_example_folder(entry.path) for entry in audit.not_checked)))
    return sorted(folder for folder in folders if not any(path.startswith(f"{folder}/") for path in shipped))


def _example_folder(path: str) -> str | None:
    found = _EXAMPLES.match(path)
    return found[0] if found and _can_be_written(found[0]) else None


def _can_be_written(path: str) -> bool:
    """The reader of the settings tidies spaces and backslashes, and refuses a leading `!`."""
    return path == " ".join(path.split()) and path.isprintable() and "\\" not in path and not path.startswith("!")


def _files(comparison: Comparison) -> set[str]:
    install = comparison.head
    paths = {held.place.path for held in install.permissions}
    for things in install.roles, install.bindings, install.workloads, install.unread:
        paths.update(thing.place.path for thing in things)
    return paths


def ignoring(folders: Sequence[str]) -> Settings:
    return Settings(ignore=tuple(map(glob.escape, folders)))


def sections(audit: Review, examples: Sequence[str], sources: Sequence[str], values: Sequence[str]) -> list[Section]:
    """`audit` leaves out the `examples`. `sources` are the addresses of the charts that the rest asks for."""
    return [
        _explanations(audit),
        *_ignore(examples),
        *_chart_sources(sources),
        *_programs(audit),
        *_values(values),
        Section("fail-on", Settings.fail_on, "The lowest severity that fails: error, warning, note or never."),
        Section("fail-on-unchecked", True, "Also fail on a change that rbac-bot names as not checked.", chosen=False),
        Section("comments", Settings.comments, "Where the App writes: inline, summary or none."),
        Section(
            "accept",
            ["escalation", "sensitive-access", "wildcard"],
            "Checks whose findings a maintainer, other than the author, may accept with `/rbac accept`.",
            chosen=False,
        ),
        *_exceptions(audit),
    ]


def _explanations(audit: Review) -> Section:
    meaning = (
        "`required` asks for a comment on every new grant. With `unless-used`, that is only a note if the source needs "
        "the grant. A risk always takes a comment."
    )
    commented: dict[object, bool] = {}
    is_traced = False
    for comparison in audit.installs:
        for change in comparison.changes:
            held = change.permission
            commented[held.rule] = commented.get(held.rule, False) or bool(comparison.comment_on(held))
            is_traced |= comparison.usage.of(held).usage == "used"
    explained = sum(commented.values())
    share = f"Comments explain {explained} of {count(len(commented), 'rule')}"
    if not is_traced:
        why = "No source shows what the roles are for, so only a comment can."
        return Section("explanations", "required", meaning, why if commented else "There are no rules yet.")
    if 2 * explained >= len(commented):
        return Section("explanations", "required", meaning, f"{share}, so new ones are asked for one too.")
    return Section("explanations", "unless-used", meaning, f"{share}, and the source shows which are needed.")


def _ignore(examples: Sequence[str]) -> Iterator[Section]:
    if examples:
        why = (
            f"{series(map(code, examples), most=3)} {'looks' if len(examples) == 1 else 'look'} like examples, "
            "and no other install takes a role from there. Take out any folder that users install from."
        )
        yield Section("ignore", list(ignoring(examples).ignore), "Files and folders to leave out.", why)


def _chart_sources(sources: Sequence[str]) -> Iterator[Section]:
    usable = sorted({source.rstrip("/") for source in sources if is_source(source)})
    if usable:
        why = (
            f"The repository installs charts from {series(map(code, usable), most=3)}. "
            "A review fetches them, to show what a new version grants. Take out any that you do not trust."
        )
        yield Section("chart-sources", usable, "Addresses at or below which charts may be fetched.", why)


def _programs(audit: Review) -> Iterator[Section]:
    undecided: dict[str, Unjudged] = {}
    for comparison in audit.unmerged:
        undecided.update({entry.container: entry for entry in comparison.usage.unjudged if entry.container})
    if undecided:
        meaning = "The folder of the program that a container runs, or `none` if it sends no request."
        choices = [
            f"{code(name)} may run {series(map(code, entry.folders), 'or', most=4)}."
            for name, entry in undecided.items()
        ]
        why = f"{' '.join(choices[:_MOST_SUGGESTIONS])} No build file decides, so usage is unknown until you do."
        yield Section("programs", dict.fromkeys(undecided, "FOLDER"), meaning, why, chosen=False)


def _values(files: Sequence[str]) -> Iterator[Section]:
    if files:
        meaning = "Values files to read the charts with. Rules behind a switch are reviewed without them too."
        why = f"There is also {series(map(code, files), most=3)}. List what a usual install is given."
        yield Section("values", list(files[:_MOST_SUGGESTIONS]), meaning, why, chosen=False)


def _exceptions(audit: Review) -> Iterator[Section]:
    """Offer one for each finding that no comment can settle. A reason is never invented, so none is in force."""
    entries = []
    for finding in audit.findings:
        if finding.check in ONLY_EXCEPTIONS and finding.severity != "note" and finding.role:
            entries.append(_exception(finding, finding.role.name))
    unique = list({repr(entry): entry for entry in entries}.values())
    if unique:
        checks = series(code(entry["check"]) for entry in unique)
        why = f"An audit finds {checks}, which no comment settles. Remove the grant, or give the reason."
        yield Section("exceptions", unique[:_MOST_SUGGESTIONS], "Findings that the team accepts.", why, chosen=False)


def _exception(finding: Finding, role: str) -> dict[str, object]:
    entry: dict[str, object] = {"check": finding.check, "role": role}
    if finding.subject:
        entry["subject"] = finding.subject.name
    elif resources := sorted({grant.target for grant in finding.grants}):
        entry["resource"] = resources
    return entry | {"reason": ""}


def written(parts: Sequence[Section]) -> str:
    """Return the file's text."""
    paragraphs = [_comment(_HEADER)]
    for part in parts:
        setting = yaml.safe_dump({part.key: part.value}, sort_keys=False, width=float("inf"))
        if not part.chosen:
            setting = textwrap.indent(setting, "# ", lambda _: True)
        paragraphs.append(_comment(part.meaning) + _comment(part.why) + setting)
    return "\n".join(paragraphs)


def _comment(text: str) -> str:
    """YAML refuses some characters even in a comment, so all that Python does not print are escaped."""
    inert = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in printable(text))
    lines = textwrap.wrap(inert, _WIDTH, break_long_words=False, break_on_hyphens=False)
    return "".join(f"# {line}\n" for line in lines)
