"""Indexes a tensor out of range, which PyTorch's kernel asserts against."""

import torch

values = torch.arange(10, device="cuda")
print(values[torch.tensor([3, 12], device="cuda")])
