"""Adapts Triton's AMD driver, which launches through lanedb's libamdhip64, to tensors that are on the host."""

import importlib
import itertools
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from triton.backends import backends

from . import hip, mirrors
from .mirrors import Mirror, mirror_of
from .tensors import is_library

# The launcher is given the grid, the stream, the function, two kinds of metadata and two hooks before the arguments.
_LEADING = 9
_CALLERS = 4


def _named(name: str, argument: Any) -> Iterator[tuple[Mirror, str]]:
    """The tensors in an argument, which may be a tuple, a descriptor or a tensor that is reinterpreted."""
    if isinstance(argument, torch.Tensor):
        if mirror := mirror_of(argument):
            yield mirror, name
    elif isinstance(argument, tuple):
        for index, item in enumerate(argument):
            yield from _named(f"{name}[{index}]", item)
    elif isinstance(getattr(argument, "base", None), torch.Tensor):
        yield from _named(name, argument.base)


def _callers() -> list[tuple[str, str, int]]:
    """The innermost frames that are the program's own."""
    frames = traceback.walk_stack(sys._getframe())
    own = ((frame.f_code, line) for frame, line in frames if not is_library(frame))
    return [(code.co_name, os.path.abspath(code.co_filename), line) for code, line in itertools.islice(own, _CALLERS)]


class _Launch(TorchFunctionMode):  # type: ignore[misc]
    """Copies each tensor to the GPU as the launcher asks for its address."""

    def __init__(self, names: dict[Mirror, str]) -> None:
        super().__init__()
        self._names = names
        # The tensors keep their storages alive until those are copied back.
        self.copied: dict[Mirror, Any] = dict.fromkeys(mirrors.exposed)
        for mirror in self.copied:
            mirror.copy_in()

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is not torch.Tensor.data_ptr or not (mirror := mirror_of(args[0])):
            return function(*args, **(kwargs or {}))
        pointer = mirrors.pointer(args[0], mirror, self._names.get(mirror))
        if mirror not in self.copied:
            mirror.copy_in()
        self.copied[mirror] = args[0]
        return pointer


def _launcher(base: Any) -> Any:
    class Launcher(base):  # type: ignore[misc]
        def __init__(self, source: Any, metadata: Any) -> None:
            super().__init__(source, metadata)
            self._parameters: list[str] = getattr(getattr(source, "fn", None), "arg_names", [])

        def __call__(self, *args: Any) -> None:
            names: dict[Mirror, str] = {}
            for parameter, argument in zip(self._parameters, args[_LEADING:], strict=False):
                for mirror, name in _named(parameter, argument):
                    names[mirror] = f"{names[mirror]} and {name}" if mirror in names else name
            hip.set_launch_site(_callers())
            with _Launch(names) as launch:
                super().__call__(*args)
            hip.synchronize()
            for mirror in launch.copied:
                mirror.copy_out()

    return Launcher


def _try_once(call: Callable[[], object], quantiles: Any = None, **options: Any) -> Any:
    """Runs a configuration, for the checker to see. Its time here means nothing, so all tie and the first one wins."""
    call()
    return 1.0 if quantiles is None else [1.0] * len(quantiles)


def install() -> None:
    if "amd" not in backends:
        return
    from triton.backends.amd import driver

    driver.HIPLauncher = _launcher(driver.HIPLauncher)
    driver.HIPDriver.get_benchmarker = lambda self: _try_once
    # There is no cache to flush.
    driver.HIPDriver.get_empty_cache_for_benchmark = lambda self: torch.empty(0, device="cuda")
    testing: Any = importlib.import_module("triton.testing")
    testing.do_bench_cudagraph = lambda fn, rep=20, *args, **options: testing.do_bench(fn, 0, rep, *args, **options)
    if "nvidia" in backends:
        backends["nvidia"].driver.is_active = staticmethod(lambda: False)

    # What is compiled and tuned here is cached apart from what a real GPU uses.
    compiler = backends["amd"].compiler
    variant, own_hash = os.path.basename(os.path.dirname(os.path.dirname(__file__))), compiler.hash
    if os.environ.get("LANEDB_TRITON_VARIABLES") == "1":
        from . import variables

        variant += "-variables" * variables.install(compiler)
    compiler.hash = lambda self: f"{own_hash(self)}-{variant}"
