//! Python's values, whether CPython keeps them or code that Numba compiled, and what can be done with them.

mod objects;
mod typed;

pub use lanedb_cpython::Collection;
use lanedb_cpython::Version;

pub(crate) use self::objects::none;
pub(crate) use self::typed::{is_record, numba_type};
use crate::error::refuse;
use crate::eval::grid::slice;
use crate::syntax::tree::{BinaryOp, Node, Subscript};
use crate::types::{Primitive, TypeExt};
use crate::{Error, Evaluator, Result, Value};

/// A value as Python thinks of it.
#[derive(Debug)]
pub enum Python {
    /// `None`.
    None,
    /// A number or a truth value.
    Number(Value),
    /// The start of a string, and its whole length.
    Text(String, u64),
    /// The start of some bytes, and their whole length.
    Bytes(Vec<u8>, u64),
    /// A list, a tuple or a set.
    Items(Collection, Items),
    /// A dictionary's keys, and its values.
    Dict(Items, Items),
    /// An instance of a class, with its attributes.
    Object(String, Vec<(String, Value)>),
    /// Something that is fully described by this text.
    Described(String),
}

/// The items of a collection. Each is made when [it is asked for](Evaluator::item).
#[derive(Debug)]
pub struct Items(Source);

#[derive(Debug)]
enum Source {
    Objects(Version, Vec<u64>),
    Values(Vec<Value>),
    Row { first: Value, stride: u64, count: u64 },
}

impl Items {
    /// How many there are.
    pub fn count(&self) -> u64 {
        match &self.0 {
            Source::Objects(_, objects) => objects.len() as u64,
            Source::Values(values) => values.len() as u64,
            Source::Row { count, .. } => *count,
        }
    }
}

impl Python {
    /// Python's `len`.
    pub(crate) fn length(&self) -> Option<u64> {
        match self {
            Python::Text(_, length) | Python::Bytes(_, length) => Some(*length),
            Python::Items(_, items) | Python::Dict(items, _) => Some(items.count()),
            _ => None,
        }
    }
}

impl Evaluator<'_> {
    /// What `value` is, if it is one of CPython's objects or of Numba's containers.
    pub(crate) fn python(&self, value: &Value) -> Option<Result<Python>> {
        value.ty().is_composite().then(|| self.object_contents(value).or_else(|| self.typed_contents(value)))?
    }

    /// One of `items`.
    pub fn item(&self, items: &Items, index: u64) -> Result<Value> {
        let missing = || Error::new("index out of range");
        match &items.0 {
            Source::Objects(version, objects) => {
                self.boxed(*version, *objects.get(index as usize).ok_or_else(missing)?)
            }
            Source::Values(values) => values.get(index as usize).cloned().ok_or_else(missing),
            Source::Row { first, stride, .. } => Ok(first.part(stride.wrapping_mul(index), first.ty().clone())),
        }
    }

    /// The number that `value` is, if it is a Python object.
    pub(crate) fn unboxed(&self, value: &Value) -> Option<Value> {
        if let Python::Number(number) = self.python(value)?.ok()? { Some(number) } else { None }
    }

    pub(crate) fn python_truth(&self, value: &Value) -> Option<Result<bool>> {
        Some(self.python(value)?.map(|python| !matches!(python, Python::None) && python.length() != Some(0)))
    }

    /// The characters of a Python string, as an array in UTF-8.
    pub(crate) fn python_text(&self, value: &Value) -> Option<Value> {
        let Python::Text(text, _) = self.python(value)?.ok()? else { return None };
        Some(Value::from_bytes(Primitive::Char.ty().array(Some(text.len() as u64)), text.into_bytes()))
    }

    /// `==` or `!=`, with `None` on either side.
    pub(crate) fn compare_with_none(&self, operator: BinaryOp, sides: [&Value; 2]) -> Option<Result<Value>> {
        let [left, right] = sides.map(|side| matches!(self.python(side), Some(Ok(Python::None))));
        let applies = (left || right) && matches!(operator, BinaryOp::Equal | BinaryOp::NotEqual);
        applies.then(|| Ok(self.boolean((left == right) == (operator == BinaryOp::Equal))))
    }

    pub(crate) fn python_attribute(&self, value: &Value, name: &str) -> Option<Result<Value>> {
        let own = match self.python(value)?.ok()? {
            Python::Object(_, attributes) => attributes.into_iter().find(|(other, _)| other == name),
            _ => None,
        };
        own.map(|(_, attribute)| Ok(attribute)).or_else(|| self.object_attribute(value, name))
    }

    pub(crate) fn python_item(&self, value: &Value, subscripts: &[Subscript<Node>]) -> Option<Result<Value>> {
        if let Some(elements) = self.tensor_elements(value) {
            return Some(self.subscripted(&elements, subscripts));
        }
        Some(self.python(value)?.and_then(|python| match (python, subscripts) {
            (Python::Dict(keys, values), [Subscript::At(key)]) => self.item(&values, self.position(&keys, key)?),
            (Python::Items(Collection::List | Collection::Tuple, items), [subscript]) => {
                match self.positions(subscript, items.count())? {
                    Chosen::One(index) => self.item(&items, index),
                    Chosen::Several(indices) => self.items_as_array(&items, &indices),
                }
            }
            (Python::Text(text, _), [subscript]) => {
                let characters: Vec<char> = text.chars().collect();
                let indices = match self.positions(subscript, characters.len() as u64)? {
                    Chosen::One(index) => vec![index],
                    Chosen::Several(indices) => indices,
                };
                Ok(Value::string(indices.iter().map(|&index| characters[index as usize]).collect::<String>()))
            }
            _ => refuse!("'{}' object is not subscriptable in this way", value.ty().name().unwrap_or_default()),
        }))
    }

    fn position(&self, keys: &Items, key: &Node) -> Result<u64> {
        let key = self.node(key)?;
        let is_key = |&index: &u64| {
            let same = self.item(keys, index).and_then(|other| self.binary(BinaryOp::Equal, &other, &key));
            same.and_then(|same| self.truth(&same)).unwrap_or(false)
        };
        (0..keys.count()).find(is_key).ok_or_else(|| Error::new("The dictionary has no such key."))
    }

    fn positions(&self, subscript: &Subscript<Node>, count: u64) -> Result<Chosen> {
        match self.subscript(subscript)? {
            Subscript::At(index) if (-i128::from(count)..count.into()).contains(&index) => {
                Ok(Chosen::One(index.rem_euclid(count.into()) as u64))
            }
            Subscript::At(index) => refuse!("index {index} is out of range for a length of {count}"),
            Subscript::Slice(bounds) => {
                let (first, count, step) = slice(bounds, count)?;
                self.allow_size(count.saturating_mul(8))?;
                Ok(Chosen::Several((0..count).map(|at| (first + i128::from(at) * i128::from(step)) as u64).collect()))
            }
        }
    }

    /// A slice of a list. It is nowhere in the program, so it is an array of copies.
    fn items_as_array(&self, items: &Items, indices: &[u64]) -> Result<Value> {
        let item = |&index: &u64| match &items.0 {
            Source::Objects(version, objects) => Ok(objects::handle("object", *version, objects[index as usize])),
            _ => self.fetch(&self.item(items, index)?),
        };
        let values = indices.iter().map(item).collect::<Result<Vec<_>>>()?;
        let element = values.first().map_or_else(|| Primitive::Int.ty(), |first| first.ty().clone());
        let bytes = values.iter().map(Value::bytes).collect::<Result<Vec<_>>>()?.concat();
        Ok(Value::from_bytes(element.array(Some(values.len() as u64)), bytes))
    }
}

/// What a subscript selects.
enum Chosen {
    One(u64),
    Several(Vec<u64>),
}
