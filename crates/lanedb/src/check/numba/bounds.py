"""Makes the code that Numba and numba-dpex compile for the CPU test its indices, and note those outside their arrays.

`lanedb check` puts it on Python's path as `sitecustomize`, and reads the notes when the program has ended. Numba
has the tests already, and raises `IndexError`, but says neither where nor what the index was.
"""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import FrameType, ModuleType
    from typing import Any

HERE = os.path.dirname(__file__)
GLOBAL_SPACE = 1


def patch(cpu: ModuleType) -> None:
    import json

    from llvmlite import ir
    from numba.core import base, cgutils

    # Compiled code writes to it, so it stays open.
    notes = os.open(os.path.join(HERE, "notes"), os.O_WRONLY | os.O_APPEND)
    asked, test = base.BaseContext.enable_boundscheck, cgutils.do_boundscheck
    item_pointer = cgutils.get_item_pointer
    noted = set()

    def is_on_cpu(context: Any) -> bool:
        return isinstance(context, cpu.CPUContext) or (is_dpex(context) and has_only_cpus())

    def is_tested(context: Any) -> bool:
        on_cpu = is_on_cpu(context)
        if on_cpu not in noted:
            noted.add(on_cpu)
            os.write(notes, b'"checked"\n' if on_cpu else b'"unchecked"\n')
        return on_cpu or bool(asked.fget(context))

    def write_note(context: Any, builder: Any, place: dict[str, object], numbers: list[Any]) -> None:
        known = json.dumps(place)[1:-1].replace("%", "%%")
        form = f'{{"stray": {{{known}, "index": %lld, "shape": [{", ".join(["%lld"] * (len(numbers) - 1))}]}}}}\n'
        text = context.insert_const_string(builder.module, form)
        kind = ir.FunctionType(cgutils.int32_t, [cgutils.int32_t, text.type], var_arg=True)
        write = cgutils.get_or_insert_function(builder.module, kind, "dprintf")
        builder.call(write, [cgutils.int32_t(notes), text, *numbers])

    def add_to_tally(builder: Any, place: dict[str, object], numbers: list[Any]) -> None:
        """A kernel can call nothing of the host's, but on the CPU it shares the program's memory."""
        name, address = mapped_file(8 * (1 + len(numbers)))
        os.write(notes, json.dumps({"tally": {"name": name, "stray": place}}).encode() + b"\n")
        word = ir.IntType(64)

        def pointer(index: int) -> Any:
            return builder.inttoptr(word(address + 8 * index), word.as_pointer(GLOBAL_SPACE))

        earlier = builder.atomic_rmw("add", pointer(0), word(1), "monotonic")
        with builder.if_then(builder.icmp_unsigned("==", earlier, word(0))):
            for index, number in enumerate(numbers, 1):
                builder.store(number, pointer(index))

    def note_and_test(context: Any, builder: Any, index: Any, size: Any, axis: object = None) -> None:
        caller = sys._getframe(1)
        place = place_of(caller)
        # A program that asks for the tests itself may mean to catch the exception, which a kernel can't.
        if place and is_on_cpu(context) and (is_dpex(context) or not asked.fget(context)):
            shape = caller.f_locals.get("shapes") or caller.f_locals.get("shape") or [size]
            place["axis"] = axis if isinstance(axis, int) else 0
            with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, size)):
                if is_dpex(context):
                    add_to_tally(builder, place, [index, *shape])
                else:
                    write_note(context, builder, place, [index, *shape])
        test(context, builder, index, size, axis)

    def tested_pointer(context: Any, *arguments: Any, **options: Any) -> Any:
        """numba-dpex asks for no test of the element that an `AtomicRef` refers to."""
        if sys._getframe(1).f_globals["__name__"].startswith("numba_dpex."):
            options["boundscheck"] = context.enable_boundscheck
        return item_pointer(context, *arguments, **options)

    base.BaseContext.enable_boundscheck = property(is_tested, asked.fset)
    cgutils.do_boundscheck = note_and_test
    cgutils.get_item_pointer = tested_pointer


def is_dpex(context: object) -> bool:
    return type(context).__name__ == "SPIRVTargetContext"


@functools.cache
def has_only_cpus() -> bool:
    return all(device.is_cpu for device in importlib.import_module("dpctl").get_devices())


def mapped_file(size: int) -> tuple[str, int]:
    """The name of a new file of zeros, and where it is mapped for good. Python's `mmap` would hold a descriptor."""
    import ctypes
    import mmap
    import tempfile

    map_file = ctypes.CDLL(None, use_errno=True).mmap
    map_file.restype, map_file.argtypes = ctypes.c_long, [ctypes.c_long] * 6
    with tempfile.NamedTemporaryFile(dir=HERE, delete=False) as file:
        file.truncate(size)
        address = map_file(0, size, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED, file.fileno(), 0)
    if address == -1:
        raise OSError(ctypes.get_errno(), "lanedb check can't map a file", file.name)
    return os.path.basename(file.name), address


def place_of(frame: FrameType | None) -> dict[str, object] | None:
    """The statement that Numba is compiling. The body of a parallel loop is compiled inside its function."""
    place: dict[str, object] | None = None
    while frame:
        if frame.f_code.co_name == "lower_block":
            lowering = frame.f_locals["self"]
            place = place or {"file": lowering.loc.filename, "line": lowering.loc.line}
            place["function"] = lowering.fndesc.qualname.partition("$")[0]
            if "__numba_parfor" not in lowering.fndesc.qualname:
                break
        frame = frame.f_back
    return place


class Finder:
    """Patches Numba once it has been imported."""

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> ModuleSpec | None:
        if name != "numba.core.cpu":
            return None
        sys.meta_path.remove(self)
        spec: Any = importlib.util.find_spec(name)
        run = spec.loader.exec_module

        def run_and_patch(module: ModuleType) -> None:
            run(module)
            patch(module)

        spec.loader.exec_module = run_and_patch
        return spec  # type: ignore[no-any-return]


sys.meta_path.insert(0, Finder())

# The installation may have a file of this name too.
sys.path[:] = [folder for folder in sys.path if folder != HERE]
this = sys.modules.pop(__name__)
if importlib.util.find_spec(__name__):
    importlib.import_module(__name__)
else:
    sys.modules[__name__] = this
