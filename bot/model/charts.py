"""Charts of other projects: what a review asks its caller for, what it gets, and where they stand in an install."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeAlias
from urllib.parse import urlsplit

from bot.base.prose import code

if TYPE_CHECKING:
    from bot.model.rbac import GivenValue, Grant, Place, Ref

SCHEMES = ("https", "http", "oci")


class ChartRequest(NamedTuple):
    repository: str  # a URL
    name: str
    version: str  # or a range
    reference: str = ""  # an OCI tag or digest, in place of a version


class Fetched(NamedTuple):
    version: str
    archive: bytes


class NotFetched(NamedTuple):
    reason: str  # Markdown, with no full stop
    tried: bool = True  # False where the settings or the server allow no request at all
    may_pass: bool = False


Answer: TypeAlias = Fetched | NotFetched


class ChartsWanted(Exception):
    """The review needs these charts. Its caller answers for each, and starts it again."""

    def __init__(self, requests: tuple[ChartRequest, ...]) -> None:
        super().__init__(requests)
        self.requests = requests


@dataclass(eq=False)
class Charts:
    """The caller's answers so far. `answers` is None if it fetches nothing."""

    answers: Mapping[ChartRequest, Answer] | None = None
    wanted: dict[ChartRequest, None] = field(default_factory=dict)

    def get(self, request: ChartRequest) -> Answer:
        """Return the answer. If there is none yet, the request is noted, and `stop_if_wanted` will raise."""
        if refusal := _unusable(request.repository):
            return NotFetched(refusal, tried=False)
        if self.answers is None:
            return not_listed(request)
        if request not in self.answers:
            self.wanted[request] = None
        return self.answers.get(request) or not_listed(request)

    def stop_if_wanted(self) -> None:
        if self.wanted:
            raise ChartsWanted(tuple(self.wanted))


def is_source(text: str) -> bool:
    """Return whether this can be an entry of `chart-sources`."""
    return not _unusable(text) and not set(text) & set(" *?#\\")


def _unusable(repository: str) -> str:
    """Return why no setting could allow this repository, if none could."""
    try:
        url = urlsplit(repository)
        is_address = url.scheme in SCHEMES and url.hostname and url.port != 0 and repository.isprintable()
    except ValueError:
        is_address = False
    if not is_address:
        return "it names no `https://`, `http://` or `oci://` address to fetch it from"
    if "@" in url.netloc or url.query or url.fragment:
        return "its address has a login or a query, and a fetch carries no credential"
    return ""


def not_listed(request: ChartRequest) -> NotFetched:
    return NotFetched(f"to read it, {how_to_allow(request.repository)}", tried=False)


def how_to_allow(source: str) -> str:
    return f"add {code('- ' + source.rstrip('/'))} under `chart-sources` in the base branch's `.github/rbac-bot.yml`"


@dataclass(frozen=True, eq=False)
class ForeignChart:
    """A chart that the repository installs and does not hold. Its files have paths below `root`."""

    root: str
    key: str  # stays the same when the version changes
    name: str
    version: str
    place: "Place | None"  # of its version. None for a package that is reviewed by itself.
    values: Mapping[str, "GivenValue"] = field(default_factory=dict)  # the repository's, named as in `.Values.a.b`
    scope: str = ".Values"  # the name of its own values among those
    was_read: bool = True
    left_off: frozenset["Grant"] = frozenset()  # what it would grant only with other values
    # Each grant and bound role that depends on the cluster, with the switches that ask it, such as `.Capabilities`.
    undecided: Mapping["Grant | Ref", set[str]] = field(default_factory=dict)

    def holds(self, path: str) -> bool:
        return path.startswith(f"{self.root}/")

    def inner(self, path: str) -> str:
        """Return a file's path from the chart's top folder."""
        return path[len(self.root) + 1 :].partition("/")[2]

    def cite(self, path: str, line: int | None = None) -> str:
        """Return words such as "`templates/role.yaml:12` of `demo 1.2.0`"."""
        where = f"{self.inner(path)}:{line}" if line else self.inner(path)
        return f"{code(where)} of {code(f'{self.name} {self.version}')}"
