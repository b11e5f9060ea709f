"""The ways in which work on a pull request stops short, and which of them are tried again."""

from gidgethub import BadRequest

from bot.base.prose import code

ATTEMPTS = 9
LAG_ATTEMPTS = 5  # over about a minute and a half
CLOSING_ATTEMPTS = ATTEMPTS + 24  # one an hour


class TryLater(Exception):
    """The same work may succeed later. `seconds` is the least wait, where GitHub names one."""

    def __init__(self, reason: str, seconds: float = 0) -> None:
        super().__init__(reason)
        self.seconds = seconds


class Lagging(TryLater):
    """GitHub does not know something yet that it has just made. If that lasts, the thing is gone."""


class CheckLeftOpen(TryLater):
    """The job has ended, and its check run could not be completed. It would block the merge for ever."""


class CannotReview(Exception):
    """Trying again will not help. The message is the cause, as a user sees it."""


def is_retried(error: Exception, attempt: int) -> bool:
    """Return whether a job is queued again when this attempt, counted from 0, ends in the error."""
    if isinstance(error, CheckLeftOpen):
        return attempt + 1 < CLOSING_ATTEMPTS
    if isinstance(error, Lagging) or (isinstance(error, BadRequest) and error.status_code == 401):
        return attempt + 1 < LAG_ATTEMPTS
    return isinstance(error, TryLater) and attempt + 1 < ATTEMPTS


def cause(error: Exception) -> str:
    """What the people on the pull request may be told. An unforeseen error could quote anything, so it is not shown."""
    if isinstance(error, BadRequest):
        return f"GitHub refused a request with status {error.status_code:d}: {code(str(error)[:200])}"
    if isinstance(error, CannotReview | TryLater):
        return str(error)
    return "rbac-bot met an internal error, which is in its log"
