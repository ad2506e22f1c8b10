"""A Triton script as it is written for a GPU. With an argument, it makes mistakes."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def twice(values):
    return values * 2  # @helper


@triton.jit
def scale(source, target, count, MASKED: tl.constexpr, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(source + offsets, mask=offsets < count, other=0)  # @load
    values = twice(values)
    tl.store(target + offsets, values, mask=offsets < count if MASKED else None)  # @store


@triton.autotune([triton.Config({"K": 16}), triton.Config({"K": 32}, num_warps=2)], key=[])
@triton.jit
def product(a, b, out, K: tl.constexpr):
    rows = tl.arange(0, 32)
    total = tl.zeros((32, 32), tl.float32)
    for start in range(0, 32, K):
        inner = start + tl.arange(0, K)
        left = tl.load(a + 32 * rows[:, None] + inner)
        total += tl.dot(left, tl.load(b + 32 * inner[:, None] + rows))  # @dot
    tl.store(out + 32 * rows[:, None] + rows, total)


@triton.jit
def follow(pointers):
    cell = tl.load(pointers).to(tl.pointer_type(tl.float32))
    tl.store(cell, tl.load(cell) + 1)


def doubled(x, masked=True):
    y = torch.empty_like(x)
    scale[(triton.cdiv(x.numel(), 128),)](x, y, x.numel(), MASKED=masked, BLOCK=128)
    return y


class Double(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return doubled(x)

    @staticmethod
    def backward(context, gradient):
        return doubled(gradient.contiguous() + torch.zeros(1, device="cuda"))


x = torch.arange(1000.0).cuda()
if sys.argv[1:]:
    doubled(x, masked=False)
    doubled(torch.empty(1000, device="cuda"))
    sys.exit()

print(x.device, doubled(x[8:]).is_cuda, x.cpu().is_cuda, int(doubled(x).sum()))
a, out = (x[:32, None] + x[:32]).half(), torch.empty(32, 32, device=x.device)
product[(1,)](a, torch.eye(32).to(a), out)
print(torch.equal(out, a.float()))

Double.apply(x.requires_grad_()).sum().backward()
print(x.grad.device, x.grad[:2].tolist())

bias = torch.zeros(2, dtype=torch.half, device="cuda", requires_grad=True)
torch.nn.functional.layer_norm(bias.new_ones(60000, 2), (2,), bias.new_ones(2), bias).sum().backward()
assert bias.grad.tolist() == [60000, 60000]

cell = torch.ones(1, device="cuda")
follow[(1,)](torch.tensor([cell.data_ptr()], device="cuda"))
print(cell.item())

schema = "(Tensor x) -> Tensor"
operator = torch.library.custom_op("test::doubled", doubled, mutates_args=(), device_types="cuda", schema=schema)
layer = torch.nn.Linear(2, 2).cuda()
with torch.autocast("cuda", torch.bfloat16):
    hidden = layer(cell.repeat(2))
hidden.sum().backward()
torch.optim.Adam(layer.parameters()).step()
torch.save(cell, "cell.pt")
print(operator(torch.load("cell.pt")), hidden.dtype, torch.cuda.max_memory_allocated() > 4000)

try:
    doubled(x.detach().cpu())
except ValueError:
    print("a tensor on the host is refused")
