"""What a release has stored still loads. Never regenerate a sample: add a new one."""

from pathlib import Path

# `f` for `int64`, compiled by Numba 0.68 for a generic x86-64 CPU.
SAMPLE = Path(__file__).with_name("payload-v1.bin")
SOURCE = "@njit\ndef g(x): return x * 3\n@njit(cache=True)\ndef f(x): return g(x) + 1"


def test_a_payload_of_layout_1_unpickles_with_the_handles_of_its_function(project):
    project.write("m", SOURCE)
    code = f"""
        import m
        from jitkit.numba import _payload
        from jitkit.numba._key.snapshot import Request, Snapshot
        handles = Snapshot(Request(m.f, m.f.py_func, (types.int64,)), 0).handles
        payload = open({str(SAMPLE)!r}, "rb").read()
        image, (fields, _, (left_behind, loops)) = _payload._loads(payload, handles)
        report(lambda: [
            image.object_code[1:4].decode(),
            fields["fndesc"].mangled_name in image.definitions,
            str(fields["signature"]),
            [owner is m.g for owner, _, _ in left_behind],
            loops,
        ])
    """
    assert project.run(code).value == ["ELF", True, "(int64,) -> int64", [True], []]
