"""What running code can ask of pinned modules that no later run can repeat, or redo.

Files, imports and variables of the environment are not here: the watcher reports those.
"""

from collections.abc import Collection

_CLOCK = "which reads the clock"
_RANDOM = "which gives random numbers"
_MACHINE = "which asks the machine"
_SETTING = "which reads a setting of the process"
_PROCESS = "which differs between processes"

_MODULES = {
    **dict.fromkeys(("time",), _CLOCK),
    **dict.fromkeys(("_random", "numpy.random", "random", "secrets", "uuid"), _RANDOM),
    **dict.fromkeys(("genericpath", "getpass", "glob", "locale", "nt", "os", "posix"), _MACHINE),
    **dict.fromkeys(("platform", "resource", "shutil", "socket", "subprocess"), _MACHINE),
    **dict.fromkeys(("importlib.metadata", "importlib.util", "pkgutil", "tempfile"), _MACHINE),
    **dict.fromkeys(("gc", "multiprocessing"), _PROCESS),
}
_NAMES = {
    "builtins.hash": _PROCESS,
    "builtins.input": _MACHINE,
    "importlib.import_module": "which imports in a way that cannot be watched",
    **dict.fromkeys(("_thread.get_ident", "_thread.get_native_id"), _PROCESS),
    **dict.fromkeys(("posixpath.realpath", "posixpath.islink", "posixpath.lexists"), _MACHINE),
    **dict.fromkeys(("inspect.getsource", "inspect.getsourcelines"), "which reads a source file"),
    **dict.fromkeys(("numpy.geterr", "numpy.get_printoptions", "decimal.getcontext"), _SETTING),
    **dict.fromkeys(("sys.getrecursionlimit", "sys.gettrace"), _SETTING),
}
# The watcher tracks `os.getenv`, and every key has the machine and the version of Python.
_HARMLESS = {
    *("os.getenv", "os.PathLike", "posix.fspath", "nt.fspath", "time.sleep"),
    *("platform.machine", "platform.python_implementation", "platform.python_version"),
    *("platform.python_version_tuple", "platform.system"),
}
# A logger that is a global counts by its level. One that is looked up by name cannot.
_LEVEL_QUERIES = ("getEffectiveLevel", "isEnabledFor", "level")

#: Methods that ask the machine, by the module of a class that is otherwise a plain value.
_METHODS = {
    "datetime": dict.fromkeys(("now", "today", "utcnow"), _CLOCK),
    "pathlib": dict.fromkeys(
        ("cwd", "exists", "glob", "home", "is_dir", "is_file", "iterdir", "rglob", "stat"), _MACHINE
    ),
}


def why(module: str, name: str, named: Collection[str]) -> str | None:
    """Why running code that has the attributes `named` cannot use this pinned object, if so."""
    package = module.partition(".")[0]
    qualified = f"{package}.{name}"
    if qualified in _HARMLESS:
        return None
    if qualified == "logging.getLogger" and any(query in named for query in _LEVEL_QUERIES):
        return _SETTING
    methods = (reason for method, reason in _METHODS.get(package, {}).items() if method in named)
    family = ".".join(module.split(".")[:2])
    return (
        _NAMES.get(qualified)
        or _MODULES.get(package)
        or _MODULES.get(family)
        or next(methods, None)
    )
