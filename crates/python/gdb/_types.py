"""Types. Each is asked about once, so that looking for a printer seldom needs the debugger."""

from __future__ import annotations

import operator
from functools import cached_property
from typing import Any, Iterator

import gdb

from . import _constants as c
from ._link import call, error

__all__ = ["Field", "Type", "lookup_type"]

TAGGED = (c.TYPE_CODE_STRUCT, c.TYPE_CODE_UNION, c.TYPE_CODE_ENUM)
REFERENCES = (c.TYPE_CODE_REF, c.TYPE_CODE_RVALUE_REF)
FUNCTIONS = (c.TYPE_CODE_FUNC, c.TYPE_CODE_METHOD)
AGGREGATES = (c.TYPE_CODE_STRUCT, c.TYPE_CODE_UNION, c.TYPE_CODE_ARRAY)

# More typedefs around one type mean that the debug information is damaged.
LONGEST_CHAIN = 128

known: dict[int, Type] = {}


def type_of(number: int) -> Type:
    if number not in known:
        known[number] = Type(number)
    return known[number]


def lookup_type(name: str, block: object = None) -> Type:
    return type_of(call("type", "lookup", name))


class Field:
    """A member, a base class, an enumerator or a parameter. A static member has no `bitpos`."""

    name: str | None
    type: Type | None
    parent_type: Type
    is_base_class: bool
    enumval: int
    _index: int

    def __init__(self, parent: Type, index: int, attributes: dict[str, Any]) -> None:
        vars(self).update({"name": None, "artificial": False, "is_base_class": False, "bitsize": 0, **attributes})
        self.type = type_of(attributes["type"]) if "type" in attributes else None
        self.parent_type, self._index = parent, index
        if "enumval" in attributes:
            self.enumval = int(attributes["enumval"])


class Type:
    def __init__(self, number: int) -> None:
        self._number = number
        self._derived: dict[tuple[Any, ...], Type] = {}

    @cached_property
    def _facts(self) -> Any:
        return call("type", "describe", self._number)

    def _derive(self, request: str, *arguments: Any) -> Type:
        key = (request, *arguments)
        if key not in self._derived:
            self._derived[key] = type_of(call("type", request, self._number, *arguments))
        return self._derived[key]

    @cached_property
    def code(self) -> int:
        return int(getattr(c, self._facts["code"]))

    @property
    def name(self) -> Any:
        return self._facts["name"]

    @property
    def tag(self) -> Any:
        return self.name if self.code in TAGGED else None

    @property
    def sizeof(self) -> int:
        return int(self._facts["sizeof"])

    @property
    def alignof(self) -> Any:
        return call("type", "alignment", self._number)

    @property
    def dynamic(self) -> bool:
        """An array whose length is known only at run time has that length in its value's type."""
        return False

    @property
    def objfile(self) -> gdb.Objfile | None:
        return gdb._objfiles.known.get(self._facts["objfile"])

    @property
    def is_scalar(self) -> bool:
        return self.strip_typedefs().code not in AGGREGATES

    @property
    def is_signed(self) -> bool:
        if not self.is_scalar:
            raise ValueError("Type must be a scalar type")
        return bool(self._facts["is_signed"])

    @property
    def is_array_like(self) -> bool:
        return self.strip_typedefs().code == c.TYPE_CODE_ARRAY

    @property
    def is_string_like(self) -> bool:
        """C's strings are plain arrays and pointers."""
        return False

    def _qualified(self, const: bool, volatile: bool) -> Type:
        if (const, volatile) == (self._facts["const"], self._facts["volatile"]):
            return self
        return self._derive("qualify", const, volatile)

    def const(self) -> Type:
        return self._qualified(True, self._facts["volatile"])

    def volatile(self) -> Type:
        return self._qualified(self._facts["const"], True)

    def unqualified(self) -> Type:
        return type_of(self._facts["unqualified"])

    def strip_typedefs(self) -> Type:
        inner, const, volatile = self, False, False
        for _ in range(LONGEST_CHAIN):
            const, volatile = const or inner._facts["const"], volatile or inner._facts["volatile"]
            if inner.code != c.TYPE_CODE_TYPEDEF:
                return inner._qualified(const, volatile)
            inner = inner.target()
        raise error("The type is defined by itself.")

    def target(self) -> Type:
        if self._facts["target"] is None:
            raise RuntimeError("Type does not have a target.")
        return type_of(self._facts["target"])

    def pointer(self) -> Type:
        return self._derive("pointer")

    def reference(self) -> Type:
        return self._derive("reference")

    def _array(self, first: int, last: int | None, is_vector: bool) -> Type:
        count = operator.index(first) + 1 if last is None else operator.index(last) - operator.index(first) + 1
        if count < 0:
            raise ValueError("Array length must not be negative")
        return self._derive("array", count, is_vector)

    def array(self, n1: int, n2: int | None = None) -> Type:
        return self._array(n1, n2, False)

    def vector(self, n1: int, n2: int | None = None) -> Type:
        return self._array(n1, n2, True)

    def range(self) -> tuple[int, int]:
        if self.code not in (c.TYPE_CODE_ARRAY, c.TYPE_CODE_RANGE):
            raise RuntimeError("This type does not have a range.")
        return 0, (self._facts["count"] or 0) - 1

    def optimized_out(self) -> gdb.Value:
        return gdb._values.received(call("value", "optimized_out", self._number))

    @cached_property
    def _fields(self) -> list[Field]:
        return [Field(self, *each) for each in enumerate(call("type", "fields", self._number))]

    def _composite(self) -> Type:
        """The type whose fields are looked up by name. It may be behind pointers."""
        inner = self.strip_typedefs()
        while inner.code in (c.TYPE_CODE_PTR, *REFERENCES):
            inner = inner.target().strip_typedefs()
        if inner.code not in TAGGED + FUNCTIONS:
            raise TypeError("Type is not a structure, union, enum, or function type.")
        return inner

    def fields(self) -> list[Field]:
        if self.code != c.TYPE_CODE_ARRAY:
            return list(self._composite()._fields)
        field = Field(self, 0, {"bitpos": 0})
        field.type = Type(self._number)
        field.type._facts = {**self._facts, "code": "TYPE_CODE_RANGE", "text": "<range type>"}
        return [field]

    def items(self) -> list[tuple[str, Field]]:
        return [(field.name or "", field) for field in self._composite()._fields]

    def keys(self) -> list[str]:
        return [name for name, _ in self.items()]

    def values(self) -> list[Field]:
        return list(self._composite()._fields)

    def iterkeys(self) -> Iterator[str]:
        return iter(self.keys())

    def itervalues(self) -> Iterator[Field]:
        return iter(self.values())

    def iteritems(self) -> Iterator[tuple[str, Field]]:
        return iter(self.items())

    def has_key(self, name: str) -> bool:
        return name in self.keys()

    def get(self, name: str, default: Any = None) -> Any:
        return dict(self.items()).get(name, default)

    __contains__ = has_key
    __iter__ = iterkeys

    def __getitem__(self, name: str) -> Field:
        return dict(self.items())[name]

    def __len__(self) -> int:
        return len(self.values())

    def __bool__(self) -> bool:
        return True

    @cached_property
    def _template_arguments(self) -> list[Type | gdb.Value]:
        arguments = call("type", "template_arguments", self._number)
        return [type_of(each) if isinstance(each, int) else gdb._values.received(each) for each in arguments]

    def template_argument(self, n: int, block: object = None) -> Type | gdb.Value:
        inner = self.strip_typedefs()
        inner = inner.target().strip_typedefs() if inner.code in REFERENCES else inner
        if n < 0:
            raise RuntimeError("Template argument number must be non-negative")
        if n < len(inner._template_arguments):
            return inner._template_arguments[n]
        # A class that is only declared has its arguments in its name alone.
        names = [] if inner._template_arguments else argument_names(inner.name or "")
        if n >= len(names):
            raise RuntimeError(
                f"No argument {n} in template." if "<" in (inner.name or "") else "Type is not a template."
            )
        return gdb.parse_and_eval(names[n]) if names[n].lstrip("-")[:1].isdigit() else lookup_type(names[n])

    def _identity(self) -> tuple[Any, ...]:
        """What is the same in the types that different compilation units have for one type."""
        inner = self.strip_typedefs()
        if inner.name is not None:
            parts = inner.name
        elif inner.code in TAGGED + FUNCTIONS:
            parts = (str(inner), *inner.keys())
        else:
            parts = inner._facts["target"] is not None and inner.target()._identity()
        return inner.code, inner.sizeof, inner._facts["const"], inner._facts["volatile"], parts

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Type) and (self is other or self._identity() == other._identity())

    def __hash__(self) -> int:
        return hash(self._identity())

    def __str__(self) -> str:
        return str(self._facts["text"])

    def __repr__(self) -> str:
        return f"<gdb.Type code={self._facts['code']} name={self}>"


def argument_names(name: str) -> list[str]:
    """What is between the last pair of angle brackets, split at its own commas."""
    names: list[str] = []
    depth = start = 0
    for index, character in enumerate(name):
        if character in ",>" and depth == 1:
            names.append(name[start:index].strip())
            start = index + 1
        elif character == "<" and depth == 0:
            names, start = [], index + 1
        depth += (character in "<(") - (character in ">)")
    return names if name.endswith(">") else []
