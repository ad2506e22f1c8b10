//! The numbers by which Python names the debugger's objects.

use std::collections::HashMap;
use std::hash::Hash;

use lanedb_engine::Selection;
use lanedb_expr::{Number, Numeric, Primitive, TypeExt, Value};
use lanedb_machine::Space;
use lanedb_symbols::{Block, Function, ObjectFile, Qualifier, SourceFile, Type, TypeKind, Variable};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::{Error, Result};

/// Things that each get one number, for good.
pub struct Numbered<T> {
    items: Vec<T>,
    numbers: HashMap<T, usize>,
}

impl<T> Default for Numbered<T> {
    fn default() -> Numbered<T> {
        Numbered { items: Vec::new(), numbers: HashMap::new() }
    }
}

impl<T: Clone + Eq + Hash> Numbered<T> {
    pub fn number(&mut self, item: &T) -> usize {
        *self.numbers.entry(item.clone()).or_insert_with(|| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }

    pub fn get(&self, number: usize) -> Result<T> {
        self.items.get(number).cloned().ok_or_else(unknown)
    }
}

fn unknown() -> Error {
    Error::new("The object is not one of this debugger's.")
}

/// What a symbol stands for, unless that is a type or a constant.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Named {
    Variable(Variable),
    Function(Function),
}

/// What makes a type that the debugger has built the same as one that it built before.
#[derive(PartialEq, Eq, Hash)]
enum TypeKey {
    Itself(Type),
    Base(Option<String>, Option<u64>),
    Pointer(usize, Option<Space>),
    Reference(usize, Option<Space>, bool),
    Array(usize, Option<u64>, bool),
    Qualified(usize, Qualifier),
}

/// An argument that stands for a value.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operand {
    Value(u64),
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    /// As text, since JSON has no infinities.
    Float(String),
    Text(String),
}

#[derive(Default)]
pub struct Handles {
    /// Each with the frame that it can be read from, if not any.
    values: HashMap<u64, (Value, Option<Selection>)>,
    last_value: u64,
    types: Vec<Type>,
    type_numbers: HashMap<TypeKey, usize>,
    pub objects: Numbered<ObjectFile>,
    pub blocks: Numbered<Block>,
    pub symbols: Numbered<Named>,
    pub symtabs: Numbered<(ObjectFile, SourceFile)>,
}

impl Handles {
    pub fn type_number(&mut self, ty: &Type) -> usize {
        let key = match ty.kind() {
            _ if ty.object().is_some() => TypeKey::Itself(ty.clone()),
            TypeKind::Base(_) => TypeKey::Base(ty.name(), ty.size()),
            TypeKind::Pointer { target, space } => TypeKey::Pointer(self.type_number(&target), space),
            TypeKind::Reference { target, space, rvalue } => {
                TypeKey::Reference(self.type_number(&target), space, rvalue)
            }
            TypeKind::Array { element, count, vector } => TypeKey::Array(self.type_number(&element), count, vector),
            TypeKind::Qualified(qualifier, inner) => TypeKey::Qualified(self.type_number(&inner), qualifier),
            _ => TypeKey::Itself(ty.clone()),
        };
        *self.type_numbers.entry(key).or_insert_with(|| {
            self.types.push(ty.clone());
            self.types.len() - 1
        })
    }

    pub fn ty(&self, number: usize) -> Result<Type> {
        self.types.get(number).cloned().ok_or_else(unknown)
    }

    /// Keeps `value` until Python drops it. It goes with its type, whether it is unread, and its number if it has one.
    pub fn lend(&mut self, value: Value, frame: Option<Selection>) -> Json {
        self.last_value += 1;
        // What a pointer into a GPU's other memories is as an integer depends on the lane.
        let number = value.number().ok().filter(|_| value.shown_space() == Space::Global).map(number_text);
        let lent = json!([self.last_value, self.type_number(value.ty()), !value.is_fetched(), number]);
        self.values.insert(self.last_value, (value, frame));
        lent
    }

    pub fn release(&mut self, numbers: &[u64]) {
        numbers.iter().for_each(|number| drop(self.values.remove(number)));
    }

    pub fn value(&self, operand: &Operand) -> Result<(Value, Option<Selection>)> {
        let number = |primitive: Primitive, number| Value::from_number(primitive.ty(), number);
        let value = match operand {
            Operand::Value(number) => return self.values.get(number).cloned().ok_or_else(unknown),
            Operand::Bool(truth) => number(Primitive::Bool, Number::Integer((*truth).into())),
            Operand::Signed(integer) => Value::long(*integer),
            Operand::Unsigned(integer) => number(Primitive::UnsignedLongLong, Number::Integer((*integer).into())),
            Operand::Float(text) => number(Primitive::Double, Number::Float(text.parse().unwrap_or(f64::NAN))),
            Operand::Text(text) => Value::string(text),
        };
        Ok((value, None))
    }
}

/// A number as Python's `int` or `float` reads it. A float's text has a letter or a point.
pub fn number_text(number: Number) -> String {
    match number {
        Number::Integer(integer) => integer.to_string(),
        Number::Float(float) => format!("{float:?}"),
    }
}

/// Whether a scalar type has a sign.
pub fn is_signed(ty: &Type) -> bool {
    ty.pointee().is_none() && !matches!(Numeric::of(ty), Some(Numeric::Integer { signed: false, .. }))
}
