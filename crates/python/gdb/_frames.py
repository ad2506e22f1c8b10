"""Frames. One stays valid while its call lasts, whatever runs meanwhile."""

from __future__ import annotations

from typing import Any

from . import _constants as c
from ._architecture import Architecture, RegisterDescriptor, architecture_at
from ._link import call, class_name, error
from ._symbols import Block, Symbol, Symtab_and_line, lookup_symbol
from ._values import Value, received

__all__ = [
    "Frame",
    "current_language",
    "frame_stop_reason_string",
    "invalidate_cached_frames",
    "newest_frame",
    "selected_frame",
]

LANGUAGES = {"Cpp": "c++", "Assembly": "asm", "Other": "unknown", None: "unknown"}

STOP_REASONS = (
    "no reason",
    "unwinder did not report frame ID",
    "outermost",
    "not enough registers or memory available to unwind further",
    "previous frame inner to this frame (corrupt stack?)",
    "previous frame identical to this frame (corrupt stack?)",
    "frame did not save the PC",
    "<unavailable>",
)


class Frame:
    def __init__(self, name: dict[str, Any]) -> None:
        self._name = name

    def _fact(self, fact: str) -> Any:
        facts = call("frame", "describe", self._name)
        self._name["level"] = facts["level"]
        return facts[fact]

    def _at(self, level: int) -> Frame | None:
        name = call("frame", "at", self._name["thread"], self._name["lane"], level) if level >= 0 else None
        return Frame(name) if name else None

    def is_valid(self) -> bool:
        try:
            self.level()
        except error:
            return False
        return True

    def name(self) -> Any:
        return self._fact("name")

    def level(self) -> int:
        return int(self._fact("level"))

    def pc(self) -> int:
        return int(self._fact("pc"))

    def type(self) -> int:
        return int(getattr(c, self._fact("type")))

    def language(self) -> str:
        return language_name(self._fact("language"))

    def lane(self) -> int:
        """The lane whose call it is."""
        return int(self._name["lane"])

    def architecture(self) -> Architecture:
        return architecture_at(self.pc())

    def older(self) -> Frame | None:
        return self._at(self.level() + 1)

    def newer(self) -> Frame | None:
        return self._at(self.level() - 1)

    def static_link(self) -> None:
        """None of lanedb's languages has functions that see another's frame."""

    def unwind_stop_reason(self) -> int:
        return c.FRAME_UNWIND_NO_REASON if self.older() else c.FRAME_UNWIND_OUTERMOST

    def select(self) -> None:
        call("frame", "select", self._name)

    def function(self) -> Symbol | None:
        facts = call("frame", "function", self._name)
        return Symbol(facts) if facts else None

    def find_sal(self) -> Symtab_and_line:
        return Symtab_and_line(*call("frame", "line", self._name))

    def block(self) -> Block:
        number = call("frame", "block", self._name)
        if number is None:
            raise RuntimeError("Cannot locate block for frame.")
        return Block(number)

    def read_register(self, register: Any) -> Value:
        if isinstance(register, int):
            names = [each.name for each, number, _ in self.architecture()._registers if number == register]
            register = names[0] if names else ""
        if not isinstance(register, (str, RegisterDescriptor)):
            raise TypeError("Invalid type for register")
        self.level()
        try:
            return received(call("frame", "register", self._name, str(register)))
        except error:
            raise ValueError("Bad register") from None

    def read_var(self, variable: Symbol | str, block: Block | None = None) -> Value:
        if block is not None and not isinstance(block, Block):
            raise TypeError(f"argument 2 must be gdb.Block, not {class_name(block)}")
        if isinstance(variable, Symbol):
            return variable.value(self)
        if not isinstance(variable, str):
            raise TypeError(f"argument 1 must be gdb.Symbol or str, not {class_name(variable)}")
        if block is not None:
            symbol, _ = lookup_symbol(variable, block)
            if symbol:
                return symbol.value(self)
        elif variable.replace("::", "_").replace("$", "_").isidentifier():
            try:
                return received(call("frame", "variable", self._name, variable))
            except error as failure:
                if not str(failure).startswith("No symbol"):
                    raise
        raise ValueError(f"Variable '{variable}' not found.")

    def _identity(self) -> tuple[Any, ...]:
        return tuple(self._name[part] for part in ("pid", "thread", "lane", "id"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Frame) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __str__(self) -> str:
        return f"{{{self._name['id']}}}"

    def __repr__(self) -> str:
        return f"<gdb.Frame level={self.level()} frame-id={self}>" if self.is_valid() else "<gdb.Frame (invalid)>"


def language_name(language: Any) -> str:
    return LANGUAGES.get(language) or str(language).lower()


def current_language() -> str:
    return language_name(call("session", "language"))


def selected_frame() -> Frame:
    return Frame(call("frame", "selected"))


def newest_frame() -> Frame:
    selected = selected_frame()
    return selected._at(0) or selected


def invalidate_cached_frames() -> None:
    """No frame is kept here, and the debugger's go when memory or registers change."""


def frame_stop_reason_string(reason: int) -> str:
    if not 0 <= reason < len(STOP_REASONS):
        raise ValueError("Invalid frame stop reason.")
    return STOP_REASONS[reason]
