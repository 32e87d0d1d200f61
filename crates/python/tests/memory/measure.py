"""Checks a function's lines against the `# want:` comments that stand on them."""

import inspect
import re
import sys

import pytest

from jitkit.memprof import Profiler

K, M = 1 << 10, 1 << 20
SLACK = 16 * K


def by_line(profiler):
    return {line.line: line for line in profiler.lines()}


def net(profiler):
    return sum(line.net for line in profiler.lines())


def about(size, slack=SLACK):
    return pytest.approx(size, abs=slack)


def verify(profiler, function, slack=SLACK):
    """A comment reads `# want: net=8*M hits=2`. Hits are exact, and so is a size after `==`."""
    source, first = inspect.getsourcelines(function)
    lines, checked = by_line(profiler), 0
    for number, text in enumerate(source, first):
        for column, equals, value in re.findall(r"(\w+)(==?)(\S+)", text.partition("# want:")[2]):
            wanted = eval(value, {"K": K, "M": M, "HEAD": sys.getsizeof(b"")})
            is_exact = column == "hits" or equals == "=="
            found = getattr(lines[number], column)
            message = f"{column} is {found}: {text.strip()}"
            assert found == (wanted if is_exact else about(wanted, slack)), message
            checked += 1
    assert checked


def check(function, run=None):
    with Profiler(function) as profiler:
        (run or function)()
    verify(profiler, function)
    return profiler
