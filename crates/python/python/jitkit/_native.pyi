from collections.abc import Callable, Sequence
from os import PathLike
from typing import Literal, TypeVar, final

_A = TypeVar("_A")

def check_settings() -> None: ...

@final
class Store:
    def __new__(
        cls,
        directory: str | PathLike[str] | None = None,
        default_directory: str | PathLike[str] | None = None,
    ) -> Store: ...
    @property
    def is_active(self) -> bool: ...

@final
class UnitCache:
    def __new__(
        cls, store: Store, compiler: str, prefix: str, module: str, name: str
    ) -> UnitCache: ...
    @property
    def path(self) -> str | None: ...
    def flush(self) -> None: ...
    def refuse(self, signature: str, reason: str) -> None: ...
    def get_or_compile(
        self,
        inputs: Sequence[tuple[str, bytes, str | None]],
        compile: Callable[[], _A],
        reduce: Callable[[_A], bytes],
        rebuild: Callable[[bytes], _A],
    ) -> tuple[_A, Literal["loaded", "compiled", "uncachable"], str]: ...
