"""Breakpoints. They are read from a mirror of the debugger's list, which comes whenever that changes."""

from __future__ import annotations

import types
from typing import Any

from . import _constants as c
from . import events
from ._frames import Frame, selected_frame
from ._link import call, error, guarded, require_bool, write
from ._values import Value, received

__all__ = ["Breakpoint", "BreakpointLocation", "FinishBreakpoint", "breakpoints", "rbreak"]

WATCH_COMMANDS = {c.WP_WRITE: "watch", c.WP_READ: "rwatch", c.WP_ACCESS: "awatch"}
ONE_CONDITION = "Only one stop condition allowed.  There is currently a {} stop condition defined for this breakpoint."

known: dict[int, Breakpoint] = {}

# The objects whose breakpoints are being set. The next new breakpoint is the last one's.
unborn: list[Breakpoint] = []


def mirrored(fact: str, writable: bool = False) -> Any:
    def change(self: Breakpoint, value: Any) -> None:
        self._change({fact: value})

    return property(lambda self: self._fact(fact), change if writable else None)


class Breakpoint:
    # It has none until the debugger has set it.
    _facts: Any = types.MappingProxyType({})

    def __init__(
        self,
        spec: str | None = None,
        type: int = c.BP_BREAKPOINT,
        wp_class: int = c.WP_WRITE,
        internal: bool = False,
        temporary: bool = False,
        source: str | None = None,
        function: str | None = None,
        label: str | None = None,
        line: int | str | None = None,
        qualified: bool = False,
    ) -> None:
        require_bool(10, qualified)
        if not isinstance(line, (int, str)) and line is not None:
            raise RuntimeError("Line keyword should be an integer or a string.")
        if type == c.BP_WATCHPOINT:
            if spec is None or wp_class not in WATCH_COMMANDS:
                raise error("A watchpoint needs an expression, and WP_WRITE, WP_READ or WP_ACCESS.")
            command = WATCH_COMMANDS[wp_class]
        elif type in (c.BP_BREAKPOINT, c.BP_HARDWARE_BREAKPOINT):
            command, spec = (
                "break",
                ("-qualified " if qualified else "") + location(spec, source, function, label, line),
            )
        else:
            raise error(
                "BP_CATCHPOINT not supported"
                if type == c.BP_CATCHPOINT
                else "Do not understand breakpoint type to set."
            )
        unborn.append(self)
        try:
            call("breakpoint", "create", command, spec, bool(temporary), bool(internal))
        finally:
            unborn[:] = [other for other in unborn if other is not self]
        if hasattr(self, "stop"):
            self._change({"consults_script": True})

    def is_valid(self) -> bool:
        return known.get(self._facts.get("number", 0)) is self

    def _fact(self, fact: str) -> Any:
        if not self.is_valid():
            raise RuntimeError(f"Breakpoint {self._facts.get('number', -1)} is invalid.")
        return self._facts[fact]

    def _change(self, change: dict[str, Any]) -> None:
        call("breakpoint", "change", self.number, change)

    def _should_stop(self) -> bool:
        """A `stop` method that fails stops the program."""
        return bool(guarded(lambda: bool(getattr(self, "stop", lambda: True)()), otherwise=True))

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "stop" and self.is_valid():
            if self.condition:
                raise RuntimeError(ONE_CONDITION.format("GDB"))
            self._change({"consults_script": True})
        super().__setattr__(name, value)

    def delete(self) -> None:
        call("breakpoint", "delete", self.number)

    number, location, expression, temporary = map(mirrored, ("number", "location", "expression", "temporary"))
    enabled, thread = mirrored("enabled", writable=True), mirrored("thread", writable=True)
    ignore_count, hit_count = mirrored("ignore_count", writable=True), mirrored("hit_count", writable=True)

    @property
    def task(self) -> None:
        """Only Ada has tasks."""

    @property
    def inferior(self) -> None:
        """A breakpoint is in every inferior, unless it is for one thread."""

    @property
    def type(self) -> int:
        return int(getattr(c, self._fact("type")))

    @property
    def visible(self) -> bool:
        return bool(self.number > 0)

    @property
    def pending(self) -> bool:
        return self.type == c.BP_BREAKPOINT and not self._fact("locations")

    @property
    def locations(self) -> list[BreakpointLocation]:
        return [BreakpointLocation(self, index) for index in range(len(self._fact("locations")))]

    @property
    def condition(self) -> Any:
        return self._fact("condition")

    @condition.setter
    def condition(self, condition: str | None) -> None:
        if condition and hasattr(self, "stop"):
            raise error(ONE_CONDITION.format("Python"))
        self._change({"condition": condition or None})

    @property
    def commands(self) -> str | None:
        return "".join(f"{line}\n" for line in self._fact("commands")) or None

    @commands.setter
    def commands(self, commands: str | None) -> None:
        self._change({"commands": (commands or "").splitlines()})

    @property
    def silent(self) -> bool:
        return bool(self._fact("commands")[:1] == ["silent"])

    @silent.setter
    def silent(self, silent: bool) -> None:
        self._change({"commands": ["silent"] * bool(silent) + self._fact("commands")[self.silent :]})

    def __repr__(self) -> str:
        if not self.is_valid():
            return "<gdb.Breakpoint (invalid)>"
        rest = "".join(f" {fact}={self._facts[fact]}" for fact in ("thread", "enable_count") if self._facts[fact])
        return f"<gdb.Breakpoint{'' if self.enabled else ' disabled'} number={self.number} hits={self.hit_count}{rest}>"


def location(spec: str | None, source: str | None, function: str | None, label: str | None, line: object) -> str:
    if spec is not None:
        if (source, function, label, line) != (None,) * 4:
            raise TypeError("Breakpoints specified with spec cannot have source, function, label or line defined.")
        return spec
    if (function, label, line) == (None,) * 3:
        if source is None:
            raise TypeError("Neither spec nor explicit location set.")
        raise RuntimeError("Specifying a source must also include a line, label or function.")
    parts = (source and f"'{source}'", function if line is None else line, label)
    return ":".join(str(part) for part in parts if part is not None)


class BreakpointLocation:
    def __init__(self, owner: Breakpoint, index: int) -> None:
        facts = owner._fact("locations")[index]
        self.owner, self._index = owner, index
        self.address, self.function, self.fullname = facts["address"], facts["function"], facts["fullname"]
        self.source = tuple(facts["source"]) if facts["source"] else None

    @property
    def enabled(self) -> bool:
        return bool(self.owner._fact("locations")[self._index]["enabled"])

    @enabled.setter
    def enabled(self, enabled: bool) -> None:
        self.owner._change({"location": [self._index, enabled]})

    def __repr__(self) -> str:
        source = f" source={self.source[0]}:{self.source[1]}" if self.source else ""
        function = f" in {self.function}" if self.function else ""
        state = "enabled" if self.enabled else "disabled"
        return f"<gdb.BreakpointLocation {state} address={self.address:#x}{source}{function}>"


class FinishBreakpoint(Breakpoint):
    """Stops, once, when a frame returns."""

    return_value: Value | None = None

    def __init__(self, frame: Frame | None = None, internal: bool = False) -> None:
        frame = frame or selected_frame()
        caller, function = frame.older(), frame.function()
        if caller is None:
            raise ValueError('"FinishBreakpoint" not meaningful in the outermost frame.')
        if caller.type() == c.DUMMY_FRAME:
            raise ValueError('"FinishBreakpoint" cannot be set on a dummy frame.')
        self._frame, self._caller = frame, caller
        self._returns = function.type.target() if function else None
        super().__init__(f"*{caller.pc():#x} thread {frame._name['thread']}", internal=internal, temporary=True)
        self._change({"consults_script": True})

    def _should_stop(self) -> bool:
        # A deeper call of the same function returns to the same address, and other lanes return with this one.
        if selected_frame().lane() != self._frame.lane() or self._frame.is_valid() or not self._caller.is_valid():
            return False
        if self._returns is not None and self._returns.strip_typedefs().code != c.TYPE_CODE_VOID:
            returned = guarded(call, "frame", "returned", self._caller._name, self._returns._number)
            self.return_value = returned and received(returned)
        stops = super()._should_stop()
        if not stops and self.is_valid():
            self.delete()
        return stops


def expire_finish_breakpoints(hit: list[Breakpoint]) -> None:
    """Deletes those whose frames have gone without returning."""
    for each in breakpoints():
        if isinstance(each, FinishBreakpoint) and each not in hit and not each._frame.is_valid():
            guarded(getattr(each, "out_of_scope", lambda: None))
            each.delete()


def update(described: list[dict[str, Any]]) -> None:
    """Takes the list of breakpoints. All are up to date before any listener runs, as one may change them again."""
    happened = []
    for facts in described:
        each = known.get(facts["number"])
        if each is None:
            each = known[facts["number"]] = unborn.pop() if unborn else Breakpoint.__new__(Breakpoint)
            happened.append((events.breakpoint_created, each))
        elif each._facts != facts:
            happened.append((events.breakpoint_modified, each))
        each._facts = facts
    gone = [known[number] for number in set(known) - {facts["number"] for facts in described}]
    for registry, each in happened + [(events.breakpoint_deleted, each) for each in gone]:
        if each.is_valid():
            registry._emit(each)
    for each in gone:
        known.pop(each._facts["number"], None)


def breakpoints() -> tuple[Breakpoint, ...]:
    return tuple(known.values())


def rbreak(regex: str) -> list[Breakpoint]:
    before = set(known)
    write(call("session", "execute", f"rbreak {regex}", False, True))
    return [each for number, each in known.items() if number not in before]
