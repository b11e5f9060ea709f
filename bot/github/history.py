"""Answers the history search's questions from the REST API."""

import base64
from collections.abc import Sequence
from dataclasses import replace

from gidgethub import BadRequest

from bot.github.repository import Json, Repository
from bot.history import search as history
from bot.model.rbac import Permission
from bot.model.result import Origin, Review
from bot.trees.tree import decode


async def with_history(repo: Repository, commit: str, review: Review) -> Review:
    """The review, with the commit that added each unused permission."""
    if not (permissions := history.unused(review)):
        return review
    answers: list[object] = []
    while not isinstance(step := await repo.run(_replay, commit, permissions, answers), list):
        try:
            answers.append(await _answer(repo, step))
        except BadRequest:
            answers.append(None)
    return replace(review, history={held: origin for held, origin in zip(permissions, step, strict=True) if origin})


def _replay(
    commit: str, permissions: Sequence[Permission], answers: Sequence[object]
) -> history.Question | list[Origin | None]:
    """The next question, or the result. The search parses the repository's files, so it too runs under the caps."""
    search = history.origins(commit, permissions)
    try:
        question = next(search)
        for answer in answers:
            question = search.send(answer)
    except StopIteration as end:
        return [end.value.get(held) for held in permissions]
    return question


async def _answer(repo: Repository, question: history.Question) -> object:
    get = repo.github.getitem
    match question:
        case history.Log(commit, path):
            query = {"sha": commit, "path": path, "per_page": str(history.LOG_LENGTH)}
            return [_origin(one) for one in await get(repo.api + "/commits{?sha,path,per_page}", query)]
        case history.Show(commit, path):
            file = await get(repo.api + "/contents{/path*}{?ref}", {"path": path.split("/"), "ref": commit})
            inline = isinstance(file, dict) and file.get("encoding") == "base64"
            return decode(base64.b64decode(file["content"])) if inline else None
        case history.Touched(commit):
            found = await get(f"{repo.api}/commits/{commit}")
            changed = [file for file in found.get("files", ()) if file["status"] != "added"]
            paths = [file.get("previous_filename", file["filename"]) for file in changed]
            return history.Before(found["parents"][0]["sha"], paths) if found["parents"] else history.Before(None)


def _origin(listed: Json) -> Origin:
    commit = listed["commit"]
    day = (commit["author"] or {}).get("date", "")[:10]
    subject = commit["message"].partition("\n")[0]
    return Origin(listed["sha"], day, subject)
