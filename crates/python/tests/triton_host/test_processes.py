"""Locks and private files, among processes that wait, fail, fork and are killed."""

#: Makes the compile tell of its start, and go on after a line of input.
PAUSED = """
    import triton
    make_ir = triton.compiler.ASTSource.make_ir
    def pause(*args):
        print("compiling")
        if sys.stdin.readline() == "fail\\n":
            raise RuntimeError
        return make_ir(*args)
    triton.compiler.ASTSource.make_ir = pause
    try:
        build()
    except RuntimeError as error:
        kept = error
        sys.stdin.readline()
"""


def start_a_compile_and_a_waiter(programs):
    first = programs.start(PAUSED)
    assert first.stdout.readline() == "compiling\n"
    waiter = programs.start("build(); print(hits)", JITKIT_LOG="debug")
    assert any("waiting" in line for line in waiter.stderr)
    return first, waiter


def test_a_second_process_waits_and_loads(programs):
    first, waiter = start_a_compile_and_a_waiter(programs)
    programs.finish(first)
    assert programs.finish(waiter) == "[True]"


def test_a_failed_compile_releases_its_lock_though_its_exception_is_kept(programs):
    first, waiter = start_a_compile_and_a_waiter(programs)
    print("fail", file=first.stdin, flush=True)
    assert programs.finish(waiter) == "[False]"
    assert first.poll() is None


def test_asking_for_a_file_keeps_no_lock_once_it_can_no_longer_be_saved(programs):
    code = """
        from jitkit.triton import CacheManager
        CacheManager("key").get_file("probed")
        manager = CacheManager("key")
        manager.get_file("twice"), manager.get_file("twice"), manager.put("", "twice")
        print("asked")
        sys.stdin.readline()
    """
    first = programs.start(code)
    assert first.stdout.readline() == "asked\n"
    assert programs.run(code, JITKIT_LOG="debug") == "asked"
    assert "waiting" not in programs.stderr


def test_nobody_waits_for_autotuning_and_its_result_is_stored(programs):
    code = """
        from jitkit.triton import CacheManager
        manager = CacheManager("key")
        path = manager.get_file("f.autotune.json")
        print(path and open(path).read())
        if sys.stdin.readline():
            manager.put("timings", "f.autotune.json", binary=False)
    """
    first = programs.start(code)
    assert first.stdout.readline() == "None\n"
    assert programs.run(code) == "None"
    print(file=first.stdin, flush=True)
    programs.finish(first)
    assert programs.run(code) == "timings"


def test_threads_compile_once(programs):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        kernels = list(ThreadPoolExecutor(4).map(build, [64] * 8))
        print(hits.count(False), len({it.kernel for it in kernels}))
    """
    assert programs.run(code) == "1 1"


def test_the_files_are_private_are_written_afresh_and_go_at_exit(programs):
    code = """
        first = build()
        path = first.metadata_group["double.cubin"]
        root = os.path.dirname(os.path.dirname(path))
        print(oct(os.stat(root).st_mode & 0o777), os.path.dirname(root))
        open(path, "w").close()
        assert build().kernel == first.kernel
        import shutil
        shutil.rmtree(root)
        assert build().kernel == first.kernel
    """
    assert programs.run(code) == f"0o700 {programs.temporary}"
    assert list(programs.temporary.iterdir()) == []


def test_a_temporary_folder_that_cannot_hold_a_launcher_is_passed_over(programs):
    code = """
        import types
        os.statvfs = lambda _: types.SimpleNamespace(f_flag=os.ST_NOEXEC)
        print(build().metadata_group["double.cubin"])
    """
    stock = programs.folder / ".triton/cache"
    assert programs.run(code).startswith(f"{stock}/jitkit-triton-")
    assert list(stock.iterdir()) == []


def test_a_killed_process_is_cleaned_up_after_and_a_living_one_is_not(programs):
    holder = programs.start("build(); print('built'); input()")
    assert holder.stdout.readline() == "built\n"
    programs.run("build()")
    assert len(list(programs.temporary.glob("*/*/double.cubin"))) == 1
    holder.kill()
    holder.wait()
    programs.run("build()")
    assert list(programs.temporary.iterdir()) == []


def test_a_forked_child_and_its_parent_keep_their_files_until_both_have_ended(programs):
    code = """
        path = build().metadata_group["double.cubin"]
        if os.fork() == 0:
            sys.exit(build() is None)
        assert os.wait()[1] == 0
        print(os.path.exists(path))
        parent = os.getpid()
        if os.fork() == 0:
            import time
            while os.getppid() == parent:
                time.sleep(0.01)
            print(os.path.exists(path))
    """
    assert programs.run(code).split() == ["True", "True"]
    assert list(programs.temporary.iterdir()) == []


def test_workers_that_come_and_go_leave_no_pile_of_files(programs):
    code = """
        import glob, multiprocessing
        import jitkit.triton
        if os.environ["PARENT_BUILDS"]:
            build()
        for _ in range(3):
            worker = multiprocessing.get_context("fork").Process(
                target=jitkit.triton.CacheManager("key").put, args=("", "file"))
            worker.start(), worker.join()
        print(len(glob.glob(os.environ["TMPDIR"] + "/*/*/file")))
    """
    for parent_builds in ["1", ""]:
        assert programs.run(code, PARENT_BUILDS=parent_builds) == "1"
        assert list(programs.temporary.iterdir()) == []
