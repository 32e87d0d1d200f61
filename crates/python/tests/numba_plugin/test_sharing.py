"""One machine compiles, and another with an empty folder loads."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys

import pytest

from .project import finish

MODULE = """
    @njit(cache=True)
    def f(x):
        return x + 1

    @njit(cache=True)
    def g(x):
        return f(x) * 2
"""


def jitkit(*arguments, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    subprocess.run([sys.executable, "-m", "jitkit", *arguments], env=environment, check=True)


@pytest.fixture
def key(project):
    project.write("m", MODULE)
    jitkit("cache", "keygen", project.root / "key")
    return {"JITKIT_CACHE_KEY_FILE": project.root / "key"}


@contextlib.contextmanager
def running(command, folder, ready, **variables):
    if not shutil.which(command[0]):
        pytest.skip(f"it needs {command[0]}: see `cargo xtask servers`")
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=folder, env=os.environ | variables, **options) as server:
        try:
            assert any(ready in line for line in server.stdout)
            yield server
        finally:
            server.kill()


@pytest.fixture(params=["redis", "s3"])
def remote(request, tmp_path, key):
    """The server, and the variables that lead to it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    variables = key | {"JITKIT_CACHE_REMOTE_TIMEOUT": "60s"}
    if request.param == "redis":
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        server = running(command, tmp_path, "Ready to accept", LC_ALL="C")
        variables["JITKIT_CACHE_REMOTE"] = f"redis://127.0.0.1:{port}"
    else:
        (tmp_path / "data/builds").mkdir(parents=True)
        command = ["minio", "server", "data", f"--address=127.0.0.1:{port}", "--certs-dir=certs"]
        off = dict.fromkeys(["MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"], "off")
        login = {"MINIO_ROOT_USER": "tests", "MINIO_ROOT_PASSWORD": "no-secret"}
        server = running(command, tmp_path, "API: http", **off, **login)
        variables |= {
            "JITKIT_CACHE_REMOTE": f"s3://builds?endpoint=http://127.0.0.1:{port}",
            "AWS_ACCESS_KEY_ID": "tests",
            "AWS_SECRET_ACCESS_KEY": "no-secret",
            "AWS_SESSION_TOKEN": None,
        }
    with server as process:
        yield process, variables


def test_a_remote_is_filled_by_a_forked_worker_serves_and_can_be_lost(project, remote):
    server, variables = remote
    in_a_worker = """
        import m, multiprocessing
        def work():
            return m.g(1)
        m.f(1)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.apply(work)
            pool.close()
            pool.join()
    """
    project.run(in_a_worker, **variables)
    second = project.call("[m.g(1), m.f(1)]", JITKIT_CACHE_DIR=project.root / "second", **variables)
    assert (second.value, second.compiled) == ([4, 2], [])

    halfway = "import m; report(lambda: m.f(1)); input(); report(lambda: m.g(1))"
    third = project.start(halfway, JITKIT_CACHE_DIR=project.root / "third", **variables)
    assert third.stdout.readline() == "REPORT [2, [], []]\n"
    server.kill()
    server.wait()
    third.stdin.write("\n")
    rest = finish(third)
    assert (rest.value, rest.compiled) == (4, ["g"])
    assert sum(line.startswith("warning") for line in rest.log) == 1


def test_a_bundle_serves(project, key):
    bundle, second = project.root / "bundle", project.root / "second"
    project.call("m.g(1)")
    jitkit("cache", "export", bundle, JITKIT_CACHE_DIR=project.cache, **key)
    jitkit("cache", "import", bundle, JITKIT_CACHE_DIR=second, **key)
    run = project.call("m.g(1)", JITKIT_CACHE_DIR=second)
    assert (run.value, run.compiled) == (4, [])


def test_a_remote_with_no_key_warns_and_compiles(project):
    project.write("m", MODULE)
    run = project.call("m.f(1)", JITKIT_CACHE_REMOTE=(project.root / "shared").as_uri())
    assert run.value == 2
    assert ["jitkit cache keygen" in it for it in run.warnings] == [True]
