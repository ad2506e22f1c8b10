"""`torch.cuda`, for one GPU on which all work has ended by the time its call returns."""

import contextlib
import time
from types import SimpleNamespace
from typing import Any

import torch

from . import hip, operators, tensors
from .mirrors import usage

# Numbers of `hipDeviceAttribute_t`, by PyTorch's names for them.
_ATTRIBUTES = {
    "major": 23,
    "minor": 61,
    "multi_processor_count": 63,
    "warp_size": 87,
    "max_threads_per_multi_processor": 57,
    "regs_per_multiprocessor": 72,
    "shared_memory_per_block": 74,
    "shared_memory_per_multiprocessor": 76,
    "L2_cache_size": 19,
}
_TENSOR_TYPES = ("Bool", "Byte", "Char", "Short", "Int", "Long", "Half", "BFloat16", "Float", "Double")


def _nothing(*args: Any, **kwargs: Any) -> None:
    """What waiting and tidying come to, when no work is ever pending and no memory is cached."""


class Event:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._nanoseconds: int | None = None

    def record(self, stream: Any = None) -> None:
        self._nanoseconds = time.perf_counter_ns()

    def elapsed_time(self, end: "Event") -> float:
        if self._nanoseconds is None or end._nanoseconds is None:
            raise RuntimeError("Both events must be recorded before calculating elapsed time.")
        return (end._nanoseconds - self._nanoseconds) / 1e6

    def query(self) -> bool:
        return True

    synchronize = wait = _nothing


class Stream(contextlib.nullcontext[None]):
    """Every stream is the null stream."""

    cuda_stream = 0
    device = tensors.GPU

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record()
        return event

    def query(self) -> bool:
        return True

    def is_capturing(self) -> bool:
        return False

    synchronize = wait_event = wait_stream = _nothing


class _GeneratorType(type):
    """Makes the generators of the GPU on the host, where its random numbers are drawn."""

    def __call__(cls, device: Any = "cpu") -> Any:
        return torch._C.Generator("cpu" if tensors.is_gpu(device) else device)

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, torch._C.Generator)


def _properties(device: Any = None) -> SimpleNamespace:
    name, architecture = hip.names()
    numbers = {name: hip.attribute(number) for name, number in _ATTRIBUTES.items()}
    return SimpleNamespace(name=name, gcnArchName=architecture, total_memory=hip.memory()[1], **numbers)


class _Choice(contextlib.nullcontext[None]):
    """`torch.cuda.device`, with one device to choose."""

    idx = 0

    def __init__(self, device: Any) -> None:
        super().__init__()
        if device is not None and device != -1:
            tensors.is_gpu(device)


class _TensorType(type):
    """Such as `torch.cuda.FloatTensor`."""

    def __call__(cls, *args: Any) -> Any:
        return getattr(torch, cls.__name__)(*args).cuda()

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, getattr(torch, cls.__name__)) and value.is_cuda


def _tensor_type(element: str) -> _TensorType:
    name = f"{element}Tensor"
    return _TensorType(name, (), {"__module__": "torch.cuda", "dtype": getattr(torch, name).dtype})


class _NoGraph:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError("under lanedb PyTorch has no CUDA graphs")


def install() -> bool:
    """Gives PyTorch its GPU, and says whether it could. Nothing starts the virtual GPU until it is used."""
    if not hip.is_present():
        return False
    stream = Stream()
    replacements = {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "set_device": lambda device: _Choice(device).enter_result,
        "device": _Choice,
        "device_of": lambda tensor: contextlib.nullcontext(),
        "is_initialized": lambda: True,
        "CUDAGraph": _NoGraph,
        **{f"{name}Tensor": _tensor_type(name) for name in _TENSOR_TYPES},
        "get_device_properties": _properties,
        "get_device_name": lambda device=None: hip.names()[0],
        "get_device_capability": lambda device=None: (_properties().major, _properties().minor),
        "mem_get_info": lambda device=None: hip.memory(),
        "is_bf16_supported": lambda including_emulation=True: True,
        "is_current_stream_capturing": lambda: False,
        "current_stream": lambda device=None: stream,
        "default_stream": lambda device=None: stream,
        "stream": lambda stream: contextlib.nullcontext(),
        "Stream": Stream,
        "ExternalStream": Stream,
        "Event": Event,
        "manual_seed": torch.default_generator.manual_seed,
        "manual_seed_all": torch.default_generator.manual_seed,
        "get_rng_state": lambda device=None: torch.get_rng_state(),
        "set_rng_state": lambda state, device=None: torch.set_rng_state(state),
        **dict.fromkeys(["init", "synchronize", "set_stream", "empty_cache"], _nothing),
    }
    memory = {
        **dict.fromkeys(["memory_allocated", "memory_reserved"], lambda device=None: usage.current),
        **dict.fromkeys(["max_memory_allocated", "max_memory_reserved"], lambda device=None: usage.peak),
        **dict.fromkeys(["reset_peak_memory_stats", "reset_max_memory_allocated"], usage.reset_peak),
    }
    vars(torch.cuda).update(replacements | memory)
    vars(torch.cuda.memory).update(memory)
    if hasattr(torch, "accelerator"):
        shared = ("is_available", "device_count", "current_stream", "set_stream", "synchronize", "empty_cache")
        vars(torch.accelerator).update(
            {name: replacements[name] for name in shared} | memory,
            current_accelerator=lambda check_available=False: torch.device("cuda"),
            current_device_index=replacements["current_device"],
            set_device_index=replacements["set_device"],
            device_index=_Choice,
        )
    # Triton asks this for the stream, if PyTorch is built for a GPU.
    torch._C._cuda_getCurrentRawStream = lambda device: stream.cuda_stream
    torch.Generator = _GeneratorType("Generator", (), {})
    torch.version.hip, torch.version.cuda = hip.version(), None
    tensors.install()
    operators.install()
    return True
