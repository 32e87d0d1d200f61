# `cargo xtask codegen` writes this file from `counters.txt`: do not edit it.

from typing import NotRequired, TypedDict

class FamilyStats(TypedDict):
    hit: int
    miss: int
    deferred: int
    deopt: int
    unquickened: int
    specialization_success: int
    specialization_failure: int
    failure_kinds: dict[str, int]
    detailed: dict[tuple[str, str, str], int]
    sites: NotRequired[dict[tuple[str, str, str, str, int], int]]

class Counting:
    def hit(self, count: int = 1) -> None:
        """A specialized instruction ran, and its guards held."""
    def miss(self, count: int = 1) -> None:
        """A specialized instruction's guard failed, and it fell back."""
    def deferred(self, count: int = 1) -> None:
        """The generic instruction ran, while it waited to try specializing again."""
    def deopt(self, count: int = 1) -> None:
        """A specialized instruction was turned back into the generic one."""
    def unquickened(self, count: int = 1) -> None:
        """The instruction ran in code that was not yet being specialized."""
    def specialization_success(self, count: int = 1) -> None:
        """An attempt to specialize succeeded."""
