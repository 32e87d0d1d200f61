"""`Cache.lookup`: the two-step call, what it shows of inputs, and entries of earlier releases."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

import pytest

from jitkit.cache import Cache, Fingerprint, Unit


def test_a_miss_says_why_and_what_is_saved_is_loaded():
    seen = []
    for flags in ["-O1", "-O1", "-O2"]:
        with Cache(compiler="toy").lookup("unit", {"flags": flags}) as found:
            seen.append((found.origin, found.payload, found.miss))
            if found.payload is None:
                found.save(b"")
    assert seen == [
        ("compiled", None, "first time"),
        ("loaded", b"", None),
        ("recompiled", None, 'flags changed from "-O1" to "-O2"'),
    ]


def test_compilers_and_units_are_kept_apart_and_flushed_alone():
    units = ["m.f", Unit("m", "f"), Unit("m", "f", "wrapper")]
    places = [(Cache(compiler=name), unit) for name in ["one", "two"] for unit in units]

    def get(code):
        return [cache.get_or_compile(unit, {}, iter([code]).__next__) for cache, unit in places]

    get(b"old")
    Cache(compiler="one").flush(units[1])
    assert get(b"new") == [b"old", b"new", b"old", b"old", b"old", b"old"]


def test_a_rejected_payload_becomes_the_next_layers_and_then_none(tmp_path, monkeypatch):
    Cache(tmp_path).get_or_compile("unit", {}, lambda: b"far")
    Cache().get_or_compile("unit", {}, lambda: b"near")
    monkeypatch.setenv("JITKIT_CACHE_READ_ONLY", str(tmp_path))
    with Cache().lookup("unit", {}) as found:
        for expected in [b"near", b"far"]:
            assert found.payload == expected
            found.reject("it does not link")
        assert (found.payload, found.miss) == (
            None,
            "its entry cannot be rebuilt: it does not link",
        )
        found.save(b"fresh")
    assert Cache().get_or_compile("unit", {}, pytest.fail) == b"fresh"


def test_an_entry_hits_while_its_dependencies_hold():
    world = {"rate": 10, "tax": [1, 2]}

    def build():
        with Cache().lookup("unit", {}, resolve=world.__getitem__, describe=str.upper) as found:
            if found.payload is None:
                found.save(b"code", world)
            assert list(found.dependencies) == list(world)
            return found.miss

    assert [build(), build()] == ["first time", None]
    world["tax"].append(3)
    assert build() == "TAX changed"
    world["tax"].pop()
    assert build() is None
    del world["rate"]
    assert build() == "a dependency cannot be checked: RATE: KeyError: 'rate'"


def test_a_hit_describes_no_dependency():
    world = {"rate": 10}
    Cache().lookup("unit", {}, resolve=world.get).save(b"code", world)
    assert Cache().lookup("unit", {}, resolve=world.get, describe=pytest.fail).payload == b"code"


def test_another_thread_can_finish_a_lookup():
    def finish(found):
        with found:
            assert Cache().lookup("unit", {}).payload is None, "it must not wait for itself"
            found.save(b"code")

    with ThreadPoolExecutor() as pool:
        pool.submit(finish, Cache().lookup("unit", {})).result()
    assert Cache().get_or_compile("unit", {}, pytest.fail) == b"code"


def test_calls_out_of_order_are_errors_that_say_so():
    with Cache().lookup("unit", {}) as found:
        with pytest.raises(ValueError, match="cannot reject: there is no payload"):
            found.reject("no")
        with pytest.raises(ValueError, match="given `resolve`"):
            found.save(b"code", {"rate": 1})
        with pytest.raises(TypeError, match="data must be bytes, not str"):
            found.save("code")
        found.save(b"code")
        with pytest.raises(ValueError, match="cannot refuse: this lookup has ended"):
            found.refuse("no")
    with Cache().lookup("unit", {}) as found, pytest.raises(ValueError, match="reject it first"):
        found.save(b"other")


def test_only_inputs_that_are_fit_to_show_are_stored_and_logged():
    for n in [1, 2]:
        hashed = Fingerprint(sha256(bytes(n)).digest(), f"v{n}")
        inputs = {"dsn": f"secret{n}", "flags": [n], "level": n, "table": hashed}
        with Cache().lookup("unit", inputs, show=["level"]) as found:
            found.save(b"code")
    assert found.miss == (
        'dsn changed, flags changed from "[1]" to "[2]", level changed from "1" to "2", '
        'table changed from "v1" to "v2"'
    )
    assert not any(b"secret" in it.read_bytes() for it in Path(Cache().path("unit")).iterdir())


@pytest.mark.parametrize(
    ("value", "hits"),
    [
        ([None, True, 1, 0.5, "a", b"b", (), {1, 2}, {}, {"x": 1}], True),
        ({"x": 1, "y": 2}, False),
        ({"y": 2, "x": 1}, False),
    ],
)
def test_stored_entries_hit_unless_their_key_ignored_the_order_of_a_dict(value, hits):
    """The samples are what users have on disk. Never make them again."""
    shutil.copytree(Path(__file__).with_name("samples") / "v1-entries", Cache().path("sample"))
    assert len(os.listdir(Cache().path("sample"))) == 2
    assert (Cache().lookup("sample", {"value": value}).payload == b"stored") is hits
