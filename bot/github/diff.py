"""Where GitHub accepts an inline comment. One comment anywhere else makes it refuse the whole review."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import chain

from gidgethub import BadRequest
from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from bot.github.repository import Repository


@dataclass(frozen=True)
class Diff:
    """For each file, the head's lines inside the diff, each to the first line of its unbroken run."""

    runs: Mapping[str, Mapping[int, int]]

    def holds(self, path: str, first: int, last: int) -> bool:
        """A range may cross neither a hunk's end nor a deleted line, or its suggestion cannot be applied."""
        runs = self.runs.get(path, {})
        return first <= last and first in runs and runs[first] == runs.get(last)


def runs_of(patch: str) -> dict[int, int]:
    """Return each of the head's lines in a file's patch, with the first line of its unbroken run."""
    try:
        files = PatchSet("--- a/f\n+++ b/f\n" + patch)  # GitHub leaves out the file header
    except UnidiffParseError:
        return {}
    runs = {}
    for hunk in chain.from_iterable(files):
        start = None
        for line in hunk:
            if line.is_removed:
                start = None
            elif line.target_line_no:
                start = start or line.target_line_no
                runs[line.target_line_no] = start
    return runs


async def read_diff(repo: Repository, number: int, paths: Collection[str]) -> Diff:
    """These paths' part of the diff. GitHub lists 3,000 files at most, and gives no patch for a large one."""
    runs: dict[str, dict[int, int]] = {}
    if not paths:
        return Diff(runs)
    try:
        async for file in repo.github.getiter(f"{repo.api}/pulls/{number}/files?per_page=100"):
            if file["filename"] in paths:
                runs[file["filename"]] = runs_of(file.get("patch", ""))
                if len(runs) == len(paths):
                    break
    except BadRequest as error:
        if error.status_code != 422:  # The diff takes GitHub too long to make. The summary needs none.
            raise
    return Diff(runs)
