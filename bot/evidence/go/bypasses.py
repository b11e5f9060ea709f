"""Ways to use the account without a client: its token, the bare transport, or another program. Each is a doubt."""

import posixpath
import re
from functools import cached_property

from bot.base.prose import code
from bot.evidence.go import nodes as go
from bot.evidence.go.api_paths import spelt_resource
from bot.evidence.go.commands import is_harmless
from bot.evidence.go.constants import Constants
from bot.evidence.go.flow import Origin
from bot.evidence.go.generated import Handle
from bot.evidence.go.ledger import GoLedger, Spot
from bot.evidence.go.packages import Func, Named, Package
from bot.evidence.go.resources import Resource
from bot.evidence.go.statics import argument
from bot.evidence.go.tokens import TOKEN, TokenUse, is_only_compared
from bot.model import cluster

_API_SERVER = re.compile(r"KUBERNETES_SERVICE_HOST|https://kubernetes\.default")
_API_ROOT = re.compile(r"(?:%s)?/api(?:/v1)?(?:/|/%.*)?")
_HEALTH = re.compile(r"/?(?:livez|readyz|healthz)(?:/[\w-]+)?|/version")
_PROXY = re.compile(r"ReverseProxy|UpgradeAwareHandler")
# The proxy that guards a server, such as Prometheus, lets in whoever may `get` something that stands for that server.
_GUARDS_ASK_ABOUT = (
    *(Resource("", name) for name in ("namespaces", "nodes", "pods", "services", "*/proxy")),
    Resource(custom=True),
)
_STARTERS = {"Command": 0, "CommandContext": 1, "StartProcess": 0, "Exec": 0}  # and which argument is the program
_READS_VARIABLE = (Named("os", "Getenv"), Named("os", "LookupEnv"))
_STARTING_PACKAGES = ("os/exec", "os", "syscall", "k8s.io/utils/exec")


def starts_program(package: str, name: str) -> bool:
    """Return whether this library function runs another program."""
    return package in _STARTING_PACKAGES and name in _STARTERS


class Bypasses:
    """Records a doubt in the ledger for each bypass that it is shown."""

    def __init__(self, constants: Constants, ledger: GoLedger) -> None:
        self.constants, self.ledger = constants, ledger

    def paths(self, func: Func) -> None:
        """Doubt a function that spells out the path of the account's token, unless the token is only read."""
        for text, span in func.function.body.texts:
            if TOKEN.search(text) and self._token_leaves:
                self._token(Spot(func, span, False))

    def command(self, spot: Spot, call: go.Call, name: str) -> None:
        """Doubt a call that starts a program, unless that is known to send nothing."""
        position, tree = _STARTERS[name], spot.func.source.workspace.tree
        # `Exec` and `StartProcess` take a list that repeats the program, where `Command` takes the words after it.
        words = call.arguments[position + 1 : position + 3] if name.startswith("Command") else ()
        named = spot.value(argument(call, position))
        texts = self.constants.texts(named)
        if None in texts and any(texts) and (variables := self._overriding_variables(named)):
            texts = [text for text in texts if text is not None]
            for variable in variables:
                self.ledger.doubt_if_set(spot, f"the code runs the program that {code(variable)} names", variable)
        for text in texts:
            program = posixpath.basename(text or "")
            arguments = [self.constants.texts(spot.value(word)) for word in words if program in cluster.SHELLS]
            if not is_harmless(text, arguments, tree):
                runs = code(program) if program else "another program"
                self.ledger.doubt(spot, f"the code runs {runs}, which can use the account too")

    def _overriding_variables(self, named: Origin) -> list[str]:
        """Return the environment variables that a string is read from, if it is a constant otherwise."""
        variables = []
        for end in self.constants.flow.origins(named):
            if isinstance(end.expr, go.Text):
                continue
            if not isinstance(end.expr, go.Call):
                return []
            if self.constants.statics.workspace.symbol(end.expr.callee, end.source) not in _READS_VARIABLE:
                return []
            variables += self.constants.texts(end.at(argument(end.expr, 0)))
        return [] if None in variables else list(filter(None, variables))

    def field(self, spot: Spot, owner: Handle, name: str) -> None:
        """Doubt the use of a client's token or transport."""
        if name.startswith("BearerToken"):
            if not is_only_compared(spot.span, spot.func.source):
                self._token(spot)
        elif owner.name == "http":
            self.transport(spot)

    def transport(self, spot: Spot) -> None:
        """Doubt a use of the API server's bare HTTP client. Where the code spells out its paths, only for those."""
        why = "the transport of the API server's client is used for requests built by hand"
        texts = [text for text, _ in spot.func.function.body.texts]
        for call in spot.func.function.body.calls:
            texts += [given.value for given in call.arguments if isinstance(given, go.Text)]
        names_its_path = any(_HEALTH.fullmatch(text) or spelt_resource(text) for text in texts)
        if not names_its_path or self._joins_paths(spot.func.source.package) or self._is_proxy:
            self.ledger.doubt(spot, why)
            return
        for resource in self._spelt_resources:
            self.ledger.doubt(spot, why, about=resource)

    def _joins_paths(self, package: Package) -> bool:
        """Return whether a package puts paths together from pieces that say nothing, such as `/api/v1/`."""
        for func in self.constants.flow.graph.sure:
            if func.source.package is package and any(_API_ROOT.fullmatch(it) for it, _ in func.function.body.texts):
                return True
        return False

    def _token(self, spot: Spot) -> None:
        """Doubt a use of the token. It is mostly shown to another server, which asks what its holder may do."""
        why = "the code reads the account's token by itself"
        if any(_API_SERVER.match(text) for text in self._texts):
            self.ledger.doubt(spot, why)
            return
        for resource in self._spelt_resources:
            self.ledger.doubt(spot, why, about=resource)
        for resource in _GUARDS_ASK_ABOUT:
            self.ledger.doubt(spot, why, ["get"], resource)
        for group, review in (("authentication", "tokenreviews"), ("authorization", "subjectaccessreviews")):
            self.ledger.doubt(spot, why, ["create"], Resource(f"{group}.k8s.io", review))

    @cached_property
    def _token_leaves(self) -> bool:
        use = TokenUse(self.constants.statics)
        return any(map(use.leaves, self.constants.flow.graph.sure))

    @cached_property
    def _texts(self) -> list[str]:
        """Return the paths and server names that the program spells out, but for the root of a client's own paths."""
        texts: list[str] = []
        for func, summary, _ in self.constants.flow.graph.bodies():
            spelt = [text for text, _ in func.function.body.texts]
            for _, name, value, _ in summary.library_writes:
                if name == "APIPath" and isinstance(value, go.Text) and value.value in spelt:
                    spelt.remove(value.value)
            texts += spelt
        return texts

    @cached_property
    def _spelt_resources(self) -> list[Resource]:
        return list(dict.fromkeys(filter(None, map(spelt_resource, self._texts))))

    @cached_property
    def _is_proxy(self) -> bool:
        """Return whether the program passes on requests that others send it."""
        for _, summary, _ in self.constants.flow.graph.bodies():
            names = [target.name for _, target in summary.library_calls]
            names += [getattr(owner, "name", "") for owner, *_ in summary.library_writes]
            if any(map(_PROXY.search, names)):
                return True
        return False
