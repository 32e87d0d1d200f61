"""Triton's hits in CPU time, with its own cache and with jitkit's. No kernel is launched.

Each run is a new process that loads 12 matrix products, each once. There are three kinds of hit:

    process    the first, with all that Triton and the cache do once in a process
    function   the first of a `@triton.jit` function, whose source Triton then hashes
    variant    the same function with other constants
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
KINDS = {"process": slice(0, 1), "function": slice(2, None, 2), "variant": slice(1, None, 2)}
SIDES = {"stock": {}, "jitkit": {"TRITON_CACHE_MANAGER": "jitkit.triton:CacheManager"}}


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
    for index, shape in enumerate(SHAPES):
        if index % 2 == 0:
            function = triton.jit(product)
        constants = dict(zip("MNK", shape, strict=True))
        started = time.process_time()
        source = triton.compiler.ASTSource(function, signature, constants)
        kernels.append(triton.compile(source, target=GPUTarget("cuda", 80, 32)))
        seconds.append(time.process_time() - started)
    print(json.dumps(seconds))


def run(side: str, folder: str) -> list[float]:
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("TRITON_", "JITKIT_"))}
    variables |= {"TRITON_HOME": folder, "JITKIT_CACHE_DIR": folder, **SIDES[side]}
    variables["TRITON_DEFAULT_FP_FUSION"] = "1"  # Unset, it causes a warning.
    return json.loads(subprocess.check_output([sys.executable, __file__, "build"], env=variables))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        cold = {side: run(side, folder) for side in SIDES}
        rounds = [{side: run(side, folder) for side in SIDES} for _ in range(ROUNDS)]
    for side in SIDES:
        if median(sum(it[side][1:]) for it in rounds) > min(cold[side]):
            raise SystemExit(f"{side} compiled where it should have loaded")
    for kind, hits in KINDS.items():
        # A shared core has two speeds, so each run is compared with the one beside it.
        times = [{side: mean(it[side][hits]) for side in SIDES} for it in rounds]
        stock = median(it["stock"] for it in times) * 1e3
        report(f"triton/{kind}/stock", stock)
        report(f"triton/{kind}/jitkit", stock * median(it["jitkit"] / it["stock"] for it in times))


if __name__ == "__main__":
    build_all() if sys.argv[1:] else main()
