"""Inferiors, their memory, their threads and the lanes of those."""

from __future__ import annotations

import base64
import builtins
import contextlib
import functools
import re
from typing import Any, Iterator, Sequence

from . import events
from ._architecture import Architecture, architecture_at
from ._frames import Frame
from ._link import call, error
from ._objfiles import Progspace
from ._values import Value, encoded, operand, parse_and_eval

__all__ = [
    "Inferior",
    "InferiorThread",
    "Lane",
    "TargetConnection",
    "connections",
    "inferiors",
    "selected_inferior",
    "selected_lane",
    "selected_thread",
]

# How much memory one request reads.
CHUNK = 1 << 20

known: dict[int, Inferior] = {}
current = 1


class TargetConnection:
    """The one way in which lanedb reaches programs."""

    num, type, description, details = 1, "native", "Native process", None

    def is_valid(self) -> bool:
        return True

    def __repr__(self) -> str:
        return '<gdb.TargetConnection num=1, what="native">'


NATIVE = TargetConnection()


class Inferior:
    def __init__(self, number: int) -> None:
        self._number, self._progspace = number, Progspace(self)
        self._pid, self._was_attached = 0, False
        self._threads: dict[int, InferiorThread] = {}
        # What `pid` says while the listeners of an exit run.
        self._exiting = 0

    def is_valid(self) -> bool:
        return known.get(self._number) is self

    @property
    def num(self) -> int:
        if not self.is_valid():
            raise RuntimeError("Inferior no longer exists.")
        return self._number

    @contextlib.contextmanager
    def _selected(self) -> Iterator[None]:
        before = current
        if self.num != before:
            call("inferior", "select", self.num)
        try:
            yield
        finally:
            if current != before:
                call("inferior", "select", before)

    def _call(self, family: str, request: str, *arguments: Any) -> Any:
        with self._selected():
            return call(family, request, *arguments)

    @property
    def pid(self) -> int:
        return known[self.num]._pid or self._exiting

    @property
    def progspace(self) -> Progspace:
        return known[self.num]._progspace

    @property
    def was_attached(self) -> bool:
        return known[self.num]._was_attached

    @property
    def connection(self) -> TargetConnection | None:
        return NATIVE if self.pid else None

    @property
    def connection_num(self) -> int | None:
        return NATIVE.num if self.pid else None

    @property
    def main_name(self) -> str | None:
        return "main" if self.progspace.symbol_file else None

    @property
    def arguments(self) -> Any:
        return self._call("inferior", "arguments") or None

    @arguments.setter
    def arguments(self, arguments: str | Sequence[str]) -> None:
        if not isinstance(arguments, str):
            quoted = (re.sub(r"[^\w@%+=:,./\n-]", r"\\\g<0>", word).replace("\n", "'\n'") for word in arguments)
            arguments = " ".join(word or "''" for word in quoted)
        self._call("inferior", "set_arguments", arguments)

    def set_env(self, name: str, value: str) -> None:
        self._call("inferior", "set_environment", name, value)

    def unset_env(self, name: str) -> None:
        self._call("inferior", "set_environment", name, None)

    def clear_env(self) -> None:
        self._call("inferior", "set_environment", None, None)

    def architecture(self) -> Architecture:
        with self._selected():
            return architecture_at(0)

    def _thread(self, number: int) -> InferiorThread:
        if number not in self._threads:
            self._threads[number] = InferiorThread(self, number)
        return self._threads[number]

    def threads(self) -> tuple[InferiorThread, ...]:
        return tuple(map(self._thread, call("inferior", "threads", self.num))) if self.pid else ()

    def thread_from_handle(self, handle: Any) -> InferiorThread | None:
        threads = self.threads()
        wanted = bytes(handle.bytes if isinstance(handle, Value) else memoryview(handle))
        return next((thread for thread in threads if thread._handle() == wanted), None)

    thread_from_thread_handle = thread_from_handle

    def _chunks(self, address: Any, length: int, overlap: int = 0) -> Iterator[tuple[int, bytes]]:
        for start in range(0, length, CHUNK):
            size = min(CHUNK + overlap, length - start)
            yield start, base64.b64decode(self._call("inferior", "read", operand(address), start, size))

    def read_memory(self, address: Any, length: Any) -> memoryview:
        if not 0 <= int(length) < 1 << 48:
            raise builtins.MemoryError
        data = bytearray().join(chunk for _, chunk in self._chunks(address, int(length)))
        return memoryview(data).cast("c") if data else memoryview(data)  # type: ignore[return-value]

    def write_memory(self, address: Any, buffer: Any, length: int | None = None) -> None:
        data = buffer.encode() if isinstance(buffer, str) else memoryview(buffer).tobytes()
        self._call("inferior", "write", operand(address), encoded(data[:length]))

    def search_memory(self, address: Any, length: Any, pattern: Any) -> int | None:
        wanted = pattern.encode() if isinstance(pattern, str) else memoryview(pattern).tobytes()
        if int(length) <= 0:
            raise ValueError("Search range is empty.")
        for start, chunk in self._chunks(address, int(length), overlap=len(wanted)):
            if wanted in chunk:
                return int(address + 0) + start + chunk.index(wanted)
        return None

    def __repr__(self) -> str:
        return f"<gdb.Inferior num={self.num}, pid={self.pid}>" if self.is_valid() else "<gdb.Inferior (invalid)>"


class InferiorThread:
    """A host thread or a wave."""

    def __init__(self, inferior: Inferior, number: int) -> None:
        self.inferior, self.global_num, self.details = inferior, number, None

    def _facts(self) -> Any:
        is_current = self.inferior.is_valid() and self.inferior._threads.get(self.global_num) is self
        facts = is_current and call("inferior", "thread", self.global_num)
        return facts if facts and not facts["exited"] else None

    def _fact(self, fact: str) -> Any:
        facts = self._facts()
        if not facts:
            raise RuntimeError("Thread no longer exists.")
        return facts[fact]

    def is_valid(self) -> bool:
        return self._facts() is not None

    @functools.cached_property
    def num(self) -> int:
        """Its number within its inferior. One that has gone before it is asked has only its global number."""
        return int((call("inferior", "thread", self.global_num) or {"local": self.global_num})["local"])

    @property
    def name(self) -> Any:
        return self._fact("name")

    @name.setter
    def name(self, name: str | None) -> None:
        call("inferior", "rename", self.global_num, name)

    @property
    def ptid_string(self) -> str:
        return str(self._fact("target_id"))

    @property
    def ptid(self) -> tuple[int, int, int]:
        """A wave has no task of the kernel's, and is told apart by its number."""
        task = re.search(r"(?:LWP|process) (\d+)", self.ptid_string)
        return (self.inferior.pid, int(task[1]), 0) if task else (self.inferior.pid, 1, self.global_num)

    def _handle(self) -> bytes | None:
        block = re.match(r"Thread (0x\w+)", self.ptid_string)
        return int(block[1], 16).to_bytes(8, "little") if block else None

    def handle(self) -> bytes:
        handle = self._handle()
        if handle is None:
            raise RuntimeError("Thread handle not found.")
        return handle

    def is_running(self) -> bool:
        return bool(self._fact("running"))

    def is_stopped(self) -> bool:
        return not self.is_running()

    def is_exited(self) -> bool:
        return bool(self._fact("exited"))

    def _switch(self, lane: int | None) -> None:
        self._fact("lane")
        call("inferior", "switch", self.global_num, lane)

    def switch(self) -> None:
        self._switch(None)

    @property
    def group(self) -> tuple[int, ...] | None:
        """A wave's `blockIdx`."""
        return tuple(self._fact("group") or ()) or None

    @property
    def lane(self) -> Lane:
        """The lane that is selected whenever the thread is."""
        return Lane(self, self._fact("lane"))

    def lanes(self) -> tuple[Lane, ...]:
        """The lanes that hold a work-item. A host thread has one."""
        return tuple(Lane(self, number) for number in range(self._fact("lanes")))

    def __repr__(self) -> str:
        if not self.is_valid():
            return "<gdb.InferiorThread (invalid)>"
        return f'<gdb.InferiorThread id={self.inferior.num}.{self.num} target-id="{self.ptid_string}">'


class Lane:
    """One work-item of a wave. GDB has no such class."""

    def __init__(self, thread: InferiorThread, number: int) -> None:
        self.thread, self.num = thread, number

    @property
    def work_item(self) -> tuple[int, ...] | None:
        """Its `threadIdx`."""
        work_items = self.thread._fact("work_items")
        return tuple(work_items[self.num]) if work_items else None

    def is_active(self) -> bool:
        return self.num in call("inferior", "active_lanes", self.thread.global_num)

    def switch(self) -> None:
        self.thread._switch(self.num)

    def newest_frame(self) -> Frame:
        name = self.thread.inferior._call("frame", "at", self.thread.global_num, self.num, 0)
        if name is None:
            raise error("No stack.")
        return Frame(name)

    def parse_and_eval(self, expression: str) -> Value:
        """The value in this lane, at the selected frame's level. The selection stays as it is."""
        before = Frame(call("frame", "selected"))
        level = before.level() if before._name["thread"] == self.thread.global_num else 0
        try:
            (self.newest_frame()._at(level) or self.newest_frame()).select()
            return parse_and_eval(expression)
        finally:
            before.select()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Lane) and (self.thread, self.num) == (other.thread, other.num)

    def __hash__(self) -> int:
        return hash((self.thread, self.num))

    def __repr__(self) -> str:
        return f"<gdb.Lane thread={self.thread.num} lane={self.num}>"


def update(described: list[tuple[int, int | None, str | None, bool]], selected: int) -> None:
    """Takes each inferior's number, process and program, and whether it was attached to."""
    global current
    current, is_first = selected, not known
    for number, pid, program, was_attached in described:
        is_new = number not in known
        inferior = known[number] = known.get(number) or Inferior(number)
        inferior._was_attached = was_attached
        if inferior._pid != (pid or 0):
            inferior._pid, inferior._threads = pid or 0, {}
        if is_new and not is_first:
            events.new_inferior._emit(events.NewInferiorEvent(inferior=inferior))
        if inferior.progspace.executable_filename != program:
            inferior.progspace.executable_filename = program
            events.executable_changed._emit(events.ExecutableChangedEvent(progspace=inferior.progspace, reload=False))
    for number in set(known) - {facts[0] for facts in described}:
        events.inferior_deleted._emit(events.InferiorDeletedEvent(inferior=known[number]))
        del known[number]


announced: dict[int, InferiorThread] = {}


def update_threads(described: list[tuple[int, int]]) -> None:
    """Takes each thread's global number and its inferior's."""
    global announced
    old = announced
    new = announced = {number: known[owner]._thread(number) for number, owner in described if owner in known}
    for thread in [thread for number, thread in old.items() if new.get(number) is not thread]:
        events.thread_exited._emit(events.ThreadExitedEvent(inferior_thread=thread))
    for thread in [thread for number, thread in new.items() if old.get(number) is not thread]:
        events.new_thread._emit(events.NewThreadEvent(inferior_thread=thread))


def inferiors() -> tuple[Inferior, ...]:
    return tuple(known.values())


def selected_inferior() -> Inferior:
    return known[current]


def selected_thread() -> InferiorThread | None:
    number = call("inferior", "selected_thread")
    return None if number is None else selected_inferior()._thread(number)


def selected_lane() -> Lane | None:
    thread = selected_thread()
    return thread.lane if thread else None


def connections() -> list[TargetConnection]:
    return [NATIVE] if any(inferior._pid for inferior in inferiors()) else []
