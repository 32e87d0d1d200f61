"""What is stored, loaded, refused and shared."""

import subprocess
import sys

import pytest

BUILD = "build(); print(hits)"
JITKIT = (sys.executable, "-m", "jitkit")


@pytest.mark.parametrize("target", [("cuda", 80, 32), ("hip", "gfx942", 64)])
def test_a_kernel_is_one_entry_and_equals_stocks(programs, target):
    code = f"kernel = build(target={target}); print(hits, kernel.metadata, kernel.asm)"
    cold, warm = programs.run(code), programs.run(code)
    assert programs.stderr == ""
    assert len(programs.entries()) == 1
    assert not (programs.folder / ".triton").exists()
    stock = programs.run(code, TRITON_CACHE_MANAGER=None)
    assert cold == stock
    assert warm == stock.replace("[False]", "[True]", 1) != stock


def test_another_constant_or_option_misses(programs):
    code = "build(); build(128); build(num_warps=2); build(); print(hits)"
    assert programs.run(code) == "[False, False, False, True]"


@pytest.mark.parametrize("damage", [lambda it: it[:1000], lambda it: it.replace(b"ELF", b"ELG")])
def test_a_damaged_entry_heals(programs, damage):
    code = "print(build().kernel.hex(), hits)"
    cold = programs.run(code)
    [entry] = programs.entries()
    entry.write_bytes(damage(entry.read_bytes()))
    assert programs.run(code) == cold
    assert "damaged" in programs.stderr
    assert programs.run(code) == cold.replace("False", "True")


def test_verifying_finds_no_difference(programs):
    programs.run(BUILD)
    assert programs.run(BUILD, JITKIT_CACHE="verify") == "[False]"
    assert programs.stderr == ""


def test_with_the_cache_off_kernels_compile_and_nothing_is_stored(programs):
    assert programs.run("build(); build(); print(hits)", JITKIT_CACHE="off") == "[False, False]"
    assert programs.entries() == []


@pytest.mark.parametrize("mode", ["on", "off"])
def test_a_manager_finds_each_file_that_it_has_handed_over(programs, mode):
    code = """
        from jitkit.triton import CacheManager
        manager = CacheManager("key")
        assert manager.put("text", "alone") == manager.get_file("alone")
        manager.put_group("group", {"member": manager.get_file("alone")})
        manager = CacheManager("key")
        group = manager.get_group("group") or {}
        print(bool(group), manager.get_file("member") == group.get("member"))
    """
    assert programs.run(code, JITKIT_CACHE=mode) == f"{mode == 'on'} True"


def test_the_size_limit_evicts(programs):
    programs.run("for power in range(5, 13): build(2**power)", JITKIT_CACHE_MAX_SIZE="100KiB")
    assert 0 < len(programs.entries()) < 8
    assert sum(it.stat().st_size for it in programs.entries()) <= 100 * 1024


def test_a_remote_serves_a_machine_with_an_empty_cache(programs):
    key, remote = programs.folder / "key", programs.folder / "remote"
    remote.mkdir()
    subprocess.run([*JITKIT, "cache", "keygen", key], check=True, capture_output=True)
    sharing = {"JITKIT_CACHE_REMOTE": remote.as_uri(), "JITKIT_CACHE_KEY_FILE": key}
    assert programs.run(BUILD, **sharing) == "[False]"
    assert programs.run(BUILD, **sharing, JITKIT_CACHE_DIR=programs.folder / "other") == "[True]"


def test_jitkit_run_counts_kernels(programs):
    programs.run(BUILD)
    programs.run("build(); build(128)", prefix=(*JITKIT, "run", "--"))
    assert "1 loaded" in programs.stderr
    assert "1 compiled" in programs.stderr


def test_a_launcher_is_built_once_and_again_if_it_does_not_load(programs):
    code = """
        from triton.runtime import build as c
        real, built = c._build, []
        c._build = lambda *args, **kwargs: built.append(1) or real(*args, **kwargs)
        source = '''#include <Python.h>
            static PyModuleDef it = {PyModuleDef_HEAD_INIT, "launcher", "its text"};
            PyMODINIT_FUNC PyInit_launcher(void) { return PyModule_Create(&it); }'''
        if os.environ.get("SPOIL"):
            from jitkit.triton import CacheManager
            put = CacheManager.put
            CacheManager.put = lambda self, data, *args, **kwargs: put(self, b"?", *args, **kwargs)
            c.compile_so_from_src(source, "launcher")
        else:
            print(c.compile_module_from_src(source, "launcher").__doc__, len(built))
    """
    programs.run(code, SPOIL="1")
    assert programs.run(code) == "its text 1"
    assert "could not be loaded" in programs.stderr
    assert programs.run(code) == "its text 0"


def test_always_compile_compiles_and_leaves_an_entry(programs):
    assert (
        programs.run("build(); build(); print(hits)", TRITON_ALWAYS_COMPILE=1) == "[False, False]"
    )
    assert programs.run(BUILD) == "[True]"


def test_a_group_of_binaries_alone_is_not_served_to_others(programs):
    code = "print('ptx' in build().asm)"
    assert programs.run(code, TRITON_STORE_BINARY_ONLY=1) == "False"
    assert programs.run(code) == "True"


def test_a_dump_that_is_edited_overrides_one_run_and_no_other(programs):
    code, dumps = "print('fadd' in build().asm['llir'])", programs.folder / "dumps"
    dumping = {"TRITON_KERNEL_DUMP": 1, "TRITON_DUMP_DIR": dumps}
    assert programs.run(code, **dumping) == "False"
    [stage] = dumps.glob("*/double.ttir")
    for other in set(stage.parent.iterdir()) - {stage}:
        other.unlink()
    stage.write_text(stage.read_text().replace("arith.mulf", "arith.addf"))
    overriding = {"TRITON_KERNEL_OVERRIDE": 1, "TRITON_OVERRIDE_DIR": dumps}
    assert programs.run(code, **overriding, JITKIT_LOG="info").endswith("True")
    assert "not in its key" in programs.stderr
    assert programs.run(f"{code}; print(hits)").split() == ["False", "[True]"]


def test_ir_override_follows_its_file(programs):
    text = programs.run("print(build().asm['ttir'])")
    code = "print('fadd' in build(ir_override='own.ttir').asm['llir'])"
    for operation, expected in [("arith.mulf", "False"), ("arith.addf", "True")]:
        (programs.folder / "own.ttir").write_text(text.replace("arith.mulf", operation))
        assert programs.run(code) == expected


def test_locations_in_ir_name_a_file_that_exists(programs):
    code = """
        kernel = build()
        path = kernel.metadata_group['double.ttgir']
        print(path in kernel.asm['ptx'], os.path.exists(path), hits)
    """
    for _ in range(2):
        assert programs.run(code, USE_IR_LOC="ttgir").endswith("True True [False]")


def test_no_name_leads_out_of_the_private_folder(programs):
    code = """
        from jitkit.triton import CacheManager, _archive
        whole = _archive.pack({"a": b"1", "b": b"23"})
        wrong = [whole[:size] for size in range(len(whole))] + [whole + b"!", b"\\xff" * 40]
        wrong.append(_archive.pack({"../a": b""}))
        attempts = [lambda it=it: _archive.unpack(it) for it in wrong]
        for attempt in [*attempts, lambda: CacheManager("key").put(b"", "../a")]:
            try:
                print(attempt())
            except ValueError:
                pass
        print(_archive.unpack(whole) == {"a": b"1", "b": b"23"})
    """
    assert programs.run(code) == "True"
