"""Runs inside the program's interpreter, and calls `ctermid` at each line where the debugger wants to stop.

The debugger reads this code's frame to learn why, by the name of the function. It leaves its plan in the memory at
`PLAN`, and runs this text again to have the plan read. With no debugger there, `ctermid` changes nothing.

From 3.12 on, only the code that has a breakpoint or is being stepped is watched. Before that a trace function sees
every call. Only built-in modules are imported, as the interpreter may still be starting.
"""

import _thread
import posix
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

PLAN: int = globals()["PLAN"]
PLAN_SIZE: int = globals()["PLAN_SIZE"]
INSTALLED: "list[str]" = globals()["INSTALLED"]
HELPER = "<lanedb>"


class Helper:
    def __init__(self) -> None:
        self.monitoring: Any = getattr(sys, "monitoring", None)
        self.address = 0
        self.plan = b""
        self.lines: dict[str, set[int]] = {}
        self.thread = 0
        self.goal = ""
        self.beyond = 0
        self.lingers = False
        self.frames: list[FrameType] = []
        self.watched: set[CodeType] = set()
        self.tool: int | None = None

    def refresh(self) -> None:
        """Takes in the plan, if it has changed."""
        with open("/proc/self/mem", "rb", buffering=0) as memory:
            plan = posix.pread(memory.fileno(), PLAN_SIZE, self.address).partition(b"\0")[0]
        if plan == self.plan:
            return
        self.plan = plan
        places, step = eval(plan or b"[], None", {})
        _, self.thread, depth, self.goal, self.beyond, self.lingers = step or (0, 0, 0, "", 0, False)
        self.lines = {}
        for name, line in places:
            self.lines.setdefault(name, set()).add(line)
        stacks = {thread: stack_of(frame) for thread, frame in sys._current_frames().items()}
        self.frames = stacks.get(self.thread, [])[:depth]
        running = [frame for stack in stacks.values() for frame in stack]
        if self.monitoring:
            self.monitor(running)
        else:
            self.trace(running)

    def lines_of(self, code: "CodeType") -> "set[int] | tuple[()]":
        return self.lines.get(code.co_filename.rpartition("/")[2], ())

    def wants(self, code: "CodeType") -> bool:
        if self.goal == "step" and is_users(code):
            return True
        lines = self.lines_of(code)
        return bool(lines) and any(line in lines for _, _, line in code.co_lines())

    def at_line(self, frame: "FrameType", line: int) -> None:
        if self.ends_step(frame, line):
            self.stop_at_step()
        elif line in self.lines_of(frame.f_code):
            self.stop_at_line()

    def ends_step(self, frame: "FrameType", line: int) -> bool:
        if _thread.get_ident() != self.thread or not self.frames:
            return False
        if frame is self.frames[-1]:
            return self.goal != "finish" and line > self.beyond
        return frame in self.frames or (self.goal == "step" and is_users(frame.f_code))

    def at_return(self, frame: "FrameType", value: object) -> None:
        if self.goal == "finish" and self.frames and frame is self.frames[-1]:
            self.stop_at_return(value)

    def stop_at_line(self) -> None:
        posix.ctermid()
        self.refresh()

    def stop_at_step(self) -> None:
        posix.ctermid()
        self.refresh()
        # A kernel that the step has launched is yet to start.
        while self.lingers:
            time.sleep(0.01)
            posix.ctermid()
            self.refresh()

    def stop_at_return(self, value: object) -> None:
        posix.ctermid()
        self.refresh()

    def monitor(self, running: "list[FrameType]") -> None:
        monitoring, events = self.monitoring, self.monitoring.events
        if self.tool is None:
            self.tool = next(tool for tool in (4, 3, 0) if monitoring.get_tool(tool) is None)
            monitoring.use_tool_id(self.tool, "lanedb")
            monitoring.register_callback(self.tool, events.PY_START, self.on_start)
            monitoring.register_callback(self.tool, events.PY_RESUME, self.on_start)
            monitoring.register_callback(self.tool, events.LINE, self.on_line)
            monitoring.register_callback(self.tool, events.PY_RETURN, self.on_return)
            monitoring.register_callback(self.tool, events.PY_YIELD, self.on_return)
        kept = {frame.f_code for frame in running if frame in self.frames or self.wants(frame.f_code)}
        for code in self.watched - kept:
            monitoring.set_local_events(self.tool, code, 0)
        self.watched = set()
        for frame in running:
            if frame.f_code in kept:
                self.watch(frame.f_code)
        monitoring.set_events(self.tool, events.PY_START | events.PY_RESUME if self.plan else 0)
        monitoring.restart_events()

    def watch(self, code: "CodeType") -> None:
        events = self.monitoring.events
        self.watched.add(code)
        self.monitoring.set_local_events(self.tool, code, events.LINE | events.PY_RETURN | events.PY_YIELD)

    def on_start(self, code: "CodeType", _offset: int) -> object:
        if self.wants(code):
            self.watch(code)
        return self.monitoring.DISABLE

    def on_line(self, code: "CodeType", line: int) -> object:
        if not self.frames and line not in self.lines_of(code):
            return self.monitoring.DISABLE
        self.at_line(sys._getframe(1), line)
        return None

    def on_return(self, _code: "CodeType", _offset: int, value: object) -> object:
        if self.goal != "finish":
            return self.monitoring.DISABLE
        self.at_return(sys._getframe(1), value)
        return None

    def trace(self, running: "list[FrameType]") -> None:
        tracer = self.on_call if self.plan else None
        for frame in running:
            if frame in self.frames or self.wants(frame.f_code):
                frame.f_trace = self.on_event
        sys.settrace(tracer)
        if hasattr(sys.modules.get("threading"), "settrace"):
            sys.modules["threading"].settrace(tracer)

    def on_call(self, frame: "FrameType", _event: str, _argument: object) -> "Any":
        code = frame.f_code
        if code.co_name == "start" and frame.f_globals.get("__name__") == "threading":
            frame.f_globals["settrace"](self.on_call)
        return self.on_event if self.wants(code) else None

    def on_event(self, frame: "FrameType", event: str, argument: object) -> "Any":
        if event == "line":
            self.at_line(frame, frame.f_lineno)
        elif event == "return":
            self.at_return(frame, argument)
        return self.on_event


def is_users(code: "CodeType") -> bool:
    name = code.co_filename
    return not name.startswith("<") and not any(folder in name for folder in INSTALLED)


def stack_of(frame: "FrameType | None") -> "list[FrameType]":
    """The program's own frames, outermost first."""
    stack = []
    while frame:
        if frame.f_code.co_filename != HELPER:
            stack.append(frame)
        frame = frame.f_back
    return stack[::-1]


try:
    helper = sys.__dict__.setdefault("_lanedb_helper", Helper())
    helper.address = PLAN
    helper.refresh()
except Exception as error:  # noqa: BLE001
    print(f"lanedb can't watch this interpreter's lines: {error!r}", file=sys.stderr)
