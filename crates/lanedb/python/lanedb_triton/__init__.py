"""Runs Triton's kernels on the virtual GPU, for a PyTorch that has no GPU.

This module is imported by every Python under lanedb, so it imports little and does nothing until PyTorch is imported.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


class _Watcher:
    """Finds no module itself, and acts once PyTorch or Triton has been imported."""

    def __init__(self) -> None:
        self.imported: set[str] = set()
        self.is_virtual = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in ("torch", "triton") or name in self.imported:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is not None and spec.origin is not None:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_adapt(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name and name not in self.imported:
                    self.adapt(name)

            loader.exec_module = execute_and_adapt
        return spec

    def adapt(self, name: str) -> None:
        from importlib.util import find_spec

        self.imported.add(name)
        if name == "torch" and find_spec("triton") and not sys.modules["torch"].cuda.is_available():
            from . import cuda

            self.is_virtual = cuda.install()
        if self.is_virtual and "triton" in self.imported:
            from . import driver

            driver.install()


def watch_imports() -> None:
    sys.meta_path.insert(0, _Watcher())
