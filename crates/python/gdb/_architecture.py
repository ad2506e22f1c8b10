"""Instruction sets and their registers."""

from __future__ import annotations

from typing import Any, Iterator, NamedTuple

from ._link import call, require_bool
from ._types import Type, type_of

__all__ = ["Architecture", "RegisterDescriptor", "RegisterDescriptorIterator", "RegisterGroup"]

known: dict[str, Architecture] = {}


class RegisterDescriptor(NamedTuple):
    name: str

    def __str__(self) -> str:
        return self.name


class RegisterGroup(RegisterDescriptor):
    pass


class RegisterDescriptorIterator:
    def __init__(self, registers: list[RegisterDescriptor]) -> None:
        self._registers, self._rest = registers, iter(registers)

    def find(self, name: str) -> RegisterDescriptor | None:
        return next((register for register in self._registers if register.name == name), None)

    def __iter__(self) -> RegisterDescriptorIterator:
        return self

    def __next__(self) -> RegisterDescriptor:
        return next(self._rest)


class Architecture:
    def __init__(self, name: str = "", registers: Any = ()) -> None:
        self._name = name
        self._registers = [(RegisterDescriptor(name), number, groups) for name, number, groups in registers]
        self._groups = [RegisterGroup(group) for group in sorted({"all"}.union(*(row[2] for row in registers)))]

    def name(self) -> str:
        if not self._name:
            raise RuntimeError("Architecture is invalid.")
        return self._name

    def registers(self, reggroup: str = "") -> RegisterDescriptorIterator:
        if reggroup and RegisterGroup(reggroup) not in self._groups:
            raise ValueError("Unknown register group name.")
        wanted = [register for register, _, groups in self._registers if groups and reggroup in ("", "all", *groups)]
        return RegisterDescriptorIterator(wanted)

    def register_groups(self) -> Iterator[RegisterGroup]:
        return iter(self._groups)

    def integer_type(self, size: int, signed: bool = True) -> Type:
        require_bool(2, signed)
        if size not in (0, 8, 16, 24, 32, 64, 128):
            raise ValueError("no integer type of that size is available")
        return type_of(call("type", "integer", size // 8, signed))

    def disassemble(self, start_pc: Any = None, end_pc: Any = None, count: int | None = None) -> list[dict[str, Any]]:
        self.name()
        address = int(start_pc)
        instructions: list[dict[str, Any]] = []
        count = 1 if count is None and end_pc is None else count
        while (end_pc is None or address <= int(end_pc)) and (count is None or len(instructions) < count):
            instructions.append(call("frame", "instruction", address))
            address += instructions[-1]["length"]
        return instructions

    def __repr__(self) -> str:
        names = f"arch_name={self._name} printable_name={self._name}" if self._name else "(invalid)"
        return f"<gdb.Architecture {names}>"


def architecture_at(address: int) -> Architecture:
    name, registers = call("frame", "architecture", address)
    if name not in known:
        known[name] = Architecture(name, registers)
    return known[name]
