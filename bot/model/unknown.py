"""Why the use of a permission is unknown, and what a maintainer can do about it."""

from enum import Enum

_TEST_RUN = "give the audit log of a test run with `--audit-log`"


class Cause(Enum):
    """`words` is a clause, and `remedy` is whole sentences."""

    NOT_JUDGED = (
        "no source was read for their install",
        f"Leave out `--no-evidence`. For another project's chart or an old release, {_TEST_RUN}.",
    )
    NO_SOURCE = (
        "the repository has no program in a language that is read",
        f"To see what is used, {_TEST_RUN}.",
    )
    NO_PROGRAM = (
        "no workload of their install runs a program of this repository",
        "If one does, name its folder under `programs` in the settings. If the install is an example, `ignore` it.",
    )
    UNDECIDED = (
        "the build files do not say which program a container runs",
        "Name its folder under `programs` in the settings.",
    )
    OTHER_CODE = (
        "their account also runs code that was not read",
        "Give that container its own account, or `none` under `programs` in the settings if it sends no request.",
    )
    LENT_ACCOUNT = (
        "the operator may start other pods under its own account",
        f"Give those pods an account of their own, or {_TEST_RUN}.",
    )
    OTHER_PODS = (
        "the operator binds their role for other pods",
        f"To see what those use, {_TEST_RUN}.",
    )
    NO_WORKLOAD = (
        "their role serves people or other projects, and no workload here",
        "No source can judge those. Say in a comment who needs each role, or `ignore` those that you do not ship.",
    )
    UNREAD = (
        "a part of their install could not be read",
        "Mend that file, or `ignore` it in the settings.",
    )
    UNRESOLVED = (
        "a call that was not resolved may need them",
        f"Give that call a concrete kind or name, or {_TEST_RUN}.",
    )
    NOT_SEEN = (
        "no source speaks for them, and the audit log does not show them",
        "Widen the test run, or try removing the candidates below.",
    )
    UNTRACEABLE = (
        "no call can show their use",
        "Say in a comment who needs each.",
    )

    def __init__(self, words: str, remedy: str) -> None:
        self.words, self.remedy = words, remedy
