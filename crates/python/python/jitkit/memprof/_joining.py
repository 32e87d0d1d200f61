"""A spawned worker starts to measure for its parent. `_workers` says how it learns of that."""

from jitkit._program import forget_shadowed
from jitkit.memprof._profile_decorator import use_for_whole_process
from jitkit.memprof._profiler import Profiler
from jitkit.memprof._switch import running_workers
from jitkit.memprof._workers import Ticket, read_scope

#: The profiler for each folder that this process works for.
_joined: dict[str, Profiler] = {}


def join(folder: str) -> None:
    """Work for the profiler that has this folder, unless it has ended. `jitkit.pth` calls this."""
    if folder in _joined or (scope := read_scope(folder)) is None:
        return
    profiler = _joined[folder] = Profiler()
    profiler._cover(scope)
    if scope.program_folder:
        use_for_whole_process(profiler)
        forget_shadowed(scope.program_folder)
    if workers := profiler._session.workers:
        workers.become_one(folder)
    profiler.start()


def redeem(folders: list[str]) -> Ticket:
    """Join each folder of a ticket, and give the ticket for this process's own workers."""
    for folder in folders:
        join(folder)
    return Ticket(running_workers)
