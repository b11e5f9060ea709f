"""Ways to use the account without a client: its token, the bare transport, or another program. Each is a doubt."""

import posixpath
import re
from functools import cached_property

from bot.base.prose import code
from bot.evidence.go import nodes as go
from bot.evidence.go.constants import Constants
from bot.evidence.go.generated import Handle
from bot.evidence.go.ledger import GoLedger, Spot
from bot.evidence.go.libraries import general
from bot.evidence.go.packages import Func
from bot.evidence.go.resources import Resource
from bot.evidence.go.statics import argument

_TOKEN = re.compile(r"kubernetes\.io/serviceaccount(?:/token|/?$)")
_API_SERVER = re.compile(
    r"KUBERNETES_SERVICE_HOST|https://kubernetes\.default|(?:%s)?/(?:apis/|api/v1/(?:namespaces|nodes))"
)
_STARTERS = {"Command": 0, "CommandContext": 1, "StartProcess": 0, "Exec": 0}  # and which argument is the program
_STARTING_PACKAGES = ("os/exec", "os", "syscall", "k8s.io/utils/exec")


def starts_program(package: str, name: str) -> bool:
    """Return whether this library function runs another program."""
    return package in _STARTING_PACKAGES and name in _STARTERS


class Bypasses:
    """Records a doubt in the ledger for each bypass that it is shown."""

    def __init__(self, constants: Constants, ledger: GoLedger) -> None:
        self.constants, self.ledger = constants, ledger

    def paths(self, func: Func) -> None:
        """Doubt a function that spells out the path of the account's token."""
        for text, span in func.function.body.texts:
            if _TOKEN.search(text):
                self._token(Spot(func, span, False))

    def command(self, spot: Spot, call: go.Call, name: str) -> None:
        """Doubt a call that starts a program, unless the tables list that program as harmless."""
        for text in self.constants.texts(spot.value(argument(call, _STARTERS[name]))):
            if (program := posixpath.basename(text or "")) not in general().harmless_commands:
                runs = code(program) if program else "another program"
                self.ledger.doubt(spot, f"the code runs {runs}, which can use the account too")

    def field(self, spot: Spot, owner: Handle, name: str) -> None:
        """Doubt the use of a client's token or transport."""
        if name.startswith("BearerToken"):
            self._token(spot)
        elif owner.name == "http":
            self.ledger.doubt(spot, "the transport of the API server's client is used for requests built by hand")

    def _token(self, spot: Spot) -> None:
        """Doubt a use of the token. It is mostly shown to another server, such as Vault, which reviews it."""
        why = "the code reads the account's token by itself"
        self.ledger.doubt(spot, why, None if self._knows_the_api_server else ["get"])
        for group, resource in (("authentication", "tokenreviews"), ("authorization", "subjectaccessreviews")):
            self.ledger.doubt(spot, why, ["create"], Resource(f"{group}.k8s.io", resource))

    @cached_property
    def _knows_the_api_server(self) -> bool:
        """Return whether the program spells out the API server's address, or one of its paths."""
        for func in self.constants.flow.graph.sure:
            if any(_API_SERVER.match(text) for text, _ in func.function.body.texts):
                return True
        return False
