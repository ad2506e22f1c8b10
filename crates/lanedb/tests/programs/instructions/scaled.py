"""Matrix products that Triton compiles to gfx950's scaled MFMA and transposing loads, beside PyTorch's."""

from typing import Any

import torch
import triton
import triton.language as tl

DEPTH = 128
FLOAT4 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


@triton.jit
def tile(rows: tl.constexpr, columns: tl.constexpr) -> tl.tensor:
    return tl.arange(0, rows)[:, None] * columns + tl.arange(0, columns)[None, :]


@triton.jit
def plain(a: tl.tensor, b: tl.tensor, out: tl.tensor, side: tl.constexpr) -> None:
    tl.store(out + tile(side, side), tl.dot(tl.load(a + tile(side, 128)), tl.load(b + tile(128, side))))


@triton.jit
def scaled(
    a: tl.tensor,
    a_scales: tl.tensor,
    b: tl.tensor,
    b_scales: tl.tensor,
    out: tl.tensor,
    side: tl.constexpr,
    kind: tl.constexpr,
) -> None:
    left, left_scales = tl.load(a + tile(side, 128)), tl.load(a_scales + tile(side, 4))
    right, right_scales = tl.load(b + tile(64, side)), tl.load(b_scales + tile(side, 4))
    tl.store(out + tile(side, side), tl.dot_scaled(left, left_scales, kind, right, right_scales, "e2m1"))


def report(kernel: Any, wanted: torch.Tensor, out: torch.Tensor) -> None:
    words = {word for word in kernel.asm["amdgcn"].split() if "_tr_b" in word or word.startswith("v_mfma")}
    print(torch.equal(out.cpu(), wanted), *sorted(words))


def factors(scales: torch.Tensor) -> torch.Tensor:
    return (2.0 ** (scales.float() - 127)).repeat_interleave(32, dim=1)


def main() -> None:
    torch.manual_seed(0)
    for side, dtype in (32, torch.float16), (16, torch.float8_e4m3fn):
        a, b = (torch.randint(-4, 5, shape).to(dtype) for shape in ((side, DEPTH), (DEPTH, side)))
        out = torch.empty(side, side, device="cuda")
        report(plain[(1,)](a.cuda(), b.cuda(), out, side), a.float() @ b.float(), out)
    for side, dtype, kind in (16, torch.float8_e4m3fn, "e4m3"), (32, torch.float8_e5m2, "e5m2"):
        a, codes = torch.randint(-4, 5, (side, DEPTH)).to(dtype), torch.randint(0, 16, (DEPTH, side))
        b = (codes[0::2] | codes[1::2] << 4).to(torch.uint8)
        a_scales, b_scales = (torch.randint(125, 129, (side, 4), dtype=torch.uint8) for _ in "ab")
        out = torch.empty(side, side, device="cuda")
        kernel = scaled[(1,)](a.cuda(), a_scales.cuda(), b.cuda(), b_scales.cuda(), out, side, kind)
        report(kernel, (a.float() * factors(a_scales)) @ (FLOAT4[codes] * factors(b_scales).T), out)


main()
