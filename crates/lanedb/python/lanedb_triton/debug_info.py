"""Describes the frames of `variables` in a kernel's LLVM IR, and makes its statements the only places to stop at."""

import itertools
import math
import re
from dataclasses import dataclass, field

# The texts of two placeholders in inline assembly: the frame's address, and where a statement begins.
FRAME = "; lanedb-frame"
_STATEMENT = "s_nop 0 ; lanedb-statement"

_INTRINSICS = {
    **{f"llvm.amdgcn.workgroup.id.{axis}": "i32" for axis in "xyz"},
    "llvm.amdgcn.implicitarg.ptr": "ptr addrspace(4)",
}

# Works out the program's frame, and keeps its address in private memory for the debugger. The hidden arguments begin
# with the grid's size.
_PROLOGUE = """\
  %lanedb.slot = alloca i64, align 8, addrspace(5)
  %lanedb.x = call i32 @llvm.amdgcn.workgroup.id.x()
  %lanedb.y = call i32 @llvm.amdgcn.workgroup.id.y()
  %lanedb.z = call i32 @llvm.amdgcn.workgroup.id.z()
  %lanedb.hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %lanedb.second = getelementptr i32, ptr addrspace(4) %lanedb.hidden, i64 1
  %lanedb.width = load i32, ptr addrspace(4) %lanedb.hidden, align 4
  %lanedb.height = load i32, ptr addrspace(4) %lanedb.second, align 4
  %lanedb.planes = mul i32 %lanedb.z, %lanedb.height
  %lanedb.row = add i32 %lanedb.planes, %lanedb.y
  %lanedb.rows = mul i32 %lanedb.row, %lanedb.width
  %lanedb.program = add i32 %lanedb.rows, %lanedb.x
  %lanedb.index = zext i32 %lanedb.program to i64
  %lanedb.offset = mul i64 %lanedb.index, {size}
  %lanedb.frames = ptrtoint ptr addrspace(1) {frames} to i64
  %lanedb.frame = add i64 %lanedb.frames, %lanedb.offset
  store volatile i64 %lanedb.frame, ptr addrspace(5) %lanedb.slot, align 8"""


@dataclass(frozen=True)
class Slot:
    """Where in the frame a variable is, while it has this type."""

    name: str
    # Triton's name for its elements, after a star if they are pointers.
    kind: str
    shape: tuple[int, ...]
    offset: int


@dataclass
class Statement:
    function: str
    lines: range
    variables: list[Slot]


@dataclass
class Kernel:
    frame_size: int = 0
    statements: list[Statement] = field(default_factory=list)

    def add_statement(self, statement: Statement) -> str:
        """Gives the text of its placeholder."""
        self.statements.append(statement)
        return f"{_STATEMENT} {len(self.statements) - 1}"


@dataclass(frozen=True)
class _Location:
    line: int
    column: int
    scope: str
    # The rest of its fields, which say where it is inlined.
    caller: str


class _Metadata:
    """A module's metadata, and the nodes that are added to it."""

    def __init__(self, text: str) -> None:
        self._old: dict[str, str] = dict(re.findall(r"(?m)^(!\d+) = (.*)$", text))
        self._numbers = itertools.count(1 + max(int(name[1:]) for name in self._old))
        self._new: dict[tuple[str, object], str] = {}

    def add(self, node: str, identity: object = None) -> str:
        """The name of a node. Those with the same text and `identity` are one."""
        if (node, identity) not in self._new:
            self._new[node, identity] = f"!{next(self._numbers)}"
        return self._new[node, identity]

    def added(self) -> list[str]:
        return [f"{name} = {node}" for (node, _), name in self._new.items()]

    def field(self, node: str, name: str) -> str:
        found = re.search(rf"\b{name}: ([!\w]+)", self._old[node])
        return found[1] if found else "0"

    def location_in(self, instruction: str) -> _Location | None:
        if not (found := re.search(r"!dbg (!\d+)", instruction)):
            return None
        line, column, scope, caller = (self.field(found[1], name) for name in ("line", "column", "scope", "inlinedAt"))
        return _Location(int(line), int(column), scope, "" if caller == "0" else f", inlinedAt: {caller}")

    def moved(self, location: _Location, scope: str) -> str:
        return self.add(
            f"!DILocation(line: {location.line}, column: {location.column}, scope: {scope}{location.caller})"
        )

    def element(self, kind: str) -> tuple[str, int]:
        """The type with one of Triton's names, and its bits."""
        if kind.startswith("*"):
            return self.add(
                f"!DIDerivedType(tag: DW_TAG_pointer_type, baseType: {self.element(kind[1:])[0]}, size: 64)"
            ), 64
        found = re.match(r"(u?int|fp|bf)(\d+)", kind)
        family, bits = (found[1], int(found[2])) if found else ("uint", 8)
        encoding = {"int": "signed", "uint": "unsigned"}.get(family, "float" if bits > 8 else "unsigned")
        name = {"fp16": "_Float16", "bf16": "__bf16", "int1": "bool"}.get(kind, kind.replace("fp", "float"))
        encoding, bits = ("boolean", 8) if bits == 1 else (encoding, bits)
        return self.add(f'!DIBasicType(name: "{name}", size: {bits}, encoding: DW_ATE_{encoding})'), bits

    def type_of(self, slot: Slot) -> str:
        element, bits = self.element(slot.kind)
        if not slot.shape:
            return element
        sides = ", ".join(self.add(f"!DISubrange(count: {side})") for side in slot.shape)
        size = bits * math.prod(slot.shape)
        array = self.add(
            f"!DICompositeType(tag: DW_TAG_array_type, baseType: {element}, size: {size}, elements: !{{{sides}}})"
        )
        # lanedb prints an array with this name as NumPy would.
        return self.add(f'!DIDerivedType(tag: DW_TAG_typedef, name: "tl.tensor", baseType: {array})')


class _Scopes:
    """Gives each copy of a statement a scope, which has the variables that exist there and gets a breakpoint."""

    def __init__(self, metadata: _Metadata, kernel: str) -> None:
        self._metadata, self._kernel = metadata, kernel
        self.declarations: dict[str, None] = {}

    def open(self, statement: Statement, start: _Location) -> str:
        metadata, parent = self._metadata, self._kernel
        file = metadata.field(start.scope, "file")
        if start.caller:
            # Triton describes every inlined function as the kernel.
            kind, unit = metadata.add("!DISubroutineType(types: !{})"), metadata.field(self._kernel, "unit")
            fields = (
                f'name: "{statement.function}", file: {file}, type: {kind}, spFlags: DISPFlagDefinition, unit: {unit}'
            )
            parent = metadata.add(f"distinct !DISubprogram({fields})")
        scope = metadata.add(f"distinct !DILexicalBlock(scope: {parent}, file: {file}, line: {start.line})", object())
        for slot in statement.variables:
            fields = (
                f'name: "{slot.name}", scope: {scope}, file: {file}, line: {start.line}, type: {metadata.type_of(slot)}'
            )
            variable, where = metadata.add(f"!DILocalVariable({fields})"), metadata.moved(start, scope)
            expression = f"!DIExpression(DW_OP_deref, DW_OP_plus_uconst, {slot.offset})"
            self.declarations[f"    #dbg_declare(ptr addrspace(5) %lanedb.slot, {variable}, {expression}, {where})"] = (
                None
            )
        return scope


def describe(text: str, kernel: Kernel) -> str:
    """A module with its placeholders for the frame filled in, and with debug information for the variables."""
    text = re.sub(r' "amdgpu-no-(workgroup-id-.|cluster-id-.|implicitarg-ptr|flat-scratch-init)"', "", text)
    text = re.sub(rf'(?:tail )?call i64 asm sideeffect "{FRAME}".*', "add i64 %lanedb.frame, 0", text)
    lines = text.replace("emissionKind: LineTablesOnly", "emissionKind: FullDebug").split("\n")
    first = next(index for index, line in enumerate(lines) if line.startswith("define amdgpu_kernel"))
    frames = re.findall(r"%[\w.]+", lines[first])[-1]
    lines[first] = re.sub(rf"inreg [^,]*{frames}\)", f"inreg {frames})", lines[first])
    metadata, subprogram = _Metadata(text), re.search(r"!dbg (!\d+)", lines[first])
    scopes = _Scopes(metadata, subprogram[1] if subprogram else "")
    # The latest statement in each function's code, with the scope that it was given.
    latest: dict[str, tuple[Statement, str]] = {}
    for index in range(first + 1, lines.index("}", first)):
        if not (location := metadata.location_in(lines[index])):
            continue
        if found := re.search(rf"{_STATEMENT} (\d+)", lines[index]):
            statement = kernel.statements[int(found[1])]
            latest[location.caller] = (statement, scopes.open(statement, location))
        if location.caller in latest and location.line in latest[location.caller][0].lines:
            moved = metadata.moved(location, latest[location.caller][1])
            lines[index] = re.sub(r"!dbg !\d+", f"!dbg {moved}", lines[index])
    lines[first + 1 : first + 1] = [_PROLOGUE.format(size=kernel.frame_size, frames=frames), *scopes.declarations]
    missing = [f"declare {kind} @{name}()" for name, kind in _INTRINSICS.items() if f"@{name}(" not in text]
    return "\n".join([*lines, *missing, *metadata.added(), ""])


def stop_at_statements(assembly: str) -> str:
    """Assembly whose line table recommends no stop but at the placeholders, where the frame is up to date."""
    lines, place, flags = [], None, "prologue_end is_stmt 1"
    for line in assembly.split("\n"):
        if found := re.match(r"\s*\.loc\s+\d+ \d+ \d+", line):
            place = found[0]
            line = f"{place} is_stmt 0"
        elif _STATEMENT in line and place:
            line, flags = f"{place} {flags}\n{line}\n{place} is_stmt 0", "is_stmt 1"
        lines.append(line)
    return "\n".join(lines)
