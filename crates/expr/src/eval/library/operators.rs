//! Operators and methods of library types, done without a call. The compiler rarely keeps a copy of them to call.

use lanedb_symbols::TypeKind;

use super::containers::Storage;
use super::{Container, ContainerKind, View, template_name};
use crate::error::refuse;
use crate::syntax::tree::BinaryOp;
use crate::types::{Primitive, TypeExt};
use crate::{Error, Evaluator, Result, Value};

impl Evaluator<'_> {
    /// What a smart pointer, an iterator or an optional leads to.
    pub(crate) fn held_by(&self, value: &Value) -> Option<Result<Value>> {
        if template_name(value.ty())? == "__gnu_cxx::__normal_iterator" {
            return Some(self.dereference(&self.inner(value, &["_M_current"])?));
        }
        match self.view(value)? {
            Ok(View::Pointer { pointer, .. }) => Some(self.dereference(&pointer)),
            Ok(View::Optional(held)) => Some(held.ok_or_else(|| Error::new("The optional holds no value."))),
            Ok(_) => None,
            Err(error) => Some(Err(error)),
        }
    }

    /// `container[index]`.
    pub(crate) fn container_element(&self, container: &Value, index: &Value) -> Option<Result<Value>> {
        Some(match self.view(container)? {
            Ok(View::Container(map)) if map.kind == ContainerKind::Map => self.mapped(&map, index),
            Ok(View::Pointer { pointer, .. }) => {
                self.binary(BinaryOp::Add, &pointer, index).and_then(|at| self.dereference(&at))
            }
            Ok(view) => self.index_number(index).map(|index| self.nth(&view, index)).transpose()?.flatten(),
            Err(error) => Err(error),
        })
    }

    /// How many elements a view has, if it is of a sequence.
    pub(crate) fn view_length(&self, view: &View) -> Option<u64> {
        match view {
            View::Container(container) => Some(container.length),
            View::Text(array) | View::Same(array) => match array.ty().class() {
                TypeKind::Array { count, .. } => count,
                _ => None,
            },
            _ => None,
        }
    }

    fn nth(&self, view: &View, index: i128) -> Option<Result<Value>> {
        let length = self.view_length(view)?;
        let index = match u64::try_from(index) {
            Ok(index) if index < length => index,
            _ if self.wants_types_only() => 0,
            _ => return Some(Err(Error::new(format!("Index {index} is out of range for {length} elements.")))),
        };
        match view {
            View::Container(Container { storage: Storage::Contiguous(element, start), .. }) if length == 0 => {
                Some(Ok(Value::at(element.clone(), *start)))
            }
            View::Container(container) => {
                self.items(container, index..index + 1).map(|mut items| items.pop()).transpose()
            }
            View::Text(array) | View::Same(array) => {
                let TypeKind::Array { element, .. } = array.ty().class() else { return None };
                Some(Ok(array.part(element.stride().wrapping_mul(index), element)))
            }
            _ => None,
        }
    }

    fn mapped(&self, map: &Container, key: &Value) -> Result<Value> {
        if let (Storage::Tree { element, .. } | Storage::Chain { element, .. }, true) =
            (&map.storage, self.wants_types_only())
        {
            return self.member(&Value::at(element.clone(), Default::default()), "second");
        }
        for entry in self.items(map, 0..map.length)? {
            if self.truth(&self.binary(BinaryOp::Equal, &self.member(&entry, "first")?, key)?)? {
                return self.member(&entry, "second");
            }
        }
        refuse!("The map has no such key.")
    }

    /// Compares a `std::string` with another string.
    pub(crate) fn compare_strings(&self, operator: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        self.string_contents(left).or_else(|| self.string_contents(right)).filter(|_| operator.compares())?.ok()?;
        let order = self.string(left).and_then(|left| Ok(left.cmp(&self.string(right)?)));
        Some(order.and_then(|order| self.binary(operator, &Value::int(order as i32), &Value::int(0))))
    }

    /// `object.name(arguments)`, for the methods that only look.
    pub(crate) fn container_method(&self, object: &Value, name: &str, arguments: &[Value]) -> Option<Result<Value>> {
        let view = match self.view(object)? {
            Ok(view) => view,
            Err(error) => return Some(Err(error)),
        };
        let size = |size: u64| Value::from_integer(Primitive::UnsignedLong.ty(), size);
        let length = self.view_length(&view);
        Some(match (name, arguments, &view) {
            ("size" | "length", [], _) => Ok(size(length?)),
            ("empty", [], _) => Ok(self.boolean(length? == 0)),
            ("capacity", [], View::Container(Container { kind: ContainerKind::Vector(capacity), .. })) => {
                Ok(size(*capacity))
            }
            ("front", [], _) => self.nth(&view, 0)?,
            ("back", [], _) => self.nth(&view, i128::from(length?) - 1)?,
            ("at" | "operator[]", [index], _) => self.container_element(object, index)?,
            ("data" | "c_str", [], View::Text(array) | View::Same(array)) => self.operand(array),
            ("data", [], View::Container(Container { storage: Storage::Contiguous(element, start), .. })) => {
                Ok(Value::pointer(element, *start))
            }
            ("get", [], View::Pointer { pointer, .. }) => Ok(pointer.clone()),
            ("use_count", [], View::Pointer { counts, .. }) => {
                Ok(Value::long(counts.map_or(0, |(shared, _)| shared as i64)))
            }
            ("operator bool", [], View::Pointer { pointer, .. }) => {
                self.truth(pointer).map(|truth| self.boolean(truth))
            }
            ("has_value" | "operator bool", [], View::Optional(held)) => Ok(self.boolean(held.is_some())),
            ("value", [], View::Optional(_)) => self.held_by(object)?,
            _ => return None,
        })
    }

    /// The elements of a container or a string as one array, if they lie side by side.
    pub(crate) fn contiguous(&self, value: &Value) -> Option<Result<Value>> {
        match self.view(value)? {
            Ok(View::Container(Container { storage: Storage::Contiguous(element, start), length, .. })) => {
                Some(Ok(Value::at(element.array(Some(length)), start)))
            }
            Ok(View::Text(array) | View::Same(array)) => Some(Ok(array)),
            Ok(_) => None,
            Err(error) => Some(Err(error)),
        }
    }
}
