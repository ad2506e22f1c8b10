"""Values, the history and convenience variables."""

from __future__ import annotations

import base64
import operator
from typing import Any, Callable

from . import _constants as c
from ._link import MemoryError, call, error, link, require_bool
from ._types import AGGREGATES, FUNCTIONS, REFERENCES, Field, Type, type_of

__all__ = [
    "LazyString",
    "Value",
    "add_history",
    "convenience_variable",
    "history",
    "history_count",
    "parse_and_eval",
    "print_options",
    "set_convenience_variable",
]

# In the order that GDB numbers them in its messages.
FORMAT_SWITCHES = [
    "raw",
    "pretty_arrays",
    "pretty_structs",
    "array_indexes",
    "symbols",
    "unions",
    "address",
    "styling",
    "nibbles",
    "deref_refs",
    "actual_objects",
    "static_members",
    "summary",
]
FORMAT_LIMITS = ("max_characters", "max_elements", "max_depth", "repeat_threshold")
WIDE_ENCODINGS = {1: "utf-8", 2: "utf-16-le", 4: "utf-32-le"}


def operand(value: object) -> Any:
    """`value` as a request's argument. A Value stays one, so that it lives until the request has gone."""
    if isinstance(value, Value):
        return value
    if isinstance(value, bool):
        return {"bool": value}
    if isinstance(value, int):
        if not -(1 << 63) <= value < 1 << 64:
            raise OverflowError("int too big to convert")
        return {"signed" if value < 1 << 63 else "unsigned": value}
    if isinstance(value, float):
        return {"float": repr(float(value))}
    if isinstance(value, str):
        return {"text": value}
    if isinstance(value, LazyString):
        return value.value()
    raise TypeError(f"Could not convert Python object: {value}.")


def received(lent: list[Any]) -> Value:
    value = Value.__new__(Value)
    value._become(lent)
    return value


def encoded(data: Any) -> str:
    return base64.b64encode(data).decode()


def arithmetic(symbol: str, reflected: bool = False) -> Callable[[Value, Any], Value]:
    def method(self: Value, other: Any) -> Value:
        return apply(symbol, other, self) if reflected else apply(symbol, self, other)

    return method


def comparison(symbol: str, compare: Callable[[Any, Any], Any]) -> Callable[[Value, Any], bool]:
    def method(self: Value, other: Any) -> bool:
        # Any value is greater than None.
        return bool(compare(1, 0) if other is None else apply(symbol, self, other))

    return method


def apply(symbol: str, *operands: Any) -> Value:
    return received(call("value", "apply", symbol, [operand(each) for each in operands]))


class Value:
    _number = 0
    type: Type
    is_lazy: bool

    def __init__(self, val: Any, type: Type | None = None) -> None:
        if type is None:
            self._become(call("value", "copy", operand(val)))
            return
        if not isinstance(type, Type):
            raise TypeError("type argument must be a gdb.Type.")
        try:
            data = memoryview(val).tobytes()
        except TypeError:
            raise TypeError("Object must support the python buffer protocol.") from None
        if len(data) < type.sizeof:
            raise ValueError("Size of type is larger than that of buffer object.")
        self._become(call("value", "from_bytes", type._number, encoded(data[: type.sizeof])))

    def _become(self, lent: list[Any]) -> None:
        self.__del__()
        self._number, type_number, self.is_lazy, self._digits = lent
        self.type = type_of(type_number)

    def __del__(self) -> None:
        if self._number:
            link.dropped.append(self._number)

    def __copy__(self) -> Value:
        return Value(self)

    def __deepcopy__(self, memo: object) -> Value:
        return Value(self)

    def _derive(self, request: str, *arguments: Any) -> Value:
        return received(call("value", request, self, *arguments))

    @property
    def _code(self) -> int:
        return self.type.strip_typedefs().code

    @property
    def address(self) -> Value | None:
        try:
            return apply("&", self)
        except error:
            return None

    @property
    def dynamic_type(self) -> Type:
        return type_of(call("value", "dynamic_type", self))

    @property
    def is_optimized_out(self) -> bool:
        return bool(call("value", "is_optimized_out", self))

    @property
    def bytes(self) -> Any:
        return base64.b64decode(call("value", "bytes", self))

    @bytes.setter
    def bytes(self, data: Any) -> None:
        if memoryview(data).nbytes != self.type.sizeof:
            raise ValueError("Size of type is not equal to that of buffer object.")
        self.assign(Value(data, self.type))

    def fetch_lazy(self) -> None:
        if self.is_lazy:
            self._become(call("value", "fetch", self))

    def assign(self, rhs: Any) -> None:
        self._become(call("value", "assign", self, operand(rhs)))

    def _cast(self, keyword: str, type: Type) -> Value:
        if not isinstance(type, Type):
            raise RuntimeError("Argument must be a type.")
        return self._derive("cast", keyword, type._number)

    def cast(self, type: Type) -> Value:
        return self._cast("", type)

    def dynamic_cast(self, type: Type) -> Value:
        return self._cast("dynamic_cast", type)

    def reinterpret_cast(self, type: Type) -> Value:
        return self._cast("reinterpret_cast", type)

    def dereference(self) -> Value:
        return apply("*", self)

    def referenced_value(self) -> Value:
        if self._code not in (c.TYPE_CODE_PTR, *REFERENCES):
            raise error("Trying to get the referenced value from a value which is neither a pointer nor a reference.")
        return self.dereference() if self._code == c.TYPE_CODE_PTR else self._referent()

    def _referent(self) -> Value:
        return self._derive("referent") if self._code in REFERENCES else self

    def reference_value(self) -> Value:
        return self if self._code in REFERENCES else self.cast(self.type.reference())

    def const_value(self) -> Value:
        return self._derive("retype", self.type.const()._number)

    def to_array(self) -> Value:
        if self._code != c.TYPE_CODE_ARRAY:
            raise TypeError("Value is not array-like.")
        return self

    def string(self, encoding: str | None = None, errors: str | None = None, length: int = -1) -> str:
        count = operator.index(length)
        data, width = call("value", "characters", self, None if count < 0 else count)
        return base64.b64decode(data).decode(encoding or WIDE_ENCODINGS[width], errors or "strict")

    def lazy_string(self, encoding: str | None = None, length: int = -1) -> LazyString:
        return LazyString(self._referent(), encoding, operator.index(length))

    def format_string(self, *positional: Any, **options: Any) -> str:
        if positional:
            raise TypeError(f"format_string() takes 0 positional arguments but {len(positional)} were given")
        for name, option in options.items():
            if name in FORMAT_SWITCHES:
                require_bool(FORMAT_SWITCHES.index(name) + 1, option)
            elif name in FORMAT_LIMITS:
                options[name] = operator.index(option)
            elif name != "format":
                raise TypeError(f"'{name}' is an invalid keyword argument for this function")
            elif len(option) != 1:
                raise ValueError("a single character is required.")
        self.fetch_lazy()
        return str(call("value", "format", self, options))

    def __str__(self) -> str:
        return self.format_string()

    def __repr__(self) -> str:
        return f"<gdb.Value object at {id(self):#x}>"

    def __getitem__(self, key: Any) -> Value:
        if isinstance(key, str):
            return self._derive("member", key)
        if isinstance(key, Field):
            return self._derive("field", key.parent_type._number, key._index)
        array = self._referent()
        if array._code not in (c.TYPE_CODE_PTR, *AGGREGATES):
            raise error("Cannot subscript requested type.")
        return apply("[]", array, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        raise NotImplementedError("Setting of struct elements is not currently supported.")

    def __len__(self) -> int:
        raise NotImplementedError("Invalid operation on gdb.Value.")

    def __call__(self, *arguments: Any) -> Value:
        callee = self.type.strip_typedefs()
        if (callee.target().strip_typedefs() if callee.code == c.TYPE_CODE_PTR else callee).code not in FUNCTIONS:
            raise RuntimeError("Value is not callable (not TYPE_CODE_FUNC or TYPE_CODE_METHOD).")
        return apply("()", self, *arguments)

    def _scalar(self, wanted: str) -> int | float:
        if self._code in AGGREGATES:
            raise error(f"Cannot convert value to {wanted}.")
        self.fetch_lazy()
        digits = self._digits or call("value", "number", self)
        return int(digits) if digits.lstrip("-").isdigit() else float(digits)

    def __int__(self) -> int:
        return int(self._scalar("long"))

    __index__ = __int__

    def __float__(self) -> float:
        return float(self._scalar("float"))

    def __bool__(self) -> bool:
        if self._code in AGGREGATES + FUNCTIONS:
            return True
        self.fetch_lazy()
        return float(self._digits) != 0 if self._digits else bool(call("value", "truth", self))

    def __hash__(self) -> int:
        return id(self)

    def __neg__(self) -> Value:
        return apply("-", self)

    def __pos__(self) -> Value:
        return Value(self)

    def __abs__(self) -> Value:
        return -self if self < 0 else +self

    def __invert__(self) -> Value:
        return apply("~", self)

    __add__, __radd__ = arithmetic("+"), arithmetic("+", True)
    __sub__, __rsub__ = arithmetic("-"), arithmetic("-", True)
    __mul__, __rmul__ = arithmetic("*"), arithmetic("*", True)
    __truediv__, __rtruediv__ = arithmetic("/"), arithmetic("/", True)
    __mod__, __rmod__ = arithmetic("%"), arithmetic("%", True)
    __pow__, __rpow__ = arithmetic("**"), arithmetic("**", True)
    __lshift__, __rlshift__ = arithmetic("<<"), arithmetic("<<", True)
    __rshift__, __rrshift__ = arithmetic(">>"), arithmetic(">>", True)
    __and__, __rand__ = arithmetic("&"), arithmetic("&", True)
    __or__, __ror__ = arithmetic("|"), arithmetic("|", True)
    __xor__, __rxor__ = arithmetic("^"), arithmetic("^", True)
    __eq__ = comparison("==", operator.eq)
    __ne__ = comparison("!=", operator.ne)
    __lt__, __le__ = comparison("<", operator.lt), comparison("<=", operator.le)
    __gt__, __ge__ = comparison(">", operator.gt), comparison(">=", operator.ge)


class LazyString:
    """Characters that are read only when they are printed, and no more of them than the user's limit."""

    def __init__(self, value: Value, encoding: str | None, length: int) -> None:
        if length < -1:
            raise ValueError("Invalid length.")
        self.encoding, self.length, self.type = encoding, length, value.type
        plain = value.type.strip_typedefs()
        if plain.code == c.TYPE_CODE_ARRAY:
            room = plain.range()[1] + 1
            if 0 < room < length:
                raise error("Length is larger than array size.")
            self.length = room if length == -1 and room else length
            self.type = value.type if self.length in (room, -1) else plain.target().array(length - 1)
            value = apply("&", value[0])
        elif plain.code != c.TYPE_CODE_PTR:
            raise TypeError("Cannot make lazy string from this object")
        self._pointer, self.address = value, int(value)
        if self.address == 0 and self.length > 0:
            raise MemoryError("Cannot create a lazy string with address 0x0, and a non-zero length.")

    def value(self) -> Value:
        if self.address == 0:
            raise MemoryError("Cannot create a value from NULL")
        return self._characters()

    def _characters(self) -> Value:
        if self.length == -1:
            return self._pointer
        first = self._pointer.dereference()
        return first._derive("retype", first.type.array(self.length - 1)._number)


def parse_and_eval(expression: str, global_context: bool = False) -> Value:
    return received(call("value", "parse", expression, global_context))


def history(number: int) -> Value:
    return received(call("value", "history", number))


def history_count() -> Any:
    return call("value", "history_length")


def add_history(value: Any) -> Any:
    return call("value", "record", operand(value))


def convenience_variable(name: str) -> Value | None:
    value = received(call("value", "convenience", name))
    return None if value.type.code == c.TYPE_CODE_VOID else value


def set_convenience_variable(name: str, value: Any) -> None:
    call("value", "set_convenience", name, None if value is None else operand(value))


def print_options() -> Any:
    return call("value", "print_options")
