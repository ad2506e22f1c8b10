"""What the debugger asks of scripts: each function here is called by `hooks.rs` or `state.rs`."""

from __future__ import annotations

import atexit
import code
import contextlib
import signal
import sys
import traceback
from typing import IO, Any, Callable, Iterator

import gdb

from . import _breakpoints, _commands, _inferiors, _objfiles, _parameters, _printers, _registry, events, types, xmethod
from ._link import STDERR, GdbError, call, guarded, link, take_streams, write
from ._types import type_of
from ._values import operand, received

handlers: dict[str, Callable[..., Any]] = {"complete": _commands.complete}
names = vars(sys.modules["__main__"])


def handler(function: Callable[..., Any]) -> Callable[..., Any]:
    handlers[function.__name__] = function
    return function


def serve(reader: IO[bytes], writer: IO[bytes]) -> None:
    link.reader, link.writer, link.handlers, link.wanted_hooks = reader, writer, handlers, wanted_hooks
    # A terminal's Ctrl-C comes here too, whatever it is meant for. The debugger passes on those that are for a script.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGUSR1, link.interrupt)
    take_streams()
    _registry.add_commands()
    names.update(gdb=gdb, __doc__=None)
    link.listen()


def wanted_hooks() -> list[str]:
    """Those that are worth a message."""
    loci = _registry.loci() if _inferiors.known else []
    lists = [
        kind for kind in ("pretty_printers", "type_printers", "xmethods") if any(getattr(each, kind) for each in loci)
    ]
    heard = [name for name, each in vars(events).items() if isinstance(each, events.EventRegistry) and each._listeners]
    return lists + heard + ["threads"] * ("new_thread" in heard or "thread_exited" in heard)


@handler
def synchronize(changes: dict[str, Any]) -> None:
    if "inferiors" in changes:
        _inferiors.update(*changes["inferiors"])
    if "breakpoints" in changes:
        _breakpoints.update(changes["breakpoints"])
    if "objfiles" in changes:
        gdb.current_progspace()._update(changes["objfiles"])
    if "threads" in changes:
        _inferiors.update_threads(changes["threads"])


@contextlib.contextmanager
def loading(objfile: int | None) -> Iterator[None]:
    before, gdb.Objfile._loading = gdb.Objfile._loading, None if objfile is None else _objfiles.known.get(objfile)
    try:
        yield
    finally:
        gdb.Objfile._loading = before


@handler
def run_text(text: str, objfile: int | None) -> None:
    # A block inside `define` or `if` is often indented as a whole.
    lines = [line for line in text.splitlines() if line.strip() and not line.lstrip().startswith("#")]
    with loading(objfile):
        exec(
            compile(
                f"if 1:\n{text}" if lines and lines[0][0].isspace() else text, "<string>", "exec", dont_inherit=True
            ),
            names,
        )


@handler
def run_file(path: str, objfile: int | None) -> None:
    with open(path, "rb") as file:
        compiled = compile(file.read(), path, "exec", dont_inherit=True)
    before, names["__file__"] = names.get("__file__"), path
    try:
        with loading(objfile):
            exec(compiled, names)
    except Exception as failure:
        own = [frame for frame in traceback.extract_tb(failure.__traceback__) if frame.filename == path]
        if link.print_stack == "message" and not isinstance(failure, GdbError):
            write(f"{path}:{own[-1].lineno}: Error in sourced Python file:\n", STDERR)
        raise
    finally:
        names["__file__"] = before
        if before is None:
            del names["__file__"]


class Console(code.InteractiveConsole):
    def raw_input(self, prompt: object = "") -> str:
        line = call("session", "read_line", str(prompt))
        if line is None:
            raise EOFError
        return str(line)


@handler
def interact(text: str, objfile: None) -> None:
    if text:
        exec(compile(f"{text}\n", "<string>", "single", dont_inherit=True), names)
    else:
        Console(names).interact(banner="", exitmsg="")


@handler
def invoke(name: str, argument: str, from_tty: bool) -> None:
    if name not in _commands.runners:
        raise GdbError(f'The command "{name}" was lost when Python ended.')
    _commands.runners[name](argument, from_tty)


@handler
def parameter_text(command: str) -> str:
    parameter = _parameters.known.get(command.partition(" ")[2])
    if parameter is None:
        raise GdbError(f'"{command}" is not a setting.')
    return parameter._text()


@handler
def call_function(name: str, arguments: list[Any]) -> Any:
    return operand(_commands.functions[name].invoke(*map(received, arguments)))


@handler
def call_method(name: str, operands: list[Any], type_only: bool) -> Any:
    value, *arguments = map(received, operands)
    result = xmethod._call(name, value, arguments, type_only)
    return None if result is None else operand(result)


@handler
def pretty_print(value: list[Any], start: int, end: int, visualizer: str | None) -> Any:
    return _printers.pretty_print(received(value), start, end, visualizer)


@handler
def type_name(number: int) -> Any:
    return types.apply_type_recognizers(types.get_type_recognizers(), type_of(number))


@handler
def should_stop(number: int) -> bool:
    return number in _breakpoints.known and _breakpoints.known[number]._should_stop()


@handler
def resumed() -> None:
    events.cont._emit(events.ContinueEvent(inferior_thread=None))


@handler
def stopped(details: dict[str, Any], numbers: list[int], thread: int | None) -> None:
    hit = [_breakpoints.known[number] for number in numbers if number in _breakpoints.known]
    common = {"details": details, "inferior_thread": thread and gdb.selected_inferior()._thread(thread)}
    _breakpoints.expire_finish_breakpoints(hit)
    if hit:
        events.stop._emit(events.BreakpointEvent(breakpoint=hit[0], breakpoints=hit, **common))
    elif "signal-name" in details:
        events.stop._emit(events.SignalEvent(stop_signal=details["signal-name"], **common))
    else:
        events.stop._emit(events.StopEvent(**common))
    run_posted()


@handler
def exited(number: int, pid: int, exit_code: int | None) -> None:
    inferior = _inferiors.known.get(number) or gdb.selected_inferior()
    _breakpoints.expire_finish_breakpoints([])
    inferior._exiting = pid
    events.exited._emit(
        events.ExitedEvent(inferior=inferior, **({} if exit_code is None else {"exit_code": exit_code}))
    )
    inferior._exiting = 0


@handler
def memory_changed(address: int, length: int) -> None:
    events.memory_changed._emit(events.MemoryChangedEvent(address=address, length=length))


@handler
def register_changed(number: int) -> None:
    if events.register_changed._listeners:
        events.register_changed._emit(events.RegisterChangedEvent(frame=gdb.selected_frame(), regnum=number))


@handler
def inferior_call(address: int, has_returned: bool) -> None:
    thread = gdb.selected_thread()
    event = events.InferiorCallPostEvent if has_returned else events.InferiorCallPreEvent
    events.inferior_call._emit(event(ptid=thread and thread.ptid, address=address))


def run_posted() -> None:
    for _ in range(len(gdb._posted)):
        if gdb._posted:
            guarded(gdb._posted.popleft())


@handler
def before_prompt(prompt: str) -> str | None:
    run_posted()
    events.before_prompt._emit()
    new = gdb.prompt_hook and guarded(gdb.prompt_hook, prompt)
    return new if isinstance(new, str) else None


@handler
def finish(status: int) -> None:
    run_posted()
    events.gdb_exiting._emit(events.GdbExitingEvent(exit_code=status))
    for inferior in gdb.inferiors():
        if inferior.pid and not inferior.was_attached:
            events.exited._emit(events.ExitedEvent(inferior=inferior))
    # They run while they can still print.
    atexit._run_exitfuncs()
