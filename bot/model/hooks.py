"""When Helm creates and deletes an object, by its `helm.sh/hook` annotations."""

from dataclasses import dataclass

from bot.base.conditions import ALWAYS, Condition


@dataclass(frozen=True, slots=True)
class Timing:
    """One way in which an object is annotated. With no `phases`, it is an ordinary part of the release."""

    phases: frozenset[str] = frozenset()
    weight: int = 0
    delete_policies: frozenset[str] = frozenset()
    kept: bool = False  # `helm.sh/resource-policy: keep`, so it outlasts the release
    known: bool = True  # False where a template leaves one of these open
    condition: Condition = ALWAYS
    active: bool = True

    @property
    def transient(self) -> bool:
        """Helm deletes it once all hooks of its phase have succeeded."""
        return bool(self.phases) and "hook-succeeded" in self.delete_policies

    @property
    def recreated(self) -> bool:
        """Helm deletes the previous one before it creates this one. That is the policy where none is written."""
        return bool(self.phases) and (not self.delete_policies or "before-hook-creation" in self.delete_policies)


Timings = tuple[Timing, ...]
"""All the ways of one object. Their conditions exclude each other."""

NO_HOOK: Timings = (Timing(),)
