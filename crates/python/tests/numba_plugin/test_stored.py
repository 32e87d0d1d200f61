"""Payloads are plain data, and those of the last release are suspect. Never regenerate a sample."""

import pickletools
from pathlib import Path

# `f` for `int64`, compiled by Numba 0.68 for a generic x86-64 CPU.
SAMPLE = Path(__file__).with_name("payload-v1.bin")
SOURCE = """
    class Refused(Exception): pass
    @njit(cache=True)
    def f(x):
        if x < 0: raise Refused(x)
        with numba.objmode(y="int64"): y = x * 3
        return y + 1
"""


def test_a_payload_of_layout_1_is_never_served(project):
    project.write("m", SOURCE)
    plant = f"""
        import jitkit.cache
        save, sample = jitkit.cache.Lookup.save, open({str(SAMPLE)!r}, "rb").read()
        jitkit.cache.Lookup.save = lambda self, data, dependencies: save(self, sample, dependencies)
        report(lambda: __import__("m").f(2))
    """
    runs = [project.run(plant), project.call("m.f(2)"), project.call("m.f(2)")]
    assert [(it.value, "f" in it.compiled) for it in runs] == [(7, True), (7, True), (7, False)]
    assert "its payload has layout 1" in runs[1].log[0]


def test_a_payload_is_plain_data_and_names_no_module_of_ours(project):
    project.write("m", SOURCE)
    project.call("m.f(2)")
    (entry,) = project.entries()
    operations = list(pickletools.genops(entry.read_bytes()))
    payload = entry.read_bytes()[: operations[-1][2]]
    assert {"STACK_GLOBAL", "REDUCE", "NEWOBJ"}.isdisjoint(it.name for it, _, _ in operations)
    assert b"jitkit." not in payload
