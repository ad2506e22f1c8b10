"""Symbols, blocks, source files and lines."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any, Iterator, NamedTuple

import gdb

from . import _constants as c
from . import _objfiles
from ._link import call
from ._types import TAGGED, Type, type_of
from ._values import Value, received

__all__ = [
    "Block",
    "LineTable",
    "LineTableEntry",
    "Symbol",
    "Symtab",
    "Symtab_and_line",
    "block_for_pc",
    "decode_line",
    "find_pc_line",
    "format_address",
    "lookup_global_symbol",
    "lookup_static_symbol",
    "lookup_static_symbols",
    "lookup_symbol",
]


class InObjfile:
    """Something that lasts as long as its object file is loaded."""

    _objfile: int | None

    def is_valid(self) -> bool:
        return self._objfile is None or self._objfile in _objfiles.known


class Symbol(InObjfile):
    def __init__(self, facts: dict[str, Any]) -> None:
        self._facts, self._objfile, kind = facts, facts["objfile"], facts["kind"]
        self.name = self.print_name = str(facts["name"])
        self.linkage_name = facts.get("linkage_name") or self.name
        self.type: Type = type_of(facts["type"])
        self.line, self.symtab = facts["line"], symtab_of(facts["symtab"])
        self.needs_frame, self.is_artificial = facts.get("needs_frame", False), facts.get("is_artificial", False)
        self.is_argument, self.is_constant = kind == "argument", kind == "constant"
        self.is_function, self.is_variable = kind == "function", kind == "variable"
        storage = c.SYMBOL_LOC_COMPUTED if self.needs_frame else c.SYMBOL_LOC_STATIC
        classes = {"function": c.SYMBOL_LOC_BLOCK, "constant": c.SYMBOL_LOC_CONST, "type": c.SYMBOL_LOC_TYPEDEF}
        self.addr_class: int = classes.get(kind, storage)

    def value(self, frame: gdb.Frame | None = None) -> Value:
        if frame is not None and not isinstance(frame, gdb.Frame):
            raise TypeError("argument must be a frame")
        if self.addr_class == c.SYMBOL_LOC_TYPEDEF:
            raise TypeError("cannot get the value of a type")
        if self.is_constant:
            return Value(int(self._facts["value"])).cast(self.type)
        if self.needs_frame and frame is None:
            raise gdb.error("symbol requires a frame to compute its value")
        return received(call("symbol", "value", self._facts["number"], frame and frame._name))

    def _is_in(self, domain: int | None) -> bool:
        is_type = self.addr_class == c.SYMBOL_LOC_TYPEDEF
        if domain == c.SYMBOL_STRUCT_DOMAIN:
            return is_type and self.type.code in TAGGED
        if domain == c.SYMBOL_FUNCTION_DOMAIN:
            return bool(self.is_function)
        return is_type if domain == c.SYMBOL_TYPE_DOMAIN else domain in (None, c.SYMBOL_VAR_DOMAIN)

    @property
    def _is_global(self) -> bool:
        return bool(self._facts.get("is_external")) and "(anonymous namespace)" not in self.name

    def __str__(self) -> str:
        return self.print_name

    def __repr__(self) -> str:
        return f"<gdb.Symbol print_name={self}>" if self.is_valid() else "<gdb.Symbol (invalid)>"


class BlockIterator(InObjfile):
    def __init__(self, block: Block) -> None:
        self._objfile, self._symbols = block._objfile, iter(block._symbols)

    def __iter__(self) -> BlockIterator:
        return self

    def __next__(self) -> Symbol:
        return next(self._symbols)


class Block(InObjfile):
    """A compilation unit has two: the static one, and around it the global one."""

    def __init__(self, number: int, is_global: bool = False) -> None:
        facts = call("symbol", "block", number)
        self._number, self._parent, self._objfile = number, facts["parent"], facts["objfile"]
        self.is_global, self.is_static = is_global, self._parent is None and not is_global
        self.ranges = tuple(map(tuple, facts["ranges"]))
        self.start = min((start for start, _ in self.ranges), default=0)
        self.end = max((end for _, end in self.ranges), default=0)
        self.function = facts["function"] and Symbol(facts["function"])

    @property
    def superblock(self) -> Block | None:
        if self._parent is not None:
            return Block(self._parent)
        return None if self.is_global else Block(self._number, is_global=True)

    def _outwards(self) -> Iterator[Block]:
        block: Block | None = self
        while block is not None:
            yield block
            block = block.superblock

    @property
    def global_block(self) -> Block:
        return next(block for block in self._outwards() if block.is_global)

    @property
    def static_block(self) -> Block | None:
        return next((block for block in self._outwards() if block.is_static), None)

    @cached_property
    def _symbols(self) -> list[Symbol]:
        symbols = map(Symbol, call("symbol", "contents", self._number))
        return [each for each in symbols if self._parent is not None or each._is_global == self.is_global]

    def __iter__(self) -> BlockIterator:
        return BlockIterator(self)

    def __getitem__(self, name: str) -> Symbol:
        if not isinstance(name, str):
            raise TypeError("Expected a string object.")
        return {symbol.name: symbol for symbol in self._symbols}[name]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Block) and (self._number, self.is_global) == (other._number, other.is_global)

    def __hash__(self) -> int:
        return hash((self._number, self.is_global))

    def __repr__(self) -> str:
        if not self.is_valid():
            return "<gdb.Block (invalid)>"
        names, more = [symbol.name for symbol in self._symbols[:5]], len(self._symbols) - 5
        if more > 0:
            names.append(f"... ({more} more symbol{'s' if more > 1 else ''})")
        return f"<gdb.Block {self.function or '<anonymous>'} {{{', '.join(names)}}}>"


class LineTableEntry(NamedTuple):
    line: int
    pc: int


class LineTable(InObjfile):
    def __init__(self, symtab: Symtab) -> None:
        self._objfile = symtab._objfile
        self._entries = [LineTableEntry(*row) for row in call("symbol", "rows", symtab._number)]

    def line(self, line: int) -> tuple[LineTableEntry, ...] | None:
        return tuple(entry for entry in self._entries if entry.line == line) or None

    def has_line(self, line: int) -> bool:
        return self.line(line) is not None

    def source_lines(self) -> list[int]:
        return sorted({entry.line for entry in self._entries})

    def __iter__(self) -> Iterator[LineTableEntry]:
        return iter(self._entries)


class Symtab(InObjfile):
    """A source file of one object file."""

    def __init__(self, number: int, filename: str, objfile: int) -> None:
        self._number, self.filename, self._objfile = number, filename, objfile
        self.objfile = _objfiles.known.get(objfile)

    def fullname(self) -> Any:
        return call("symbol", "full_name", self._number)

    def static_block(self) -> Block:
        unit = call("symbol", "unit", self._number)
        if unit is None:
            raise RuntimeError("Symbol Table is invalid.")
        return Block(unit)

    def global_block(self) -> Block:
        return self.static_block().global_block

    def linetable(self) -> LineTable:
        return LineTable(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Symtab) and self._number == other._number

    def __hash__(self) -> int:
        return self._number

    def __str__(self) -> str:
        return self.filename


def symtab_of(facts: list[Any] | None) -> Symtab | None:
    return Symtab(*facts) if facts else None


class Symtab_and_line(InObjfile):
    def __init__(self, symtab: list[Any] | None, line: int, pc: int, last: int | None) -> None:
        self.symtab, self.line, self.pc, self.last = symtab_of(symtab), line, pc, last
        self._objfile = self.symtab._objfile if self.symtab else None

    def __str__(self) -> str:
        return f"symbol and line for {self.symtab or '<unknown>'}, line {self.line}"


def outside_functions(name: str, domain: int | None, objfile: int | None = None) -> Iterator[Symbol]:
    return (symbol for symbol in map(Symbol, call("symbol", "lookup", name, objfile)) if symbol._is_in(domain))


def lookup_symbol(name: str, block: Block | None = None, domain: int | None = None) -> tuple[Symbol | None, bool]:
    """The symbol, or else whether the name is a member of `this`."""
    if block is None:
        try:
            block = gdb.selected_frame().block()
        except RuntimeError:
            pass
    this = None
    for scope in block._outwards() if block else ():
        if scope._parent is None:
            break
        for symbol in scope:
            if symbol.name == name and symbol._is_in(domain):
                return symbol, False
            this = symbol if symbol.name == "this" else this
        if scope.function:
            break
    if this and gdb.types.has_field(this.type.target(), name):
        return None, True
    return next(outside_functions(name, domain), None), False


def lookup_global_symbol(name: str, domain: int | None = None) -> Symbol | None:
    return next((symbol for symbol in outside_functions(name, domain) if symbol._is_global), None)


def lookup_static_symbol(name: str, domain: int | None = None) -> Symbol | None:
    return next((symbol for symbol in outside_functions(name, domain) if not symbol._is_global), None)


def lookup_static_symbols(name: str, domain: int | None = None) -> list[Symbol]:
    symbols = map(Symbol, call("symbol", "lookup_all", name))
    return [symbol for symbol in symbols if symbol._is_in(domain) and not symbol._is_global]


def block_for_pc(pc: int | Value) -> Block | None:
    number = call("symbol", "block_at", int(pc))
    return None if number is None else Block(number)


def find_pc_line(pc: int | Value) -> Symtab_and_line:
    return Symtab_and_line(*call("symbol", "line_at", int(pc)))


def decode_line(expression: str = "") -> tuple[str | None, tuple[Symtab_and_line, ...] | None]:
    """What is left of `expression` after a location, and that location's places."""
    if not expression.strip():
        return None, (gdb.selected_frame().find_sal(),)
    end = re.search(r"\s(?=(if|thread)\s)|(?=,[^)>]*$)", expression)
    location, rest = (expression[: end.start()], expression[end.end() :]) if end else (expression, None)
    return rest, tuple(Symtab_and_line(*place) for place in call("symbol", "locate", location))


def format_address(address: int | Value, progspace: Any = None, architecture: Any = None) -> Any:
    if (progspace is None) != (architecture is None):
        raise ValueError("The architecture and progspace arguments must both be supplied")
    if progspace is not None and not isinstance(progspace, gdb.Progspace):
        raise TypeError("The progspace argument is not a gdb.Progspace object")
    if architecture is not None and not isinstance(architecture, gdb.Architecture):
        raise TypeError("The architecture argument is not a gdb.Architecture object")
    return (progspace or gdb.current_progspace())._inferior._call("symbol", "format_address", int(address))
