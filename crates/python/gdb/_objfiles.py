"""Object files, and the program space that holds those of one inferior."""

from __future__ import annotations

import os
import re
from typing import Any

import gdb

from . import events

__all__ = [
    "Objfile",
    "Progspace",
    "current_objfile",
    "current_progspace",
    "lookup_objfile",
    "objfiles",
    "progspaces",
    "solib_name",
]

# Those that are loaded, by number.
known: dict[int, Objfile] = {}


class Locus:
    """Something that printers and xmethods can be registered with."""

    def __init__(self) -> None:
        self.pretty_printers: list[Any] = []
        self.type_printers: list[Any] = []
        self.xmethods: list[Any] = []

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("pretty_printers", "type_printers") and not isinstance(value, list):
            raise TypeError(f"The {name} attribute must be a list.")
        super().__setattr__(name, value)


class Objfile(Locus):
    # The one whose script is being loaded.
    _loading: Objfile | None = None

    def __init__(self, progspace: Progspace, number: int, name: str, is_file: bool, is_main: bool, id: Any) -> None:
        super().__init__()
        self._number, self._is_main = number, is_main
        self.username: str | None = name
        self.filename: str | None = os.path.realpath(name) if is_file else name
        self.progspace, self.is_file, self.build_id, self.owner = progspace, is_file, id, None

    def is_valid(self) -> bool:
        return self.filename is not None

    def _lookup(self, name: str, domain: int | None, is_global: bool) -> gdb.Symbol | None:
        symbols = gdb._symbols.outside_functions(name, domain, self._number)
        return next((symbol for symbol in symbols if symbol._is_global == is_global), None)

    def lookup_global_symbol(self, name: str, domain: int | None = None) -> gdb.Symbol | None:
        return self._lookup(name, domain, True)

    def lookup_static_symbol(self, name: str, domain: int | None = None) -> gdb.Symbol | None:
        return self._lookup(name, domain, False)

    def __repr__(self) -> str:
        return f"<gdb.Objfile filename={self.filename}>" if self.is_valid() else "<gdb.Objfile (invalid)>"


class Progspace(Locus):
    def __init__(self, inferior: gdb.Inferior | None = None) -> None:
        if inferior is None:
            raise TypeError("cannot create 'gdb.Progspace' instances")
        super().__init__()
        self._inferior = inferior
        self._objfiles: dict[int, Objfile] = {}
        self.executable_filename: str | None = None

    def _update(self, described: list[list[Any]]) -> None:
        """Takes the list of what is loaded now."""
        old = self._objfiles
        self._objfiles = {facts[0]: old.get(facts[0]) or Objfile(self, *facts) for facts in described}
        known.update(self._objfiles)
        gone = [objfile for number, objfile in old.items() if number not in self._objfiles]
        if gone and len(gone) == len(old):
            events.clear_objfiles._emit(events.ClearObjFilesEvent(progspace=self))
        for objfile in gone:
            events.free_objfile._emit(events.FreeObjFileEvent(objfile=objfile))
            objfile.filename = objfile.username = None
            known.pop(objfile._number, None)
        for objfile in [objfile for number, objfile in self._objfiles.items() if number not in old]:
            events.new_objfile._emit(events.NewObjFileEvent(new_objfile=objfile))

    def is_valid(self) -> bool:
        return self._inferior.is_valid()

    def objfiles(self) -> list[Objfile]:
        if not self.is_valid():
            raise RuntimeError("Program space no longer exists.")
        return list(self._objfiles.values())

    @property
    def symbol_file(self) -> Objfile | None:
        return next((objfile for objfile in self.objfiles() if objfile._is_main), None)

    @property
    def filename(self) -> str | None:
        return self.symbol_file.filename if self.symbol_file else None

    def objfile_for_address(self, address: int) -> Objfile | None:
        return known.get(self._inferior._call("symbol", "object_at", int(address)))

    def solib_name(self, address: int) -> str | None:
        objfile = self.objfile_for_address(address)
        return objfile.username if objfile and not objfile._is_main else None

    def block_for_pc(self, pc: int) -> gdb.Block | None:
        with self._inferior._selected():
            return gdb.block_for_pc(pc)

    def find_pc_line(self, pc: int) -> gdb.Symtab_and_line:
        with self._inferior._selected():
            return gdb.find_pc_line(pc)


def current_progspace() -> Progspace:
    return gdb.selected_inferior().progspace


def progspaces() -> list[Progspace]:
    return [inferior.progspace for inferior in gdb.inferiors()]


def objfiles() -> list[Objfile]:
    return current_progspace().objfiles()


def current_objfile() -> Objfile | None:
    return Objfile._loading


def solib_name(address: int) -> str | None:
    return current_progspace().solib_name(address)


def lookup_objfile(name: str, by_build_id: bool = False) -> Objfile:
    if by_build_id and not re.fullmatch("([0-9a-fA-F]{2})+", name):
        raise TypeError("Not a valid build id.")
    for objfile in objfiles():
        names = [f"/{each}" for each in (objfile.filename, objfile.username)]
        if objfile.build_id == name.lower() if by_build_id else any(each.endswith(f"/{name}") for each in names):
            return objfile
    raise ValueError("Objfile not found.")
