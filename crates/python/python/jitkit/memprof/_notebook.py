"""`%memprof STATEMENT` and `%%memprof`, for IPython and Jupyter."""

from typing import Any

from jitkit.memprof._profile import Profile
from jitkit.memprof._profiler import Profiler
from jitkit.memprof._scope import Scope


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext jitkit.memprof` calls."""
    from IPython.core.error import UsageError
    from IPython.core.magic import needs_local_scope, no_var_expand
    from IPython.display import display

    def memprof(line: str, cell: str | None = None, local_ns: Any = None) -> Profile:
        """Show what a statement or a cell allocates, line by line, with your code that it calls.

        %memprof load(path)
        profile = %memprof load(path)
        %%memprof
        """
        if bool(line.strip()) == (cell is not None):
            raise UsageError("write `%memprof STATEMENT`, or `%%memprof` alone on its line")
        source = shell.transform_cell(line if cell is None else cell)
        file = shell.compile.cache(source, shell.execution_count)
        code = shell.compile(source, file, "exec")
        profiler = Profiler()
        profiler._cover(Scope(project=True, main=file))
        profiler.start()
        try:
            try:
                exec(code, shell.user_global_ns, local_ns)
            finally:
                profiler.stop()
        except BaseException:
            display(profiler._profile())
            raise
        return profiler._profile()

    magic = no_var_expand(needs_local_scope(memprof))
    shell.register_magic_function(magic, "line_cell", "memprof")
