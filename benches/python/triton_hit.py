"""Triton's hits in CPU time, with its own cache and with jitkit's. No kernel is launched.

Each run is a new process that loads 12 matrix products, each once. The first includes what Triton
and the cache do once in a process.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from statistics import mean, median

import triton
import triton.language as tl
from figures import report
from triton.backends.compiler import GPUTarget

ROUNDS = 15
SHAPES = [(m, n, k) for m in (32, 64, 128) for n in (64, 128) for k in (32, 64)]
SIDES = {"stock": {}, "jitkit": {"TRITON_CACHE_MANAGER": "jitkit.triton:CacheManager"}}


@triton.jit
def product(a, b, c, size, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    columns = tl.program_id(1) * N + tl.arange(0, N)[None, :]
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, size, K):
        inner = start + tl.arange(0, K)
        left = tl.load(a + rows * size + inner[None, :])
        total += tl.dot(left, tl.load(b + inner[:, None] * size + columns))
    tl.store(c + rows * size + columns, total)


def build_all() -> None:
    signature = {"a": "*fp16", "b": "*fp16", "c": "*fp32", "size": "i32"}
    signature |= dict.fromkeys("MNK", "constexpr")
    seconds, kernels = [], []
    for shape in SHAPES:
        started = time.process_time()
        source = triton.compiler.ASTSource(product, signature, dict(zip("MNK", shape, strict=True)))
        kernels.append(triton.compile(source, target=GPUTarget("cuda", 80, 32)))
        seconds.append(time.process_time() - started)
    print(json.dumps(seconds))


def run(side: str, folder: str) -> list[float]:
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("TRITON_", "JITKIT_"))}
    variables |= {"TRITON_HOME": folder, "JITKIT_CACHE_DIR": folder, **SIDES[side]}
    return json.loads(subprocess.check_output([sys.executable, __file__, "build"], env=variables))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        cold = {side: run(side, folder) for side in SIDES}
        rounds = [{side: run(side, folder) for side in SIDES} for _ in range(ROUNDS)]
    for side in SIDES:
        if median(sum(it[side][1:]) for it in rounds) > min(cold[side]):
            raise SystemExit(f"{side} compiled where it should have loaded")
        report(f"triton/first/{side}", median(it[side][0] for it in rounds) * 1e3)
        report(f"triton/further/{side}", median(mean(it[side][1:]) for it in rounds) * 1e3)


if __name__ == "__main__":
    build_all() if sys.argv[1:] else main()
