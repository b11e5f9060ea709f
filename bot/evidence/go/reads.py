"""Whether a controller-runtime client reads from its cache, which takes `list` and `watch` in place of `get`."""

from functools import cached_property

from bot.evidence.go import nodes as go
from bot.evidence.go.flow import Origin
from bot.evidence.go.objects import UNKNOWN, Objects
from bot.evidence.go.resources import Resource
from bot.evidence.go.statics import Collection, owner_key


class Reads:
    """Decides for one program, from how each client was made and from the manager's options."""

    def __init__(self, objects: Objects) -> None:
        self.objects, self.statics, self.graph = objects, objects.statics, objects.flow.graph

    def mode(self, client: Origin, given: Origin | None, resource: Resource) -> str | None:
        """Return `cache` or `direct`. None if the read of the object that is `given` may go either way.

        With none given, a library reads into an object of the kind's own type.
        """
        modes = {self._mode(reader, given, resource) for reader in self.objects.words(client, "reads")}
        return modes.pop() if len(modes) == 1 else None

    def locks_with_lease(self) -> bool:
        """Return False if the manager's options choose a lock that may be no Lease."""
        chosen = [self.objects.constants.texts(lock) for lock in self._options.get("lock", ())]
        return all(len(texts) == 1 and (texts[0] or "").endswith("leases") for texts in chosen)

    def _mode(self, reader: str | None, given: Origin | None, resource: Resource) -> str | None:
        options = self._options
        if reader == "direct":
            return None if "reader" in options else reader
        if reader != "manager":
            return reader
        if "client" in options or not self.graph.makes_manager:
            return None
        if given and self.objects.is_unstructured(given):
            return None if "unstructured" in options else "direct"
        uncached: list[Resource] = []
        for value in options.get("uncached", ()):
            uncached += self.objects.of(value)
        if UNKNOWN in uncached or any((it.group, it.name) == (resource.group, resource.name) for it in uncached):
            return None
        return "cache" if not given or self.objects.is_typed(given) else None

    @cached_property
    def _options(self) -> dict[str, list[Origin]]:
        """Return, by option, the values of the fields that change how a client reads."""
        found: dict[str, list[Origin]] = {}
        for func, summary, _ in self.graph.bodies():
            for owner, name, value, _span in summary.library_writes:
                for row in self.statics.libraries.fields.get((owner_key(owner), name), ()):
                    is_empty = isinstance(value, go.Literal) and not value.items
                    if not (is_empty and isinstance(self.statics.type_of(value, func.source), Collection)):
                        for option in row.sets:
                            found.setdefault(option, []).append(Origin(value, func.source))
        return found
