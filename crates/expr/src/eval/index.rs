//! Arrays: subscripts, `@` and lists.

use lanedb_symbols::TypeKind;

use super::Evaluator;
use crate::error::refuse;
use crate::number::Number;
use crate::syntax::tree::{Literal, Node, Subscript};
use crate::types::{Primitive, TypeExt};
use crate::{Result, Value};

impl Evaluator<'_> {
    pub(super) fn subscripted(&self, array: &Value, subscripts: &[Subscript<Node>]) -> Result<Value> {
        let array = self.referent(array)?;
        if let Some(item) = self.python_item(&array, subscripts) {
            return item;
        }
        let as_python =
            matches!(subscripts, [Subscript::Slice(_)] | [_, _, ..]) || crate::eval::numba::is_sequence(array.ty());
        match subscripts {
            [Subscript::At(index)] if !as_python => self.index(&array, &self.node(index)?),
            _ => {
                let numbers = subscripts.iter().map(|subscript| self.subscript(subscript));
                self.python_subscript(&array, &numbers.collect::<Result<Vec<_>>>()?)
            }
        }
    }

    /// `array[index]`, for anything that takes an integer subscript.
    pub fn element(&self, array: &Value, index: u64) -> Result<Value> {
        self.subscripted(array, &[Subscript::At(Node::Literal(Literal::Integer(index, Primitive::UnsignedLong)))])
    }

    pub(super) fn subscript(&self, subscript: &Subscript<Node>) -> Result<Subscript<i128>> {
        let number = |node: &Node| self.index_number(&self.node(node)?);
        Ok(match subscript {
            Subscript::At(index) => Subscript::At(number(index)?),
            Subscript::Slice(bounds) => {
                let [start, stop, step] = bounds.each_ref().map(|bound| bound.as_ref().map(number).transpose());
                Subscript::Slice([start?, stop?, step?])
            }
        })
    }

    pub(crate) fn index_number(&self, index: &Value) -> Result<i128> {
        match self.number(index)? {
            Number::Integer(index) => Ok(index),
            Number::Float(_) => refuse!("An index must be an integer."),
        }
    }

    pub(super) fn index(&self, array: &Value, index: &Value) -> Result<Value> {
        match array.ty().class() {
            TypeKind::Array { element, count, .. } => {
                let index = self.index_number(index)?;
                let inside = u64::try_from(index).is_ok_and(|index| Some(index) < count);
                if !inside && array.address().is_none() {
                    refuse!("no such vector element");
                }
                Ok(array.part((index as u64).wrapping_mul(element.require_size()?), element))
            }
            TypeKind::Pointer { .. } => self.dereference(&self.advance(array, index, false)?),
            TypeKind::Composite(_) if let Some(element) = self.container_element(array, index) => element,
            _ => match self.overloaded("operator[]", &[array.clone(), index.clone()]) {
                Some(result) => result,
                None => match array.ty().stripped().name() {
                    Some(name) => refuse!("cannot subscript something of type `{name}'"),
                    None => refuse!("cannot subscript requested type"),
                },
            },
        }
    }

    /// `first@count`.
    pub(super) fn repeat(&self, first: &Value, count: &Value) -> Result<Value> {
        let (first, count) = (self.referent(first)?, self.index_number(count)?);
        let Some(address) = first.address() else { refuse!("Only values in memory can be extended with '@'.") };
        let fits = |count: &u64| *count > 0 && count.checked_mul(first.ty().stride()).is_some();
        match u64::try_from(count).ok().filter(fits) {
            Some(count) => Ok(Value::at(first.ty().array(Some(count)), address)),
            None if self.types_only.get() => Ok(Value::at(first.ty().array(None), address)),
            None => refuse!("Invalid number {count} of repetitions."),
        }
    }

    /// `{a, b, c}`, whose elements take the type of the first.
    pub(super) fn array_literal(&self, elements: &[Value]) -> Result<Value> {
        let element = elements[0].ty().referent();
        self.allow_size(element.stride().saturating_mul(elements.len() as u64))?;
        let mut bytes = Vec::new();
        for value in elements {
            if value.ty().referent().size() != element.size() {
                refuse!("array elements must all be the same size");
            }
            bytes.extend(self.fetch(&self.convert(&element, value)?)?.bytes()?);
        }
        Ok(Value::from_bytes(element.array(Some(elements.len() as u64)), bytes))
    }
}
