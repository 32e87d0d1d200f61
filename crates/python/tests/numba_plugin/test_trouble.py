"""Races, forks, damage and bad disks: the result is always right."""

import os
import signal

import pytest

from .project import finish

SOURCE = "@njit(cache=True)\ndef f(): return 0x1122334455667788"
FACTORY = """
    def make(k):
        @njit(cache=True)
        def f(n): return np.full(n, k)
        return f
    def work(k): return int(make(k)(1)[0])
"""
TOGETHER = "(lambda a, b: njit(lambda n: [a(n)[0], b(n)[0]])(1))(m.make(3), m.make(7))"


def test_workers_that_start_together_compile_once(project):
    project.write("m", "@njit(cache=True)\ndef f(n): return int(np.arange(n).sum())")
    code = "import m; print('ready', flush=True); input(); report(lambda: m.f(4))"
    workers = [project.start(code) for _ in range(3)]
    assert [worker.stdout.readline() for worker in workers] == ["ready\n"] * 3
    for worker in workers:
        worker.stdin.write("\n")
        worker.stdin.flush()
    runs = [finish(worker) for worker in workers]
    assert sorted((it.value, "f" in it.compiled) for it in runs) == [(6, False)] * 2 + [(6, True)]


def test_a_failed_compile_holds_nobody_up(project):
    project.write("m", "@njit(cache=True)\ndef f(x): return x.missing")
    code = "import m\ntry: m.f(1)\nexcept numba.TypingError: print('failed', flush=True); {}"
    first = project.start(code.format("input()"))
    assert first.stdout.readline() == "failed\n"
    assert list(project.cache.glob("*/locks/*")) == []
    assert project.run(code.format("pass")).stdout == "failed\n"
    first.communicate("\n")


def test_a_process_that_is_killed_while_it_compiles_holds_nobody_up(project):
    project.write("m", SOURCE)
    code = """
        import m, os
        class Die(event.Listener):
            on_start = on_end = lambda *_: os.kill(os.getpid(), 9)
        event.register("numba:run_pass", Die())
        m.f()
    """
    child = project.start(code)
    child.communicate()
    assert child.returncode == -signal.SIGKILL
    assert [project.call("m.f()").compiled for _ in range(2)] == [["f"], []]


def test_closures_from_different_processes_have_different_symbols(project):
    project.write("m", FACTORY)
    assert [project.call(f"m.work({k})").value for k in (3, 7)] == [3, 7]
    run = project.call(TOGETHER)
    assert (run.value, "f" in run.compiled) == ([3, 7], False)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_share_the_cache_and_have_different_symbols(project, method):
    project.write("m", FACTORY)
    pool = f"__import__('multiprocessing').get_context('{method}').Pool(1, maxtasksperchild=1)"
    assert project.call(f"{pool}.map(m.work, [3, 7], 1)").value == [3, 7]
    run = project.call(TOGETHER)
    assert (run.value, "f" in run.compiled) == ([3, 7], False)


def test_functions_that_call_each_other_load_in_any_order(project):
    source = """
        @njit(cache=True)
        def ping(n):
            if n == 0: return 100
            return pong(n - 1) + 1
        @njit(cache=True)
        def pong(n):
            if n == 0: return 0
            return ping(n - 1) + 1
    """
    project.write("m", source)
    for expression, value in [("m.ping(4)", 104), ("m.pong(3)", 103)]:
        runs = [project.call(expression) for _ in range(2)]
        assert [(it.value, it.warnings) for it in runs] == [(value, [])] * 2
        assert runs[1].compiled == []


def test_a_caller_of_a_loaded_parallel_function_starts_the_threads(project):
    source = """
        @njit(cache=True, parallel=True)
        def g(n): return np.arange(n).sum()
        @njit(cache=True)
        def f(n): return g(n) + 1
    """
    project.write("m", source)
    runs = [project.call(it) for it in ("m.g(10)", "m.f(10)", "m.f(10)")]
    assert [(it.value, it.compiled) for it in runs[1:]] == [(46, ["f"]), (46, [])]


def test_an_entry_that_needs_a_missing_symbol_is_a_miss(project):
    source = """
        import llvmlite.binding as llvm
        external = types.ExternalFunction("own_labs", types.int64(types.int64))
        f = njit(cache=True)(lambda x: external(x))
        class Bind(numba.core.event.Listener):
            def on_start(self, _): llvm.add_symbol("own_labs", llvm.address_of_symbol("labs"))
            on_end = on_start
        numba.core.event.register("numba:compile", Bind())
    """
    project.write("m", source)
    runs = [project.call("m.f(-3)") for _ in range(2)]
    assert [it.value for it in runs] == [3, 3]
    assert "cannot be rebuilt: it needs the symbol own_labs" in runs[1].log[0]


def test_a_gufunc_never_gets_the_wrapper_of_another_compile(project):
    project.write(
        "m", "@numba.guvectorize(['f8[:], f8[:]'], '(n)->(n)', cache=True)\ndef g(a, o): o[0] = 2"
    )
    call = "m.g(np.ones(1))"
    project.call(call)
    for lost in project.entries():
        lost.unlink()
        assert project.call(call).value == [2]
    assert ["loaded" in line for line in project.call(call).log] == [True, True]


def test_damage_is_a_miss_and_heals(project):
    project.write("m", SOURCE)
    right = project.call("m.f()").value
    constant, wrong = (it.to_bytes(8, "little") for it in (right, right ^ 1))
    for spoil in (lambda it: it.replace(constant, wrong), lambda it: b""):
        (entry,) = project.entries()
        entry.write_bytes(spoil(entry.read_bytes()))
        runs = [project.call("m.f()") for _ in range(2)]
        assert [(it.value, it.compiled) for it in runs] == [(right, ["f"]), (right, [])]


def test_a_full_disk_does_not_fail_the_call(project):
    project.write("m", SOURCE)
    code = "import m, resource; resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64)); report(m.f)"
    assert (project.run(code).value, project.entries()) == (0x1122334455667788, [])


def test_a_read_only_install_uses_a_cache_that_was_warmed_at_build_time(project):
    project.write("m", SOURCE + "\ng = njit(cache=True)(lambda: 2)")
    project.call("m.f()")
    paths = [project.root, *project.root.rglob("*")]
    # Root ignores modes, unless it first becomes someone else.
    code = """
        import m, os
        njit(lambda: 0)()
        if os.geteuid() == 0: os.chdir(".."); os.chroot("."); os.setuid(65534)
        report(m.f); report(m.g)
    """
    cache = "/cache" if os.geteuid() == 0 else project.cache
    try:
        for path in paths:
            path.chmod(0o555 if path.is_dir() else 0o444)
        reports = project.run(code, JITKIT_CACHE_DIR=cache).reports
    finally:
        for path in paths:
            path.chmod(0o755)
    assert [it.compiled for it in reports] == [[], ["<lambda>"]]
    assert len(project.entries()) == 1
