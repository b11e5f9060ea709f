"""Trees read from a local git repository."""

import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import TracebackType

from bot.trees.folder import read_folder
from bot.trees.tree import Entry, Tree

_LINK, _SUBMODULE = "120000", "160000"


class GitError(Exception):
    """The message is one line for the user."""


class Repository(Mapping[str, bytes]):
    """A repository, and its blobs by hash. One git process serves them as they are asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._blobs: dict[str, bytes] = {}
        self._reader: subprocess.Popen[bytes] | None = None

    def git(self, *arguments: str) -> bytes:
        try:
            done = subprocess.run(["git", "-C", self.folder, *arguments], capture_output=True, check=False)
        except FileNotFoundError:
            raise GitError("git is not installed; give two folders instead") from None
        if done.returncode:
            cause = os.fsdecode(done.stderr).strip().partition("\n")[0].removeprefix("fatal: ")
            raise GitError(cause)
        return done.stdout

    def commit(self, revision: str) -> str:
        try:
            return (
                self.git("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
            )
        except GitError as error:
            raise GitError(f"{self.folder}: {str(error) or f'no revision is named {revision!r}'}") from None

    def merge_base(self, base: str, head: str) -> str:
        try:
            return self.git("merge-base", base, head).decode().strip()
        except GitError:
            raise GitError(f"{base[:8]} and {head[:8]} share no history; if the clone is shallow, deepen it") from None

    def tree(self, commit: str) -> Tree:
        entries, submodules = {}, {}
        for row in self.git("ls-tree", "-rzl", "--full-tree", commit).split(b"\0")[:-1]:
            about, _, path = os.fsdecode(row).partition("\t")
            mode, kind, blob, size = about.split()
            if kind == "blob":
                # A partial clone reports no size for a blob that it lacks.
                entries[path] = Entry(blob, int(size) if size.isdigit() else 0, mode == _LINK)
            elif kind == "commit":
                submodules[path] = blob
        return Tree(entries, self, submodules)

    def work_folder(self) -> Path | None:
        """The top of the working tree. None for a bare repository."""
        bare, *top = os.fsdecode(self.git("rev-parse", "--is-inside-work-tree", "--show-cdup")).split("\n")
        return Path(os.path.normpath(self.folder.resolve() / top[0])) if bare == "true" else None

    def work_tree(self, top: Path, source: re.Pattern[str]) -> Tree:
        """What is on the disk, less what git ignores, and with what a sparse checkout leaves out."""
        listed = Repository(top).git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return read_folder(top, source, os.fsdecode(listed).split("\0")[:-1], self._only_in_index(top))

    def _only_in_index(self, top: Path) -> Tree:
        """The submodules, and the files that git keeps off the disk on purpose."""
        absent, submodules = {}, {}
        for row in Repository(top).git("ls-files", "-z", "-t", "--stage").split(b"\0")[:-1]:
            about, _, path = os.fsdecode(row).partition("\t")
            tag, mode, blob, _ = about.split()
            if mode == _SUBMODULE:
                submodules[path] = _checked_out(top / path) or blob
            elif tag == "S" and not os.path.lexists(top / path):
                absent[path] = Entry(blob, 0, mode == _LINK)
        if absent:  # The index has no sizes.
            for path, entry in self.tree("HEAD").entries.items():
                if path in absent and absent[path].blob == entry.blob:
                    absent[path] = entry
        return Tree(absent, self, submodules)

    def __getitem__(self, blob: str) -> bytes:
        if blob not in self._blobs:
            if self._reader is None:
                command = ["git", "-C", str(self.folder), "cat-file", "--batch"]
                self._reader = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
                )
            assert self._reader.stdin and self._reader.stdout
            self._reader.stdin.write(f"{blob}\n".encode())
            self._reader.stdin.flush()
            header = self._reader.stdout.readline().split()
            if len(header) != 3:
                raise KeyError(blob)
            self._blobs[blob] = self._reader.stdout.read(int(header[2]) + 1)[:-1]
        return self._blobs[blob]

    def forget_reader(self) -> None:
        """Call this in a forked process, which must not share its parent's git process."""
        self._reader = None

    def __iter__(self) -> Iterator[str]:
        return iter(self._blobs)

    def __len__(self) -> int:
        return len(self._blobs)

    def __enter__(self) -> "Repository":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._reader:
            self._reader.communicate()


def _checked_out(submodule: Path) -> str | None:
    """The commit that a submodule is at, staged or not. None if it was never fetched."""
    try:
        return Repository(submodule).commit("HEAD") if (submodule / ".git").exists() else None
    except GitError:
        return None
