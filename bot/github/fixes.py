"""`/rbac fix`: the edits as a pull request into the asker's branch, or as a diff where that cannot be."""

import asyncio
import base64
import hashlib
import re
from collections.abc import Mapping

from gidgethub import BadRequest

from bot.base.prose import series
from bot.fix.plan import Fix
from bot.fix.report import describe
from bot.github.listings import Listing
from bot.github.markers import BODY_BYTES
from bot.github.repository import Json, Pull, Repository
from bot.report import markdown

_DIFF_BYTES = 45_000
_TITLE = "Narrow and document RBAC"
_FORK = "This pull request comes from a fork, where the App cannot push."
_REFUSED = "GitHub did not let the App push a branch, which takes `contents: write` and a branch rule that allows it."


async def may_fix(repo: Repository, user: Json) -> bool:
    """A comment's `author_association` would not do: it does not tell who may write."""
    found = await repo.github.getitem(repo.api + "/collaborators/{user}/permission", {"user": user["login"]})
    return found["permission"] in ("admin", "write")


async def propose(repo: Repository, pull: Pull, listing: Listing, fix: Fix) -> str:
    """Open the pull request, unless an earlier run has, and close those that it replaces. Returns the reply."""
    if fix.refusal or pull.head_branch is None:
        return await _as_comment(repo, pull, fix, _FORK)
    # The same edits of the same commit get the same branch, so that asking twice opens one pull request.
    digest = hashlib.sha256(ascii((pull.head, fix.diff)).encode()).hexdigest()[:8]
    branch = f"rbac-bot/fix-{pull.number}-{digest}"
    earlier = await _open_fixes(repo, pull)
    opened = earlier.pop(branch, None)
    if opened is None and fix.files:
        opened = await _open(repo, pull, branch, listing, fix)
    for replaced in earlier.values():
        await _withdraw(repo, replaced)
    numbers = series(f"#{replaced['number']}" for replaced in earlier.values())
    closed = f"This replaces {numbers}, now closed." if earlier else ""
    if opened is None:
        return await _as_comment(repo, pull, fix, _REFUSED, closed)
    reply = f"#{opened['number']} has the edits and their reasons. Merging it adds them to this pull request."
    return f"{reply} {closed}".rstrip()


async def _open_fixes(repo: Repository, pull: Pull) -> dict[str, Json]:
    """Return, by branch, the open pull requests that the App made for this one."""
    its_branch = re.compile(rf"rbac-bot/fix-{pull.number}-[0-9a-f]{{8}}")
    found = {}
    query = {"base": str(pull.head_branch)}
    async for other in repo.github.getiter(repo.api + "/pulls?per_page=100{&base}", query):
        if repo.wrote(other) and its_branch.fullmatch(other["head"]["ref"]):
            found[other["head"]["ref"]] = other
    return found


async def _open(repo: Repository, pull: Pull, branch: str, listing: Listing, fix: Fix) -> Json | None:
    """Return the new pull request, or None if the App may not push its branch."""
    try:
        commit = await repo.tip(branch) or await _push(repo, branch, pull.head, listing, fix.files)
    except BadRequest as error:
        if error.status_code not in (403, 422):
            raise
        return None
    table = await asyncio.to_thread(markdown.render, describe(fix), repo.links(commit, pull.head), (), BODY_BYTES)
    body = f"{table}\nMade by `/rbac fix` in #{pull.number}. Let the tests run before you merge it."
    data = {"title": f"{_TITLE} in #{pull.number}", "head": branch, "base": pull.head_branch, "body": body}
    opened: Json = await repo.github.post(f"{repo.api}/pulls", data=data)
    return opened


async def _withdraw(repo: Repository, replaced: Json) -> None:
    """Close the pull request, and delete its branch unless that holds someone's work."""
    commits = await repo.every(f"pulls/{replaced['number']}/commits")
    await repo.github.patch(f"{repo.api}/pulls/{replaced['number']}", data={"state": "closed"})
    if any((commit["author"] or {}).get("login") != repo.login for commit in commits):
        return
    try:
        await repo.github.delete(f"{repo.api}/git/refs/heads/{replaced['head']['ref']}")
    except BadRequest as error:
        if error.status_code not in (403, 404, 409, 422):  # It is protected, or gone already.
            raise


async def _push(repo: Repository, branch: str, parent: str, listing: Listing, files: Mapping[str, bytes | None]) -> str:
    async def store(kind: str, **data: object) -> str:
        return str((await repo.github.post(f"{repo.api}/git/{kind}", data=data))["sha"])

    rows = []
    for path, content in files.items():
        blob = None
        if content is not None:
            blob = await store("blobs", content=base64.b64encode(content).decode(), encoding="base64")
        mode = "100755" if path in listing.executable else "100644"
        rows.append({"path": path, "mode": mode, "type": "blob", "sha": blob})
    tree = await store("trees", base_tree=listing.sha, tree=rows)
    commit = await store("commits", message=_TITLE, tree=tree, parents=[parent])
    await repo.github.post(f"{repo.api}/git/refs", data={"ref": f"refs/heads/{branch}", "sha": commit})
    return commit


async def _as_comment(repo: Repository, pull: Pull, fix: Fix, why: str, closed: str = "") -> str:
    return await asyncio.to_thread(_as_diff, fix, repo.links(pull.head, pull.head), why, closed)


def _as_diff(fix: Fix, links: markdown.Links, why: str, closed: str) -> str:
    """Part of a diff would be worse than none: the edits were checked only as a whole."""
    diff, ending = markdown.fenced("diff", fix.diff), f"\n{closed}\n" if closed else ""
    if fix.files:
        # A comment keeps neither carriage returns nor bytes that are not UTF-8.
        exact = diff.encode(errors="replace").decode() == diff and "\r" not in diff
        if exact and len(diff.encode()) <= _DIFF_BYTES:
            ending += f"\n{why} Apply this with `git apply`, or run `rbac-bot fix`:\n\n{diff}"
        else:
            ending += f"\n{why} A comment cannot hold this diff, so run `rbac-bot fix` in a checkout."
    return markdown.render(describe(fix), links, (), BODY_BYTES - len(ending.encode())) + ending
