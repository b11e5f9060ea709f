"""Events counted into observations, in memory that does not grow with the log."""

from collections import Counter
from datetime import UTC, datetime

from cachetools import FIFOCache

from bot.base import limits
from bot.base.limits import PastLimit
from bot.evidence.auditlog.events import Event
from bot.evidence.auditlog.requests import requests, sender
from bot.model.observations import ANOTHER_OBJECT, ELSEWHERE, Log, Observation, Request, Vocabulary
from bot.model.rbac import Ref

_ANSWERED = ("ResponseStarted", "ResponseComplete", "Panic")
_LONG_RUNNING = ("attach", "exec", "log", "portforward", "proxy")  # subresources; a watch is one too
_MALFORMED = (AttributeError, KeyError, OverflowError, TypeError, ValueError)  # a field is absent, or of another type
_MOST_SENDERS = 1_000
_MOST_OPEN = 50_000


class Tally:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._observations: dict[Request, tuple[int, datetime]] = {}
        self._senders = Counter[Ref]()
        self._half_seen = FIFOCache[str, None](_MOST_OPEN)  # long-running requests, of which one stage was counted
        self._first, self._last = datetime.max.replace(tzinfo=UTC), datetime.min.replace(tzinfo=UTC)
        self.requests = 0
        self.events = 0
        self.passed_over = 0

    def add(self, event: Event | None) -> None:
        """Count an event, or pass over what is none."""
        try:
            if event is None or not isinstance(event["user"], dict) or not isinstance(event["verb"], str):
                raise ValueError("no event")
            if event["stage"] in _ANSWERED and event["user"].get("username") and not self._is_second_stage(event):
                self._count(event)
        except _MALFORMED:
            self.passed_over += 1
        else:
            self.events += 1

    def log(self) -> Log:
        observations = tuple(Observation(request, *seen) for request, seen in self._observations.items())
        return Log(observations, self._senders, self.requests, self._first, self._last, self.passed_over)

    def _is_second_stage(self, event: Event) -> bool:
        """A long-running request is logged when its response starts and when it ends, perhaps in two files."""
        subresource = (event.get("objectRef") or {}).get("subresource")
        is_long = event["stage"] == "ResponseStarted" or event["verb"] == "watch" or subresource in _LONG_RUNNING
        identifier = event.get("auditID", "")
        if identifier in self._half_seen:
            del self._half_seen[identifier]
            return True
        if is_long and identifier:
            self._half_seen[identifier] = None
        return False

    def _count(self, event: Event) -> None:
        time = datetime.fromisoformat(event.get("requestReceivedTimestamp") or event["stageTimestamp"]).astimezone(UTC)
        for request in list(requests(event)):
            if self._matters(request):
                self._observe(self._generalised(request), time)
        account = sender(event)
        if account.kind == "ServiceAccount" and (account in self._senders or len(self._senders) < _MOST_SENDERS):
            self._senders[account] += 1
        self._first, self._last = min(self._first, time), max(self._last, time)
        self.requests += 1

    def _matters(self, request: Request) -> bool:
        """A refusal names no role, so any account's may turn out to concern one that is bound at run time."""
        if request.role and request.role.name in self._vocabulary.roles:
            return True
        is_account = request.account.kind == "ServiceAccount"
        return is_account and (request.account.name in self._vocabulary.accounts or not request.allowed)

    def _generalised(self, request: Request) -> Request:
        """Return the request with one stand-in for all the names that no install tells apart."""
        account, grant = request.account, request.grant
        if not all(isinstance(part, str | None) for part in (*grant, request.namespace)):
            raise TypeError("a name is no string")
        if grant.name is not None and grant.name not in self._vocabulary.objects:
            grant = grant._replace(name=ANOTHER_OBJECT)
        namespace = self._namespace(request.namespace)
        if account.name not in self._vocabulary.accounts:
            account = account._replace(namespace=self._namespace(account.namespace))
        elif request.namespace == account.namespace:  # Manifests that name no namespace were installed there.
            namespace = account.namespace
        return request._replace(account=account, grant=grant, namespace=namespace)

    def _namespace(self, namespace: str | None) -> str | None:
        return namespace if namespace is None or namespace in self._vocabulary.namespaces else ELSEWHERE

    def _observe(self, request: Request, time: datetime) -> None:
        count, last = self._observations.get(request, (0, time))
        self._observations[request] = count + 1, max(last, time)
        if len(self._observations) > limits.LOG_OBSERVATIONS:
            raise PastLimit(f"it holds more than the limit of {limits.LOG_OBSERVATIONS:,} different requests")
