"""The copies of tensors that kernels work on.

PyTorch computes on the host, so a tensor "on the GPU" has its storage there too, and that storage has a mirror. Each
launch copies the storages that it may reach into their mirrors, and back.
"""

import ctypes
import os
import sys
import weakref
from typing import Any

import torch

from . import hip

# What `torch.empty` gives, over and over. No program fills a tensor with it.
_UNWRITTEN = bytes.fromhex("c3a5f77f5b96fbff")


class Usage:
    """The bytes of the storages that are on the GPU, as they were when they came there."""

    current = 0
    peak = 0

    def add(self, size: int) -> None:
        self.current += size
        self.peak = max(self.peak, self.current)

    def reset_peak(self, device: Any = None) -> None:
        self.peak = self.current


usage = Usage()


class Mirror:
    """An allocation of device memory for one storage, made when a kernel first needs it."""

    def __init__(self, storage: Any) -> None:
        self._storage = weakref.ref(storage)
        self._address = 0
        self._size = 0
        self._label = ""
        self._process = os.getpid()
        # While a storage from `torch.empty` has these bytes, only kernels have written it. It isn't copied in then, so
        # the checker knows which parts are still unwritten.
        self._untouched: bytes | None = None
        self._usage, self._counted = usage, storage.nbytes()
        usage.add(self._counted)

    def __del__(self) -> None:
        self._usage.add(-self._counted)
        if self._address and not sys.is_finalizing() and self._process == os.getpid():
            hip.free(self._address)

    def begin_unwritten(self) -> None:
        host, size = self._host()
        if size >= len(_UNWRITTEN):
            self._untouched = (_UNWRITTEN * (size // len(_UNWRITTEN) + 1))[:size]
            ctypes.memmove(host, self._untouched, size)

    def address(self, name: str | None = None) -> int:
        """Its first byte, which findings are to call `name`."""
        size = self._host()[1]
        if self._process != os.getpid():
            self._address, self._size, self._process, self._untouched = 0, 0, os.getpid(), None
        if size != self._size:
            hip.free(self._address)
            self._address, self._size, self._label = 0, 0, ""
            self._address, self._size = hip.allocate(size), size
        label = f"the tensor {name}" if name else self._label or "a tensor"
        if self._address and label != self._label:
            hip.label(self._address, label)
            self._label = label
        return self._address

    def copy_in(self) -> None:
        address, (host, size) = self.address(), self._host()
        if self._untouched is None or len(self._untouched) != size or not hip.are_equal(host, self._untouched):
            self._untouched = None
            hip.copy(address, host, size)

    def copy_out(self) -> None:
        host, size = self._host()
        hip.copy(host, self._address, size)
        if self._untouched is not None:
            self._untouched = ctypes.string_at(host, size) if size < 2**31 else None

    def _host(self) -> tuple[int, int]:
        storage = self._storage()
        return (0, 0) if storage is None else (storage.data_ptr(), storage.nbytes())


# Those whose addresses the program has asked for. Any kernel may find one in memory.
exposed: "weakref.WeakSet[Mirror]" = weakref.WeakSet()


def storage_of(tensor: Any) -> Any:
    """Its storage, or None if it has none in the host's memory. Torch functions must be disabled."""
    try:
        return tensor.untyped_storage() if tensor.is_cpu else None
    except RuntimeError:
        return None


def mirror_of(tensor: Any) -> Mirror | None:
    """Its storage's mirror, if it is on the GPU."""
    with torch._C.DisableTorchFunction():
        return getattr(storage_of(tensor), "_lanedb_mirror", None)


def put_on_gpu(tensor: Any) -> None:
    with torch._C.DisableTorchFunction():
        storage = storage_of(tensor)
    if storage is not None:
        give_mirror(storage)


def give_mirror(storage: Any) -> None:
    if not hasattr(storage, "_lanedb_mirror"):
        storage._lanedb_mirror = Mirror(storage)


def pointer(tensor: Any, mirror: Mirror, name: str | None = None) -> int:
    """The address of its first element on the GPU."""
    with torch._C.DisableTorchFunction():
        return mirror.address(name) + int(tensor.storage_offset() * tensor.element_size())
