"""GDB's Python API, as its manual describes it. The debugger is another process, which `_link` talks to."""

from __future__ import annotations

import collections
from typing import Any, Callable

from . import _objfiles as _objfiles
from . import _symbols as _symbols
from . import _values as _values
from . import events as events
from . import printing as printing
from . import types as types
from ._architecture import *
from ._breakpoints import *
from ._commands import *
from ._constants import *
from ._frames import *
from ._inferiors import *
from ._link import *
from ._objfiles import *
from ._parameters import *
from ._printers import *
from ._symbols import *
from ._types import *
from ._values import *

# The GDB whose API this is. Scripts choose what to use by it.
VERSION = "16.3"
HOST_CONFIG = TARGET_CONFIG = "x86_64-linux-gnu"

pretty_printers: list[Any] = []
type_printers: list[Any] = []
xmethods: list[Any] = []
prompt_hook: Callable[[str], Any] | None = None

_posted: collections.deque[Callable[[], object]] = collections.deque()


def post_event(event: Callable[[], object]) -> None:
    """Has `event` called at the next stop or prompt. Any thread may do this."""
    if not callable(event):
        raise RuntimeError("Posted event is not callable")
    _posted.append(event)


def host_charset() -> str:
    return "UTF-8"


def target_charset() -> str:
    return "UTF-8"


def target_wide_charset() -> str:
    return "UTF-32LE"


# The classes of events are in this module too, and every class prints as one of this module's.
globals().update({name: each for name, each in vars(events).items() if name.endswith(("Event", "Registry"))})
for _each in list(globals().values()):
    if isinstance(_each, type) and _each.__module__.startswith("gdb."):
        _each.__module__ = "gdb"
