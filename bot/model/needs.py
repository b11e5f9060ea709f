"""What a language reader learns from the source, whatever the language."""

from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

from bot.base.prose import code
from bot.model.gates import FALSE, TRUE, Value
from bot.model.kinds import Kind
from bot.model.purpose import PLAIN_CALLS, Purpose
from bot.model.sending import ALWAYS_SENT, Sending

ParseCache: TypeAlias = MutableMapping[str, Any]
"""What was parsed from each blob, by blob hash, and what `results` keeps. All is picklable. The caller owns it."""


class Site(NamedTuple):
    """A line of source. `text` is the call, on one line."""

    path: str
    line: int
    text: str

    @property
    def short(self) -> str:
        """As in `controller.rs:412` or `crd/mod.rs:7`. Reports turn a code span with this text into a link."""
        parts = self.path.split("/")
        return f"{'/'.join(parts[-2:]) if parts[-1] == 'mod.rs' else parts[-1]}:{self.line}"


class Relation(Enum):
    """What a watched kind is to the controller that watches it."""

    RECONCILED = "reconciled"
    OWNED = "owned"


@dataclass(frozen=True, slots=True)
class Need:
    """A request that the program can send. An `optional` one keeps a grant alive, but is never missing."""

    group: str | None
    resource: str | None
    verb: str
    site: Site
    purpose: Purpose
    function: str = ""  # the function that holds the call
    optional: bool = False
    url: str | None = None
    given: str | None = None  # sent only where this other verb on the resource is granted
    gate: Value = field(default=TRUE, compare=False)  # what must be true for the program to get to the call
    subject: str = ""  # the role that is bound, or the identity that is impersonated
    elsewhere: Value = field(default=FALSE, compare=False)  # true where it is sent in every user's namespace
    expects_refusal: bool = False  # the code tests whether it was forbidden
    sending: Sending = ALWAYS_SENT  # what limits it, whatever its container is told
    relation: Relation | None = None
    all_namespaces: bool = False  # it names no namespace, so only a ClusterRoleBinding allows it

    @property
    def direct(self) -> bool:
        """The call is the verb itself, so its purpose adds nothing to it."""
        return self.purpose is PLAIN_CALLS.get(self.verb)

    @property
    def purpose_words(self) -> str:
        """The words that complete "Needed for …"."""
        return self.purpose.words.format(subject=code(self.subject))


@dataclass(frozen=True, slots=True)
class Doubt:
    """A call that was not resolved. It keeps what it might need from being called unused. None means any."""

    site: Site
    why: str
    verbs: frozenset[str] | None = None
    group: str | None = None
    resource: str | None = None  # `*/status` is that subresource of any kind, and `pods/*` is pods or any of theirs
    custom: bool = False  # the kind is not one that Kubernetes itself serves
    subresources: bool = True  # with no `resource`: it may be for a subresource too
    variable: str = ""  # it holds only for a container that is given this environment variable


@dataclass(frozen=True, slots=True)
class RoleUse:
    """The program binds a role. `name` is None when it is not a constant."""

    kind: str | None
    name: str | None
    site: Site


@dataclass(frozen=True, slots=True)
class Impersonation:
    site: Site
    identity: str


@dataclass(frozen=True)
class Program:
    """One binary of the repository, with all the code that it can reach."""

    names: tuple[str, ...]  # what its language calls its binary, and then its package or folder
    language: str
    entry: Site  # its main function
    needs: tuple[Need, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    binds: tuple[RoleUse, ...] = ()
    passes_on: tuple[Need, ...] = ()  # rules that it writes into roles, and so must hold
    impersonations: tuple[Impersonation, ...] = ()
    newer_libraries: tuple[str, ...] = ()  # as in "kube 9.0.0": newer than the tables
    pod_accounts: tuple[tuple[str, Site], ...] = ()  # the constant account names that it gives to pods
    may_give_own_account: bool = True  # False if no pod's account has a name that the program is told at start-up
    kinds: tuple[Kind, ...] = ()  # the custom kinds that it has types for; their scope is not read
    files: frozenset[str] = frozenset()  # the source that it is built from; empty if that was not read
    folder: str = ""  # of its Go package or its Cargo package
    import_path: str = ""  # in Go
    projects: tuple[str, ...] = ()  # the name of its Go module, and of the one at the repository's root
    inert: bool = False  # it has no request, no unresolved call and no Kubernetes library
    notice: str | None = None  # a line for the report, such as that it was too large to read
    # The places of needs and doubts that only some of its subcommands reach, with the names of those.
    subcommands: Mapping[Site, frozenset[str]] = field(default_factory=dict, hash=False)
    # The file of the function that each gate leads into. Empty if the language's reader does not say.
    gate_files: Mapping[Value, str] = field(default_factory=dict, compare=False)
