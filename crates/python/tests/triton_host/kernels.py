"""What the tests' programs import: a kernel, and a way to compile it with no GPU."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

#: For each `build` so far, whether Triton says that it loaded the kernel.
hits = []
triton.knobs.compilation.listener = lambda cache_hit, **_: hits.append(cache_hit)


@triton.jit
def double(pointer, BLOCK: tl.constexpr):
    at = pointer + tl.arange(0, BLOCK)
    tl.store(at, tl.load(at) * 2)


def build(block=64, target=("cuda", 80, 32), **options):
    signature = {"pointer": "*fp32", "BLOCK": "constexpr"}
    source = triton.compiler.ASTSource(double, signature, {"BLOCK": block})
    return triton.compile(source, target=GPUTarget(*target), options=options)
