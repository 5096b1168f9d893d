"""Compiles a Triton kernel to a code object, with no GPU: `dequantize.py gfx942 out.hsaco [--plain | FLAG...]`."""

# mypy: disable-error-code="import-not-found, import-untyped, untyped-decorator, misc"
import sys
from pathlib import Path

import lanesmith_triton
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def dequantize(packed: tl.tensor, out: tl.tensor, scale: tl.tensor, count: tl.tensor) -> None:
    """Each word holds eight weights of four bits, around a zero point of 8."""
    words = tl.program_id(0) * 256 + tl.arange(0, 256)
    places = tl.arange(0, 8)
    weights = (tl.load(packed + words, words < count)[:, None] >> (4 * places)[None, :]) & 15
    tl.store(out + 8 * words[:, None] + places[None, :], (weights - 8) * scale, words[:, None] < count)


def main(processor: str, output: str, *flags: str) -> None:
    if flags != ("--plain",):
        lanesmith_triton.enable(*flags, verbose=True)
    source = ASTSource(dequantize, {"packed": "*i32", "out": "*fp32", "scale": "fp32", "count": "i32"})
    target = GPUTarget("hip", processor, 64 if processor.startswith("gfx9") else 32)
    Path(output).write_bytes(triton.compile(source, target=target).asm["hsaco"])


if __name__ == "__main__":
    main(*sys.argv[1:])
