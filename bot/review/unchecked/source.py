"""Changed source on which `missing-permission` could not run, with the cause."""

import re
from collections.abc import Iterable, Iterator, Sequence

from bot.base.prose import code, series
from bot.checks.missing_permission import CHECK
from bot.evidence.languages import LANGUAGES
from bot.inputs.layout import is_fixture, runs_this_source
from bot.model.comparison import Comparison
from bot.model.needs import Program
from bot.model.rbac import NotChecked
from bot.review.revision import Revision
from bot.settings.policy import Settings
from bot.trees.inputs import VENDORED


class _Runs:
    """For which programs the check ran, and why not for others. A program is known by the file of its `main`."""

    def __init__(self, comparisons: Iterable[Comparison]) -> None:
        self.checked: set[str] = set()
        self.obstacles: dict[str, str] = {}
        self.install_obstacle: str | None = None  # one that leaves open what an install runs
        for comparison in comparisons:
            usage = comparison.usage
            blocked = {}
            for unjudged in usage.unjudged:
                blocked.update({entry.path: unjudged.reason for entry in unjudged.programs})
                if not unjudged.programs:
                    self.install_obstacle = self.install_obstacle or unjudged.reason
            for holder, programs in usage.programs.items():
                if holder.kind == "ServiceAccount":
                    self.checked.update(programs.difference(blocked))
            self.obstacles = blocked | self.obstacles

    def cause(self, path: str, programs: Sequence[Program]) -> str | None:
        """Return why the check did not run on a file that these programs are built from, if it did not."""
        for program in programs:
            main = program.entry.path
            for doubt in program.doubts:
                if doubt.site.path == path and not doubt.site.text:  # It cites no code, as the file did not parse.
                    return doubt.why
            if program.notice:
                return program.notice
            if main in self.obstacles and main not in self.checked:
                return self.obstacles[main]
        clients = [program.entry.path for program in programs if program.needs]
        if not clients or not self.checked.isdisjoint(clients):
            return None
        mains = series(map(code, clients), "or", most=2)
        return self.install_obstacle or f"No workload with an account is known to run the program in {mains}."


def changed_source(
    revision: Revision, comparisons: Sequence[Comparison], changed: Iterable[str], settings: Settings
) -> Iterator[NotChecked]:
    """Code that no client of the API server is built from needs no permission, and with no role none is missed."""
    installs = [one for one in comparisons if runs_this_source(one.head.id) and (one.head.roles or one.head.bindings)]
    if not installs or (CHECK.name, "off") in settings.levels:
        return
    runs = _Runs(installs)
    for path in sorted(changed):
        language = _language_of(path)
        if not language or path not in revision.tree.entries:
            continue
        if cause := runs.cause(path, _built_from(path, language, revision.source.programs)):
            reason = cause[:1].lower() + cause[1:].removesuffix(".")
            yield NotChecked(path, None, f"{language} code, for {code(CHECK.name)}", reason)


def _language_of(path: str) -> str | None:
    """Return None for a file that is no program's own source."""
    if VENDORED.search(path):
        return None
    return next((language.name for language in LANGUAGES if re.search(language.sources, path)), None)


def _built_from(path: str, language: str, programs: Sequence[Program]) -> list[Program]:
    """Return the programs that have the file. Of one that was not read, the files are not known."""
    built = [program for program in programs if path in program.files]
    if built or is_fixture(path):
        return built
    return [program for program in programs if program.language == language and program.notice and not program.files]
