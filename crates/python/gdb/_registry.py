"""Where printers and xmethods are registered, and the commands that list, enable and disable them."""

from __future__ import annotations

import re
from typing import Any, Callable, Iterator

import gdb

from ._commands import runners, string_to_argv
from ._link import GdbError, write

# For each list: what its items are called in commands, and their attribute that has their parts.
KINDS = {"pretty_printers": ("pretty-printer", "subprinters"), "xmethods": ("xmethod", "methods")}


def loci() -> list[Any]:
    """In the order that they are searched."""
    return [*gdb.objfiles(), gdb.current_progspace(), gdb]


def is_enabled(item: object) -> bool:
    return bool(getattr(item, "enabled", True))


def enabled(kind: str) -> Iterator[Any]:
    return (item for locus in loci() for item in list(getattr(locus, kind)) if is_enabled(item))


def name_of(item: object) -> str:
    return str(getattr(item, "name", None) or getattr(item, "__name__", "<anonymous>"))


def register(kind: str, locus: Any, item: Any, replace: bool, duplicate: str) -> None:
    """Puts `item` first. One with its name gives way, or else it is an error that starts with `duplicate`."""
    items = getattr(locus or gdb, kind)
    namesakes = [other for other in items if hasattr(item, "name") and getattr(other, "name", None) == item.name]
    if namesakes and not replace:
        raise RuntimeError(f"{duplicate}: {item.name}")
    items[:] = [item, *(other for other in items if other not in namesakes)]


def patterns(argument: str) -> list[Any]:
    """Those for the locus, the item and its parts. The last is None if there is none."""
    words = string_to_argv(argument)
    if len(words) > 2:
        raise GdbError("Too many arguments.")
    locus, names = [*words, "", ""][:2]
    item, has_part, part = names.partition(";")
    try:
        return [re.compile(locus), re.compile(item), re.compile(part) if has_part else None]
    except re.error as failure:
        raise GdbError(f"Invalid regular expression: {failure}") from None


def matching(kind: str, argument: str) -> Iterator[tuple[Any, list[Any]]]:
    """Each locus that `argument` names, with those of its items that it names."""
    for_locus, for_item, _ = patterns(argument)
    for locus in reversed(loci()):
        if for_locus.match("global" if locus is gdb else locus.filename or ""):
            yield locus, sorted((item for item in getattr(locus, kind) if for_item.match(name_of(item))), key=name_of)


def parts_of(kind: str, item: object) -> list[Any]:
    return list(getattr(item, KINDS[kind][1], None) or ())


def label(item: object) -> str:
    return name_of(item) + ("" if is_enabled(item) else " [disabled]")


def show(kind: str, argument: str) -> None:
    for_part = patterns(argument)[2] or re.compile("")
    for locus, items in matching(kind, argument):
        if items:
            title = "global" if locus is gdb else f"{type(locus).__name__.lower()} {locus.filename}"
            write(f"{title} {KINDS[kind][0]}s:\n")
        for item in items:
            write(f"  {label(item)}\n")
            parts = sorted((part for part in parts_of(kind, item) if for_part.match(name_of(part))), key=name_of)
            write("".join(f"    {label(part)}\n" for part in parts))


def states(kind: str) -> list[bool]:
    """Whether each is in use. An item that has parts counts as those."""
    items = [item for locus in loci() for item in getattr(locus, kind)]
    return [is_enabled(item) and is_enabled(part) for item in items for part in parts_of(kind, item) or [item]]


def switch(kind: str, argument: str, on: bool) -> None:
    before, for_part = sum(states(kind)), patterns(argument)[2]
    for _, items in matching(kind, argument):
        for item in items:
            parts = parts_of(kind, item)
            for each in [part for part in parts if for_part.match(name_of(part))] if for_part and parts else [item]:
                each.enabled = on
    if kind == "pretty_printers":
        after = states(kind)
        count = abs(sum(after) - before)
        write(f"{count} printer{'' if count == 1 else 's'} {'enabled' if on else 'disabled'}\n")
        write(f"{sum(after)} of {len(after)} printers enabled\n")


def show_type_printers(argument: str, from_tty: bool) -> None:
    for locus in loci():
        if locus.type_printers:
            write("Global type printers:\n" if locus is gdb else f"Type printers for {locus.filename}:\n")
            write("".join(f"  {label(printer)}\n" for printer in sorted(locus.type_printers, key=name_of)))


def switch_type_printers(argument: str, on: bool) -> None:
    for name in argument.split():
        printers = [printer for locus in loci() for printer in locus.type_printers if printer.name == name]
        if not printers:
            write(f"No type printer named '{name}'\n")
        for printer in printers:
            printer.enabled = on


def runner(function: Callable[..., None], *first: Any, **rest: Any) -> Callable[[str, bool], None]:
    return lambda argument, from_tty: function(*first, argument, **rest)


def add_commands() -> None:
    """The debugger's own table has their names and their help."""
    runners["info type-printers"] = show_type_printers
    for verb, on in (("enable", True), ("disable", False)):
        runners[f"{verb} type-printer"] = runner(switch_type_printers, on=on)
        for kind, (noun, _) in KINDS.items():
            runners[f"info {noun}"], runners[f"{verb} {noun}"] = runner(show, kind), runner(switch, kind, on=on)
