"""Taking a library of machine code out of one process, and linking it into another.

LLVM ends the process over a symbol that it cannot resolve, so all is checked before it is asked.
"""

import importlib
import weakref
from typing import Any, TypedDict

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary, RuntimeLinker

from jitkit.numba import internals
from jitkit.numba.refresh import Refresh
from jitkit.numba.request import Uncachable

#: This reason gives no warning: it goes away once the rest of the recursive cycle is cached.
NOT_YET = "it calls back into a function that is still being compiled"

# How Numba's entries to BLAS and LAPACK start. They end the process if SciPy cannot be imported.
_NEED_SCIPY = ("numba_x", "numba_ez_", "numba_raw_")
# Starting the thread pool defines these, and settles the threading layer.
_NEED_THREADS = {
    *("allocate_sched", "deallocate_sched", "do_scheduling_signed", "do_scheduling_unsigned"),
    *("get_num_threads", "get_parallel_chunksize", "get_sched_size", "get_thread_id"),
    *("numba_parallel_for", "set_num_threads", "set_parallel_chunksize"),
}


class Image(TypedDict):
    """A library, with what it needs from the process."""

    name: str
    object_code: bytes
    #: For callers that are compiled later, and inline it.
    bitcode: bytes
    definitions: list[str]
    #: Symbols that are defined outside of any library, or in that of Numba's runtime.
    externals: list[str]
    #: Whether it calls anything through a pointer that is filled in after linking.
    late_calls: bool
    #: The other libraries that such pointers lead to, by the symbol.
    providers: dict[str, "Image"]
    #: The symbols that point to one of Numba's environments.
    environments: list[str]


def with_providers(image: Image) -> list[Image]:
    return [
        image,
        *(
            provided
            for provider in image["providers"].values()
            for provided in with_providers(provider)
        ),
    ]


def needs_threads(image: Image) -> bool:
    return not _NEED_THREADS.isdisjoint(image["externals"])


class LoadedLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A library from an image. Its bitcode is parsed only if new code is linked against it."""

    def __init__(self, codegen: Any, image: Image) -> None:
        super().__init__(codegen, image["name"])
        self.image = image
        self.providers: list[Any] = []
        #: The objects whose addresses it holds.
        self.pointees: list[Any] = []
        self.environments = [internals.environments()[name] for name in image["environments"]]
        if needs_threads(image):
            # For a caller in Numba's own cache.
            vars(self).get(internals.LOAD_ACTIONS, set()).add(internals.start_threads_at_load())

    def module(self) -> Any:
        if internals.kept_module(self) is None:
            internals.kept_module.set(self, llvm.parse_bitcode(self.image["bitcode"]))
        return internals.kept_module(self)

    def get_function(self, name: str) -> Any:
        return self.module().get_function(name)

    def get_function_cfg(self, name: str, py_func: Any = None, **kwargs: Any) -> Any:
        return internals.ControlFlowGraph(self, name, py_func, **kwargs)

    def get_llvm_str(self) -> str:
        return str(self.module())

    def get_asm_str(self) -> str:
        # From a copy, since generating code changes a module.
        module = llvm.parse_bitcode(self.image["bitcode"])
        return str(internals.target_machine(self.codegen).emit_assembly(module))


internals.module_for_linking.set(LoadedLibrary, LoadedLibrary.module)


class Linker:
    """Makes images, and links them into this process."""

    def __init__(self, refresh: Refresh) -> None:
        self._refresh = refresh
        #: The library that defines each function, for the functions that call it back.
        self._definitions = weakref.WeakValueDictionary[str, Any]()
        #: The external symbols that have been found. A symbol never goes away, so each is looked up
        #: once.
        self._found = set[str]()

    def note_definition(self, result: Any) -> None:
        """Remember where a compiled or loaded function is defined."""
        self._definitions[result.fndesc.mangled_name] = result.library

    def capture(self, library: Any, within: frozenset[Any] = frozenset()) -> Image:
        """The image of `library`. Raises `Uncachable`."""
        if isinstance(library, LoadedLibrary):
            return library.image
        # Numba would keep this copy, which most libraries never need again.
        kept, module = internals.kept_module(library), internals.module_for_linking(library)()
        internals.kept_module.set(library, kept)
        symbols = (*module.functions, *module.global_variables)
        is_defined = {symbol.name: not symbol.is_declaration for symbol in symbols}
        prefix = RuntimeLinker.PREFIX
        late_calls = [name.removeprefix(prefix) for name in is_defined if name.startswith(prefix)]

        providers = {}
        for name in late_calls:
            if not is_defined.get(name):
                provider = self._definitions.get(name)
                if provider is None:
                    raise Uncachable(NOT_YET)
                if provider not in within:
                    providers[name] = self.capture(provider, within | {library})
        return Image(
            name=library.name,
            object_code=internals.object_code(library)(),
            bitcode=module.as_bitcode(),
            definitions=[name for name in is_defined if is_defined[name]],
            externals=[name for name in is_defined if not is_defined[name] and _is_external(name)],
            late_calls=bool(late_calls),
            providers=providers,
            environments=[name for name in is_defined if name in internals.environments()],
        )

    def link(self, codegen: Any, image: Image) -> LoadedLibrary:
        """Link `image` into the process, or raise."""
        linker, engine = internals.late_linker(codegen), internals.engine(codegen)
        self._require_externals(image, engine)
        library = LoadedLibrary(codegen, image)
        for symbol, provider in image["providers"].items():
            library.providers.append(self._definitions.get(symbol) or self.link(codegen, provider))
            self._definitions[symbol] = library.providers[-1]
        if image["late_calls"]:
            # Numba looks for these in a library's IR, which a loaded one does not have.
            linker.scan_unresolved_symbols(library.module(), engine)

        library.enable_object_caching()
        internals.set_object_code(library)(image["object_code"])
        internals.load_library(library)()
        internals.engine_symbols(engine).update(image["definitions"])
        for environment in library.environments:
            codegen.set_env(environment.env_name, environment)
        # Even a library that makes no late call can be the target of one.
        internals.late_linker_symbols(linker).update(image["definitions"])
        linker.resolve(engine)
        return library

    def _require_externals(self, image: Image, engine: Any) -> None:
        def missing() -> list[str]:
            unseen = set(image["externals"]) - self._found
            self._found.update(
                name
                for name in unseen
                if llvm.address_of_symbol(name) or engine.is_symbol_defined(name)
            )
            return sorted(unseen - self._found)

        if needs_threads(image):
            internals.launch_threads()()
        if missing():
            self._refresh.catch_up()
        if names := missing():
            raise LookupError(f"it needs the symbol {names[0]}, which this process does not define")
        if any(name.startswith(_NEED_SCIPY) for name in image["externals"]):
            importlib.import_module("scipy.linalg.cython_blas")


def definitions(library: Any) -> list[str]:
    """The functions, at least, that a compiled or loaded library defines."""
    if isinstance(library, LoadedLibrary):
        return library.image["definitions"]
    return [function.name for function in library.get_defined_functions()]


def _is_external(name: str) -> bool:
    return name.upper().startswith("NRT_") or bool(llvm.address_of_symbol(name))
