"""The history of permissions, from a local git repository."""

import os
from collections.abc import Mapping

from bot.history.search import LOG_LENGTH, Before, Log, Question, Show, origins, unused
from bot.model.rbac import Permission
from bot.model.result import Origin, Review
from bot.trees.git import GitError, Repository
from bot.trees.tree import decode

_QUESTIONS = 400


def history(repository: Repository, commit: str, review: Review) -> Mapping[Permission, Origin]:
    """The commit that added each unused permission. In a shallow clone the oldest commit would take the blame."""
    permissions = unused(review)
    if not permissions or repository.git("rev-parse", "--is-shallow-repository").strip() == b"true":
        return {}
    search = origins(commit, permissions, _QUESTIONS)
    try:
        question = next(search)
        while True:
            question = search.send(_answer(repository, question))
    except StopIteration as end:
        found: dict[Permission, Origin] = end.value
        return found


def _answer(repository: Repository, question: Question) -> list[Origin] | str | Before | None:
    try:
        if isinstance(question, Log):
            options = ("--no-follow", "--no-show-signature", f"-{LOG_LENGTH}", "-z", "--format=%H %as %s")
            rows = decode(repository.git("log", *options, question.commit, "--", f":(top,literal){question.path}"))
            return [Origin(*row.split(" ", 2)) for row in rows.split("\0")[:-1]]
        if isinstance(question, Show):
            return decode(repository.git("cat-file", "blob", f"{question.commit}:{question.path}"))
        parents = repository.git("rev-parse", f"{question.commit}^@").decode().split()
        if not parents:
            return Before(None)
        options = ("-r", "-z", "--no-renames", "--name-only", "--diff-filter=MD")
        paths = repository.git("diff-tree", *options, parents[0], question.commit)
        return Before(parents[0], os.fsdecode(paths).split("\0")[:-1])
    except GitError:
        return None
