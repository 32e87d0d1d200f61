"""Runs programs, each in a fork of this process, and prints all that they can observe.

Each line of standard input is a package and the statements to run with its modules. The argument is
`none` to run with no cache, `compiled` to start with the compiler loaded, or `fresh`.
"""

import importlib
import json
import os
import pkgutil
import sys
import traceback
import warnings

import numba
from numba.core.dispatcher import Dispatcher
from numba.np.ufunc.ufuncbuilder import UFuncDispatcher


def outcome(statement, modules):
    try:
        return exec(statement, modules) if " = " in statement else repr(eval(statement, modules))
    except numba.NumbaError as error:
        return type(error).__name__
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        is_own = any(type(error) is getattr(it, "Refused", None) for it in modules.values())
        return [type(error).__name__, is_own, is_own and [place.filename, place.lineno]]


def left_behind(module):
    """The signatures and loops of its functions, and what was appended to its list."""
    found = {"log": repr(module.LOG)}
    for name, value in vars(module).items():
        if numba.extending.is_jitted(value):
            found[name] = str(value.nopython_signatures)
        elif isinstance(value, numba.np.ufunc.dufunc.DUFunc):
            found[name] = value.types
    return found


def threading_layer():
    try:
        return numba.threading_layer()
    except ValueError:
        return None


def is_alike(warning):
    """Whether it would be given with no cache too. Generated programs have one rightful refusal."""
    return "holds an object-mode block by its address" not in str(warning.message)


def observe(package, statements):
    importlib.invalidate_caches()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        names = [it.name for it in pkgutil.iter_modules([package]) if it.name != "optional"]
        try:
            modules = {it: importlib.import_module(f"{package}.{it}") for it in names}
        except numba.NumbaError as error:
            return {"import": type(error).__name__}
        results = [outcome(it, dict(modules)) for it in statements]
        state = {name: left_behind(it) for name, it in modules.items()}
    return {
        "results": results,
        "state": state,
        "warnings": sorted(
            {(it.category.__name__, str(it.message)) for it in caught if is_alike(it)}
        ),
        "imported": sorted(it for it in sys.modules if it.startswith(package)),
        "threading layer": threading_layer(),
    }


def main(start):
    if start == "none":
        Dispatcher.enable_caching = UFuncDispatcher.enable_caching = lambda self: None
    if start != "fresh":
        numba.njit(lambda: 0)()
    sys.path.insert(0, "")
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            print(json.dumps(observe(*json.loads(line))), flush=True)
            os._exit(0)
        if status := os.waitpid(child, 0)[1]:
            print(json.dumps({"crash": status}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
