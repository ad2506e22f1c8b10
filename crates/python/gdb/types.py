"""Help for working with types, and the printers that give types other names."""

from __future__ import annotations

from typing import Any, Iterator

import gdb

from . import _constants as c
from ._registry import enabled
from ._types import REFERENCES, Field, Type


def get_basic_type(type_: Type) -> Type:
    """It, with no typedefs, references or qualifiers."""
    while type_.code in (c.TYPE_CODE_TYPEDEF, *REFERENCES):
        type_ = type_.target() if type_.code in REFERENCES else type_.strip_typedefs()
    return type_.unqualified()


def has_field(type_: Type, field: str) -> bool:
    """Whether a class or one of its bases has a member with this name."""
    type_ = get_basic_type(type_)
    if type_.code not in (c.TYPE_CODE_STRUCT, c.TYPE_CODE_UNION):
        raise TypeError("not a struct or union")
    return any(has_field(f.type, field) if f.is_base_class and f.type else f.name == field for f in type_.fields())


def make_enum_dict(enum_type: Type) -> dict[Any, int]:
    if enum_type.code != c.TYPE_CODE_ENUM:
        raise TypeError("not an enum type")
    return {field.name: field.enumval for field in enum_type.fields()}


def deep_items(type_: Type) -> Iterator[tuple[str, Field]]:
    """Its fields by name, with those of an anonymous struct or union in place of that."""
    for name, field in type_.items():
        if name or field.type is None:
            yield name, field
        else:
            yield from deep_items(field.type)


class TypePrinter:
    def __init__(self, name: str) -> None:
        self.name, self.enabled = name, True

    def instantiate(self) -> Any:
        return None


def register_type_printer(locus: Any, printer: Any) -> None:
    (locus or gdb).type_printers.insert(0, printer)


def get_type_recognizers() -> list[Any]:
    recognizers = (printer.instantiate() for printer in enabled("type_printers"))
    return [recognizer for recognizer in recognizers if recognizer is not None]


def apply_type_recognizers(recognizers: list[Any], type_obj: Type) -> Any:
    names = (recognizer.recognize(type_obj) for recognizer in recognizers)
    return next((name for name in names if name is not None), None)
