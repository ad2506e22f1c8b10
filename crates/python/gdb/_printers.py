"""Runs a value's pretty printer. The debugger lays out what it gives."""

from __future__ import annotations

import itertools
import sys
from typing import Any

from ._link import STDERR, MemoryError, guarded, report, write
from ._registry import enabled
from ._values import LazyString, Value, operand

__all__ = ["ValuePrinter", "default_visualizer"]


class ValuePrinter:
    """The base class of printers that keep their own names to themselves, by starting them with `_`."""


def default_visualizer(value: Value) -> Any:
    if not isinstance(value, Value):
        raise TypeError("Argument must be a gdb.Value.")
    for lookup in enabled("pretty_printers"):
        printer = lookup(value)
        if printer is not None:
            return printer
    return None


def item(value: object) -> dict[str, Any]:
    if isinstance(value, LazyString):
        return {"characters": value._characters()}
    return {"text": value} if isinstance(value, str) else {"value": operand(value)}


def child(pair: Any) -> list[Any]:
    if not isinstance(pair, tuple) or len(pair) != 2:
        raise TypeError("Result of children iterator not a tuple or not a tuple of two elements.")
    if not isinstance(pair[0], str):
        raise TypeError("Bad result from children iterator.")
    return [pair[0], item(pair[1])]


def pretty_print(value: Value, start: int, end: int, visualizer: str | None) -> dict[str, Any] | None:
    """A `SentPretty` of `hooks.rs`. After an exception it has what the printer gave until then."""
    make = default_visualizer if visualizer is None else eval(visualizer, vars(sys.modules["__main__"]))
    printer = make and guarded(make, value)
    if printer is None:
        return None
    hint = guarded(printer.display_hint) if hasattr(printer, "display_hint") else None
    pretty: dict[str, Any] = {"summary": None, "children": [], "more": False}
    pretty.update(hint=hint if isinstance(hint, str) else None, has_children=hasattr(printer, "children"))
    try:
        summary = printer.to_string() if hasattr(printer, "to_string") else None
        pretty["summary"] = None if summary is None else item(summary)
        children = iter(printer.children() if pretty["has_children"] else ())
        for pair in itertools.islice(children, min(start, sys.maxsize), min(end, sys.maxsize)):
            pretty["children"].append(child(pair))
        pretty["more"] = any(True for _ in children)
    except MemoryError as failure:
        text = f"<error reading variable: {failure}>"
        if pretty["summary"] is None and not pretty["children"]:
            pretty.update(summary={"text": text}, hint=None)
        else:
            write(text, STDERR)
    except Exception as failure:
        report(failure)
    return pretty
