"""Times a Numba program of 50 entries, started from a Redis 20 ms away and from its own folder."""

import asyncio
import os
import socket
import statistics
import sys
import tempfile
import time
from pathlib import Path

from figures import report

FUNCTIONS = 50
ROUNDS = 7
LATENCY = 0.020
FUNCTION = """
@numba.njit(cache=True)
def f{n}(a):
    return (a * {n} + 1.0).sum()
f{n}(numpy.ones(3))
"""


async def pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, delay: float) -> None:
    while data := await reader.read(1 << 20):
        asyncio.get_running_loop().call_later(delay, writer.write, data)
    writer.close()


async def relay_to(path: str) -> asyncio.Server:
    """A connection takes one round trip to make, and a request one more."""

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await asyncio.sleep(LATENCY)
        answers, requests = await asyncio.open_unix_connection(path)
        pumps = pump(reader, requests, LATENCY), pump(answers, writer, 0)
        await asyncio.gather(*pumps, return_exceptions=True)

    return await asyncio.start_server(serve, sock=socket.create_server(("127.0.0.1", 0)))


async def run(*arguments: str | Path, **variables: str) -> float:
    started = time.perf_counter()
    process = await asyncio.create_subprocess_exec(
        sys.executable, *arguments, env=os.environ | variables, stdout=asyncio.subprocess.DEVNULL
    )
    if await process.wait():
        raise SystemExit(f"{arguments} failed")
    return time.perf_counter() - started


async def measure(folder: Path, port: int) -> None:
    script, secret, public = folder / "program.py", folder / "secret", folder / "public"
    functions = "".join(FUNCTION.format(n=n) for n in range(FUNCTIONS))
    check = f"assert len(sys.argv) > 1 or f{FUNCTIONS - 1}.stats.cache_hits"
    script.write_text(f"import sys, numba, numpy\n{functions}{check}", encoding="utf-8")
    await run("-m", "jitkit", "cache", "keygen", secret, "--public", public)

    def settings(cache: str, key: Path | None) -> dict[str, str]:
        local = {"JITKIT_NUMBA": "on", "JITKIT_CACHE_DIR": str(folder / cache)}
        remote = {"JITKIT_CACHE_REMOTE": f"redis://127.0.0.1:{port}"}
        return local | remote | {"JITKIT_CACHE_KEY_FILE": str(key)} if key else local

    await run(script, "fill", **settings("warm", secret))
    rounds = [
        (await run(script, **settings("warm", None)), await run(script, **settings(f"{n}", public)))
        for n in range(ROUNDS)
    ]
    report("far/local", statistics.median(local for local, _ in rounds))
    report("far/ratio", statistics.median(far / local for local, far in rounds))


async def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/redis.sock"
        options = ["--port", "0", "--unixsocket", path, "--save", "", "--logfile", f"{folder}/log"]
        server = await asyncio.create_subprocess_exec("redis-server", *options)
        try:
            async with await relay_to(path) as relay:
                await measure(Path(folder), relay.sockets[0].getsockname()[1])
        finally:
            server.kill()
            await server.wait()


if __name__ == "__main__":
    asyncio.run(main())
