"""A Triton kernel that stores far beyond its tensor."""

import torch
import triton
import triton.language as tl


@triton.jit
def fill(out, stride, size: tl.constexpr):
    offsets = tl.arange(0, size).to(tl.int64) * stride
    tl.store(out + offsets, 1.0)  # @triton-store


fill[(1,)](torch.zeros(128, device="cuda"), 1 << 30, 128)  # @triton-launch
torch.cuda.synchronize()
