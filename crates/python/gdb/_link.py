"""The socket to lanedb, errors, and the standard streams. `link.rs` describes the messages."""

from __future__ import annotations

import io
import json
import sys
import threading
import traceback
from typing import IO, Any, Callable

__all__ = ["STDERR", "STDLOG", "STDOUT", "GdbError", "MemoryError", "_GdbFile", "error", "flush", "write"]

STDOUT, STDERR, STDLOG = range(3)


class error(RuntimeError):
    """The debugger refused a request."""


class MemoryError(error):
    """Memory can't be reached."""


class GdbError(Exception):
    """An error for the user, which is printed with no traceback."""


class Link:
    """Both directions of the conversation. Calls nest, so that only the main thread may make them."""

    reader: IO[bytes]
    writer: IO[bytes]
    handlers: dict[str, Callable[..., Any]]
    wanted_hooks: Callable[[], list[str]]

    def __init__(self) -> None:
        self.dropped: list[int] = []
        self.print_stack = "message"
        self.depth = 0
        # Whether a script's own code is running. An interrupt must not cut a message short, so otherwise it waits.
        self.interruptible = False
        self.interrupted = False
        self.unfinished_error = ""
        self.lock = threading.RLock()

    def send(self, message: dict[str, Any]) -> None:
        line = json.dumps(message, ensure_ascii=False, default=lambda value: {"value": value._number})
        with self.lock:
            self.writer.write(line.encode(errors="replace") + b"\n")
            self.writer.flush()

    def interrupt(self, *_: object) -> None:
        if self.interruptible:
            raise KeyboardInterrupt
        self.interrupted = True

    def uninterrupted(self, work: Callable[[], Any]) -> Any:
        if threading.current_thread() is not threading.main_thread():
            return work()
        before, self.interruptible = self.interruptible, False
        try:
            result = work()
        finally:
            self.interruptible = before
        if before and self.interrupted:
            self.interrupted = False
            raise KeyboardInterrupt
        return result

    def write(self, text: str, is_error: bool) -> None:
        """Errors go in whole lines."""
        with self.lock:
            if is_error:
                lines, newline, self.unfinished_error = (self.unfinished_error + text).rpartition("\n")
                text = lines + newline
            if text:
                self.uninterrupted(lambda: self.send({"write": [text, is_error]}))

    def call(self, request: dict[str, Any]) -> Any:
        if threading.current_thread() is not threading.main_thread():
            raise RuntimeError("Only the main thread may use the debugger. Use gdb.post_event.")

        def converse() -> Any:
            dropped, self.dropped = self.dropped, []
            self.send({"call": [request, dropped]})
            return self.listen()

        return self.uninterrupted(converse)

    def listen(self) -> Any:
        """Serves calls until an answer comes."""
        for line in self.reader:
            ((kind, content),) = json.loads(line).items()
            if kind == "return":
                return content[0]
            if kind == "raise":
                name, text, _ = content
                if name == "exit":
                    raise SystemExit(int(text))
                raise (
                    KeyboardInterrupt()
                    if name == "interrupt"
                    else MemoryError(text)
                    if name == "memory"
                    else error(text)
                )
            self.answer(*content[0])
        raise SystemExit

    def answer(self, function: str, arguments: list[Any], print_stack: str) -> None:
        self.print_stack = print_stack
        self.interrupted &= self.depth > 0
        self.depth += 1
        kind, content = self.run(self.handlers[function], arguments)
        self.depth -= 1
        if self.unfinished_error:
            self.write("\n", True)
        self.send({kind: [*content, None if self.depth else self.wanted_hooks()]})

    def run(self, handler: Callable[..., Any], arguments: list[Any]) -> tuple[str, list[Any]]:
        try:
            try:
                if len(self.dropped) > 1000:
                    call("session", "release")
                self.interruptible = True
                return "return", [handler(*arguments)]
            finally:
                self.interruptible = False
        except KeyboardInterrupt:
            return "raise", ["interrupt", ""]
        except SystemExit as leaving:
            if not isinstance(leaving.code, (int, type(None))):
                write(f"{leaving.code}\n", STDERR)
            return "raise", [
                "exit",
                str(int(leaving.code) if isinstance(leaving.code, int) else int(bool(leaving.code))),
            ]
        except BaseException as exception:
            text = text_of(exception)
            if not (isinstance(exception, GdbError) and text):
                report(exception)
                text = f"Error occurred in Python: {text}" if text else "Error occurred in Python."
            return "raise", ["error", text]


link = Link()


def call(family: str, request: str, *arguments: Any) -> Any:
    """Makes a request of the file of `serve` that `family` names, in the form that serde gives its enumeration."""
    if not arguments:
        return link.call({family: request})
    return link.call({family: {request: arguments[0] if len(arguments) == 1 else arguments}})


def write(text: str, stream: int = STDOUT) -> None:
    if not isinstance(text, str):
        raise TypeError(f"argument 1 must be str, not {class_name(text)}")
    link.write(text, stream != STDOUT)


def flush(stream: int = STDOUT) -> None:
    """All output goes at once, but for a line of errors that has yet to end."""


def text_of(exception: BaseException) -> str:
    try:
        return str(exception)
    except Exception:
        return "<unprintable>"


def report(exception: BaseException) -> None:
    """Prints a script's exception as `set python print-stack` says, leaving out this package's frames."""
    frames = [
        frame for frame in traceback.extract_tb(exception.__traceback__) if not frame.filename.startswith("<lanedb")
    ]
    if link.print_stack == "full":
        lines = traceback.format_list(frames) + traceback.format_exception_only(type(exception), exception)
        write("Traceback (most recent call last):\n" + "".join(lines), STDERR)
    elif link.print_stack == "message":
        write(f"Python Exception {type(exception)}: {text_of(exception)}\n", STDERR)


def guarded(function: Callable[..., Any], *arguments: Any, otherwise: Any = None) -> Any:
    """Calls a script's function, whose failure is printed and goes no further."""
    try:
        return function(*arguments)
    except Exception as exception:
        report(exception)
        return otherwise


def class_name(value: object) -> str:
    kind = type(value)
    return f"gdb.{kind.__name__}" if kind.__module__ == "gdb" else kind.__name__


def require_bool(position: int, value: object) -> None:
    if not isinstance(value, bool):
        raise TypeError(f"argument {position} must be bool, not {'None' if value is None else class_name(value)}")


class _GdbFile(io.TextIOBase):
    """A standard stream that goes through the debugger's front end."""

    encoding = "UTF-8"
    errors = "strict"

    def __init__(self, stream: int) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        write(text, self.stream)
        return len(text)

    def readline(self, size: int | None = -1) -> str:  # type: ignore[override]
        line = call("session", "read_line", "")
        return "" if line is None else f"{line}\n"


def take_streams() -> None:
    sys.stdin, sys.stdout, sys.stderr = _GdbFile(STDOUT), _GdbFile(STDOUT), _GdbFile(STDERR)
