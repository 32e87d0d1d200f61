"""Uploads from worker processes, to a backend program that takes its time."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "cache-remote/examples/sqlite_backend.py"
JOB = """
import multiprocessing, sys

def work(n):
    from jitkit.cache import Cache
    with Cache().lookup(f"f{n}", {}) as found:
        if found.payload is None:
            found.save(b"code")
        return found.origin

if __name__ == "__main__":
    # Leaving the block kills the workers.
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        print(*pool.map(work, range(2)))
"""


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pool_that_ends_its_workers_loses_no_upload(method, tmp_path):
    def run(*arguments, **variables):
        command = [sys.executable, *arguments]
        done = subprocess.run(command, env=settings | variables, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.split()

    slow = 'case ["put", address]:\n            __import__("time").sleep(0.5)'
    source = EXAMPLE.read_text().replace('case ["put", address]:', slow)
    backend = tmp_path / "jitkit-backend-slow"
    backend.write_text(source.replace("/usr/bin/env python3", sys.executable))
    backend.chmod(0o755)
    (tmp_path / "job.py").write_text(JOB)
    settings = os.environ | {
        "PATH": str(tmp_path),
        "JITKIT_CACHE_REMOTE": f"slow://{tmp_path}/records.db",
        "JITKIT_CACHE_REMOTE_TIMEOUT": "60s",
        "JITKIT_CACHE_KEY_FILE": str(tmp_path / "key"),
    }
    run("-m", "jitkit", "cache", "keygen", tmp_path / "key")
    assert run(tmp_path / "job.py", method) == ["compiled"] * 2
    elsewhere = str(tmp_path / "another machine")
    assert run(tmp_path / "job.py", method, JITKIT_CACHE_DIR=elsewhere) == ["loaded"] * 2
