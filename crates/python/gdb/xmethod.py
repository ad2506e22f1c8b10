"""Stand-ins for C++ methods that were inlined away, or that can't be called."""

from __future__ import annotations

import re
from typing import Any, Callable, Iterator

import gdb

from ._registry import enabled, register
from ._types import Type
from ._values import Value
from .types import get_basic_type


class XMethod:
    def __init__(self, name: str) -> None:
        self.name, self.enabled = name, True


class XMethodMatcher:
    def __init__(self, name: str) -> None:
        self.name, self.enabled = name, True
        self.methods: list[XMethod] | None = None

    def match(self, class_type: Type, method_name: str) -> Any:
        """The worker or workers for this method, if any."""
        raise NotImplementedError("XMethodMatcher match")


class XMethodWorker:
    def get_arg_types(self) -> Any:
        raise NotImplementedError("XMethodWorker get_arg_types")

    def get_result_type(self, *args: Value) -> Any:
        raise NotImplementedError("XMethodWorker get_result_type")

    def __call__(self, *args: Value) -> Any:
        raise NotImplementedError("XMethodWorker __call__")


class _FunctionWorker(XMethodWorker):
    def __init__(self, function: Callable[..., Any], types: tuple[Type, ...]) -> None:
        self._function, self._types = function, types

    def get_arg_types(self) -> Any:
        return self._types

    def __call__(self, *args: Value) -> Any:
        return self._function(*args)


class SimpleXMethodMatcher(XMethodMatcher):
    """One function, for the classes and methods that two regular expressions match."""

    def __init__(
        self, name: str, class_name_regexp: str, method_name_regexp: str, method_function: Any, *arg_types: Type
    ) -> None:
        super().__init__(name)
        self._classes, self._methods = class_name_regexp, method_name_regexp
        self._worker = _FunctionWorker(method_function, arg_types)

    def match(self, class_type: Type, method_name: str) -> Any:
        is_match = re.match(self._classes, str(class_type.unqualified().tag)) and re.match(self._methods, method_name)
        return self._worker if is_match else None


def register_xmethod_matcher(locus: Any, matcher: XMethodMatcher, replace: bool = False) -> None:
    register("xmethods", locus, matcher, replace, "Xmethod matcher already registered")


def _parts(value: Value) -> Iterator[Value]:
    """An object, and then its bases. Matchers take it for granted that a type has a tag."""
    plain = get_basic_type(value.type)
    if plain.tag is None:
        return
    yield value
    for field in plain.fields():
        if field.is_base_class:
            yield from _parts(value[field])


def _call(name: str, value: Value, arguments: list[Value], type_only: bool) -> Any:
    """What the best worker gives, or None if none fits."""
    for part in _parts(value):
        fitting = []
        for matcher in enabled("xmethods"):
            found = matcher.match(get_basic_type(part.type), name) or []
            for worker in found if isinstance(found, (list, tuple)) else [found]:
                types = worker.get_arg_types()
                types = [types] if isinstance(types, Type) else list(types or ())
                pairs = [(get_basic_type(wanted), get_basic_type(each.type)) for wanted, each in zip(types, arguments)]
                if len(types) == len(arguments) and all(a == b or (a.is_scalar and b.is_scalar) for a, b in pairs):
                    fitting.append((sum(a != b for a, b in pairs), worker))
        if fitting:
            worker, this = min(fitting, key=lambda fit: fit[0])[1], part.address
            operands = (part if this is None else this, *arguments)
            if type_only and type(worker).get_result_type is not XMethodWorker.get_result_type:
                result_type = worker.get_result_type(*operands)
                return Value(bytes(result_type.sizeof), result_type)
            result = worker(*operands)
            return Value(b"\0", gdb.lookup_type("void")) if result is None else result
    return None
