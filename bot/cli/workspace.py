"""From `--repo`, revisions and paths to trees."""

import os
import posixpath
from collections.abc import Sequence
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from bot.cli.arguments import UsageError
from bot.evidence.languages import SOURCE
from bot.trees.folder import read_folder
from bot.trees.git import GitError, Repository
from bot.trees.tree import Tree


class Sides(NamedTuple):
    base: Tree
    head: Tree
    settings: Tree  # the tip of the base, where `base` is the merge base


class _NoCheckout(Enum):
    BARE_REPOSITORY = auto()
    PLAIN_FOLDER = auto()


class Workspace:
    """A folder given as `--repo` is the root. Without one, the root is the top of the checkout that we are in."""

    def __init__(self, repo: Path | None) -> None:
        self.given, self.folder = repo, repo or Path()
        if not self.folder.is_dir():
            raise UsageError(f"{self.folder}: no such folder")
        self.repository = Repository(self.folder)

    @cached_property
    def _checkout(self) -> Path | _NoCheckout:
        """The top of the checkout. A `--repo` below the top counts as a plain folder."""
        try:
            top = self.repository.work_folder()
        except GitError:
            return _NoCheckout.PLAIN_FOLDER
        if top is None:
            return _NoCheckout.BARE_REPOSITORY
        if self.given is None or top == self.folder.resolve():
            return top
        return _NoCheckout.PLAIN_FOLDER

    @property
    def root(self) -> Path:
        if self._checkout is _NoCheckout.BARE_REPOSITORY:
            raise UsageError(f"{self.folder} is a bare repository, so it has no files to edit")
        return self._checkout if isinstance(self._checkout, Path) else self.folder

    def tree(self, revision: str | None) -> tuple[Tree, str | None]:
        """A revision or the working tree, with the commit whose history is its own."""
        if revision is not None or self._checkout is _NoCheckout.BARE_REPOSITORY:
            commit = self.repository.commit(revision or "HEAD")
            return self.repository.tree(commit), commit
        if self._checkout is _NoCheckout.PLAIN_FOLDER:
            return read_folder(self.folder, SOURCE), None
        try:
            return self.repository.work_tree(self.root, SOURCE), self.repository.commit("HEAD")
        except GitError:  # There is no commit yet.
            return self.repository.work_tree(self.root, SOURCE), None

    def sides(self, base: str, head: str | None) -> Sides:
        """A name that is both a revision and a folder, such as `main` or `docs`, is the revision."""
        try:
            tip, head_commit = self.repository.commit(base), self.repository.commit(head or "HEAD")
        except GitError:
            folders = [self._folder(name) for name in (base, head) if name is not None]
            if all(folders):
                old, *new = (read_folder(folder, SOURCE) for folder in folders if folder)
                return Sides(old, new[0] if new else self.tree(None)[0], old)
            if any(folders):
                raise UsageError(
                    f"{head if folders[0] else base}: no such folder; give two folders or two revisions"
                ) from None
            raise
        start = self.repository.merge_base(tip, head_commit)
        old = self.repository.tree(start)
        top = self.repository.work_folder() if head is None else None
        new_tree = self.repository.work_tree(top, SOURCE) if top else self.repository.tree(head_commit)
        return Sides(old, new_tree, old if start == tip else self.repository.tree(tip))

    def _folder(self, name: str) -> Path | None:
        return next((path for path in (Path(name), self.folder / name) if name and path.is_dir()), None)

    def paths(self, tree: Tree, given: Sequence[str]) -> list[str]:
        """Return each path from the root. It may be given from there, from the current folder, or in full."""
        return [self._find(tree, path) for path in given]

    def _find(self, tree: Tree, path: str) -> str:
        readings = [path]
        if self._checkout is not _NoCheckout.BARE_REPOSITORY:
            from_here = os.path.relpath(Path(path).absolute(), self.root.resolve())
            readings = [path, from_here] if self.given else [from_here, path]
        for reading in readings:
            if posixpath.isabs(reading):
                continue
            real = tree.resolve(posixpath.normpath(reading))
            if real is not None and (real in tree.entries or tree.below(real)):
                return real
        raise UsageError(f"{path}: no such file or folder in the repository")
