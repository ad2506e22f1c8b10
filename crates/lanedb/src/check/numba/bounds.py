"""Makes the code that Numba compiles for the CPU test its indices, and note each one that is outside its array.

`lanedb check` puts it on Python's path as `sitecustomize`, and reads the notes when the program has ended. Numba
has the tests already, and raises `IndexError`, but says neither where nor what the index was.
"""

from __future__ import annotations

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


def patch(cpu: ModuleType) -> None:
    import json

    from llvmlite import ir
    from numba.core import base, cgutils

    # Compiled code writes to it, so it stays open.
    notes = os.open(os.path.join(HERE, "notes"), os.O_WRONLY | os.O_APPEND)
    asked, test = base.BaseContext.enable_boundscheck, cgutils.do_boundscheck
    noted = set()

    def is_tested(context: Any) -> bool:
        on_cpu = isinstance(context, cpu.CPUContext)
        if on_cpu not in noted:
            noted.add(on_cpu)
            os.write(notes, b'"checked"\n' if on_cpu else b'"unchecked"\n')
        return on_cpu or bool(asked.fget(context))

    def note_and_test(context: Any, builder: Any, index: Any, size: Any, axis: object = None) -> None:
        caller = sys._getframe(1)
        place = place_of(caller)
        # A program that asks for the tests itself may mean to catch the exception.
        if place and isinstance(context, cpu.CPUContext) and not asked.fget(context):
            shape = list(caller.f_locals.get("shapes") or caller.f_locals.get("shape") or [size])
            known = json.dumps({**place, "axis": axis if isinstance(axis, int) else 0})[1:-1].replace("%", "%%")
            form = f'{{"stray": {{{known}, "index": %lld, "shape": [{", ".join(["%lld"] * len(shape))}]}}}}\n'
            with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, size)):
                text = context.insert_const_string(builder.module, form)
                kind = ir.FunctionType(cgutils.int32_t, [cgutils.int32_t, text.type], var_arg=True)
                write = cgutils.get_or_insert_function(builder.module, kind, "dprintf")
                builder.call(write, [cgutils.int32_t(notes), text, index, *shape])
        test(context, builder, index, size, axis)

    base.BaseContext.enable_boundscheck = property(is_tested, asked.fset)
    cgutils.do_boundscheck = note_and_test


def place_of(frame: FrameType | None) -> dict[str, object] | None:
    """The statement that Numba is compiling. The body of a parallel loop is compiled inside its function."""
    place: dict[str, object] | None = None
    while frame:
        if frame.f_code.co_name == "lower_block":
            lowering = frame.f_locals["self"]
            place = place or {"file": lowering.loc.filename, "line": lowering.loc.line}
            place["function"] = lowering.fndesc.qualname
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
