"""The REST operations, with the rules that GitHub enforces and its description leaves out."""

import base64
import posixpath
import re
import secrets
import time
from collections.abc import Callable
from datetime import UTC, datetime
from subprocess import CalledProcessError
from typing import NamedTuple

from tests.github.fake.repo import APP_ID, SLUG, ids

OPERATIONS = {}


class Refusal(Exception):
    def __init__(self, status, message, **fields):
        self.status, self.body = status, {"message": message, **fields}


class Operation(NamedTuple):
    function: Callable
    method: str
    path: str
    needs: str | None  # a permission and its level, or "jwt" for the App itself
    status: int


def operation(name, route, needs=None, status=200):
    """A path with no leading slash lies below a repository."""
    method, path = route.split()

    def register(function):
        OPERATIONS[name] = Operation(function, method, posixpath.join("/repos/{owner}/{repo}", path), needs, status)
        return function

    return register


def one(items, identifier):
    for item in items:
        if item["id"] == int(identifier):
            return item
    raise Refusal(404, "Not Found")


def checked(body):
    if len(body) > 65536:
        raise Refusal(422, "Validation Failed", errors=["Body is too long (maximum is 65536 characters)"])
    return body


def app_json(hub):
    return {"id": APP_ID, "slug": SLUG, "html_url": f"{hub.url}/apps/{SLUG}"}


@operation("apps/get-authenticated", "GET /app", "jwt")
def get_app(call):
    return app_json(call.hub)


@operation(
    "apps/create-installation-access-token", "POST /app/installations/{installation_id}/access_tokens", "jwt", 201
)
def mint_token(call):
    token, expires = f"ghs_{APP_ID}_{secrets.token_urlsafe(60)}", time.time() + call.hub.token_life
    call.hub.tokens[token] = int(call.path["installation_id"]), expires
    return {"token": token, "expires_at": datetime.fromtimestamp(expires, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")}


@operation("apps/create-from-manifest", "POST /app-manifests/{code}/conversions", None, 201)
def convert_manifest(call):
    if call.hub.manifests.pop(call.path["code"], None) is None:
        raise Refusal(404, "Not Found")
    return app_json(call.hub) | {"pem": call.hub.private_key, "webhook_secret": call.hub.secret}


@operation("apps/list-webhook-deliveries", "GET /app/hook/deliveries", "jwt")
def list_deliveries(call):
    return call.page([attempt for attempt, _ in reversed(call.hub.attempts)], "cursor")


@operation("apps/redeliver-webhook-delivery", "POST /app/hook/deliveries/{delivery_id}/attempts", "jwt", 202)
def redeliver(call):
    (event,) = [event for attempt, event in call.hub.attempts if attempt["id"] == int(call.path["delivery_id"])]
    call.hub.soon(event.send)
    return {}


@operation("pulls/get", "GET pulls/{pull_number}", "pull_requests read")
def get_pull(call):
    return call.pull.json()


@operation("pulls/list", "GET pulls", "pull_requests read")
def list_pulls(call):
    state = call.query.get("state", "open")
    pulls = [pull for pull in call.repo.pulls.values() if state in ("all", pull.state)]
    return call.page([pull.json() for pull in pulls if call.query.get("base", pull.base) == pull.base])


@operation("pulls/update", "PATCH pulls/{pull_number}", "pull_requests write")
def update_pull(call):
    call.pull.state = call.body["state"]
    return call.pull.json()


@operation("pulls/create", "POST pulls", "pull_requests write", 201)
def create_pull(call):
    head, base = call.body["head"], call.body["base"]
    taken = any((pull.branch, pull.state) == (head, "open") for pull in call.repo.pulls.values())
    if taken or not {head, base} <= call.repo.branches.keys():
        raise Refusal(422, "Validation Failed")
    tip, body = call.repo.branches[head], checked(call.body["body"])
    commits = [{"sha": tip, "author": call.user, "committer": call.user}]
    return call.repo.pull(head=tip, branch=head, base=base, body=body, user=call.user, commits=commits).json()


@operation("pulls/list-files", "GET pulls/{pull_number}/files", "pull_requests read")
def list_files(call):
    return call.page(call.pull.files())


@operation("pulls/list-review-comments", "GET pulls/{pull_number}/comments", "pull_requests read")
def list_inline(call):
    return call.page(call.pull.inline)


@operation("pulls/get-review-comment", "GET pulls/comments/{comment_id}", "pull_requests read")
def get_inline(call):
    return one([comment for pull in call.repo.pulls.values() for comment in pull.inline], call.path["comment_id"])


@operation("pulls/update-review-comment", "PATCH pulls/comments/{comment_id}", "pull_requests write")
def update_inline(call):
    (comment := get_inline(call))["body"] = checked(call.body["body"])
    return comment


@operation("pulls/list-commits", "GET pulls/{pull_number}/commits", "pull_requests read")
def list_pull_commits(call):
    return call.page(call.pull.commits[:250])


@operation("pulls/get-review", "GET pulls/{pull_number}/reviews/{review_id}", "pull_requests read")
def get_review(call):
    return one(call.pull.reviews, call.path["review_id"])


@operation("pulls/create-review", "POST pulls/{pull_number}/reviews", "pull_requests write")
def create_review(call):
    """One bad anchor refuses the whole review, and the error does not say which."""
    if call.body.get("event") != "COMMENT" or not call.body.get("body") or call.body["commit_id"] != call.pull.head:
        raise Refusal(422, "Unprocessable Entity", errors=["The review has no event or body, or an unknown commit"])
    patches = {file["filename"]: file.get("patch", "") for file in call.pull.files()}
    for comment in call.body["comments"]:
        checked(comment["body"])
        first, last = comment.get("start_line", comment["line"]), comment["line"]
        hunks = re.findall(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", patches.get(comment["path"], ""), re.MULTILINE)
        inside = any(int(start) <= first and last < int(start) + int(length or 1) for start, length in hunks)
        ranged = "start_line" not in comment or (first < last and comment.get("start_side") == "RIGHT")
        if not (inside and ranged and comment["side"] == "RIGHT"):
            call.hub.violations.append(f"bad anchor {comment['path']}:{first}-{last}")
            raise Refusal(422, "Unprocessable Entity", errors=["Line could not be resolved"])
    call.pull.reviews.append(review := {"id": next(ids), "user": call.user, "body": call.body["body"]})
    for comment in call.body["comments"]:
        origin = {"original_line": comment["line"], "original_commit_id": call.pull.head}
        origin["original_start_line"] = comment.get("start_line")
        call.pull.inline.append(comment | origin | {"id": next(ids), "user": call.user})
    return review


@operation(
    "pulls/create-reply-for-review-comment",
    "POST pulls/{pull_number}/comments/{comment_id}/replies",
    "pull_requests write",
    201,
)
def reply(call):
    first = one([comment for comment in call.pull.inline if "in_reply_to_id" not in comment], call.path["comment_id"])
    fields = {"id": next(ids), "in_reply_to_id": first["id"], "user": call.user, "body": checked(call.body["body"])}
    call.pull.inline.append(first | fields)
    return first | fields


@operation("issues/list-comments", "GET issues/{issue_number}/comments", "pull_requests read")
def list_comments(call):
    return call.page(call.pull.comments)


@operation("issues/get-comment", "GET issues/comments/{comment_id}", "pull_requests read")
def get_comment(call):
    return one([comment for pull in call.repo.pulls.values() for comment in pull.comments], call.path["comment_id"])


@operation("issues/create-comment", "POST issues/{issue_number}/comments", "pull_requests write", 201)
def create_comment(call):
    call.pull.comments.append(comment := {"id": next(ids), "user": call.user, "body": checked(call.body["body"])})
    return comment


@operation("issues/update-comment", "PATCH issues/comments/{comment_id}", "pull_requests write")
def update_comment(call):
    (comment := get_comment(call))["body"] = checked(call.body["body"])
    return comment


@operation("checks/list-for-ref", "GET commits/{ref}/check-runs", "checks read")
def list_checks(call):
    wanted = call.path["ref"], call.query["check_name"]
    runs = [run for run in call.repo.checks if (run["head_sha"], run["name"]) == wanted]
    return {"total_count": len(runs), "check_runs": call.page(runs)}


@operation("checks/create", "POST check-runs", "checks write", 201)
def create_check(call):
    blank = {"conclusion": None, "output": {"title": None, "summary": None}}
    call.repo.checks.append(run := {"id": next(ids), "app": app_json(call.hub)} | blank | call.body)
    return run


@operation("checks/update", "PATCH check-runs/{check_run_id}", "checks write")
def update_check(call):
    if call.body["status"] == "completed" and "conclusion" not in call.body:
        raise Refusal(422, "A completed run needs a conclusion")
    if len(call.body["output"]["summary"].encode()) > 65535:
        raise Refusal(422, "summary exceeds a maximum bytesize of 65535")
    run = one(call.repo.checks, call.path["check_run_id"])
    if call.body["status"] == "completed":
        run.update(call.body)
    elif call.repo.reopens_checks:
        run.update(call.body, conclusion=None)
    return run


@operation("repos/get-collaborator-permission-level", "GET collaborators/{username}/permission", "metadata read")
def get_permission(call):
    return {"permission": call.repo.roles.get(call.path["username"], "read")}


@operation("repos/compare-commits", "GET compare/{base}...{head}", "contents read")
def compare(call):
    try:
        return {"merge_base_commit": {"sha": call.repo.git.merge_base(call.path["base"], call.path["head"])}}
    except CalledProcessError:
        raise Refusal(404, "No common ancestor") from None


@operation("repos/list-commits", "GET commits", "contents read")
def list_commits(call):
    log = call.repo.git.read("log", "-z", "--format=%H%n%P%n%aI%n%B", call.query["sha"], "--", call.query["path"])
    commits = []
    for sha, parents, date, message in (entry.split("\n", 3) for entry in log.decode().split("\0")[:-1]):
        about = {"message": message, "author": {"date": date}, "committer": {"date": date}}
        commits.append({"sha": sha, "commit": about, "parents": [{"sha": parent} for parent in parents.split()]})
    return call.page(commits)


@operation("repos/get-commit", "GET commits/{ref}", "contents read")
def get_commit(call):
    sha, *parents = call.repo.git.read("rev-list", "--parents", "-1", call.path["ref"]).decode().split()
    files = list(call.repo.git.files(parents[0], sha)) if parents else []
    return {"sha": sha, "parents": [{"sha": parent} for parent in parents], "files": files}


@operation("repos/get-content", "GET contents/{path}", "contents read")
def get_content(call):
    try:
        content = call.repo.git.read("cat-file", "blob", f"{call.query['ref']}:{call.path['path']}")
    except CalledProcessError:
        raise Refusal(404, "Not Found") from None
    return {"type": "file", "encoding": "base64", "content": base64.encodebytes(content).decode()}


@operation("repos/download-tarball-archive", "GET tarball/{ref}", "contents read", 302)
def tarball(call):
    return f"{call.hub.url}/codeload/{call.repo.name}/{call.path['ref']}"


@operation("git/get-ref", "GET git/ref/{ref}", "contents read")
def get_ref(call):
    if (sha := call.repo.branches.get(call.path["ref"].removeprefix("heads/"))) is None:
        raise Refusal(404, "Not Found")
    return {"object": {"sha": sha}}


@operation("git/get-tree", "GET git/trees/{tree_sha}", "contents read")
def get_tree(call):
    git, most = call.repo.git, call.repo.tree_limit
    rows = list(git.rows(call.path["tree_sha"], "recursive" in call.query))
    sha = git.read("rev-parse", call.path["tree_sha"] + "^{tree}").decode().strip()
    return {"sha": sha, "tree": rows[:most], "truncated": len(rows) > most}


@operation("git/get-blob", "GET git/blobs/{file_sha}", "contents read")
def get_blob(call):
    content = call.repo.git.read("cat-file", "blob", call.path["file_sha"])
    return {"content": base64.encodebytes(content).decode(), "encoding": "base64"}


@operation("git/create-blob", "POST git/blobs", "contents write", 201)
def create_blob(call):
    content = call.body["content"]
    return {"sha": call.repo.git.store(base64.b64decode(content) if call.body.get("encoding") == "base64" else content)}


@operation("git/create-tree", "POST git/trees", "contents write", 201)
def create_tree(call):
    rows = [(row["mode"], row["sha"], row["path"]) for row in call.body["tree"]]
    return {"sha": call.repo.git.write_tree(call.body.get("base_tree"), rows)}


@operation("git/create-commit", "POST git/commits", "contents write", 201)
def create_commit(call):
    parents = [word for parent in call.body["parents"] for word in ("-p", parent)]
    return {"sha": call.repo.git.word("commit-tree", call.body["tree"], *parents, "-m", call.body["message"])}


@operation("git/create-ref", "POST git/refs", "contents write", 201)
def create_ref(call):
    if (branch := call.body["ref"].removeprefix("refs/heads/")) in call.repo.branches:
        raise Refusal(422, "Reference already exists")
    call.repo.branches[branch] = call.body["sha"]
    return {"object": {"sha": call.body["sha"]}}


@operation("git/delete-ref", "DELETE git/refs/{ref}", "contents write", 204)
def delete_ref(call):
    if call.repo.branches.pop(call.path["ref"].removeprefix("heads/"), None) is None:
        raise Refusal(422, "Reference does not exist")
