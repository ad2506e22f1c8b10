"""Settings: the debugger's, and those that scripts define."""

from __future__ import annotations

import contextlib
import os
from typing import Any, Iterator, Sequence

from . import _constants as c
from ._commands import define, documentation, execute
from ._link import GdbError, call, error, write
from ._values import parse_and_eval, print_options

__all__ = ["Parameter", "parameter", "set_parameter", "with_parameter"]

# Each kind of number's least and greatest, and the one that stands for `unlimited`.
RANGES = {
    c.PARAM_UINTEGER: (0, 2**32 - 1, 0),
    c.PARAM_INTEGER: (-(2**31), 2**31 - 1, 0),
    c.PARAM_ZINTEGER: (-(2**31), 2**31 - 1, None),
    c.PARAM_ZUINTEGER: (0, 2**32 - 1, None),
    c.PARAM_ZUINTEGER_UNLIMITED: (-1, 2**31 - 1, -1),
}
SWITCH_WORDS = {True: ("on", "1", "yes", "enable"), False: ("off", "0", "no", "disable"), None: ("auto", "-1")}

# The settings that a printer can read, with their names among the print options.
PRINT_OPTIONS = {
    "print elements": "max_elements",
    "print characters": "max_characters",
    "print repeats": "repeat_threshold",
    "print max-depth": "max_depth",
    "print pretty": "pretty_structs",
    "print array": "pretty_arrays",
    "print array-indexes": "array_indexes",
    "print address": "address",
    "print object": "actual_objects",
    "print static-members": "static_members",
    "print union": "unions",
    "print symbol": "symbols",
}

# By the words after `set` and `show`.
known: dict[str, Parameter] = {}


class Parameter:
    def __init__(
        self, name: str, command_class: int, parameter_class: int, enum_sequence: Sequence[str] | None = None
    ) -> None:
        if not c.PARAM_BOOLEAN <= parameter_class <= c.PARAM_ENUM:
            raise RuntimeError("Invalid parameter class argument.")
        if (parameter_class == c.PARAM_ENUM) != bool(enum_sequence):
            raise RuntimeError("An enumeration is required for a PARAM_ENUM, and for no other class.")
        self._class, self._choices = parameter_class, list(enum_sequence or ())
        firsts: dict[int, Any] = {c.PARAM_BOOLEAN: False, c.PARAM_AUTO_BOOLEAN: None}
        self.value = firsts.get(parameter_class, 0 if parameter_class in RANGES else (self._choices or [""])[0])
        for verb, run in (("set", self._set), ("show", self._show)):
            summary = getattr(self, f"{verb}_doc", f"{verb.title()} the current value of '{name}'.")
            help = f"{summary}\n{documentation(self)}".rstrip()
            self._name = define(f"{verb} {name}", help, run, self._complete).partition(" ")[2]
        known[self._name] = self

    @property
    def value(self) -> Any:
        return self._value

    @value.setter
    def value(self, value: Any) -> None:
        if self._class in RANGES:
            value = self._in_range(value)
        elif self._class == c.PARAM_BOOLEAN and not isinstance(value, bool):
            raise RuntimeError("A boolean argument is required.")
        elif self._class == c.PARAM_AUTO_BOOLEAN and not (value is None or isinstance(value, bool)):
            raise RuntimeError("A boolean or None is required")
        elif self._class == c.PARAM_ENUM and value not in self._choices:
            raise RuntimeError("The value must be member of an enumeration.")
        elif c.PARAM_STRING <= self._class <= c.PARAM_FILENAME:
            value = "" if value is None and self._class != c.PARAM_FILENAME else value
            if not isinstance(value, str):
                raise RuntimeError("String required.")
        self._value = value

    def _in_range(self, value: Any) -> int | None:
        least, greatest, unlimited = RANGES[self._class]
        value = unlimited if value in (None, "unlimited") else value
        if not isinstance(value, int):
            raise RuntimeError("The value must be integer.")
        if not least <= value <= greatest:
            raise RuntimeError("Range exceeded.")
        return None if value == unlimited == 0 else value

    def _text(self) -> str:
        if self._class in (c.PARAM_BOOLEAN, c.PARAM_AUTO_BOOLEAN):
            return SWITCH_WORDS[self.value][0]
        is_unlimited = self.value is None or (self._class == c.PARAM_ZUINTEGER_UNLIMITED and self.value == -1)
        return "unlimited" if is_unlimited else str(self.value)

    def _parse(self, text: str) -> Any:
        if self._class in (c.PARAM_BOOLEAN, c.PARAM_AUTO_BOOLEAN):
            meanings = [value for value, words in SWITCH_WORDS.items() if any(word.startswith(text) for word in words)]
            if text == "o" or not meanings or (meanings[0] is None and self._class == c.PARAM_BOOLEAN):
                raise GdbError(
                    '"on" or "off" expected.' if self._class == c.PARAM_BOOLEAN else '"on", "off" or "auto" expected.'
                )
            return meanings[0]
        if self._class == c.PARAM_ENUM:
            if not text:
                raise GdbError(f"Requires an argument. Valid arguments are {', '.join(self._choices)}.")
            choices = [text] if text in self._choices else self._complete(text, text)
            if len(choices) != 1:
                raise GdbError(f'Ambiguous item "{text}".' if choices else f'Undefined item: "{text}".')
            return choices[0]
        if not text and (self._class in RANGES or self._class == c.PARAM_FILENAME):
            raise GdbError(f"Argument required ({'integer' if self._class in RANGES else 'filename'} to set it to).")
        if self._class in RANGES:
            try:
                return self._in_range(None if "unlimited".startswith(text) else int(parse_and_eval(text)))
            except RuntimeError as failure:
                raise GdbError(str(failure) if isinstance(failure, error) else f"integer {text} out of range") from None
        if self._class == c.PARAM_STRING and "\\" in text:
            return text.encode("latin-1", "backslashreplace").decode("unicode_escape", "ignore")
        return os.path.expanduser(text) if self._class in (c.PARAM_FILENAME, c.PARAM_OPTIONAL_FILENAME) else text

    def _complete(self, text: str, word: str) -> Any:
        if self._class in (c.PARAM_FILENAME, c.PARAM_OPTIONAL_FILENAME):
            return c.COMPLETE_FILENAME
        switches: dict[int, list[str]] = {c.PARAM_BOOLEAN: ["on", "off"], c.PARAM_AUTO_BOOLEAN: ["on", "off", "auto"]}
        return [choice for choice in switches.get(self._class, self._choices) if choice.startswith(word)]

    def _set(self, text: str, from_tty: bool) -> None:
        self._value = self._parse(text)
        sentence = self.get_set_string() if hasattr(self, "get_set_string") else ""
        if sentence:
            write(f"{sentence}\n")

    def _show(self, text: str, from_tty: bool) -> None:
        if hasattr(self, "get_show_string"):
            write(f"{self.get_show_string(self._text())}\n")
        else:
            write(f"The current value of '{self._name}' is \"{self._text()}\".\n")


def parameter(name: str) -> Any:
    if name in known:
        return known[name].value
    try:
        ((kind, value),) = call("session", "setting", name).items()
    except error as failure:
        if name not in PRINT_OPTIONS:
            raise RuntimeError(str(failure)) from None
        option = print_options()[PRINT_OPTIONS[name]]
        return option if isinstance(option, bool) or name == "print max-depth" else option or None
    if kind == "Scripts":
        if value.partition(" ")[2] not in known:
            raise RuntimeError(f"`{name}' is not a parameter.")
        return known[value.partition(" ")[2]].value
    if kind == "Switch" or name in ("args", "prompt"):
        return value
    if value == "unlimited":
        return -1 if name in ("print max-depth", "max-completions") else None
    return int(value) if value.isdigit() else value.partition("; currently")[0]


def set_parameter(name: str, value: Any) -> None:
    execute(
        f"set {name} {SWITCH_WORDS[value][0] if isinstance(value, bool) else 'unlimited' if value is None else value}"
    )


@contextlib.contextmanager
def with_parameter(name: str, value: Any) -> Iterator[None]:
    old = parameter(name)
    set_parameter(name, value)
    try:
        yield
    finally:
        set_parameter(name, old)
