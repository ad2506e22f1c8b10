"""The events that scripts can listen for."""

from __future__ import annotations

from typing import Any, Callable

from ._link import guarded


class EventRegistry:
    def __init__(self) -> None:
        self._listeners: list[Callable[..., Any]] = []

    def connect(self, listener: Callable[..., Any]) -> None:
        if not callable(listener):
            raise RuntimeError("Function is not callable")
        self._listeners.append(listener)

    def disconnect(self, listener: Callable[..., Any]) -> None:
        if listener in self._listeners:
            self._listeners.remove(listener)

    def _emit(self, *event: object) -> None:
        for listener in list(self._listeners):
            guarded(listener, *event)


class Event:
    def __init__(self, **attributes: Any) -> None:
        vars(self).update(attributes)


class ThreadEvent(Event):
    """`inferior_thread` is the thread, or None if the event is about all of them."""


class ContinueEvent(ThreadEvent):
    """The program has been let go."""


class StopEvent(ThreadEvent):
    """`details` has the reason."""


class SignalEvent(StopEvent):
    """`stop_signal` names the signal."""


class BreakpointEvent(StopEvent):
    """`breakpoints` were hit, and `breakpoint` is the first."""


class NewThreadEvent(ThreadEvent):
    """A thread has begun."""


class ThreadExitedEvent(ThreadEvent):
    """A thread has ended."""


class ExitedEvent(Event):
    """The process of `inferior` has ended, with an `exit_code` unless a signal ended it."""


class NewInferiorEvent(Event):
    """`inferior` has been added."""


class InferiorDeletedEvent(Event):
    """`inferior` has been removed."""


class NewObjFileEvent(Event):
    """`new_objfile` has been loaded."""


class FreeObjFileEvent(Event):
    """`objfile` has been unloaded."""


class ClearObjFilesEvent(Event):
    """All that `progspace` had loaded is gone."""


class ExecutableChangedEvent(Event):
    """`progspace` has another program."""


class InferiorCallPreEvent(Event):
    """The thread `ptid` is about to call the function at `address`."""


class InferiorCallPostEvent(Event):
    """That call has returned."""


class MemoryChangedEvent(Event):
    """The user has written `length` bytes at `address`."""


class RegisterChangedEvent(Event):
    """The user has written to the register `regnum` of `frame`."""


class GdbExitingEvent(Event):
    """The debugger is about to exit with `exit_code`."""


before_prompt = EventRegistry()
breakpoint_created = EventRegistry()
breakpoint_deleted = EventRegistry()
breakpoint_modified = EventRegistry()
clear_objfiles = EventRegistry()
cont = EventRegistry()
executable_changed = EventRegistry()
exited = EventRegistry()
free_objfile = EventRegistry()
gdb_exiting = EventRegistry()
inferior_call = EventRegistry()
inferior_deleted = EventRegistry()
memory_changed = EventRegistry()
new_inferior = EventRegistry()
new_objfile = EventRegistry()
new_thread = EventRegistry()
register_changed = EventRegistry()
stop = EventRegistry()
thread_exited = EventRegistry()
