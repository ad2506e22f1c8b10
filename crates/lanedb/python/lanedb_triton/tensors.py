"""Makes tensors on the host pass for tensors on the GPU: `device="cuda"`, `.cuda()`, `.is_cuda` and the rest."""

import functools
import sys
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import torch
import torch.utils._device
from torch.overrides import TorchFunctionMode

from . import mirrors
from .mirrors import mirror_of, put_on_gpu

GPU = torch.device("cuda", 0)
Tensor = torch.Tensor

# What a tensor on the GPU answers.
_ANSWERS = {
    Tensor.device.__get__: GPU,
    Tensor.is_cuda.__get__: True,
    Tensor.is_cpu.__get__: False,
    Tensor.get_device: 0,
}
_EMPTY = {torch.empty, torch.empty_like, torch.empty_strided, Tensor.new_empty, Tensor.new_empty_strided}
_BACKWARD = {Tensor.backward, torch.autograd.backward, torch.autograd.grad}
# On a GPU these sum their gradients in 32 bits. The host's versions use 16 for such tensors, and so miss tolerances.
_NORMALIZATIONS = {torch.layer_norm, torch.nn.functional.layer_norm, torch.group_norm, torch.nn.functional.group_norm}
# By name, the functions that autocast runs in 32 bits on a GPU, and not on the host.
_AUTOCAST_WIDENS = {
    *("__pow__", "__rdiv__", "__rpow__", "__rtruediv__", "pow", "reciprocal", "rsqrt", "erfinv", "softplus"),
    *("acos", "asin", "cosh", "sinh", "tan", "exp", "expm1", "log", "log10", "log1p", "log2"),
    *("sum", "cumprod", "cumsum", "logsumexp", "softmax", "softmin", "log_softmax"),
    *("norm", "normalize", "renorm", "group_norm", "layer_norm", "dist", "pdist", "cosine_similarity"),
}


class _Thread(threading.local):
    # Whether the gradients that autograd is working out are those of a tensor on the GPU.
    is_in_gpu_backward = False


_thread = _Thread()


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, (tuple, list)):
        for item in value:
            if isinstance(item, (Tensor, tuple, list)):
                yield from tensors_in(item)


def is_gpu(device: Any) -> bool:
    """Whether a device is the GPU, of which there is one."""
    device = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    if device.type == "cuda" and device.index not in (None, 0):
        raise RuntimeError(f"invalid device ordinal: under lanedb PyTorch has one GPU, and {device} is not it")
    return bool(device.type == "cuda")


def _aim_at_host(function: Any, args: list[Any], kwargs: dict[str, Any]) -> tuple[Any, bool | None]:
    """Changes a call to make its result on the host, and says whether it was meant for the GPU, if it names a place."""
    if kwargs.get("pin_memory"):
        kwargs["pin_memory"] = False
    if function is Tensor.cuda:
        is_gpu(kwargs.pop("device", None) or (args[1] if len(args) > 1 and args[1] is not None else GPU))
        del args[1:]
        return Tensor.to, True
    if function is Tensor.type and len(args) > 1 and not isinstance(args[1], torch.dtype):
        name = args[1] if isinstance(args[1], str) else f"{args[1].__module__}.{args[1].__name__}"
        args[1] = name.replace(".cuda.", ".")
        return function, ".cuda." in name
    if function is Tensor.cpu:
        return function, False
    if function is Tensor.pin_memory:
        return Tensor.clone, False
    if function in (Tensor.to, Tensor.type_as) and len(args) > 1:
        if isinstance(args[1], Tensor):
            return function, mirror_of(args[1]) is not None
        if isinstance(args[1], (str, int, torch.device)):
            to_gpu = is_gpu(args[1])
            args[1] = "cpu" if to_gpu else args[1]
            return function, to_gpu
    if kwargs.get("device") is not None and function is not torch._C._nn._parse_to:
        to_gpu = is_gpu(kwargs["device"])
        kwargs["device"] = "cpu" if to_gpu else kwargs["device"]
        return function, to_gpu
    return function, None


def _in_single_precision(function: Callable[..., Any], stays_wide: bool = False) -> Callable[..., Any]:
    def widened(value: Any) -> Any:
        return value.float() if isinstance(value, Tensor) and value.dtype in (torch.float16, torch.bfloat16) else value

    def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*map(widened, args), **{name: widened(value) for name, value in kwargs.items()})
        return result if stays_wide else result.to((args[0] if args else kwargs["input"]).dtype)

    return call


def _with_autocast(function: Callable[..., Any]) -> Callable[..., Any]:
    """Runs a function on the GPU's tensors under the host's autocast, set as the GPU's is."""
    is_enabled, kind = torch.is_autocast_enabled("cuda"), torch.get_autocast_dtype("cuda")
    if is_enabled and getattr(function, "__name__", "") in _AUTOCAST_WIDENS:
        function = _in_single_precision(function, stays_wide=True)

    def call(*args: Any, **kwargs: Any) -> Any:
        with torch.autocast("cpu", kind, is_enabled, cache_enabled=False):
            return function(*args, **kwargs)

    return call


def _call(function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    inputs = list(tensors_in([args, list(kwargs.values())]))
    on_gpu = any(map(mirror_of, inputs))
    function, to_gpu = _aim_at_host(function, args, kwargs)
    adapted = function
    if on_gpu and (torch.is_autocast_enabled("cuda") or torch.is_autocast_enabled("cpu")):
        adapted = _with_autocast(function)
    elif on_gpu and function in _NORMALIZATIONS:
        adapted = _in_single_precision(function)
    before = _thread.is_in_gpu_backward
    _thread.is_in_gpu_backward = on_gpu if function in _BACKWARD else before
    try:
        result = adapted(*args, **kwargs)
    finally:
        _thread.is_in_gpu_backward = before
    if not on_gpu and not to_gpu:
        return result

    def is_new(tensor: Any) -> bool:
        with torch._C.DisableTorchFunction():
            return all(mirrors.storage_of(tensor) is not mirrors.storage_of(given) for given in inputs)

    if to_gpu is not None and isinstance(result, Tensor) and to_gpu != bool(mirror_of(result)) and not is_new(result):
        # A move that was nothing to PyTorch must still make a copy.
        result = result.clone()
    if to_gpu is not False:
        for tensor in filter(is_new, tensors_in(result)):
            put_on_gpu(tensor)
            if function in _EMPTY and (mirror := mirror_of(tensor)):
                mirror.begin_unwritten()
    return result


class _Mode(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if args and isinstance(args[0], Tensor) and (mirror := mirror_of(args[0])):
            if function in _ANSWERS:
                return _ANSWERS[function]
            if function is Tensor.type and len(args) == 1 and not kwargs:
                return function(*args).replace("torch.", "torch.cuda.")
            if function is Tensor.__repr__:
                return in_mode(torch._tensor_str._str)(*args, **(kwargs or {}))
            if function is Tensor.numpy and not (kwargs or {}).get("force"):
                raise TypeError("can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() first.")
            # PyTorch's and Triton's own code asks only to compare addresses, or to see their alignment.
            if function is Tensor.data_ptr and not is_library(sys._getframe(1)):
                mirrors.exposed.add(mirror)
                return mirrors.pointer(args[0], mirror)
        return _call(function, list(args), dict(kwargs or {}))


def is_library(frame: FrameType) -> bool:
    """Whether a frame is PyTorch's, Triton's or ours. The code that Triton generates is in no module."""
    return frame.f_globals.get("__name__", "triton").partition(".")[0] in ("torch", "triton", __package__)


def in_mode(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        with _Mode():
            return function(*args, **kwargs)

    return call


def _with_gradients_on_gpu(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Autograd makes gradients where no mode sees them, and runs a function's own `backward` outside all modes."""

    def call(*args: Any, **kwargs: Any) -> Any:
        for gradient in tensors_in(args) if _thread.is_in_gpu_backward else ():
            put_on_gpu(gradient)
        return backward(*args, **kwargs)

    return in_mode(call)


def _with_default_device(context: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
    """What `torch.set_default_device` does to a call, which it sees after our mode has."""
    kwargs = dict(kwargs or {})
    if function in torch.utils._device._device_constructors() and kwargs.get("device") is None:
        return _call(function, list(args), {**kwargs, "device": context.device})
    return function(*args, **kwargs)


def _tag_of(storage: Any) -> str | None:
    """Where `torch.save` says that a storage was."""
    return str(GPU) if hasattr(getattr(storage, "_untyped_storage", storage), "_lanedb_mirror") else None


def _with_map_location(load: Callable[..., Any]) -> Callable[..., Any]:
    """A file holds storages, which are restored where no mode sees them."""

    @functools.wraps(load)
    def call(f: Any, map_location: Any = None, *args: Any, **kwargs: Any) -> Any:
        def restore(storage: Any, saved_on: str) -> Any:
            wanted = map_location.get(saved_on, saved_on) if isinstance(map_location, dict) else map_location
            if is_gpu(wanted or saved_on):
                mirrors.give_mirror(getattr(storage, "_untyped_storage", storage))
            return storage

        is_own = callable(map_location) or str(map_location) == "meta"
        return load(f, map_location if is_own else restore, *args, **kwargs)

    return call


def install() -> None:
    torch.load = _with_map_location(torch.load)
    torch.serialization.register_package(0, _tag_of, lambda storage, tag: None)
    _Mode().__enter__()
    # Modes are each thread's own.
    thread: Any = threading.Thread
    thread._bootstrap_inner = in_mode(thread._bootstrap_inner)
    node = torch.autograd.function.BackwardCFunction
    for name in ("apply", "apply_boxed"):
        if name in vars(node):
            setattr(node, name, _with_gradients_on_gpu(getattr(node, name)))
    torch.utils._device.DeviceContext.__torch_function__ = _with_default_device
