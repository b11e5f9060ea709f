"""A clone of a public repository, and rbac-bot's reports on it."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

from benchmarks.accuracy.report import Report, Row

SECONDS = 300


class NoReport(Exception):
    """The command printed no JSON, or ran too long."""


def find_clone(clones: Path, repository: str) -> Path | None:
    home = clones / repository.replace("/", "+")
    for folder in (home / "repo", home):
        if folder.is_dir():
            return folder
    return None


class Clone:
    def __init__(self, folder: Path, command: str) -> None:
        self.folder = folder
        self.command = command
        self._files: dict[tuple[str, str], list[str]] = {}

    def run(self, *arguments: str, values: Sequence[str] = ()) -> Report:
        call = [self.command, *arguments, "--repo", str(self.folder), "--format", "json"]
        for value in values:
            call += ["--set", value]
        try:
            done = subprocess.run(call, capture_output=True, text=True, timeout=SECONDS, check=False)
        except subprocess.TimeoutExpired:
            raise NoReport(f"{' '.join(arguments)}: over {SECONDS} s") from None
        try:
            return Report(json.loads(done.stdout), done.returncode)
        except ValueError:
            raise NoReport(f"{' '.join(arguments)}: {done.stderr.strip()}") from None

    def has_verb_on_its_line(self, commit: str, permission: Row) -> bool:
        path, line = permission["path"], permission["line"]
        if (commit, path) not in self._files:
            show = ["git", "-C", str(self.folder), "show", f"{commit}:{path}"]
            content = subprocess.run(show, capture_output=True, check=False).stdout
            self._files[commit, path] = content.decode(errors="replace").split("\n")
        lines = self._files[commit, path]
        return line <= len(lines) and permission["verb"] in lines[line - 1]
