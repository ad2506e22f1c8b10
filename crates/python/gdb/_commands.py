"""Commands and convenience functions that scripts define."""

from __future__ import annotations

import inspect
import shlex
from typing import Any, Callable

from . import _constants as c
from ._link import call, error

__all__ = ["Command", "Function", "execute", "string_to_argv"]

COMPLETERS = {
    c.COMPLETE_FILENAME: "file",
    c.COMPLETE_LOCATION: "location",
    c.COMPLETE_COMMAND: "command",
    c.COMPLETE_SYMBOL: "expression",
    c.COMPLETE_EXPRESSION: "expression",
}

# By full name: what runs a command, given its argument and whether it was typed, and what completes that.
runners: dict[str, Callable[[str, bool], object]] = {}
completers: dict[str, Callable[[str, str], Any]] = {}
functions: dict[str, Any] = {}


def documentation(owner: object) -> str:
    """A script's docstring, which it doesn't inherit."""
    text = owner.__doc__
    return inspect.cleandoc(text).strip("\n").rstrip() if isinstance(text, str) else "This command is not documented."


def define(
    name: str, help: str, run: Callable[[str, bool], object] | None, complete: Any, is_users: bool = False
) -> str:
    """Gives the command's full name."""
    full_name = str(
        call("session", "define_command", {"name": name, "help": help, "is_users": is_users, "runs": bool(run)})
    )
    runners[full_name], completers[full_name] = run or (lambda *_: None), complete
    return full_name


class Command:
    def __init__(self, name: str, command_class: int, completer_class: int = -1, prefix: bool = False) -> None:
        if not c.COMMAND_NONE <= command_class <= c.COMMAND_USER:
            raise RuntimeError("Invalid command class argument.")

        def run(argument: str, from_tty: bool) -> None:
            if not hasattr(self, "invoke"):
                raise error("Invalid invocation of Python command object.")
            self.invoke(argument, from_tty)

        def complete(text: str, word: str) -> Any:
            return self.complete(text, word) if completer_class == -1 and hasattr(self, "complete") else completer_class

        is_only_prefix = prefix and not hasattr(self, "invoke")
        define(name, documentation(self), None if is_only_prefix else run, complete, command_class == c.COMMAND_USER)

    def dont_repeat(self) -> None:
        call("session", "dont_repeat")


def complete(name: str, text: str, word: str) -> Any:
    """A `Completion` of `hooks.rs`."""
    found = completers[name](text, word)
    if isinstance(found, int):
        return COMPLETERS.get(found, {"words": []})
    return {"words": sorted({each for each in found or () if isinstance(each, str)})}


class Function:
    def __init__(self, name: str) -> None:
        functions[name] = self
        call("session", "define_function", name)


def execute(command: str, from_tty: bool = False, to_string: bool = False, styling: bool = True) -> Any:
    return call("session", "execute", command, bool(from_tty), bool(to_string))


def string_to_argv(text: str) -> list[str]:
    return shlex.split(text)
