"""Taking a library of machine code out of one process, and linking it into another.

LLVM ends the process over a symbol that it cannot resolve, so all is checked before it is asked.
"""

import importlib
import weakref
from dataclasses import dataclass
from typing import Any

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary, RuntimeLinker
from numba.core.environment import Environment
from numba.np.ufunc import parallel

from jitkit.numba import _refresh
from jitkit.numba._key.parts import Uncachable

#: Users can do nothing about this reason, and it passes once the rest of the cycle is cached.
NOT_YET = "it calls back into a function that is still being compiled"

# How Numba's entries to BLAS and LAPACK start. They end the process if SciPy cannot be imported.
_NEED_SCIPY = ("numba_x", "numba_ez_", "numba_raw_")

# The library that defines each function, for the functions that call it back.
_definitions = weakref.WeakValueDictionary[str, Any]()
# Symbols never go away.
_found = set[str]()


@dataclass(slots=True)
class Image:
    """A library, with what it needs from the process."""

    name: str
    object_code: bytes
    #: For callers that are compiled later, and inline it.
    bitcode: bytes
    definitions: list[str]
    #: Symbols that are defined outside of any library, or in that of Numba's runtime.
    externals: list[str]
    #: Whether some of those may appear only once the thread pool has started.
    threads: bool
    #: Whether it calls anything through a pointer that is filled in after linking.
    late_calls: bool
    #: The other libraries that such pointers lead to, by the symbol.
    providers: dict[str, "Image"]
    environments: list[Any]

    def all_object_code(self) -> bytes:
        """Its machine code, and that of its providers."""
        return b"".join([self.object_code, *map(Image.all_object_code, self.providers.values())])


class LoadedLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A library from an image. Its bitcode is parsed only if new code is linked against it."""

    _shared_module: Any

    def __init__(self, codegen: Any, image: Image) -> None:
        """Link `image` into the process, or raise."""
        super().__init__(codegen, image.name)
        self._image = image
        _require_externals(image, codegen._engine)
        self._providers = [
            _definitions.get(symbol) or _definitions.setdefault(symbol, LoadedLibrary(codegen, it))
            for symbol, it in image.providers.items()
        ]
        linker, engine = codegen._rtlinker, codegen._engine
        if image.late_calls:
            # Numba looks for these in a library's IR, which a loaded one does not have.
            linker.scan_unresolved_symbols(self._get_module_for_linking(), engine)

        self.enable_object_caching()
        self._set_compiled_object(image.object_code)
        self._finalize_final_module()
        engine._defined_symbols.update(image.definitions)
        for environment in image.environments:
            codegen.set_env(environment.env_name, environment)
        # Even one that makes no such call can be the target of one.
        linker._defined.update(image.definitions)
        linker.resolve(engine)

    def _get_module_for_linking(self) -> Any:
        if self._shared_module is None:
            self._shared_module = llvm.parse_bitcode(self._image.bitcode)
        return self._shared_module

    def get_llvm_str(self) -> str:
        return str(self._get_module_for_linking())

    def get_asm_str(self) -> str:
        # From a copy, since generating code changes a module.
        return str(self._codegen._tm.emit_assembly(llvm.parse_bitcode(self._image.bitcode)))


def _require_externals(image: Image, engine: Any) -> None:
    def missing() -> list[str]:
        unseen = set(image.externals) - _found
        _found.update(
            it for it in unseen if llvm.address_of_symbol(it) or engine.is_symbol_defined(it)
        )
        return sorted(unseen - _found)

    if missing() and image.threads:
        parallel._launch_threads()
    if missing():
        _refresh.catch_up()
    if names := missing():
        raise LookupError(f"it needs the symbol {names[0]}, which this process does not define")
    if any(name.startswith(_NEED_SCIPY) for name in image.externals):
        importlib.import_module("scipy.linalg.cython_blas")


def note_definition(result: Any) -> None:
    """Remember where a compiled or loaded function is defined."""
    _definitions[result.fndesc.mangled_name] = result.library


def definitions(library: Any) -> list[str]:
    """The functions, at least, that a compiled or loaded library defines."""
    if isinstance(library, LoadedLibrary):
        return library._image.definitions
    return [function.name for function in library.get_defined_functions()]


def check_cachable(library: Any) -> None:
    """Raise `Uncachable` for a library that holds an address of this process."""
    if library.has_dynamic_globals:
        raise Uncachable(
            "it uses dynamic globals (such as ctypes pointers and large global arrays)"
        )


def capture(library: Any, within: frozenset[Any] = frozenset()) -> Image:
    """The image of `library`. Raises `Uncachable`."""
    if isinstance(library, LoadedLibrary):
        return library._image
    check_cachable(library)
    # Numba would keep this copy, which most libraries never need again.
    kept = library._shared_module
    module, library._shared_module = library._get_module_for_linking(), kept
    symbols = (*module.functions, *module.global_variables)
    is_defined = {symbol.name: not symbol.is_declaration for symbol in symbols}
    prefix = RuntimeLinker.PREFIX
    late_calls = [name.removeprefix(prefix) for name in is_defined if name.startswith(prefix)]

    providers = {}
    for name in late_calls:
        if not is_defined.get(name):
            provider = _definitions.get(name)
            if provider is None:
                raise Uncachable(NOT_YET)
            if provider not in within:
                providers[name] = capture(provider, within | {library})
    return Image(
        name=library.name,
        object_code=library._get_compiled_object(),
        bitcode=module.as_bitcode(),
        definitions=[name for name in is_defined if is_defined[name]],
        externals=[it for it in is_defined if not is_defined[it] and _is_external(it)],
        threads=parallel._is_initialized,
        late_calls=bool(late_calls),
        providers=providers,
        environments=[Environment._memo[it] for it in is_defined if it in Environment._memo],
    )


def _is_external(name: str) -> bool:
    return name.upper().startswith("NRT_") or bool(llvm.address_of_symbol(name))
