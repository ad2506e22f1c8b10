"""Compiles kernels so that a debugger can show their variables, a block as a whole.

A block is spread over the registers of many lanes and waves, in a layout that only the compiler knows, and most
variables don't survive optimization at all. So each program gets a *frame* in global memory, and before each statement
stores there the variables that have changed, in NumPy's order. `debug_info` then describes the frame.
"""

import ast
import math
import sys
import threading
from collections.abc import Callable
from typing import Any

import triton.language as tl
from triton.compiler import code_generator

from . import debug_info
from .debug_info import Kernel, Slot, Statement

# Where each slot starts.
_ALIGNMENT = 16
# Statements that have no code.
_SILENT = (ast.Pass, ast.Assert)


class _Compilation(threading.local):
    kernel: Kernel | None = None
    # Whether the function whose code is generated next runs as straight code, and not inside a reduction or a scan.
    is_called_plainly = True


_current = _Compilation()


def _assembly(generator: Any, text: str) -> Any:
    """A placeholder for `debug_info` to find, which gives a 64-bit integer and which no optimization moves."""
    return tl.inline_asm_elementwise(text, "=s", [], tl.int64, False, 1, _semantic=generator.semantic)


def _storable(generator: Any, value: Any) -> tuple[Any, str] | None:
    """A value as it is kept in the frame, and the name of its elements' type."""
    semantic = generator.semantic
    value = value.value if isinstance(value, tl.constexpr) else value
    if isinstance(value, (bool, float)) or (isinstance(value, int) and -(2**63) <= value < 2**64):
        value = semantic.to_tensor(value)
    if not isinstance(value, tl.tensor):
        return None
    kind = value.dtype
    if kind.is_ptr():
        return semantic.cast(value, tl.int64), f"*{kind.element_ty.name}"
    if kind.is_floating() and kind.primitive_bitwidth < 32:
        return semantic.cast(value, tl.float32), "fp32"
    return (semantic.cast(value, tl.int8) if kind.is_bool() else value), kind.name


class _Function:
    """What is known of one function's part of the frame, while its code is generated."""

    def __init__(self, generator: Any, kernel: Kernel) -> None:
        self._generator, self._kernel = generator, kernel
        self._slots: dict[tuple[str, str, tuple[int, ...]], Slot] = {}
        # The value that each variable's slot holds, at the place where code is being added.
        self.stored: dict[str, tuple[Any, Slot]] = {}
        self.latest: ast.stmt | None = None

    def _frame(self) -> Any:
        return _assembly(self._generator, debug_info.FRAME)

    def _store(self, name: str, value: Any, kind: str) -> Slot:
        semantic, shape = self._generator.semantic, tuple(int(side) for side in value.shape)
        count = math.prod(shape)
        if (name, kind, shape) not in self._slots:
            self._slots[name, kind, shape] = Slot(name, kind, shape, self._kernel.frame_size)
            self._kernel.frame_size += -(-count * value.dtype.primitive_bitwidth // 8 // _ALIGNMENT) * _ALIGNMENT
        slot = self._slots[name, kind, shape]
        pointer = semantic.cast(semantic.add(self._frame(), slot.offset, False), tl.pointer_type(value.dtype))
        for axis, side in enumerate(shape):
            indices = semantic.mul(semantic.arange(0, side), math.prod(shape[axis + 1 :]), False)
            for other in range(len(shape)):
                indices = indices if other == axis else semantic.expand_dims(indices, other)
            pointer = semantic.add(pointer, indices, False)
        tl.store(pointer, value, _semantic=semantic)
        return slot

    def before(self, statement: ast.stmt) -> None:
        generator = self._generator
        builder, line = generator.builder, generator.begin_line + statement.lineno
        outer = builder.get_loc()
        # The stores are part of no line, or a step that came to them would pass the statement.
        builder.set_loc(builder.create_loc(generator.file_name, 0, 0))
        self.stored = {name: it for name, it in self.stored.items() if generator.lscope.get(name) is it[0]}
        changed = [(name, value) for name, value in generator.lscope.items() if name not in self.stored]
        storable = [(name, value, kept) for name, value in changed if (kept := _storable(generator, value))]
        if storable:
            # A wave that is stopped at the statement before holds the others here, so its view stays whole.
            tl.debug_barrier(_semantic=generator.semantic)
            for name, value, kept in storable:
                self.stored[name] = (value, self._store(name, *kept))
            tl.debug_barrier(_semantic=generator.semantic)
        builder.set_loc(builder.create_loc(generator.file_name, line, generator.begin_col + statement.col_offset))
        last = statement.lineno if hasattr(statement, "body") else statement.end_lineno or statement.lineno
        lines, slots = range(line, generator.begin_line + last + 1), [slot for _, slot in self.stored.values()]
        _assembly(generator, self._kernel.add_statement(Statement(generator.jit_fn.fn.__name__, lines, slots)))
        builder.set_loc(outer)


def _is_silent(statement: ast.stmt) -> bool:
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_text or isinstance(statement, _SILENT)


def _is_rewriting(node: ast.stmt, original: ast.stmt | None) -> bool:
    return isinstance(original, ast.AugAssign) and isinstance(node, ast.Assign) and node.targets == [original.target]


def _keep_variables(generator_class: Any) -> None:
    own_visit, own_call = generator_class.visit, generator_class.call_JitFunction

    def visit(generator: Any, node: Any) -> Any:
        if isinstance(node, ast.Module) and (begun := _begin_function(generator)):
            generator.lanedb_function = begun
        function = getattr(generator, "lanedb_function", None)
        # The defaults of parameters are assigned before there is a function to put code in.
        if function is None or not isinstance(node, ast.stmt) or not generator.fn or _is_silent(node):
            return own_visit(generator, node)
        # Triton turns `a += b` into an assignment at the same place, and visits that too.
        if not _is_rewriting(node, function.latest):
            function.before(node)
        function.latest = node
        return own_visit(generator, node)

    def in_branch(own: Callable[..., Any]) -> Callable[..., Any]:
        """Only what a branch or a loop leaves alone is known after it."""

        def visit_statements(generator: Any, statements: Any) -> Any:
            function = getattr(generator, "lanedb_function", None)
            before = dict(function.stored) if function else {}
            result = own(generator, statements)
            if function:
                function.stored = {name: it for name, it in before.items() if function.stored.get(name) is it}
            return result

        return visit_statements

    def call(generator: Any, *args: Any, **kwargs: Any) -> Any:
        before = _current.is_called_plainly
        is_plain = sys._getframe(1).f_globals is vars(code_generator)
        _current.is_called_plainly &= is_plain and hasattr(generator, "lanedb_function")
        try:
            return own_call(generator, *args, **kwargs)
        finally:
            _current.is_called_plainly = before

    generator_class.visit, generator_class.call_JitFunction = visit, call
    generator_class.visit_compound_statement = in_branch(generator_class.visit_compound_statement)


def _begin_function(generator: Any) -> _Function | None:
    if generator.is_kernel:
        _current.kernel = None if generator.is_gluon else Kernel()
    is_users = generator.jit_fn.fn.__module__.partition(".")[0] != "triton"
    if _current.kernel is None or not is_users or not _current.is_called_plainly or generator.noinline:
        return None
    return _Function(generator, _current.kernel)


def install(compiler: Any) -> bool:
    """Says whether this version of Triton has all that it takes."""
    generator = code_generator.CodeGenerator
    if not all(hasattr(generator, name) for name in ("call_JitFunction", "visit_compound_statement")):
        return False
    _keep_variables(generator)
    own_stages = compiler.add_stages

    def add_stages(backend: Any, stages: Any, *args: Any) -> None:
        own_stages(backend, stages, *args)
        make_llvm, make_assembly = stages["llir"], stages["amdgcn"]
        _current.kernel = None

        def describe(module: Any, metadata: Any) -> Any:
            text = make_llvm(module, metadata)
            if _current.kernel is None:
                return text
            # The launcher allocates this much for each program, and passes it as the last argument.
            metadata["profile_scratch_size"] = _current.kernel.frame_size
            metadata["profile_scratch_align"] = _ALIGNMENT
            return debug_info.describe(text, _current.kernel)

        stages["llir"] = describe
        stages["amdgcn"] = lambda text, metadata: debug_info.stop_at_statements(make_assembly(text, metadata))

    compiler.add_stages = add_stages
    return True
