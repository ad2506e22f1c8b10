"""Lets the kernels of custom operators, which `torch.library` registers, take tensors that are on the GPU."""

from collections.abc import Callable
from typing import Any

import torch

from . import tensors
from .mirrors import mirror_of


def _is_on_gpu(args: Any, kwargs: dict[str, Any]) -> bool:
    return any(map(mirror_of, tensors.tensors_in([args, list(kwargs.values())])))


def _register(own_impl: Callable[..., None]) -> Callable[..., None]:
    """Python kernels run outside all modes, and the dispatcher sees only tensors on the host."""

    def impl(library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **options: Any) -> None:
        key = dispatch_key or library.dispatch_key
        if library.ns in ("aten", "prims") or fn is torch.library.fallthrough_kernel or key == "Meta":
            return own_impl(library, op_name, fn, dispatch_key, **options)
        if key not in ("CPU", "CUDA"):
            return own_impl(library, op_name, tensors.in_mode(fn), dispatch_key, **options)
        kernels = vars(library).setdefault("_lanedb_kernels", {}).setdefault(op_name, {})
        is_first = not kernels
        kernels[key] = tensors.in_mode(fn)

        def choose(*args: Any, **kwargs: Any) -> Any:
            wanted = "CUDA" if _is_on_gpu(args, kwargs) else "CPU"
            if wanted not in kernels:
                raise NotImplementedError(f"Could not run '{op_name}' with arguments from the '{wanted}' backend.")
            return kernels[wanted](*args, **kwargs)

        if is_first:
            own_impl(library, op_name, choose, "CPU", **options)

    return impl


def install() -> None:
    torch.library.Library.impl = _register(torch.library.Library.impl)
