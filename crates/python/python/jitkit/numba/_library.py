"""Taking a library of machine code out of one process, and linking it into another.

LLVM ends the process over a symbol that it cannot resolve, so all is checked before it is asked.
"""

import weakref
from dataclasses import dataclass
from typing import Any

from llvmlite import binding as llvm
from numba.core.codegen import RuntimeLinker
from numba.core.environment import Environment
from numba.np.ufunc import parallel

from jitkit.numba._key.parts import Uncachable

#: Users can do nothing about this reason, and it passes once the rest of the cycle is cached.
NOT_YET = "it calls back into a function that is still being compiled"

# The library that defines each function, for the functions that call it back.
_definitions = weakref.WeakValueDictionary[str, Any]()
# Libraries that were loaded only for other libraries to point into.
_providers: list[Any] = []


@dataclass(slots=True)
class Image:
    """A library, with what it needs from the process."""

    state: Any
    #: Symbols that are defined outside of any library.
    externals: list[str]
    #: Whether some of those may appear only once the thread pool has started.
    threads: bool
    #: Whether it calls anything through a pointer that is filled in after linking.
    late_calls: bool
    #: The other libraries that such pointers lead to, by the symbol.
    providers: list[tuple[str, "Image"]]
    environments: list[Any]

    @property
    def object_code(self) -> bytes:
        """Its machine code, and that of its providers."""
        own: bytes = self.state[2][0]
        return b"".join([own, *(image.object_code for _, image in self.providers)])


def note_definition(result: Any) -> None:
    """Remember where a compiled or loaded function is defined."""
    _definitions[result.fndesc.mangled_name] = result.library


def check_cachable(library: Any) -> None:
    """Raise `Uncachable` for a library that holds an address of this process."""
    if library.has_dynamic_globals:
        raise Uncachable(
            "it uses dynamic globals (such as ctypes pointers and large global arrays)"
        )


def capture(library: Any, within: frozenset[Any] = frozenset()) -> Image:
    """The image of `library`. Raises `Uncachable`."""
    check_cachable(library)
    module = library._get_module_for_linking()
    symbols = {it.name: it.is_declaration for it in (*module.functions, *module.global_variables)}
    prefix = RuntimeLinker.PREFIX
    late_calls = [name.removeprefix(prefix) for name in symbols if name.startswith(prefix)]

    providers = []
    for name in late_calls:
        if symbols.get(name, True):
            provider = _definitions.get(name)
            if provider is None:
                raise Uncachable(NOT_YET)
            if provider not in within:
                providers.append((name, capture(provider, within | {library})))
    return Image(
        state=library.serialize_using_object_code(),
        externals=[it for it in symbols if symbols[it] and llvm.address_of_symbol(it)],
        threads=parallel._is_initialized,
        late_calls=bool(late_calls),
        providers=providers,
        environments=[it for name in symbols if (it := Environment._memo.get(name)) is not None],
    )


def prepare(image: Image, codegen: Any) -> None:
    """Make the process ready for `image` to be unserialized, or raise."""
    if image.threads and not all(map(llvm.address_of_symbol, image.externals)):
        parallel._launch_threads()
    for name in image.externals:
        if not llvm.address_of_symbol(name):
            raise LookupError(f"it needs the symbol {name}, which this process does not define")
    for name, provider in image.providers:
        if name not in codegen._rtlinker._defined:
            _providers.append(link(provider, codegen))
            _definitions[name] = _providers[-1]
    if image.late_calls:
        # Numba looks for these in a library's IR, which a loaded one does not have.
        module = llvm.parse_bitcode(image.state[2][1])
        codegen._rtlinker.scan_unresolved_symbols(module, codegen._engine)


def finish(image: Image, library: Any) -> None:
    """Complete a library that has just been unserialized from `image`."""
    codegen = library.codegen
    for environment in image.environments:
        codegen.set_env(environment.env_name, environment)
    library._jitkit_environments = image.environments
    # LLVM has taken the object code, which a caller's image may need again.
    library._compiled_object = image.state[2][0]
    if image.late_calls:
        codegen._rtlinker.scan_defined_symbols(library._shared_module)
        codegen._rtlinker.resolve(codegen._engine)


def link(image: Image, codegen: Any) -> Any:
    """Load `image` as a library."""
    prepare(image, codegen)
    library = codegen.unserialize_library(image.state)
    finish(image, library)
    return library
