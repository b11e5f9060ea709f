"""What the fake GitHub remembers, and what a test does to it as a person would."""

import itertools
import threading
from dataclasses import dataclass, field

APP_ID, SLUG = 4242, "rbac-bot-test"
BOT = {"login": f"{SLUG}[bot]", "id": 9000, "type": "Bot"}
PERMISSIONS = {"checks": "write", "contents": "read", "issues": "read", "metadata": "read", "pull_requests": "write"}
PATIENCE = 120

ids = itertools.count(1000)


def person(login="author"):
    return {"login": login, "id": next(ids), "type": "User"}


@dataclass
class Trap:
    """Springs on an operation, before or after its work is stored. Without a status, it holds the reply."""

    operation: str
    status: int | None = None
    stored: bool = False
    headers: dict = field(default_factory=dict)
    message: str = "Server Error"
    times: int = 1
    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)

    def wait(self):
        assert self.reached.wait(PATIENCE), f"{self.operation} was never requested"


class Repo:
    def __init__(self, hub, name, git, main, installation):
        self.hub, self.name, self.git, self.installation = hub, name, git, installation
        self.id = next(ids)
        self.branches = {"main": main}
        self.permissions = dict(PERMISSIONS)
        self.roles = {}
        self.pulls = {}
        self.checks = []
        self.traps = []
        self.requests = []
        self.tree_limit = 100_000
        self.patch_limit = 500_000
        self.token_lag = 0  # how many times each new token is refused
        self.tokens_sent = []
        self.reopens_checks = True  # GitHub does not say whether a completed run can be set back to running

    def trap(self, *arguments, **options):
        self.traps.append(trap := Trap(*arguments, **options))
        return trap

    def is_unaware_of(self, token):
        self.tokens_sent.append(token)
        return self.tokens_sent.count(token) <= self.token_lag

    def commit(self, files, message="Change"):
        self.branches["main"] = self.git.commit(self.branches["main"], files, message)
        return self.branches["main"]

    def pull(self, files=None, head=None, **fields):
        """A pull request, of which the App has not heard yet."""
        pull = Pull(self, len(self.pulls) + 1, head or self.git.commit(self.branches["main"], files), **fields)
        pull.branch = pull.branch or f"topic/{pull.number}"
        self.pulls[pull.number] = pull
        if not pull.fork:
            self.branches[pull.branch] = pull.head
        return pull

    def json(self):
        return {"id": self.id, "full_name": self.name, "name": self.name.partition("/")[2]}

    def event(self, name, action, **fields):
        fields |= {"action": action, "repository": self.json(), "installation": {"id": self.installation}}
        return self.hub.event(name, fields)

    def writes(self):
        return [name for method, name in self.requests if method != "GET" and not name.startswith("apps/")]


@dataclass
class Pull:
    repo: Repo
    number: int
    head: str
    base: str = "main"
    branch: str = ""
    fork: str = ""  # "", "alive" or "deleted"
    draft: bool = False
    state: str = "open"
    body: str = ""
    user: dict = field(default_factory=person)
    commits: list = field(default_factory=list)  # as GitHub lists them
    comments: list = field(default_factory=list)
    inline: list = field(default_factory=list)
    reviews: list = field(default_factory=list)

    def json(self):
        head_repo = {"": self.repo.json(), "alive": {"id": 7, "full_name": "else/where"}, "deleted": None}[self.fork]
        return {
            "number": self.number,
            "state": self.state,
            "draft": self.draft,
            "user": self.user,
            "html_url": f"{self.repo.hub.url}/{self.repo.name}/pull/{self.number}",
            "head": {"sha": self.head, "ref": self.branch, "repo": head_repo},
            # GitHub's base.sha is neither the tip nor the merge base, so nothing may rely on it.
            "base": {"sha": "0" * 40, "ref": self.base, "repo": self.repo.json()},
        }

    def event(self, action="opened", **fields):
        return self.repo.event("pull_request", action, number=self.number, pull_request=self.json(), **fields)

    def push(self, files, force=False):
        before = self.head
        self.head = self.repo.git.commit(self.repo.branches[self.base] if force else before, files)
        if not self.fork:
            self.repo.branches[self.branch] = self.head
        return self.event("synchronize", before=before, after=self.head)

    def files(self):
        git = self.repo.git
        files = list(git.files(git.merge_base(self.repo.branches[self.base], self.head), self.head))[:3000]
        return [
            {key: value for key, value in file.items() if key != "patch" or len(value) <= self.repo.patch_limit}
            for file in files
        ]

    def say(self, body, user=None, sender=None):
        self.comments.append(comment := {"id": next(ids), "body": body, "user": user or person()})
        return self.about_comment("created", comment, sender=sender or comment["user"])

    def delete(self, comment):
        self.comments.remove(comment)
        return self.about_comment("deleted", comment)

    def about_comment(self, action, comment, **fields):
        issue = {"number": self.number, "pull_request": {"url": "https://example.com/"}}
        return self.repo.event("issue_comment", action, issue=issue, comment=comment, **fields)

    def say_in_thread(self, first, body, user=None):
        comment = first | {"id": next(ids), "in_reply_to_id": first["id"], "body": body, "user": user or person()}
        self.inline.append(comment)
        fields = {"pull_request": self.json(), "comment": comment, "sender": comment["user"]}
        return self.repo.event("pull_request_review_comment", "created", **fields)

    def say_in_review(self, body):
        self.reviews.append(review := {"id": next(ids), "body": body, "user": person()})
        return self.repo.event("pull_request_review", "submitted", pull_request=self.json(), review=review)

    def ours(self, kind):
        comments = [*self.comments, *self.inline]
        return [one for one in comments if one["user"]["type"] == "Bot" and f" {kind} " in one["body"].split("\n")[0]]

    @property
    def summary(self):
        (comment,) = self.ours("summary")
        return comment["body"]

    @property
    def replies(self):
        return [comment["body"].partition("\n")[2] for comment in self.ours("reply")]

    @property
    def checks(self):
        return [run for run in self.repo.checks if run["head_sha"] == self.head]

    @property
    def check(self):
        (run,) = self.checks
        return run
