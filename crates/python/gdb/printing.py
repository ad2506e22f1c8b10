"""Help for writing and registering pretty printers."""

from __future__ import annotations

import re
from typing import Any, Callable, Iterator

import gdb

from ._printers import ValuePrinter, default_visualizer
from ._registry import name_of, register
from ._types import Type
from ._values import Value
from .types import get_basic_type


class PrettyPrinter:
    """Finds the printer for a value, when it is called. Its `subprinters` can be turned off one by one."""

    def __init__(self, name: str, subprinters: list[Any] | None = None) -> None:
        self.name, self.subprinters, self.enabled = name, subprinters, True

    def __call__(self, val: Value) -> Any:
        raise NotImplementedError("PrettyPrinter __call__")


class SubPrettyPrinter:
    def __init__(self, name: str) -> None:
        self.name, self.enabled = name, True


def register_pretty_printer(obj: Any, printer: Any, replace: bool = False) -> None:
    """Registers `printer` with an object file, a program space, or with None for everything."""
    if not (hasattr(printer, "name") or hasattr(printer, "__name__")):
        raise TypeError("printer missing attribute: name")
    if hasattr(printer, "name") and not hasattr(printer, "enabled"):
        raise TypeError("printer missing attribute: enabled")
    if not callable(printer):
        raise TypeError("printer missing attribute: __call__")
    name = name_of(printer)
    if ";" in name:
        raise ValueError("semicolon ';' in printer name")
    if gdb.parameter("verbose"):
        is_global = obj is None or obj is gdb
        what = f"global {name} pretty-printer" if is_global else f"{name} pretty-printer for {obj.filename}"
        gdb.write(f"Registering {what} ...\n")
    register("pretty_printers", obj, printer, replace, "pretty-printer already registered")


class RegexpCollectionPrettyPrinter(PrettyPrinter):
    """Chooses among its printers by regular expressions for the type's name."""

    class RegexpSubprinter(SubPrettyPrinter):
        def __init__(self, name: str, regexp: str, gen_printer: Callable[[Value], Any]) -> None:
            super().__init__(name)
            self.regexp, self.gen_printer, self.compiled_re = regexp, gen_printer, re.compile(regexp)

    subprinters: list[Any]

    def __init__(self, name: str) -> None:
        super().__init__(name, [])

    def add_printer(self, name: str, regexp: str, gen_printer: Callable[[Value], Any]) -> None:
        self.subprinters.append(self.RegexpSubprinter(name, regexp, gen_printer))

    def __call__(self, val: Value) -> Any:
        name = get_basic_type(val.type).tag or val.type.name
        fitting = (each for each in self.subprinters if name and each.enabled and each.compiled_re.search(name))
        return next((each.gen_printer(val) for each in fitting), None)


class FlagEnumerationPrinter(PrettyPrinter):
    """Prints an enumeration whose values are bits, as in `0x5 [READ | EXECUTE]`."""

    def __init__(self, enum_type: str) -> None:
        super().__init__(enum_type)

    def __call__(self, val: Value) -> Any:
        return _Flags(val, gdb.lookup_type(self.name)) if self.enabled else None


class _Flags(ValuePrinter):
    def __init__(self, value: Value, enumeration: Type) -> None:
        self._value, self._enumeration = value, enumeration

    def to_string(self) -> str:
        left, names = int(self._value), []
        for field in sorted(self._enumeration.fields(), key=lambda field: field.enumval):
            if left & field.enumval:
                left &= ~field.enumval
                names.append(str(field.name))
        if left or not names:
            names.append(f"<unknown: {left:#x}>")
        return f"{int(self._value):#x} [{' | '.join(names)}]"


class _Scalar(ValuePrinter):
    def __init__(self, value: Value) -> None:
        self._value = value

    def to_string(self) -> str:
        return self._value.format_string(raw=True)


class _Parts(ValuePrinter):
    def __init__(self, value: Value) -> None:
        self._value, self._type = value, value.type.strip_typedefs()

    def to_string(self) -> str:
        return ""

    def display_hint(self) -> str | None:
        return "array" if self._type.is_array_like else None

    def children(self) -> Iterator[tuple[str, Value]]:
        if self._type.is_array_like:
            return ((str(index), self._value[index]) for index in range(self._type.range()[1] + 1))
        fields = (field for field in self._type.fields() if hasattr(field, "bitpos"))
        return ((field.name or "", self._value[field]) for field in fields)


def make_visualizer(value: Value) -> Any:
    """The printer for `value`, or else one that shows it plainly."""
    return default_visualizer(value) or (_Scalar if value.type.is_scalar else _Parts)(value)
