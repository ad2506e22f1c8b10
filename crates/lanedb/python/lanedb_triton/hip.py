"""The few calls of lanedb's libamdhip64 that tensors need."""

import ctypes
import os
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p

# The library is preloaded, so its functions are among the process's own.
_process = ctypes.CDLL(None)
_label = getattr(_process, "__lanedbLabelAllocation", None)

_OUT_OF_MEMORY = 2
_BY_ADDRESS = 4


def is_present() -> bool:
    return _label is not None


def _check(status: int) -> None:
    if status != 0:
        _process.hipGetErrorString.restype = c_char_p
        kind = MemoryError if status == _OUT_OF_MEMORY else RuntimeError
        raise kind(f"HIP error: {_process.hipGetErrorString(status).decode()}")


def allocate(size: int) -> int:
    address = c_void_p()
    _check(_process.hipMalloc(byref(address), c_size_t(size)))
    return address.value or 0


def free(address: int) -> None:
    _check(_process.hipFree(c_void_p(address)))


def copy(to: int, source: int, size: int) -> None:
    _check(_process.hipMemcpy(c_void_p(to), c_void_p(source), c_size_t(size), _BY_ADDRESS))


def label(address: int, text: str) -> None:
    """Has findings call an allocation by these words."""
    assert _label is not None
    _check(_label(c_void_p(address), text.encode()))


def set_launch_site(frames: list[tuple[str, str, int]]) -> None:
    """Says where the next launch is made: each frame's function, file and line, as `attribution` reads them."""
    text = b"\xff" * 8 + b"".join(os.fsencode(f"{field}\0") for frame in frames for field in frame)
    _check(_process["__lanedbSetLaunchSite"](text + bytes(8), c_size_t(len(text) // 8 + 1)))


def synchronize() -> None:
    _check(_process.hipDeviceSynchronize())


def memory() -> tuple[int, int]:
    """The bytes that are free, and the bytes in all."""
    available, total = c_size_t(), c_size_t()
    _check(_process.hipMemGetInfo(byref(available), byref(total)))
    return available.value, total.value


def attribute(number: int) -> int:
    """One of `hipDeviceAttribute_t`."""
    value = c_int()
    _check(_process.hipDeviceGetAttribute(byref(value), number, 0))
    return value.value


def names() -> tuple[str, str]:
    """The device's `name` and `gcnArchName`."""
    properties = ctypes.create_string_buffer(1472)
    _check(_process.hipGetDevicePropertiesR0600(properties, 0))
    return properties.value.decode(), ctypes.string_at(ctypes.addressof(properties) + 1160).decode()


def version() -> str:
    number = c_int()
    _check(_process.hipRuntimeGetVersion(byref(number)))
    return f"{number.value // 10**7}.{number.value // 10**5 % 100}.{number.value % 10**5}"


def are_equal(address: int, expected: bytes) -> bool:
    """Whether the host's memory has these bytes."""
    return bool(_process.memcmp(c_void_p(address), expected, c_size_t(len(expected))) == 0)
