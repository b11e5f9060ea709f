"""Why a chart was not fetched."""


class Failure(Exception):
    """The message is the cause, as a user sees it. It quotes nothing that a server sent but an address."""

    def __init__(self, reason: str, may_pass: bool = False) -> None:
        super().__init__(reason)
        self.may_pass = may_pass
