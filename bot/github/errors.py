"""The two ways in which work on a pull request stops short."""

from gidgethub import BadRequest

from bot.base.prose import code


class TryLater(Exception):
    """The same work may succeed later. `seconds` is the least wait, where GitHub names one."""

    def __init__(self, reason: str, seconds: float = 0) -> None:
        super().__init__(reason)
        self.seconds = seconds


class CannotReview(Exception):
    """Trying again will not help. The message is the cause, as a user sees it."""


def cause(error: Exception) -> str:
    """What the people on the pull request may be told. An unforeseen error could quote anything, so it is not shown."""
    if isinstance(error, BadRequest):
        return f"GitHub refused a request with status {error.status_code:d}: {code(str(error)[:200])}"
    if isinstance(error, CannotReview | TryLater):
        return str(error)
    return "rbac-bot met an internal error, which is in its log"
