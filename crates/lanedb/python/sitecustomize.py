"""Python runs this at start-up under lanedb, which puts its folder first in PYTHONPATH.

It takes that folder off the path again, runs the sitecustomize that it has hidden, and waits for PyTorch and Triton.
"""

import os
import sys

OLDEST_PYTHON = (3, 10)


def _start() -> None:
    folder = os.path.dirname(__file__)
    if sys.version_info >= OLDEST_PYTHON:
        import lanedb_triton

        lanedb_triton.watch_imports()
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        sys.modules[__name__] = ours
        if error.name != __name__:
            raise


_start()
